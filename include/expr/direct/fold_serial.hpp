#pragma once

#include <expr/direct/operand.hpp>
#include <expr/plans/assign.hpp>
#include <expr/plans/serial_reduce.hpp>

namespace weft::inline WEFT_TARGET::detail {

/// Folds the elements of each result one after another, for a state that owns memory. The first
/// operand gets the results, and has extent 1 on the reduced axes. It may overlap the others.
template <class Steps, int R>
void fold_serially(const Steps& steps, AxisSet axes, const Shape<R>& shape,
                   const LoopOperand<R>* operands, Scratch& scratch) {
  using Result = typename Steps::Result;
  const LoopOperand<R>& out = operands[0];
  if (product(shape) > tuning::direct_bytes / Index{sizeof(Result)}) {
    const auto plans = operand_plans<R>({operands, 1 + Steps::inputs}, scratch);
    SerialReducePlan<Steps> plan(out.shape, steps, {shape, plans.subspan(1)}, axes);
    return assign_plans(*plans[0], scratch.make<Stage>(plan, Identity()), scratch);
  }
  Shape<R> folded = shape;
  for_each_axis<R>([&](int axis) {
    if (!contains(axes, axis)) folded.data()[axis] = 1;
  });
  Result* const results = scratch.array<Result>(product(out.shape)).data();
  Result* next = results;
  for_each_index(out.shape, [&](const Shape<R>& kept) {
    typename Steps::State state{};
    Index seen = 0;
    for_each_index(folded, [&](const Shape<R>& at) {
      const std::byte* elements[Steps::inputs];
      for (int i = 0; i < Steps::inputs; ++i) {
        const LoopOperand<R>& in = operands[1 + i];
        elements[i] = in.data;
        for_each_axis<R>([&](int axis) {
          elements[i] += (kept.data()[axis] + at.data()[axis]) * in.step(axis);
        });
      }
      steps.take(state, seen++, elements, 0);
    });
    *next++ = steps.finish(state, seen);
  });
  next = results;
  for_each_index(out.shape, [&](const Shape<R>& kept) {
    store_element(out.data + offset_of(kept, out.stride), *next++);
  });
}

}  // namespace weft::inline WEFT_TARGET::detail
