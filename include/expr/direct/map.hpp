#pragma once

#include <expr/direct/lines.hpp>
#include <expr/kernels/map.hpp>
#include <expr/plans/assign.hpp>
#include <expr/plans/map.hpp>

namespace weft::detail {

/// Runs a kernel, or without one copies, if two loops cover the job; false if they do not. An
/// operand that is strided or endangered goes through scratch whole, so the job must then be small.
template <int R>
bool map_in_two_loops(const Kernel* kernel, std::span<const LoopOperand<R>> operands,
                      Scratch& scratch) {
  const LoopOperand<R>& out = operands[0];
  const auto streams = scratch.array<Stream>(operands.size());
  for (const int i : Below(operands.size())) streams[i] = {operands[i].data, 0, 0, 0};
  streams[0].column = out.element->size;
  TwoLoops two(streams);
  const Loops& loops = two.loops;
  for (int axis = R - 1; axis >= 0; --axis) {
    const Index extent = out.shape[axis];
    if (loops.rows == 1 && two.join_columns(operands.data(), axis, extent)) continue;
    if (!two.join_rows(operands.data(), axis, extent)) return false;
  }
  if (loops.rows > 1 && magnitude(streams[0].row) < magnitude(streams[0].column)) two.exchange();

  Index room = tuning::direct_bytes;
  const auto has_room = [&](Index size) {
    return (room -= loops.rows * loops.columns * size) >= 0;
  };
  const auto is_strided = [&](int i) {
    const Index size = operands[i].element->size, column = streams[i].column;
    return kernel != nullptr && kernel->lanes > 1 && size != 0 && column != size &&
           (column != 0 || i == 0);
  };
  bool indirect = is_strided(0);
  for (int i = 1; i < std::ssize(operands); ++i) {
    if (!is_strided(i) && !operands[i].is_endangered_by(out)) continue;
    if (operands[i].is_table) {
      indirect = true;
      continue;
    }
    if (!has_room(operands[i].element->size)) return false;
    two.pack(streams[i], *operands[i].element, scratch);
  }
  if (kernel == nullptr) return out.element->copy(two.block(streams[0], streams[1])), true;
  if (!indirect && suits_map(*kernel, streams, loops)) {
    return kernel->run(kernel->context, streams.data(), loops), true;
  }
  if (!indirect || !has_room(out.element->size)) return false;
  const Stream target = std::exchange(streams[0], two.room(out.element->size, scratch));
  kernel->run(kernel->context, streams.data(), loops);
  out.element->copy(two.block(target, streams[0]));
  return true;
}

/// Writes the first operand from the others through a kernel, or without one copies the second.
/// It takes any size, layout and overlap: what two loops cannot do goes to plans.
template <int R>
[[gnu::noinline]] void map_operands(const Kernel* kernel, int cost,
                                    std::span<const LoopOperand<R>> operands) {
  const Shape<R>& shape = operands[0].shape;
  const Index size = product(shape);
  if (size == 0) return;
  Scratch scratch;
  const auto work = static_cast<double>(size) * static_cast<double>(cost + std::ssize(operands));
  if (work < tuning::parallel_work && map_in_two_loops(kernel, operands, scratch)) return;
  const auto plans = scratch.array<Plan*>(operands.size());
  for (const int i : Below(plans.size())) plans[i] = &operands[i].plan(scratch);
  Plan& source = kernel == nullptr ? *plans[1]
                                   : map_plan(shape, plans[0]->element(), *kernel, cost,
                                              plans.subspan(1), scratch);
  assign_plans(*plans[0], source, scratch);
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
    const Index distance = magnitude(gap), stride = magnitude(out_stride);
    return distance >= count * stride || gap == 0 ||
           (distance >= size && distance + size <= stride);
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
  if constexpr (R > 0) {
    if (in.are_contiguous && stride == size && (R > 1 || (count > tuning::one_lane_vector))) {
      if (__builtin_expect(count > tuning::inline_batches * lanes, false)) return false;
      Index column = 0;
      for (; column <= count - lanes; column += lanes) {
        simd::store(to + column * size, values_of<lanes>(formula, in, Along<1>{column}).items[0]);
      }
      if (const Part rest{column, {count - column}}; column < count) {
        simd::store(to + column * size, values_of<lanes>(formula, in, rest).items[0], rest.lanes);
      }
      return true;
    }
  }
  if constexpr (R <= 1) {
    const bool far = in.are_far || magnitude(stride) >= tuning::far_stride;
    if (__builtin_expect(count > (far ? tuning::task_box : tuning::one_lane_elements), false))
      return false;
    for (Index left = count; left > 0; --left, in.advance(), to += stride) {
      store_element<T>(to, values_of<16 / Formula::width>(formula, in, OneElement()).items[0][0]);
    }
  }
  return R <= 1;
}

/// Writes the first operand with a formula of the others.
template <class T, bool Copies = false, int R, class Formula, std::size_t Count>
WEFT_INLINE void map_directly(const Formula& formula, const LoopOperand<R> (&operands)[Count]) {
  if constexpr (Formula::cost <= (R <= 1 ? tuning::inline_cost : tuning::inline_cost / 4)) {
    if (map_line<T>(formula, operands, IntsBelow<Count - 1>())) return;
  }
  const auto kept = copies_of(operands, IntsBelow<Count>());
  if constexpr (Copies) {
    map_operands<R>(nullptr, 0, kept);
  } else {
    const Formula copy = formula;
    const Kernel kernel = map_kernel<T>(copy);
    map_operands<R>(&kernel, Formula::cost, kept);
  }
}

}  // namespace weft::detail
