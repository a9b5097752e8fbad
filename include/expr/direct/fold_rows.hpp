#pragma once

#include <expr/direct/fold.hpp>
#include <expr/direct/row_loops.hpp>

namespace weft::inline WEFT_TARGET::detail {

/// Merges two states of `Rows / 2` rows each, so that each block of `Rows` lanes has one for each
/// row. The states (a b c d) and (e f g h) of two rows become (a+b e+f c+d g+h). Only the first
/// `count` lanes of a row's own state count.
template <int Rows, class State>
WEFT_INLINE State merged_rows(const auto& steps, const State& first, const State& second,
                              Index count) {
  constexpr int lanes = PlaneOf<0, State>::size;
  State even = shuffled_lanes<simd::paired_blocks<lanes, Rows / 2, 0>>(first, second);
  State merged =
      steps.merge(even, shuffled_lanes<simd::paired_blocks<lanes, Rows / 2, 1>>(first, second));
  if (usually(count >= lanes)) return steps.by_value(merged);
  using Lane = SignedOfSize<std::min(simd::register_bytes / lanes, 8)>;
  using Numbers = simd::Batch<Lane, lanes>;
  const Numbers block = simd::lane_numbers<Lane, lanes>() & Numbers(Lane{-Rows});
  return select_lanes(block < Numbers(static_cast<Lane>(count - Rows / 2)), merged, even);
}

/// Such a state of the next `Rows` rows, or of as many as are `left`. Each call of `next()` gives
/// one of `Given` rows.
template <int Rows, int Given>
WEFT_INLINE auto side_by_side(const auto& steps, const auto& next, const Index& left, Index count) {
  if constexpr (Rows == Given) {
    return next();
  } else {
    decltype(next()) first{}, second{};
    // A loop over the two halves holds the formula once, and keeps their states in registers.
    for (int half = singly(0);; half = singly(1)) {
      second = side_by_side<Rows / 2, Given>(steps, next, left, count);
      if (half == 1) break;
      first = second;
      if (left <= 0) break;
    }
    return merged_rows<Rows>(steps, first, second, count);
  }
}

/// Folds several rows of `Sources`, formulas of `Ts`, in one loop. Their steps hide each other's
/// latency, and they share the loop's tests and the mask of the last batch.
template <class Op, class Sources, class... Ts>
class InterleavedFold {
  using Cursor = RowCursor<Sources::inputs>;
  using Bound = ElementFolding<
      Op, decltype(std::declval<Cursor>().template bound<0>(std::declval<Sources>())), Ts...>;
  using State = StateOf<Bound>;
  using Wide = decltype(Bound::template widened<0>(std::declval<State>()));
  using Result = typename ReducerTraits<Op, Ts...>::Result;
  static constexpr int lanes = Bound::lanes, wide = Bound::wide_lanes;
  static constexpr int cost = Bound::cost + Bound::inputs;
  static constexpr int ways = std::min(fold_ways<Bound>, wide);
  /// A kernel cuts a run into two chains or more.
  static constexpr Index run = Index{largest(Bound::run / 2, 1)} * lanes;

 public:
  /// Whether it is accurate on such rows, and the kernels would not do better. They fold many short
  /// rows across, which fills their lanes and spares a reducer like `var` its costly merges. Here
  /// the rows that are missing from a group take as long as real ones.
  WEFT_INLINE static bool suits(Index rows, Index columns) {
    constexpr bool merges_quickly = cost_of<Op> <= tuning::quick_merge_cost;
    // The more lanes there are, the longer it takes to merge indices.
    constexpr Index least = !merges_quickly     ? tuning::costly_merge_row
                            : Bound::positional ? wide * wide
                                                : plane_count<State> * lanes - lanes / 2;
    constexpr Index few =
        merges_quickly && !Bound::positional ? tuning::few_narrow_rows : tuning::rows_folded_singly;
    return columns <= greater(merged_runs<Bound>, tuning::interleaved_runs) * run &&
           (usually(rows <= few) || columns >= least) &&
           (rows >= ways - 1 || columns <= tuning::lone_row_batches * lanes);
  }

