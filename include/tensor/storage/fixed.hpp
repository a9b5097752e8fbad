#pragma once

#include <expr/nodes/fixed/part.hpp>

namespace weft {  // for all targets

/// A row-major array with its extents in its type and its elements inside it. An expression copies
/// it, and an operation on `Fixed` operands and scalars alone gives a `Fixed` at once.
template <class T, Index... Extents>
class Fixed {
  static_assert(Element<T>, "weft: a Fixed holds the same types of element as a Tensor");
  static_assert((... && (Extents > 0)), "weft: the extents of a Fixed must be positive");
  using Node = detail::Held<T, Extents...>;

 public:
  using value_type = T;
  static constexpr int rank = sizeof...(Extents);
  static constexpr bool is_expression = true;

  /// Zeros.
  WEFT_SHARED_INLINE constexpr Fixed() : elements_{} {}

  /// Elements that are about to be written.
  WEFT_SHARED_INLINE explicit Fixed(detail::NoValues /*tag*/) {}

  /// From values in braces, one level for each axis.
  template <class... Values>
  requires(rank == 1 && sizeof...(Values) > 0 &&
           (... && detail::SingleValue<Values>)) WEFT_SHARED_INLINE
      Fixed(const Values&... values) {  // NOLINT(google-explicit-constructor)
    static_assert(sizeof...(Values) == Node::size,
                  "weft: a Fixed needs one value in braces for each of its elements");
    const T all[] = {
        detail::held_from<detail::Held<T>>(detail::source_node<T>(values)).elements[0]...};
    Node::Chunks::tabulate(elements_, [&](Index i) WEFT_INLINE_LAMBDA { return all[i]; });
  }
  // NOLINTNEXTLINE(google-explicit-constructor)
  WEFT_SHARED_INLINE Fixed(detail::Nested<T, rank> values) requires(rank != 1) {
    T* next = elements_;
    detail::flatten<rank>("Fixed", values, Node::shape.data(), next);
  }

  /// Evaluates an expression of the same shape.
  template <Expression E>
  requires(rank != 1 || E::rank > 0) WEFT_SHARED_INLINE
      Fixed(const E& source) {  // NOLINT(google-explicit-constructor)
    static_assert(E::rank == rank, "weft: the expression's rank differs from the Fixed's");
    if constexpr (E::rank == rank && detail::AllFixed<E>) {
      static_assert(detail::OwnNode<E>::shape == Node::shape,
                    "weft: these fixed extents do not fit the destination's");
    } else if constexpr (E::rank == rank) {
      if (source.shape() != shape()) {
        detail::fail<ShapeError>("Fixed: shape ", source.shape(), " is not ", shape());
      }
    }
    take(source.node());
  }

  Fixed(const Fixed&) = default;
  Fixed& operator=(const Fixed&) & = default;
  ~Fixed() = default;

  /// Writes the right side, an expression or a scalar, broadcast to these extents.
  template <detail::Assignable Source>
  WEFT_SHARED_INLINE Fixed& operator=(const Source& source) & {
    take(detail::source_node<T>(source));
    return *this;
  }

  WEFT_SHARED_INLINE static constexpr const Shape<rank>& shape() { return Node::shape; }
  WEFT_SHARED_INLINE static constexpr const Shape<rank>& strides() { return Node::strides; }
  WEFT_SHARED_INLINE static constexpr Index size() { return Node::size; }

  WEFT_SHARED_INLINE T* data() { return elements_; }
  WEFT_SHARED_INLINE const T* data() const { return elements_; }
  WEFT_SHARED_INLINE T* begin() { return data(); }
  WEFT_SHARED_INLINE T* end() { return data() + size(); }
  WEFT_SHARED_INLINE const T* begin() const { return data(); }
  WEFT_SHARED_INLINE const T* end() const { return data() + size(); }

  /// One element, given an integer for every axis; else a copy of a slice, as in NumPy. Assigning
  /// to that where it is made writes to this.
  template <class... Subscripts>
  WEFT_SHARED_INLINE decltype(auto) operator()(const Subscripts&... subscripts) & {
    if constexpr (detail::Subscripting<rank, Subscripts...>::picks_element) {
      return elements_[detail::element_offset<true>(shape(), strides(), subscripts...)];
    } else {
      return detail::FixedPart(copy_of(subscripts...),
                               detail::subscript(destination(), subscripts...));
    }
  }
  template <class... Subscripts>
  WEFT_SHARED_INLINE auto operator()(const Subscripts&... subscripts) const& {
    if constexpr (detail::Subscripting<rank, Subscripts...>::picks_element) {
      return elements_[detail::element_offset<true>(shape(), strides(), subscripts...)];
    } else {
      return Exp(copy_of(subscripts...));
    }
  }

  /// One element, with no wrapping and no check.
  WEFT_SHARED_INLINE T& unchecked(std::integral auto... indices) {
    return elements_[detail::element_offset<false>(shape(), strides(), indices...)];
  }
  WEFT_SHARED_INLINE const T& unchecked(std::integral auto... indices) const {
    return elements_[detail::element_offset<false>(shape(), strides(), indices...)];
  }

  /// The value of a `Fixed` of one element.
  WEFT_SHARED_INLINE T item() const { return detail::only_element(node()); }
  // NOLINTNEXTLINE(google-explicit-constructor): rank 0 converts to its scalar
  WEFT_SHARED_INLINE operator T() const requires(rank == 0) { return item(); }

  WEFT_SHARED_INLINE Node node() const {
    Node copy;
    Node::Chunks::copy(copy.elements, elements_);
    return copy;
  }
  WEFT_SHARED_INLINE detail::Memory<T, rank> destination() & {
    return {shape(), strides(), elements_};
  }
  WEFT_SHARED_INLINE void receive(const auto& source) & { take(source); }

 private:
  WEFT_SHARED_INLINE void take(const auto& source) {
    Node::Chunks::copy(elements_, detail::held_from<Node>(source).elements);
  }

  template <class... Subscripts>
  WEFT_SHARED_INLINE auto copy_of(const Subscripts&... subscripts) const {
    if constexpr (detail::keeps_extents_known<rank, Subscripts...>()) {
      return detail::slice_held<Node>(elements_, subscripts...);
    } else {
      return detail::subscript(node(), subscripts...);
    }
  }

  T elements_[Node::size];
};

}  // namespace weft
