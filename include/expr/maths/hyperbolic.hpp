#pragma once

#include <expr/maths/logarithm.hpp>

namespace weft::inline WEFT_TARGET::simd::maths {

template <std::floating_point T, int N>
WEFT_DEVICE Batch<T, N> sinh(Batch<T, N> x) {
  using B = Batch<T, N>;
  const B size = absolute(x), halved = maths::exp<-1>(size);
  return select(size < B(1), odd_polynomial(size, sinh_series), halved - B(0.25) / halved) |
         sign_of(x);
}

template <std::floating_point T, int N>
WEFT_DEVICE Batch<T, N> cosh(Batch<T, N> x) {
  const auto halved = maths::exp<-1>(absolute(x));
  return halved + Batch<T, N>(0.25) / halved;
}

/// tanh(a + r) is (tanh a + tanh r) / (1 + tanh a tanh r). With a = n ln 2 / 2, tanh a is simply
/// (2^n - 1) / (2^n + 1), and r is small enough for a polynomial.
template <std::floating_point T, int N>
WEFT_DEVICE Batch<T, N> tanh(Batch<T, N> x) {
  using B = Batch<T, N>;
  const B size = at_most(absolute(x), B(20)), marker(rounder<T> + exponent_bias<T>);
  const B marked = mul_add(size, B(2 * std::numbers::log2e_v<T>), marker);
  const B r = mul_add(marked - marker, B(-std::numbers::ln2_v<T> / 2), size);
  const B small = odd_polynomial(r, tanh_series);
  const B power = reinterpret<T>(shifted_left<fraction_bits<T>>(bits_of(marked)));
  const B less = power - B(1), more = power + B(1);
  // For n = 0 these are 2 tanh(r) and 2, so that a tiny x comes through unchanged.
  return (mul_add(more, small, less) / mul_add(less, small, more)) | sign_of(x);
}

/// The same formula, with tanh a from a table. tanh r is written `r / ratio`, where `ratio` is
/// r coth r and has a shorter polynomial.
template <int N>
requires has_tables WEFT_DEVICE Batch<float, N> tanh(Batch<float, N> x) {
  using B = Batch<float, N>;
  x = within(x, 15 * tanh_step);
  const B marked = mul_add(x, B(1 / tanh_step), B(rounder<float>));
  const B entry = look_up(tanh_steps, marked);
  const B r = mul_add(marked - B(rounder<float>), B(-tanh_step), x), square = r * r;
  const B ratio = mul_add(horner<0, 1>(square, coth_series), square, B(1));
  return mul_add(entry, ratio, r) / mul_add(entry, r, ratio);
}

/// Beyond this a square might overflow, and asinh and acosh are both `log(x) + ln 2`.
inline constexpr float large_argument = 0x1p60;

template <std::floating_point T, int N>
WEFT_DEVICE Batch<T, N> asinh(Batch<T, N> x) {
  using B = Batch<T, N>;
  const B size = absolute(x);
  const auto large = size > B(large_argument);
  const B far = maths::log(select(large, size, size + square_root(mul_add(size, size, B(1)))));
  const B outer = select(large, far + B(std::numbers::ln2_v<T>), far);
  return select(size < B(0.55), odd_polynomial(size, asinh_series), outer) | sign_of(x);
}

template <std::floating_point T, int N>
WEFT_DEVICE Batch<T, N> acosh(Batch<T, N> x) {
  using B = Batch<T, N>;
  const B over = at_least(x, B(0)) - B(1);
  const auto large = x > B(large_argument);
  const B result =
      maths::log1p(select(large, x, over + square_root(mul_add(over, over, over + over))));
  return select(large, result + B(std::numbers::ln2_v<T>), result);
}

template <std::floating_point T, int N>
WEFT_DEVICE Batch<T, N> atanh(Batch<T, N> x) {
  const Batch<T, N> one(1), one_half(0.5), size = absolute(x);
  const auto outer = one_half * maths::log((one + size) / (one - size));
  return select(size < one_half, odd_polynomial(size, atanh_series), outer) | sign_of(x);
}

}  // namespace weft::inline WEFT_TARGET::simd::maths
