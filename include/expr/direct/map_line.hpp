#pragma once

#include <expr/direct/few_rows.hpp>
#include <expr/direct/map.hpp>
#include <expr/direct/thread_room.hpp>

namespace weft::inline WEFT_TARGET::detail {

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
  // A table has no stride in the loop, and a line none as a table.
  const Index step = in_stride + in.table_stride;
  const Index in_reach = ((in.is_table ? in.table_extent : count) - 1) * step;
  const Index out_reach = (count - 1) * out_stride;
  return gap + (step < 0 ? in_reach : 0) >= (out_stride < 0 ? 0 : out_reach) + size ||
         gap + (step < 0 ? 0 : in_reach) + in.element->size <= (out_stride < 0 ? out_reach : 0);
}

/// Whether `run_line` takes these inputs and this output, and the kernel would not do better. A
/// copy or a fill that starts on a cache line gains nothing from it in the first-level cache.
template <class T, class Formula>
WEFT_INLINE bool suits_run_line(const InlineLines<Formula::inputs>& in, const LoopOperand<1>& out) {
  constexpr Index size = sizeof(T);
  constexpr Index most_in_batches = tuning::inline_bytes / Formula::width;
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

/// Has `write(to, stride)` write a line: straight to `out` if that `is_safe`, or else by way of a
/// spare one. False, with nothing done, if it is too long for that.
template <class T>
WEFT_INLINE bool write_line(const LoopOperand<1>& out, bool is_safe, const auto& write) {
  ThreadRoom<SpareLine> spare;
  std::byte* to = out.data;
  Index stride = out.stride[0];
  if (!usually(is_safe)) {
    if (out.shape[0] > tuning::inline_bytes / Index{sizeof(T)}) return false;
    spare.take();
    to = spare.held->bytes, stride = sizeof(T);
  }
  write(to, stride);
  if (!usually(spare.held == nullptr)) {
    copy_line<T>(out.data, out.stride[0], spare.held->bytes, out.shape[0]);
    spare.give_back();
  }
  return true;
}

/// Writes the first operand with a formula of the others, in a loop that is compiled into the
/// statement; false if they do not suit one.
template <class T, class Formula, int... I>
WEFT_INLINE bool map_line(const Formula& formula, const LoopOperand<1>* lines, Ints<I...> inputs) {
  const LoopOperand<1>& out = lines[0];
  const Index count = out.shape[0];
  InlineLines<Formula::inputs> in(lines, count, inputs);
  if (__builtin_expect(!suits_run_line<T, Formula>(in, out), false)) return false;
  return write_line<T>(out, (... && spares(out, lines[1 + I])),
                       [&](std::byte* to, Index stride)
                           WEFT_INLINE_LAMBDA { run_line<T>(formula, in, to, stride, count); });
}

/// The same for operands of a higher rank, if they all have one shape and no gaps.
template <class T, class Formula, int R, int... I>
WEFT_INLINE bool map_line(const Formula& formula, const LoopOperand<R>* operands,
                          Ints<I...> inputs) requires(R > 1) {
  LoopOperand<1> lines[1 + sizeof...(I)];
  return set_dense_lines<0>(lines, operands, operands[0].shape) &&
         map_line<T>(formula, lines, inputs);
}

/// The loops that a formula gets beside its kernel. Each takes time to compile.
struct OwnLoops {
  bool line, rows;
};

/// Writes the first operand with a formula of the others, in the first way that suits.
template <class T, OwnLoops Own, int R, class Formula>
WEFT_INLINE void map_formula(const Formula& formula, const LoopOperand<R>* operands,
                             bool fits = true) {
  constexpr bool is_cheap = Formula::cost <= tuning::inline_cost;
  if constexpr (is_cheap && Own.line) {
    if (fits && map_line<T>(formula, operands, IntsBelow<Formula::inputs>())) return;
  }
  if constexpr (is_cheap && Own.rows && R > 1) {
    if (map_few_rows<T>(formula, operands, IntsBelow<Formula::inputs>())) return;
  }
  OperandCopies<R, 1 + Formula::inputs> copies(operands);
  map_by_kernel<T>(formula, copies.operands);
}

}  // namespace weft::inline WEFT_TARGET::detail
