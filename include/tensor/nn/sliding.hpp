#pragma once

#include <expr/functions/axes.hpp>
#include <expr/nodes/pad.hpp>

namespace weft::inline WEFT_TARGET {

/// A number for an image's rows and one for its columns: `{2, 3}`, or `2` for both.
struct PerAxis {
  Index rows, columns;

  // NOLINTNEXTLINE(google-explicit-constructor)
  constexpr PerAxis(std::integral auto both) : PerAxis(both, both) {}
  constexpr PerAxis(detail::Integral down, detail::Integral across)
      : rows(down.value), columns(across.value) {}
};

/// How a window moves over an image, as in `{.stride = 2, .padding = 1}`.
struct Sliding {
  /// A stride of the window's own extent when pooling, else 1.
  static constexpr Index usual = INT64_MIN;

  PerAxis stride = usual;
  /// Added at both ends of each axis.
  PerAxis padding = 0;
  /// The distance between the elements of a window.
  PerAxis dilation = 1;
};

namespace detail {

/// A window on one axis. Its element `k` in place `p` is index `p * stride + k * dilation -
/// padding`.
struct Slide {
  int axis;
  Index size, stride, padding, dilation;

  /// How many places it has in `shape`. Refuses a window that has none.
  Index places(const char* operation, std::span<const Index> shape) const {
    if (size < 1 || stride < 1 || dilation < 1 || padding < 0) {
      fail<ShapeError>(operation, ": window ", size, ", stride ", stride, " and dilation ",
                       dilation, " must be positive, and padding ", padding, " not negative");
    }
    const Index room =
        add_extents(operation, shape[axis], add_extents(operation, padding, padding));
    if (room == 0 || size - 1 > (room - 1) / dilation) {
      fail<ShapeError>(operation, ": a window of ", size, " with dilation ", dilation,
                       " does not fit axis ", axis, " of shape ", shape, " with padding ", padding);
    }
    return (room - 1 - (size - 1) * dilation) / stride + 1;
  }
};

template <std::size_t Count>
using Slides = std::array<Slide, Count>;

/// A window on the last two axes of rank `R`.
template <int R>
Slides<2> image_slides(PerAxis window, const Sliding& how, PerAxis usual_stride) {
  static_assert(R >= 2, "weft: an image has at least two axes, its rows and its columns");
  const PerAxis stride = how.stride.rows == Sliding::usual ? usual_stride : how.stride;
  return {{{R - 2, window.rows, stride.rows, how.padding.rows, how.dilation.rows},
           {R - 1, window.columns, stride.columns, how.padding.columns, how.dilation.columns}}};
}

/// `shape` with a count of places on each slide's axis.
template <int R, std::size_t Count>
Shape<R> places_shape(const char* operation, Shape<R> shape, const Slides<Count>& slides) {
  const Shape<R> image = shape;
  for (const Slide& slide : slides) shape[slide.axis] = slide.places(operation, image);
  return shape;
}

/// The shape of `windows`.
template <int R, std::size_t Count>
Shape<R + Count> windows_shape(const char* operation, const Shape<R>& image,
                               const Slides<Count>& slides) {
  Shape<R + Count> shape{};
  std::copy_n(places_shape(operation, image, slides).begin(), R, shape.begin());
  for (std::size_t i = 0; i < Count; ++i) shape[R + i] = slides[i].size;
  check_shape(operation, shape, 1);
  return shape;
}

/// Every window of `e`, with the windows' own axes last. The padding is `outside`.
template <class E, std::size_t Count>
auto windows(const char* operation, E&& e, const Slides<Count>& slides, ValueOf<E> outside = {}) {
  constexpr int rank = rank_of<E>;
  Restriding<rank + Count, rank> how{windows_shape(operation, e.shape(), slides)};
  std::array<Margins, rank> margins{};
  for (int axis = 0; axis < rank; ++axis) how.axes[axis].axis = axis;
  for (std::size_t i = 0; i < Count; ++i) {
    const Slide& slide = slides[i];
    margins[slide.axis] = {slide.padding, slide.padding};
    // A step that is never taken may be of any size.
    how.axes[slide.axis].step = how.shape[slide.axis] > 1 ? slide.stride : 1;
    how.axes[rank + i] = {slide.axis, slide.size > 1 ? slide.dilation : 1};
  }
  return restrided(pad(std::forward<E>(e), margins, pad_mode::constant, outside), how);
}

/// `image` with these rows and columns.
template <int R>
Shape<R> resized(Shape<R> image, PerAxis size) {
  image[R - 2] = size.rows;
  image[R - 1] = size.columns;
  return image;
}

}  // namespace detail
}  // namespace weft::inline WEFT_TARGET
