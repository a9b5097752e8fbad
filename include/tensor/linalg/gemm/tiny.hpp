#pragma once

#include <expr/core/overlap.hpp>
#include <expr/simd/transpose.hpp>
#include <tensor/linalg/gemm/gemm.hpp>

namespace weft::inline WEFT_TARGET::detail {

/// A product of two matrices as a statement has it. Strides are in elements.
struct DirectProduct {
  struct Array {
    const void* data;
    Index row, column;

    WEFT_INLINE Array transposed() const { return {data, column, row}; }
  };

  Index rows, columns, depth;
  Array left, right, out;
  /// Null for 1.
  const void* factor;
  bool accumulates;

  /// The product that gives the transpose of this one.
  WEFT_INLINE DirectProduct transposed() const {
    return {columns,          rows,   depth,      right.transposed(), left.transposed(),
            out.transposed(), factor, accumulates};
  }
};

/// Products that take less time than a `Tile` does to set up. Each sum is the one that the kernel
/// of `Gemm::orient` would make. All is read before anything is written, so the arrays may overlap.
template <std::floating_point T>
class TinyProduct {
 public:
  /// False, with nothing written, for any other product. With `OneRow` it is known to have one.
  template <bool OneRow>
  WEFT_INLINE static bool multiply(const DirectProduct& p) {
    const auto within = [](Index extent, Index most) WEFT_INLINE_LAMBDA {
      return static_cast<std::uint64_t>(extent - 1) < static_cast<std::uint64_t>(most);
    };
    constexpr Index longest = OneRow ? tuning::small_product : tuning::tiny_product;
    if ((!OneRow && !within(p.rows, longest)) || !within(p.columns, longest) ||
        !within(p.depth, longest))
      return false;
    // An element that `out` shows twice must not be added to twice.
    const Index shape[] = {p.rows, p.columns}, strides[] = {p.out.row, p.out.column};
    if (p.accumulates && Region{p.out.data, 1, 1, shape, strides}.may_repeat()) return false;

    alignas(Batch) T sums[OneRow ? longest : round_up(longest, 2) * pitch];
    if (p.right.row == 1 && suits_dots(p.rows, p.columns, p.depth, tuning::few_rows)) {
      if (!OneRow || p.left.column != 1) return false;
      dots(p, sums);
    } else if (suits_dots(p.columns, p.rows, p.depth, tuning::few_rows) ||
               p.columns > tuning::tiny_row) {
      return false;
    } else if (const bool by_rows = p.right.column == 1 || p.columns == 1; OneRow && !by_rows) {
      single_chains(p, sums);
    } else {
      if (!by_rows && p.right.row != 1 && p.depth > 1) return false;
      alignas(Batch) T turned[round_up(tuning::tiny_product, lanes) * pitch];
      if (!by_rows) turn(p, turned);
      const T* const right = by_rows ? elements(p.right) : turned;
      for (Index first = 0; first < p.columns; opaque_add(first, widest * lanes)) {
        chains<OneRow ? 1 : 2, OneRow ? widest : lesser(widest, ceil_div(longest, lanes))>(
            p, right + first, by_rows ? p.right.row : pitch, p.columns - first, sums + first);
      }
    }
    deliver<OneRow>(p, sums);
    return true;
  }

 private:
  static constexpr int all_lanes = simd::register_bytes / sizeof(T);
  static constexpr int lanes = std::min(8, all_lanes), widest = 4;
  /// The elements from one row to the next, in the arrays on the stack.
  static constexpr Index pitch = tuning::tiny_row;
  using Batch = simd::Batch<T, lanes>;
  using Few = simd::Batch<T, 16 / sizeof(T)>;

  WEFT_INLINE static const T* elements(const DirectProduct::Array& a) {
    return static_cast<const T*>(a.data);
  }

  /// Some columns of the right operand, from `first` on. Its last one stands in for any beyond.
  template <int Count>
  WEFT_INLINE static InlineArray<const T*, Count> columns_from(const DirectProduct& p,
                                                               Index first) {
    InlineArray<const T*, Count> each{{elements(p.right) + first * p.right.column}};
    for_each_axis<Count - 1>([&](int i) WEFT_INLINE_LAMBDA {
      each[i + 1] = each[i] + (i + 1 < p.columns - first ? p.right.column : 0);
    });
    return each;
  }

  /// Copies a right operand that has contiguous columns into rows of `pitch` elements.
  WEFT_INLINE static void turn(const DirectProduct& p, T* rows) {
    for (Index j = 0; j < p.columns; opaque_add(j, lanes)) {
      auto columns = columns_from<lanes>(p, j);
      for (Index k = 0; k < p.depth; opaque_add(k, lanes)) {
        const simd::Partial length{lesser(lanes, p.depth - k)};
        typename Batch::Lanes square[lanes];
#pragma GCC unroll 8
        for (int i = 0; i < lanes; ++i)
          square[i] = simd::load<T, lanes>(columns[i] + k, length).lanes;
        simd::transpose(square);
#pragma GCC unroll 8
        for (int i = 0; i < lanes; ++i) simd::store(rows + (k + i) * pitch + j, Batch(square[i]));
      }
    }
  }

