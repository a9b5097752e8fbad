#pragma once

#include <expr/core/tuning.hpp>
#include <expr/kernels/product.hpp>

namespace weft::inline WEFT_TARGET::detail {

/// A matrix in memory. Strides are in bytes.
struct MatrixMemory {
  std::byte* data;
  Index rows, columns;
  Index row, column;

  /// An axis of one element counts as contiguous.
  static MatrixMemory of(const void* data, Index rows, Index columns, Index row, Index column,
                         Index element_size) {
    return {bytes_at(data), rows, columns, rows > 1 ? row : element_size,
            columns > 1 ? column : element_size};
  }

  /// Whether its rows or its columns are contiguous, and lie in order.
  bool is_regular(Index element_size) const {
    return (column == element_size && (rows == 1 || row >= columns * element_size)) ||
           (row == element_size && (columns == 1 || column >= rows * element_size));
  }

  std::byte* at(Index i, Index j) const { return data + i * row + j * column; }
  MatrixMemory transposed() const { return {data, columns, rows, column, row}; }

  MatrixMemory block(Index i, Index j, Index height, Index width) const {
    return {at(i, j), std::min(height, rows - i), std::min(width, columns - j), row, column};
  }
};

[[gnu::noinline]] inline void copy_matrix(const ErasedElement& element, const MatrixMemory& to,
                                          const MatrixMemory& from) {
  if (to.column == element.size || to.row != element.size) {
    element.copy(
        {to.data, from.data, to.rows, to.columns, to.row, to.column, from.row, from.column});
  } else {
    copy_matrix(element, to.transposed(), from.transposed());
  }
}

/// Whether a product is so small that a stack of them runs with one in each lane.
constexpr bool is_stackable(Index rows, Index columns, Index depth) {
  return (rows + columns) * depth + rows * columns <= tuning::stacked_elements;
}

/// Whether `count` dot products for each of the `lines` of the other operand beat a tile. Adding up
/// the lanes of one takes as long as about 50 of its terms.
constexpr bool suits_dots(Index count, Index lines, Index depth, Index most) {
  return (count <= most && depth >= tuning::depth_per_dot * count) ||
         (count == 1 && lines <= tuning::small_product && depth >= tuning::least_small_dot &&
          !is_stackable(1, lines, depth));
}

/// More columns than this fill the lanes of a tile well enough.
constexpr Index most_dotted_columns(const ProductKernels& kernels) { return 3 * kernels.lanes / 4; }

/// The extents of a product.
struct GemmShape {
  Index rows, columns, depth;
};

/// `out = factor * left * right`, or `+=`, for matrices that are not empty and at most
/// `tuning::product_leaf` deep.
struct Gemm {
  MatrixMemory left, right, out;
  /// Null for 1.
  const void* factor;
  bool accumulates;
  const ProductKernels* kernels;
  const ErasedElement *element, *right_element;
  /// Whether lanes lie along the depth, and not along the rows of `out`.
  bool by_dots = false;
  /// Whether the whole right operand is too large to be in cache.
  bool streams = false;
  /// If not null, the bytes from `left.data` to each row and each column. Its strides are then 0.
  const Index *row_offsets = nullptr, *depth_offsets = nullptr;
  /// The same for the rows of `right`, in a product that runs in place.
  const Index* right_offsets = nullptr;

  Index depth() const { return left.columns; }

  /// A batch of products takes about as long as a simple operation on a few elements.
  double work() const {
    return static_cast<double>(depth()) * (static_cast<double>(out.rows * out.columns) / 4 +
                                           static_cast<double>(out.rows + out.columns));
  }

  /// The product that gives one block of `out`.
  [[gnu::noinline]] Gemm block(Index i, Index j, Index height, Index width) const {
    Gemm part = *this;
    part.left = left.block(i, 0, height, depth());
    part.right = right.block(0, j, depth(), width);
    part.out = out.block(i, j, height, width);
    if (row_offsets != nullptr) part.row_offsets += i;
    return part;
  }

  /// The product over a part of the depth.
  [[gnu::noinline]] Gemm slice(Index k, Index count) const {
    Gemm part = *this;
    part.left = left.block(0, k, left.rows, count);
    part.right = right.block(k, 0, count, right.columns);
    part.accumulates |= k > 0;
    if (depth_offsets != nullptr) part.depth_offsets += k;
    return part;
  }

  /// Chooses the kernel, and transposes the product if that suits it; true if it has. The kernel
  /// decides the order of the sums, so it follows the `whole` of which this may be a block.
  [[gnu::noinline]] bool orient(const GemmShape& whole) {
    const Index size = kernels->size;
    const bool may_turn = row_offsets == nullptr && kernels->right_size == size;
    const bool dots = kernels->dots != nullptr && row_offsets == nullptr &&
                      right.row == kernels->right_size &&
                      suits_dots(whole.rows, whole.columns, whole.depth, tuning::few_rows);
    const bool turned_dots = may_turn && left.column == size &&
                             suits_dots(whole.columns, whole.rows, whole.depth,
                                        dots ? whole.rows - 1 : most_dotted_columns(*kernels));
    by_dots = dots || turned_dots;
    streams = (turned_dots ? whole.rows : whole.columns) >
                  tuning::product_block_bytes / tuning::product_run / size ||
              whole.depth > 4 * tuning::product_run;
    bool turns = turned_dots;
    const bool is_awkward = right.column != size || out.column != size ||
                            (left.row == size && whole.rows > whole.columns);
    if (!by_dots && may_turn && is_awkward) {
      turns = cost(*kernels, whole.columns, whole.rows, whole.depth, left.row, out.row) <
              cost(*kernels, whole.rows, whole.columns, whole.depth, right.column, out.column);
    }
    if (turns) {
      const MatrixMemory first = right.transposed();
      right = left.transposed();
      left = first;
      out = out.transposed();
    }
    return turns;
  }

 private:
  /// In lanes of products, idle ones included. Transposing an element costs about 10 of them.
  static double cost(const ProductKernels& of, Index rows, Index columns, Index depth,
                     Index right_column, Index out_column) {
    const auto m = static_cast<double>(rows), n = static_cast<double>(columns),
               k = static_cast<double>(depth);
    const auto lanes = static_cast<double>((columns + of.lanes - 1) & -of.lanes);
    const auto transposing = [&](Index stride, double elements) {
      return stride == of.size ? 0 : 10 * elements + 2000;
    };
    return std::max(m, 2.0) * lanes * k + transposing(right_column, k * n) +
           transposing(out_column, m * n);
  }
};

}  // namespace weft::inline WEFT_TARGET::detail
