#pragma once

#include <expr/kernels/formula.hpp>
#include <expr/ops/reducer.hpp>

namespace weft::inline WEFT_TARGET::detail {

/// The type in which `Op` keeps a plane of `T` between runs.
template <class Op, class T>
struct Widening {
  using type = T;
};
template <class Op, class T>
requires requires { typename Op::template Wide<T>; }
struct Widening<Op, T> {
  using type = typename Op::template Wide<T>;
};

/// The most batches that `Op` folds in one run; it may state it as `run`.
template <class Op>
inline constexpr int run_of = 32;
template <class Op>
requires requires { Op::run; }
inline constexpr int run_of<Op> = Op::run;

/// What follows from a reducer and the element types `Ts` of its inputs.
template <class Op, class... Ts>
struct ReducerTraits {
  /// Indices within a run are as wide as the elements, if that is enough.
  using RunIndex = SignedOfSize<largest(4, simd::lane_bytes<Ts>...)>;
  static constexpr bool vectorised = folds_batches<Op, simd::BatchOf<Ts, simd::probe_lanes>...>();

 private:
  static auto probe(const Reducing<Op>& reducing) {
    if constexpr (Positional<Op>) {
      constexpr int lanes = simd::probe_lanes;
      return reducing.start(simd::BatchOf<Ts, lanes>()..., simd::Batch<RunIndex, lanes>());
    } else if constexpr (vectorised) {
      return reducing.start(simd::BatchOf<Ts, simd::probe_lanes>()...);
    } else {
      return reducing.start(Ts()...);
    }
  }
  using Probe = decltype(probe(std::declval<Reducing<Op>>()));

  template <int I>
  using RunPlane = ElementOf<PlaneOf<I, Probe>>;
  template <int I>
  using StoredPlane = std::conditional_t<Positional<Op> && I + 1 == plane_count<Probe>, Index,
                                         typename Widening<Op, RunPlane<I>>::type>;
  template <int... I>
  static auto run_state(std::integer_sequence<int, I...>)
      -> decltype(state_like<Probe>(std::declval<RunPlane<I>>()...));
  template <int... I>
  static auto stored_state(std::integer_sequence<int, I...>)
      -> decltype(state_like<Probe>(std::declval<StoredPlane<I>>()...));

  template <class First, class... Rest>
  static auto result(const Reducing<Op>& reducing) {
    if constexpr (requires { typename Op::template Result<First>; }) {
      return typename Op::template Result<First>();
    } else {
      return ElementOf<decltype(reducing.finish(std::declval<Probe>(), 0))>();
    }
  }

 public:
  /// One state, in scalars: within a run, and in memory.
  using Run = decltype(run_state(PlaneNumbers<Probe>()));
  using Stored = decltype(stored_state(PlaneNumbers<Probe>()));
  using Result = decltype(result<Ts...>(std::declval<Reducing<Op>>()));
  /// Whether the state of a lone run is its result, as for a sum or a maximum.
  static constexpr bool run_is_result =
      vectorised && std::same_as<Run, Result> && !HasFinish<Op, Probe>;
};

template <class State>
inline constexpr int state_width = simd::lane_bytes<State>;
template <class... Planes>
inline constexpr int state_width<std::tuple<Planes...>> = largest(simd::lane_bytes<Planes>...);

/// Whether a reducer has a result for no elements.
template <class Op>
concept HasEmptyResult = HasInit<Op> || requires(const Op& op) {
  op.empty;
};

/// Whether states can be kept as bytes in scratch, unlike one that owns memory.
template <class State>
inline constexpr bool is_plain_state = std::is_trivially_copyable_v<State>;
template <class... Planes>
inline constexpr bool is_plain_state<std::tuple<Planes...>> = (is_plain_state<Planes> && ...);

}  // namespace weft::inline WEFT_TARGET::detail