  /// Sums up to `Batches` batches of some `columns`, each as a chain in the order of depth.
  template <int Rows, int Batches>
  WEFT_INLINE static void chains(const DirectProduct& p, const T* top, Index down, Index columns,
                                 T* out) {
    if constexpr (Batches > 1) {
      if (columns <= (Batches - 1) * lanes)
        return chains<Rows, Batches - 1>(p, top, down, columns, out);
    }
    const simd::Partial last{lesser(lanes, columns - (Batches - 1) * lanes)};
    for (Index row = 0; row < p.rows; opaque_add(row, Rows)) {
      const T *left = elements(p.left) + row * p.left.row, *right = top;
      const Index below = row + 1 < p.rows ? p.left.row : 0;
      Batch sums[Rows * Batches];
#pragma GCC unroll 8
      for (Batch& sum : sums) sum = Batch(T{});
      for (Index k = p.depth; k > 0; opaque_add(k, -1)) {
#pragma GCC unroll 8
        for (int s = 0; s < Rows * Batches; ++s) {
          const T* const from = right + s % Batches * lanes;
          const Batch across = (s + 1) % Batches != 0 ? simd::load<T, lanes>(from)
                                                      : simd::load<T, lanes>(from, last);
          sums[s] = simd::mul_add(Batch(left[s / Batches * below]), across, sums[s]);
        }
        left = moved_by(left, p.left.column), right = moved_by(right, down);
      }
#pragma GCC unroll 8
      for (int s = 0; s < Rows * Batches; ++s)
        simd::store(out + (row + s / Batches) * pitch + s % Batches * lanes, sums[s]);
      if (Rows == 1) break;
    }
  }

  /// The same for one row, a sum at a time, which takes less time than turning the other operand.
  WEFT_INLINE static void single_chains(const DirectProduct& p, T* out) {
    for (Index j = 0; j < p.columns; opaque_add(j, 1)) {
      const T *left = elements(p.left), *right = elements(p.right) + j * p.right.column;
      Few sum(T{});
      for (Index k = p.depth; k > 0; opaque_add(k, -1)) {
        sum = simd::mul_add(Few(*left), Few(*right), sum);
        left = moved_by(left, p.left.column), right = moved_by(right, p.right.row);
      }
      out[j] = sum[0];
    }
  }

  /// The dot products of one row with a few columns at a time, whose lanes lie along the depth.
  WEFT_INLINE static void dots(const DirectProduct& p, T* out) {
    constexpr int few = std::min(4, all_lanes);
    using Whole = simd::Batch<T, all_lanes>;
    const Index whole = p.depth & -all_lanes;
    for (Index j = 0; j < p.columns; opaque_add(j, few)) {
      auto columns = columns_from<few>(p, j);
      Whole sums[few];
#pragma GCC unroll 4
      for (Whole& sum : sums) sum = Whole(T{});
      const auto step = [&](Index k, auto covered) WEFT_INLINE_LAMBDA {
        const Whole left = simd::load<T, all_lanes>(elements(p.left) + k, covered);
#pragma GCC unroll 4
        for (int i = 0; i < few; ++i)
          sums[i] = simd::mul_add(left, simd::load<T, all_lanes>(columns[i] + k, covered), sums[i]);
      };
#pragma GCC unroll 1
      for (Index k = 0; k < whole; k += all_lanes) step(k, simd::Whole{});
      if (whole < p.depth) step(whole, simd::Partial{p.depth - whole});
      simd::store(out + j, simd::part<few, 0>(totals<all_lanes, few>(sums)));
    }
  }

  /// Adds up each block of `Block` lanes, neighbours first. A block then starts with one total for
  /// each of `Count` batches.
  template <int Block, int Count>
  WEFT_INLINE static auto totals(const simd::Batch<T, all_lanes>* sums) {
    if constexpr (Block == 1) {
      return sums[0];
    } else {
      constexpr int half = Block / 2, each = std::min(Count, half);
      const auto a = totals<half, each>(sums), b = totals<half, each>(sums + Count - each);
      return simd::shuffle<all_lanes, simd::paired_blocks<all_lanes, half, 0>>(a, b) +
             simd::shuffle<all_lanes, simd::paired_blocks<all_lanes, half, 1>>(a, b);
    }
  }

  template <bool OneRow>
  WEFT_INLINE static void deliver(const DirectProduct& p, const T* sums) {
    const bool is_copy = p.out.column == 1 && p.factor == nullptr && !p.accumulates;
    const Index whole = is_copy ? p.columns & -lanes : 0;
#pragma GCC unroll 1
    for (Index i = 0; i < (OneRow ? 1 : p.rows); ++i, sums += pitch) {
      T* const out = const_cast<T*>(elements(p.out)) + i * p.out.row;
#pragma GCC unroll 1
      for (Index j = 0; j < whole; j += lanes, keep_scalar())
        simd::store(out + j, simd::load<T, lanes>(sums + j));
      Index j = whole;
      // The next statement would wait for a masked store, which only a matrix repays.
      if (!OneRow && is_copy && j < p.columns) {
        simd::store(out + j, simd::load<T, lanes>(sums + j), simd::Partial{p.columns - j});
        continue;
      }
      for (; j < p.columns; opaque_add(j, 1)) {
        const T sum = p.factor == nullptr
                          ? sums[j]
                          : (Few(sums[j]) * Few(*static_cast<const T*>(p.factor)))[0];
        T& element = out[j * p.out.column];
        element = p.accumulates ? element + sum : sum;
      }
    }
  }
};

}  // namespace weft::inline WEFT_TARGET::detail
