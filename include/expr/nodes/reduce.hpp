#pragma once

#include <expr/engine/fold/erased_reducer.hpp>
#include <expr/engine/schedule/stage.hpp>
#include <expr/nodes/elementwise.hpp>
#include <expr/plans/reduce.hpp>

namespace weft::detail {

template <class Op>
constexpr const char* name_of() {
  if constexpr (requires { Op::name; }) return Op::name;
  return "reduce";
}

[[gnu::noinline]] inline Plan& reduce_plan(std::span<const Index> shape,
                                           const ErasedElement& element,
                                           const ErasedReducer& reducer, const FoldKernels& kernels,
                                           int cost, const Inputs& inputs, AxisSet axes,
                                           const Identity& identity, Scratch& scratch) {
  auto& plan = scratch.make<ReducePlan>(shape, element, reducer, kernels, cost, inputs, axes);
  return scratch.make<Stage>(plan, identity, plan.row_axes());
}

/// Each element's row-major number among the reduced axes.
inline Plan& reduced_positions(std::span<const Index> shape, AxisSet axes, Scratch& scratch) {
  Dims strides{};
  for (Index axis = std::ssize(shape) - 1, stride = 1; axis >= 0; --axis) {
    if (!contains(axes, static_cast<int>(axis))) continue;
    strides[axis] = stride;
    stride *= shape[axis];
  }
  return memory_plan(shape, erased_position, position_address(0), strides.data(), scratch);
}

/// A formula that reads nothing, like a scalar, would leave the fold no operand to follow.
template <class Arg, int Rank>
concept FusesIntoFold = FusesInto<Arg, Rank, true> &&
    (decltype(std::declval<Arg>().formula())::inputs > 0);

template <class Arg, int Rank>
concept ReadsOnlyMemory = is_memory<Arg> ||(FusesIntoFold<Arg, Rank>&& Arg::reads_only_memory);

/// `Op` folded over some axes of its broadcast inputs. Maps among the inputs fuse into its loop.
template <int R, class Op, class... Args>
struct Reduce {
  using Traits = ReducerTraits<Op, ValueOf<Args>...>;
  using value_type = typename Traits::Result;
  static constexpr int rank = R;
  static constexpr int source_rank = largest(Args::rank...);
  static constexpr bool summary = true;
  static_assert(Element<value_type>, "weft: a reducer's finish must return a number");

  Shape<R> shape;
  Shape<source_rank> source;
  AxisSet axes;
  /// The elements in each result.
  Index count;
  Op op;
  Tuple<Args...> children;
  Identity identity{};

  template <class... Others>
  Reduce<R, Op, Others...> with(Others... others) const {
    return {shape, source, axes, count, op, {{std::move(others)}...}, identity};
  }

  Plan& plan(Scratch& scratch) const {
    if constexpr (HasEmptyResult<Op>) {
      if (count == 0) {
        const SingleStepper<Op, ValueOf<Args>...> steps{Callable<Op>(op)};
        return constant_plan(shape, scratch.make<value_type>(steps.empty_result()), scratch);
      }
    }
    const auto inputs = scratch.array<Plan*>(Sources::inputs + Positional<Op>);
    PlanCollector collect{scratch, inputs.data()};
    for_each_input(collect);
    if (Positional<Op>) inputs.back() = &reduced_positions(source, axes, scratch);
    return reduce_plan(shape, erased<value_type>, reducer(scratch), kernels(scratch),
                       Sources::cost + cost_of<Op>, Inputs(source, inputs), axes, identity,
                       scratch);
  }

