#pragma once

#include <expr/functions/diagonals.hpp>
#include <expr/functions/reshape.hpp>
#include <expr/nodes/concat.hpp>
#include <tensor/linalg/cross.hpp>
#include <tensor/linalg/gemm/factors.hpp>
#include <tensor/nn/reusable.hpp>

namespace weft::inline WEFT_TARGET {
namespace detail {

/// The axes before the last two.
inline std::span<const Index> batch_axes(std::span<const Index> shape) {
  return shape.first(std::max<std::size_t>(shape.size(), 2) - 2);
}

/// Writes the shape to which two stacks of matrices broadcast.
inline void broadcast_batches(const char* operation, std::span<Index> batch,
                              std::span<const Index> a, std::span<const Index> b) {
  std::fill(batch.begin(), batch.end(), 1);
  broadcast_with(batch, batch_axes(a));
  broadcast_with(batch, batch_axes(b));
  if (std::find(batch.begin(), batch.end(), -1) == batch.end()) return;
  fail<ShapeError>(operation, ": the leading axes of shapes ", a, " and ", b,
                   " cannot be broadcast together");
}

/// Refuses to sum over two axes of different extents.
template <class A, class B>
WEFT_INLINE void check_summed(const char* operation, const A& a, int a_axis, const B& b,
                              int b_axis) {
  if (a[a_axis] == b[b_axis]) return;
  fail<ShapeError>(operation, ": axis ", a_axis, " of shape ", A(a), " and axis ", b_axis,
                   " of shape ", B(b), " differ");
}

}  // namespace detail

/// The matrix product, as NumPy's `@`: leading axes are broadcast batches, and a vector is a row on
/// the left and a column on the right. It is lazy, and computed once in each assignment.
/// `matmul<T>` converts the operands to `T`, and sums in that.
template <class T = void, Expression A, Expression B>
WEFT_INLINE auto matmul(A&& a, B&& b) {
  constexpr int left = detail::rank_of<A>;
  constexpr int right = detail::rank_of<B>;
  static_assert(left > 0 && right > 0, "weft: matmul takes vectors and matrices; use * to scale");
  constexpr int batch = detail::largest(left, right, 2) - 2;
  constexpr int rank = batch + (left > 1) + (right > 1);
  constexpr int right_depth = detail::largest(right - 2, 0);
  constexpr auto how = [] {
    detail::Contracting<rank, 1, left, right> axes;
    std::iota(axes.left_axes.begin(), axes.left_axes.end(), batch + 2 - left);
    std::iota(axes.right_axes.begin(), axes.right_axes.end(), batch + 2 - right);
    axes.left_axes[left - 1] = axes.right_axes[right_depth] = rank;
    if constexpr (right > 1) axes.right_axes[right - 1] = rank - 1;
    return axes;
  }();
  detail::check_summed("matmul", a.shape(), left - 1, b.shape(), right_depth);
  if constexpr (batch > 0) {
    Shape<batch> stack;
    detail::broadcast_batches("matmul", stack, a.shape(), b.shape());
  }
  return detail::contract<(rank > 0), T>("matmul", how, std::forward<A>(a), std::forward<B>(b));
}

/// Sums products over the axes `a_axes` of `a`, paired with `b_axes` of `b`. The result has the
/// other axes of `a` and then those of `b`.
template <Expression A, Expression B, detail::IndexList AAxes, detail::IndexList BAxes>
auto tensordot(A&& a, B&& b, const AAxes& a_axes, const BAxes& b_axes) {
  constexpr int left = detail::rank_of<A>;
  constexpr int right = detail::rank_of<B>;
  constexpr int depth = detail::length_of<AAxes>;
  static_assert(depth == detail::length_of<BAxes> && depth <= left && depth <= right,
                "weft: tensordot needs as many axes of one operand as of the other");
  constexpr int rank = left + right - 2 * depth;
  detail::Contracting<rank, depth, left, right> how;
  int next = 0;
  const auto place = [&](const Shape<depth>& summed, std::span<int> axes) {
    const detail::AxisSet set =
        detail::axis_set("tensordot", summed, static_cast<int>(axes.size()));
    for (int axis = 0; axis < std::ssize(axes); ++axis) {
      if (!detail::contains(set, axis)) axes[axis] = next++;
    }
  };
  place(detail::as_list(a_axes), how.left_axes);
  place(detail::as_list(b_axes), how.right_axes);
  for (int i = 0; i < depth; ++i) {
    const int one = detail::wrap_axis("tensordot", detail::as_list(a_axes)[i], left);
    const int other = detail::wrap_axis("tensordot", detail::as_list(b_axes)[i], right);
    detail::check_summed("tensordot", a.shape(), one, b.shape(), other);
    how.left_axes[one] = how.right_axes[other] = rank + i;
  }
  return detail::contract<(rank > 0)>("tensordot", how, std::forward<A>(a), std::forward<B>(b));
}

template <Expression A, Expression B, std::size_t N, std::size_t M>
auto tensordot(A&& a, B&& b, const detail::Braced<N>& a_axes, const detail::Braced<M>& b_axes) {
  return tensordot(std::forward<A>(a), std::forward<B>(b), detail::to_shape(a_axes),
                   detail::to_shape(b_axes));
}

/// The same over the last `Count` axes of `a` and the first `Count` of `b`.
template <int Count = 2, Expression A, Expression B>
auto tensordot(A&& a, B&& b) {
  return tensordot(std::forward<A>(a), std::forward<B>(b), detail::consecutive_axes<Count>(),
                   detail::consecutive_axes<Count>(0));
}

/// The matrix of each element of `a` times each of `b`. Other ranks are flattened.
template <Expression A, Expression B>
WEFT_INLINE auto outer(A&& a, B&& b) {
  if constexpr (detail::rank_of<A> == 1 && detail::rank_of<B> == 1) {
    return std::forward<A>(a)(_, newaxis) * std::forward<B>(b);
  } else {
    return reshape(std::forward<A>(a), {-1, 1}) * reshape(std::forward<B>(b), {-1});
  }
}

/// The sum of a diagonal of the last two axes, `offset` columns to the right of the main one.
template <Expression E>
auto trace(E&& e, Index offset = 0) {
  return sum(diagonal(std::forward<E>(e), offset, -2, -1), -1);
}

}  // namespace weft::inline WEFT_TARGET
