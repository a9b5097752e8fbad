#pragma once

#include <tensor/linalg/matrices.hpp>

#include <vector>

namespace weft::inline WEFT_TARGET::detail {

/// The likely error of pivot `k`, relative to it and in units of epsilon, from rounding every term
/// of the factors `lu`. With `x` and `y` the last column of `inv(U)` and the last row of `inv(L)`,
/// a change `E` to the leading block moves the pivot by `y * E * x` times itself.
template <class T>
double pivot_sensitivity(const EigenMatrix<T>& lu, Index k) {
  std::vector<T> x(k + 1), y(k + 1);
  x[k] = y[k] = 1;
  for (Index j = k; j >= 0; --j) {
    x[j] /= lu(j, j);
    for (Index i = 0; i < j; ++i) x[i] -= lu(i, j) * x[j];
    for (Index i = j + 1; i <= k; ++i) y[j] -= lu(i, j) * y[i];
  }
  double total = 0;
  for (Index j = 0; j <= k; ++j) {
    double upper = 0, lower = 0;
    for (Index i = j; i <= k; ++i) {
      upper += std::norm(lu(j, i) * x[i]);
      lower += std::norm(i == j ? y[j] : lu(i, j) * y[i]);
    }
    total += upper * lower;
  }
  return std::sqrt(total);
}

/// Whether some pivot is no larger than its own rounding error. Unlike a test for 0 this catches
/// `{{1, 2, 3}, {4, 5, 6}, {7, 8, 9}}`, and unlike a condition number it does not depend on how
/// rows and columns are scaled.
template <class T>
bool is_singular(const EigenMatrix<T>& lu) {
  constexpr double epsilon = std::numeric_limits<double>::epsilon();
  double largest = 0;
  for (Index k = 0; k < lu.rows(); ++k) largest = std::max(largest, std::abs(lu(k, k)));
  // Tracing the errors of earlier steps takes quadratic time, so it is kept for a few pivots that
  // are small beside their terms or the other pivots.
  const double doubtful = 64 * std::sqrt(epsilon);
  for (Index k = lu.rows() - 1, traces = 8; k >= 0; --k) {
    const double pivot = std::abs(lu(k, k));
    double error = 0;
    for (Index j = 0; j < k; ++j) error += epsilon * std::abs(lu(k, j)) * std::abs(lu(j, k));
    if (pivot == 0 || pivot < 16 * error) return true;
    if (pivot >= doubtful * std::max(largest, error / epsilon) || traces-- <= 0) continue;
    const double traced = epsilon * pivot_sensitivity(lu, k);
    if (std::isfinite(traced) && 4 * traced > 1) return true;
  }
  return false;
}

}  // namespace weft::inline WEFT_TARGET::detail
