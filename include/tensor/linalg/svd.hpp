#pragma once

#include <tensor/linalg/bidiagonal.hpp>
#include <tensor/linalg/factorizations.hpp>
#include <tensor/linalg/solve.hpp>

namespace weft::inline WEFT_TARGET {

template <class T, int R>
struct Svd {
  Tensor<T, R> u;
  Tensor<detail::RealOf<T>, R - 1> s;
  Tensor<T, R> vh;
};

template <class T, int R>
struct LeastSquares {
  Tensor<T, R> solution;
  /// The squared error for each column of the right side. As in NumPy it is empty unless the matrix
  /// has full rank and more rows than columns.
  Tensor<detail::RealOf<T>, 1> residuals;
  Index rank;
  Tensor<detail::RealOf<T>, 1> singular_values;
};

namespace detail {

/// The decomposition of a matrix that has at least as many rows as columns.
template <class T>
struct TallSvd {
  /// Finds `width` columns of `u`, or with 0 no vectors at all. Returns whether it converged.
  bool compute(const EigenMatrix<T>& matrix, Index width) {
    const Index size = matrix.cols();
    Eigen::internal::UpperBidiagonalization<EigenMatrix<T>> reduced(matrix);
    if (!core.compute(reduced.bidiagonal().toDenseMatrix(), width > 0)) return false;
    if (width == 0) return true;
    u.setIdentity(matrix.rows(), width);
    u.topLeftCorner(size, size) = core.u.template cast<T>();
    u.applyOnTheLeft(reduced.householderU());
    v = core.v.template cast<T>();
    v.applyOnTheLeft(reduced.householderV());
    return true;
  }

  BidiagonalSvd<RealOf<T>> core;
  EigenMatrix<T> u, v;
};

/// The SVD of one matrix after another. A wide one is turned, so that all are tall, and a long one
/// is shortened.
template <class T>
class BlockedSvd {
 public:
  /// For matrices like those of `a`, with `width` long vectors.
  BlockedSvd(const Matrices<T>& a, Index width)
      : wide_(a.rows() < a.columns()),
        width_(width),
        blocks_(std::max(a.rows(), a.columns()), std::min(a.rows(), a.columns()), width) {}

  /// Returns what is wrong with the matrix, or null.
  const char* compute(const auto& a) {
    undo_ = exponent_above(squarable_exponent, a);
    blocks_.shorten(matrix_, [&](EigenMatrix<T>& to, Index first, Index count) {
      if (wide_) to = a.middleCols(first, count).adjoint();
      if (!wide_) to = a.middleRows(first, count);
      scale_all(to, -undo_);
    });
    if (!matrix_.allFinite()) return "is not finite";
    return tall_.compute(matrix_, width_) ? nullptr : "did not converge";
  }

  double value(Index k) const { return scaled(tall_.core.value(k), undo_); }

  void write_vectors(auto&& u, auto&& vh) {
    if (wide_) u = tall_.v;
    if (!wide_) vh = tall_.v.adjoint();
    blocks_.lengthen(tall_.u, [&](const auto& from, Index first) {
      if (wide_) vh.middleCols(first, from.rows()) = from.adjoint();
      if (!wide_) u.middleRows(first, from.rows()) = from;
    });
  }

