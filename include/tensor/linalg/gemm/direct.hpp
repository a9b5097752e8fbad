#pragma once

#include <expr/core/overlap.hpp>
#include <expr/engine/copy/packing.hpp>
#include <tensor/linalg/gemm/blocks.hpp>
#include <tensor/linalg/gemm/tiny.hpp>

namespace weft::inline WEFT_TARGET::detail {

template <class T>
[[gnu::noinline]] bool try_multiply_any(const DirectProduct& p) {
  constexpr Index size = sizeof(T);
  const auto matrix = [](const DirectProduct::Array& a, Index rows, Index columns) {
    return MatrixMemory::of(a.data, rows, columns, a.row * size, a.column * size, size);
  };
  Gemm g{matrix(p.left, p.rows, p.depth),
         matrix(p.right, p.depth, p.columns),
         matrix(p.out, p.rows, p.columns),
         p.factor,
         p.accumulates,
         &product_kernels<T>,
         &erased<T>,
         &erased<T>};
  const auto range = [](const MatrixMemory& a) {
    const Index shape[] = {a.rows, a.columns}, strides[] = {a.row, a.column};
    return Region{a.data, size, 1, shape, strides}.range();
  };
  if (p.rows == 0 || p.columns == 0 || p.depth == 0 || p.depth > tuning::product_leaf ||
      !g.out.is_regular(size)) {
    return false;
  }
  Scratch scratch;
  const MatrixMemory out = g.out;
  const bool overlaps = range(g.left).meets(range(out)) || range(g.right).meets(range(out));
  if (overlaps) {
    if (p.rows * p.columns > tuning::direct_bytes / size) return false;
    g.out = MatrixMemory::of(scratch.take(p.rows * p.columns * size), p.rows, p.columns,
                             p.columns * size, size, size);
    if (p.accumulates) copy_matrix(erased<T>, g.out, out);
  }
  const MatrixMemory results = g.out;
  g.orient({p.rows, p.columns, p.depth});
  multiply(g, scratch);
  if (overlaps) copy_matrix(erased<T>, out, results);
  return true;
}

/// Small row-major arrays go straight to the kernel that `Gemm` would choose for them.
template <class T, int LeftRank, int RightRank>
[[gnu::noinline]] bool try_multiply_plain(const DirectProduct& p) {
  constexpr Index size = sizeof(T);
  constexpr const ProductKernels& kernels = product_kernels<T>;
  const Index m = LeftRank == 1 ? 1 : singly(p.rows), n = RightRank == 1 ? 1 : singly(p.columns),
              k = singly(p.depth);
  const auto is_plain = [](const DirectProduct::Array& a, Index rows,
                           Index columns) WEFT_INLINE_LAMBDA {
    return (columns == 1 || a.column == 1) && (rows == 1 || a.row >= columns);
  };
  const auto ends_before = [](const DirectProduct::Array& a, Index rows, Index columns,
                              const void* other) WEFT_INLINE_LAMBDA {
    return !std::less<>()(other, static_cast<const T*>(a.data) + (rows - 1) * a.row + columns);
  };
  const auto is_operand = [&](const DirectProduct::Array& a, Index rows,
                              Index columns) WEFT_INLINE_LAMBDA {
    return is_plain(a, rows, columns) &&
           (ends_before(a, rows, columns, p.out.data) || ends_before(p.out, m, n, a.data));
  };
  const bool by_dots = suits_dots(n, m, k, most_dotted_columns(kernels));
  if (static_cast<std::uint64_t>((m - 1) | (n - 1) | (k - 1)) >= tuning::small_product ||
      !is_plain(p.out, m, n) || !is_operand(p.left, m, k) || !is_operand(p.right, k, n) ||
      (by_dots && (n > 1 || p.right.row != 1))) [[unlikely]] {
    return try_multiply_any<T>(p);
  }
  const std::byte *const left = bytes_at(singly(p.left.data)), *const right =
                                                                   bytes_at(singly(p.right.data));
  const Index left_row = singly(p.left.row) * size, out_row = singly(p.out.row) * size;
  Tile tile{m,
            n,
            k,
            left,
            counting.data(),
            counting.data(),
            left_row,
            size,
            right,
            singly(p.right.row) * size,
            counting.data(),
            bytes_at(singly(p.out.data)),
            out_row,
            size,
            singly(p.factor),
            p.accumulates,
            false,
            nullptr,
            0,
            nullptr};
  if (by_dots) {
    tile.rows = 1, tile.columns = m, tile.out_column = out_row;
    tile.left = right, tile.right = left, tile.right_stride = left_row;
    kernels.dots(tile);
  } else if (n <= kernels.width) {
    run_panel(kernels, tile);
  } else {
    run_panels(kernels, tile, kernels.width * size);
  }
  return true;
}

/// Runs a product without plans; false, with nothing written, if it is empty or deep, or if its
/// result is large and overlaps an operand.
template <class T, int LeftRank, int RightRank>
[[gnu::noinline, gnu::flatten]] bool try_multiply(const DirectProduct& p) {
  if constexpr (std::floating_point<T>) {
    DirectProduct own = RightRank == 1 ? p.transposed() : p;
    constexpr bool one_row = LeftRank == 1 || RightRank == 1;
    if constexpr (one_row) own.rows = 1;
    if (TinyProduct<T>::template multiply<one_row>(own)) return true;
  }
  return try_multiply_plain<T, LeftRank, RightRank>(p);
}

}  // namespace weft::inline WEFT_TARGET::detail
