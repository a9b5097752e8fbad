#pragma once

#include <tensor/linalg/gemm/factors.hpp>
#include <tensor/nn/sliding.hpp>

namespace weft::inline WEFT_TARGET {

/// The cross-correlation of images (..., C, H, W) with filters (F, C, KH, KW), as PyTorch's: it
/// gives (..., F, rows, columns). Patches are packed a tile at a time, so scratch is bounded.
template <Expression X, Expression W>
auto conv2d(X&& images, W&& filters, const Sliding& how = {}) {
  constexpr int rank = detail::rank_of<X>;
  static_assert(rank >= 3 && detail::rank_of<W> == 4,
                "weft: conv2d takes images (..., C, H, W) and filters (F, C, KH, KW)");
  constexpr int channel = rank - 3;
  if (images.shape()[channel] != filters.shape()[1]) {
    detail::fail<ShapeError>("conv2d: images of shape ", images.shape(), " and filters of shape ",
                             filters.shape(), " differ in their channels");
  }
  const auto slides = detail::image_slides<rank>({filters.shape()[2], filters.shape()[3]}, how, 1);
  // The filter takes the channel's place in the result, and the last three axes are summed.
  detail::Contracting<rank, 3, 4, rank + 2> product{{channel, rank, rank + 1, rank + 2}};
  std::iota(product.right_axes.begin(), product.right_axes.begin() + rank, 0);
  std::iota(product.right_axes.begin() + rank, product.right_axes.end(), rank + 1);
  product.right_axes[channel] = rank;
  using T = detail::Multiplied<detail::Common<X, W>>;
  auto patches = detail::windows("conv2d", cast<T>(std::forward<X>(images)), slides);
  return cast<detail::Common<X, W>>(detail::contract<true>(
      "conv2d", product, cast<T>(std::forward<W>(filters)), std::move(patches)));
}

}  // namespace weft::inline WEFT_TARGET
