#pragma once

#include <expr/functions/reshape.hpp>
#include <tensor/nn/sliding.hpp>

namespace weft::inline WEFT_TARGET {

/// Each element of the last two axes repeated `scale` times along each.
template <Expression E>
auto upsample_nearest(E&& e, PerAxis scale) {
  constexpr int rank = detail::rank_of<E>;
  static_assert(rank >= 2, "weft: an image has at least two axes, its rows and its columns");
  if (scale.rows < 1 || scale.columns < 1) {
    detail::fail<ShapeError>("upsample_nearest: scale (", scale.rows, ", ", scale.columns,
                             ") must be positive");
  }
  auto how = detail::changing_axes<rank + 2>(e.shape(), 0, 0b101U << (rank - 1));
  how.shape[rank - 1] = scale.rows;
  how.shape[rank + 1] = scale.columns;
  detail::check_shape("upsample_nearest", how.shape, 1);
  const auto shape = detail::resized(
      e.shape(), {how.shape[rank - 2] * scale.rows, how.shape[rank] * scale.columns});
  return reshape(Exp(detail::restride(detail::operand_node(std::forward<E>(e)), how)), shape);
}

/// The part of the last two axes that has this `size` and starts at `corner`. It is a slice.
template <Expression E>
auto crop(E&& e, PerAxis size, PerAxis corner) {
  constexpr int rank = detail::rank_of<E>;
  static_assert(rank >= 2, "weft: an image has at least two axes, its rows and its columns");
  auto how = detail::changing_axes<rank>(e.shape(), 0, 0);
  how.shape = detail::resized(how.shape, size);
  how.first = detail::resized(how.first, corner);
  for (const int axis : {rank - 2, rank - 1}) {
    const Index first = how.first[axis];
    if (first >= 0 && how.shape[axis] >= 0 && how.shape[axis] <= e.shape()[axis] - first) continue;
    detail::fail<ShapeError>("crop: ", how.shape[axis], " elements from index ", first,
                             " do not fit axis ", axis, " of shape ", e.shape());
  }
  return detail::restrided(std::forward<E>(e), how);
}

/// The same from the centre. Of an odd margin, the larger part is cut from the end.
template <Expression E>
auto crop(E&& e, PerAxis size) {
  const auto margin = [&](int from_end, Index kept) {
    const Index extent = e.shape().end()[-from_end];
    return (extent - std::clamp<Index>(kept, 0, extent)) / 2;
  };
  const PerAxis corner(margin(2, size.rows), margin(1, size.columns));
  return crop(std::forward<E>(e), size, corner);
}

/// `e` with left and right exchanged.
template <Expression E>
auto mirror(E&& e) {
  return flip(std::forward<E>(e), -1);
}

}  // namespace weft::inline WEFT_TARGET
