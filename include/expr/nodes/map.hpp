#pragma once

#include <expr/core/common_shape.hpp>
#include <expr/kernels/map.hpp>
#include <expr/nodes/fixed/elementwise.hpp>
#include <expr/nodes/statement/by_elements.hpp>
#include <expr/nodes/statement/write_formula.hpp>
#include <expr/plans/map.hpp>

namespace weft::inline WEFT_TARGET::detail {

/// Whether `Child` joins the loop of a parent of rank `Rank`. One that will be broadcast, like the
/// divisor in `x / sqrt(var(x, 0))`, is better computed alone, once for each of its own elements.
template <class Child, int Rank, bool ParentIsSummary>
concept FusesInto = Fusable<Child> && Child::rank == Rank && (ParentIsSummary || !Summary<Child>);

/// A visitor that plans each node it is given.
struct PlanCollector {
  Scratch& scratch;
  Plan** next;

  void operator()(const auto& node) { *next++ = &node.plan(scratch); }
};

/// `F` applied to batches of its broadcast arguments, giving `T`. Nested maps fuse into one loop.
template <class T, int R, class F, class... Args>
struct Map {
  using value_type = T;
  static constexpr int rank = R;
  static constexpr bool fusable = true;
  static constexpr bool in_line = true;
  static constexpr bool summary =
      (... || Summary<Args>)&&(... && (Summary<Args> || is_scalar<Args>));

  template <class Arg>
  static constexpr bool fuses = FusesInto<Arg, R, summary>;

  static constexpr Needs needs =
      (Needs() + ... + (fuses<Args> ? needs_of<Args>() : needs_as_input<Args>));

  Shape<R> shape;
  F f;
  Children<Args...> children;

  WEFT_INLINE Map(const Shape<R>& extents, F function, Children<Args...>&& arguments)
      : shape(extents), f(std::move(function)), children(std::move(arguments)) {}
  /// `operation` names it in errors.
  template <class... Given>
  WEFT_INLINE Map(const char* operation, F&& function, Given&&... arguments)
      : shape(common_shape(operation, arguments...)),
        f(static_cast<F&&>(function)),
        children(InPlace(), static_cast<Given&&>(arguments)...) {}
  WEFT_INLINE_VALUE(Map);

  template <class... Others>
  Map<T, R, F, Others...> with(Others... others) const {
    return {shape, f, {std::move(others)...}};
  }

  WEFT_INLINE auto formula(auto&... frame) const {
    return formula_of(IntsBelow<sizeof...(Args)>(), frame...);
  }

  template <class Visit>
  WEFT_INLINE void for_each_input(Visit& visit) const {
    for_each_input(visit, std::make_integer_sequence<int, sizeof...(Args)>());
  }

  Plan& plan(Scratch& scratch) const {
    using Formula = decltype(formula());
    const auto inputs = scratch.array<Plan*>(Formula::inputs);
    PlanCollector collect{scratch, inputs.data()};
    for_each_input(collect);
    return map_plan(shape, erased<T>, map_kernel<T>(scratch.make<Formula>(formula())),
                    Formula::cost, inputs, scratch);
  }

  WEFT_INLINE const Shape<R>& loop_shape() const { return shape; }
  static constexpr int loop_inputs() { return decltype(std::declval<Map>().formula())::inputs; }
  static constexpr int loop_cost() {
    return decltype(std::declval<Map>().formula())::cost + loop_inputs();
  }

  WEFT_INLINE T compute(Frame& frame) const requires(R == 0) { return only_value(formula(frame)); }

  T element(const Shape<R>& at, Frame& frame) const {
    return children.apply([&](const Args&... each) WEFT_INLINE_LAMBDA {
      return only_value(Apply<T, F, Constant<ValueOf<Args>>...>{
          Callable<F>(f), {{{{broadcast_element(each, at, frame)}}...}}});
    });
  }

  WEFT_INLINE void write(const Memory<T, R>& out, Frame& frame) const {
    if constexpr (R == 0) {
      *out.data = compute(frame);
    } else {
      write_formula(out, *this, frame);
    }
  }

