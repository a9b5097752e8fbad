#pragma once

#include <expr/core/tuple.hpp>
#include <expr/kernels/cursor.hpp>
#include <expr/kernels/tile.hpp>
#include <expr/simd/complex.hpp>
#include <expr/simd/floating.hpp>

// The innermost loops of a matrix product. Each keeps a tile of sums in registers.

namespace weft::inline WEFT_TARGET::detail {

template <class T, class Right, bool Scaled = false>
class ProductLoops {
 public:
  static constexpr ProductKernels kernels() {
    ProductKernels all{size, sizeof(Right), lanes,   widest * lanes, height(1),
                       {},   dots,          nullptr, nullptr,        add};
    if constexpr (std::same_as<T, Right>)
      all.stacks = stacks, all.lanewise = broadcasts<9, 1, true>;
    all.broadcasts[1][widest - 1] = broadcasts<2, widest>;
    [&]<int... I>(Ints<I...> /*batches*/) {
      ((all.broadcasts[0][I] = broadcasts<1, I + 1>, all.broadcasts[2][I] = broadcasts<4, I + 1>),
       ...);
      // A narrow operand only ever meets a few rows.
      if constexpr (std::same_as<T, Right>)
        ((all.broadcasts[3][I] = broadcasts<height(I + 1), I + 1>), ...);
    }
    (IntsBelow<widest>());
    return all;
  }

 private:
  static constexpr Index size = sizeof(T);
  static constexpr int lanes = simd::register_bytes / simd::lane_bytes<T>;
  /// Six rows of this many batches fill three quarters of the registers.
  static constexpr int widest = simd::registers / (Complex<T> ? 16 : 8);
  /// It takes eight sums to keep the multipliers busy, since each must wait for its last term.
  static constexpr int height(int batches) { return batches == 1 && !Complex<T> ? 8 : 6; }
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

  /// Adds `down(i) * across[j]` to each sum of a tile.
  template <int Rows, int Columns>
  static void add_products(Batch* sums, Batch (&across)[Columns], const auto& down) {
#pragma GCC unroll 8
    for (int j = 0; j < Columns && Rows > 1; ++j) across[j] = held(across[j]);
#pragma GCC unroll 16
    for (int i = 0; i < Rows; ++i) {
      const Batch left = down(i);
#pragma GCC unroll 8
      for (int j = 0; j < Columns; ++j)
        sums[i * Columns + j] = mul_add(left, across[j], sums[i * Columns + j]);
    }
  }

  static Batch factor(const Tile& t) { return Batch(*static_cast<const T*>(t.factor)); }

  /// The scales of a panel of the right operand, which starts at `top`.
  template <int Batches>
  class PanelScales {
   public:
    PanelScales(const Tile& t, const std::byte* top) {
      if constexpr (Scaled) {
        const BlockScales& all = *t.scales;
        const Index at = (top - all.first) / Index{sizeof(Right)};
        row_ = at / all.columns, pitch_ = (all.columns >> all.across) * size, down_ = all.down;
        by_runs_ = all.across > 0;
#pragma GCC unroll 4
        for (Index w = 0; w < Batches; ++w)
          first_[w] = bytes_at(all.values) + ((at % all.columns + w * lanes) >> all.across) * size;
      }
    }

    /// Scales the batches of row `k`.
    void apply(Batch (&across)[Batches], Index k, simd::Partial last) const {
      const Index row = ((row_ + k) >> down_) * pitch_;
      if (by_runs_) {
        prefetch<cache_line>(moved_by(first_[0], row + 2 * cache_line));
#pragma GCC unroll 4
        for (int w = 0; w < Batches; ++w)
          across[w] = across[w] * Batch(load_element<T>(first_[w] + row));
      } else {
        prefetch<Batches * lanes * size>(moved_by(first_[0], row + 16 * cache_line));
#pragma GCC unroll 4
        for (int w = 0; w < Batches; ++w)
          across[w] = across[w] * load<T, Batches>(first_[0] + row, w, last);
      }
    }

   private:
    const std::byte* first_[Batches];
    Index row_, pitch_;
    int down_;
    bool by_runs_;
  };

