#pragma once

#include <expr/nodes/fixed/elementwise.hpp>
#include <expr/nodes/statement/assign.hpp>

namespace weft::inline WEFT_TARGET::detail {

/// The elements of any node, broadcast to the extents of `H`.
template <class H, class N>
WEFT_INLINE H evaluated(const N& source) {
  H result;
  assign<true>(Memory<ValueOf<H>, H::rank>(H::shape, H::strides, result.elements), source);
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

}  // namespace weft::inline WEFT_TARGET::detail
