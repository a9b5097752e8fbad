#pragma once

#include <expr/functions/elementwise/arithmetic.hpp>
#include <expr/functions/elementwise/comparison.hpp>
#include <expr/functions/ranges.hpp>
#include <expr/functions/reductions.hpp>
#include <expr/nodes/reshape.hpp>
#include <tensor/nn/overlap_add.hpp>
#include <tensor/nn/reusable.hpp>

namespace weft::inline WEFT_TARGET {
namespace detail {

template <class Op>
concept Extreme = std::same_as<Op, op::Max> || std::same_as<Op, op::Min>;

template <class Op>
constexpr void check_pooling() {
  static_assert(Extreme<Op> || std::same_as<Op, op::Sum> || std::same_as<Op, op::Mean>,
                "weft: pooling takes op::max, op::min, op::sum or op::mean");
}

/// The padding that never wins a maximum or a minimum, and adds nothing to a sum.
template <class Op, class T>
T padding_for() {
  using Limits = std::numeric_limits<Computed<T>>;
  if constexpr (!Extreme<Op>) {
    return T{};
  } else if constexpr (Inexact<T>) {
    return static_cast<T>(std::same_as<Op, op::Max> ? -Limits::infinity() : Limits::infinity());
  } else {
    return std::same_as<Op, op::Max> ? Limits::min() : Limits::max();
  }
}

template <class Op, class E, std::size_t Count>
auto pool(const char* operation, E&& e, Op op, const Slides<Count>& slides) {
  check_pooling<Op>();
  return reduce(windows(operation, std::forward<E>(e), slides, padding_for<Op, ValueOf<E>>()), op,
                consecutive_axes<Count>());
}

template <class Op, class E, class P, class G, std::size_t Count>
auto unpool(const char* operation, E&& e, P&& pooled, G&& gradient, const Slides<Count>& slides) {
  check_pooling<Op>();
  static_assert(rank_of<P> == rank_of<E> && rank_of<G> == rank_of<E>,
                "weft: unpooling takes an input, its pooled values and a gradient of one rank");
  const auto image = e.shape();
  const auto places = places_shape(operation, image, slides);
  if (pooled.shape() != places || gradient.shape() != places) {
    fail<ShapeError>(operation, ": shape ", image, " pools to ", places, ", not to ",
                     pooled.shape(), " with a gradient of ", gradient.shape());
  }
  const auto per_window = []<class X>(X&& x) {
    return expand_dims(reusable(std::forward<X>(x)), consecutive_axes<Count>());
  };
  const auto shape = windows_shape(operation, image, slides);
  if constexpr (Extreme<Op>) {
    // Elements are numbered along the pooled axes, and the winner with the lowest number is chosen.
    auto plane = image;
    plane.fill(1);
    for (const Slide& slide : slides) plane[slide.axis] = image[slide.axis];
    constexpr Index none = INT64_MAX;
    const auto numbers =
        windows(operation, cache(reshape(arange(product(plane)), plane)), slides, none);
    const auto elements = windows(operation, reusable(std::forward<E>(e)), slides);
    // NOLINTNEXTLINE(misc-redundant-expression): a NaN always wins
    const auto won = elements == per_window(std::forward<P>(pooled)) || elements != elements;
    const auto first = min(where(won, numbers, none), consecutive_axes<Count>(), keepdims);
    return overlap_add(where(numbers == first, per_window(std::forward<G>(gradient)), false), image,
                       slides);
  } else if constexpr (std::same_as<Op, op::Mean>) {
    const Index count = product(std::span(shape).last(Count));
    return overlap_add(broadcast_to(per_window(std::forward<G>(gradient) / count), shape), image,
                       slides);
  } else {
    return overlap_add(broadcast_to(per_window(std::forward<G>(gradient)), shape), image, slides);
  }
}

template <int R>
Slides<1> channel_slides(Index size, Index stride, Index padding) {
  static_assert(R >= 3, "weft: channel pooling needs the axes (..., channels, rows, columns)");
  return {{{R - 3, size, stride, padding == Sliding::usual ? size / 2 : padding, 1}}};
}

}  // namespace detail

/// `op::max`, `min`, `sum` or `mean` of each window on the last two axes. Windows that do not fit
/// are left out. Padding never wins a maximum or a minimum, and counts as 0 in a mean.
template <Expression E, class Op>
auto pool2d(E&& e, Op op, PerAxis window, const Sliding& how = {}) {
  return detail::pool("pool2d", std::forward<E>(e), op,
                      detail::image_slides<detail::rank_of<E>>(window, how, window));
}

template <Expression E>
auto max_pool2d(E&& e, PerAxis window, const Sliding& how = {}) {
  return pool2d(std::forward<E>(e), op::max, window, how);
}

template <Expression E>
auto avg_pool2d(E&& e, PerAxis window, const Sliding& how = {}) {
  return pool2d(std::forward<E>(e), op::mean, window, how);
}

template <Expression E>
auto sum_pool2d(E&& e, PerAxis window, const Sliding& how = {}) {
  return pool2d(std::forward<E>(e), op::sum, window, how);
}

/// The gradient for `e`, given `pooled = pool2d(e, op, window, how)` and the gradient for that.
/// Of the elements that equal a window's extreme, the first gets that window's gradient.
template <Expression E, Expression P, Expression G, class Op>
auto unpool2d(E&& e, P&& pooled, G&& gradient, Op /*op*/, PerAxis window, const Sliding& how = {}) {
  return detail::unpool<Op>("unpool2d", std::forward<E>(e), std::forward<P>(pooled),
                            std::forward<G>(gradient),
                            detail::image_slides<detail::rank_of<E>>(window, how, window));
}

/// Pools `size` neighbouring channels, the third axis from the end. The usual padding is
/// `size / 2`.
template <Expression E, class Op>
auto channel_pool(E&& e, Op op, Index size, Index stride = 1, Index padding = Sliding::usual) {
  return detail::pool("channel_pool", std::forward<E>(e), op,
                      detail::channel_slides<detail::rank_of<E>>(size, stride, padding));
}

/// What `unpool2d` is to `pool2d`, for `channel_pool`.
template <Expression E, Expression P, Expression G, class Op>
auto channel_unpool(E&& e, P&& pooled, G&& gradient, Op /*op*/, Index size, Index stride = 1,
                    Index padding = Sliding::usual) {
  return detail::unpool<Op>("channel_unpool", std::forward<E>(e), std::forward<P>(pooled),
                            std::forward<G>(gradient),
                            detail::channel_slides<detail::rank_of<E>>(size, stride, padding));
}

}  // namespace weft::inline WEFT_TARGET
