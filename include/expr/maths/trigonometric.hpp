#pragma once

#include <expr/maths/series.hpp>

#include <numbers>

namespace weft::inline WEFT_TARGET::simd::maths {

/// Beyond this, subtracting multiples of pi needs more digits than `pi_parts` has, and the C
/// library takes over.
template <class T>
inline constexpr T angle_limit = either<T>(0x1p17, has_fma ? 0x1p40 : 0x1p23);

/// `x - n pi`, accurate however much cancels. `n` is a multiple of one half.
template <class T, int N>
WEFT_DEVICE Batch<T, N> less_pi_times(Batch<T, N> n, Batch<T, N> x) {
  using B = Batch<T, N>;
  if constexpr (has_fma) {
    constexpr auto& part = pi_parts.of<T>();
    return mul_add(n, B(-part[2]), mul_add(n, B(-part[1]), mul_add(n, B(-part[0]), x)));
  } else if constexpr (sizeof(T) == 4) {
    return widened<double>([](auto... wide) { return less_pi_times(wide...); }, n, x);
  } else {
    constexpr auto& part = short_pi_parts;
    return x - n * B(part[0]) - n * B(part[1]) - n * B(part[2]) - n * B(part[3]);
  }
}

/// The sign bit, in the lanes where `marked` is `rounder` plus an odd number.
template <class T, int N>
WEFT_DEVICE Batch<T, N> sign_if_odd(Batch<T, N> marked) {
  return reinterpret<T>(shifted_left<8 * sizeof(T) - 1>(bits_of(marked)));
}

template <std::floating_point T, int N>
WEFT_DEVICE Batch<T, N> sin(Batch<T, N> x) {
  using B = Batch<T, N>;
  const B size = absolute(x), marked = mul_add(size, B(std::numbers::inv_pi_v<T>), B(rounder<T>));
  const B r = less_pi_times(marked - B(rounder<T>), size);
  const B usual = within(odd_polynomial(r, sin_series), T{1}) ^ sign_if_odd(marked) ^ sign_of(x);
  return except_where(
      size > B(angle_limit<T>), usual, [](T far) { return std::sin(far); }, x);
}

template <std::floating_point T, int N>
WEFT_DEVICE Batch<T, N> cos(Batch<T, N> x) {
  using B = Batch<T, N>;
  const B size = absolute(x);
  const B marked = mul_add(size, B(std::numbers::inv_pi_v<T>), B(0.5)) + B(rounder<T>);
  const B r = less_pi_times(marked - B(rounder<T>) - B(0.5), size);
  const B curve = within(odd_polynomial(r, sin_series), T{1}) ^ sign_if_odd(marked);
  const B usual = select(size < B(either<T>(0x1p-12, 0x1p-27)), B(1), curve);
  return except_where(
      size > B(angle_limit<T>), usual, [](T far) { return std::cos(far); }, x);
}

template <std::floating_point T, int N>
WEFT_DEVICE Batch<T, N> tan(Batch<T, N> x) {
  using B = Batch<T, N>;
  const B size = absolute(x), marker(rounder<T> / 2);
  const B marked = mul_add(size, B(std::numbers::inv_pi_v<T>), marker);
  const B near = odd_polynomial(less_pi_times(marked - marker, size), tan_series);
  const B usual = select(has_sign_bit(sign_if_odd(marked)), B(-1) / near, near) ^ sign_of(x);
  return except_where(
      size > B(angle_limit<T> / 4), usual, [](T far) { return std::tan(far); }, x);
}

/// `turns * pi - x`.
template <class T, int N>
WEFT_DEVICE Batch<T, N> from_pi_times(T turns, Batch<T, N> x) {
  constexpr auto& part = pi_parts.of<T>();
  return Batch<T, N>(turns * part[0]) - (x - Batch<T, N>(turns * part[1]));
}

/// `asin(size)` for a `size` up to 0.5. Above that it is `acos(size) / 2`, which equals
/// `asin(sqrt((1 - size) / 2))` and so needs the same polynomial.
template <class T, int N>
WEFT_DEVICE Batch<T, N> small_arc(Batch<T, N> size) {
  using B = Batch<T, N>;
  const auto steep = size > B(0.5);
  const B square = select(steep, mul_add(size, B(-0.5), B(0.5)), size * size);
  const B sine = select(steep, square_root(square), size);
  return mul_add(sine * square, polynomial(square, asin_series), sine);
}

template <std::floating_point T, int N>
WEFT_DEVICE Batch<T, N> asin(Batch<T, N> x) {
  const auto size = absolute(x), arc = small_arc(size);
  return select(size > Batch<T, N>(0.5), from_pi_times(T{0.5}, arc + arc), arc) | sign_of(x);
}

template <std::floating_point T, int N>
WEFT_DEVICE Batch<T, N> acos(Batch<T, N> x) {
  const auto size = absolute(x), arc = small_arc(size), twice = arc + arc;
  const auto steep = select(x < Batch<T, N>(0), from_pi_times(T{1}, twice), twice);
  return select(size > Batch<T, N>(0.5), steep, from_pi_times(T{0.5}, arc ^ sign_of(x)));
}

using simd::atan;

template <std::floating_point T, int N>
WEFT_DEVICE Batch<T, N> atan2(Batch<T, N> y, Batch<T, N> x) {
  using B = Batch<T, N>;
  const B rise = absolute(y), run = absolute(x);
  // Two zeros have a slope of 0, and two infinities one of 1.
  const B slope = select(rise == run, select(run == B(0), run, B(1)), rise / run);
  // Under `-ffast-math`, xsimd's `atan` of infinity is NaN.
  const B angle = maths::atan(at_most(slope, B(0x1p100)));
  return select(has_sign_bit(x), from_pi_times(T{1}, angle), angle) | sign_of(y);
}

}  // namespace weft::inline WEFT_TARGET::simd::maths
