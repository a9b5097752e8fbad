#pragma once

#include <tensor/linalg/equilibration.hpp>
#include <tensor/linalg/products.hpp>
#include <tensor/linalg/singularity.hpp>

namespace weft::inline WEFT_TARGET {
namespace detail {

/// The LU factors of a matrix whose rows and columns have been brought to one scale.
template <class T>
class ScaledLu {
 public:
  const EigenMatrix<T>& compute(const auto& a) {
    matrix_ = a;
    scales_.apply(matrix_);
    return lu_.compute(matrix_).matrixLU();
  }

  /// Replaces `b` by the solution of `a * x = b`.
  void solve(auto&& b) {
    // The exponents of each column are centred on 0, as far as its largest element allows.
    centres_.resize(b.cols());
    for (Index j = 0; j < b.cols(); ++j) {
      int low = -no_exponent, high = no_exponent;
      for (Index i = 0; i < b.rows(); ++i) {
        if (const int exponent = exponent_of(b(i, j)); exponent != no_exponent) {
          low = std::min(low, exponent - scales_.rows[i]);
          high = std::max(high, exponent - scales_.rows[i]);
        }
      }
      centres_[j] = std::max((low + high) / 2, high - 1000);
    }
    scale(b, [&](Index i, Index j) { return -scales_.rows[i] - centres_[j]; });
    rest_ = b;
    b = solution_ = lu_.solve(rest_);
    if (scales_.is_two_sided) {
      // Solving for what is left over wins back the digits that poor pivots lost.
      rest_.noalias() -= matrix_ * solution_;
      b += solution_ = lu_.solve(rest_);
    }
    scale(b, [&](Index i, Index j) { return centres_[j] - scales_.columns[i]; });
  }

  /// The product of the pivots, with the powers of 2 kept apart so that no partial product
  /// overflows.
  T determinant() const {
    T mantissa(static_cast<double>(lu_.permutationP().determinant()));
    int exponent = 0;
    for (Index k = 0; k < lu_.rows(); ++k) {
      mantissa *= lu_.matrixLU()(k, k);
      const int own = exponent_of(mantissa);
      if (own == no_exponent) continue;
      mantissa = scaled(mantissa, -own);
      exponent += own + scales_.rows[k] + scales_.columns[k];
    }
    return scaled(mantissa, exponent);
  }

 private:
  Equilibration scales_;
  Eigen::PartialPivLU<EigenMatrix<T>> lu_;
  EigenMatrix<T> matrix_, rest_, solution_;
  std::vector<int> centres_;
};

/// Replaces each matrix `b` of `x` by the solution of `a * x = b`.
template <class T>
void solve_in_place(const char* operation, const Matrices<T>& a, const Matrices<T>& x) {
  if (a.rows() == 0) return;
  for_matrices(a.count(), a.rows(), a.rows() + x.columns(), [&](Index begin, Index end) {
    ScaledLu<T> lu;
    for (Index i = begin; i < end; ++i) {
      // A matrix that is broadcast is factored once.
      if (i == begin || a[i].data() != a[i - 1].data()) {
        if (is_singular(lu.compute(a[i]))) a.refuse(operation, i, "is singular");
      }
      if (x.columns() > 0) lu.solve(x[i]);
    }
  });
}

template <class T>
void find_determinants(const Matrices<T>& a, const Matrices<T>& out) {
  for_matrices(a, [&](Index begin, Index end) {
    ScaledLu<T> lu;
    for (Index i = begin; i < end; ++i) {
      if (a.rows() > 0) lu.compute(a[i]);
      out[i](0, 0) = a.rows() > 0 ? lu.determinant() : T(1);
    }
  });
}

/// Refuses a right side whose rows are not those of the matrix.
inline void check_rows(const char* operation, std::span<const Index> a, std::span<const Index> b) {
  const auto rows = [](std::span<const Index> shape) { return std::ssize(batch_axes(shape)); };
  check_summed(operation, a, static_cast<int>(rows(a)), b, static_cast<int>(rows(b)));
}

}  // namespace detail

/// The `x` for which `matmul(a, x)` is `b`: a vector if `b` has rank 1, else a matrix. Leading axes
/// broadcast. A singular matrix is a `LinAlgError`.
template <Expression A, Expression B>
auto solve(const A& a, const B& b) {
  using T = detail::Precise<detail::Common<A, B>>;
  static_assert(B::rank >= 1, "weft: the right side of solve is a vector or a matrix");
  constexpr int own = std::min(B::rank, 2);
  constexpr int batch = detail::largest(A::rank, B::rank) - 2;
  auto matrices = detail::square_stack_of<T>("solve", a);
  detail::check_rows("solve", a.shape(), b.shape());
  Shape<batch + 2> a_shape{};
  Shape<batch + own> x_shape{};
  detail::broadcast_batches("solve", std::span(a_shape).first(batch), a.shape(), b.shape());
  std::copy_n(a_shape.begin(), batch, x_shape.begin());
  std::copy_n(a.shape().end() - 2, 2, a_shape.begin() + batch);
  std::copy_n(b.shape().end() - own, own, x_shape.begin() + batch);
  const auto stretched = detail::restrided(matrices, detail::broadcasting(a.shape(), a_shape));
  Tensor<T, batch + own> x = broadcast_to(b, x_shape);
  detail::solve_in_place<T>("solve", {stretched, 2}, {x, own});
  return detail::narrowed<detail::Common<A, B>>(std::move(x));
}

/// The inverse of each matrix. A singular one is a `LinAlgError`.
template <Expression A>
auto inv(const A& a) {
  using T = detail::Precise<detail::ValueOf<A>>;
  auto matrices = detail::square_stack_of<T>("inv", a);
  auto inverses = empty_like(matrices);
  const detail::Matrices<T> stack(inverses, 2);
  for (Index i = 0; i < stack.count(); ++i) stack[i].setIdentity();
  detail::solve_in_place<T>("inv", {matrices, 2}, stack);
  return detail::narrowed<detail::ValueOf<A>>(std::move(inverses));
}

/// The determinant of each matrix; for a single one, a tensor of rank 0, which converts to a
/// scalar.
template <Expression A>
auto det(const A& a) {
  using T = detail::Precise<detail::ValueOf<A>>;
  auto matrices = detail::square_stack_of<T>("det", a);
  auto determinants = detail::result_for<T>(a);
  detail::find_determinants<T>({matrices, 2}, {determinants, 0});
  return detail::narrowed<detail::ValueOf<A>>(std::move(determinants));
}

}  // namespace weft::inline WEFT_TARGET
