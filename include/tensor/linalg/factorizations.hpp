#pragma once

#include <tensor/linalg/row_blocks.hpp>
#include <tensor/linalg/scaling.hpp>
#include <tensor/linalg/small_stacks.hpp>

namespace weft::inline WEFT_TARGET {

/// Whether the orthogonal factors of `qr` and `svd` are square, or only as wide as they need be.
enum class factors { reduced, complete };  // NOLINT(readability-identifier-naming)

template <class T, int R>
struct Qr {
  Tensor<T, R> q, r;
};

template <class T, int R>
struct Eigh {
  Tensor<detail::RealOf<T>, R - 1> eigenvalues;
  Tensor<T, R> eigenvectors;
};

namespace detail {

template <class T>
void find_cholesky(const Matrices<T>& a, const Matrices<T>& lower) {
  if (a.rows() == 0) return;
  const auto quick = [&](auto* matrices, auto n, Index first) WEFT_INLINE_LAMBDA {
    small::Group factors;
    const auto trusted = small::factor(matrices, n, factors);
    small::store(lower, first, factors, n, n);
    return trusted;
  };
  const auto careful = [&, matrix = EigenMatrix<Precise<T>>(),
                        halves = std::vector<int>()](Index i) mutable {
    matrix = a[i].template cast<Precise<T>>();
    halves.resize(a.rows());
    // Rows and columns are scaled alike, which brings the diagonal near 1.
    for (Index k = 0; k < a.rows(); ++k) halves[k] = exponent_of(std::real(matrix(k, k))) / 2;
    scale(matrix, [&](Index row, Index column) { return -halves[row] - halves[column]; });
    const Eigen::LLT<Eigen::Ref<EigenMatrix<Precise<T>>>, Eigen::Lower> in_place(matrix);
    // Eigen lets a NaN through.
    if (in_place.info() != Eigen::Success || matrix.diagonal().hasNaN()) {
      a.refuse("cholesky", i, "is not positive definite");
    }
    matrix.template triangularView<Eigen::StrictlyUpper>().setZero();
    scale(matrix, [&](Index row, Index /*column*/) { return halves[row]; });
    lower[i] = matrix.template cast<T>();
  };
  small::for_each_matrix(a, lower, quick, careful);
}

template <class T>
void find_qr(const Matrices<T>& a, const Matrices<T>& q, const Matrices<T>& r) {
  for_matrices(a, [&](Index begin, Index end) {
    Eigen::HouseholderQR<EigenMatrix<T>> householder;
    EigenMatrix<T> matrix, basis;
    // The signs in `r` follow the top square. With that kept, they are NumPy's at any length.
    RowBlocks<T> blocks(a.rows(), a.columns(), q.columns(), a.columns());
    for (Index i = begin; i < end; ++i) {
      if (a[i].size() == 0) {
        q[i].setIdentity();
        continue;
      }
      const std::vector<int> undo = column_exponents_above(squarable_exponent, a[i]);
      blocks.shorten(matrix, [&](EigenMatrix<T>& to, Index first, Index count) {
        to = a[i].middleRows(first, count);
        for (Index j = 0; j < a.columns(); ++j) scale_all(to.col(j), -undo[j]);
      });
      basis.setIdentity(matrix.rows(), q.columns());
      basis.applyOnTheLeft(householder.compute(matrix).householderQ());
      blocks.lengthen(basis, [&](const auto& rows, Index first) {
        q[i].middleRows(first, rows.rows()) = rows;
      });
      r[i] = householder.matrixQR().topRows(r.rows()).template triangularView<Eigen::Upper>();
      scale(r[i], [&](Index /*row*/, Index column) { return undo[column]; });
    }
  });
}

/// With `vectors`, each matrix is replaced by its eigenvectors.
template <class T>
void find_eigenvalues(const char* operation, const Matrices<T>& a, const Matrices<double>& values,
                      bool vectors) {
  if (a.rows() == 0) return;
  for_matrices(a, [&](Index begin, Index end) {
    Eigen::SelfAdjointEigenSolver<EigenMatrix<T>> solver;
    EigenMatrix<T> lower;
    for (Index i = begin; i < end; ++i) {
      lower = a[i].template triangularView<Eigen::Lower>();
      if (!lower.allFinite()) a.refuse(operation, i, "is not finite");
      const int undo = exponent_above(0, lower);
      scale_all(lower, -undo);
      solver.compute(lower, vectors ? Eigen::ComputeEigenvectors : Eigen::EigenvaluesOnly);
      if (solver.info() != Eigen::Success) a.refuse(operation, i, "did not converge");
      for (Index k = 0; k < a.rows(); ++k) values[i](k) = scaled(solver.eigenvalues()(k), undo);
      if (vectors) a[i] = solver.eigenvectors();
    }
  });
}

template <class A>
auto eigen_system(const char* operation, const A& a, bool vectors) {
  using T = Precise<ValueOf<A>>;
  auto values = result_for<double>(a, a.shape().back());
  auto matrices = square_stack_of<T>(operation, a);
  find_eigenvalues<T>(operation, {matrices, 2}, {values, 1}, vectors);
  return Eigh<Decomposed<ValueOf<A>>, A::rank>{std::move(values), std::move(matrices)};
}

}  // namespace detail

/// The lower triangular `l` whose product with its conjugate transpose is `a`. Only the lower
/// triangle of `a` is read. A matrix that is not positive definite is a `LinAlgError`.
template <Expression A>
auto cholesky(const A& a) {
  using T = detail::Decomposed<detail::ValueOf<A>>;
  detail::check_square("cholesky", a);
  const auto matrices = detail::dense_view_of<T>(a);
  auto lower = empty_like(matrices);
  detail::find_cholesky<T>({matrices, 2}, {lower, 2});
  return lower;
}

/// `q` with orthonormal columns and an upper triangular `r`, whose product is `a`.
template <Expression A>
auto qr(const A& a, factors size = factors::reduced) {
  using T = detail::Precise<detail::ValueOf<A>>;
  detail::check_stack(a);
  const auto matrices = detail::dense_view_of<T>(a);
  const Index rows = a.shape().end()[-2];
  const Index columns = a.shape().back();
  const Index inner = size == factors::complete ? rows : std::min(rows, columns);
  auto q = detail::result_for<T>(a, rows, inner);
  auto r = detail::result_for<T>(a, inner, columns);
  detail::find_qr<T>({matrices, 2}, {q, 2}, {r, 2});
  return Qr<detail::Decomposed<detail::ValueOf<A>>, A::rank>{std::move(q), std::move(r)};
}

/// The eigenvalues, ascending, and in columns the eigenvectors of a symmetric or Hermitian matrix.
/// Only its lower triangle is read.
template <Expression A>
auto eigh(const A& a) {
  return detail::eigen_system("eigh", a, true);
}

/// The eigenvalues of `eigh`, in less time.
template <Expression A>
auto eigvalsh(const A& a) {
  return detail::eigen_system("eigvalsh", a, false).eigenvalues;
}

}  // namespace weft::inline WEFT_TARGET
