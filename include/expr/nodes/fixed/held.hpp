#pragma once

#include <expr/nodes/fixed/chunks.hpp>
#include <expr/nodes/statement/frame.hpp>

namespace weft {  // for all targets

template <class T, Index... Extents>
class Fixed;

}  // namespace weft

namespace weft::inline WEFT_TARGET::detail {

/// Asks for a `Fixed` whose elements are not set.
struct NoValues {};

/// The node of a `Fixed`: a copy of its elements. Since they cannot change, an operation on such
/// nodes alone is computed at once.
template <class T, Index... Extents>
struct Held {
  using value_type = T;
  static constexpr int rank = sizeof...(Extents);
  static constexpr bool holds_elements = true;
  static constexpr Shape<rank> shape{{Extents...}};
  static constexpr Shape<rank> strides = dense_strides(shape);
  static constexpr Index size = (Index{1} * ... * Extents);
  static constexpr Index columns = (Index{1}, ..., Extents);

  using Chunks = Chunked<T, size, columns>;
  using Value = Fixed<T, Extents...>;
  template <class U>
  using As = Held<U, Extents...>;

  T elements[size];

  Plan& plan(Scratch& scratch) const {
    return memory_plan(shape, erased<T>, elements, strides.data(), scratch);
  }

  WEFT_INLINE Memory<const T, rank> lend(Frame& /*frame*/) const {
    return {shape, strides, elements};
  }
};

template <class N>
inline constexpr bool is_held = false;
template <class T, Index... Extents>
inline constexpr bool is_held<Held<T, Extents...>> = true;

/// Nodes whose values are all known now, and that are not just scalars.
template <class... Nodes>
concept AllHeld = (... && (is_held<Nodes> || is_scalar<Nodes>)) && (... || is_held<Nodes>);

/// Expressions whose extents are known.
template <class... Es>
concept AllFixed = (... && is_held<OwnNode<Es>>);

template <class T, class Rule, int... Axis>
Held<T, Rule::shape[Axis]...> held_with_axes(Ints<Axis...> /*axes*/);

/// The node whose extents are the constant `Rule::shape`.
template <class T, class Rule>
using HeldBy = decltype(held_with_axes<T, Rule>(IntsBelow<Rule::shape.size()>()));

/// The `Fixed` of node type `H` whose element `i`, in row-major order, is `element(i)`.
template <class H>
WEFT_INLINE auto tabulated(const auto& element) {
  typename H::Value result(NoValues{});
  H::Chunks::tabulate(result.data(), element);
  return result;
}

/// Where element `i` of an `H`, in row-major order, lies in memory with these strides.
template <class H>
WEFT_INLINE Index offset_of([[maybe_unused]] Index i, const Shape<H::rank>& strides) {
  Index offset = 0;
  for_each_below<H::rank>([&](Index axis) WEFT_INLINE_LAMBDA {
    offset += i / H::strides.data()[axis] % H::shape.data()[axis] * strides.data()[axis];
  });
  return offset;
}

/// The `Fixed` of node type `H` with the elements of some strided memory.
template <class H>
WEFT_INLINE auto gathered(const ValueOf<H>* first, const Shape<H::rank>& strides) {
  return tabulated<H>([&](Index i) WEFT_INLINE_LAMBDA { return first[offset_of<H>(i, strides)]; });
}

}  // namespace weft::inline WEFT_TARGET::detail
