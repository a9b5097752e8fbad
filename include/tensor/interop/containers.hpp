#pragma once

#include <tensor/storage/tensor.hpp>
#include <tensor/storage/view.hpp>

#include <span>
#include <vector>

namespace weft::inline WEFT_TARGET {
namespace detail {

/// The node of a tensor or view whose elements another library is to point at.
template <class E>
auto memory_of(E&& e) {
  static_assert(is_memory<NodeOf<E>>,
                "weft: a lazy expression has no memory to share; name a tensor = eval(...) first");
  return node_of(std::forward<E>(e));
}

/// The same, for something that will not keep the elements alive.
template <class E>
auto borrowed_memory_of(const char* operation, E&& e) {
  static_assert(
      std::is_lvalue_reference_v<E> || !requires { std::remove_cvref_t<E>::is_dense; },
      "weft: the elements of a temporary tensor would dangle; name the tensor first");
  auto memory = memory_of(std::forward<E>(e));
  if (memory.owner.is_last()) {
    fail<Error>(
        operation,
        ": only a temporary view owns these elements, so they would dangle; name the view first");
  }
  return memory;
}

template <class E>
requires AllFixed<E> && std::ranges::contiguous_range<E>
auto borrowed_memory_of(const char* /*operation*/, E&& e) {
  return view(std::forward<E>(e)).node();
}

}  // namespace detail

/// A tensor that takes over the elements of a vector, without copying. If it throws, the vector is
/// unchanged.
template <Element T, class Allocator, std::size_t R = 0>
Tensor<T, R> adopt(std::vector<T, Allocator>&& elements, const std::array<Index, R>& shape) {
  static_assert(!std::same_as<T, bool>,
                "weft: a std::vector<bool> holds bits and cannot be shared");
  auto memory = view(elements, shape).node();
  memory.owner = detail::Owner::of(std::move(elements));
  return Tensor<T, R>(std::move(memory));
}

template <Element T, class Allocator, std::size_t R>
Tensor<T, R> adopt(std::vector<T, Allocator>&& elements, const detail::Braced<R>& shape) {
  return adopt(std::move(elements), detail::to_shape(shape));
}

template <Element T, class Allocator>
Tensor<T, 1> adopt(std::vector<T, Allocator>&& elements) {
  return adopt(std::move(elements), Shape<1>{std::ssize(elements)});
}

/// The elements of `e` in row-major order, evaluated straight into a new vector.
template <Expression E>
std::vector<typename E::value_type> to_vector(const E& e) {
  if constexpr (std::same_as<typename E::value_type, bool>) {
    const auto flags = Tensor(e);
    return std::vector<bool>(flags.begin(), flags.end());
  } else {
    std::vector<typename E::value_type> elements(e.size());
    view(elements, e.shape()) = e;
    return elements;
  }
}

/// Gives back the vector that `tensor` adopted, without copying, unless a view still shares it.
template <class T, int R>
requires(R > 0) std::vector<T> to_vector(Tensor<T, R>&& tensor) {
  Tensor<T, R> taken = std::move(tensor);
  const auto memory = taken.node();
  taken = Tensor<T, R>();
  auto* adopted = memory.owner.is_shared() ? nullptr : memory.owner.template held<std::vector<T>>();
  return adopted != nullptr ? std::move(*adopted) : to_vector(Exp(memory));
}

/// The elements of a tensor, or of a view that is row-major without gaps. The span borrows them.
template <Expression E>
auto as_span(E&& e) {
  const auto memory = detail::borrowed_memory_of("as_span", std::forward<E>(e));
  const Index size = detail::product(memory.shape);
  if (size > 0 && !memory.is_dense()) {
    detail::fail<ShapeError>("as_span: shape ", memory.shape, " with strides ", memory.strides,
                             " is not contiguous");
  }
  return std::span(memory.data, size);
}

}  // namespace weft::inline WEFT_TARGET
