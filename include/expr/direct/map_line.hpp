#pragma once

#include <expr/direct/inline_lines.hpp>
#include <expr/direct/map.hpp>
#include <expr/direct/thread_room.hpp>

namespace weft::inline WEFT_TARGET::detail {

/// The longest line that a statement computes in a loop of its own.
inline constexpr Index inline_line_bytes = tuning::inline_batches * simd::register_bytes;

/// Whether writing a line from its start on leaves an input line as it is until it has been read.
/// It may say no when unsure.
WEFT_INLINE bool spares(const LoopOperand<1>& out, const LoopOperand<1>& in) {
  const Index count = out.shape[0], out_stride = out.stride[0], in_stride = in.stride[0];
  if (in.is_fresh) return true;
  const Index size = out.element->size;
  const Index gap = reinterpret_cast<Index>(in.data) - reinterpret_cast<Index>(out.data);
  if (!in.is_table && in_stride == out_stride && in.element->size == size) {
    // Other rows of one matrix, elements further on, the same ones, or other columns.
    const Index stride = magnitude(out_stride), length = count * stride;
    if (__builtin_expect(
            static_cast<std::uint64_t>(gap + length) > 2 * static_cast<std::uint64_t>(length),
            true))
      return true;
    const Index distance = magnitude(gap);
    return (gap ^ out_stride) >= 0 || gap == 0 || distance == length ||
           (distance >= size && distance + size <= stride);
  }
  const Index in_reach = (count - 1) * in_stride + (in.table_extent - 1) * in.table_stride;
  const Index out_reach = (count - 1) * out_stride;
  return gap + lesser(in_reach, 0) >= greater(out_reach, 0) + size ||
         gap + greater(in_reach, 0) + in.element->size <= lesser(out_reach, 0);
}

/// Writes `count` values of a formula, `stride` bytes apart. If fewer than `Masked` are left after
/// the whole batches, or if it `stores_singly`, those go one by one.
template <class T, Index Masked = tuning::one_lane_tail, class Formula>
WEFT_INLINE void run_line(const Formula& formula, InlineLines<Formula::inputs>& in, std::byte* to,
                          Index stride, Index count, bool stores_singly = false) {
  constexpr int lanes = simd::register_bytes / Formula::width, few = 16 / Formula::width;
  constexpr Index size = sizeof(T);
  if (in.are_contiguous && stride == size) {
    if (count >= lanes) {
      const Index whole = count & -Index{lanes};
      if (whole <= 0) __builtin_unreachable();
#pragma GCC unroll 1
      for (Index column = 0; column < whole; column += lanes) {
        simd::store(to + column * size, values_of<lanes>(formula, in, Along<1>{column}).items[0]);
      }
      in.advance(whole);
      to += whole * size;
      count -= whole;
    }
    constexpr Index masked = Formula::cost >= tuning::masked_tail_cost ? 2 : Masked;
    if constexpr (lanes > masked) {
      if (const Part rest{0, {count}}; count >= masked && !stores_singly && !in.any_reverses())
        return simd::store(to, values_of<lanes>(formula, in, rest).items[0], rest.lanes);
    }
  }
#pragma GCC unroll 1
  for (; count > 0; --count, in.advance(1), to += stride) {
    store_element<T>(to, values_of<few>(formula, in, OneElement()).items[0][0]);
    keep_scalar();
  }
}

/// Copies a few contiguous elements to other memory, `stride` bytes apart. `memcpy` would end with
/// stores that overlap, for which the next load must wait.
template <class T>
[[gnu::noinline, gnu::flatten]] void copy_line(void* to, Index stride, const void* from,
                                               Index count) {
  LoopOperand<1> lines[2];
  lines[1].set_line(from, erased<T>, count, sizeof(T), false);
  InlineLines<1> in(lines, count, Ints<0>());
  run_line<T>(Load<T>(), in, bytes_at(to), stride, count);
}

/// Whether `run_line` takes these inputs and this output, and the kernel would not do better. A
/// copy or a fill that starts on a cache line gains nothing from it in the first-level cache.
template <class T, class Formula>
WEFT_INLINE bool suits_run_line(const InlineLines<Formula::inputs>& in, const LoopOperand<1>& out) {
  constexpr Index size = sizeof(T);
  constexpr Index most_in_batches = inline_line_bytes / Formula::width;
  constexpr Index most_singly = tuning::one_lane_work / largest(Formula::cost + Formula::inputs, 3);
  const Index stride = out.stride[0];
  const Index most = in.are_contiguous && stride == size                     ? most_in_batches
                     : in.are_far || magnitude(stride) >= tuning::far_stride ? tuning::task_box
                                                                             : most_singly;
  const auto is_aligned_copy = [&]() WEFT_INLINE_LAMBDA {
    return Formula::cost == 0 && in.are_contiguous && stride == size &&
           align_up(out.data, cache_line) == out.data &&
           out.shape[0] <= tuning::direct_bytes / size;
  };
  return in.exist && magnitude(stride) >= size &&
         (usually(out.shape[0] <= most) || is_aligned_copy());
}

/// The results of a line that overlaps its inputs.
struct SpareLine {
  alignas(cache_line) std::byte bytes[inline_line_bytes];
};

/// Writes the first operand with a formula of the others, in a loop that is compiled into the
/// statement; false if they do not suit one.
template <class T, class Formula, int... I>
WEFT_INLINE bool map_line(const Formula& formula, const LoopOperand<1>* lines, Ints<I...> inputs) {
  const LoopOperand<1>& out = lines[0];
  const Index count = out.shape[0];
  Index stride = out.stride[0];
  InlineLines<Formula::inputs> in(lines, count, inputs);
  if (__builtin_expect(!suits_run_line<T, Formula>(in, out), false)) return false;
  ThreadRoom<SpareLine> spare;
  std::byte* to = out.data;
  if (!usually((... && spares(out, lines[1 + I])))) {
    if (count > inline_line_bytes / Index{sizeof(T)}) return false;
    spare.take();
    to = spare.held->bytes, stride = sizeof(T);
  }
  run_line<T>(formula, in, to, stride, count);
  if (!usually(spare.held == nullptr)) {
    copy_line<T>(out.data, out.stride[0], spare.held->bytes, count);
    spare.give_back();
  }
  return true;
}

/// The same for operands of a higher rank, if they all have one shape and no gaps.
template <class T, class Formula, int R, int... I>
WEFT_INLINE bool map_line(const Formula& formula, const LoopOperand<R>* operands,
                          Ints<I...> inputs) requires(R > 1) {
  LoopOperand<1> lines[1 + sizeof...(I)];
  const Shape<R>& shape = operands[0].shape;
  return lines[0].set_dense(operands[0], shape) &&
         (... && lines[1 + I].set_dense(operands[1 + I], shape)) &&
         map_line<T>(formula, lines, inputs);
}

/// The same for operands whose axes join into a few rows. It leaves reversed axes to the kernel.
template <class T, class Formula, int R, int... I>
WEFT_INLINE bool map_few_rows(const Formula& formula, const LoopOperand<R>* operands,
                              Ints<I...> /*inputs*/) {
  Stream streams[1 + sizeof...(I)];
  TwoLoops<R, 1 + sizeof...(I)> two(operands, streams);
  if (!two.join_all(operands[0].shape) || !two.goes_forward()) return false;
  const Index rows = two.loops.rows, columns = two.loops.columns;
  const Stream& out = streams[0];
  InlineLines in = first_row<Formula::inputs>(two);
  const Index most = in.are_contiguous && out.column == sizeof(T)
                         ? inline_line_bytes / Formula::width
                         : tuning::one_lane_matrix;
  if (rows * columns > most || columns == 0 || out.column == 0 || !two.has_distinct_rows(0))
    return false;
  constexpr Index size = sizeof(T), lanes = simd::register_bytes / Formula::width;
  SpareLine spare;
  const bool is_apart = (... && two.spares(0, 1 + I));
  if (!is_apart && rows * columns > inline_line_bytes / size) return false;
  const Stream to = is_apart ? out : Stream{spare.bytes, 0, columns * size, size};
  // A load waits for a masked store that reaches into it. Many rows share that wait, unless each
  // is read after the one before has been written.
  const bool singly = rows == 1 ? columns % lanes < tuning::one_lane_tail
                                : to.row < round_up(columns, lanes) * size &&
                                      (... || (streams[1 + I].data == to.data));
  for (Index row = 0; row < rows; opaque_add(row, 1)) {
    InlineLines line = in.copy();
    run_line<T, 2>(formula, line, to.data + row * to.row, to.column, columns, singly);
    ((in.at[I] += streams[1 + I].row), ...);
  }
  for (Index row = 0; row < rows && !is_apart; opaque_add(row, 1))
    copy_line<T>(out.data + row * out.row, out.column, spare.bytes + row * to.row, columns);
  return true;
}

template <class T, int R, class Formula>
[[gnu::noinline, gnu::flatten]] void map_by_rows_or_kernel(Formula formula,
                                                           LoopOperand<R>* operands,
                                                           const Rows& rows) {
  if (rows.axes > 0 || !map_few_rows<T>(formula, operands, IntsBelow<Formula::inputs>()))
    map_by_kernel<T>(formula, operands, rows);
}

/// The loops that a formula gets beside its kernel. Each takes time to compile.
struct OwnLoops {
  bool line, rows;
};

/// Writes some rows of the first operand with a formula of the others, in the first way that suits.
template <class T, OwnLoops Own, int R, class Formula>
WEFT_INLINE void map_formula(const Formula& formula, const LoopOperand<R>* operands,
                             const Rows& rows, bool fits = true) {
  constexpr bool is_cheap = Formula::cost <= tuning::inline_cost;
  if constexpr (is_cheap && Own.line) {
    if (fits && rows.axes == 0 && map_line<T>(formula, operands, IntsBelow<Formula::inputs>()))
      return;
  }
  OperandCopies<R, 1 + Formula::inputs> copies(operands);
  if constexpr (is_cheap && Own.rows && R > 1) {
    map_by_rows_or_kernel<T>(formula, copies.operands, Rows(rows));
  } else {
    map_by_kernel<T>(formula, copies.operands, Rows(rows));
  }
}

}  // namespace weft::inline WEFT_TARGET::detail
