#pragma once

#include <expr/core/shape.hpp>
#include <expr/core/tuple.hpp>

namespace weft::inline WEFT_TARGET::detail {

/// It takes the shapes by value, so that its callers' need not be in memory.
template <int R, int... Own>
[[gnu::noinline]] Shape<R> broadcast_all(const char* operation, Shape<Own>... shapes) {
  Shape<R> common;
  const std::span<const Index> all[] = {shapes...};
  broadcast_shapes(operation, common, all);
  return common;
}

/// Whether a shape stretches to `whole`. Two vectors must be equal, so that the loop that follows
/// knows them to be.
template <int R, int... Axis>
WEFT_INLINE bool stretches_plainly(const Shape<sizeof...(Axis)>& own, const Shape<R>& whole,
                                   Ints<Axis...> /*axes*/) {
  constexpr int added = R - static_cast<int>(sizeof...(Axis));
  return (... && (own[Axis] == whole[added + Axis] || (R > 1 && own[Axis] == 1)));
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
  if constexpr ((0 + ... + (Nodes::rank > 0)) > 1) {
    // Nearly always one operand has the whole shape, which takes a few instructions to see.
    if (!(... && stretches_plainly(nodes.shape, first, IntsBelow<Nodes::rank>()))) [[unlikely]]
      return copy_of(broadcast_all<rank>(operation, copy_of(nodes.shape)...));
  }
  return copy_of(first);
}

}  // namespace weft::inline WEFT_TARGET::detail
