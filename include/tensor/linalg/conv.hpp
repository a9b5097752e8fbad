#pragma once

#include <tensor/algorithm/elements.hpp>
#include <tensor/linalg/gemm/grouped.hpp>
#include <tensor/nn/sliding.hpp>

#include <numeric>

// A convolution is a product with the windows of its images, which are never copied out.

namespace weft::inline WEFT_TARGET {

/// How filters move over images, as in `{.padding = 1, .groups = 4}`.
struct Convolution {
  PerAxis stride = 1;
  PerAxis padding = 0;
  PerAxis dilation = 1;
  /// Channels and filters are cut into this many groups, and a filter sees only its own group.
  Index groups = 1;
};

namespace detail {

template <int R>
Slides<2> slides_of(PerAxis window, const Convolution& how) {
  return image_slides<R>(window, {how.stride, how.padding, how.dilation}, 1);
}

/// `e` with one axis cut into two: the group, and the index within it.
template <class E>
auto in_groups(const char* operation, E&& e, int axis, Index groups) {
  const Index extent = e.shape()[axis];
  if (groups < 1 || extent % groups != 0) {
    fail<ShapeError>(operation, ": axis ", axis, " of shape ", e.shape(), " cannot be cut into ",
                     groups, " groups");
  }
  auto how = changing_axes<rank_of<E> + 1>(e.shape(), 0, 1U << axis);
  how.shape[axis] = groups;
  how.shape[axis + 1] = extent / groups;
  how.axes[axis] = {axis, std::max<Index>(extent / groups, 1)};
  return restrided(std::forward<E>(e), how);
}

/// The axes 0 to `Count - N - 1`, as the batch of images has them, and then `rest`.
template <int Count, std::size_t N>
std::array<int, Count> after_batch(const int (&rest)[N], int first = 0) {
  std::array<int, Count> axes{};
  std::iota(axes.begin(), axes.end(), first);
  std::copy_n(rest, N, axes.end() - N);
  return axes;
}

/// Filters (G, F, C, KH, KW) times patches (..., G, C, rows, columns, KH, KW), which gives (..., G,
/// F, rows, columns).
template <class W, class P>
auto correlated(const char* operation, W filters, P patches) {
  constexpr int rank = P::rank - 2, group = rank - 4;
  const Contracting<rank, 3, 5, P::rank> how{
      {group, group + 1, rank, rank + 1, rank + 2},
      after_batch<P::rank>({rank, rank - 2, rank - 1, rank + 1, rank + 2})};
  return contract<true>(operation, how, std::move(filters), std::move(patches));
}

/// Refuses a gradient that is not of the shape that `conv2d` gives for such images.
template <int R>
void check_gradient(const char* operation, const Shape<R>& gradient, const Shape<R>& images,
                    Index filters, const Slides<2>& slides) {
  Shape<R> result = places_shape(operation, images, slides);
  result[R - 3] = filters;
  if (result == gradient) return;
  fail<ShapeError>(operation, ": images of shape ", images, " give a result of shape ", result,
                   ", but the gradient has shape ", gradient);
}

/// The indices `first`, `first + stride`, ... of one axis of an image. They meet the same elements
/// of a filter: with stride 2 and no padding, the even ones meet elements 0, 2, 4, ...
struct Phase {
  Index count;
  /// Those elements: the first, their number and their distance.
  Index tap = 0, taps = 0, tap_step;
  /// The place at which the first index meets the first of them. With each next one it is
  /// `place_step` less.
  Index place = 0, place_step;

