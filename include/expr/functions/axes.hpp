#pragma once

#include <expr/nodes/exp.hpp>
#include <expr/nodes/fixed/structure.hpp>

#include <tuple>

namespace weft::inline WEFT_TARGET {
namespace detail {

template <std::size_t N>
constexpr Shape<N> as_list(const std::array<Index, N>& list) {
  return {list};
}
constexpr Shape<1> as_list(std::integral auto one) { return {{static_cast<Index>(one)}}; }

/// One integer, or a `Shape` or `std::array` of them. Braces need an overload of their own.
template <class L>
concept IndexList = requires(const L& list) {
  as_list(list);
};

template <IndexList L>
inline constexpr int length_of = std::tuple_size_v<decltype(as_list(std::declval<L>()))>;

/// `Count` axes in a row, from `first` on. By default they are the last.
template <int Count>
Shape<Count> consecutive_axes(Index first = -Count) {
  Shape<Count> axes{};
  for (Index& axis : axes) axis = first++;
  return axes;
}

template <class E, int R>
WEFT_INLINE auto restrided(E&& e, const Restriding<R, rank_of<E>>& how) {
  return Exp(restride(node_of(std::forward<E>(e)), how));
}

template <class E>
WEFT_INLINE auto flipped(E&& e, AxisSet axes) {
  auto how = changing_axes<rank_of<E>>(e.shape(), 0, 0);
  for (int axis = 0; axis < rank_of<E>; ++axis) {
    if (!contains(axes, axis) || how.shape[axis] == 0) continue;
    how.axes[axis].step = -1;
    how.first[axis] = how.shape[axis] - 1;
  }
  return restrided(std::forward<E>(e), how);
}

}  // namespace detail

/// `e` with its axes in a new order: axis `i` of the result is axis `order[i]` of `e`.
template <Expression E, std::size_t R = 0>
auto permute_dims(E&& e, const std::array<Index, R>& order) {
  constexpr int rank = detail::rank_of<E>;
  static_assert(R == rank, "weft: permute_dims needs one entry for each axis");
  detail::axis_set("permute_dims", order, rank);
  detail::Restriding<rank, rank> how;
  for (int axis = 0; axis < rank; ++axis) {
    how.axes[axis].axis = detail::wrap_axis("permute_dims", order[axis], rank);
    how.shape[axis] = e.shape()[how.axes[axis].axis];
  }
  return detail::restrided(std::forward<E>(e), how);
}

template <Expression E, std::size_t R>
auto permute_dims(E&& e, const detail::Braced<R>& order) {
  return permute_dims(std::forward<E>(e), detail::to_shape(order));
}

/// `e` with its axes reversed.
template <Expression E>
WEFT_INLINE auto transpose(E&& e) {
  if constexpr (detail::AllFixed<E>) {
    return detail::transpose_held<detail::rank_of<E>>(e.node());
  } else {
    constexpr int rank = detail::rank_of<E>;
    detail::Restriding<rank, rank> how;
    detail::for_each_axis(rank, [&](int axis) WEFT_INLINE_LAMBDA {
      how.axes.data()[axis].axis = rank - 1 - axis;
      how.shape.data()[axis] = e.shape().data()[rank - 1 - axis];
    });
    return detail::restrided(std::forward<E>(e), how);
  }
}

/// `e` with two axes exchanged.
template <Expression E>
auto swapaxes(E&& e, detail::Integral one, detail::Integral other) {
  const int a = detail::wrap_axis("swapaxes", one.value, detail::rank_of<E>);
  const int b = detail::wrap_axis("swapaxes", other.value, detail::rank_of<E>);
  auto how = detail::changing_axes<detail::rank_of<E>>(e.shape(), 0, 0);
  std::swap(how.shape[a], how.shape[b]);
  std::swap(how.axes[a], how.axes[b]);
  return detail::restrided(std::forward<E>(e), how);
}

/// The transpose of each matrix: `e` with its last two axes exchanged.
template <Expression E>
auto matrix_transpose(E&& e) {
  static_assert(detail::rank_of<E> >= 2, "weft: matrix_transpose needs at least two axes");
  if constexpr (detail::AllFixed<E>) {
    return detail::transpose_held<2>(e.node());
  } else {
    return swapaxes(std::forward<E>(e), -2, -1);
  }
}

/// `e` with the axes `from` moved to the places `to`. The others keep their order.
template <Expression E, detail::IndexList From, detail::IndexList To>
auto moveaxis(E&& e, const From& from, const To& to) {
  constexpr int rank = detail::rank_of<E>;
  static_assert(detail::length_of<From> == detail::length_of<To>,
                "weft: moveaxis needs one place for each axis that it moves");
  const auto sources = detail::as_list(from);
  const auto places = detail::as_list(to);
  const auto moved = detail::axis_set("moveaxis", sources, rank);
  auto how =
      detail::changing_axes<rank>(e.shape(), moved, detail::axis_set("moveaxis", places, rank));
  for (std::size_t i = 0; i < sources.size(); ++i) {
    const int place = detail::wrap_axis("moveaxis", places[i], rank);
    how.axes[place].axis = detail::wrap_axis("moveaxis", sources[i], rank);
    how.shape[place] = e.shape()[how.axes[place].axis];
  }
  return detail::restrided(std::forward<E>(e), how);
}

template <Expression E, std::size_t N, std::size_t M>
auto moveaxis(E&& e, const detail::Braced<N>& from, const detail::Braced<M>& to) {
  return moveaxis(std::forward<E>(e), detail::to_shape(from), detail::to_shape(to));
}

/// `e` with new axes of extent 1, at these places in the result.
template <Expression E, detail::IndexList Axes = int>
auto expand_dims(E&& e, const Axes& axes = 0) {
  constexpr int rank = detail::rank_of<E> + detail::length_of<Axes>;
  const auto added = detail::axis_set("expand_dims", detail::as_list(axes), rank);
  const auto how = detail::changing_axes<rank>(e.shape(), 0, added);
  return detail::restrided(std::forward<E>(e), how);
}

template <Expression E, std::size_t N>
auto expand_dims(E&& e, const detail::Braced<N>& axes) {
  return expand_dims(std::forward<E>(e), detail::to_shape(axes));
}

/// `e` without these axes, which must have extent 1.
template <Expression E, detail::IndexList Axes>
WEFT_INLINE auto squeeze(E&& e, const Axes& axes) {
  constexpr int rank = detail::rank_of<E> - detail::length_of<Axes>;
  static_assert(rank >= 0, "weft: more axes to squeeze than the expression has");
  const auto dropped = detail::axis_set("squeeze", detail::as_list(axes), detail::rank_of<E>);
  for (int axis = 0; axis < detail::rank_of<E>; ++axis) {
    if (detail::contains(dropped, axis) && e.shape()[axis] != 1) {
      detail::fail<ShapeError>("squeeze: axis ", axis, " of shape ", detail::copy_of(e.shape()),
                               " is not of extent 1");
    }
  }
  const auto how = detail::changing_axes<detail::largest(rank, 0)>(e.shape(), dropped, 0);
  return detail::restrided(std::forward<E>(e), how);
}

template <Expression E, std::size_t N>
auto squeeze(E&& e, const detail::Braced<N>& axes) {
  return squeeze(std::forward<E>(e), detail::to_shape(axes));
}

/// `e` backwards on these axes.
template <Expression E, detail::IndexList Axes>
auto flip(E&& e, const Axes& axes) {
  return detail::flipped(std::forward<E>(e),
                         detail::axis_set("flip", detail::as_list(axes), detail::rank_of<E>));
}

template <Expression E, std::size_t N>
auto flip(E&& e, const detail::Braced<N>& axes) {
  return flip(std::forward<E>(e), detail::to_shape(axes));
}

/// `e` backwards on every axis.
template <Expression E>
WEFT_INLINE auto flip(E&& e) {
  return detail::flipped(std::forward<E>(e), detail::all_axes(detail::rank_of<E>));
}

/// `e` stretched to `extents` by the broadcasting rule. It is read-only.
template <Expression E, std::size_t R = 0>
auto broadcast_to(E&& e, const std::array<Index, R>& extents) {
  static_assert(R >= detail::rank_of<E>, "weft: broadcast_to cannot remove axes");
  const Shape<R> shape{extents};
  detail::check_shape("broadcast_to", shape, 1);
  if (!detail::broadcasts_to(e.shape(), shape)) {
    detail::fail<ShapeError>("broadcast_to: shape ", e.shape(), " cannot be broadcast to ", shape);
  }
  const auto how = detail::broadcasting(e.shape(), shape);
  return Exp(detail::restride(detail::read_only(detail::node_of(std::forward<E>(e))), how));
}

template <Expression E, std::size_t R>
auto broadcast_to(E&& e, const detail::Braced<R>& extents) {
  return broadcast_to(std::forward<E>(e), detail::to_shape(extents));
}

/// The shape that some shapes broadcast to.
template <std::size_t... R>
auto broadcast_shapes(const std::array<Index, R>&... shapes) {
  Shape<detail::largest(R...)> common{};
  const std::array<std::span<const Index>, sizeof...(R)> all{shapes...};
  for (const auto shape : all) detail::check_shape("broadcast_shapes", shape, 1);
  detail::broadcast_shapes("broadcast_shapes", common, all);
  return common;
}

template <std::size_t N, std::size_t M>
auto broadcast_shapes(const detail::Braced<N>& one, const detail::Braced<M>& other) {
  return broadcast_shapes(detail::to_shape(one), detail::to_shape(other));
}

/// A tuple of the expressions, each broadcast to their common shape.
template <Expression... Es>
auto broadcast_arrays(Es&&... es) {
  const auto shape = broadcast_shapes(es.shape()...);
  return std::make_tuple(broadcast_to(std::forward<Es>(es), shape)...);
}

}  // namespace weft::inline WEFT_TARGET
