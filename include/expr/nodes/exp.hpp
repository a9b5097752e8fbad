#pragma once

#include <expr/core/iterator.hpp>
#include <expr/nodes/braces.hpp>
#include <expr/nodes/subscript.hpp>

namespace weft::inline WEFT_TARGET {
namespace detail {

template <class Source>
concept Assignable = Expression<Source> || Element<Source>;

template <class Other, class N>
concept ViewsAs = std::same_as<Other, N> || std::same_as<Other, typename N::Mutable>;

/// A lazy node with the element type and rank of the memory `N`.
template <class Other, class N>
concept FormulaFor = is_memory<N> && !is_memory<Other> && Other::rank == N::rank &&
                     std::same_as<ValueOf<Other>, ValueOf<N>>;

}  // namespace detail
}  // namespace weft::inline WEFT_TARGET

namespace weft {  // for all targets

/// What every view and lazy expression is: a node, with the operations that they all share.
/// Copying one copies the formula, never the elements; assigning to one writes through it.
template <class N>
class Exp {
  static constexpr bool in_memory = detail::is_memory<N>;
  static constexpr bool has_address = in_memory || detail::GpuLeaf<N>;

 public:
  using value_type = typename N::value_type;
  static constexpr int rank = N::rank;
  static constexpr bool is_expression = true;

  WEFT_SHARED_INLINE explicit Exp(N node) : node_(std::move(node)) {}
  template <class... Parts>
  WEFT_SHARED_INLINE explicit Exp(detail::InPlace /*tag*/, Parts&&... parts)
      : node_(static_cast<Parts&&>(parts)...) {}
  WEFT_SHARED_INLINE Exp(const Exp&) = default;
  WEFT_SHARED_INLINE Exp(Exp&&) noexcept(std::is_nothrow_move_constructible_v<N>) = default;
  WEFT_SHARED_INLINE ~Exp() = default;

  /// A view of a tensor, or a read-only view of a view.
  template <Expression E>
  requires(has_address && !std::same_as<std::remove_cvref_t<E>, Exp> &&
           detail::ViewsAs<detail::NodeOf<E>, N>) WEFT_PER_TARGET
      Exp(E&& other)  // NOLINT(google-explicit-constructor,bugprone-forwarding-reference-overload)
      : node_(view_of(detail::node_of(std::forward<E>(other)))) {}

  WEFT_REFUSED(
      "weft: a View is memory, and a formula has none; pass eval(...), or take `const Expression "
      "auto&`",
      detail::FormulaFor<N> Other, Exp(const Exp<Other>& formula));

  /// Writes the right side, an expression or a scalar, broadcast to this shape, as if it were
  /// evaluated first. A const view still writes.
  template <detail::Assignable Source>
  WEFT_SHARED_INLINE const Exp& operator=(const Source& source) const&& {
    if constexpr (detail::check_writable<const Exp>()) {
      detail::assign<true>(node_, detail::source_node<value_type>(source));
    }
    return *this;
  }

  template <detail::Assignable Source>
  WEFT_SHARED_INLINE const Exp& operator=(const Source& source) const& {
    if constexpr (detail::check_writable<const Exp&>()) {
      detail::assign<true>(node_, detail::source_node<value_type>(source));
    }
    return *this;
  }

  template <detail::Assignable Source>
  WEFT_SHARED_INLINE Exp& operator=(const Source& source) & {
    // Containers, `std::optional` and a struct's own assignment spell rebinding this way too.
    if constexpr (!detail::check_writable<Exp&>()) {
    } else if constexpr (std::derived_from<Source, Exp>) {
      static_assert(
          detail::never<Source>,
          "weft: a named view that is assigned a view of its own type could mean either; "
          "write v(ellipsis) = w to copy the elements, or v.rebind(w) to change the view");
    } else {
      detail::assign<true>(node_, detail::source_node<value_type>(source));
    }
    return *this;
  }

  // NOLINTNEXTLINE(bugprone-unhandled-self-assignment): it only refuses
  WEFT_PER_TARGET Exp& operator=(const Exp& source) & { return operator=<Exp>(source); }

  /// Values in braces, one level for each axis.
  WEFT_PER_TARGET const Exp& operator=(detail::Nested<value_type, rank> values) const&& requires(
      rank > 0) {
    return std::move(*this) = from_braces(values);
  }

  WEFT_PER_TARGET const Exp& operator=(detail::Nested<value_type, rank> values) const& requires(
      rank > 0) {
    return std::as_const(*this) = from_braces(values);
  }

  WEFT_PER_TARGET const Exp& operator=(detail::Nested<value_type, rank> values) &
      requires(rank > 0) {
    return std::as_const(*this) = from_braces(values);
  }

  /// Makes this stand for what `other` does. No element changes.
  WEFT_PER_TARGET void rebind(Exp other) & noexcept {
    // A node that holds a lambda cannot be assigned, so it is built anew.
    node_.~N();
    new (&node_) N(std::move(other.node_));
  }

  /// Exchanges two views or formulas. No element changes.
  WEFT_PER_TARGET friend void swap(Exp& a, Exp& b) noexcept {
    Exp kept = a;
    a.rebind(b);
    b.rebind(std::move(kept));
  }

