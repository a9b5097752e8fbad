#pragma once

#include <expr/functions/scans.hpp>
#include <tensor/gpu/stages.hpp>

#include <cublas_v2.h>

#include <numeric>

// A product is one call of cuBLAS on stacks of matrices. Each of its axes is one of four kinds, and
// those of a kind count as one. An operand whose strides do not allow that is copied first.
// Integers, which cuBLAS lacks, are a reduction of the terms.

namespace weft::inline WEFT_TARGET::detail {

template <class P>
struct Ungrouped;
template <class Labels, class First, class... Rest>
struct Chain;

}  // namespace weft::inline WEFT_TARGET::detail

namespace weft::inline WEFT_TARGET::detail::device {

inline void check_blas(cublasStatus_t status) {
  if (status != CUBLAS_STATUS_SUCCESS)
    fail<Error>("gpu: cannot multiply matrices: ", cublasGetStatusString(status));
}

/// This thread's handle, set to its current stream.
inline cublasHandle_t blas_handle() {
  static thread_local const auto handle = [] {
    cublasHandle_t made{};
    check_blas(cublasCreate(&made));
    return std::unique_ptr<cublasContext, decltype(&cublasDestroy)>(made, &cublasDestroy);
  }();
  check_blas(cublasSetStream(handle.get(), current_queue()->handle()));
  return handle.get();
}

/// The axes of a product's index space that are of one kind, and their extent together.
struct AxisKind {
  AxisSet axes = 0;
  Index extent = 1;
};

/// A stack of matrices over an index space of rank `S`. Its kinds of axes are those of the stack,
/// the rows and the columns.
template <class T, int S>
struct Matrices {
  std::array<Index, S> space, strides;
  T* data;
  std::array<AxisKind, 3> kinds;

  /// The one stride of a kind of axes: 0 if they have none, or only one index.
  Index stride(int kind) const {
    Index least = 0, run = 1;
    for (int axis = S - 1; axis >= 0; --axis) {
      if (!contains(kinds[kind].axes, axis)) continue;
      if (run == 1) least = strides[axis];
      if (strides[axis] != least * run) return 0;
      run *= space[axis];
    }
    return least;
  }

  /// The distance between the lines of kind `outer`, if those of `inner` are contiguous; else 0.
  Index leading(int outer, int inner) const {
    const Index length = kinds[inner].extent;
    if ((kinds[0].extent > 1 && stride(0) <= 0) || (length > 1 && stride(inner) != 1)) return 0;
    return kinds[outer].extent == 1 ? length : stride(outer) >= length ? stride(outer) : 0;
  }

  bool is_row_major() const { return leading(1, 2) > 0; }
  bool suits_blas() const { return is_row_major() || leading(2, 1) > 0; }
  Index leading() const { return is_row_major() ? leading(1, 2) : leading(2, 1); }
  cublasOperation_t operation() const { return is_row_major() ? CUBLAS_OP_N : CUBLAS_OP_T; }

  /// Row-major matrices of the same extents, in new memory.
  Matrices like(Statement& statement) const {
    Matrices dense{space, {}, nullptr, kinds};
    Index size = 1;
    for (int kind = 2; kind >= 0; --kind) {
      for (int axis = S - 1; axis >= 0; --axis) {
        if (contains(kinds[kind].axes, axis))
          dense.strides[axis] = std::exchange(size, size * space[axis]);
      }
    }
    dense.data = statement.room<T>(Shape<1>{{size}}).data;
    return dense;
  }

  void copy_to(const Matrices& other) const {
    Shape<S> own{space};
    for (int axis = 0; axis < S; ++axis) {
      if (!contains(kinds[0].axes | kinds[1].axes | kinds[2].axes, axis)) own[axis] = 1;
    }
    copy_memory(GpuMemory<T, S>(own, {other.strides}, other.data),
                GpuMemory<T, S>(own, {strides}, data));
  }

