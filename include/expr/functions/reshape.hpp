#pragma once

#include <expr/nodes/elementwise.hpp>
#include <expr/nodes/reshape.hpp>

namespace weft::inline WEFT_TARGET {
namespace detail {

/// Replaces a -1 in `shape` by the extent that makes it as large as `source`, and checks that it
/// is.
WEFT_ENGINE void complete_shape(std::span<const Index> source, std::span<Index> shape) {
  const Index size = product(source);
  Index known = 1;
  Index* unknown = nullptr;
  bool valid = true;
  for (Index& extent : shape) {
    if (extent == -1 && unknown == nullptr) {
      unknown = &extent;
    } else {
      valid &= extent >= 0 && !__builtin_mul_overflow(known, extent, &known);
    }
  }
  valid &= unknown == nullptr ? known == size : known > 0 && size % known == 0;
  if (!valid) fail<ShapeError>("reshape: shape ", source, " cannot become ", shape);
  if (unknown != nullptr) *unknown = size / known;
  check_shape("reshape", shape, 1);
}

/// Whether every `E` is memory that any shape can be laid over: a tensor, or a view of rank 1.
template <class E>
concept EvenlySpaced = is_memory<NodeOf<E>> &&(rank_of<E> <= 1 || std::remove_cvref_t<E>::is_dense);

}  // namespace detail

/// The elements of `e`, in row-major order, under a new shape; one extent may be -1. It never
/// copies, and it is writable if `e` is. A tensor gives a `View`.
template <Expression E, std::size_t R = 0>
auto reshape(E&& e, const std::array<Index, R>& extents) {
  Shape<R> shape{extents};
  auto node = detail::node_of(std::forward<E>(e));
  detail::complete_shape(node.shape, shape);
  if constexpr (detail::EvenlySpaced<E>) {
    auto strides = detail::dense_strides(shape);
    if constexpr (detail::rank_of<E> == 1) {
      for (Index& stride : strides) stride *= node.strides[0];
    }
    return View<std::remove_pointer_t<decltype(node.data)>, R>(
        {shape, strides, node.data, std::move(node.owner)});
  } else {
    return Exp(detail::Reshape<decltype(node), R>{shape, {std::move(node)}});
  }
}

template <Expression E, std::size_t R>
auto reshape(E&& e, const detail::Braced<R>& extents) {
  return reshape(std::forward<E>(e), detail::to_shape(extents));
}

/// The elements of `e`, in row-major order, on one axis.
template <Expression E>
auto ravel(E&& e) {
  if constexpr (detail::rank_of<E> == 1) {
    return Exp(detail::node_of(std::forward<E>(e)));
  } else {
    return reshape(std::forward<E>(e), {-1});
  }
}

}  // namespace weft::inline WEFT_TARGET