  WEFT_SHARED_INLINE WEFT_PER_TARGET const Shape<rank>& shape() const { return node_.shape; }
  WEFT_SHARED_INLINE WEFT_PER_TARGET Index size() const { return detail::product(node_.shape); }

  /// A view's first element, and its strides in elements.
  WEFT_PER_TARGET auto* data() const requires has_address { return node_.data; }
  WEFT_PER_TARGET const Shape<rank>& strides() const requires has_address { return node_.strides; }

  /// Random-access iterators over a view's elements, in row-major order. They stay valid while the
  /// memory does, even if the view does not.
  WEFT_PER_TARGET auto begin() const requires in_memory {
    return detail::StridedIterator(node_.data, node_.shape, node_.strides);
  }
  WEFT_PER_TARGET auto end() const requires in_memory { return begin() + size(); }

  /// One element, given an integer for every axis; else a slice, as in NumPy.
  template <class... Subscripts>
  WEFT_SHARED_INLINE decltype(auto) operator()(const Subscripts&... subscripts) const& {
    return subscript(*this, subscripts...);
  }

  template <class... Subscripts>
  WEFT_SHARED_INLINE decltype(auto) operator()(const Subscripts&... subscripts) && {
    return subscript(std::move(*this), subscripts...);
  }

  /// One element of a view, with no wrapping and no check.
  WEFT_PER_TARGET auto& unchecked(std::integral auto... indices) const requires in_memory {
    return node_.data[detail::element_offset<false>(node_.shape, node_.strides, indices...)];
  }

  /// The value of an expression of one element.
  WEFT_SHARED_INLINE value_type item() const { return detail::only_element(node_); }
  // NOLINTNEXTLINE(google-explicit-constructor): rank 0 converts to its scalar
  WEFT_SHARED_INLINE operator value_type() const requires(rank == 0) { return item(); }

  WEFT_SHARED_INLINE WEFT_PER_TARGET const N& node() const& { return node_; }
  WEFT_SHARED_INLINE WEFT_PER_TARGET N&& node() && { return std::move(node_); }

 private:
  WEFT_PER_TARGET static auto from_braces(detail::Nested<value_type, rank> values) {
    return wrap(detail::from_braces<value_type, rank>(values));
  }

  template <class Self, class... Subscripts>
  WEFT_SHARED_INLINE static decltype(auto) subscript(Self&& self, const Subscripts&... subscripts) {
    // No reference reaches an element on a GPU or another peer, so a view of rank 0 stands for it.
    if constexpr (!detail::Subscripting<rank, Subscripts...>::picks_element ||
                  ((detail::on_gpu<N> || detail::is_distributed<N>)&&Writable<Self>)) {
      return wrap(detail::subscript(detail::node_of(std::forward<Self>(self)), subscripts...));
    } else if constexpr (in_memory) {
      const N& memory = self.node_;
      return memory.data[detail::element_offset<true>(memory.shape, memory.strides, subscripts...)];
    } else if constexpr (Writable<Self>) {
      return element_of(detail::slice(self.node_, subscripts...));
    } else {
      return detail::only_element(detail::slice(self.node_, subscripts...));
    }
  }

  template <class Other>
  WEFT_SHARED_INLINE static Exp<Other> wrap(Other node) {
    return Exp<Other>(std::move(node));
  }

  template <class Other>
  WEFT_PER_TARGET static N view_of(Other memory) {
    return {memory.shape, memory.strides, memory.data, std::move(memory.owner)};
  }

  /// A writable node's elements are all somewhere in memory.
  template <class Element>
  WEFT_PER_TARGET static value_type& element_of(const Element& element) {
    if constexpr (detail::has_elements<Element>) {
      detail::Frame none(nullptr, nullptr);
      return detail::element_at(element, {}, none);
    } else {
      detail::Scratch scratch;
      return *reinterpret_cast<value_type*>(element.plan(scratch).read({}, scratch).data);
    }
  }

  N node_;
};

}  // namespace weft

namespace weft::inline WEFT_TARGET {

namespace detail {

/// An operand that outlives its statement, and so needs no share in its memory.
template <class X>
WEFT_INLINE decltype(auto) for_now(X&& x) {
  if constexpr (requires { x.borrowed_node(); }) {
    return Exp(x.borrowed_node());
  } else if constexpr (requires { requires is_memory<OwnNode<X&>>; }) {
    return Exp(borrowed(x.node()));
  } else {
    return static_cast<X&&>(x);
  }
}

}  // namespace detail

/// Exchanges the elements of two views of one shape.
template <Writable A, Writable B>
requires std::same_as<detail::ValueOf<A>, detail::ValueOf<B>>
void swap_elements(A&& a, B&& b) {
  if (a.shape() != b.shape()) {
    detail::fail<ShapeError>("swap_elements: shapes ", a.shape(), " and ", b.shape(), " differ");
  }
  detail::exchange_elements(detail::destination_of(std::forward<A>(a)),
                            detail::destination_of(std::forward<B>(b)));
}

/// Strided memory of rank `R`. It shares ownership of a tensor's storage; `const T` is read-only.
template <class T, int R>
using View = Exp<detail::Memory<T, R>>;

}  // namespace weft::inline WEFT_TARGET

namespace std {

/// The general one would assign one view to another.
template <class N>
WEFT_PER_TARGET void swap(weft::Exp<N>& a, weft::Exp<N>& b) noexcept {
  swap(a, b);
}

}  // namespace std