  Matrices for_blas(Statement& statement) const {
    if (suits_blas()) return *this;
    const Matrices dense = like(statement);
    copy_to(dense);
    return dense;
  }
};

/// `memory` over an index space of rank `S`, in which its first axes are `axes`.
template <int S, class T, int R>
GpuMemory<T, S> in_space(const GpuMemory<T, R>& memory, std::span<const int> axes) {
  GpuMemory<T, S> spread({}, {}, memory.data, memory.owner);
  spread.shape.fill(1);
  for (const int own : Below(axes.size())) {
    if (memory.shape.data()[own] == 1) continue;
    spread.shape[axes[own]] = memory.shape.data()[own];
    spread.strides[axes[own]] += memory.strides.data()[own];
  }
  return spread;
}

/// The same where its axes come first.
template <int S, class T, int R>
GpuMemory<T, S> in_space(const GpuMemory<T, R>& memory) {
  std::array<int, R> axes{};
  std::iota(axes.begin(), axes.end(), 0);
  return in_space<S>(memory, axes);
}

/// Fills row-major `out` with `factor * left * right`, summed over the axes on which its extent
/// is 1.
template <Integer T, int S>
void multiply(const GpuMemory<T, S>& out, const GpuMemory<T, S>& left, const GpuMemory<T, S>& right,
              T factor, Statement& statement) {
  AxisSet summed = 0;
  for (int axis = 0; axis < S; ++axis) summed |= out.shape[axis] == 1 ? 1U << axis : 0;
  const auto terms = (Exp(left) * Exp(right) * factor).node();
  compute(out, make_reduce<0>(Giving<T, op::Sum>(), summed, terms), statement);
}

template <Inexact T, int S>
void multiply(const GpuMemory<T, S>& out, const GpuMemory<T, S>& left, const GpuMemory<T, S>& right,
              T factor, Statement& statement) {
  if (factor == T{}) {
    // Given that factor, cuBLAS would not read the operands, and so miss a NaN.
    multiply(out, left, right, T{1}, statement);
    const GpuMemory<T, 1> all({{product(out.shape)}}, {{1}}, out.data);
    return write_elements(all, (Exp(all) * factor).node(), statement);
  }
  Shape<S> space{};
  AxisKind stack, rows, columns, depth;
  for (int axis = 0; axis < S; ++axis) {
    space[axis] = std::max(left.shape[axis], right.shape[axis]);
    if (space[axis] == 1) continue;
    AxisKind& kind = out.shape[axis] == 1     ? depth
                     : right.shape[axis] == 1 ? rows
                     : left.shape[axis] == 1  ? columns
                                              : stack;
    kind = {kind.axes | 1U << axis, kind.extent * space[axis]};
  }
  using Stack = Matrices<T, S>;
  const auto a = Stack{space, left.strides, left.data, {stack, rows, depth}}.for_blas(statement);
  const auto b =
      Stack{space, right.strides, right.data, {stack, depth, columns}}.for_blas(statement);
  const Stack wanted{space, out.strides, out.data, {stack, rows, columns}};
  const Stack c = wanted.is_row_major() ? wanted : wanted.like(statement);

  constexpr bool single = sizeof(RealOf<T>) == 4;
  constexpr auto type =
      Complex<T> ? (single ? CUDA_C_32F : CUDA_C_64F) : (single ? CUDA_R_32F : CUDA_R_64F);
  // cuBLAS reads a complex scalar as one aligned pair.
  alignas(16) const T alpha = factor, zero{};
  // To cuBLAS, which is column-major, these are the transposes, so they change places.
  check_blas(cublasGemmStridedBatchedEx_64(
      blas_handle(), b.operation(), a.operation(), columns.extent, rows.extent, depth.extent,
      &alpha, b.data, type, b.leading(), b.stride(0), a.data, type, a.leading(), a.stride(0), &zero,
      c.data, type, c.leading(), c.stride(0), stack.extent,
      single ? CUBLAS_COMPUTE_32F : CUBLAS_COMPUTE_64F, CUBLAS_GEMM_DEFAULT));
  if (c.data != out.data) c.copy_to(wanted);
}

template <class T, int R, class N>
requires N::is_product void compute(const GpuMemory<T, R>& out, const N& node,
                                    Statement& statement) {
  constexpr int rank = R + std::tuple_size_v<typename decltype(node.depth)::array>;
  if (product(node.depth) == 0) return fill(out, T{});
  const auto left = in_space<rank>(in_memory(node.left(), statement), node.left_axes);
  const auto right = in_space<rank>(in_memory(node.right(), statement), node.right_axes);
  multiply(in_space<rank>(out), left, right, node.factor, statement);
}

/// The order of a chain is chosen at run time, so all its products have one rank, with axes to
/// spare.
template <class T, int R, class Labels, class... Nodes>
void compute(const GpuMemory<T, R>& out, const Chain<Labels, Nodes...>& node,
             Statement& statement) {
  if (node.has_no_terms()) return fill(out, T{});
  constexpr int rank = Labels::most_axes;
  using Factor = GpuMemory<T, rank>;
  std::vector<Factor> factors;
  for_each_child(node, [&](const auto& each) {
    factors.push_back(in_space<rank>(in_memory(each, statement)));
  });
  const auto pair = [&](const auto& step, const Factor& left, const Factor& right) {
    Shape<rank> shape{};
    std::fill(std::copy(step.shape.begin(), step.shape.end(), shape.begin()), shape.end(), 1);
    const Factor result = step.is_last ? in_space<rank>(out) : new_memory<T>("einsum", shape);
    multiply(result, in_space<rank>(left, step.left), in_space<rank>(right, step.right), T{1},
             statement);
    return result;
  };
  Scratch scratch;
  node.planner(scratch).run(std::span(factors), pair);
}

/// The result of a grouped convolution is its product under another shape.
template <class P, int Lead>
auto reader_of(const Ungrouped<P>& node, const Site<Lead>& site) {
  return reader(Reshape<P, P::rank - 1>{node.shape, node.children}, site);
}

}  // namespace weft::inline WEFT_TARGET::detail::device