  /// Writes the first stream with the fold of each row; if it `is_padded`, in whole batches.
  [[gnu::noinline, gnu::flatten]] static void write(Callable<Op> op, Sources sources,
                                                    const Stream* streams, Index rows,
                                                    Index columns, bool is_padded) {
    const typename Bound::FoldStates steps{{op}};
    Cursor in(streams + 1);
    const auto next = [&]<int... Row>(Ints<Row...> /*each*/) WEFT_INLINE_LAMBDA {
      // The last row stands in for any that are missing.
      const Cursor lines[] = {in.below(Row == 0 ? 0 : lesser(Row, rows - 1))...};
      const Bound foldings[] = {{{{op}}, lines[Row].template bound<0>(sources)}...};
      in.advance(ways);
      rows -= ways;
      return of_rows(foldings, lines, columns);
    };
    for (std::byte* out = streams[0].data; rows > 0; out += wide * sizeof(Result)) {
      const simd::Partial stored{is_padded ? wide : lesser(wide, rows)};
      auto states = side_by_side<wide, ways>(
          steps, [&]() WEFT_INLINE_LAMBDA { return next(IntsBelow<ways>()); }, rows, columns);
      simd::store(out, as_batch<Result, wide>(steps.reducing().finish(states, columns)), stored);
    }
  }

  /// Writes the first operand with the fold along the last axis of the others; false unless they
  /// make contiguous rows that lie apart from it, and it stays in cache.
  template <int R, int... I>
  WEFT_INLINE static bool write_operands(const Op& op, const Sources& sources,
                                         const Shape<R>& shape, const LoopOperand<R>* operands,
                                         Ints<I...> /*inputs*/) {
    // Here a reduction among the operands need not be constant along the rows.
    if constexpr (!std::same_as<decltype(Bound::sources), Sources>) return false;
    Stream streams[1 + sizeof...(I)];
    TwoLoops<R, 1 + sizeof...(I)> two(operands, streams);
    bool fits = two.join_columns(R - 1, shape[R - 1]);
    for_each_axis<R - 1>([&](int outward) WEFT_INLINE_LAMBDA {
      fits = fits && two.join_rows(R - 2 - outward, shape[R - 2 - outward]);
    });
    const Index rows = two.loops.rows, columns = two.loops.columns;
    const auto takes = [&](int i) WEFT_INLINE_LAMBDA {
      const LoopOperand<R>& in = operands[i];
      return (streams[i].column == in.element->size || in.element->size == 0) && !in.is_table &&
             (in.is_fresh || !in.region().range().meets(operands[0].region().range()));
    };
    const Index bytes = (0 + ... + operands[1 + I].element->size);
    if (!usually(fits && suits(rows, columns) && reads_quickly(rows, columns, bytes) &&
                 !is_streamed(rows, erased<Result>) &&
                 (streams[0].row == sizeof(Result) || rows == 1) && (... && takes(1 + I))))
      return false;
    const auto copy = [&](int i) WEFT_INLINE_LAMBDA {
      return Stream{streams[i].data, 0, streams[i].row, streams[i].column};
    };
    const Stream copies[] = {copy(0), copy(1 + I)...};
    const auto write_all = usually(is_serial(rows * columns, cost)) ? write : write_in_tasks;
    write_all(Callable<Op>(op), sources, copies, rows, columns, false);
    return true;
  }

 private:
  /// Whether this loop gets its rows as soon as a kernel, with `bytes` for each column. The
  /// processor prefetches one row after another better than several at once.
  WEFT_INLINE static bool reads_quickly(Index rows, Index columns, Index bytes) {
    const Index row = columns * bytes;
    if (usually(rows * row <= tuning::near_rows_bytes)) return true;
    if (rows * row > tuning::far_rows_bytes)
      return columns * Sources::width < tuning::far_row_bytes;
    return Bound::positional || row <= tuning::near_row_bytes;
  }

