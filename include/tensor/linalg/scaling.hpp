#pragma once

#include <tensor/linalg/matrices.hpp>

#include <bit>
#include <vector>

// Eigen squares numbers to find a length or to divide by a complex one, which fails beyond 1e±154.
// So matrices are first scaled by powers of 2, which changes no digit.

namespace weft::inline WEFT_TARGET::detail {

/// The exponent of 0, of infinity and of NaN. It is below all others, however they are scaled.
inline constexpr int no_exponent = -(1 << 28);

/// As high as elements can be scaled while sums of their squares stay finite. That leaves the most
/// room for small elements.
inline constexpr int squarable_exponent = 480;

/// `floor(log2(abs(x)))`, of the larger part if `x` is complex.
template <class T>
int exponent_of(T x) {
  const double size = std::max(std::abs(std::real(x)), std::abs(std::imag(x)));
  if (std::isnormal(size)) return static_cast<int>(std::bit_cast<Index>(size) >> 52) - 1023;
  return size > 0 && size < 1 ? std::ilogb(size) : no_exponent;
}

/// `x` times 2 to the power `by`.
template <class T>
T scaled(T x, int by) {
  if constexpr (Complex<T>) {
    return {scaled(x.real(), by), scaled(x.imag(), by)};
  } else {
    return std::abs(by) < 1023 ? x * std::bit_cast<double>(Index{by + 1023} << 52)
                               : std::ldexp(x, by);
  }
}

/// Calls `visit(row, column)` for each element, in the order of memory.
template <class Matrix>
void for_each_place(const Matrix& matrix, const auto& visit) {
  const Index lines = Matrix::IsRowMajor ? matrix.rows() : matrix.cols();
  const Index length = Matrix::IsRowMajor ? matrix.cols() : matrix.rows();
  for (Index line = 0; line < lines; ++line) {
    for (Index k = 0; k < length; ++k) Matrix::IsRowMajor ? visit(line, k) : visit(k, line);
  }
}

/// Multiplies each element by 2 to the power `by(row, column)`.
void scale(auto&& matrix, const auto& by) {
  for_each_place(matrix, [&](Index i, Index j) { matrix(i, j) = scaled(matrix(i, j), by(i, j)); });
}

/// Multiplies all elements by 2 to the power `by`, which may itself be out of range.
void scale_all(auto&& matrix, int by) {
  for (int step = 0; by != 0; by -= step) {
    step = std::clamp(by, -1000, 1000);
    matrix *= scaled(1.0, step);
  }
}

/// The largest magnitude of a real or an imaginary part.
double largest_part(const auto& matrix) {
  if (matrix.size() == 0) return 0;
  if constexpr (Complex<typename std::remove_cvref_t<decltype(matrix)>::Scalar>) {
    return matrix.real().cwiseAbs().cwiseMax(matrix.imag().cwiseAbs()).maxCoeff();
  } else {
    return matrix.cwiseAbs().maxCoeff();
  }
}

inline int exponent_above(int top, double largest) {
  return exponent_of(largest) == no_exponent ? 0 : exponent_of(largest) - top;
}

/// How far the largest exponent of `matrix` lies above `top`. It means nothing unless all elements
/// are finite.
int exponent_above(int top, const auto& matrix) {
  return exponent_above(top, largest_part(matrix));
}

/// The same for each column of a row-major matrix, which is read once, in blocks that fit the
/// cache.
std::vector<int> column_exponents_above(int top, const auto& matrix) {
  std::vector<double> largest(matrix.cols());
  const Index step = std::max(tuning::qr_block / (matrix.cols() + 1), tuning::reuse_rows);
  for (Index first = 0; first < matrix.rows(); first += step) {
    const auto rows = matrix.middleRows(first, std::min(step, matrix.rows() - first));
    for (Index j = 0; j < matrix.cols(); ++j)
      largest[j] = std::max(largest[j], largest_part(rows.col(j)));
  }
  std::vector<int> above;
  for (const double size : largest) above.push_back(exponent_above(top, size));
  return above;
}

}  // namespace weft::inline WEFT_TARGET::detail
