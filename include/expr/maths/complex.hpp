#pragma once

#include <expr/maths/hyperbolic.hpp>
#include <expr/maths/power.hpp>
#include <expr/maths/trigonometric.hpp>

// The formulas with square roots, and that of tanh, are from W. Kahan, "Branch cuts for complex
// elementary functions" (1987). The sign of a zero picks the side of a cut.

namespace weft::inline WEFT_TARGET::simd::maths {

/// Beyond this a square could overflow, and below its reciprocal underflow.
template <class T>
inline constexpr T far = either<T>(0x1p50, 0x1p500);

template <class T, int N>
WEFT_DEVICE auto is_far(ComplexBatch<T, N> z) {
  return (absolute(z.re) > Batch<T, N>(far<T>)) | (absolute(z.im) > Batch<T, N>(far<T>));
}

template <class T, int N>
WEFT_DEVICE auto is_tiny(ComplexBatch<T, N> z) {
  return absolute(z.re) + absolute(z.im) < Batch<T, N>(1 / far<T>);
}

template <class T, int N>
WEFT_DEVICE auto is_infinite(Batch<T, N> x) {
  return absolute(x) == Batch<T, N>(infinity<T>);
}

/// `on_far`, `on_tiny` or `otherwise`, by the size of `z`.
template <class T, int N>
WEFT_DEVICE Batch<T, N> by_size(ComplexBatch<T, N> z, T on_far, T on_tiny, T otherwise) {
  using B = Batch<T, N>;
  return select(is_far(z), B(on_far), select(is_tiny(z), B(on_tiny), B(otherwise)));
}

/// The power of 2 that brings `z` to where its parts can be squared.
template <class T, int N>
WEFT_DEVICE Batch<T, N> moderator(ComplexBatch<T, N> z) {
  return by_size(z, 1 / (far<T> * far<T>), far<T> * far<T>, T{1});
}

/// `x` where that is zero, even if `usual` is NaN there.
template <class T, int N>
WEFT_DEVICE Batch<T, N> keeping_zero(Batch<T, N> x, Batch<T, N> usual) {
  return select(x == Batch<T, N>(0), x, usual);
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
  const auto w = scaled_by(moderator(z), z);
  const B large = square_root(B(0.5) * (absolute(w.re) + maths::hypot(w.re, w.im))) *
                  by_size(z, far<T>, 1 / far<T>, T{1});
  const B small = keeping_zero(large, absolute(z.im) / (large + large));
  const auto left = z.re < B(0);
  return select(is_infinite(z.im), ComplexBatch<T, N>(B(infinity<T>), z.im),
                {select(left, small, large), select(left, large, small) | sign_of(z.im)});
}

/// `cos(y) + i sin(y)` for `z = x + iy`. If `x` is infinite, C's results need no angle.
template <class T, int N>
WEFT_DEVICE ComplexBatch<T, N> phase(ComplexBatch<T, N> z) {
  using B = Batch<T, N>;
  return {select(is_infinite(z.re) & ~is_finite(z.im), B(1), maths::cos(z.im)), maths::sin(z.im)};
}

/// `usual`, except where `exp(x)` alone may overflow or is NaN: there `exp(x) * turn * factor`.
template <class T, int N>
WEFT_DEVICE ComplexBatch<T, N> or_steep(ComplexBatch<T, N> usual, Batch<T, N> x,
                                        ComplexBatch<T, N> turn, T factor) {
  using B = Batch<T, N>;
  const auto steep = ~(x < B(either<T>(88, 709)));
  if (!any_lane(steep)) [[likely]]
    return usual;
  // Up to 2^-149 * exp(192) a float is finite, so even exp(x / 2) could overflow too soon.
  const B root = maths::exp(B(0.25) * x), first = root * B(factor);
  return select(steep,
                ComplexBatch<T, N>(turn.re * first * root * root * root,
                                   keeping_zero(turn.im, turn.im * first * root * root * root)),
                usual);
}

template <class T, int N>
WEFT_DEVICE ComplexBatch<T, N> exp(ComplexBatch<T, N> z) {
  using B = Batch<T, N>;
  auto turn = phase(z);
  turn.im = select((z.re == B(-infinity<T>)) & ~is_finite(z.im), sign_of(z.im), turn.im);
  return or_steep(scaled_by(maths::exp(z.re), turn), z.re, turn, T{1});
}

template <class T, int N>
WEFT_DEVICE ComplexBatch<T, N> expm1(ComplexBatch<T, N> z) {
  using B = Batch<T, N>;
  const auto power = maths::exp(z);
  const B sine = maths::sin(B(0.5) * z.im), versine = B(2) * sine * sine;
  const B re = maths::expm1(z.re) * maths::cos(z.im) - versine;
  return {select(is_finite(re), re, power.re - B(1)), power.im};
}

/// `log(z)`, given `|z|^2 - 1`, which serves near the unit circle.
template <class T, int N>
WEFT_DEVICE ComplexBatch<T, N> log_with_excess(ComplexBatch<T, N> z, Batch<T, N> excess) {
  using B = Batch<T, N>;
  constexpr T shift = either<T>(100, 1000) * std::numbers::ln2_v<T>;  // the logarithm of far^2
  const auto w = scaled_by(moderator(z), z);
  const B twice = select(absolute(excess) < B(0.5), maths::log1p(excess),
                         maths::log(w.re * w.re + w.im * w.im));
  const B re = B(0.5) * twice + by_size(z, shift, -shift, T{0});
  return {select(is_infinite(z.re) | is_infinite(z.im), B(infinity<T>), re),
          maths::atan2(z.im, z.re)};
}

template <class T, int N>
WEFT_DEVICE ComplexBatch<T, N> log(ComplexBatch<T, N> z) {
  const Batch<T, N> one(1), x = absolute(z.re), y = absolute(z.im);
  const auto large = select(x < y, y, x), small = select(x < y, x, y);
  return log_with_excess(z, mul_add(large - one, large + one, small * small));
}

template <class T, int N>
WEFT_DEVICE ComplexBatch<T, N> log1p(ComplexBatch<T, N> z) {
  using B = Batch<T, N>;
  return log_with_excess({z.re + B(1), z.im}, mul_add(z.re, z.re + B(2), z.im * z.im));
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
  const auto turn = phase(z);
  const auto re = select(is_finite(z.im), maths::sinh(z.re) * turn.re, keeping_zero(z.re, turn.re));
  return or_steep({re, maths::cosh(z.re) * turn.im}, absolute(z.re),
                  {turn.re ^ sign_of(z.re), turn.im}, T{0.5});
}

template <class T, int N>
WEFT_DEVICE ComplexBatch<T, N> cosh(ComplexBatch<T, N> z) {
  const auto turn = phase(z);
  const auto im = select(is_finite(z.im), maths::sinh(z.re) * turn.im, keeping_zero(z.re, turn.im));
  return or_steep({maths::cosh(z.re) * turn.re, im}, absolute(z.re),
                  {turn.re, turn.im ^ sign_of(z.re)}, T{0.5});
}

template <class T, int N>
WEFT_DEVICE ComplexBatch<T, N> tanh(ComplexBatch<T, N> z) {
  using B = Batch<T, N>;
  const B one(1), t = maths::tan(z.im), s = maths::sinh(z.re), beta = mul_add(t, t, one);
  const B divisor = mul_add(beta * s, s, one);
  const ComplexBatch<T, N> usual(
      keeping_zero(z.re, beta * s * square_root(mul_add(s, s, one)) / divisor),
      keeping_zero(z.im, t / divisor));
  // From here on the real part rounds to 1, and further on `divisor` overflows.
  const auto flat = (absolute(z.re) > B(either<T>(10, 20))) & (is_finite(z.im) | is_infinite(z.re));
  const B im = select(is_finite(z.im), t / beta / s / s, sign_of(z.im));
  return select(flat, ComplexBatch<T, N>(one | sign_of(z.re), im), usual);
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

/// `asinh(usual)`: the imaginary part of `asin(z)`. Far from 0 that is `log(2 |z|)`, with a sign.
template <class T, int N>
WEFT_DEVICE Batch<T, N> arc_height(ComplexBatch<T, N> z, Batch<T, N> usual) {
  const auto height = maths::asinh(usual);
  if (!any_lane(is_far(z))) [[likely]]
    return height;
  const auto distant = maths::log(z).re + Batch<T, N>(std::numbers::ln2_v<T>);
  return select(is_far(z), with_sign_of(distant, z.im), height);
}

template <class T, int N>
WEFT_DEVICE ComplexBatch<T, N> asin(ComplexBatch<T, N> z) {
  const auto a = sqrt1p(-z), b = sqrt1p(z);
  const auto re = maths::atan2(z.re, select(is_far(z), absolute(z.im), (a * b).re));
  return select(is_tiny(z), z, {keeping_zero(z.re, re), arc_height(z, a.re * b.im - a.im * b.re)});
}

template <class T, int N>
WEFT_DEVICE ComplexBatch<T, N> acos(ComplexBatch<T, N> z) {
  using B = Batch<T, N>;
  const auto a = sqrt1p(-z), b = sqrt1p(z);
  const auto distant = is_far(z);
  const B angle = maths::atan2(select(distant, absolute(z.im), a.re), select(distant, z.re, b.re));
  const B re = select(distant, angle, angle + angle);
  return {select(z.re == B(0), B(std::numbers::pi_v<T> / 2), re),
          -arc_height(z, a.re * b.im - a.im * b.re)};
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
  B re = B(0.25) * maths::log1p(B(4) * x / mul_add(gap, gap, square));
  B im = B(0.5) * maths::atan2(z.im + z.im, mul_add(gap, B(1) + x, -square));
  const auto at_pole = is_tiny(ComplexBatch<T, N>(gap, z.im)), distant = is_far(z);
  if (any_lane(at_pole | distant)) [[unlikely]] {
    const B size = maths::hypot(B(0.5) * x, B(0.5) * z.im);
    re = select(at_pole, B(0.5) * (B(std::numbers::ln2_v<T>) - maths::log(absolute(z.im))), re);
    re = select(distant, select(is_finite(size), B(0.25) * x / size / size, B(1) / size), re);
    // NOLINTNEXTLINE(misc-redundant-expression): false for NaN
    const auto has_side = (z.im == z.im) & ((x == x) | is_infinite(z.im));
    im = select(distant & has_side, with_sign_of(B(std::numbers::pi_v<T> / 2), z.im), im);
  }
  return {keeping_zero(z.re, re | sign_of(z.re)), im};
}

template <class T, int N>
WEFT_DEVICE ComplexBatch<T, N> atan(ComplexBatch<T, N> z) {
  return -times_i(maths::atanh(times_i(z)));
}

}  // namespace weft::inline WEFT_TARGET::simd::maths
