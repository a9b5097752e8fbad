#pragma once

#include <expr/core/allocation.hpp>
#include <expr/engine/copy/permuting.hpp>
#include <expr/simd/transpose.hpp>

namespace weft::inline WEFT_TARGET::detail {

/// Copies rows of `Chunk` to `2 * Chunk` bytes, each as two moves that may overlap.
template <int Chunk>
void copy_short_rows(CopyBlock b, Index bytes) {
  if constexpr (Chunk > 1) {
    if (bytes < Chunk) return copy_short_rows<Chunk / 2>(b, bytes);
  }
  const Index last = bytes - Chunk;
  for (Index row = 0; row < b.rows; ++row, b.to += b.to_row, b.from += b.from_row) {
    std::memcpy(b.to, b.from, Chunk);
    std::memcpy(b.to + last, b.from + last, Chunk);
  }
}

[[gnu::noinline]] inline void copy_rows(CopyBlock b, Index bytes) {
  if (bytes <= 128) return copy_short_rows<64>(b, bytes);
  for (Index row = 0; row < b.rows; ++row, b.to += b.to_row, b.from += b.from_row) {
    std::memcpy(b.to, b.from, bytes);
  }
}

/// Transposes a large matrix of which one side has gaps, such as `transpose(a(_, range(_, _, 2)))`,
/// in two steps for each tile: one closes or opens the gaps, and one transposes in registers.
/// Element by element, each would cost a cache line. False if `b` is no such copy.
[[gnu::noinline]] inline bool transpose_with_gaps(const CopyBlock& b,
                                                  const ErasedElement& element) {
  constexpr Index side = tuning::gapped_tile, room = tuning::first_level_tile;
  const Index size = element.size;
  if (std::min(b.rows, b.columns) < side / 4 || b.rows * b.columns < 4 * side * side ||
      b.from_row == 0 || magnitude(b.from_row) > tuning::widest_gap ||
      magnitude(b.to_column) > tuning::widest_gap ||
      magnitude(b.from_column) < tuning::gapped_row_bytes ||
      (b.from_row == size && b.to_column == size)) {
    return false;
  }
  alignas(64) std::byte buffer[room];
  const Index height = std::min(side, room / side / size);
  for (Index row = 0; row < b.rows; row += height) {
    for (Index column = 0; column < b.columns; column += side) {
      const Index rows = std::min(height, b.rows - row),
                  columns = std::min(side, b.columns - column);
      std::byte* const to = b.to + row * b.to_row + column * b.to_column;
      const std::byte* const from = b.from + row * b.from_row + column * b.from_column;
      if (b.from_row != size) {
        element.copy({buffer, from, columns, rows, rows * size, size, b.from_column, b.from_row});
        element.copy({to, buffer, rows, columns, b.to_row, b.to_column, size, rows * size});
      } else {
        element.copy({buffer, from, rows, columns, columns * size, size, size, b.from_column});
        element.copy({to, buffer, rows, columns, b.to_row, b.to_column, columns * size, size});
      }
    }
  }
  return true;
}

template <Index Size>
WEFT_OUT_OF_LINE void copy_block(const CopyBlock& b);

/// The copies that depend on the element's size. Source and destination never overlap, so a last
/// vector may redo elements of the one before, and no loop needs a scalar tail.
template <Index Size>
class Packer {
 public:
  static void copy(const CopyBlock& b) {
    const bool dense_rows = b.to_column == Size;
    if constexpr (is_word) {
      const bool transposes = dense_rows && b.from_row == Size && magnitude(b.from_column) > Size;
      // Squares of only a few bytes are slower than a permutation.
      const bool thin = permutes(Size) && Size < 4 && std::min(b.rows, b.columns) < 8;
      if (transposes && (channels(b) || (!thin && squares<lanes>(b)))) return;
    }
    if (is_word && transpose_with_gaps(b, {Size, copy_block<Size>})) return;
    if constexpr (Size <= 16 && permutes(Size)) {
      const bool gaps = !dense_rows || magnitude(b.from_column) > Size;
      const bool narrow = b.to_row + b.columns * Size <= simd::register_bytes;
      if ((gaps || narrow) && copy_by_permutation<word_in(Size)>(b, Size)) return;
    }
    if (dense_rows && b.from_column == Size) return copy_rows(b, b.columns * Size);
    if constexpr (is_word) {
      if (dense_rows && b.from_column == 0) return repeat<full>(b);
      if (dense_rows && b.from_column == -Size && b.columns >= lanes) return reverse(b);
    }
    one_by_one(b);
  }

