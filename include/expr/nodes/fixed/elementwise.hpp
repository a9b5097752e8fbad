#pragma once

#include <expr/nodes/fixed/held.hpp>

namespace weft::inline WEFT_TARGET::detail {

/// The shape that nodes of known extents broadcast to, and whether they do.
template <class... Nodes>
struct Broadcast {
  static constexpr int rank = largest(Nodes::rank...);

  /// The extent of `N` on one of our axes.
  template <class N>
  static constexpr Index extent_of(int axis) {
    return axis < rank - N::rank ? 1 : N::shape.data()[axis - (rank - N::rank)];
  }

  static constexpr Shape<rank> widest() {
    Shape<rank> all{};
    for (int axis = 0; axis < rank; ++axis) all.data()[axis] = largest(extent_of<Nodes>(axis)...);
    return all;
  }
  static constexpr Shape<rank> shape = widest();

  static constexpr bool fit() {
    for (int axis = 0; axis < rank; ++axis) {
      const Index wanted = shape.data()[axis];
      if ((... || (extent_of<Nodes>(axis) != 1 && extent_of<Nodes>(axis) != wanted))) return false;
    }
    return true;
  }
};

/// The strides of `N` when it is stretched to the shape of `H`.
template <class H, class N>
constexpr Shape<H::rank> strides_within() {
  Shape<H::rank> strides{};
  for (int back = 1; back <= std::min(H::rank, N::rank); ++back) {
    const int own = N::rank - back;
    if (N::shape.data()[own] != 1) strides.data()[H::rank - back] = N::strides.data()[own];
  }
  return strides;
}

/// One chunk of `node`, stretched to the shape of `H`.
template <class H, class N, class C>
WEFT_INLINE auto chunk_of(const N& node, [[maybe_unused]] Index row, [[maybe_unused]] C chunk) {
  using Batch = simd::BatchOf<ValueOf<N>, C::lanes>;
  if constexpr (is_scalar<N>) {
    return Batch(node.value);
  } else if constexpr (N::size == H::size) {
    return chunk.load(node.elements + row * H::columns);
  } else {
    constexpr auto strides = strides_within<H, N>();
    const auto* first = node.elements + offset_of<H>(row * H::columns, strides);
    if constexpr (N::columns == 1) {
      return Batch(*first);
    } else {
      return chunk.load(first);
    }
  }
}

/// `f` of the broadcast nodes, as a `Fixed` of `T`.
template <class T, class F, class... Nodes>
WEFT_INLINE auto map_held(const F& f, const Nodes&... nodes) {
  constexpr bool fit = Broadcast<Nodes...>::fit();
  static_assert(fit, "weft: these fixed extents cannot be broadcast together");
  using H = HeldBy<T, Broadcast<Nodes...>>;
  constexpr int width =
      largest(simd::lane_bytes<T>, width_of<F>, simd::lane_bytes<ValueOf<Nodes>>...);
  constexpr bool is_plain = Plain<F> && (... && MachineNumber<ValueOf<Nodes>>);
  typename H::Value result(NoValues{});
  if constexpr (fit) {
    H::Chunks::template generate<is_plain, width>(
        result.data(), [&]<class C>(Index row, C chunk) WEFT_INLINE_LAMBDA {
          return as_batch<T, C::lanes>(f(chunk_of<H>(nodes, row, chunk)...));
        });
  }
  return result;
}

}  // namespace weft::inline WEFT_TARGET::detail
