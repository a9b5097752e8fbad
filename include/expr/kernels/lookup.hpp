#pragma once

#include <expr/core/shape.hpp>
#include <expr/kernels/formula.hpp>

namespace weft::inline WEFT_TARGET::detail {

/// The axis that some indices choose from.
struct IndexedAxis {
  const char* operation;
  int axis;
  Index extent;
  /// Whether negative indices count from the end.
  bool wraps;
  /// If not, an index that looks negative is a very large one.
  bool is_signed = wraps;

  WEFT_INLINE Index resolve(Index index) const {
    if (__builtin_expect(holds(index), true)) return index;
    if (index >= 0 || !wraps || !holds(index + extent))
      refuse(operation, index, axis, extent, is_signed);
    return index + extent;
  }

  WEFT_INLINE WEFT_DEVICE bool holds(Index index) const {
    return static_cast<std::uint64_t>(index) < static_cast<std::uint64_t>(extent);
  }

 private:
  [[noreturn, gnu::cold, gnu::noinline]] static void refuse(const char* operation, Index index,
                                                            int axis, Index extent,
                                                            bool is_signed) {
    if (is_signed) fail_index(operation, index, axis, extent);
    fail<IndexError>(operation, ": index ", static_cast<std::uint64_t>(index),
                     " is out of range for axis ", axis, " of extent ", extent);
  }
};

/// A gather inside a formula: the elements of a vector at indices of type `I`. Its first input is
/// the indices. The second stands for the table, which the kernel reads through `table` instead.
template <class T, class I>
struct Lookup {
  static constexpr int inputs = 2;
  static constexpr int width = largest(4, simd::lane_bytes<T>);
  static constexpr int cost = 4;

  const T* table;
  Index stride;
  IndexedAxis along;

  template <int N, int First, int... B>
  WEFT_INLINE Bundle<simd::BatchOf<T, N>, sizeof...(B)> at(const auto& cursor, const auto& reach,
                                                           Ints<B...> /*batches*/) const {
    const Index step = cursor.column[First];
    const std::byte* from = cursor.at[First] + reach.column * step;
    if constexpr (std::same_as<decltype(reach), const OneElement&>) {
      return {{simd::BatchOf<T, N>(element(from))}};
    } else {
      return {
          {batch<N>(from + B * reach.step(First, N * step), step, reach.lanes, IntsBelow<N>())...}};
    }
  }

 private:
  WEFT_INLINE T element(const std::byte* index) const {
    return table[along.resolve(static_cast<Index>(load_element<I>(index))) * stride];
  }

  /// Whether `N` contiguous indices are in range without counting from the end.
  template <int N>
  WEFT_INLINE bool holds_all(const std::byte* indices) const {
    constexpr int lanes = std::min<int>(N, simd::register_bytes / sizeof(Index));
    using Indices = simd::Batch<Index, lanes>;
    // An index is out of range if it is negative, or its distance from the last one is.
    Indices signs(Index{0});
    for (int i = 0; i < N; i += lanes) {
      const Indices some = simd::convert<Index>(simd::load<I, lanes>(indices + i * sizeof(I)));
      signs = signs | some | (Indices(along.extent - 1) - some);
    }
    return !simd::any_lane(signs < Indices(Index{0}));
  }

  /// A processor's own gather is slower than these loads.
  template <int N, int... Lane>
  WEFT_INLINE simd::BatchOf<T, N> batch(const std::byte* indices, Index step, simd::Whole /*all*/,
                                        Ints<Lane...> lanes) const {
    if (__builtin_expect(step == sizeof(I) && holds_all<N>(indices), true)) {
      // Or GCC would take the indices out of the batch, which is slower than loading them again.
      asm("" : "+r"(indices));
      const T elements[] = {
          table[static_cast<Index>(load_element<I>(indices + Lane * sizeof(I))) * stride]...};
      return simd::load<T, N>(elements);
    }
    return batch<N>(indices, step, simd::Partial{N}, lanes);
  }

  /// The call gets a copy, so that the rest of the formula can stay in registers.
  template <int N>
  WEFT_INLINE simd::BatchOf<T, N> batch(const std::byte* indices, Index step, simd::Partial some,
                                        auto /*lanes*/) const {
    return Lookup(*this).lane_by_lane<N>(indices, step, some.count);
  }

  template <int N>
  [[gnu::noinline]] simd::BatchOf<T, N> lane_by_lane(const std::byte* indices, Index step,
                                                     Index count) const {
    T elements[N] = {};
    for (const int lane : Below(count)) elements[lane] = element(indices + lane * step);
    return simd::load<T, N>(elements);
  }
};

}  // namespace weft::inline WEFT_TARGET::detail