 private:
  static constexpr bool is_word = Size == 1 || Size == 2 || Size == 4 || Size == 8;
  static constexpr int full = is_word ? simd::register_bytes / Size : 1;
  /// Small elements shuffle well only within 16 bytes.
  static constexpr int lanes = Size < 4 ? 16 / Size : full;
  using Word = UnsignedOfSize<Size>;

  template <int N>
  static auto load(const std::byte* from) {
    return simd::load_vector<simd::Vector<Word, N>>(from, simd::Whole{});
  }
  static void store(std::byte* to, auto v) { simd::store_vector(to, v, simd::Whole{}); }

  /// Calls `f` at 0, N, 2N, ... and last at `count - N`.
  template <int N>
  [[gnu::always_inline]] static void in_steps(Index count, auto f) {
    for (Index i = 0; i < count; i += N) f(std::min(i, count - N));
  }

  static void one_by_one(CopyBlock b) {
    if (b.columns < tuning::short_loop && b.rows > b.columns) {
      b = {b.to, b.from, b.columns, b.rows, b.to_column, b.to_row, b.from_column, b.from_row};
    }
    // With each element on a cache line of its own, the wait for those lines is all that counts.
    const bool gathers = magnitude(b.from_column) > magnitude(b.to_column);
    const Index far_stride = gathers ? b.from_column : b.to_column;
    const bool sparse =
        magnitude(far_stride) >= cache_line && b.columns >= 2 * tuning::far_elements_ahead;
    for (Index row = 0; row < b.rows; ++row) {
      std::byte* to = b.to + row * b.to_row;
      const std::byte* from = b.from + row * b.from_row;
      const std::byte* far = (gathers ? from : to) + tuning::far_elements_ahead * far_stride;
#pragma GCC unroll 4
      for (Index i = 0; i < b.columns; ++i) {
        if (sparse) __builtin_prefetch(far + i * far_stride);
        std::memcpy(to + i * b.to_column, from + i * b.from_column, Size);
      }
    }
  }

  template <int N>
  static void repeat(CopyBlock b) {
    if constexpr (N > 1) {
      if (b.columns < N) return repeat<N / 2>(b);
    }
    const Index last = (b.columns - N) * Size;
    for (Index row = 0; row < b.rows; ++row, b.to += b.to_row, b.from += b.from_row) {
      const auto value = simd::Vector<Word, N>{} + load<1>(b.from)[0];
      for (Index at = 0; at < last; at += N * Size) store(b.to + at, value);
      store(b.to + last, value);
    }
  }

  static void reverse(CopyBlock b) {
    for (Index row = 0; row < b.rows; ++row, b.to += b.to_row, b.from += b.from_row) {
      in_steps<lanes>(b.columns, [&](Index i) {
        store(b.to + i * Size, simd::reversed(load<lanes>(b.from - (i + lanes - 1) * Size)));
      });
    }
  }