  /// Each step loads a row of `right`, and multiplies it by one number from each row of `left`. So
  /// every sum is a chain in the order of depth, whatever tile it is in. A last tile that has too
  /// few rows repeats one. If `Lanewise`, that number is a batch, so each lane has its own product.
  template <int Rows, int Batches, bool Lanewise = false>
  [[gnu::flatten]] static void broadcasts(const Tile& t) {
    constexpr int count = Rows * Batches;
    const simd::Partial last{Lanewise ? lanes : t.columns - (Batches - 1) * lanes};
    const bool prefetches = t.prefetches;
    constexpr Index lines_ahead = Rows == 1 && sizeof(Right) < size && !Scaled
                                      ? 2 * tuning::product_lines_ahead
                                      : tuning::product_lines_ahead;
    for (Index first = 0; first < (Rows != 2 ? t.rows : 1); first += Rows) {
      const auto row = [&](int i) {
        return Rows == 2 ? i : i == 0 ? first : std::min(first + i, t.rows - 1);
      };
      const std::byte* const top = t.right + (Rows == 1 ? first * t.right_apart : 0);
      [[maybe_unused]] const PanelScales<Batches> scales(t, top);
      const std::byte* left[Rows];
      Batch sums[count];
#pragma GCC unroll 16
      for (int i = 0; i < Rows; ++i)
        left[i] = t.left + t.row_steps[Rows == 1 ? 0 : row(i)] * t.left_row;
#pragma GCC unroll 32
      for (int s = 0; s < count; ++s) sums[s] = Batch(T{});
      if (t.start != nullptr) {
#pragma GCC unroll 32
        for (int s = 0; s < count; ++s) {
          sums[s] = load<T, Batches>(t.start + row(s / Batches) * t.start_row, s % Batches, last);
        }
      }
      for (int i = 0; i < Rows && Batches == widest && t.accumulates; opaque_add(i, 1)) {
        prefetch<Batches * lanes * size>(t.out + row(i) * t.out_row);
      }
      const auto step = [&](Index k, Index offset, const std::byte* right) {
        if (Batches == widest && prefetches)
          prefetch<Batches * lanes * sizeof(Right)>(moved_by(right, lines_ahead * cache_line));
        Batch across[Batches];
#pragma GCC unroll 4
        for (int w = 0; w < Batches; ++w) {
          across[w] = load<Right, Batches>(right, w, last);
        }
        if constexpr (Scaled) scales.apply(across, k, last);
        add_products<Rows>(sums, across, [&](int i) {
          if constexpr (Lanewise)
            return simd::load<T, lanes>(left[i] + offset);
          else
            return Batch(load_element<T>(left[i] + offset));
        });
      };
      if constexpr (Lanewise) {
        for (Index k = 0; k < t.depth; opaque_add(k, 1))
          step(k, t.depth_steps[k], top + k * lanes * size);
      } else if (!Scaled && Batches < widest && t.depth_steps == t.right_steps) {
        // A narrow tile would notice the loads from tables that only count.
        const Index down = t.left_depth, stride = t.right_stride;
        const std::byte* right = top;
        for (Index k = t.depth, offset = 0; k > 0;
             opaque_add(k, -1), opaque_add(offset, down), right += stride)
          step(0, offset, right);
      } else {
        for (Index k = 0; k < t.depth; opaque_add(k, 1))
          step(k, t.depth_steps[k] * t.left_depth, top + t.right_steps[k] * t.right_stride);
      }
      std::byte* out[Rows];
#pragma GCC unroll 16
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
      using Last =
          std::conditional_t<Count == Batches && !Complex<T>, simd::InPieces, simd::Partial>;
      (s + 1) % Batches != 0 ? simd::store(to, sums[s]) : simd::store(to, sums[s], Last{last});
    }
  }

  /// Lanes lie along the depth, so each operand is read once, in order.
  static void dots(const Tile& t) {
    // Many columns at once share the cost of adding up lanes, but memory serves a few faster.
    if (t.rows == 1) return t.prefetches ? dots<1, 2>(t) : dots<1, 2 * widest>(t);
    if (t.rows == 2) return dots<2, widest>(t);
    dots<6, widest>(t);
  }

