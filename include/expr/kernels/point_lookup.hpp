#pragma once

#include <expr/kernels/lookup.hpp>
#include <expr/kernels/states.hpp>

namespace weft::inline WEFT_TARGET::detail {

/// A gather inside a formula with an index for each axis of the table, as in `image(i, j + 1)`.
/// The indices are formulas too. A last input stands for the table, as in `Lookup`.
template <class T, class... Indices>
struct PointLookup {
  static constexpr int axes = sizeof...(Indices);
  static constexpr int inputs = Arguments<Indices...>::inputs + 1;
  static constexpr int width = largest(simd::lane_bytes<T>, Arguments<Indices...>::width);
  static constexpr int cost = Arguments<Indices...>::cost + 4 * axes + 4;

  const T* table;
  Shape<axes> strides;
  std::array<IndexedAxis, axes> along;
  Arguments<Indices...> indices;

  template <int N, int First, int... B>
  WEFT_INLINE auto at(const auto& cursor, const auto& reach, Ints<B...> batches) const {
    const auto gather = [&](const auto&... bundles) WEFT_INLINE_LAMBDA {
      const auto one = [&](int batch) WEFT_INLINE_LAMBDA {
        simd::Batch<Index, N> offsets(Index{0});
        int axis = 0;
        ((offsets = offsets + offsets_on(axis++, bundles.items[batch], reach.lanes)), ...);
        return elements_at(offsets, IntsBelow<N>());
      };
      return Bundle<simd::BatchOf<T, N>, sizeof...(B)>{{one(B)...}};
    };
    return indices.template pass<N, First>(gather, cursor, reach, batches);
  }

 private:
  /// An idle lane may hold any index, and gets 0.
  template <int N, class Lanes>
  WEFT_INLINE auto offsets_on(int axis, simd::Batch<Index, N> index, Lanes lanes) const {
    using Numbers = simd::Batch<Index, N>;
    using Unsigned = simd::Batch<std::uint64_t, N>;
    if constexpr (std::same_as<Lanes, simd::Partial>) {
      index = first_lanes_of(index, lanes.count, Numbers(Index{0}));
    }
    const Unsigned extent(static_cast<std::uint64_t>(along[axis].extent));
    if (simd::any_lane(simd::reinterpret<std::uint64_t>(index) >= extent)) [[unlikely]] {
      index = resolve_each(along[axis], index);
    }
    return index * Numbers(strides[axis]);
  }

  template <int N>
  [[gnu::noinline]] static simd::Batch<Index, N> resolve_each(IndexedAxis axis,
                                                              simd::Batch<Index, N> indices) {
    Index each[N];
    simd::store(each, indices);
    for (Index& index : each) index = axis.resolve(index);
    return simd::load<Index, N>(each);
  }

  template <int N, int... Lane>
  WEFT_INLINE auto elements_at(simd::Batch<Index, N> offsets, Ints<Lane...> /*lanes*/) const {
    // By way of memory, since taking the lanes out of a register is slower.
    alignas(sizeof offsets) Index each[N];
    simd::store(each, offsets);
    asm("" : "+m"(each));
    const T elements[] = {table[each[Lane]]...};
    return simd::load<T, N>(elements);
  }
};

}  // namespace weft::inline WEFT_TARGET::detail
