#pragma once

#include <expr/nodes/map.hpp>

// A formula of vectors is computed at once if one `Fixed` in its statement tells their length.

namespace weft::inline WEFT_TARGET::detail {

/// Whether a node is a vector that one formula computes from vectors in memory and held ones.
template <class N>
inline constexpr bool is_plain_vector = N::rank == 1 && (is_memory<N> || is_held<N>);
template <class T, class F, class... Args>
inline constexpr bool is_plain_vector<Map<T, 1, F, Args...>> =
    (... && (is_plain_vector<Args> || is_scalar<Args> || (is_held<Args> && Args::rank == 0)));

/// Whether every vector that such a node reads has this length.
template <class N>
WEFT_INLINE bool has_length(const N& node, [[maybe_unused]] Index length) {
  bool all = true;
  if constexpr (N::rank == 1) all = node.shape[0] == length;
  for_each_child(node,
                 [&](const auto& each) WEFT_INLINE_LAMBDA { all &= has_length(each, length); });
  return all;
}

/// Its elements, if so, with the extents of `H`.
template <class H, class N>
WEFT_INLINE auto held_vector(const N& node) {
  using Own = typename H::template As<ValueOf<N>>;
  if constexpr (is_memory<N>) {
    Own own;
    if (node.strides[0] == 1) {
      Own::Chunks::copy(own.elements, node.data);
    } else {
      own = gathered<Own>(node.data, node.strides).node();
    }
    return own;
  } else if constexpr (Branch<N>) {
    return node.children.apply([&](const auto&... each) WEFT_INLINE_LAMBDA {
      return map_held<ValueOf<N>>(node.f, held_vector<H>(each)...).node();
    });
  } else {
    return node;
  }
}

/// The length of the held vectors in a formula, or 0 if it has none.
template <class N>
inline constexpr Index known_length = 0;
template <class T, Index Length>
inline constexpr Index known_length<Held<T, Length>> = Length;
template <class T, class F, class... Args>
inline constexpr Index known_length<Map<T, 1, F, Args...>> = largest(known_length<Args>...);

template <class Destination, class Source>
concept OfKnownLength =
    is_memory<Destination> && Destination::rank == 1 &&
    std::same_as<ValueOf<Destination>, ValueOf<Source>>&& is_plain_vector<Source> &&
    (known_length<Source> > 1);

/// Writes such a formula, unless something in it is to be broadcast or does not fit.
template <class T, class Source>
WEFT_INLINE bool assign_known_length(const Memory<T, 1>& out, const Source& source) {
  using H = Held<T, known_length<Source>>;
  if (__builtin_expect(out.shape[0] != H::size || !has_length(source, H::size), false))
    return false;
  const H values = held_vector<H>(source);
  if (out.strides[0] == 1) {
    H::Chunks::copy(out.data, values.elements);
  } else {
    for_each_below<H::size>(
        [&](Index i) WEFT_INLINE_LAMBDA { out.data[i * out.strides[0]] = values.elements[i]; });
  }
  return true;
}

}  // namespace weft::inline WEFT_TARGET::detail
