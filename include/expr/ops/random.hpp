#pragma once

#include <expr/maths/logarithm.hpp>
#include <expr/maths/philox.hpp>
#include <expr/maths/trigonometric.hpp>

namespace weft::inline WEFT_TARGET::op {

/// A multiple of `2^-Bits` from 0 up to but not including 1, from each lane's top bits.
template <int Bits = 52, int N>
WEFT_DEVICE simd::Batch<double, N> unit_fraction(simd::Uint64s<N> random) {
  const simd::Batch<double, N> one(1);
  const auto fraction = simd::shifted_left<52 - Bits>(simd::shifted_right<64 - Bits>(random));
  return (simd::reinterpret<double>(fraction) | one) - one;
}

/// A distribution's value for the random bits at each position.
template <class Distribution>
struct Drawing {
  static constexpr int cost = 80;

  std::uint64_t seed, stream;
  Distribution distribution;

  WEFT_DEVICE auto operator()(auto position) const {
    return distribution(simd::philox(seed, simd::convert<std::uint64_t>(position), stream));
  }
};

template <class T>
struct Uniform {
  using Real = detail::Computed<T>;

  /// `last` is the largest result, which rounding might otherwise pass.
  Real low, width, last;

  /// Whether `T` has so few values in the range that rounding to nearest would show: it would draw
  /// the four halves from 1024 up to 1028 as 1:2:2:3. Rounding down gives each the gap above it.
  bool coarse = sizeof(T) == 2 || std::abs(low) > 16 * width;

  template <int N>
  WEFT_DEVICE simd::Batch<T, N> operator()(simd::RandomBits<N> bits) const {
    using B = simd::Batch<Real, N>;
    using Pattern = simd::Batch<detail::SignedOfSize<sizeof(T)>, N>;
    constexpr int digits = sizeof(Real) == 4 ? 24 : 52;
    const B offset = simd::convert<Real>(unit_fraction<digits>(bits.first)) * B(width);
    const B point = simd::at_most(B(low) + offset, B(last));
    const auto nearest = simd::convert<T>(point);
    if (!coarse) return nearest;
    const auto rounded_up = simd::convert<Real>(nearest) - B(low) > offset;
    const auto pattern = std::bit_cast<Pattern>(nearest);
    const Pattern below = pattern + simd::select(point > B(0), Pattern(-1), Pattern(1));
    return std::bit_cast<simd::Batch<T, N>>(simd::select(rounded_up, below, pattern));
  }
};

/// The Box-Muller transform, which unlike the faster methods never rejects a draw.
template <class T>
struct Normal {
  T mean, stddev;

  template <int N>
  WEFT_DEVICE auto operator()(simd::RandomBits<N> bits) const {
    using B = simd::Batch<T, N>;
    using Doubles = simd::Batch<double, N>;
    const B positive = simd::convert<T>(Doubles(1) - unit_fraction(bits.first));
    const B angle =
        simd::convert<T>((unit_fraction(bits.second) - Doubles(0.5)) * Doubles(std::numbers::pi));
    const B radius = simd::square_root(B(-2) * simd::maths::log(positive));
    return B(mean) +
           B(stddev) * radius * simd::maths::odd_polynomial(angle, simd::maths::sin_series);
  }
};

/// The whole part of `count` times a random fraction. That has at least twice the bits of `count`,
/// so that no value is measurably more likely than another.
struct Integers {
  std::uint64_t low, count;

  template <int N>
  WEFT_DEVICE auto operator()(simd::RandomBits<N> bits) const {
    using Words = simd::Uint64s<N>;
    const Words value = Words(low) + simd::high_product(bits.first, Words(count));
    if (count <= std::uint64_t{1} << 32) return value;
    const auto carries =
        simd::high_product(bits.second, Words(count)) > ~(bits.first * Words(count));
    return simd::select(carries, value + Words(1), value);
  }
};

}  // namespace weft::inline WEFT_TARGET::op
