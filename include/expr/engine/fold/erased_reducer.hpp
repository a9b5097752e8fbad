#pragma once

#include <expr/engine/copy/packing.hpp>
#include <expr/engine/fold/fold.hpp>
#include <expr/kernels/fold_across.hpp>
#include <expr/kernels/fold_along.hpp>
#include <expr/kernels/folding.hpp>
#include <expr/kernels/map.hpp>

namespace weft::inline WEFT_TARGET::detail {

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

template <bool Along, class Bound>
FoldKernels fold_kernels(const Bound& folding, int planes) {
  constexpr Index runs = merged_runs<Bound>;
  FoldKernels kernels{{nullptr, &folding, Kernel::along, Bound::lanes, planes},
                      {fold_across<Bound>, &folding, Kernel::across, Bound::lanes, planes},
                      runs * Bound::run * Bound::lanes,
                      runs * Bound::run / 2};
  if constexpr (Along) kernels.along.run = fold_along<Bound>;
  return kernels;
}

template <class State>
inline constexpr std::array erased_planes{&erased<State>};
template <class... Planes>
inline constexpr std::array erased_planes<std::tuple<Planes...>>{&erased<Planes>...};

/// The kernel that maps states of `count` elements to results.
template <class Stored, class Result, bool Vectorised, class Op, int... I>
WEFT_INLINE Kernel finish_kernel(const Op& op, Index count, Scratch& scratch,
                                 Ints<I...> /*planes*/) {
  using Finish = Finishing<Op, Stored>;
  // A copy of what has just been stored to scratch would wait for those stores.
  const Finish own{Callable<Op>(op), count};
  const Finish& finish = Vectorised && Callable<Finish>::copied ? own : scratch.make<Finish>(own);
  if constexpr (Vectorised) {
    using Formula = Apply<Result, Finish, Load<PlaneOf<I, Stored>>...>;
    return map_kernel<Result>(scratch.keep([&] { return Formula{Callable<Finish>(finish), {}}; }));
  } else {
    return element_kernel<Result, PlaneOf<I, Stored>...>(finish);
  }
}

template <class Op, class Stored, class Result, bool Vectorised, int... I>
const ErasedReducer& erase_reducer(const Op& op, Index count, Scratch& scratch,
                                   std::integer_sequence<int, I...> /*planes*/) {
  static_assert((std::is_trivially_copyable_v<PlaneOf<I, Stored>> && ...),
                "weft: a reducer's state must be trivially copyable, or a std::tuple of such");
  using Planes = Arguments<LoadAs<PlaneOf<I, Stored>, Vectorised>...>;
  using Merge = FoldingOf<Merging<Op, Stored>, Stored, Stored, Vectorised, void, Planes>;
  const Callable<Op> held(op);
  const auto& merging = scratch.make<Merging<Op, Stored>>(Merging<Op, Stored>{held});
  const auto& merge = scratch.make<Merge>(Merge{{{Callable<Merging<Op, Stored>>(merging)}}, {}});
  auto& reducer = scratch.keep([&] {
    return ErasedReducer{
        erased_planes<Stored>, fold_kernels<false>(merge, sizeof...(I)),
        finish_kernel<Stored, Result, Vectorised>(op, count, scratch, Ints<I...>()),
        Commutative<Op>};
  });
  // States that are doubles already cannot be merged in anything wider. So each pass merges only 8,
  // and a million of them take 7 passes with 7 roundings each.
  reducer.merge.longest_across = sweep_rows;
  if constexpr (requires { requires std::same_as<typename Op::DecidedEarly, Op>; })
    reducer.undecided = &Op::empty;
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
  using Bound = ElementFolding<Op, Sources, Ts...>;
  const auto& folding = scratch.make<Bound>(Bound{{{Callable<Op>(op)}}, sources});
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

/// Both of those, for states of `count` elements in all.
template <class... Ts, class Op, class Sources>
PlannedReducer& planned_reducer(const Op& op, const Sources& sources, Index count,
                                Scratch& scratch) {
  return scratch.keep([&] {
    return PlannedReducer{erase_reducer<Ts...>(op, count, scratch),
                          element_folds<Ts...>(op, sources, scratch)};
  });
}

}  // namespace weft::inline WEFT_TARGET::detail