  /// Transposes in the largest squares that fit; false if none does.
  template <int N>
  static bool squares(CopyBlock b) {
    if (b.rows < N || b.columns < N) {
      if constexpr (N > 4) return squares<N / 2>(b);
      return false;
    }
    // The inner loop runs along the rows of one side, and down the columns of the other. The side
    // whose rows are further apart gets the rows; the other is usually scratch, and in cache. A
    // source too large for the cache gets them too, unless the destination's rows are a multiple of
    // 2 KiB apart, when a column of stores would share one cache set.
    const bool far = b.columns * magnitude(b.from_column) >= tuning::uncached_bytes;
    bool by_rows =
        2 * magnitude(b.to_row) >= magnitude(b.from_column) && (!far || b.to_row % 2048 == 0);
    // A side of two squares goes inside, or 9 rows would cost two passes over all the columns.
    if (const Index outer = by_rows ? b.rows : b.columns; outer > N && outer <= 2 * N) {
      by_rows = !by_rows;
    }
    const Index pitch = by_rows ? b.to_row : b.from_column;
    const bool prefetches =
        (by_rows ? b.rows : b.columns) * magnitude(pitch) >= tuning::uncached_bytes;
    in_steps<N>(by_rows ? b.rows : b.columns, [&](Index outer) {
      in_steps<N>(by_rows ? b.columns : b.rows, [&](Index inner) {
        const Index row = by_rows ? outer : inner;
        const Index column = by_rows ? inner : outer;
        const std::byte* from = b.from + row * Size + column * b.from_column;
        std::byte* to = b.to + row * b.to_row + column * Size;
        if (prefetches && inner * Size % 64 < N * Size) {
          for (int i = N; i < 2 * N; ++i)
            __builtin_prefetch((by_rows ? to : from) + i * pitch, 0, 2);
        }
        simd::Vector<Word, N> square[N];
#pragma GCC unroll 16
        for (int i = 0; i < N; ++i, from += b.from_column) square[i] = load<N>(from);
        simd::transpose(square);
#pragma GCC unroll 16
        for (int i = 0; i < N; ++i, to += b.to_row) store(to, square[i]);
      });
    });
    return true;
  }

  /// Transposes between `K` planes and `K` interleaved channels; false if `b` is no such copy.
  template <int K = 2>
  static bool channels(const CopyBlock& b) {
    constexpr Index bytes = lanes * Size;
    if (b.rows == K && b.from_column == K * Size && b.columns >= lanes) {
      regroup<false, K>({b.to, b.from, K, b.columns, b.to_row, Size, bytes, K * Size});
    } else if (b.columns == K && b.to_row == K * Size && b.rows >= lanes) {
      regroup<true, K>({b.to, b.from, K, b.rows, bytes, K * Size, b.from_column, Size});
    } else {
      if constexpr (K < 4) return channels<K + 1>(b);
      return false;
    }
    return true;
  }

  /// A step moves `K` vectors, `from_row` and `to_row` apart, which hold `lanes` pixels. A column
  /// of `b` is one pixel.
  template <bool Merge, int K>
  [[gnu::always_inline]] static void regroup(CopyBlock b) {
    in_steps<lanes>(b.columns, [&](Index at) {
      const std::byte* from = b.from + at * b.from_column;
      simd::Vector<Word, lanes> v[K];
#pragma GCC unroll 4
      for (int i = 0; i < K; ++i) {
        if (i * lanes * Size % 64 == 0 || Merge) __builtin_prefetch(from + i * b.from_row + 4096);
        v[i] = load<lanes>(from + i * b.from_row);
      }
      simd::regroup<Merge>(v);
#pragma GCC unroll 4
      for (int i = 0; i < K; ++i) store(b.to + at * b.to_column + i * b.to_row, v[i]);
    });
  }
};

template <Index Size>
void copy_block(const CopyBlock& b) {
  // A view may be assigned to itself, and a permutation would overwrite what it has yet to read.
  if (b.to == b.from && b.to_row == b.from_row && b.to_column == b.from_column) return;
  Packer<Size>::copy(b);
}

template <Index Size>
inline constexpr ErasedElement erased_of_size{Size, copy_block<Size>};

template <class T>
inline constexpr const ErasedElement& erased = erased_of_size<sizeof(T)>;

}  // namespace weft::inline WEFT_TARGET::detail
