#pragma once

#include <expr/kernels/formula.hpp>
#include <expr/simd/lanewise.hpp>

// A row of known length is cut into chunks whose lengths are powers of two: 7 = 4 + 2 + 1. Each is
// loaded and stored whole, and always in the same way, so the compiler can keep it in a register.

namespace weft::inline WEFT_TARGET::detail {

/// `Count` elements of a row, from `column` on. If the batch has more lanes, they repeat in it.
template <int Count, int Lanes>
struct Chunk {
  static constexpr int count = Count, lanes = Lanes;
  Index column;

  template <class T>
  WEFT_INLINE simd::BatchOf<T, Lanes> load(const T* row) const {
    if constexpr (Count == 1) {
      return simd::BatchOf<T, Lanes>(row[column]);
    } else {
      return simd::part<Lanes, 0>(simd::load<T, Count>(row + column));
    }
  }

  template <class T>
  WEFT_INLINE void store(T* row, auto batch) const {
    if constexpr (Count == 1) {
      row[column] = batch[0];
    } else {
      simd::store(row + column, simd::part<Count, 0>(batch));
    }
  }
};

/// Calls `visit(i)` from `First` up to `End`, without a loop unless there are many.
template <Index End, Index First = 0>
WEFT_INLINE void for_each_below(const auto& visit) {
#pragma GCC unroll 16
  for (Index i = First; i < End; ++i) visit(i);
}

/// Calls `visit(chunk)` for the chunks of a row whose widest lane takes `Width` bytes. No batch is
/// narrower than 16 bytes, since compilers handle those badly.
template <Index Length, int Width, Index First = 0>
WEFT_INLINE void for_each_chunk(const auto& visit) {
  if constexpr (First < Length) {
    constexpr int count =
        std::min<Index>(std::bit_floor(std::size_t{Length - First}), simd::register_bytes / Width);
    constexpr Index chunks = (Length - First) / count;
    for_each_below<chunks>([&](Index i) WEFT_INLINE_LAMBDA {
      visit(Chunk<count, largest(count, 16 / Width)>{First + i * count});
    });
    for_each_chunk<Length, Width, First + chunks * count>(visit);
  }
}

/// Rows of `Columns` elements, `Size` in all.
template <class T, Index Size, Index Columns>
struct Chunked {
  /// Stores the batch `make(row, chunk)` in each chunk.
  template <int Width = simd::lane_bytes<T>>
  WEFT_INLINE static void generate(T* to, const auto& make) {
    for_each_below<Size / Columns>([&](Index row) WEFT_INLINE_LAMBDA {
      for_each_chunk<Columns, Width>([&](auto chunk) WEFT_INLINE_LAMBDA {
        chunk.store(to + row * Columns, make(row, chunk));
      });
    });
  }

  WEFT_INLINE static void copy(T* to, const T* from) {
    generate(to, [&](Index row, auto chunk)
                     WEFT_INLINE_LAMBDA { return chunk.load(from + row * Columns); });
  }

  /// Sets each element to `element(i)`, where `i` counts in row-major order. A chunk is put
  /// together in a register, because a load from several smaller stores would stall.
  WEFT_INLINE static void tabulate(T* to, const auto& element) {
    if constexpr (std::is_arithmetic_v<T> && sizeof(T) >= 4) {
      generate(to, [&]<class C>(Index row, C chunk) WEFT_INLINE_LAMBDA {
        return batch_from<C::count>(element, row * Columns + chunk.column, IntsBelow<C::lanes>());
      });
    } else {
      for_each_below<Size>([&](Index i) WEFT_INLINE_LAMBDA { to[i] = element(i); });
    }
  }

 private:
  template <int Count, int... I>
  WEFT_INLINE static auto batch_from(const auto& element, Index first, Ints<I...> /*lanes*/) {
    return simd::Batch<T, sizeof...(I)>(
        simd::Vector<T, sizeof...(I)>{element(first + I % Count)...});
  }
};

}  // namespace weft::inline WEFT_TARGET::detail
