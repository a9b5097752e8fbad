#pragma once

#include <expr/engine/threads.hpp>

namespace weft::inline WEFT_TARGET::detail {

/// A matrix in memory. Strides are in bytes.
struct MatrixMemory {
  std::byte* data;
  Index rows, columns;
  Index row, column;

  /// An axis of one element gets the stride that a BLAS accepts.
  static MatrixMemory of(const void* data, Index rows, Index columns, Index row, Index column,
                         Index element_size) {
    return {bytes_at(data), rows, columns, rows > 1 ? row : columns * element_size,
            columns > 1 ? column : rows * element_size};
  }

  /// Whether the kernels take it: its rows or its columns are contiguous, and lie in order.
  bool is_regular(Index element_size) const {
    return (column == element_size && row >= columns * element_size) ||
           (row == element_size && column >= rows * element_size);
  }

  std::byte* at(Index i, Index j) const { return data + i * row + j * column; }
  MatrixMemory transposed() const { return {data, columns, rows, column, row}; }

  MatrixMemory block(Index i, Index j, Index height, Index width) const {
    return {at(i, j), std::min(height, rows - i), std::min(width, columns - j), row, column};
  }
};

/// `out = factor * left * right`, or `+=`, for regular matrices that are not empty.
struct Gemm {
  MatrixMemory left, right, out;
  const void* factor;
  bool accumulates;

  Index depth() const { return left.columns; }
  double work() const {
    return static_cast<double>(out.rows * out.columns) * static_cast<double>(depth());
  }

  /// The kernels want contiguous rows in the result. If it has none, its transpose does.
  bool needs_transposing(Index element_size) const { return out.column != element_size; }
  Gemm transposed() const {
    return {right.transposed(), left.transposed(), out.transposed(), factor, accumulates};
  }

  /// The product that gives one block of `out`.
  Gemm block(Index i, Index j, Index height, Index width) const {
    return {left.block(i, 0, height, depth()), right.block(0, j, depth(), width),
            out.block(i, j, height, width), factor, accumulates};
  }
};

/// One way to compute a `Gemm`.
struct GemmKernel {
  void (*run)(const Gemm&, Scratch&);
  /// Cutting `out` at multiples of these changes no element's arithmetic.
  Index row_unit = whole_axis, column_unit = whole_axis;
};

/// The kernels of one element type.
struct GemmKernels {
  GemmKernel tiny, one_row, general;

  const GemmKernel& choose(const Gemm& gemm) const {
    // Below this, packing the operands takes longer than multiplying them.
    constexpr double tiny_work = 128;
    return gemm.work() <= tiny_work ? tiny : gemm.out.rows == 1 ? one_row : general;
  }
};

/// Gives each thread one block of `out`, as near to square as can be, since that packs the least.
inline void run_gemm(const GemmKernel& kernel, const Gemm& gemm, Scratch& scratch) {
  const int threads = threads_for(gemm.work());
  Index height = gemm.out.rows;
  Index width = gemm.out.columns;
  if (threads == 1) return kernel.run(gemm, scratch);
  const auto share = [](Index extent, Index parts, Index unit) {
    return std::min(extent, round_up(ceil_div(extent, parts), unit));
  };
  // A block's time is its products plus its packing, which costs about 16 of them an element.
  const auto time = [](Index m, Index n) { return m * n + 16 * (m + n); };
  for (int down = 1; down <= threads; ++down) {
    const Index m = share(gemm.out.rows, down, kernel.row_unit);
    const Index n = share(gemm.out.columns, threads / down, kernel.column_unit);
    if (time(m, n) > time(height, width)) continue;
    height = m;
    width = n;
  }
  const Index across = ceil_div(gemm.out.columns, width);
  parallel_for(
      ceil_div(gemm.out.rows, height) * across, gemm.work(), scratch, [&](Index i, Scratch& own) {
        kernel.run(gemm.block(i / across * height, i % across * width, height, width), own);
      });
}

/// Runs a product of any matrices, unless it is empty or one of them would need a copy.
[[gnu::noinline]] inline bool try_gemm(const Gemm& given, const GemmKernels& kernels,
                                       Index element_size) {
  const auto is_clear = [&](const MatrixMemory& operand) {
    const auto end = [&](const MatrixMemory& m) {
      return m.at(m.rows - 1, m.columns - 1) + element_size;
    };
    return operand.is_regular(element_size) &&
           (end(operand) <= given.out.data || end(given.out) <= operand.data);
  };
  if (given.work() == 0 || !given.out.is_regular(element_size) || !is_clear(given.left) ||
      !is_clear(given.right)) {
    return false;
  }
  const Gemm gemm = given.needs_transposing(element_size) ? given.transposed() : given;
  Scratch scratch;
  run_gemm(kernels.choose(gemm), gemm, scratch);
  return true;
}

}  // namespace weft::inline WEFT_TARGET::detail
