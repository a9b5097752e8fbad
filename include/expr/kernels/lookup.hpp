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

  WEFT_DEVICE bool holds(Index index) const {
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
      Index count = N;
      if constexpr (requires { reach.lanes.count; }) count = reach.lanes.count;
      // The call gets a copy, so that the rest of the formula can stay in registers.
      const Lookup copy = *this;
      return {
          {copy.batch<N>(from + B * reach.step(First, N * step), step, count, IntsBelow<N>())...}};
    }
  }

 private:
  WEFT_INLINE T element(const std::byte* index) const {
    return table[along.resolve(static_cast<Index>(load_element<I>(index))) * stride];
  }

  /// A processor's own gather is no faster than these loads.
  template <int N, int... Lane>
  [[gnu::noinline]] simd::BatchOf<T, N> batch(const std::byte* indices, Index step, Index count,
                                              Ints<Lane...> /*lanes*/) const {
    if (count == N && step == sizeof(I)) {
      const T elements[] = {element(indices + Lane * sizeof(I))...};
      return simd::load<T, N>(elements);
    }
    T elements[N] = {};
    for (const int lane : Below(count)) elements[lane] = element(indices + lane * step);
    return simd::load<T, N>(elements);
  }
};

}  // namespace weft::inline WEFT_TARGET::detail