  Phase(const Slide& slide, Index first, Index extent)
      : count(ceil_div(extent - first, slide.stride)),
        tap_step(slide.stride / std::gcd(slide.stride, slide.dilation)),
        place_step(slide.dilation / std::gcd(slide.stride, slide.dilation)) {
    const auto offset = [&] { return first + slide.padding - tap * slide.dilation; };
    while (tap < slide.size && offset() % slide.stride != 0) ++tap;
    taps = ceil_div(slide.size - tap, tap_step);
    if (taps > 0) place = offset() / slide.stride;
  }
};

}  // namespace detail

/// The cross-correlation of images (..., C, H, W) with filters (F, C / groups, KH, KW), as
/// PyTorch's: it gives (..., F, rows, columns). Scratch does not grow with the images.
template <Expression X, Expression W>
auto conv2d(X&& images, W&& filters, const Convolution& how = {}) {
  constexpr int rank = detail::rank_of<X>, channel = rank - 3;
  static_assert(rank >= 3 && detail::rank_of<W> == 4,
                "weft: conv2d takes images (..., C, H, W) and filters (F, C, KH, KW)");
  using T = detail::Multiplied<detail::Common<X, W>>;
  const Shape<4> shape = filters.shape();
  auto grouped = detail::in_groups("conv2d", cast<T>(std::forward<X>(images)), channel, how.groups);
  if (grouped.shape()[channel + 1] != shape[1]) {
    detail::fail<ShapeError>("conv2d: images of shape ",
                             detail::merged_shape(grouped.shape(), channel),
                             " and filters of shape ", shape, " differ in their channels");
  }
  auto patches = detail::windows("conv2d", std::move(grouped),
                                 detail::slides_of<rank + 1>({shape[2], shape[3]}, how));
  auto weights = detail::in_groups("conv2d", cast<T>(std::forward<W>(filters)), 0, how.groups);
  return cast<detail::Common<X, W>>(detail::ungrouped(
      detail::correlated("conv2d", std::move(weights), std::move(patches)), channel));
}

/// The same with the options of any window.
template <Expression X, Expression W, std::same_as<Sliding> How>
auto conv2d(X&& images, W&& filters, const How& how) {
  return conv2d(std::forward<X>(images), std::forward<W>(filters),
                Convolution{how.stride, how.padding, how.dilation});
}

/// The gradient of `conv2d` for its filters, whose extents are `window`, given that for its result.
template <Expression G, Expression X>
auto conv2d_filter_grad(G&& gradient, X&& images, PerAxis window, const Convolution& how = {}) {
  constexpr const char* name = "conv2d_filter_grad";
  constexpr int rank = detail::rank_of<X>, channel = rank - 3;
  static_assert(rank >= 3 && detail::rank_of<G> == rank,
                "weft: conv2d_filter_grad takes a gradient (..., F, rows, columns) and images "
                "(..., C, H, W)");
  using T = detail::Multiplied<detail::Common<G, X>>;
  detail::check_gradient<rank>(name, gradient.shape(), images.shape(), gradient.shape()[channel],
                               detail::slides_of<rank>(window, how));
  // The result is (G, F, C, KH, KW). The batch, the rows and the columns are summed.
  constexpr int row = 5 + channel;
  const detail::Contracting<5, rank - 1, rank + 1, rank + 3> axes{
      detail::after_batch<rank + 1>({0, 1, row, row + 1}, 5),
      detail::after_batch<rank + 3>({0, 2, row, row + 1, 3, 4}, 5)};
  auto patches = detail::windows(
      name, detail::in_groups(name, cast<T>(std::forward<X>(images)), channel, how.groups),
      detail::slides_of<rank + 1>(window, how));
  auto outputs = detail::in_groups(name, cast<T>(std::forward<G>(gradient)), channel, how.groups);
  return cast<detail::Common<G, X>>(detail::ungrouped(
      detail::contract<true>(name, axes, std::move(outputs), std::move(patches)), 0));
}

/// The gradient of `conv2d` for its images, whose extents are `size`, given that for its result.
/// That is also the transposed convolution. It is computed at once.
template <Expression G, Expression W>
auto conv2d_input_grad(const G& gradient, const W& filters, PerAxis size,
                       const Convolution& how = {}) {
  constexpr const char* name = "conv2d_input_grad";
  constexpr int rank = G::rank, channel = rank - 3;
  static_assert(rank >= 3 && W::rank == 4,
                "weft: conv2d_input_grad takes a gradient (..., F, rows, columns) and filters (F, "
                "C, KH, KW)");
  using T = detail::Multiplied<detail::Common<G, W>>;
  const auto weights = permute_dims(
      detail::in_groups(name, Exp(detail::in_memory<T>(filters)), 0, how.groups), {0, 2, 1, 3, 4});
  const auto slides = detail::slides_of<rank>({filters.shape()[2], filters.shape()[3]}, how);
  Shape<rank> shape = detail::resized(gradient.shape(), size);
  shape[channel] = filters.shape()[1] * how.groups;
  detail::check_shape(name, shape, 1);
  detail::check_gradient<rank>(name, gradient.shape(), shape, filters.shape()[0], slides);
  const auto outputs =
      detail::in_groups(name, Exp(detail::in_memory<T>(gradient)), channel, how.groups);
  auto result = empty<detail::Common<G, W>>(shape);
  const auto images = detail::in_groups(name, result, channel, how.groups);
  // Each phase is a convolution of stride 1, with a part of the filters turned around.
  const Index across = std::min(slides[1].stride, size.columns);
  for (Index number = 0; number < std::min(slides[0].stride, size.rows) * across; ++number) {
    auto part = detail::changing_axes<rank + 1>(images.shape(), 0, 0);
    auto taps = detail::changing_axes<5>(weights.shape(), 0, 0);
    auto patches = detail::changing_axes<rank + 3>(outputs.shape(), 0, 3U << (rank + 1));
    std::array<detail::Margins, rank + 1> margins{};
    for (const int i : {0, 1}) {
      const int axis = rank - 1 + i;
      const Index first = i == 0 ? number / across : number % across;
      const detail::Phase phase(slides[i], first, part.shape[axis]);
      part.first[axis] = first;
      part.axes[axis].step = phase.count > 1 ? slides[i].stride : 1;
      part.shape[axis] = patches.shape[axis] = phase.count;
      taps.first[3 + i] = phase.tap;
      taps.axes[3 + i].step = phase.taps > 1 ? phase.tap_step : 1;
      taps.shape[3 + i] = patches.shape[axis + 2] = phase.taps;
      const Index before = std::max<Index>(0, (phase.taps - 1) * phase.place_step - phase.place);
      margins[axis] = {before,
                       std::max<Index>(0, phase.place + phase.count - outputs.shape()[axis])};
      patches.first[axis] = before + phase.place;
      patches.axes[axis + 2] = {axis, phase.taps > 1 ? -phase.place_step : 1};
    }
    detail::restrided(images, part) = cast<detail::Common<G, W>>(detail::correlated(
        name, detail::restrided(weights, taps), detail::restrided(pad(outputs, margins), patches)));
  }
  return result;
}

}  // namespace weft::inline WEFT_TARGET
