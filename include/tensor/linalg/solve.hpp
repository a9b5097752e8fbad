#pragma once

#include <tensor/linalg/equilibration.hpp>
#include <tensor/linalg/products.hpp>
#include <tensor/linalg/singularity.hpp>
#include <tensor/linalg/small_stacks.hpp>

#include <optional>

namespace weft::inline WEFT_TARGET {
namespace detail {

/// The LU factors of a matrix whose rows and columns have been brought to one scale.
template <class T>
class ScaledLu {
 public:
  const EigenMatrix<T>& compute(const auto& a) {
    matrix_ = a.template cast<T>();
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

/// Writes each solution of `a * x = b`; with no `b`, each inverse.
template <class T>
void find_solutions(const char* operation, const Matrices<T>& a, const Matrices<T>* b,
                    const Matrices<T>& x, const auto& quick) {
  if (a.rows() == 0) return;
  const auto careful = [&, lu = std::optional<ScaledLu<Precise<T>>>(),
                        right = EigenMatrix<Precise<T>>(),
                        factored = static_cast<T*>(nullptr)](Index i) mutable {
    if (!lu) lu.emplace();
    // A matrix that is broadcast is factored once.
    if (std::exchange(factored, a.data(i)) != a.data(i) && is_singular(lu->compute(a[i]))) {
      a.refuse(operation, i, "is singular");
    }
    if (x.columns() == 0) return;
    if (b == nullptr) right.setIdentity(a.rows(), a.rows());
    if (b != nullptr) right = (*b)[i].template cast<Precise<T>>();
    lu->solve(right);
    x[i] = right.template cast<T>();
  };
  small::for_each_matrix(a, x, quick, careful, b == nullptr || b->columns() == 1);
}

template <class T>
void solve_all(const Matrices<T>& a, const Matrices<T>& b, const Matrices<T>& x) {
  find_solutions("solve", a, &b, x, [&](auto* matrices, auto n, Index first) WEFT_INLINE_LAMBDA {
    // The number of rows is a constant only with one right side.
    std::conditional_t<std::integral<decltype(n)>, int, small::Known<1>> sides{};
    if constexpr (std::integral<decltype(n)>) sides = static_cast<int>(b.columns());
    small::Group results;
    small::Lanes unused;
    small::load(results, b, first, n, sides);
    const auto trusted = small::eliminate<T>(matrices, results, n, sides, unused);
    small::store(x, first, results, n, sides);
    return trusted;
  });
}

template <class T>
void invert_all(const Matrices<T>& a, const Matrices<T>& x) {
  const auto quick = [&](auto* matrices, auto n, Index first) WEFT_INLINE_LAMBDA {
    small::Group inverses;
    const auto trusted = small::invert<T>(matrices, n, inverses);
    small::store(x, first, inverses, n, n);
    return trusted;
  };
  find_solutions<T>("inv", a, nullptr, x, quick);
}

template <class T>
void find_determinants(const Matrices<T>& a, const Matrices<T>& out) {
  const auto quick = [&](auto* matrices, auto n, Index first) WEFT_INLINE_LAMBDA {
    small::Lanes result;
    const auto trusted = small::determinant<T>(matrices, n, result);
    small::store(out, first, &result, small::Known<1>(), small::Known<1>());
    return trusted;
  };
  const auto careful = [&, lu = std::optional<ScaledLu<Precise<T>>>()](Index i) mutable {
    if (!lu) lu.emplace();
    if (a.rows() > 0) lu->compute(a[i]);
    *out.data(i) = a.rows() > 0 ? static_cast<T>(lu->determinant()) : T(1);
  };
  small::for_each_matrix(a, out, quick, careful);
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
  using T = detail::Decomposed<detail::Common<A, B>>;
  static_assert(B::rank >= 1, "weft: the right side of solve is a vector or a matrix");
  constexpr int own = std::min(B::rank, 2);
  constexpr int batch = detail::largest(A::rank, B::rank) - 2;
  detail::check_square("solve", a);
  const auto matrices = detail::dense_view_of<T>(a);
  detail::check_rows("solve", a.shape(), b.shape());
  Shape<batch + 2> a_shape{};
  Shape<batch + own> x_shape{};
  detail::broadcast_batches("solve", std::span(a_shape).first(batch), a.shape(), b.shape());
  std::copy_n(a_shape.begin(), batch, x_shape.begin());
  std::copy_n(a.shape().end() - 2, 2, a_shape.begin() + batch);
  std::copy_n(b.shape().end() - own, own, x_shape.begin() + batch);
  const auto stretched = detail::restrided(matrices, detail::broadcasting(a.shape(), a_shape));
  const auto right = broadcast_to(detail::dense_view_of<T>(b), x_shape);
  auto x = empty<T>(x_shape);
  detail::solve_all<T>({stretched, 2}, {right, own}, {x, own});
  return x;
}

/// The inverse of each matrix. A singular one is a `LinAlgError`.
template <Expression A>
auto inv(const A& a) {
  using T = detail::Decomposed<detail::ValueOf<A>>;
  detail::check_square("inv", a);
  const auto matrices = detail::dense_view_of<T>(a);
  auto inverses = empty_like(matrices);
  detail::invert_all<T>({matrices, 2}, {inverses, 2});
  return inverses;
}

/// The determinant of each matrix; for a single one, a tensor of rank 0, which converts to a
/// scalar.
template <Expression A>
auto det(const A& a) {
  using T = detail::Decomposed<detail::ValueOf<A>>;
  detail::check_square("det", a);
  const auto matrices = detail::dense_view_of<T>(a);
  auto determinants = detail::result_for<T>(a);
  detail::find_determinants<T>({matrices, 2}, {determinants, 0});
  return determinants;
}

}  // namespace weft::inline WEFT_TARGET
