#pragma once

#include <expr/functions/axes.hpp>
#include <expr/functions/list.hpp>

namespace weft::inline WEFT_TARGET {
namespace detail {

/// The indices `part` of one axis, and all of the others.
template <class N>
auto slice_axis(const N& node, int axis, const Range& part) {
  auto how = changing_axes<N::rank>(node.shape, 0, 0);
  const ResolvedRange slice = resolve(part, node.shape[axis]);
  how.first[axis] = slice.first;
  how.shape[axis] = slice.count;
  return Exp(restride(node, how));
}

/// A list of `part(i)` for each `i` below `count`.
template <class Part>
auto list_of(Index count, const Part& part) {
  ListOf<decltype(part(0))> parts;
  parts.reserve(static_cast<std::size_t>(count));
  for (Index i = 0; i < count; ++i) parts.push_back(part(i));
  return parts;
}

/// The same in an array, which a structured binding can take apart.
template <std::size_t Count, class Part>
auto array_of(const Part& part) {
  return [&]<Index... I>(std::integer_sequence<Index, I...>) {
    return std::array<decltype(part(0)), Count>{part(I)...};
  }
  (std::make_integer_sequence<Index, Count>());
}

/// Gives each of `count` parts of an axis. If they need not be `equal`, the first are one longer.
template <class N>
auto even_parts(const char* operation, N node, Index count, Index given, bool equal) {
  const int axis = wrap_axis(operation, given, N::rank);
  const Index extent = node.shape[axis];
  if (count <= 0 || (equal && extent % count != 0)) {
    fail<ShapeError>(operation, ": axis ", axis, " of shape ", node.shape, " cannot make ", count,
                     equal ? " equal parts" : " parts");
  }
  return [=, whole = std::move(node)](Index i) {
    return slice_axis(whole, axis,
                      range(part_start(extent, count, i), part_start(extent, count, i + 1)));
  };
}

/// Gives each of the parts between `cuts`.
template <class N>
auto cut_parts(N node, std::span<const Index> cuts, Index given) {
  return [cuts, axis = wrap_axis("split", given, N::rank), whole = std::move(node)](Index i) {
    return slice_axis(whole, axis,
                      range(i == 0 ? 0 : cuts[i - 1], i == std::ssize(cuts) ? INT64_MAX : cuts[i]));
  };
}

}  // namespace detail

/// A list of `count` equal slices of `e` on an axis.
template <Expression E>
auto split(E&& e, std::integral auto count, detail::Integral axis = 0) {
  const auto parts = static_cast<Index>(count);
  return detail::list_of(parts, detail::even_parts("split", detail::node_of(std::forward<E>(e)),
                                                   parts, axis.value, true));
}

/// The same in an array: `auto [q, k, v] = split<3>(x, -1)`.
template <std::size_t Count, Expression E>
auto split(E&& e, detail::Integral axis = 0) {
  return detail::array_of<Count>(
      detail::even_parts("split", detail::node_of(std::forward<E>(e)), Count, axis.value, true));
}

/// An array of the slices before, between and after some indices of an axis.
template <Expression E, std::size_t N>
auto split(E&& e, const detail::Braced<N>& cuts, detail::Integral axis = 0) {
  return detail::array_of<N + 1>(
      detail::cut_parts(detail::node_of(std::forward<E>(e)), detail::to_shape(cuts), axis.value));
}

/// The same in a list, for indices in an expression of rank 1.
template <Expression E, detail::IndexArray Cuts>
requires(Cuts::rank == 1) auto split(E&& e, const Cuts& cuts, detail::Integral axis = 0) {
  const auto list = detail::evaluate<Index>(cuts.node());
  const std::span<const Index> all(list.data, cuts.size());
  return detail::list_of(cuts.size() + 1,
                         detail::cut_parts(detail::node_of(std::forward<E>(e)), all, axis.value));
}

/// Like `split`, but if the parts cannot be equal, the first are one longer.
template <Expression E>
auto array_split(E&& e, detail::Integral count, detail::Integral axis = 0) {
  return detail::list_of(count.value,
                         detail::even_parts("array_split", detail::node_of(std::forward<E>(e)),
                                            count.value, axis.value, false));
}

/// A list of the slices of `e` at each index of an axis, without that axis.
template <Expression E>
auto unstack(E&& e, detail::Integral axis = 0) {
  constexpr int rank = detail::rank_of<E>;
  static_assert(rank > 0, "weft: unstack needs at least one axis");
  const int along = detail::wrap_axis("unstack", axis.value, rank);
  const auto node = detail::node_of(std::forward<E>(e));
  auto how = detail::changing_axes<detail::largest(rank - 1, 0)>(node.shape, 1U << along, 0);
  return detail::list_of(node.shape[along], [&](Index i) {
    how.first[along] = i;
    return Exp(detail::restride(node, how));
  });
}

}  // namespace weft::inline WEFT_TARGET
