#pragma once

#include <expr/maths/exponential.hpp>

namespace weft::inline WEFT_TARGET::simd::maths {

/// `erfc(|x|)`, as `exp(-x^2) / (1 + 2|x|)` times a polynomial that stays near 1.
template <class T, int N>
WEFT_DEVICE Batch<T, N> upper_tail(Batch<T, N> x) {
  using B = Batch<T, N>;
  const B size = at_most(absolute(x), B(28)), divisor = mul_add(size, B(2), B(1));
  const B excess = polynomial(size / (size + B(3)) - B(0.5), erfc_series);
  // The rounding errors of the square and of the divisor are put back as a factor `exp(-lost)`.
  const B lost = product_error(size, size) + mul_add(size, B(2), B(1) - divisor) / divisor;
  const B bell = maths::exp(-(size * size), -lost);
  return mul_add(excess, bell, bell) / divisor;
}

/// `erf(x)` between -1 and 1.
template <class T, int N>
WEFT_DEVICE Batch<T, N> central_erf(Batch<T, N> x) {
  return mul_add(x, polynomial(x * x, erf_series), x);
}

template <std::floating_point T, int N>
WEFT_DEVICE Batch<T, N> erf(Batch<T, N> x) {
  const Batch<T, N> one(1), size = at_most(absolute(x), Batch<T, N>(6));
  return select(size < one, central_erf(size), one - upper_tail(size)) | sign_of(x);
}

template <std::floating_point T, int N>
WEFT_DEVICE Batch<T, N> erfc(Batch<T, N> x) {
  using B = Batch<T, N>;
  const B tail = upper_tail(x);
  return select(absolute(x) < B(0.5), B(1) - central_erf(x), select(x < B(0), B(2) - tail, tail));
}

}  // namespace weft::inline WEFT_TARGET::simd::maths
