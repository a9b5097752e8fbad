#pragma once

#include <expr/maths/series.hpp>

#include <numbers>

// exp(x) is 2^n exp(r), where n is x / ln 2 rounded and r = x - n ln 2 is small enough for a short
// polynomial: exp(5) = 2^7 exp(0.148).

namespace weft::inline WEFT_TARGET::simd::maths {

/// ln 2 in two positive parts. The first is short, so that its product with an exponent is exact.
template <class T>
inline constexpr T ln2_high = either<T>(0x1.62e4p-1, 0x1.62e42fee00000p-1);
template <class T>
inline constexpr T ln2_low = either<T>(0x1.7f7d1cp-20, 0x1.a39ef35793c76p-33);

/// Beyond this, `exp` is zero or infinite even after a few doublings or halvings.
template <class T>
inline constexpr T exp_limit = either<T>(110, 760);

/// Up to this, 2^n is far enough from the subnormal numbers to be multiplied with anything exactly.
template <class T>
inline constexpr T exp_plain_limit = either<T>(68, 660);

/// Rounds `n` to a sixteenth where a table gives 2^(k/16). Else it rounds to a whole number, and
/// leaves the exponent of 2^n in the lowest bits.
template <class T>
inline constexpr T exp_rounder = has_tables ? rounder<T> / 16 : rounder<T> + exponent_bias<T>;

/// `x - n ln 2`.
template <class T, int N>
WEFT_DEVICE Batch<T, N> less_ln2_times(Batch<T, N> n, Batch<T, N> x) {
  return mul_add(n, Batch<T, N>(-ln2_low<T>), mul_add(n, Batch<T, N>(-ln2_high<T>), x));
}

/// `exp(r) - 1` for `r` within ln 2 / 2.
template <class T, int N>
WEFT_DEVICE Batch<T, N> small_expm1(Batch<T, N> r) {
  return mul_add(r * r, polynomial(r, exp_series), r);
}

/// `2^n exp(r)`, where `marked` is `n + exp_rounder`. If 2^n `is_plain`, fewer steps give the same
/// bits.
template <class T, int N>
WEFT_DEVICE Batch<T, N> exp_of_parts(Batch<T, N> marked, Batch<T, N> r,
                                     [[maybe_unused]] bool is_plain) {
  using B = Batch<T, N>;
  const B n = marked - B(exp_rounder<T>);
  if constexpr (has_tables) {
    const B entry = look_up(sixteenths.of<T>(), marked);
    return times_two_to(mul_add(mul_add(r * r, polynomial(r, short_exp_series), r), entry, entry),
                        n);
  } else {
    const B small = small_expm1(r);
    if (!detail::usually(is_plain)) return times_two_to(small + B(1), n);
    const B power = reinterpret<T>(shifted_left<fraction_bits<T>>(bits_of(marked)));
    return mul_add(small, power, power);
  }
}

/// `2^Doublings exp(x + low)`. The optional `low` is a rounding error that `x` could not hold.
template <int Doublings = 0, std::floating_point T, int N, class... Low>
WEFT_DEVICE Batch<T, N> exp(Batch<T, N> x, Low... low) {
  using B = Batch<T, N>;
  constexpr T marker = exp_rounder<T> + Doublings;
  const bool is_plain = has_tables || !any_lane(absolute(x) > B(exp_plain_limit<T>));
  if (!detail::usually(is_plain)) x = within(x, exp_limit<T>);
  const B marked = mul_add(x, B(std::numbers::log2e_v<T>), B(marker));
  const B r = (less_ln2_times(marked - B(marker), x) + ... + low);
  // With tables `x` was not clamped, since AVX-512 scales by any exponent and passes NaN on. A huge
  // `x` then leaves a meaningless `r`, which must only not make the polynomial negative or NaN.
  return exp_of_parts(marked, has_tables ? number_within(r, T{0.5}) : r, is_plain);
}

template <std::floating_point T, int N>
WEFT_DEVICE Batch<T, N> exp2(Batch<T, N> x) {
  using B = Batch<T, N>;
  x = within(x, exp_limit<T> * T{1.5});
  const B marked = x + B(exp_rounder<T>);
  return exp_of_parts(marked, (x - (marked - B(exp_rounder<T>))) * B(std::numbers::ln2_v<T>),
                      false);
}

template <std::floating_point T, int N>
WEFT_DEVICE Batch<T, N> expm1(Batch<T, N> x) {
  using B = Batch<T, N>;
  const B near = at_most(at_least(x, B(-40)), B(either<T>(89, 710)));
  const B n = mul_add(near, B(std::numbers::log2e_v<T>), B(rounder<T>)) - B(rounder<T>);
  // Half of 2^n, because the whole of it may overflow where the result does not.
  const B halved = power_of_two(n - B(1));
  const B small = small_expm1(less_ln2_times(n, near));
  const B result = mul_add(small, halved, halved - B(0.5));
  // For n = 0 the answer is `small` itself; halving and doubling would round a subnormal.
  return select(n == B(0), small | sign_of(x), result + result);
}

template <std::floating_point T, int N>
WEFT_DEVICE Batch<T, N> sigmoid(Batch<T, N> x) {
  const Batch<T, N> one(1), small = maths::exp(-absolute(x));
  return select(x < Batch<T, N>(0), small, one) / (one + small);
}

}  // namespace weft::inline WEFT_TARGET::simd::maths
