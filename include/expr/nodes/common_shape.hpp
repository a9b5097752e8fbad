#pragma once

#include <expr/core/shape.hpp>
#include <expr/core/tuple.hpp>

namespace weft::inline WEFT_TARGET::detail {

/// It takes the shapes by value, so that its callers' need not be in memory.
template <int R, int... Own>
[[gnu::noinline]] Shape<R> broadcast_all(const char* operation, Shape<Own>... shapes) {
  // Nearly always one operand has the whole shape, which takes a few instructions to see.
  Shape<R> common{};
  for_each_axis(R, [&](int axis) {
    common[axis] = std::max({axis < R - Own ? 0 : shapes.data()[axis - (R - Own)]...});
  });
  if ((... || same_shape(shapes, common)) && (... && broadcasts_to(shapes, common))) return common;
  const std::span<const Index> all[] = {shapes...};
  broadcast_shapes(operation, common, all);
  return common;
}

/// The shape that some nodes broadcast to.
template <class First, class... Rest>
WEFT_INLINE auto common_shape(const char* operation, const First& first, const Rest&... rest) {
  constexpr int rank = largest(First::rank, Rest::rank...);
  if constexpr ((... && (Rest::rank == 0))) {
    return copy_of(first.shape);
  } else if constexpr (First::rank == 0) {
    return common_shape(operation, rest...);
  } else {
    if constexpr (First::rank == rank) {
      if (__builtin_expect((... && (Rest::rank == 0 || same_shape(first.shape, rest.shape))), true))
        return copy_of(first.shape);
    }
    return copy_of(broadcast_all<rank>(operation, copy_of(first.shape), copy_of(rest.shape)...));
  }
}

}  // namespace weft::inline WEFT_TARGET::detail
