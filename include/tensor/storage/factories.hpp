#pragma once

#include <tensor/storage/tensor.hpp>

namespace weft::inline WEFT_TARGET {

/// A tensor whose elements are not set.
template <Element T = double, std::size_t R = 0>
Tensor<T, R> empty(const std::array<Index, R>& shape) {
  return Tensor<T, R>(detail::new_memory<T>("empty", Shape<R>{shape}));
}

template <Element T = double, std::size_t R = 0>
Tensor<T, R> zeros(const std::array<Index, R>& shape) {
  return Tensor<T, R>(detail::new_memory<T>("zeros", Shape<R>{shape}, detail::Contents::zero));
}

/// A tensor of one value, and of that value's type unless `T` is given.
template <class T = void, std::size_t R = 0, Element S>
auto full(const std::array<Index, R>& shape, S value) {
  using Value = std::conditional_t<std::is_void_v<T>, S, T>;
  Tensor<Value, R> tensor(detail::new_memory<Value>("full", Shape<R>{shape}));
  tensor = value;
  return tensor;
}

template <Element T = double, std::size_t R = 0>
Tensor<T, R> ones(const std::array<Index, R>& shape) {
  return full<T>(shape, true);
}

template <Element T = double, std::size_t R>
Tensor<T, R> empty(const detail::Braced<R>& shape) {
  return empty<T>(detail::to_shape(shape));
}

template <Element T = double, std::size_t R>
Tensor<T, R> zeros(const detail::Braced<R>& shape) {
  return zeros<T>(detail::to_shape(shape));
}

template <Element T = double, std::size_t R>
Tensor<T, R> ones(const detail::Braced<R>& shape) {
  return ones<T>(detail::to_shape(shape));
}

template <class T = void, std::size_t R, Element S>
auto full(const detail::Braced<R>& shape, S value) {
  return full<T>(detail::to_shape(shape), value);
}

namespace detail {

template <class T, class E>
using LikeType = std::conditional_t<std::is_void_v<T>, ValueOf<E>, T>;

}  // namespace detail

/// The `_like` factories take the shape of `e` and, unless `T` is given, its element type.
template <class T = void, Expression E>
auto empty_like(const E& e) {
  return empty<detail::LikeType<T, E>>(e.shape());
}

template <class T = void, Expression E>
auto zeros_like(const E& e) {
  return zeros<detail::LikeType<T, E>>(e.shape());
}

template <class T = void, Expression E>
auto ones_like(const E& e) {
  return ones<detail::LikeType<T, E>>(e.shape());
}

template <class T = void, Expression E, Element S>
auto full_like(const E& e, S value) {
  return full<detail::LikeType<T, E>>(e.shape(), value);
}

}  // namespace weft::inline WEFT_TARGET
