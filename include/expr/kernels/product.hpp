#pragma once

#include <expr/core/allocation.hpp>
#include <expr/core/strided.hpp>
#include <expr/core/tuning.hpp>
#include <expr/kernels/cursor.hpp>
#include <expr/simd/floating.hpp>

// The innermost loops of a matrix product. Each keeps a tile of sums in registers.

namespace weft::inline WEFT_TARGET::detail {

/// `out = factor * left * right`, or `+=`, for a few rows or a few columns. Strides are in bytes.
struct Tile {
  Index rows, columns, depth;
  /// Element (i, k) is at `left + row_steps[i] * left_row + depth_steps[k] * left_depth`. The steps
  /// are 0, 1, 2, ... for a matrix, and tables of offsets for the windows of an image.
  const std::byte* left;
  const Index *row_steps, *depth_steps;
  Index left_row, left_depth;
  /// One of its axes is contiguous, and this is the stride of the other.
  const std::byte* right;
  Index right_stride;
  /// How far beyond each load of `right` to prefetch, or 0.
  Index ahead;
  std::byte* out;
  Index out_row, out_column;
  /// Null for 1.
  const void* factor;
  bool accumulates;
  /// If not null, the sums go on from these, which lie `start_row` apart.
  const std::byte* start;
  Index start_row;
};

using TileKernel = void (*)(const Tile&);

/// The kernels that sum in one type. The right operand may be narrower, and is widened as it is
/// loaded.
struct ProductKernels {
  Index size, right_size;
  Index lanes;
  /// The most columns of a tile.
  Index width;
  /// For right operands with contiguous rows: by height (1, 2, 4 or 6) and by batches (1 to 4).
  /// Those that another would match in speed are null.
  TileKernel broadcasts[4][4];
  /// For right operands with contiguous columns, and left ones with contiguous rows.
  TileKernel dots;
  /// For `out_column` products side by side. Each array is row-major, and each of its elements is a
  /// run of `out_row` bytes, with a number for each product.
  TileKernel stacks;
  /// Adds the contiguous `right` to one row of `out`.
  TileKernel add;
};

template <class T, class Right>
class ProductLoops {
 public:
  static constexpr ProductKernels kernels() {
    ProductKernels all{size, sizeof(Right), lanes, widest * lanes, {}, dots, stacks, add};
    all.broadcasts[1][widest - 1] = broadcasts<2, widest>;
    [&]<int... I>(Ints<I...> /*batches*/) {
      ((all.broadcasts[0][I] = broadcasts<1, I + 1>, all.broadcasts[2][I] = broadcasts<4, I + 1>),
       ...);
      // A narrow operand only ever meets a few rows.
      if constexpr (std::same_as<T, Right>) ((all.broadcasts[3][I] = broadcasts<6, I + 1>), ...);
    }
    (IntsBelow<widest>());
    return all;
  }

 private:
  static constexpr Index size = sizeof(T);
  static constexpr int lanes = simd::register_bytes / simd::lane_bytes<T>;
  /// Six rows of this many batches fill three quarters of the registers.
  static constexpr int widest = simd::registers / (Complex<T> ? 16 : 8);
  using Batch = simd::Batch<T, lanes>;

  static Batch mul_add(Batch a, Batch b, Batch c) {
    if constexpr (Complex<T>) {
      return {simd::mul_add(-a.im, b.im, simd::mul_add(a.re, b.re, c.re)),
              simd::mul_add(a.im, b.re, simd::mul_add(a.re, b.im, c.im))};
    } else if constexpr (Integer<T>) {
      return a * b + c;
    } else {
      return simd::mul_add(a, b, c);
    }
  }

  /// Batch `w` of a row of `Batches`, the last of which may be partial.
  template <class Stored, int Batches>
  static Batch load(const std::byte* row, int w, simd::Partial last) {
    row += w * lanes * Index{sizeof(Stored)};
    return simd::convert<T>(w + 1 < Batches ? simd::load<Stored, lanes>(row)
                                            : simd::load<Stored, lanes>(row, last));
  }

  /// `x` in a register. GCC would load it again for each product that it is in.
  static Batch held(Batch x) {
    if constexpr (!Complex<T>) x.lanes = simd::opaque(x.lanes);
    return x;
  }

  static Batch factor(const Tile& t) { return Batch(*static_cast<const T*>(t.factor)); }

