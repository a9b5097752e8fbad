#pragma once

#include <expr/nodes/fixed/held.hpp>

// Transposes and joins of nodes whose extents are known.

namespace weft::inline WEFT_TARGET::detail {

/// The shape and strides of `N` with its last `Count` axes in reverse order.
template <class N, int Count>
struct Transposed {
  static constexpr Shape<N::rank> of(Shape<N::rank> axes) {
    std::reverse(axes.end() - Count, axes.end());
    return axes;
  }
  static constexpr Shape<N::rank> shape = of(N::shape), strides = of(N::strides);
};

/// A matrix of 4 x 4 floats whose rows are one chunk each.
template <class N>
inline constexpr bool is_four_registers = false;
template <std::floating_point T>
inline constexpr bool is_four_registers<Held<T, 4, 4>> = 4 * sizeof(T) <= simd::register_bytes;

template <int Count, class N>
WEFT_INLINE auto transpose_held(const N& node) {
  using T = ValueOf<N>;
  using H = HeldBy<T, Transposed<N, Count>>;
  if constexpr (Count == 2 && is_four_registers<N>) {
    simd::Vector<T, 4> rows[4];
    for_each_below<4>(
        [&](Index i) WEFT_INLINE_LAMBDA { rows[i] = simd::load_typed<4>(node.elements + 4 * i); });
    simd::transpose(rows);
    typename H::Value result(NoValues{});
    for_each_below<4>(
        [&](Index i) WEFT_INLINE_LAMBDA { simd::store_typed(result.data() + 4 * i, rows[i]); });
    return result;
  } else {
    return gathered<H>(node.elements, Transposed<N, Count>::strides);
  }
}

/// The shape of a concat, or with `Stacks` of a stack, and whether the pieces fit.
template <bool Stacks, int Axis, class First, class... Rest>
struct Joined {
  static constexpr int rank = First::rank + Stacks;
  static constexpr int axis = Axis < 0 ? Axis + rank : Axis;

  static constexpr Shape<rank> whole() {
    Shape<rank> all{};
    for (int i = 0, own = 0; i < rank; ++i) {
      all[i] = Stacks && i == axis ? 1 : First::shape.data()[own++];
    }
    all[axis] += (0 + ... + (Stacks ? 1 : Rest::shape.data()[axis]));
    return all;
  }
  static constexpr Shape<rank> shape = whole();

  static constexpr bool fit() {
    for (int i = 0; i < First::rank; ++i) {
      if ((Stacks || i != axis) && (... || (Rest::shape.data()[i] != First::shape.data()[i])))
        return false;
    }
    return true;
  }
};

/// Element `i` of a line that is made of line `line` of each piece, where each has `Lines` lines.
template <class T, Index Lines, class First, class... Rest>
WEFT_INLINE T joined_element(Index line, Index i, const First& first, const Rest&... rest) {
  constexpr Index length = First::size / Lines;
  if constexpr (sizeof...(Rest) > 0) {
    if (i >= length) return joined_element<T, Lines>(line, i - length, rest...);
  }
  return first.elements[line * length + i];
}

template <bool Stacks, int Axis, class First, class... Rest>
WEFT_INLINE auto join_held(const First& first, const Rest&... rest) {
  using Rule = Joined<Stacks, Axis, First, Rest...>;
  using H = HeldBy<ValueOf<First>, Rule>;
  static_assert(Rule::fit(), "weft: these fixed extents may differ only on the axis of a concat");
  constexpr Index length = H::shape[Rule::axis] * H::strides[Rule::axis];
  return tabulated<H>([&](Index i) WEFT_INLINE_LAMBDA {
    return joined_element<ValueOf<H>, H::size / length>(i / length, i % length, first, rest...);
  });
}

}  // namespace weft::inline WEFT_TARGET::detail
