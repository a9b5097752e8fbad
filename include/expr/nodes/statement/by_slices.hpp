#pragma once

#include <expr/nodes/statement/by_elements.hpp>
#include <expr/nodes/statement/write_formula.hpp>

// A slice of a concat or a pad goes down to the pieces, each of which writes only its part of it.
// That takes a copy or a kernel's call for each, and computes nothing that is hidden.

namespace weft::inline WEFT_TARGET::detail {

/// Some indices of a node: on each axis from `first` on, `step` apart. The memory that gets their
/// elements tells how many there are. It is never empty.
template <int R>
struct IndexSteps {
  Shape<R> first, step;

  WEFT_INLINE static IndexSteps all() {
    IndexSteps steps{};
    for_each_axis<R>([&](int axis) WEFT_INLINE_LAMBDA { steps.step.data()[axis] = 1; });
    return steps;
  }

  WEFT_INLINE Index at(int axis, Index i) const { return first[axis] + i * step[axis]; }

  /// How many of the first `count` indices of an axis lie below `end`, as the first does. They must
  /// not fall.
  WEFT_INLINE Index count_below(int axis, Index count, Index end) const {
    const Index room = end - first[axis] - 1, by = step[axis];
    return by == 0 ? count : 1 + lesser(count - 1, usually(by == 1) ? room : room / by);
  }
};

/// A node that passes such indices on to its children, in `write_slice(steps, out, frame)`. It is
/// given none that fall.
template <class N>
concept PassesSlices = requires(const N& node, const Memory<ValueOf<N>, N::rank>& out,
                                Frame& frame) {
  node.write_slice(IndexSteps<N::rank>(), out, frame);
};

/// Whether `write_slice_of` works on a node and on all that it leads to.
template <class N>
inline constexpr bool has_slices = has_elements<N> && (Leaf<N> || Staged<N> ||
                                                       (Fusable<N> && needs_of<N>().values == 0));
template <PassesSlices N>
inline constexpr bool has_slices<N> = has_elements<N>&& has_slices<decltype(N::children)>;
template <class Indices, class... Nodes>
inline constexpr bool has_slices<IndexedChildren<Indices, Nodes...>> = (... && has_slices<Nodes>);
template <class N>
inline constexpr bool has_slices<SharedList<N>> = has_slices<N>;

/// Leaves of each input of a loop the part that `steps` picks for the first operand.
template <int R>
[[gnu::noinline]] void slice_inputs(std::span<LoopOperand<R>> operands,
                                    const IndexSteps<R>& steps) {
  for (LoopOperand<R>& input : operands.subspan(1)) {
    for_each_axis<R>([&](int axis) WEFT_INLINE_LAMBDA {
      if (input.shape[axis] == 1) return;
      input.data += steps.first[axis] * input.stride[axis];
      input.stride[axis] *= steps.step[axis];
      input.shape[axis] = operands[0].shape[axis];
    });
  }
}

/// Writes the elements of a node that `steps` picks to `out`, which overlaps nothing. A stage is
/// computed whole, and once.
template <class N, int R>
WEFT_INLINE void write_slice_of(const N& node, const IndexSteps<R>& steps,
                                const Memory<ValueOf<N>, R>& out, Frame& frame) {
  using T = ValueOf<N>;
  if constexpr (PassesSlices<N>) {
    IndexSteps<R> rising{copy_of(steps.first), copy_of(steps.step)};
    Memory<T, R> turned(out.shape, out.strides, out.data);
    for_each_axis<R>([&](int axis) WEFT_INLINE_LAMBDA {
      if (usually(steps.step[axis] >= 0)) return;
      rising.first[axis] = steps.at(axis, out.shape[axis] - 1);
      rising.step[axis] = -steps.step[axis];
      turned.data += (out.shape[axis] - 1) * out.strides[axis];
      turned.strides[axis] = -out.strides[axis];
    });
    node.write_slice(rising, turned, frame);
  } else if constexpr (Fusable<N>) {
    auto formula = node.formula();
    LoopOperand<R> operands[1 + decltype(formula)::inputs];
    operands[0].set(out);
    OperandCollector<R> collect{operands + 1, frame};
    node.for_each_input(collect);
    slice_inputs<R>(operands, steps);
    map_by_kernel<T>(formula, operands);
  } else {
    auto in = lend(node, frame);
    in.data += offset_of(steps.first, in.strides);
    for_each_axis<R>([&](int axis) WEFT_INLINE_LAMBDA {
      in.shape[axis] = out.shape[axis];
      in.strides[axis] *= steps.step[axis];
    });
    if (R == 1 && out.strides[0] == 1 && in.strides[0] == 1) {
      // The parts seldom start on a batch, so `copy_line` would only take longer.
      std::memcpy(out.data, in.data, out.shape[0] * sizeof(T));
    } else {
      copy_directly(for_call(out), for_call(in), true);
    }
  }
}

}  // namespace weft::inline WEFT_TARGET::detail
