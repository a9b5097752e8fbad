#pragma once

#include <expr/core/shape.hpp>
#include <expr/core/tuple.hpp>

namespace weft::inline WEFT_TARGET::detail {

/// Says why some shapes have no common one. It takes them by value, so that its callers' need not
/// be in memory.
template <int R, int... Own>
[[noreturn, gnu::noinline, gnu::cold]] void refuse_shapes(const char* operation,
                                                          Shape<Own>... shapes) {
  Shape<R> common;
  const std::span<const Index> all[] = {shapes...};
  broadcast_shapes(operation, common, all);
  __builtin_unreachable();
}

/// Widens `whole` to take a shape; false if it cannot.
template <int R, int... Axis>
WEFT_INLINE bool widen(Shape<R>& whole, const Shape<sizeof...(Axis)>& own, Ints<Axis...> /*axes*/) {
  constexpr int added = R - static_cast<int>(sizeof...(Axis));
  [[maybe_unused]] const auto take = [](Index& extent, Index other) WEFT_INLINE_LAMBDA {
    if (extent == 1) extent = other;
    return other == extent || other == 1;
  };
  return (... && take(whole[added + Axis], own[Axis]));
}

template <int R, class First, class... Rest>
WEFT_INLINE const Shape<R>& first_shape_of_rank(const First& first, const Rest&... rest) {
  if constexpr (First::rank == R) {
    return first.shape;
  } else {
    return first_shape_of_rank<R>(rest...);
  }
}

/// The shape that some nodes broadcast to.
template <class... Nodes>
WEFT_INLINE auto common_shape(const char* operation, const Nodes&... nodes) {
  constexpr int rank = largest(Nodes::rank...);
  const Shape<rank>& first = first_shape_of_rank<rank>(nodes...);
  Shape<rank> whole = copy_of(first);
  if constexpr ((0 + ... + (Nodes::rank > 0)) > 1) {
    // Nearly always the shapes are equal, and the loop that follows then knows them to be.
    if (__builtin_expect((... && (Nodes::rank == 0 || same_shape(nodes.shape, first))), true))
      return copy_of(whole);
    bool fits = (... && widen(whole, nodes.shape, IntsBelow<Nodes::rank>()));
    Index size = 1;
    for_each_axis<rank>([&](int axis) WEFT_INLINE_LAMBDA {
      fits = fits && !__builtin_mul_overflow(size, greater(whole[axis], 1), &size);
    });
    if (!fits) refuse_shapes<rank>(operation, copy_of(nodes.shape)...);
  }
  return copy_of(whole);
}

}  // namespace weft::inline WEFT_TARGET::detail
