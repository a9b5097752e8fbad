#pragma once

#include <expr/direct/operand.hpp>

// A small job whose axes do not join into two loops runs on copies of its operands, which do.

namespace weft::inline WEFT_TARGET::detail {

/// Copies an operand, broadcast, to another that it does not overlap. Each call of the element's
/// routine takes the last axis and the longest other one. The engine's `copy` finds better loops,
/// but takes 50 ns longer to start.
template <int R>
[[gnu::noinline]] void copy_in_slices(const LoopOperand<R>& to, const LoopOperand<R>& from) {
  int down = 0;
  for_each_axis<R - 1>([&](int axis) WEFT_INLINE_LAMBDA {
    if (to.shape[axis] >= to.shape[down]) down = axis;
  });
  Shape<R> slices{}, from_steps{};
  for_each_axis<R>([&](int axis) WEFT_INLINE_LAMBDA {
    slices[axis] = axis == down || axis == R - 1 ? 1 : to.shape[axis];
    from_steps[axis] = from.step(axis);
  });
  for_each_index(slices, [&](const Shape<R>& at) WEFT_INLINE_LAMBDA {
    to.element->copy({to.data + offset_of(at, to.stride), from.data + offset_of(at, from_steps),
                      to.shape[down], to.shape[R - 1], to.stride[down], to.stride[R - 1],
                      from.step(down), from_steps[R - 1]});
  });
}

/// Sets `packed` to operands that have no gaps, and in which the `inner` axes vary fastest: room
/// for the first, and the elements of the others over all of `shape`. False if that takes too much
/// room, or if some are positions that lie otherwise.
template <int R>
[[gnu::noinline]] bool pack_operands(LoopOperand<R>* packed,
                                     std::span<const LoopOperand<R>> operands,
                                     const Shape<R>& shape, AxisSet inner, Scratch& scratch) {
  const auto lay_out = [&](int i, const Shape<R>& extents) WEFT_INLINE_LAMBDA {
    const LoopOperand<R>& own = operands[i];
    packed[i].set(own.data, *own.element, extents, own.stride, 1, true);
    Index bytes = greater(own.element->size, 1);
    for (const AxisSet axes : {inner, ~inner}) {
      for (int axis = R - 1; axis >= 0; --axis) {
        if (contains(axes, axis))
          packed[i].stride[axis] = std::exchange(bytes, bytes * extents[axis]);
      }
    }
    return bytes;
  };
  Index room = tuning::direct_bytes;
  if (product(shape) > room / operands[0].element->size) return false;
  const Index results = lay_out(0, operands[0].shape);
  packed[0].data = scratch.take(results);
  room -= results;
  for (int i = 1; i < std::ssize(operands); ++i) {
    const LoopOperand<R>& in = operands[i];
    const Index bytes = lay_out(i, shape);
    bool lies_so = true;
    for_each_axis<R>([&](int axis)
                         WEFT_INLINE_LAMBDA { lies_so &= in.step(axis) == packed[i].step(axis); });
    if (product(in.shape) == 1) {
      packed[i] = in;
    } else if (!lies_so) {
      if (in.element->size == 0 || (room -= bytes) < 0) return false;
      packed[i].data = scratch.take(bytes);
      copy_in_slices(packed[i], in);
    }
  }
  return true;
}

/// Has `run(packed)` do a job on such operands, and delivers its results; false, with nothing
/// written, if either step refuses. All is read before anything is written.
template <int R, int Count>
WEFT_INLINE bool run_packed(const LoopOperand<R>* operands, const Shape<R>& shape, AxisSet inner,
                            Scratch& scratch, const auto& run) {
  LoopOperand<R> packed[Count];
  if (!pack_operands<R>(packed, {operands, Count}, shape, inner, scratch) || !run(packed))
    return false;
  return copy_in_slices(operands[0], packed[0]), true;
}

}  // namespace weft::inline WEFT_TARGET::detail
