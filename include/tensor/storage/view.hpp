#pragma once

#include <expr/nodes/elementwise.hpp>
#include <tensor/storage/factories.hpp>
#include <tensor/storage/fixed.hpp>

namespace weft::inline WEFT_TARGET {

/// Borrows foreign memory, which must outlive the view and its expressions. Strides are in elements
/// and may be negative.
template <class T, std::size_t R = 0>
requires Element<std::remove_const_t<T>> View<T, R> view(T* data, const std::array<Index, R>& shape,
                                                         const std::array<Index, R>& strides) {
  detail::check_shape("view", shape, sizeof(T));
  if (data == nullptr && detail::product(shape) > 0) {
    detail::fail<Error>("view: a null pointer cannot hold shape ", shape);
  }
  return View<T, R>({{shape}, {strides}, data, {}});
}

/// Borrows row-major memory.
template <class T, std::size_t R = 0>
requires Element<std::remove_const_t<T>> View<T, R> view(T* data,
                                                         const std::array<Index, R>& shape) {
  detail::check_shape("view", shape, sizeof(T));
  return view(data, shape, detail::dense_strides(Shape<R>{shape}));
}

template <class T, std::size_t R>
View<T, R> view(T* data, const detail::Braced<R>& shape, const detail::Braced<R>& strides) {
  return view(data, detail::to_shape(shape), detail::to_shape(strides));
}

template <class T, std::size_t R>
View<T, R> view(T* data, const detail::Braced<R>& shape) {
  return view(data, detail::to_shape(shape));
}

/// A `std::vector`, `std::array`, `std::span` or the like.
template <class Range>
concept ContiguousRange = !Expression<Range> && std::ranges::contiguous_range<Range> &&
                          Element<std::ranges::range_value_t<Range>>;

/// Borrows a contiguous range, as rank 1.
template <ContiguousRange Range>
auto view(Range&& elements) {
  constexpr bool outlives = std::ranges::borrowed_range<Range>;
  static_assert(outlives,
                "weft: a view of a temporary container would dangle; name the container first");
  return view(std::data(elements), {std::size(elements)});
}

/// Borrows a contiguous range, row-major, under a shape of the same size.
template <ContiguousRange Range, std::size_t R = 0>
requires(!std::is_array_v<std::remove_reference_t<Range>>) auto view(
    Range&& elements, const std::array<Index, R>& shape) {
  const auto flat = view(std::forward<Range>(elements));
  detail::check_shape("view", shape, 1);
  if (flat.size() != detail::product(shape)) {
    detail::fail<ShapeError>("view: ", flat.size(), " elements cannot have shape ", shape);
  }
  return view(flat.data(), shape);
}

template <ContiguousRange Range, std::size_t R>
requires(!std::is_array_v<std::remove_reference_t<Range>>) auto view(
    Range&& elements, const detail::Braced<R>& shape) {
  return view(std::forward<Range>(elements), detail::to_shape(shape));
}

/// A view of all of a tensor or view, sharing its storage.
template <Expression E>
requires detail::is_memory<detail::NodeOf<E>>
auto view(E&& e) { return Exp(detail::node_of(std::forward<E>(e))); }

/// Borrows the elements of a `Fixed`.
template <Expression E>
requires detail::AllFixed<E> && std::ranges::contiguous_range<E>
auto view(E&& e) {
  static_assert(std::is_lvalue_reference_v<E>,
                "weft: a view of a temporary container would dangle; name the container first");
  return view(e.data(), e.shape());
}

/// Anything as elements in memory, of type `T` if that is given. A tensor or view that has the type
/// already gives a view of itself; another expression, a container or a scalar gives a new tensor.
template <class T = void, class X>
requires Operand<X> || ContiguousRange<X>
auto asarray(X&& x) {
  if constexpr (ContiguousRange<X>) {
    const auto elements = view(x);
    return eval(cast<detail::LikeType<T, decltype(elements)>>(elements));
  } else if constexpr (!Expression<X>) {
    using S = std::remove_cvref_t<X>;
    using Value = std::conditional_t<std::is_void_v<T>, S, T>;
    return Tensor<Value, 0>(detail::scalar_as<Value>(x));
  } else if constexpr (detail::is_memory<detail::NodeOf<X>> &&
                       std::same_as<detail::LikeType<T, X>, detail::ValueOf<X>>) {
    return view(std::forward<X>(x));
  } else {
    return eval(cast<detail::LikeType<T, X>>(std::forward<X>(x)));
  }
}

}  // namespace weft::inline WEFT_TARGET