  template <int Rows, int Columns>
  [[gnu::noinline, gnu::flatten]] static void dots(const Tile& t) {
    const Index length = t.depth * Index{sizeof(Right)};
    const Index pace = Rows < 6 ? 16 : 16U / static_cast<unsigned>((t.rows + 5) / 6);
    const Index by_sixes = t.rows - rows_by_fours(t.rows);
    for (Index j = 0; j < t.columns; j += Columns) {
      const std::byte* const soon = moved_by(t.right, (j + 4) * t.right_stride);
      ColumnPrefetcher next{soon, moved_by(soon, length), length, t.right_stride, pace};
      if constexpr (Rows < 6) {
        dot_tile<Rows, Columns>(t, 0, j, next);
      } else {
        Index i = 0;
        for (; i < by_sixes; opaque_add(i, 6)) dot_tile<6, Columns>(t, i, j, next);
        for (; i < t.rows; opaque_add(i, 4)) dot_tile<4, Columns>(t, i, j, next);
      }
    }
  }

  template <int Rows, int Columns>
  static void dot_tile(const Tile& t, Index top, Index first, ColumnPrefetcher& next) {
    constexpr int count = Rows * Columns;
    const Index rows = Rows <= 2 ? Rows : std::min<Index>(Rows, t.rows - top);
    const Index columns = std::min<Index>(Columns, t.columns - first);
    const std::byte *left[Rows], *right[Columns];
#pragma GCC unroll 8
    for (int i = 0; i < Rows; ++i)
      left[i] = t.left + (top + std::min<Index>(i, rows - 1)) * t.left_row;
    right[0] = t.right + first * t.right_stride;
#pragma GCC unroll 8
    for (int j = 1; j < Columns; ++j) right[j] = right[j - 1] + (j < columns ? t.right_stride : 0);
    Batch sums[count];
#pragma GCC unroll 32
    for (int s = 0; s < count; ++s) sums[s] = Batch(T{});
    const BlockScales scales = Scaled ? *t.scales : BlockScales{};
    const auto step = [&](Index k, auto covered) {
      // Many rows of `left` fill the first-level cache.
      if (t.prefetches) next.advance<Columns * lanes * sizeof(Right), (Rows <= 2)>();
      Batch across[Columns];
#pragma GCC unroll 8
      for (int j = 0; j < Columns; ++j) {
        const std::byte* const from = right[j] + k * Index{sizeof(Right)};
        across[j] = simd::convert<T>(simd::load<Right, lanes>(from, covered));
        if constexpr (Scaled) {
          const Index block =
              ((from - scales.first) >> std::countr_zero(sizeof(Right))) >> scales.across;
          across[j] = across[j] * Batch(static_cast<const T*>(scales.values)[block]);
        }
      }
      add_products<Rows>(sums, across, [&](int i) {
        return held(simd::load<T, lanes>(left[i] + k * size, covered));
      });
    };
    Index k = 0;
    for (; k + lanes <= t.depth; opaque_add(k, lanes)) step(k, simd::Whole{});
    if (k < t.depth) step(k, simd::Partial{t.depth - k});
    T totals[round_up(count, lanes)];
    total<count, lanes>(t, sums, totals);
    std::byte* const out = t.out + top * t.out_row + first * t.out_column;
    for (Index i = 0; i < rows; opaque_add(i, 1))
      write_row<Columns>(t, out + i * t.out_row, totals + i * Columns, columns);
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
#pragma GCC unroll 16
      for (int s = 0; s < Count; s += 2) {
        const Batch a = sums[s], b = sums[std::min(s + 1, Count - 1)];
        fewer[s / 2] = simd::shuffle<lanes, simd::every_other<0>>(a, b) +
                       simd::shuffle<lanes, simd::every_other<1>>(a, b);
      }
      total<(Count + 1) / 2, Spread / 2>(t, fewer, totals);
    }
  }

  template <int Usual>
  static void write_row(const Tile& t, std::byte* to, const T* from, Index count) {
    const Index step = t.out_column;
    const bool accumulates = t.accumulates;
    constexpr int few = std::clamp(Usual, 2, lanes);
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
    write_row<lanes>(t, t.out, reinterpret_cast<const T*>(t.right), t.columns);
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
