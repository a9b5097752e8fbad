#pragma once

#include <expr/nodes/statement/frame.hpp>

// A statement that shows only a few elements of a node, or writes a few through it, follows each
// index down the tree. That takes some nanoseconds an element, and computes nothing that is hidden.

namespace weft::inline WEFT_TARGET::detail {

/// A node that finds its `element(at, frame)` from those of its children.
template <class N>
concept FollowsIndex = requires(const N& node, Frame& frame) {
  node.element(node.shape, frame);
};

/// Whether `element_at` works on a node and on all that it leads to.
template <class N>
inline constexpr bool has_elements = Leaf<N> || (Staged<N> && needs_of<N>().direct);
template <FollowsIndex N>
inline constexpr bool has_elements<N> = needs_of<N>().direct&& has_elements<decltype(N::children)>;
template <class Indices, class... Nodes>
inline constexpr bool has_elements<IndexedChildren<Indices, Nodes...>> = (... &&
                                                                          has_elements<Nodes>);
template <class N>
inline constexpr bool has_elements<SharedList<N>> = has_elements<N>;

/// An element of a node: the thing itself if the node is `Writable`.
template <class T, bool Writable>
using ElementOrValue = std::conditional_t<Writable, T&, T>;

/// The element of a node at an index that is in range. A stage is computed whole, and once.
template <class N>
WEFT_INLINE ElementOrValue<ValueOf<N>, WritableNode<N>> element_at(const N& node,
                                                                   const Shape<N::rank>& at,
                                                                   Frame& frame) {
  if constexpr (FollowsIndex<N>) {
    return node.element(at, frame);
  } else if constexpr (is_positions<N>) {
    return node.first + offset_of(at, node.strides);
  } else if constexpr (is_memory<N>) {
    return node.data[offset_of(at, node.strides)];
  } else {
    const auto lent = lend(node, frame);
    return lent.data[offset_of(at, lent.strides)];
  }
}

/// The same for a node that is broadcast to rank `R`, where its own axes start at `first`.
template <class N, int R>
WEFT_INLINE ValueOf<N> broadcast_element(const N& node, const Shape<R>& at, Frame& frame,
                                         int first = R - N::rank) {
  Shape<N::rank> own{};
  for_each_axis<N::rank>([&](int axis) WEFT_INLINE_LAMBDA {
    own.data()[axis] = node.shape.data()[axis] == 1 ? 0 : at.data()[first + axis];
  });
  return element_at(node, own, frame);
}

template <class N>
[[gnu::noinline, gnu::flatten]] void write_by_elements(const N& node,
                                                       const Memory<ValueOf<N>, N::rank>& out,
                                                       Frame& frame) {
  for_each_index(node.shape, [&](const auto& at) WEFT_INLINE_LAMBDA {
    element_at(out, at, frame) = element_at(node, at, frame);
  });
}

template <class N>
concept StoresByElements = WritableNode<N> && has_elements<N>;

/// Writes `values`, which overlap nothing and broadcast to its shape, through such a destination.
template <class N, int Own>
[[gnu::noinline, gnu::flatten]] void store_by_elements(const N& node,
                                                       const Memory<const ValueOf<N>, Own>& values,
                                                       Frame& frame) {
  for_each_index(node.shape, [&](const auto& at) WEFT_INLINE_LAMBDA {
    element_at(node, at, frame) = broadcast_element(values, at, frame);
  });
}

}  // namespace weft::inline WEFT_TARGET::detail
