#pragma once

#include <expr/maths/hyperbolic.hpp>
#include <expr/maths/power.hpp>
#include <expr/maths/trigonometric.hpp>

// The formulas with square roots, and that of tanh, are from W. Kahan, "Branch cuts for complex
// elementary functions" (1987). The sign of a zero picks the side of a cut.

namespace weft::inline WEFT_TARGET::simd::maths {

/// `usual`, except where `z` is extreme or `usual` overflowed: those lanes go to `f`, a function of
/// the standard library, which knows C's special values.
template <class T, int N, class F>
WEFT_DEVICE ComplexBatch<T, N> or_standard(ComplexBatch<T, N> usual, F f, ComplexBatch<T, N> z) {
  using B = Batch<T, N>;
  constexpr T bound = either<T>(0x1p50, 0x1p500);
  const B size = absolute(z.re) + absolute(z.im);
  const auto moderate = (size < B(bound)) & ((size > B(1 / bound)) | (size == B(0)));
  return except_where(~(moderate & is_finite(usual.re) & is_finite(usual.im)), usual, f, z);
}

template <class T, int N>
WEFT_DEVICE ComplexBatch<T, N> times_i(ComplexBatch<T, N> z) {
  return {-z.im, z.re};
}

template <class T, int N>
WEFT_DEVICE ComplexBatch<T, N> scaled_by(Batch<T, N> factor, ComplexBatch<T, N> z) {
  return {factor * z.re, factor * z.im};
}

template <class T, int N>
WEFT_DEVICE ComplexBatch<T, N> sqrt(ComplexBatch<T, N> z) {
  using B = Batch<T, N>;
  const B large = square_root(B(0.5) * (absolute(z.re) + maths::hypot(z.re, z.im)));
  const B small = select(large == B(0), large, absolute(z.im) / (large + large));
  const auto left = z.re < B(0);
  return or_standard(
      {select(left, small, large), select(left, large, small) | sign_of(z.im)},
      [](auto w) { return std::sqrt(w); }, z);
}

template <class T, int N>
WEFT_DEVICE ComplexBatch<T, N> exp(ComplexBatch<T, N> z) {
  return or_standard(
      scaled_by(maths::exp(z.re), {maths::cos(z.im), maths::sin(z.im)}),
      [](auto w) { return std::exp(w); }, z);
}

template <class T, int N>
WEFT_DEVICE ComplexBatch<T, N> expm1(ComplexBatch<T, N> z) {
  using B = Batch<T, N>;
  const B sine = maths::sin(B(0.5) * z.im), versine = B(2) * sine * sine;
  const B re = maths::expm1(z.re) * maths::cos(z.im) - versine;
  const auto extreme = [](auto w) { return std::abs(w) < 1 ? w : std::exp(w) - T{1}; };
  return or_standard({re, maths::exp(z.re) * maths::sin(z.im)}, extreme, z);
}

/// `log(z)`, given `|z|^2 - 1`, which serves near the unit circle.
template <class T, int N>
WEFT_DEVICE ComplexBatch<T, N> log_with_excess(ComplexBatch<T, N> z, Batch<T, N> excess) {
  using B = Batch<T, N>;
  const B re = select(absolute(excess) < B(0.5), maths::log1p(excess),
                      maths::log(z.re * z.re + z.im * z.im));
  return {B(0.5) * re, maths::atan2(z.im, z.re)};
}

template <class T, int N>
WEFT_DEVICE ComplexBatch<T, N> log(ComplexBatch<T, N> z) {
  const Batch<T, N> one(1), x = absolute(z.re), y = absolute(z.im);
  const auto large = at_least(x, y), small = at_most(x, y);
  return or_standard(
      log_with_excess(z, mul_add(large - one, large + one, small * small)),
      [](auto w) { return std::log(w); }, z);
}

template <class T, int N>
WEFT_DEVICE ComplexBatch<T, N> log1p(ComplexBatch<T, N> z) {
  using B = Batch<T, N>;
  const auto extreme = [](auto w) { return std::abs(w) < T{0.5} ? w : std::log(w + T{1}); };
  auto usual = log_with_excess({z.re + B(1), z.im}, mul_add(z.re, z.re + B(2), z.im * z.im));
  // Beside -1, the square of the distance can underflow.
  usual.re = select(usual.re < B(-30), B(not_a_number<T>), usual.re);
  return or_standard(usual, extreme, z);
}

template <class T, int N>
WEFT_DEVICE ComplexBatch<T, N> log2(ComplexBatch<T, N> z) {
  return scaled_by(Batch<T, N>(std::numbers::log2e_v<T>), maths::log(z));
}

template <class T, int N>
WEFT_DEVICE ComplexBatch<T, N> log10(ComplexBatch<T, N> z) {
  return scaled_by(Batch<T, N>(std::numbers::log10e_v<T>), maths::log(z));
}

template <class T, int N>
WEFT_DEVICE ComplexBatch<T, N> pow(ComplexBatch<T, N> x, ComplexBatch<T, N> y) {
  const ComplexBatch<T, N> zero(0), one(1);
  const auto vanishes = (x == zero) & (y.re > zero.re);
  return select(y == zero, one,
                select(vanishes, zero, maths::exp(y * maths::log(select(vanishes, one, x)))));
}

template <class T, int N>
WEFT_DEVICE ComplexBatch<T, N> sinh(ComplexBatch<T, N> z) {
  return or_standard(
      {maths::sinh(z.re) * maths::cos(z.im), maths::cosh(z.re) * maths::sin(z.im)},
      [](auto w) { return std::sinh(w); }, z);
}

template <class T, int N>
WEFT_DEVICE ComplexBatch<T, N> cosh(ComplexBatch<T, N> z) {
  return or_standard(
      {maths::cosh(z.re) * maths::cos(z.im), maths::sinh(z.re) * maths::sin(z.im)},
      [](auto w) { return std::cosh(w); }, z);
}

template <class T, int N>
WEFT_DEVICE ComplexBatch<T, N> tanh(ComplexBatch<T, N> z) {
  const Batch<T, N> one(1), t = maths::tan(z.im), s = maths::sinh(z.re), beta = mul_add(t, t, one);
  const auto divisor = mul_add(beta * s, s, one);
  return or_standard(
      {beta * s * square_root(mul_add(s, s, one)) / divisor, t / divisor},
      [](auto w) { return std::tanh(w); }, z);
}

template <class T, int N>
WEFT_DEVICE ComplexBatch<T, N> sin(ComplexBatch<T, N> z) {
  return -times_i(maths::sinh(times_i(z)));
}

template <class T, int N>
WEFT_DEVICE ComplexBatch<T, N> cos(ComplexBatch<T, N> z) {
  return maths::cosh(times_i(z));
}

template <class T, int N>
WEFT_DEVICE ComplexBatch<T, N> tan(ComplexBatch<T, N> z) {
  return -times_i(maths::tanh(times_i(z)));
}

/// `sqrt(1 + z)`, keeping the sign of a zero imaginary part.
template <class T, int N>
WEFT_DEVICE ComplexBatch<T, N> sqrt1p(ComplexBatch<T, N> z) {
  return maths::sqrt(ComplexBatch<T, N>(Batch<T, N>(1) + z.re, z.im));
}

template <class T, int N>
WEFT_DEVICE ComplexBatch<T, N> asin(ComplexBatch<T, N> z) {
  const auto a = sqrt1p(-z), b = sqrt1p(z);
  return or_standard(
      {maths::atan2(z.re, (a * b).re), maths::asinh(a.re * b.im - a.im * b.re)},
      [](auto w) { return std::asin(w); }, z);
}

template <class T, int N>
WEFT_DEVICE ComplexBatch<T, N> acos(ComplexBatch<T, N> z) {
  const auto a = sqrt1p(-z), b = sqrt1p(z);
  const auto half = maths::atan2(a.re, b.re);
  return or_standard(
      {half + half, maths::asinh(b.re * a.im - b.im * a.re)}, [](auto w) { return std::acos(w); },
      z);
}

template <class T, int N>
WEFT_DEVICE ComplexBatch<T, N> asinh(ComplexBatch<T, N> z) {
  return times_i(maths::asin(-times_i(z)));
}

template <class T, int N>
WEFT_DEVICE ComplexBatch<T, N> acosh(ComplexBatch<T, N> z) {
  const auto arc = maths::acos(z);
  return {absolute(arc.im), with_sign_of(arc.re, z.im)};
}

template <class T, int N>
WEFT_DEVICE ComplexBatch<T, N> atanh(ComplexBatch<T, N> z) {
  using B = Batch<T, N>;
  const B x = absolute(z.re), gap = B(1) - x, square = z.im * z.im;
  const B re = B(0.25) * maths::log1p(B(4) * x / mul_add(gap, gap, square));
  const B im = B(0.5) * maths::atan2(z.im + z.im, mul_add(gap, B(1) + x, -square));
  return or_standard(
      {re | sign_of(z.re), im}, [](auto w) { return std::atanh(w); }, z);
}

template <class T, int N>
WEFT_DEVICE ComplexBatch<T, N> atan(ComplexBatch<T, N> z) {
  return -times_i(maths::atanh(times_i(z)));
}

}  // namespace weft::inline WEFT_TARGET::simd::maths
