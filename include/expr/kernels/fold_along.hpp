#pragma once

#include <expr/core/allocation.hpp>
#include <expr/core/tuning.hpp>
#include <expr/kernels/states.hpp>

namespace weft::inline WEFT_TARGET::detail {

/// How many states a loop keeps under way. Those of many planes would not fit the registers.
template <class Folding>
inline constexpr int fold_ways = Folding::cost > tuning::unrolled_cost ? 1
                                 : plane_count<StateOf<Folding>> <= 2  ? 4
                                                                       : 2;

/// Folds the elements from `column` to `end`, at least a batch, into one state per lane.
/// Several accumulators hide the latency of a step. Without `HasTail`, they are whole batches.
template <bool HasTail = true, class Folding>
[[gnu::always_inline]] inline auto fold_run(const Folding& folding, const auto& in, Index column,
                                            Index end, bool prefetches) {
  using State = StateOf<Folding>;
  constexpr int lanes = Folding::lanes;
  constexpr int ways = fold_ways<Folding>;
  constexpr bool by_fours = ways == 4 && StartsFour<Folding>;
  const auto reducing = folding.reducing();
  auto index = folding.index(0, 1);
  State state;
  const Index last = end - ways * lanes;
  if (ways == 1 || column <= last) {
    State states[by_fours ? 1 : ways]{};
    Index first = column;
#pragma GCC unroll 1
    do {
      // The first turn shares its loads with the others, and differs only in a branch. A processor
      // learns the stride of each load instruction, and would start afresh with a second set.
      const auto elements = folding.read(in, Along<ways>{column});
      if (gains_from_prefetch<Folding> && prefetches) [[unlikely]] {
        for (int i = 0; i < ways; ++i) prefetch_far(in.at[0] + (column + i * lanes) * in.column[0]);
      }
      asm("" : "+r"(first) : "r"(column));
      if constexpr (by_fours) {
        State four = folding.start_four(elements, 0);
        if (column != first) four = reducing.merge(states[0], four);
        states[0] = four;
      } else if (column == first) {
#pragma GCC unroll 4
        for (int i = 0; i < ways; ++i, index = folding.advanced(index)) {
          states[i] = folding.start(elements, i, index);
        }
      } else {
#pragma GCC unroll 4
        for (int i = 0; i < ways; ++i, index = folding.advanced(index)) {
          states[i] = folding.step(states[i], elements, i, index);
        }
      }
      column += ways * lanes;
    } while (column <= last);
    state = states[0];
    if constexpr (ways >= 2 && !by_fours) state = reducing.merge(state, states[1]);
    if constexpr (ways == 4 && !by_fours)
      state = reducing.merge(state, reducing.merge(states[2], states[3]));
  } else {
    state = folding.start(folding.read(in, Along<1>{column}), 0, index);
    index = folding.advanced(index);
    column += lanes;
  }
#pragma GCC unroll 1
  for (; column <= end - lanes; column += lanes, index = folding.advanced(index)) {
    state = folding.step(state, folding.read(in, Along<1>{column}), 0, index);
  }
  if constexpr (HasTail) {
    if (column == end) return state;
    const State stepped =
        folding.step(state, folding.read(in, Part{column, {end - column}}), 0, index);
    state = first_lanes_of(stepped, end - column, state);
  }
  return state;
}

/// One call of a kernel merges runs one after another, and their number is limited so that the
/// roundings stay small. Runs of floats are merged in doubles, and may be 256; others 16.
template <class Folding>
inline constexpr Index merged_runs = Folding::wide_lanes < Folding::lanes ? 256 : 16;

/// Folds one row, at least a batch long, into one state per lane: a wide one, unless it has
/// indices, which lose nothing by staying narrow until the end.
template <bool HasTail = true, class Folding>
[[gnu::always_inline]] inline auto fold_row(const Folding& folding, const auto& in, Index columns,
                                            bool prefetches) {
  if constexpr (Folding::positional) {
    return fold_run<HasTail>(folding, in, 0, columns, prefetches);
  } else {
    constexpr int lanes = Folding::lanes;
    constexpr Index run = Index{Folding::run} * lanes;
    const auto reducing = folding.reducing();
    decltype(folding.template widened<0>(std::declval<StateOf<Folding>>())) total{};
    Index column = 0;
    do {
      const Index end =
          HasTail && columns - column < run + lanes ? columns : lesser(columns, column + run);
      const auto merged =
          folding.all_widened(fold_run<HasTail>(folding, in, column, end, prefetches));
      total = column == 0 ? merged : reducing.merge(total, merged);
      column = end;
    } while (column < columns);
    return total;
  }
}

template <int Distance>
constexpr int partner_lane(int lane) {
  return lane ^ Distance;
}

/// A state whose lanes have changed places with those that are `Distance` away.
template <int Distance, class State>
WEFT_INLINE State partner_lanes(const State& state) {
  if constexpr (is_tuple<State>) {
    return each_plane<State>(
        [&]<class I>(I /*plane*/) { return partner_lanes<Distance>(plane<I::value>(state)); });
  } else {
    return simd::shuffle<State::size, partner_lane<Distance>>(state, state);
  }
}

/// The merge of all the lanes of a state, or of the first `count`, in the first lane. Neighbours
/// meet first, as in the kernels.
template <int Distance = 1, class State>
WEFT_INLINE State merged_lanes(const auto& steps, const State& state,
                               std::same_as<Index> auto... count) {
  if constexpr (Distance >= PlaneOf<0, State>::size) {
    return state;
  } else {
    State merged = steps.merge(state, partner_lanes<Distance>(state));
    ((merged = first_lanes_of(merged, count - Distance, state)), ...);
    return merged_lanes<2 * Distance>(steps, merged, count...);
  }
}

/// Stores the first `count` lanes of a state, one for each row from `first` on.
template <class State>
[[gnu::always_inline]] inline void store_rows(const Stream* outputs, Index first, Index count,
                                              const State& state) {
  unrolled<plane_count<State>>([&]<class I>(I /*plane*/) {
    const Stream& out = outputs[I::value];
    const auto& results = plane<I::value>(state);
    if (out.row == sizeof(results[0]) || count == 1) {
      return simd::store(out.data + first * out.row, results, simd::Partial{count});
    }
#pragma GCC unroll 1
    for (int i = 0; i < count; ++i) store_element(out.data + (first + i) * out.row, results[i]);
  });
}

/// Folds each row into one state. Each row first gives a batch of states. Merging the even lanes of
/// two batches with their odd lanes gives one batch, half for each row. So with 8 lanes, 7 merges
/// take 8 rows to one batch with a row in each lane, where each row alone would take 3.
template <class Folding>
[[gnu::flatten]] void fold_along(const void* context, const Stream* operands, const Loops& loops) {
  constexpr int wide = Folding::wide_lanes;
  constexpr int lanes = Folding::positional ? Folding::lanes : wide;
  const Folding folding = *static_cast<const Folding*>(context);
  const Stream* inputs = operands + plane_count<StateOf<Folding>>;
  const Index columns = loops.columns;
  const auto down = row_strides<Folding::inputs>(inputs);
  Cursor<Folding::inputs> in(inputs, 0, 0);
  // The rows come first, and each merge adds its result at the end.
  Unset<decltype(fold_row(folding, in, 0, false)), 2 * lanes - 1> totals;
  const auto& total = totals[2 * lanes - 2];
  for (Index first = 0; first < loops.rows; first += lanes) {
    const Index rows = std::min<Index>(lanes, loops.rows - first);
    Index count = 0;
    do {
      totals[count] = fold_row(folding, in, columns, loops.prefetched != nullptr);
      in.advance(down);
    } while (++count < rows);
#pragma GCC unroll 1
    for (; count < lanes; ++count) totals[count] = totals[0];
    const auto merge_pair = [&](int i) {
      totals[lanes + i] = folding.reducing().merge(
          shuffled_lanes<simd::every_other<0>>(totals[2 * i], totals[2 * i + 1]),
          shuffled_lanes<simd::every_other<1>>(totals[2 * i], totals[2 * i + 1]));
    };
    if constexpr (plane_count<StateOf<Folding>> * lanes <= 16) {
#pragma GCC unroll 16
      for (int i = 0; i < lanes - 1; ++i) merge_pair(i);
    } else {
#pragma GCC unroll 1
      for (int i = 0; i < lanes - 1; ++i) merge_pair(i);
    }
    if constexpr (Folding::positional) {
      // The lanes now hold rows, and the indices count columns.
      const Stream& positions = inputs[Folding::inputs - 1];
      const Stream turned{positions.data, 0, positions.column, positions.row};
      unrolled<lanes / wide>([&]<class I>(I /*part*/) {
        constexpr int lane = I::value * wide;
        if (rows <= lane) return;
        store_rows(operands, first + lane, std::min<Index>(wide, rows - lane),
                   folding.template placed<lane>(total, turned, first));
      });
    } else {
      store_rows(operands, first, rows, total);
    }
  }
}

}  // namespace weft::inline WEFT_TARGET::detail
