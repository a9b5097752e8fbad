#pragma once

#include <expr/nodes/fixed/elementwise.hpp>
#include <expr/nodes/statement/assign.hpp>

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

/// The elements of any node, broadcast to the extents of `H`.
template <class H, class N>
WEFT_INLINE H evaluated(const N& source) {
  H result;
  assign(Memory<ValueOf<H>, H::rank>(H::shape, H::strides, result.elements), source);
  return result;
}

/// The same for a rare case. It takes a copy, so that the original can stay in registers.
template <class H, class N>
[[gnu::noinline, gnu::cold]] H evaluated_apart(N source) {
  return evaluated<H>(source);
}

/// Whether `N` broadcasts to the extents of `H`.
template <class H, class N>
constexpr bool fits_in() {
  using Both = HeldBy<bool, Broadcast<H, N>>;
  return Broadcast<H, N>::fit() && Both::size == H::size;
}

/// What an assignment of `source` to an `H` writes. It is complete before anything is overwritten.
template <class H, class N>
WEFT_INLINE H held_from(const N& source) {
  using T = ValueOf<H>;
  H result;
  if constexpr (!check_assignable<T, ValueOf<N>>()) {
  } else if constexpr (std::same_as<H, N>) {
    return source;
  } else if constexpr (is_held<N> || std::same_as<N, Scalar<T>>) {
    static_assert(fits_in<H, N>(), "weft: these fixed extents do not fit the destination's");
    const auto converted = convert_node<T>(source);
    H::Chunks::generate(result.elements, [&](Index row, auto chunk) WEFT_INLINE_LAMBDA {
      return chunk_of<H>(converted, row, chunk);
    });
  } else if constexpr (H::rank == 1 && is_plain_vector<N>) {
    if (__builtin_expect(has_length(source, H::size), true)) {
      H::Chunks::copy(result.elements, convert_node<T>(held_vector<H>(source)).elements);
    } else {
      H::Chunks::copy(result.elements, evaluated_apart<H>(source).elements);
    }
  } else {
    H::Chunks::copy(result.elements, evaluated<H>(source).elements);
  }
  return result;
}

/// The node of the right side of an assignment to elements of type `T`.
template <class T, class Source>
WEFT_INLINE decltype(auto) source_node(const Source& source) {
  if constexpr (Expression<Source>) {
    return source.node();
  } else if constexpr (check_assignable<T, Source>()) {
    return Scalar<T>{scalar_as<T>(source)};
  } else {
    return Scalar<T>{};
  }
}

}  // namespace weft::inline WEFT_TARGET::detail
