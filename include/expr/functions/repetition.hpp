#pragma once

#include <expr/functions/indexing.hpp>
#include <expr/nodes/pad.hpp>

#include <numeric>

namespace weft::inline WEFT_TARGET {
namespace detail {

/// `extent` times `count`, checked.
inline Index repeated_extent(const char* operation, Index extent, Index count) {
  Index total = 0;
  if (count < 0) fail<ShapeError>(operation, ": the count ", count, " is negative");
  if (__builtin_mul_overflow(extent, count, &total)) {
    fail<ShapeError>(operation, ": an extent of ", extent, " * ", count, " is too large");
  }
  return total;
}

/// Each index, as often as its count says.
WEFT_ENGINE Memory<Index, 1> repeated_indices(const Index* counts, Index extent) {
  Index least = 0;
  Index most = 0;
  for (Index i = 0; i < extent; ++i) {
    least = std::min(least, counts[i]);
    most = std::max(most, counts[i]);
  }
  // The total lies between these, so it needs no check of its own.
  for (const Index count : {least, most}) repeated_extent("repeat", extent, count);
  const Index total = std::accumulate(counts, counts + extent, Index{0});
  // Small counts all write the same few, and so take no branch that depends on them.
  constexpr Index few = tuning::few_repeats;
  auto indices = new_memory<Index>("repeat", Shape<1>{{add_extents("repeat", total, few)}});
  indices.shape[0] = total;
  for (Index i = 0, *next = indices.data; i < extent; ++i) {
    const Index count = counts[i];
    std::fill_n(next, few, i);
    if (count > few) std::fill_n(next, count, i);
    next += count;
  }
  return indices;
}

}  // namespace detail

/// `e` with its elements moved up some axes; those that leave at the end come back at the start.
/// One shift serves any number of axes.
template <Expression E, detail::IndexList Shifts, detail::IndexList Axes>
WEFT_INLINE auto roll(E&& e, const Shifts& shifts, const Axes& axes) {
  constexpr int count = detail::length_of<Shifts>;
  static_assert(count == 1 || count == detail::length_of<Axes>,
                "weft: roll needs one shift, or one for each axis that it names");
  detail::Roll<detail::NodeOf<E>> node{e.shape(), detail::node_of(std::forward<E>(e))};
  for (int i = 0; i < detail::length_of<Axes>; ++i) {
    const int axis = detail::wrap_axis("roll", detail::as_list(axes)[i], node.rank);
    const Index extent = std::max<Index>(node.shape[axis], 1);
    const auto within = [&](Index n) { return n > -extent && n < extent ? n : n % extent; };
    node.before[axis] = within(node.before[axis] + within(detail::as_list(shifts)[i % count]));
  }
  return Exp(std::move(node));
}

template <Expression E, std::size_t N, std::size_t M>
auto roll(E&& e, const detail::Braced<N>& shifts, const detail::Braced<M>& axes) {
  return roll(std::forward<E>(e), detail::to_shape(shifts), detail::to_shape(axes));
}

template <Expression E, std::size_t M>
requires(M > 1) auto roll(E&& e, std::integral auto shift, const detail::Braced<M>& axes) {
  return roll(std::forward<E>(e), shift, detail::to_shape(axes));
}

/// The same along the row-major order of all the elements.
template <Expression E>
auto roll(E&& e, std::integral auto shift) {
  const auto shape = e.shape();
  return reshape(roll(ravel(std::forward<E>(e)), shift, 0), shape);
}

/// `e` laid side by side with itself, so many times on each axis. Counts and axes line up at the
/// end, and further counts add axes. It is read-only.
template <Expression E, detail::IndexList Counts>
auto tile(E&& e, const Counts& counts) {
  constexpr int given = detail::length_of<Counts>;
  constexpr int rank = detail::largest(given, detail::rank_of<E>);
  const auto how =
      detail::changing_axes<rank>(e.shape(), 0, detail::all_axes(rank - detail::rank_of<E>));
  auto shape = how.shape;
  for (int i = 0; i < given; ++i) {
    Index& extent = shape[rank - given + i];
    extent = detail::repeated_extent("tile", extent, detail::as_list(counts)[i]);
  }
  detail::check_shape("tile", shape, 2);
  auto child = detail::restride(detail::operand_node(std::forward<E>(e)), how);
  return Exp(detail::Pad<decltype(child)>{shape, {}, pad_mode::wrap, {}, {std::move(child)}});
}

template <Expression E, std::size_t N>
auto tile(E&& e, const detail::Braced<N>& counts) {
  return tile(std::forward<E>(e), detail::to_shape(counts));
}

/// Each slice of `e` on an axis, `count` times in a row. It is read-only.
template <Expression E>
auto repeat(E&& e, std::integral auto count, std::integral auto axis) {
  const int along = detail::wrap_axis("repeat", axis, detail::rank_of<E>);
  auto shape = e.shape();
  shape[along] = detail::repeated_extent("repeat", shape[along], static_cast<Index>(count));
  detail::check_shape("repeat", shape, 1);
  auto how = detail::changing_axes<detail::rank_of<E> + 1>(e.shape(), 0, 2U << along);
  how.shape[along + 1] = static_cast<Index>(count);
  auto spread = detail::restride(detail::operand_node(std::forward<E>(e)), how);
  return Exp(detail::merge_axes<2>(std::move(spread), along));
}

/// The same with a count for each slice. The counts are read now, since they decide the shape.
template <Expression E, Expression Counts>
auto repeat(E&& e, const Counts& counts, std::integral auto axis) {
  static_assert(Counts::rank <= 1 && std::integral<detail::ValueOf<Counts>>,
                "weft: repeat's counts must be integers of rank 1");
  const int along = detail::wrap_axis("repeat", axis, detail::rank_of<E>);
  const Index extent = e.shape()[along];
  if (counts.size() != extent && counts.size() != 1) {
    detail::fail<ShapeError>("repeat: ", counts.size(), " counts do not fit an axis of extent ",
                             extent);
  }
  const auto list = detail::new_memory<Index>("repeat", Shape<1>{{extent}});
  detail::assign(list, counts.node());
  auto indices = detail::repeated_indices(list.data, extent);
  return Exp(detail::make_take<false>("repeat", detail::operand_node(std::forward<E>(e)),
                                      std::move(indices), along));
}

template <Expression E, std::size_t N>
auto repeat(E&& e, const detail::Braced<N>& counts, std::integral auto axis) {
  return repeat(std::forward<E>(e), detail::index_list(counts), axis);
}

/// The same for each element, in row-major order; the result has rank 1.
template <Expression E, Operand Counts>
auto repeat(E&& e, const Counts& counts) {
  return repeat(ravel(std::forward<E>(e)), counts, 0);
}

template <Expression E, std::size_t N>
auto repeat(E&& e, const detail::Braced<N>& counts) {
  return repeat(std::forward<E>(e), detail::index_list(counts));
}

}  // namespace weft::inline WEFT_TARGET