 private:
  template <class Formula>
  WEFT_INLINE static T only_value(const Formula& constants) {
    return values_of<16 / Formula::width>(constants, nullptr, OneElement()).items[0][0];
  }

  template <int... I>
  WEFT_INLINE auto formula_of(Ints<I...> /*each*/, auto&... frame) const {
    return Apply<T, F, decltype(operand_formula<fuses<Args>>(member<I>(children), frame...))...>{
        Callable<F>(f), {{{operand_formula<fuses<Args>>(member<I>(children), frame...)}...}}};
  }

  template <class Visit, int... I>
  WEFT_INLINE void for_each_input(Visit& visit, std::integer_sequence<int, I...> /*each*/) const {
    (for_each_operand<fuses<Args>>(member<I>(children), visit), ...);
  }
};

/// `F` applied to one element at a time. It has a loop of its own, so that its arguments and its
/// users stay on batches.
template <class T, int R, class F, class... Args>
struct ElementMap {
  using value_type = T;
  static constexpr int rank = R;

  Shape<R> shape;
  F f;
  Children<Args...> children;

  template <class... Others>
  ElementMap<T, R, F, Others...> with(Others... others) const {
    return {shape, f, {std::move(others)...}};
  }

  Plan& plan(Scratch& scratch) const {
    return map_plan(shape, erased<T>, element_kernel<T, ValueOf<Args>...>(f), loop_cost(),
                    child_plans(*this, scratch), scratch);
  }

  static constexpr Needs needs = (Needs() + ... + needs_as_input<Args>);
  WEFT_INLINE const Shape<R>& loop_shape() const { return shape; }
  static constexpr int loop_cost() { return tuning::work_per_call; }
  void for_each_input(auto& visit) const { children.for_each(visit); }

  T element(const Shape<R>& at, Frame& frame) const {
    return children.apply([&](const Args&... each) WEFT_INLINE_LAMBDA {
      return static_cast<T>(f(broadcast_element(each, at, frame)...));
    });
  }

  void write(const Memory<T, R>& out, Frame& frame) const {
    LoopOperand<R> operands[1 + sizeof...(Args)];
    operands[0].set(out);
    children.for_each(OperandCollector<R>{operands + 1, frame});
    const Kernel kernel = element_kernel<T, ValueOf<Args>...>(f);
    map_operands<R, 1 + sizeof...(Args)>(&kernel, loop_cost(), operands);
  }
};

template <class N>
inline constexpr bool is_map = false;
template <class T, int R, class F, class... Args>
inline constexpr bool is_map<Map<T, R, F, Args...>> = true;
template <class T, int R, class F, class... Args>
inline constexpr bool is_map<ElementMap<T, R, F, Args...>> = true;

template <class T, class F, class... Args>
using MapOf = Map<T, largest(rank_of<Args>...), F, std::remove_cvref_t<Args>...>;

/// A `Map` of `f` over some nodes.
template <class T, class F, class... Args>
WEFT_INLINE auto make_map(const char* operation, F f, Args&&... args) {
  return MapOf<T, F, Args...>(operation, static_cast<F&&>(f), static_cast<Args&&>(args)...);
}

/// As a map's functor, it leaves all the work to the conversion of the result.
struct Unchanged {
  static constexpr int cost = 0;
  static constexpr bool plain = true;
  WEFT_DEVICE auto operator()(auto x) const { return x; }
};

/// `node` with elements of type `T`.
template <class T, class N>
WEFT_INLINE auto convert_node(N node) {
  if constexpr (std::same_as<T, ValueOf<N>>) {
    return node;
  } else if constexpr (is_held<N>) {
    return map_held<T>(Unchanged(), node).node();
  } else {
    // NOLINTNEXTLINE(bugprone-use-after-move): braces are evaluated in order
    return Map<T, N::rank, Unchanged, N>{node.shape, {}, {std::move(node)}};
  }
}

/// `first + strides · index` over a shape.
template <int R>
auto positions(const Shape<R>& shape, const Shape<R>& strides, Index first = 0) {
  return Map<Index, R, Unchanged, Positions<R>>{shape, {}, {Positions<R>{shape, strides, first}}};
}

}  // namespace weft::inline WEFT_TARGET::detail
