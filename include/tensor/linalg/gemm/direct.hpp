#pragma once

#include <expr/core/overlap.hpp>
#include <expr/engine/copy/packing.hpp>
#include <tensor/linalg/gemm/blocks.hpp>

namespace weft::inline WEFT_TARGET::detail {

/// A product of two matrices as a statement has it. Strides are in elements.
struct DirectProduct {
  struct Array {
    const void* data;
    Index row, column;
  };

  Index rows, columns, depth;
  Array left, right, out;
  /// Null for 1.
  const void* factor;
  bool accumulates;
};

/// `x`, in a register of its own. GCC would load several numbers as one vector, which must wait
/// until the stores of all of them have reached the cache.
template <class X>
WEFT_INLINE X singly(X x) {
  asm("" : "+r"(x));
  return x;
}

/// `Here` takes only a product that is small and needs no scratch, and keeps it in registers.
template <class T, bool Here, int LeftRank = 2, int RightRank = 2>
WEFT_INLINE bool multiply_directly(const DirectProduct& p) {
  constexpr Index size = sizeof(T);
  const Index m = LeftRank == 1 ? 1 : singly(p.rows), n = RightRank == 1 ? 1 : singly(p.columns),
              k = singly(p.depth);
  const auto matrix = [](const DirectProduct::Array& a, Index rows,
                         Index columns) WEFT_INLINE_LAMBDA {
    return MatrixMemory::of(singly(a.data), rows, columns, singly(a.row) * size,
                            singly(a.column) * size, size);
  };
  Gemm g{matrix(p.left, m, k), matrix(p.right, k, n), matrix(p.out, m, n), singly(p.factor),
         p.accumulates,        &product_kernels<T>,   &erased<T>,          &erased<T>};
  const auto range = [](const MatrixMemory& a) WEFT_INLINE_LAMBDA {
    const Index shape[] = {a.rows, a.columns}, strides[] = {a.row, a.column};
    return Region{a.data, size, 1, shape, strides}.range();
  };
  if (m == 0 || n == 0 || k == 0 || k > tuning::product_leaf || !g.out.is_regular(size) ||
      range(g.left).meets(range(g.out)) || range(g.right).meets(range(g.out))) {
    return false;
  }
  g.orient({m, n, k});
  if constexpr (Here) {
    return m * n * k <= static_cast<Index>(tuning::parallel_work) / 4 && multiply_in_place(g);
  } else {
    Scratch scratch;
    multiply(g, scratch);
    return true;
  }
}

template <class T>
[[gnu::noinline]] bool multiply_with_scratch(const DirectProduct& p) {
  return multiply_directly<T, false>(p);
}

/// Runs a product without plans; false, with nothing written, if it is empty or deep, or if its
/// result overlaps an operand.
template <class T, int LeftRank, int RightRank>
[[gnu::noinline, gnu::flatten]] bool try_multiply(const DirectProduct& p) {
  return multiply_directly<T, true, LeftRank, RightRank>(p) || multiply_with_scratch<T>(p);
}

}  // namespace weft::inline WEFT_TARGET::detail
