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

/// Runs a product whose right operand fits a square of registers, and has contiguous rows or
/// columns; false for any other. Each sum is the chain that a tile would make, so dot products are
/// left to their kernel. All is read before anything is written, so the arrays may overlap.
template <std::floating_point T>
WEFT_INLINE bool multiply_in_registers(const DirectProduct& p) {
  constexpr int lanes = std::min<int>(8, simd::register_bytes / sizeof(T));
  using Batch = simd::Batch<T, lanes>;
  const Index rows = p.rows, columns = p.columns, depth = p.depth;
  const bool by_rows = p.right.column == 1 || columns == 1;
  if (static_cast<std::uint64_t>((columns - 1) | (depth - 1)) >= lanes ||
      static_cast<std::uint64_t>(rows - 1) >= tuning::few_rows || !(by_rows || p.right.row == 1) ||
      suits_dots(std::min(rows, columns), depth, 1))
    return false;
  // An element that `out` shows twice must not be added to twice.
  const Index shape[] = {rows, columns}, strides[] = {p.out.row, p.out.column};
  if (p.accumulates && Region{p.out.data, 1, 1, shape, strides}.may_repeat()) return false;

  typename Batch::Lanes right[lanes]{};
  const T* line = static_cast<const T*>(p.right.data);
  const Index lines = by_rows ? depth : columns, apart = by_rows ? p.right.row : p.right.column;
  const simd::Partial length{by_rows ? columns : depth};
#pragma GCC unroll 8
  for (int i = 0; i < lanes; ++i) {
    if (i < lines) right[i] = simd::load<T, lanes>(line + i * apart, length).lanes;
  }
  if (!by_rows) simd::transpose(right);

  alignas(Batch) T sums[tuning::few_rows][lanes];
  for (Index i = 0; i < rows; opaque_add(i, 1)) {
    const T* left = static_cast<const T*>(p.left.data) + i * p.left.row;
    Batch sum(T{});
#pragma GCC unroll 8
    for (int k = 0; k < lanes; ++k) {
      if (k == depth) break;
      sum = simd::mul_add(Batch(left[k * p.left.column]), Batch(right[k]), sum);
    }
    simd::store(sums[i], p.factor != nullptr ? sum * Batch(*static_cast<const T*>(p.factor)) : sum);
  }

  // The next statement would wait for a masked store, which only a matrix repays.
  const bool accumulates = p.accumulates, is_masked = rows > 1 && p.out.column == 1 && !accumulates;
  for (Index i = 0; i < rows; opaque_add(i, 1)) {
    T* const out = static_cast<T*>(const_cast<void*>(p.out.data)) + i * p.out.row;
    if (is_masked) {
      simd::store(out, simd::load<T, lanes>(sums[i]), simd::Partial{columns});
      continue;
    }
    for (Index j = 0; j < columns; opaque_add(j, 1)) {
      T& element = out[j * p.out.column];
      element = accumulates ? element + sums[i][j] : sums[i][j];
    }
  }
  return true;
}

}  // namespace weft::inline WEFT_TARGET::detail