  [[gnu::noinline]] static void write_in_tasks(Callable<Op> op, Sources sources,
                                               const Stream* streams, Index rows, Index columns,
                                               bool is_padded) {
    const Index in_task = round_up(ceil_div(tuning::task_box, columns), wide);
    Scratch scratch;
    parallel_for(ceil_div(rows, in_task), cost * static_cast<double>(rows * columns), scratch,
                 [&](Index task, Scratch& /*own*/) {
                   Stream own[1 + Sources::inputs];
                   for (const int i : Below(1 + Sources::inputs)) {
                     own[i] = streams[i];
                     own[i].data += task * in_task * own[i].row;
                   }
                   write(op, sources, own, lesser(in_task, rows - task * in_task), columns,
                         is_padded);
                 });
  }

  /// The state of `ways` rows, side by side.
  WEFT_INLINE static Wide of_rows(const Bound* foldings, const Cursor* lines, Index columns) {
    const Bound& any = foldings[0];
    State states[ways]{};
    Wide totals[ways]{};
    const auto take = [&](const auto& reach, bool starts, Index some) WEFT_INLINE_LAMBDA {
      const auto index = Bound::index(reach.column, 1);
      unrolled<ways>([&](int i) WEFT_INLINE_LAMBDA {
        const auto elements = foldings[i].read(lines[i], reach);
        if (starts) return void(states[i] = any.start(elements, 0, index));
        State next = any.step(states[i], elements, 0, index);
        if (some < lanes) next = first_lanes_of(next, some, states[i]);
        states[i] = next;
      });
    };
    const Index whole = columns & -lanes;
    if (whole == 0) {
      take(Part{0, {columns}}, true, lanes);
      unrolled<ways>([&](int i)
                         WEFT_INLINE_LAMBDA { totals[i] = of_few(any, states[i], columns); });
    }
    for (Index first = 0; first < whole; opaque_add(first, run)) {
      const Index end = lesser(whole, first + run);
      take(Along<1>{first}, true, lanes);
      for (Index column = first + lanes; column < end; opaque_add(column, lanes))
        take(Along<1>{column}, false, lanes);
      if (end == whole && whole < columns)
        take(Part{whole, {columns - whole}}, false, columns & (lanes - 1));
      unrolled<ways>([&](int i) WEFT_INLINE_LAMBDA {
        Wide own = any.all_widened(states[i]);
        if (!usually(first == 0)) own = any.merge(totals[i], own);
        totals[i] = own;
      });
    }
    return merged<ways>(any, totals, columns);
  }

  /// The wide state of a row that is shorter than a batch.
  WEFT_INLINE static Wide of_few(const Bound& steps, const State& state, Index columns) {
    Wide total = Bound::template widened<0>(state);
    unrolled<lanes / wide - 1>([&]<class I>(I /*part*/) WEFT_INLINE_LAMBDA {
      constexpr int first = (I::value + 1) * wide;
      if (columns <= first) return;
      total = first_lanes_of(steps.merge(total, Bound::template widened<first>(state)),
                             columns - first, total);
    });
    return total;
  }

  template <int Rows>
  WEFT_INLINE static Wide merged(const Bound& steps, const Wide* totals, Index columns) {
    if constexpr (Rows == 1) {
      return steps.by_value(totals[0]);
    } else {
      return merged_rows<Rows>(steps, merged<Rows / 2>(steps, totals, columns),
                               merged<Rows / 2>(steps, totals + Rows / 2, columns), columns);
    }
  }
};

/// The same for any reducer and any length. `elements` has the type of each stream.
template <class... Ts, class Op, class Sources>
[[gnu::noinline]] void fold_rows_by_kernel(Callable<Op> op, Sources sources, const Stream* streams,
                                           const ErasedElement* const* elements, Index rows,
                                           Index columns) {
  LoopOperand<2> operands[1 + Sources::inputs];
  for (const int i : Below(1 + Sources::inputs)) {
    operands[i].set(streams[i].data, *elements[i], Shape<2>{rows, i == 0 ? 1 : columns},
                    Shape<2>{streams[i].row, streams[i].column}, 1, i == 0);
  }
  std::memset(streams[0].data + (rows - 1) * streams[0].row, 0,
              row_lanes * sizeof(typename ReducerTraits<Op, Ts...>::Result));
  fold_operands<2, Ts...>(op, sources, columns, AxisSet{2}, {rows, columns}, operands);
}

}  // namespace weft::inline WEFT_TARGET::detail
