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

/// The SVD of one matrix after another. A wide one is turned, so that all are tall.
///
/// A long one is cut into blocks of rows that fit the cache, each of which is Q times R. The
/// triangles R, one above the other, have the same singular values and right vectors as the whole.
template <class T>
class BlockedSvd {
 public:
  /// For matrices like those of `a`, with `width` long vectors.
  BlockedSvd(const Matrices<T>& a, Index width)
      : wide_(a.rows() < a.columns()),
        rows_(std::max(a.rows(), a.columns())),
        size_(std::min(a.rows(), a.columns())),
        width_(width) {
    if (size_ == 0 || width > size_ || rows_ < std::max(2 * size_, tuning::least_shortened_rows))
      return;
    blocks_ = ceil_div(rows_, std::max(tuning::qr_block_aspect * size_, tuning::qr_block / size_));
    factors_.resize(width > 0 ? blocks_ : 1);
  }

  /// Returns what is wrong with the matrix, or null.
  const char* compute(const auto& a) {
    undo_ = exponent_above(squarable_exponent, a);
    const auto read = [&](EigenMatrix<T>& to, Index first, Index end) {
      if (wide_) to = a.middleCols(first, end - first).adjoint();
      if (!wide_) to = a.middleRows(first, end - first);
      scale_all(to, -undo_);
    };
    if (blocks_ == 0) read(matrix_, 0, rows_);
    if (blocks_ > 0) matrix_.resize(blocks_ * size_, size_);
    for (Index i = 0; i < blocks_; ++i) {
      read(block_, start(i), start(i + 1));
      const auto& both = factors_[width_ > 0 ? i : 0].compute(block_).matrixQR();
      matrix_.middleRows(i * size_, size_) =
          both.topRows(size_).template triangularView<Eigen::Upper>();
    }
    // Whatever is not finite in a block reaches its triangle.
    if (!matrix_.allFinite()) return "is not finite";
    return tall_.compute(matrix_, width_) ? nullptr : "did not converge";
  }

  double value(Index k) const { return scaled(tall_.core.value(k), undo_); }

  void write_vectors(auto&& u, auto&& vh) {
    const auto write = [&](const EigenMatrix<T>& from, Index first) {
      if (wide_) vh.middleCols(first, from.rows()) = from.adjoint();
      if (!wide_) u.middleRows(first, from.rows()) = from;
    };
    if (wide_) u = tall_.v;
    if (!wide_) vh = tall_.v.adjoint();
    if (blocks_ == 0) write(tall_.u, 0);
    for (Index i = 0; i < blocks_; ++i) {
      block_.setZero(start(i + 1) - start(i), size_);
      block_.topRows(size_) = tall_.u.middleRows(i * size_, size_);
      block_.applyOnTheLeft(factors_[i].householderQ());
      write(block_, start(i));
    }
  }

 private:
  Index start(Index block) const { return part_start(rows_, blocks_, block); }

  bool wide_;
  Index rows_, size_, width_, blocks_ = 0;
  int undo_ = 0;
  std::vector<Eigen::HouseholderQR<EigenMatrix<T>>> factors_;
  EigenMatrix<T> matrix_, block_;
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

/// Replaces a tall problem by one with the same solution, singular values and residuals, and just
/// one row more than `a` has columns. That spares the SVD its long vectors.
template <class T>
void shorten(Tensor<T, 2>& a, Tensor<T, 2>& b) {
  const auto [rows, columns] = a.shape();
  [[maybe_unused]] const OneThread alone;
  const Matrices<T> tall(a, 2);
  if (!tall[0].allFinite()) tall.refuse("lstsq", 0, "is not finite");
  const Eigen::HouseholderQR<EigenMatrix<T>> householder(tall[0]);
  EigenMatrix<T> turned = Matrices<T>(b, 2)[0];
  turned.applyOnTheLeft(householder.householderQ().adjoint());
  a = zeros<T>({columns + 1, columns});
  b = empty<T>({columns + 1, b.shape()[1]});
  Matrices<T>(a, 2)[0].topRows(columns) =
      householder.matrixQR().topRows(columns).template triangularView<Eigen::Upper>();
  const Matrices<T> sides(b, 2);
  sides[0].topRows(columns) = turned.topRows(columns);
  sides[0].row(columns) =
      turned.bottomRows(rows - columns).colwise().stableNorm().template cast<T>();
}

template <class T>
LeastSquares<T, 2> least_squares(Tensor<T, 2> a, Tensor<T, 2> b, double rcond) {
  const auto [rows, columns] = a.shape();
  if (rcond < 0) {
    rcond = std::numeric_limits<double>::epsilon() * static_cast<double>(std::max(rows, columns));
  }
  const int undo_a = scale_to(squarable_exponent, Matrices<T>(a, 2)[0]);
  std::vector<int> undo_b(b.shape()[1]);
  for (Index j = 0; j < std::ssize(undo_b) && rows > 0; ++j) {
    undo_b[j] = scale_to(squarable_exponent, Matrices<T>(b, 2)[0].col(j));
  }
  if (rows > 2 * columns && columns > 0 && b.size() > 0) shorten(a, b);
  const auto [u, s, vh] = singular_system("lstsq", a, -1, -1);
  Index rank = 0;
  while (rank < s.size() && s(rank) > rcond * s(0)) ++rank;
  const auto kept = range(0, rank);
  const Tensor<T, 2> along = matmul(adjoint<T>(u(_, kept)), b) / s(kept, newaxis);
  LeastSquares<T, 2> result{matmul(adjoint<T>(vh(kept, _)), along), {}, rank, s};
  if (rank == columns && rows > columns) {
    result.residuals = sum(square(abs(b - matmul(a, result.solution))), 0);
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
  if constexpr (B::rank == 2) {
    auto [x, residuals, rank, s] = detail::least_squares<T>(a, b, rcond);
    return Result{std::move(x), std::move(residuals), rank, std::move(s)};
  } else {
    auto [x, residuals, rank, s] = detail::least_squares<T>(a, b(_, newaxis), rcond);
    return Result{x(_, 0), std::move(residuals), rank, std::move(s)};
  }
}

}  // namespace weft::inline WEFT_TARGET