 private:
  bool wide_;
  Index width_;
  int undo_ = 0;
  RowBlocks<T> blocks_;
  EigenMatrix<T> matrix_;
  TallSvd<T> tall_;
};

/// The shapes of `u` and `vh` say how much of them is wanted.
template <class T>
void find_svd(const char* operation, const Matrices<T>& a, const Matrices<T>& u,
              const Matrices<double>& s, const Matrices<T>& vh) {
  const Index width = a.rows() < a.columns() ? vh.rows() : u.columns();
  for_matrices(a, [&](Index begin, Index end) {
    BlockedSvd<T> svd(a, width);
    for (Index i = begin; i < end; ++i) {
      if (s.rows() == 0) {
        u[i].setIdentity();
        vh[i].setIdentity();
        continue;
      }
      if (const char* fault = svd.compute(a[i])) a.refuse(operation, i, fault);
      for (Index k = 0; k < s.rows(); ++k) s[i](k) = svd.value(k);
      if (width > 0) svd.write_vectors(u[i], vh[i]);
    }
  });
}

/// With `left` columns of `u` and `right` rows of `vh`; -1 is as many as there are singular values.
template <class A>
Svd<Decomposed<ValueOf<A>>, A::rank> singular_system(const char* operation, const A& a, Index left,
                                                     Index right) {
  using T = Precise<ValueOf<A>>;
  check_stack(a);
  const auto matrices = dense_view_of<T>(a);
  const Index rows = a.shape().end()[-2];
  const Index columns = a.shape().back();
  const Index count = std::min(rows, columns);
  auto u = result_for<T>(a, rows, left < 0 ? count : left);
  auto s = result_for<double>(a, count);
  auto vh = result_for<T>(a, right < 0 ? count : right, columns);
  find_svd<T>(operation, {matrices, 2}, {u, 2}, {s, 1}, {vh, 2});
  return {std::move(u), std::move(s), std::move(vh)};
}

template <class T>
Tensor<T, 2> adjoint(const View<const T, 2>& matrix) {
  Tensor<T, 2> result = transpose(matrix);
  for (T& x : result) x = Eigen::numext::conj(x);
  return result;
}

template <class T>
LeastSquares<T, 2> least_squares(const View<const T, 2>& matrix, const View<const T, 2>& sides,
                                 double rcond) {
  const Index rows = matrix.shape()[0], columns = matrix.shape()[1], width = sides.shape()[1];
  if (rcond < 0) {
    rcond = std::numeric_limits<double>::epsilon() * static_cast<double>(std::max(rows, columns));
  }
  const auto given_a = Matrices<T>(matrix, 2)[0], given_b = Matrices<T>(sides, 2)[0];
  const int undo_a = exponent_above(squarable_exponent, given_a);
  const std::vector<int> undo_b = column_exponents_above(squarable_exponent, given_b);
  // A shorter problem with the same solution and singular values spares the SVD its long vectors.
  EigenMatrix<T> both;
  const auto read = [&](EigenMatrix<T>& to, Index first, Index count) {
    to.resize(count, columns + width);
    scale_all(to.leftCols(columns) = given_a.middleRows(first, count), -undo_a);
    to.rightCols(width) = given_b.middleRows(first, count);
    for (Index j = 0; j < width; ++j) scale_all(to.col(columns + j), -undo_b[j]);
  };
  Eigen::RowVectorXd lost;
  for_matrices(1, rows, columns, [&](Index /*begin*/, Index /*end*/) {
    lost = RowBlocks<T>(rows, columns, 0).shorten(both, read);
  });
  auto a = empty<T>({both.rows(), columns}), b = empty<T>({both.rows(), width});
  Matrices<T>(a, 2)[0] = both.leftCols(columns);
  Matrices<T>(b, 2)[0] = both.rightCols(width);
  const auto [u, s, vh] = singular_system("lstsq", a, -1, -1);
  Index rank = 0;
  while (rank < s.size() && s(rank) > rcond * s(0)) ++rank;
  const auto kept = range(0, rank);
  const Tensor<T, 2> along = matmul(adjoint<T>(u(_, kept)), b) / s(kept, newaxis);
  LeastSquares<T, 2> result{matmul(adjoint<T>(vh(kept, _)), along), {}, rank, s};
  if (rank == columns && rows > columns) {
    result.residuals = sum(square(abs(b - matmul(a, result.solution))), 0);
    for (Index j = 0; j < width; ++j) result.residuals(j) += lost(j);
  }
  scale(Matrices<T>(result.solution, 2)[0], [&](Index, Index j) { return undo_b[j] - undo_a; });
  scale(Matrices<double>(result.residuals, 1)[0], [&](Index j, Index) { return 2 * undo_b[j]; });
  for (double& value : result.singular_values) value = scaled(value, undo_a);
  return result;
}

}  // namespace detail

/// `u` and `vh`, which are orthonormal, and the singular values `s`, descending: `a` is `u` times
/// the diagonal matrix of `s` times `vh`. As in NumPy, `u` and `vh` are square unless `reduced`.
template <Expression A>
auto svd(const A& a, factors size = factors::complete) {
  const bool square = size == factors::complete;
  return detail::singular_system("svd", a, square ? a.shape().end()[-2] : -1,
                                 square ? a.shape().back() : -1);
}

/// The singular values of `svd`, in less time.
template <Expression A>
auto svdvals(const A& a) {
  return detail::singular_system("svdvals", a, 0, 0).s;
}

/// The smallest `x` that brings `matmul(a, x)` as near to the vector or matrix `b` as it can be.
/// Singular values up to `rcond` times the largest count as 0; by default, a double's rounding.
template <Expression A, Expression B>
auto lstsq(const A& a, const B& b, double rcond = -1) {
  static_assert(A::rank == 2 && (B::rank == 1 || B::rank == 2),
                "weft: lstsq takes a matrix, and a vector or a matrix");
  using T = detail::Precise<detail::Common<A, B>>;
  using Result = LeastSquares<detail::Decomposed<detail::Common<A, B>>, B::rank>;
  detail::check_rows("lstsq", a.shape(), b.shape());
  const auto matrix = detail::dense_view_of<T>(a);
  if constexpr (B::rank == 2) {
    auto [x, residuals, rank, s] =
        detail::least_squares(matrix, detail::dense_view_of<T>(b), rcond);
    return Result{std::move(x), std::move(residuals), rank, std::move(s)};
  } else {
    auto [x, residuals, rank, s] =
        detail::least_squares(matrix, detail::dense_view_of<T>(b(_, newaxis)), rcond);
    return Result{x(_, 0), std::move(residuals), rank, std::move(s)};
  }
}

}  // namespace weft::inline WEFT_TARGET
