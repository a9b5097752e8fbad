#pragma once

#include <expr/functions/reductions.hpp>
#include <expr/kernels/stepper.hpp>
#include <tensor/dist/reduce/combiner.hpp>

namespace weft::inline WEFT_TARGET::detail::dist {

template <class Op, class... Ops>
inline constexpr bool is_any_of = (std::same_as<Op, Ops> || ...);

// These are concepts, so that `Op` is tried on `X` only if the conditions before it hold.

/// Whether a reducer takes an element `X` as its own state.
template <class Op, class X, bool IsState>
concept LacksStart = IsState && !HasInit<Op> && !requires(Op op, X x) {
  op.start(x);
};

/// Whether it does nothing but merge.
template <class Op, class X, bool IsState>
concept IsPlainMerge = IsState && !HasFinish<Op, X>;

/// The reducer `Op` on elements of `T`, with results of type `Out`. An array of states is one array
/// for each of their planes. `More` are the types of any further inputs.
template <class Op, class T, class Out, class... More>
class CombinerOf final : public Combiner {
  using Engine = ReducerTraits<Op, T, More...>;
  static_assert(check_assignable<Out, typename Engine::Result>());

  static constexpr bool is_arithmetic = is_any_of<Op, op::Sum, op::Prod>;
  static constexpr bool is_basic = is_arithmetic || is_any_of<Op, op::Min, op::Max>;
  static constexpr bool is_built_in =
      is_basic || is_any_of<Op, op::Mean, op::Var, op::Stddev, op::Any, op::All,
                            op::ArgExtreme<true>, op::ArgExtreme<false>>;

  /// Wider states would double the traffic for nothing: integers wrap alike at any width, and a sum
  /// over a binary tree is accurate in the type that it has.
  using State =
      std::conditional_t<is_arithmetic && Integer<Out>, Out,
                         std::conditional_t<std::same_as<Op, op::Sum> && Inexact<T>,
                                            Computed<Promote<T, Out>>, typename Engine::Stored>>;

  static constexpr int lanes =
      !Engine::vectorised
          ? 1
          : simd::register_bytes / largest(state_width<State>, simd::lane_bytes<T>,
                                           simd::lane_bytes<More>..., simd::lane_bytes<Out>,
                                           width_of<Op>, Positional<Op> ? 8 : 1);
  using Steps = ReducerLanes<Op, State, lanes, Engine::vectorised>;

  /// The bytes of one state that come before plane `end`.
  template <int... I>
  static constexpr Index bytes_before(int end, Ints<I...> /*planes*/) {
    return sum_of_first(end, sizeof(PlaneOf<I, State>)...);
  }

  using Probe = std::conditional_t<Engine::vectorised, simd::BatchOf<T, simd::probe_lanes>, T>;
  static constexpr bool is_state = sizeof...(More) == 0 && std::same_as<State, T>;
  static constexpr bool starts_as_is = is_basic ? is_state : LacksStart<Op, Probe, is_state>;
  static constexpr bool finishes_as_is =
      std::same_as<State, Out> && (is_basic || IsPlainMerge<Op, Probe, starts_as_is>);

 public:
  explicit CombinerOf(Op op)
      : Combiner({name_of<Op>(), type_name<Out>(), &erased<Out>,
                  bytes_before(plane_count<State>, PlaneNumbers<State>()), 1 + sizeof...(More),
                  starts_as_is, finishes_as_is, !is_built_in}),
        op_(std::move(op)) {}

  void start(std::byte* states, const std::byte* const* values, Index count,
             Index position) const override {
    if constexpr (!starts_as_is)
      start(states, values, count, position, IntsBelow<sizeof...(More)>());
  }

  void merge(std::byte* into, const std::byte* left, const std::byte* right,
             Index count) const override {
    each(count, [=, this](Index at, auto some) {
      store_state(
          into, count, at, some,
          steps().merge(load_state(left, count, at, some), load_state(right, count, at, some)));
    });
  }

  const std::byte* finish(std::byte* room, const std::byte* states, Index count,
                          Index parts) const override {
    if constexpr (!finishes_as_is) {
      // A float product that goes into a double is not rounded to float on the way.
      using Result = std::conditional_t<is_arithmetic, Out, typename Engine::Result>;
      each(count, [&](Index at, auto some) {
        const auto result = steps().reducing().finish(load_state(states, count, at, some), parts);
        if constexpr (Engine::vectorised) {
          Steps::store(room + at * sizeof(Out), simd::convert<Out>(as_batch<Result, lanes>(result)),
                       some);
        } else {
          Steps::store(room + at * sizeof(Out), static_cast<Out>(static_cast<Result>(result)),
                       some);
        }
      });
    }
    return finishes_as_is ? states : room;
  }

 private:
  Steps steps() const { return {Callable<Op>(op_)}; }

  template <int... I>
  void start(std::byte* states, const std::byte* const* values, Index count, Index position,
             Ints<I...> /*more*/) const {
    each(count, [&](Index at, auto some) {
      store_state(
          states, count, at, some,
          steps().start(Steps::indices(position),
                        Steps::template load<T>(values[0] + at * sizeof(T), some),
                        Steps::template load<More>(values[1 + I] + at * sizeof(More), some)...));
    });
  }

  /// Calls `step(at, some)` for each batch, or for each element if the reducer takes no batches.
  template <class Step>
  [[gnu::flatten]] static void each(Index count, const Step step) {
    Index at = 0;
    for (; at + lanes <= count; at += lanes) step(at, simd::Whole{});
    if constexpr (lanes > 1) {
      if (at < count) step(at, simd::Partial{count - at});
    }
  }

  /// Where plane `I` of state `at` lies in an array of `count` states.
  template <int I>
  static Index offset(Index count, Index at) {
    return padded(count) * bytes_before(I, PlaneNumbers<State>()) +
           at * Index{sizeof(PlaneOf<I, State>)};
  }

  static auto load_state(const std::byte* states, Index count, Index at, auto some) {
    return each_plane<State>([&]<class I>(I /*plane*/) {
      return Steps::template load<PlaneOf<I::value, State>>(states + offset<I::value>(count, at),
                                                            some);
    });
  }

  static void store_state(std::byte* states, Index count, Index at, auto some, const auto& state) {
    unrolled<plane_count<State>>([&]<class I>(I /*plane*/) {
      Steps::store(states + offset<I::value>(count, at), plane<I::value>(state), some);
    });
  }

  Op op_;
};

}  // namespace weft::inline WEFT_TARGET::detail::dist
