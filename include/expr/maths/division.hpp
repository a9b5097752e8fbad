#pragma once

#include <expr/simd/floating.hpp>

namespace weft::inline WEFT_TARGET::simd::maths {

/// C's `fmod`, which is exact.
template <std::floating_point T, int N>
WEFT_DEVICE Batch<T, N> truncated_remainder(Batch<T, N> a, Batch<T, N> b) {
  using B = Batch<T, N>;
  const B x = absolute(a), y = absolute(b);
  const B count = to_whole<Towards::zero>(x / y);
  const B rest = residual(x, count, y);
  // The quotient may have been rounded up to the next whole number.
  const B usual = select(rest < B(0), rest + y, rest) | sign_of(a);
  const auto exact = (count < B(rounder<T> / 2)) & (absolute(rest) < y);
  return except_where(
      ~exact, usual, [](T p, T q) { return std::fmod(p, q); }, a, b);
}

/// Python's `%`: the remainder with the divisor's sign.
template <std::floating_point T, int N>
WEFT_DEVICE Batch<T, N> floor_remainder(Batch<T, N> a, Batch<T, N> b) {
  const Batch<T, N> zero(0), rest = truncated_remainder(a, b);
  return with_sign_of(select((rest ^ sign_of(b)) < zero, rest + b, rest), b);
}

/// Python's `//`: the floor of the exact quotient, so that `1 // 0.1` is 9.
template <std::floating_point T, int N>
WEFT_DEVICE Batch<T, N> floor_quotient(Batch<T, N> a, Batch<T, N> b) {
  using B = Batch<T, N>;
  const B zero(0), one(1), rest = truncated_remainder(a, b);
  const B nearly = (a - rest) / b - select((rest ^ sign_of(b)) < zero, one, zero);
  const B below = to_whole<Towards::down>(nearly);
  const B count = select(nearly - below > B(0.5), below + one, below);
  return select(b == zero, a / b, with_sign_of(count, a ^ b));
}

template <std::integral T>
WEFT_DEVICE T floor_quotient(T a, T b) {
  if (b == 0) return 0;
  if constexpr (std::is_signed_v<T>) {
    if (b == -1) return static_cast<T>(-static_cast<std::uint64_t>(a));
    return a / b - (a % b != 0 && (a < 0) != (b < 0));
  }
  return a / b;
}

/// The floor of the quotient, or 0 for a divisor of 0. No processor divides vectors of integers, so
/// this works in floats that hold them with bits to spare.
template <std::integral T, int N>
WEFT_DEVICE Batch<T, N> quotient_in_floats(Batch<T, N> a, Batch<T, N> b) {
  using B = Batch<T, N>;
  if constexpr (sizeof(T) == 8) {
    if (any_lane(shifted_right<50>(bits_of(absolute(a))) != bits_of(B(0)))) [[unlikely]] {
      return each_lane([](T p, T q) { return floor_quotient(p, q); }, a, b);
    }
  }
  // `6 * (1 / 3)` might round to just under 2. `6.5 * (1 / 3)` has the same floor and a safe
  // margin.
  const auto divide = []<class F>(F x, F y) {
    return to_whole<Towards::down>((x + with_sign_of(F(0.5), y)) * (F(1) / y));
  };
  const auto zero = b == B(0);
  const auto negates = std::is_signed_v<T> ? b == ~B(0) : zero;
  using Wide = std::conditional_t<(sizeof(T) < 4), float, double>;
  const B quotient = widened<Wide>(divide, a, select(zero | negates, B(1), b));
  return select(zero, B(0), select(negates, -a, quotient));
}

/// The quotient of unsigned lanes of one or two bytes, by a product with the reciprocal. That
/// depends on `b` alone, so for a scalar divisor the compiler takes it out of the loop.
template <std::unsigned_integral T, int N>
Batch<T, N> quotient_by_reciprocal(Batch<T, N> a, Batch<T, N> b) {
  using Shorts = Batch<std::uint16_t, N * sizeof(T) / 2>;
  const Shorts one(1), x = std::bit_cast<Shorts>(a), y = std::bit_cast<Shorts>(b);
  if constexpr (sizeof(T) == 2) {
    const Shorts low = high_product(x, fixed_point_reciprocal(y));
    return select(x - low * y > y - one, low + one, low);
  } else {
    const Shorts byte(0xff),
        even = high_product((x & byte) + one, fixed_point_reciprocal(y & byte));
    const Shorts odd =
        high_product(shifted_right<8>(x) + one, fixed_point_reciprocal(shifted_right<8>(y)));
    return std::bit_cast<Batch<T, N>>(even | shifted_left<8>(odd));
  }
}

/// The floor of the quotient, or 0 for a divisor of 0.
template <std::integral T, int N>
WEFT_DEVICE Batch<T, N> floor_quotient(Batch<T, N> a, Batch<T, N> b) {
  using B = Batch<T, N>;
  if constexpr (sizeof(T) > 2 || sizeof(T) * N < register_bytes) {
    return quotient_in_floats(a, b);
  } else if constexpr (std::is_unsigned_v<T>) {
    return quotient_by_reciprocal(a, b);
  } else {
    // A negative quotient is the complement of (|a| - 1) / |b|: the floor of -7 / 2 is ~3, or -4.
    const B zero(0), all = ~zero;
    const B below = select(((a < zero) & (b > zero)) | ((a > zero) & (b < zero)), all, zero);
    return reinterpret<T>(
               quotient_by_reciprocal(bits_of(absolute(a) + below), bits_of(absolute(b)))) ^
           below;
  }
}

template <std::integral T, int N>
WEFT_DEVICE Batch<T, N> floor_remainder(Batch<T, N> a, Batch<T, N> b) {
  return select(b == Batch<T, N>(0), b, a - floor_quotient(a, b) * b);
}

}  // namespace weft::inline WEFT_TARGET::simd::maths
