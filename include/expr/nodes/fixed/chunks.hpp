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
    } else if constexpr (std::floating_point<T>) {
      return simd::Batch<T, Lanes>(simd::extract<Lanes>(simd::load_typed<Count>(row + column)));
    } else {
      return simd::part<Lanes, 0>(simd::load<T, Count>(row + column));
    }
  }

  /// The batch of `element(0)`, `element(1)`, ... It is put together in a register if its type
  /// allows, because a load from several smaller stores would stall.
  template <class T>
  WEFT_INLINE static simd::BatchOf<T, Lanes> made_of(const auto& element) {
    return made_of<T>(element, IntsBelow<Lanes>());
  }

  template <class T, int... I>
  WEFT_INLINE static auto made_of(const auto& element, Ints<I...> /*lanes*/) {
    if constexpr (std::is_arithmetic_v<T> && !std::same_as<T, bool>) {
      return simd::Batch<T, Lanes>(simd::Vector<T, Lanes>{element(I % Count)...});
    } else {
      const T all[] = {element(I % Count)...};
      return simd::load<T, Lanes>(all);
    }
  }

  template <class T>
  WEFT_INLINE void store(T* row, auto batch) const {
    if constexpr (Count == 1) {
      row[column] = batch[0];
    } else if constexpr (std::floating_point<T>) {
      simd::store_typed(row + column, simd::extract<Count>(batch.lanes));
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
    generate(to, [&]<class C>(Index row, C chunk) WEFT_INLINE_LAMBDA {
      return Chunk<C::count, largest(C::count, 2)>{chunk.column}.load(from + row * Columns);
    });
  }

  /// Sets each element to `element(i)`, where `i` counts in row-major order.
  WEFT_INLINE static void tabulate(T* to, const auto& element) {
    generate(to, [&](Index row, auto chunk) WEFT_INLINE_LAMBDA {
      const Index first = row * Columns + chunk.column;
      return chunk.template made_of<T>([&](Index i)
                                           WEFT_INLINE_LAMBDA { return element(first + i); });
    });
  }
};

}  // namespace weft::inline WEFT_TARGET::detail