  /// Folds the leading or trailing axes of a small job on memory without making plans; false if
  /// that would not do.
  bool fold_into(const Memory<value_type, R>& destination) const
      requires(Traits::vectorised && (... && ReadsOnlyMemory<Args, source_rank>)) {
    const int kept = source_rank - std::popcount(axes);
    const bool along = axes == (all_axes(source_rank) & ~all_axes(kept));
    const Index size = product(source);
    if ((!along && axes != all_axes(source_rank - kept)) || size == 0 || size > tuning::task_box ||
        size * (Sources::cost + 1) > static_cast<Index>(tuning::parallel_work) ||
        !destination.is_dense()) {
      return false;
    }
    constexpr int planes = plane_count<typename Traits::Stored>;
    Stream streams[planes + Sources::inputs + Positional<Op>];
    if (Positional<Op>) streams[std::size(streams) - 1] = {position_address(0), 0, !along, along};
    DirectOperands<source_rank> operands(source, along ? kept : source_rank - kept,
                                         streams + planes);
    for_each_input(operands);
    Scratch scratch;
    return operands.fit &&
           fold_directly(reducer(scratch), kernels(scratch), streams,
                         {1, operands.rows, operands.columns, false}, along,
                         {reinterpret_cast<std::byte*>(destination.data), 0, 0, sizeof(value_type)},
                         scratch);
  }

 private:
  template <class Arg>
  static constexpr bool fuses = Traits::vectorised&& FusesIntoFold<Arg, source_rank>;

  template <class Arg>
  static auto formula_of(const Arg& node) {
    if constexpr (fuses<Arg>) {
      return node.formula();
    } else {
      return LoadAs<ValueOf<Arg>, Traits::vectorised>();
    }
  }

  using Sources = Arguments<decltype(formula_of(std::declval<Args>()))...>;

  template <class Visit>
  void for_each_input(Visit& visit) const {
    const auto each = [&]<class Arg>(const Arg& node) {
      if constexpr (fuses<Arg>) {
        node.for_each_input(visit);
      } else {
        visit(node);
      }
    };
    children.apply([&](const Args&... nodes) { (each(nodes), ...); });
  }

  const ErasedReducer& reducer(Scratch& scratch) const {
    return erase_reducer<ValueOf<Args>...>(op, count, scratch);
  }

  const FoldKernels& kernels(Scratch& scratch) const {
    const auto sources =
        children.apply([](const Args&... nodes) { return Sources{{{formula_of(nodes)}...}}; });
    return element_folds<ValueOf<Args>...>(op, sources, scratch);
  }
};

template <class T, int R, class Op, class... Args>
auto assign_directly(const Memory<T, R>& destination, const Reduce<R, Op, Args...>& source)
    -> decltype(source.fold_into(destination)) {
  return source.fold_into(destination);
}

/// Writes the shape of a reduction to `result`, and returns the elements in each of its results.
[[gnu::noinline]] inline Index reduced_shape(const char* operation, std::span<const Index> source,
                                             AxisSet axes, bool has_empty_result,
                                             std::span<Index> result) {
  Index count = 1;
  std::size_t own = 0;
  for (int axis = 0; axis < std::ssize(source); ++axis) {
    if (!contains(axes, axis)) {
      result[own++] = source[axis];
      continue;
    }
    if (source[axis] == 0 && !has_empty_result) {
      fail<ShapeError>(operation, ": axis ", axis, " of shape ", source, " has no elements");
    }
    count *= source[axis];
    if (result.size() == source.size()) result[own++] = 1;
  }
  return count;
}

/// The reduction of `axes`, of which `Dropped` leave the shape.
template <int Dropped, class Op, class... Args>
auto make_reduce(Op op, AxisSet axes, Args... args) {
  constexpr int rank = largest(Args::rank...) - Dropped;
  static_assert(rank >= 0, "weft: more axes to reduce than the expression has");
  const auto source = common_shape(name_of<Op>(), args...);
  Shape<largest(rank, 0)> shape{};
  const Index count = reduced_shape(name_of<Op>(), source, axes, HasEmptyResult<Op>, shape);
  return Reduce<largest(rank, 0), Op, Args...>{shape, source,        axes,
                                               count, std::move(op), {{std::move(args)}...}};
}

}  // namespace weft::detail