  /// Each step loads a row of `right`, and multiplies it by one number from each row of `left`. So
  /// every sum is a chain in the order of depth, whatever tile it is in. A last tile that has too
  /// few rows repeats one.
  template <int Rows, int Batches>
  [[gnu::flatten]] static void broadcasts(const Tile& t) {
    constexpr int count = Rows * Batches;
    const simd::Partial last{t.columns - (Batches - 1) * lanes};
    for (Index first = 0; first < (Rows > 2 ? t.rows : 1); first += Rows) {
      const auto row = [&](int i) {
        return Rows <= 2 ? i : i == 0 ? first : std::min(first + i, t.rows - 1);
      };
      const std::byte* left[Rows];
      Batch sums[count];
#pragma GCC unroll 8
      for (int i = 0; i < Rows; ++i) left[i] = t.left + t.row_steps[row(i)] * t.left_row;
#pragma GCC unroll 32
      for (int s = 0; s < count; ++s) sums[s] = Batch(T{});
      if (t.start != nullptr) {
#pragma GCC unroll 32
        for (int s = 0; s < count; ++s) {
          sums[s] = load<T, Batches>(t.start + row(s / Batches) * t.start_row, s % Batches, last);
        }
      }
      const std::byte* right = t.right;
      for (Index k = 0; k < t.depth; opaque_add(k, 1), right += t.right_stride) {
        const Index offset = t.depth_steps[k] * t.left_depth;
        Batch across[Batches];
#pragma GCC unroll 4
        for (int w = 0; w < Batches; ++w) {
          constexpr Index bytes = lanes * sizeof(Right);
          if (Batches == widest && w * bytes % cache_line == 0)
            __builtin_prefetch(moved_by(right, t.ahead + w * bytes));
          across[w] = held(load<Right, Batches>(right, w, last));
        }
#pragma GCC unroll 8
        for (int i = 0; i < Rows; ++i) {
          const Batch number(load_element<T>(left[i] + offset));
#pragma GCC unroll 4
          for (int w = 0; w < Batches; ++w) {
            sums[i * Batches + w] = mul_add(number, across[w], sums[i * Batches + w]);
          }
        }
      }
      std::byte* out[Rows];
#pragma GCC unroll 8
      for (int i = 0; i < Rows; ++i) out[i] = t.out + row(i) * t.out_row;
      finish<Batches>(t, sums, out, last);
    }
  }

  /// Everything is loaded before anything is stored, since two rows may be the same.
  template <int Batches, int Count>
  static void finish(const Tile& t, Batch (&sums)[Count], std::byte* const* out,
                     simd::Partial last) {
    if (t.factor != nullptr) {
#pragma GCC unroll 32
      for (int s = 0; s < Count; ++s) sums[s] = sums[s] * factor(t);
    }
    if (t.accumulates) {
#pragma GCC unroll 32
      for (int s = 0; s < Count; ++s) {
        sums[s] = sums[s] + load<T, Batches>(out[s / Batches], s % Batches, last);
      }
    }
#pragma GCC unroll 32
    for (int s = 0; s < Count; ++s) {
      std::byte* const to = out[s / Batches] + s % Batches * lanes * size;
      (s + 1) % Batches != 0 ? simd::store(to, sums[s]) : simd::store(to, sums[s], last);
    }
  }

  /// Asks for the next columns in the order of their addresses, which memory serves fastest.
  struct Prefetcher {
    const std::byte *at, *end;
    Index length, stride;
    /// In sixteenths of the speed at which they are read, since they may be read several times.
    Index pace;

    template <Index Bytes>
    void advance() {
#pragma GCC unroll 16
      for (Index line = 0; line < Bytes; line += cache_line) __builtin_prefetch(moved_by(at, line));
      at = moved_by(at, Bytes / 16 * pace);
      if (at >= end) at = moved_by(at, stride - length), end = moved_by(end, stride);
    }
  };

  /// Lanes lie along the depth, so each operand is read once, in order.
  static void dots(const Tile& t) {
    constexpr int most = 4 * widest;
    const Index length = t.depth * Index{sizeof(Right)},
                pace = t.rows <= 4 ? 16 : 16U / static_cast<unsigned>((t.rows + 3) / 4);
    for (Index j = 0; j < t.columns; j += 8) {
      const std::byte* const soon = moved_by(t.right, j * t.right_stride + t.ahead);
      Prefetcher next{soon, moved_by(soon, length), length, t.right_stride, pace};
      Index i = 0;
      for (; i + 2 < t.rows; i += 4) dots<4, most / 4>(t, i, j, next);
      if (i + 2 == t.rows) dots<2, most / 2>(t, i, j, next);
      if (i + 1 == t.rows) dots<1, std::min(most, 8)>(t, i, j, next);
    }
  }

