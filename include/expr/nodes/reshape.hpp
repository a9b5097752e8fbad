#pragma once

#include <expr/nodes/map.hpp>
#include <expr/plans/reshape.hpp>

namespace weft::inline WEFT_TARGET::detail {

/// The elements of some memory in another shape, copied into the frame if they have gaps.
template <class T, int R, int To>
Memory<const T, To> reshaped(const Memory<const T, R>& memory, const Shape<To>& extents,
                             Frame& frame) {
  return {extents, dense_strides(extents),
          memory.is_dense() ? memory.data : stored(memory, frame).data};
}

template <class Child, int R>
struct Reshape {
  using value_type = ValueOf<Child>;
  static constexpr int rank = R;
  static constexpr bool writable = WritableNode<Child>;
  static constexpr bool summary = Summary<Child>;
  static constexpr bool stores = Stores<Child>;

  Shape<R> shape;
  Children<Child> children;

  template <class Other>
  Reshape<Other, R> with(Other other) const {
    return {shape, {std::move(other)}};
  }

  Plan& plan(Scratch& scratch) const {
    if constexpr (is_memory<Child>) {
      if (child(*this).is_dense()) {
        return memory_plan(shape, erased<value_type>, child(*this).data,
                           dense_strides(shape).data(), scratch);
      }
    }
    return reshape_plan(shape, child(*this).plan(scratch), scratch);
  }

  Memory<const value_type, R> lend(Frame& frame) const {
    return reshaped(detail::lend(child(*this), frame), shape, frame);
  }

  void store(const Memory<const value_type, R>& values, Frame& frame) const {
    store_directly(child(*this), reshaped(values, child(*this).shape, frame), frame);
  }

  ElementOrValue<value_type, writable> element(const Shape<R>& at, Frame& frame) const {
    Index flat = offset_of(at, dense_strides(shape));
    Shape<Child::rank> own{};
    for_each_axis<Child::rank>([&](int outward) WEFT_INLINE_LAMBDA {
      const int axis = Child::rank - 1 - outward;
      const Index extent = child(*this).shape.data()[axis];
      own.data()[axis] = axis == 0 ? flat : std::exchange(flat, flat / extent) % extent;
    });
    return element_at(child(*this), own, frame);
  }
};

/// `node` with `Count` axes, from `first` on, made into one.
template <int Count, class N>
auto merge_axes(N node, [[maybe_unused]] int first) {
  if constexpr (Count == 1) {
    return node;
  } else {
    Shape<N::rank - Count + 1> shape{};
    shape.fill(1);
    for (int axis = 0; axis < N::rank; ++axis) {
      shape[axis - std::clamp(axis - first, 0, Count - 1)] *= node.shape[axis];
    }
    return Reshape<N, N::rank - Count + 1>{shape, {std::move(node)}};
  }
}

}  // namespace weft::inline WEFT_TARGET::detail
