#pragma once

#include <expr/engine/copy/packing.hpp>
#include <expr/engine/fold/fold.hpp>
#include <expr/kernels/fold_across.hpp>
#include <expr/kernels/fold_along.hpp>
#include <expr/kernels/map.hpp>

namespace weft::detail {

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

/// Reads one element at a time, for a reducer that does not take batches.
template <class T>
struct LoadElement {
  static constexpr int inputs = 1;
  static constexpr int width = 1;
  static constexpr int cost = 8;

  template <int N, int First>
  Bundle<T, 1> at(const auto& cursor, const auto& reach, Ints<0> /*batches*/) const {
    return {{load_element<T>(cursor.at[First] + reach.column * cursor.column[First])}};
  }
};

template <class T, bool Vectorised>
using LoadAs = std::conditional_t<Vectorised, Load<T>, LoadElement<T>>;

struct SideBySide {
  template <class... Bundles>
  [[gnu::always_inline]] Tuple<Bundles...> operator()(const Bundles&... bundles) const {
    return {{bundles}...};
  }
};

/// What the kernels do with the states of a reducer, wherever the elements come from.
template <class Op, class Stored, int Lanes, bool HasPositions>
struct States {
  static constexpr bool positional = HasPositions;
  static constexpr bool commutative = Commutative<Op>;
  static constexpr int run = run_of<Op>;
  static constexpr int lanes = Lanes;
  static constexpr int wide_lanes =
      std::min(lanes, largest(1, simd::register_bytes / state_width<Stored>));

  Callable<Op> op;

  Reducing<Op> reducing() const { return {*op}; }
  const States& states() const { return *this; }

  /// Lanes `First` to `First + wide_lanes` of a state, in the types that memory holds.
  template <int First, class State>
  static auto widened(const State& state) {
    if constexpr (lanes == 1) {
      return state;
    } else {
      return each_plane<State>([&]<class I>(I /*plane*/) {
        return simd::convert<PlaneOf<I::value, Stored>>(
            simd::part<wide_lanes, First>(plane<I::value>(state)));
      });
    }
  }

  /// The same, for a state whose lanes lie side by side in `positions`, from `column` on. Its
  /// indices, which count rows of that, become positions.
  template <int First>
  static auto placed(const auto& state, [[maybe_unused]] const Stream& positions,
                     [[maybe_unused]] Index column) {
    auto wide = widened<First>(state);
    if constexpr (positional) {
      auto& index = std::get<plane_count<Stored> - 1>(wide);
      index =
          values_of<wide_lanes>(Position(), Cursor<1>(&positions, 0, 0), Along<1>{column + First})
              .items[0] +
          index * simd::Batch<Index, wide_lanes>(positions.row);
    }
    return wide;
  }
};

/// A reducer's `States` bound to the formulas that give its elements. `RunIndex` is void unless a
/// last operand holds positions.
template <class Base, class RunIndex, class Sources, int Cost>
struct Folding : Base {
  using Base::lanes;
  using Base::positional;
  using Base::reducing;
  static constexpr int inputs = Sources::inputs + positional;
  static constexpr int cost = Cost;

  Sources sources;

  /// The index within a run: the same in every lane, or counting across them.
  static auto index([[maybe_unused]] Index row) {
    if constexpr (positional) {
      return simd::Batch<RunIndex, lanes>(static_cast<RunIndex>(row));
    } else {
      return nullptr;
    }
  }
  static auto lane_indices() {
    if constexpr (positional) {
      return simd::lane_numbers<RunIndex, lanes>();
    } else {
      return nullptr;
    }
  }
  static auto advanced(auto indices) {
    if constexpr (positional) indices = indices + index(lanes);
    return indices;
  }

  template <class Reach>
  [[gnu::always_inline]] auto read(const Cursor<inputs>& cursor, const Reach& reach) const {
    return sources.template pass<lanes, 0>(SideBySide(), cursor, reach, IntsBelow<Reach::count>());
  }

  /// The state of batch `i` of some `elements`, whose index is `at`.
  template <class Indices, class... Bundles>
  [[gnu::always_inline]] auto start(const IndexedTuple<Indices, Bundles...>& elements, int i,
                                    [[maybe_unused]] auto at) const {
    return elements.apply([&](const Bundles&... xs) {
      if constexpr (positional) {
        return reducing().start(xs.items[i]..., at);
      } else {
        return reducing().start(xs.items[i]...);
      }
    });
  }

  template <class Indices, class... Bundles>
  [[gnu::always_inline]] auto step(const auto& state,
                                   const IndexedTuple<Indices, Bundles...>& elements, int i,
                                   [[maybe_unused]] auto at) const {
    return elements.apply([&](const Bundles&... xs) {
      if constexpr (positional) {
        return reducing().step(state, xs.items[i]..., at);
      } else {
        return reducing().step(state, xs.items[i]...);
      }
    });
  }
};

/// `Run` and `Stored` are as in `ReducerTraits`.
template <class Op, class Run, class Stored, bool Vectorised, class RunIndex, class Sources>
using FoldingOf =
    Folding<States<Op, Stored,
                   Vectorised ? simd::register_bytes /
                                    largest(Sources::width, width_of<Op>, state_width<Run>)
                              : 1,
                   !std::is_void_v<RunIndex>>,
            RunIndex, Sources, Sources::cost + cost_of<Op>>;

/// The reducer whose elements are `Op`'s stored states, one input per plane.
template <class Op, class Stored>
struct Merging {
  static constexpr bool commutative = Commutative<Op>;
  /// Merges are few, and not worth the compile time of an unrolled loop.
  static constexpr int cost = 16;

