#pragma once

#include <expr/direct/run_line.hpp>

namespace weft::inline WEFT_TARGET::detail {

/// Writes the first stream with a formula of the others, by way of a spare copy unless it
/// `is_apart` from them.
template <class T, class Formula, int... I>
[[gnu::noinline, gnu::flatten]] void run_rows(Formula formula, const Stream* given, Index rows,
                                              Index columns, bool are_contiguous, bool is_apart,
                                              Ints<I...> /*inputs*/) {
  constexpr Index size = sizeof(T), lanes = simd::register_bytes / Formula::width;
  const Stream streams[] = {given[0], given[1 + I]...};
  const Stream& out = streams[0];
  const InlineLines<Formula::inputs> in(streams + 1, 0, 0, true);
  SpareLine spare;
  const Stream to = is_apart ? out : Stream{spare.bytes, 0, columns * size, size};
  // A load waits for a masked store that reaches into it. Many rows share that wait, unless each
  // is read after the one before has been written.
  const bool singly =
      simd::masks_stores && (rows == 1 ? columns % lanes < tuning::one_lane_tail
                                       : to.row < round_up(columns, lanes) * size &&
                                             (... || (streams[1 + I].data == to.data)));
  // All the rows take one kind of step before any takes the next, which is then set up only once.
  const auto on_each_row = [&](const auto& write) WEFT_INLINE_LAMBDA {
    InlineLines line = in.copy();
    std::byte* at = to.data;
    Index left = rows;
    do {
      write(line, at);
      ((line.at[I] += streams[1 + I].row), ...);
      at += to.row;
      opaque_add(left, -1);
    } while (left > 0);
  };
  const bool by_batches = are_contiguous && to.column == size;
  const Index whole = by_batches ? columns & -lanes : 0;
  // The ends go first: a masked load reaches into the next row, and would wait for its stores.
  if (by_batches && !singly && columns - whole >= 2) {
    on_each_row([&](const auto& line, std::byte* at)
                    WEFT_INLINE_LAMBDA { write_partly<T>(formula, line, at, whole, columns); });
  } else if (whole < columns) {
    on_each_row([&](const auto& line, std::byte* at) WEFT_INLINE_LAMBDA {
      write_singly<T>(formula, line, at, to.column, whole, columns);
    });
  }
  if (whole > 0) {
    on_each_row([&](const auto& line, std::byte* at)
                    WEFT_INLINE_LAMBDA { write_batches<T>(formula, line, at, whole); });
  }
  for (Index row = 0; row < rows && !is_apart; opaque_add(row, 1))
    copy_line<T>(out.data + row * out.row, out.column, spare.bytes + row * to.row, columns);
}

/// Whether `run_rows` is the quicker way even for many rows. The kernel takes long to start each
/// row that it does not take by columns, which aligning repays only where a batch is a cache line.
template <class T, class Formula>
WEFT_INLINE bool outruns_kernel(Index rows, Index columns) {
  return rows > 1 && is_serial(rows * columns, Formula::cost + Formula::inputs + 1) &&
         columns >= tuning::least_row_batches * simd::register_bytes / Formula::width &&
         (simd::register_bytes < cache_line || columns * Index{sizeof(T)} < tuning::long_row_bytes);
}

/// Writes the first operand with a formula of the others, if their axes join into a few rows; false
/// otherwise. It leaves reversed axes to the kernel. The checks are compiled into the statement,
/// which knows most of the strides.
template <class T, class Formula, int R, int... I>
WEFT_INLINE bool map_few_rows(const Formula& formula, const LoopOperand<R>* operands,
                              Ints<I...> inputs) {
  Stream streams[1 + sizeof...(I)];
  TwoLoops<R, 1 + sizeof...(I)> two(operands, streams);
  if (!two.join_all(operands[0].shape) || !two.goes_forward()) return false;
  const Index rows = two.loops.rows, columns = two.loops.columns, count = rows * columns;
  const bool are_contiguous = (... && !two.is_strided(1 + I));
  const bool by_batches = are_contiguous && streams[0].column == sizeof(T);
  const Index most =
      by_batches ? (rows > 1 ? tuning::few_rows_bytes : tuning::inline_bytes) / Formula::width
                 : tuning::one_lane_matrix;
  if (!usually(count <= most) && !(by_batches && outruns_kernel<T, Formula>(rows, columns)))
    return false;
  if (count == 0 || streams[0].column == 0 || !two.has_distinct_rows(0)) return false;
  const bool is_apart = (... && two.spares(0, 1 + I));
  if (!is_apart && count > tuning::inline_bytes / Index{sizeof(T)}) return false;
  const auto copy = [&](int i) WEFT_INLINE_LAMBDA {
    return Stream{streams[i].data, 0, streams[i].row, streams[i].column};
  };
  const Stream copies[] = {copy(0), copy(1 + I)...};
  run_rows<T>(formula, copies, rows, columns, are_contiguous, is_apart, inputs);
  return true;
}

}  // namespace weft::inline WEFT_TARGET::detail
