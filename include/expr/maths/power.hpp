#pragma once

#include <expr/maths/logarithm.hpp>

namespace weft::inline WEFT_TARGET::simd::maths {

/// The sum of a number and a much smaller one.
template <class B>
struct HighAndLow {
  B high, low;
};

/// A logarithm with about ten extra bits. `pow` is `exp(y log x)`, and where that exponent is near
/// 700, an error in its last bit is hundreds of ULP in the result.
template <class T, int N>
WEFT_DEVICE HighAndLow<Batch<T, N>> long_log(Logarithm<Batch<T, N>> terms) {
  using B = Batch<T, N>;
  const auto [exponent, base, r, rest] = terms;
  const B halved = B(0.5) * r, coarse = mul_add(exponent, B(ln2_high<T>), base);
  const B linear = coarse + r, quadratic = mul_add(-halved, r, linear);
  const B lost = (r - (linear - coarse)) + residual(linear - quadratic, halved, r);
  const B tail =
      mul_add(r * r * r, polynomial(r, long_log_series), mul_add(exponent, B(ln2_low<T>), rest));
  return {quadratic, tail + lost};
}

template <std::floating_point T, int N>
WEFT_DEVICE Batch<T, N> pow(Batch<T, N> x, Batch<T, N> y) {
  using B = Batch<T, N>;
  const B zero(0), one(1);
  const auto terms = tabled_log(absolute(x));
  const auto [high, low] = long_log(terms);
  const B product = y * (high + low), lost = mul_add(y, low, -residual(product, y, high));
  const B usual = maths::exp(product, lost);
  auto in_range = absolute(product) < B(exp_limit<T>);
  if constexpr (!has_fma) in_range = in_range & is_finite(lost);
  if (all_lanes(in_range & (x > zero))) [[likely]]
    return usual;
  // Out of range, the result is 0, 1, infinity or NaN, by the sign of `y log |x|`. Clamping `y`
  // makes that 0 and not NaN for `pow(-1, inf)`, which is 1.
  const B extreme = within(y, T{0x1p100}) * select(is_finite(terms.exponent), high, terms.exponent);
  const B limit =
      select(extreme < zero, zero, select(extreme == zero, one, extreme * B(infinity<T>)));
  const B size = select(in_range, usual, limit);
  const auto fractional = to_whole<Towards::zero>(y) != y;
  const auto odd = ~fractional & (to_whole<Towards::zero>(y * B(0.5)) != y * B(0.5));
  const B real = select(fractional & (x < zero) & is_finite(x), B(not_a_number<T>), size);
  return select((y == zero) | (x == one), one, select(odd, real | sign_of(x), real));
}

/// By squaring; it wraps. A negative power is rounded towards zero.
template <std::integral T, int N>
WEFT_DEVICE Batch<T, N> pow(Batch<T, N> x, Batch<T, N> y) {
  using B = Batch<T, N>;
  const B zero(0), one(1);
  B result = select((y < zero) & (absolute(x) != one), zero, one);
  for (B left = select(y < zero, y & one, y); any_lane(left != zero);
       left = shifted_right<1>(left)) {
    result = result * select((left & one) == zero, one, x);
    x = x * x;
  }
  return result;
}

template <std::floating_point T, int N>
WEFT_DEVICE Batch<T, N> cbrt(Batch<T, N> x) {
  using B = Batch<T, N>;
  const auto parts = decompose(absolute(x));
  const B third = mul_add(parts.exponent, B(1.0 / 3), B(rounder<T>)) - B(rounder<T>);
  // This is -1, 0 or 1, so a parabola gives the cube root of its power of two.
  const B left = mul_add(third, B(-3), parts.exponent);
  const B factor =
      mul_add(mul_add(left, B(0.02681078793948649), B(0.23311026195538672)), left, B(1));
  const B cube = times_two_to(parts.fraction, left),
          guess = factor * polynomial(parts.fraction, cbrt_series);
  // One step of Halley's method triples the digits.
  const B excess = mul_add(guess * guess, guess, -cube);
  const B root = mul_add(guess, excess / mul_add(excess, B(-2), cube * B(-3)), guess);
  return select(is_finite(parts.exponent), times_two_to(root, third) | sign_of(x), x);
}

template <std::floating_point T, int N>
WEFT_DEVICE Batch<T, N> hypot(Batch<T, N> a, Batch<T, N> b) {
  using B = Batch<T, N>;
  constexpr T bound = either<T>(0x1p40, 0x1p400), step = either<T>(0x1p90, 0x1p700);
  // These are the bits that the general case gives when it does not scale.
  const B squares = mul_add(a, a, b * b);
  if (all_lanes((squares < B(bound * bound / 4)) & (squares > B(4 / (bound * bound))))) [[likely]]
    return square_root(squares);
  const B x = absolute(a), y = absolute(b), size = at_least(x, y);
  const auto large = size > B(bound), small = size < B(1 / bound);
  const B in = select(large, B(1 / step), select(small, B(step), B(1)));
  const B out = select(large, B(step), select(small, B(1 / step), B(1)));
  const B length = square_root(mul_add(x * in, x * in, (y * in) * (y * in))) * out;
  return select((x == B(infinity<T>)) | (y == B(infinity<T>)), B(infinity<T>), length);
}

}  // namespace weft::inline WEFT_TARGET::simd::maths