  Callable<Op> op;

  auto start(auto... planes) const { return state_like<Stored>(planes...); }
  auto merge(const auto& a, const auto& b) const { return Reducing<Op>{*op}.merge(a, b); }
};

template <class Op, class Stored>
struct Finishing {
  Callable<Op> op;
  Index count;

  auto operator()(auto... planes) const {
    return Reducing<Op>{*op}.finish(state_like<Stored>(planes...), count);
  }
};

/// The longest folds are as long as keeps the chain of roundings in any one type short.
template <bool Along, class Bound>
FoldKernels fold_kernels(const Bound& folding, int planes) {
  constexpr Index runs = Bound::wide_lanes < Bound::lanes ? 256 : 16;
  FoldKernels kernels{{nullptr, &folding, Kernel::along, Bound::lanes, planes},
                      {fold_across<Bound>, &folding, Kernel::across, Bound::lanes, planes},
                      runs * Bound::run * Bound::lanes,
                      runs * Bound::run / 2};
  if constexpr (Along) kernels.along.run = fold_along<Bound>;
  return kernels;
}

template <class Op, class Stored, class Result, bool Vectorised, int... I>
const ErasedReducer& erase_reducer(const Op& op, Index count, Scratch& scratch,
                                   std::integer_sequence<int, I...> /*planes*/) {
  static_assert((std::is_trivially_copyable_v<PlaneOf<I, Stored>> && ...),
                "weft: a reducer's state must be trivially copyable, or a std::tuple of such");
  using Planes = Arguments<LoadAs<PlaneOf<I, Stored>, Vectorised>...>;
  using Merge = FoldingOf<Merging<Op, Stored>, Stored, Stored, Vectorised, void, Planes>;
  using Finish = Finishing<Op, Stored>;
  static constexpr const ErasedElement* planes[] = {&erased<PlaneOf<I, Stored>>...};
  const Callable<Op> held(op);
  const auto& merging = scratch.make<Merging<Op, Stored>>(Merging<Op, Stored>{held});
  const auto& merge = scratch.make<Merge>(Merge{{Callable<Merging<Op, Stored>>(merging)}, {}});
  const auto& finish = scratch.make<Finish>(Finish{held, count});
  const auto finish_kernel = [&] {
    if constexpr (Vectorised) {
      using Formula = Apply<Result, Finish, Load<PlaneOf<I, Stored>>...>;
      return map_kernel<Result>(scratch.make<Formula>(Formula{Callable<Finish>(finish), {}}));
    } else {
      return element_kernel<Result, PlaneOf<I, Stored>...>(finish);
    }
  };
  auto& reducer = scratch.keep([&] {
    return ErasedReducer{planes, fold_kernels<false>(merge, sizeof...(I)), finish_kernel(),
                         Commutative<Op>};
  });
  // Stored states have no wider type to go to, so they meet in a tree of short chains.
  reducer.merge.longest_across = sweep_rows;
  return reducer;
}

/// The merge and the finish of `op` on inputs of `Ts`, for states of `count` elements in all.
template <class... Ts, class Op>
const ErasedReducer& erase_reducer(const Op& op, Index count, Scratch& scratch) {
  using Traits = ReducerTraits<Op, Ts...>;
  using Stored = typename Traits::Stored;
  return erase_reducer<Op, Stored, typename Traits::Result, Traits::vectorised>(
      op, count, scratch, PlaneNumbers<Stored>());
}

/// The kernels that fold the values of `sources`, formulas of `Ts`, into the states of `op`.
template <class... Ts, class Op, class Sources>
const FoldKernels& element_folds(const Op& op, const Sources& sources, Scratch& scratch) {
  using Traits = ReducerTraits<Op, Ts...>;
  using Stored = typename Traits::Stored;
  using Bound =
      FoldingOf<Op, typename Traits::Run, Stored, Traits::vectorised,
                std::conditional_t<Positional<Op>, typename Traits::RunIndex, void>, Sources>;
  const auto& folding = scratch.make<Bound>(Bound{{Callable<Op>(op)}, sources});
  auto& kernels = scratch.keep([&] {
    return fold_kernels<(Traits::vectorised && Commutative<Op>)>(folding, plane_count<Stored>);
  });
  if constexpr (Traits::run_is_result) {
    kernels.finishing = &scratch.keep([&] {
      return FoldKernels{{},
                         {fold_across<Bound, true>, &folding, Kernel::across, Bound::lanes},
                         0,
                         rows_in_run<Bound>};
    });
  }
  return kernels;
}

}  // namespace weft::detail