  /// Some rows of up to 8 columns.
  template <int Rows, int Columns>
  [[gnu::noinline, gnu::flatten]] static void dots(const Tile& t, Index top, Index from,
                                                   Prefetcher& shared) {
    constexpr int count = Rows * Columns;
    constexpr Index bytes = Columns * lanes * sizeof(Right);
    Prefetcher next = shared;
    const std::byte *left[Rows], *right[Columns];
#pragma GCC unroll 4
    for (int i = 0; i < Rows; ++i) left[i] = t.left + std::min(top + i, t.rows - 1) * t.left_row;
    for (Index first = from; first < std::min(from + 8, t.columns); first += Columns) {
#pragma GCC unroll 8
      for (int j = 0; j < Columns; ++j) {
        right[j] = t.right + std::min(first + j, t.columns - 1) * t.right_stride;
      }
      Batch sums[count];
#pragma GCC unroll 16
      for (int s = 0; s < count; ++s) sums[s] = Batch(T{});
      const auto step = [&](Index k, auto covered) {
        if (t.ahead != 0) next.template advance<bytes>();
        Batch down[Rows];
#pragma GCC unroll 4
        for (int i = 0; i < Rows; ++i)
          down[i] = held(simd::load<T, lanes>(left[i] + k * size, covered));
#pragma GCC unroll 8
        for (int j = 0; j < Columns; ++j) {
          const Batch across = held(simd::convert<T>(
              simd::load<Right, lanes>(right[j] + k * Index{sizeof(Right)}, covered)));
#pragma GCC unroll 4
          for (int i = 0; i < Rows; ++i) {
            sums[i * Columns + j] = mul_add(down[i], across, sums[i * Columns + j]);
          }
        }
      };
      Index k = 0;
      for (; k + lanes <= t.depth; opaque_add(k, lanes)) step(k, simd::Whole{});
      if (k < t.depth) step(k, simd::Partial{t.depth - k});
      const Index columns = std::min<Index>(Columns, t.columns - first);
      std::byte* const out = t.out + top * t.out_row + first * t.out_column;
      T totals[std::max(count, lanes)];
      total<count, lanes>(t, sums, totals);
      for (Index i = 0; i < std::min<Index>(Rows, t.rows - top); opaque_add(i, 1)) {
        write_row(t, out + i * t.out_row, totals + i * Columns, columns);
      }
    }
    shared.at = next.at, shared.end = next.end;
  }

  /// Adds neighbouring lanes until each sum, which has `Spread` of them, has one. From (a b c d)
  /// and (e f g h), a step makes (a+b c+d e+f g+h).
  template <int Count, int Spread>
  static void total(const Tile& t, const Batch* sums, T* totals) {
    if constexpr (Spread == 1) {
#pragma GCC unroll 16
      for (Index s = 0; s < Count; ++s) {
        simd::store(totals + s * lanes, t.factor != nullptr ? sums[s] * factor(t) : sums[s]);
      }
    } else {
      Batch fewer[(Count + 1) / 2];
#pragma GCC unroll 8
      for (int s = 0; s < Count; s += 2) {
        const Batch a = sums[s], b = sums[std::min(s + 1, Count - 1)];
        fewer[s / 2] = simd::shuffle<lanes, simd::every_other<0>>(a, b) +
                       simd::shuffle<lanes, simd::every_other<1>>(a, b);
      }
      total<(Count + 1) / 2, Spread / 2>(t, fewer, totals);
    }
  }

  static void write_row(const Tile& t, std::byte* to, const T* from, Index count) {
    const Index step = t.out_column;
    const bool accumulates = t.accumulates;
    // Up to 8 sums of a dot product are often neighbours in `out` too.
    constexpr int few = std::min(lanes, 8);
    Index j = 0;
    for (; step == size && j + few <= count; opaque_add(j, few), to += few * size) {
      const auto sums = simd::load<T, few>(from + j);
      simd::store(to, accumulates ? simd::load<T, few>(to) + sums : sums);
    }
    for (; j < count; opaque_add(j, 1), to += step) {
      store_element<T>(to, accumulates ? load_element<T>(to) + from[j] : from[j]);
    }
  }

  static void add(const Tile& t) {
    write_row(t, t.out, reinterpret_cast<const T*>(t.right), t.columns);
  }

  [[gnu::flatten]] static void stacks(const Tile& given) {
    const Tile t = given;
    for (Index at = 0; at < t.out_column; at += lanes) {
      const simd::Partial last{std::min<Index>(lanes, t.out_column - at)};
      const auto element = [&](auto* array, Index number) {
        return array + number * t.out_row + at * size;
      };
      for (Index i = 0; i < t.rows; opaque_add(i, 1)) {
        for (Index j = 0; j < t.columns; opaque_add(j, 1)) {
          Batch sum[] = {Batch(T{})};
          for (Index k = 0; k < t.depth; opaque_add(k, 1)) {
            sum[0] = mul_add(load<T, 1>(element(t.left, i * t.depth + k), 0, last),
                             load<T, 1>(element(t.right, k * t.columns + j), 0, last), sum[0]);
          }
          std::byte* const out[] = {element(t.out, i * t.columns + j)};
          finish<1>(t, sum, out, last);
        }
      }
    }
  }
};

/// Unsigned arithmetic gives the bits that signed integers would if they wrapped.
template <class T>
using Wrapping =
    typename std::conditional_t<Integer<T>, std::make_unsigned<T>, std::type_identity<T>>::type;

template <class T, class Right = Wrapping<T>>
inline constexpr ProductKernels product_kernels = ProductLoops<Wrapping<T>, Right>::kernels();

}  // namespace weft::inline WEFT_TARGET::detail
