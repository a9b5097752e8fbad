#pragma once

#include <expr/direct/inline_lines.hpp>
#include <expr/kernels/map.hpp>
#include <expr/plans/assign.hpp>
#include <expr/plans/map.hpp>

namespace weft::inline WEFT_TARGET::detail {

/// Runs a kernel into scratch, and copies the result to the first stream; false if it is too large.
WEFT_ENGINE bool map_by_way_of_scratch(const Kernel& kernel, Stream* streams, const Loops& loops,
                                       const ErasedElement& element, Index room, Scratch& scratch) {
  const Index row = loops.columns * element.size;
  if (loops.rows * row > room) return false;
  const Stream out =
      std::exchange(streams[0], {scratch.take(loops.rows * row), 0, row, element.size});
  kernel.run(kernel.context, streams, loops);
  copy_stream(out, streams[0], loops, element);
  return true;
}

/// Runs a kernel, or without one copies, if two loops cover the job; false if they do not. An
/// operand that is strided or endangered goes through scratch whole, so the job must then be small.
template <int R, int Count>
WEFT_INLINE bool map_in_two_loops(const Kernel* kernel, const LoopOperand<R>* operands,
                                  Scratch& scratch) {
  const LoopOperand<R>& out = operands[0];
  Stream streams[Count];
  TwoLoops<R, Count> two(operands, streams);
  streams[0].column = out.element->size;
  bool fits = true;
  for_each_axis(R, [&](int outward) WEFT_INLINE_LAMBDA {
    const int axis = R - 1 - outward;
    const Index extent = out.shape.data()[axis];
    fits = fits &&
           ((two.loops.rows == 1 && two.join_columns(axis, extent)) || two.join_rows(axis, extent));
  });
  if (!fits) return false;
  if (two.loops.rows > 1 && magnitude(streams[0].row) < magnitude(streams[0].column))
    two.exchange();

  const bool takes_batches = kernel != nullptr && kernel->lanes > 1;
  const AddressRange written = out.region().range();
  bool indirect = takes_batches && streams[0].column != out.element->size;
  Index room = tuning::direct_bytes;
  for_each_axis(Count - 1, [&](int input) WEFT_INLINE_LAMBDA {
    const LoopOperand<R>& in = operands[1 + input];
    if (!(takes_batches && two.is_strided(1 + input)) && !in.is_endangered_by(out, written)) return;
    indirect = indirect || in.is_table;
    fits = fits && (in.is_table || pack(streams[1 + input], two.loops, *in.element, room, scratch));
  });
  if (!fits) return false;
  if (kernel == nullptr)
    return copy_stream(streams[0], streams[Count - 1], two.loops, *out.element), true;
  if (indirect)
    return map_by_way_of_scratch(*kernel, streams, two.loops, *out.element, room, scratch);
  if (!suits_map(*kernel, streams, two.loops)) return false;
  kernel->run(kernel->context, streams, two.loops);
  return true;
}

WEFT_ENGINE void map_by_plans(const Kernel* kernel, int cost, std::span<Plan*> plans,
                              Scratch& scratch) {
  Plan& out = *plans[0];
  assign_plans(out,
               kernel == nullptr
                   ? *plans[1]
                   : map_plan(out.shape(), out.element(), *kernel, cost, plans.subspan(1), scratch),
               scratch);
}

/// Writes the first operand from the others through a kernel, or without one copies the second.
/// It takes any size, layout and overlap: what two loops cannot do goes to plans.
template <int R, int Count>
[[gnu::noinline]] void map_operands(const Kernel* kernel, int cost,
                                    const LoopOperand<R>* operands) {
  const Index size = product(operands[0].shape);
  if (size == 0) return;
  Scratch scratch;
  if (is_serial(size, cost + Count) && map_in_two_loops<R, Count>(kernel, operands, scratch))
    return;
  map_by_plans(kernel, cost, operand_plans<R>({operands, Count}, scratch), scratch);
}

/// Whether writing a line of `count` elements leaves an input line as it is until it has been read.
/// It may say no when unsure.
template <int R>
WEFT_INLINE bool spares(const LoopOperand<R>& out, Index out_stride, const LoopOperand<R>& in,
                        Index in_stride, Index count) {
  if (R == 0 || in.is_fresh) return true;
  const Index size = out.element->size;
  const Index gap = reinterpret_cast<Index>(in.data) - reinterpret_cast<Index>(out.data);
  if (!in.is_table && in_stride == out_stride && in.element->size == size) {
    // Other rows of one matrix, the same elements, or other columns.
    const Index stride = magnitude(out_stride), length = count * stride;
    if (__builtin_expect(
            static_cast<std::uint64_t>(gap + length) > 2 * static_cast<std::uint64_t>(length),
            true))
      return true;
    const Index distance = magnitude(gap);
    return gap == 0 || distance == length || (distance >= size && distance + size <= stride);
  }
  const Index in_reach = (count - 1) * in_stride + (in.table_extent - 1) * in.table_stride;
  const Index out_reach = (count - 1) * out_stride;
  return gap + std::min<Index>(in_reach, 0) >= std::max<Index>(out_reach, 0) + size ||
         gap + std::max<Index>(in_reach, 0) + in.element->size <= std::min<Index>(out_reach, 0);
}

/// Runs a formula in a loop that is compiled into the statement, if all its operands are lines and
/// the kernel would not do better; false otherwise.
template <class T, int R, class Formula, std::size_t Count, int... I>
WEFT_INLINE bool map_line(const Formula& formula, const LoopOperand<R> (&operands)[Count],
                          Ints<I...> inputs) {
  constexpr int lanes = simd::register_bytes / Formula::width;
  constexpr Index size = sizeof(T);
  const LoopOperand<R>& out = operands[0];
  const Index count = product(out.shape);
  InlineLines<Formula::inputs> in(operands, out.shape, inputs);
  const Index stride = in.stride_of(out, out.shape, in.exist);
  const bool fits = in.exist && (R == 0 || magnitude(stride) >= size) &&
                    (... && spares(out, stride, operands[1 + I], in.column[I], count));
  if (__builtin_expect(!fits, false)) return false;
  std::byte* to = out.data;
  Index left = count;
  if (R > 0 && in.are_contiguous && stride == size) {
    if (count >= lanes) {
      if (__builtin_expect(count > tuning::inline_batches * lanes, false)) return false;
      const Index whole = count & -Index{lanes};
      Index column = 0;
      if constexpr (R > 0) {
        do {
          simd::store(to + column * size, values_of<lanes>(formula, in, Along<1>{column}).items[0]);
        } while ((column += lanes) < whole);
      }
      in.advance(whole);
      to += whole * size;
      left -= whole;
    }
    if constexpr (R > 0 && lanes > tuning::one_lane_tail) {
      if (const Part rest{0, {left}}; left >= tuning::one_lane_tail && !(... || in.reverses(I))) {
        return simd::store(to, values_of<lanes>(formula, in, rest).items[0], rest.lanes), true;
      }
    }
  } else {
    const bool far = in.are_far || magnitude(stride) >= tuning::far_stride;
    if (__builtin_expect(count > (far ? tuning::task_box : tuning::one_lane_elements), false))
      return false;
  }

  for (; left > 0; opaque_add(left, -1), in.advance(1), to += stride) {
    store_element<T>(to, values_of<16 / Formula::width>(formula, in, OneElement()).items[0][0]);
  }
  return true;
}

/// Writes the first operand with a formula of the others. `InLine` allows a loop of its own.
template <class T, bool Copies = false, bool InLine = true, int R, class Formula, std::size_t Count>
WEFT_INLINE void map_directly(const Formula& formula, const LoopOperand<R> (&operands)[Count]) {
  constexpr bool inlines = InLine && Formula::cost <= tuning::inline_cost;
  OperandCopies<R, Count> copies;
  if constexpr (inlines) {
    if (map_line<T>(formula, operands, IntsBelow<Count - 1>())) return;
    copies.set(operands);
  }
  if constexpr (Copies) {
    map_operands<R, Count>(nullptr, 0, inlines ? copies.operands : operands);
  } else {
    const Formula copy = formula;
    const Kernel kernel = map_kernel<T>(copy);
    map_operands<R, Count>(&kernel, Formula::cost, inlines ? copies.operands : operands);
  }
}

}  // namespace weft::inline WEFT_TARGET::detail
