#pragma once

#include <expr/functions/reshape.hpp>
#include <tensor/nn/overlap_add.hpp>
#include <tensor/nn/reusable.hpp>

namespace weft::inline WEFT_TARGET {
namespace detail {

/// The order of axes that exchanges the places of windows with their own two axes.
template <int R>
Shape<R> windows_first() {
  auto order = consecutive_axes<R>(0);
  std::rotate(order.end() - 4, order.end() - 2, order.end());
  return order;
}

/// The shape of `im2col`, given that of the windows.
template <int R>
Shape<R - 3> columns_shape(const Shape<R>& windows) {
  Shape<R - 3> shape{};
  std::copy_n(windows.begin(), R - 4, shape.begin());
  shape[R - 5] *= windows[R - 2] * windows[R - 1];
  shape[R - 4] = windows[R - 4] * windows[R - 3];
  return shape;
}

}  // namespace detail

/// Each patch of images (..., C, H, W) as a column: (..., C * KH * KW, places).
template <Expression E>
auto im2col(E&& e, PerAxis window, const Sliding& how = {}) {
  constexpr int rank = detail::rank_of<E>;
  static_assert(rank >= 3, "weft: im2col needs the axes (..., channels, rows, columns)");
  auto patches = detail::windows("im2col", detail::reusable(std::forward<E>(e)),
                                 detail::image_slides<rank>(window, how, 1));
  const auto shape = detail::columns_shape(patches.shape());
  return reshape(permute_dims(std::move(patches), detail::windows_first<rank + 2>()), shape);
}

/// The adjoint of `im2col`: images of `size` in which the patches are summed where they overlap.
template <Expression E>
auto col2im(E&& e, PerAxis size, PerAxis window, const Sliding& how = {}) {
  constexpr int rank = detail::rank_of<E> + 1;
  static_assert(rank >= 3, "weft: col2im needs the axes (..., patch elements, places)");
  const auto slides = detail::image_slides<rank>(window, how, 1);
  Shape<rank> image{};
  std::copy_n(e.shape().begin(), rank - 2, image.begin());
  image = detail::resized(image, size);
  image[rank - 3] =
      image[rank - 3] / std::max<Index>(window.rows, 1) / std::max<Index>(window.columns, 1);
  detail::check_shape("col2im", image, 1);
  auto shape = detail::windows_shape("col2im", image, slides);
  if (detail::columns_shape(shape) != e.shape()) {
    detail::fail<ShapeError>("col2im: images of shape ", image, " have columns of shape ",
                             detail::columns_shape(shape), ", not ", e.shape());
  }
  std::rotate(shape.end() - 4, shape.end() - 2, shape.end());
  return detail::overlap_add(
      permute_dims(reshape(std::forward<E>(e), shape), detail::windows_first<rank + 2>()), image,
      slides);
}

}  // namespace weft::inline WEFT_TARGET
