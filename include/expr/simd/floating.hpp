#pragma once

#include <expr/simd/integer.hpp>

#include <cmath>
#include <limits>

// What the maths kernels are built from: each is one instruction where the processor has it.

namespace weft::inline WEFT_TARGET::simd {

template <class T>
inline constexpr int fraction_bits = std::numeric_limits<T>::digits - 1;
template <class T>
inline constexpr int exponent_bias = std::numeric_limits<T>::max_exponent - 1;
template <class T>
inline constexpr T infinity = std::numeric_limits<T>::infinity();
template <class T>
inline constexpr T not_a_number = std::numeric_limits<T>::quiet_NaN();

/// 1.5 * 2^23 for float, where the last place is worth 1. So `rounder + 5.3` is `rounder + 5`: its
/// low bits hold the integer 5, and subtracting `rounder` gives 5.0. Kernels call such a sum
/// `marked`.
template <class T>
inline constexpr T rounder = static_cast<T>(3ULL << (fraction_bits<T> - 1));

/// The sign bit alone; `^` applies it to another number.
template <std::floating_point T, int N>
WEFT_DEVICE Batch<T, N> sign_of(Batch<T, N> x) {
  return x & Batch<T, N>(T{-0.0});
}

template <std::floating_point T, int N>
WEFT_DEVICE Batch<T, N> with_sign_of(Batch<T, N> magnitude, Batch<T, N> x) {
  return absolute(magnitude) | sign_of(x);
}

template <std::floating_point T, int N>
WEFT_DEVICE auto has_sign_bit(Batch<T, N> x) {
  return with_sign_of(Batch<T, N>(T{1}), x) < Batch<T, N>(T{0});
}

/// The lanes that are 0, subnormal, infinite or NaN, found by one comparison of their bits.
template <int N>
WEFT_DEVICE auto is_abnormal(Batch<double, N> x) {
  using Bits = Batch<std::uint64_t, N>;
  return reinterpret<std::uint64_t>(absolute(x)) - Bits(1ULL << 52) >= Bits(2046ULL << 52);
}

template <int N>
WEFT_DEVICE bool any_abnormal(Batch<double, N> x) {
#ifdef __AVX512DQ__
  if constexpr (N == 8) return _mm512_fpclass_pd_mask(x.lanes, 0xbf) != 0;
#endif
  return any_lane(is_abnormal(x));
}

/// `a * b + c`, rounded once if the processor can, else twice.
template <std::floating_point T, int N>
Batch<T, N> mul_add(Batch<T, N> a, Batch<T, N> b, Batch<T, N> c) {
#ifdef __FMA__
  // A short batch is not widened to a whole register first.
  using B = Batch<T, N>;
  if constexpr (sizeof(T) == 4 && N == 4) return B(_mm_fmadd_ps(a.lanes, b.lanes, c.lanes));
  if constexpr (sizeof(T) == 8 && N == 2) return B(_mm_fmadd_pd(a.lanes, b.lanes, c.lanes));
  if constexpr (sizeof(T) == 4 && N == 8) return B(_mm256_fmadd_ps(a.lanes, b.lanes, c.lanes));
  if constexpr (sizeof(T) == 8 && N == 4) return B(_mm256_fmadd_pd(a.lanes, b.lanes, c.lanes));
#endif
#if defined(__AVX512F__)
  // xsimd 8 rounds twice here.
  return through_registers([](auto... v) { return _mm512_fmadd_ps(v...); },
                           [](auto... v) { return _mm512_fmadd_pd(v...); }, a, b, c);
#elif defined(__FMA__) || defined(__aarch64__)
  return through_xsimd([](auto... v) { return xsimd::fma(v...); }, a, b, c);
#else
  return a * b + c;
#endif
}

/// Every GPU can.
template <std::floating_point T>
WEFT_DEVICE Batch<T, 1> mul_add(Batch<T, 1> a, Batch<T, 1> b, Batch<T, 1> c) {
#ifndef __CUDA_ARCH__
  if constexpr (!has_fma) return a * b + c;
#endif
  return Batch<T, 1>(std::fma(a.lanes, b.lanes, c.lanes));
}

/// `a * b` less its rounded value: exact, unless something overflows or underflows. Without a fused
/// multiply-add, each factor is split in two parts so short that their products are exact (Dekker).
template <std::floating_point T, int N>
WEFT_DEVICE Batch<T, N> product_error(Batch<T, N> a, Batch<T, N> b) {
  if constexpr (has_fma) {
    return mul_add(a, b, -(a * b));
  } else {
    const auto top_half = [](Batch<T, N> x) {
      using Bits = decltype(bits_of(x));
      const Bits half_unit(1U << fraction_bits<T> / 2);
      return reinterpret<T>((bits_of(x) + half_unit) & -(half_unit + half_unit));
    };
    const auto a1 = top_half(a), a2 = a - a1, b1 = top_half(b), b2 = b - b1;
    return (a1 * b1 - a * b) + a1 * b2 + a2 * b1 + a2 * b2;
  }
}

/// `c - a * b`, rounded once, for a product within a factor of two of `c`.
template <std::floating_point T, int N>
WEFT_DEVICE Batch<T, N> residual(Batch<T, N> c, Batch<T, N> a, Batch<T, N> b) {
  if constexpr (has_fma) return mul_add(-a, b, c);
  return (c - a * b) - product_error(a, b);
}

template <std::floating_point T, int N>
WEFT_DEVICE auto is_finite(Batch<T, N> x) {
  return absolute(x) < Batch<T, N>(infinity<T>);
}

/// The smaller of `x` and `limit`; `x` if either is NaN.
template <std::floating_point T, int N>
WEFT_DEVICE Batch<T, N> at_most(Batch<T, N> x, Batch<T, N> limit) {
  // GCC finds the minimum instruction only if it cannot see that an operand is a constant.
  const auto hidden = opaque(limit.lanes);
  return Batch<T, N>(hidden < x.lanes ? hidden : x.lanes);
}

/// The larger of `x` and `limit`; `x` if either is NaN.
template <std::floating_point T, int N>
WEFT_DEVICE Batch<T, N> at_least(Batch<T, N> x, Batch<T, N> limit) {
  const auto hidden = opaque(limit.lanes);
  return Batch<T, N>(hidden > x.lanes ? hidden : x.lanes);
}

/// `x`, kept between `-limit` and `limit`; NaN stays.
template <class T, int N>
WEFT_DEVICE Batch<T, N> within(Batch<T, N> x, T limit) {
  return at_most(at_least(x, Batch<T, N>(-limit)), Batch<T, N>(limit));
}

/// `within` in one instruction, where it does not matter that NaN may become a number.
template <class T, int N>
Batch<T, N> number_within(Batch<T, N> x, T limit) {
#ifdef __AVX512DQ__
  return through_registers([](auto a, auto b) { return _mm512_mask_range_ps(a, 0xffff, a, b, 2); },
                           [](auto a, auto b) { return _mm512_mask_range_pd(a, 0xff, a, b, 2); }, x,
                           Batch<T, N>(limit));
#else
  return within(x, limit);
#endif
}

template <class T>
WEFT_DEVICE Batch<T, 1> number_within(Batch<T, 1> x, T limit) {
  return Batch<T, 1>(std::fmax(std::fmin(x.lanes, limit), -limit));
}

/// In the order of x86's rounding modes.
enum class Towards { nearest, down, up, zero };

/// `x` rounded to a whole number; ties go to the even one.
template <Towards Way, std::floating_point T, int N>
Batch<T, N> to_whole(Batch<T, N> x) {
  // xsimd's rounding has an undefined operand on AVX-512, of which GCC 12 warns at -O3.
  [[maybe_unused]] constexpr int quietly = static_cast<int>(Way) | 8;
#if defined(__AVX512F__)
  return through_registers([](auto v) { return _mm512_mask_roundscale_ps(v, 0xffff, v, quietly); },
                           [](auto v) { return _mm512_mask_roundscale_pd(v, 0xff, v, quietly); },
                           x);
#elif defined(__AVX__)
  return through_registers([](auto v) { return _mm256_round_ps(v, quietly); },
                           [](auto v) { return _mm256_round_pd(v, quietly); }, x);
#else
  using B = Batch<T, N>;
  if constexpr (Way == Towards::zero) {
    return to_whole<Towards::down>(absolute(x)) | sign_of(x);
  } else {
    const B one(T{1}), large(static_cast<T>(1ULL << fraction_bits<T>)), size = absolute(x);
    B near = select(size < large, (size + large) - large, size) | sign_of(x);
    if constexpr (Way == Towards::down) near = select(near > x, near - one, near);
    if constexpr (Way == Towards::up) near = select(near < x, near + one, near) | sign_of(x);
    return near;
  }
#endif
}

template <Towards Way, std::floating_point T>
WEFT_DEVICE Batch<T, 1> to_whole(Batch<T, 1> x) {
  if constexpr (Way == Towards::down) return Batch<T, 1>(std::floor(x.lanes));
  if constexpr (Way == Towards::up) return Batch<T, 1>(std::ceil(x.lanes));
  return Batch<T, 1>(Way == Towards::zero ? std::trunc(x.lanes) : std::rint(x.lanes));
}

/// 2^n, for a whole `n` that makes it a normal number.
template <std::floating_point T, int N>
WEFT_DEVICE Batch<T, N> power_of_two(Batch<T, N> n) {
  const auto biased = n + Batch<T, N>(rounder<T> + exponent_bias<T>);
  return reinterpret<T>(shifted_left<fraction_bits<T>>(bits_of(biased)));
}

/// `x * 2^n`, for `x` near 1 and a whole `n` of up to twice the exponent's range.
template <std::floating_point T, int N>
Batch<T, N> times_two_to(Batch<T, N> x, Batch<T, N> n) {
#if defined(__AVX512F__)
  return through_registers([](auto a, auto b) { return _mm512_mask_scalef_ps(a, 0xffff, a, b); },
                           [](auto a, auto b) { return _mm512_mask_scalef_pd(a, 0xff, a, b); }, x,
                           n);
#else
  using B = Batch<T, N>;
  if (!any_lane(absolute(n) >= B(exponent_bias<T>))) [[likely]]
    return x * power_of_two(n);
  const B some = mul_add(n, B(0.5), B(rounder<T>)) - B(rounder<T>);
  return x * power_of_two(some) * power_of_two(n - some);
#endif
}

/// Like AVX-512, this takes any `n` and ignores its fraction, so it serves the kernels with tables.
template <std::floating_point T>
WEFT_DEVICE Batch<T, 1> times_two_to(Batch<T, 1> x, Batch<T, 1> n) {
  const T whole = std::floor(number_within(n, T{4096}).lanes);
  return select(n != n, n, Batch<T, 1>(std::ldexp(x.lanes, static_cast<int>(whole))));
}

/// `fraction * 2^exponent`, with a fraction from 0.75 up to 1.5.
template <class B>
struct Decomposed {
  B fraction, exponent;
};

/// Adding the bits of 1 less those of 0.75 carries into the exponent just when the fraction is 1.5
/// or more, so 1.75 comes out as 0.875 * 2^1.
template <class T, int N>
WEFT_DEVICE Decomposed<Batch<T, N>> decompose_normal(Batch<T, N> x) {
  using B = Batch<T, N>;
  const auto lowest = bits_of(B(0.75)), moved = bits_of(x) + (bits_of(B(1)) - lowest);
  const auto biased = shifted_right<fraction_bits<T>>(moved);
  return {reinterpret<T>((moved & ~bits_of(B(-infinity<T>))) + lowest),
          reinterpret<T>(biased | bits_of(B(rounder<T>))) - B(rounder<T> + exponent_bias<T>)};
}

template <class T, int N>
WEFT_DEVICE Decomposed<Batch<T, N>> decompose_by_bits(Batch<T, N> x) {
  using B = Batch<T, N>;
  const auto large = x >= B(std::numeric_limits<T>::min()), finite = x < B(infinity<T>);
  if (all_lanes(large & finite)) [[likely]]
    return decompose_normal(x);
  const auto [fraction, exponent] = decompose_normal(select(large, x, x * B(0x1p60)));
  const B usual = select(finite, select(large, exponent, exponent - B(60)), x);
  return {fraction,
          select(x > B(0), usual, select(x == B(0), B(-infinity<T>), B(not_a_number<T>)))};
}

/// For zero, infinity and negative numbers the exponent is what their logarithm should be: -inf,
/// inf and NaN. So `log` needs no special cases.
template <std::floating_point T, int N>
Decomposed<Batch<T, N>> decompose(Batch<T, N> x) {
#if defined(__AVX512F__)
  using B = Batch<T, N>;
  [[maybe_unused]] constexpr auto range = _MM_MANT_NORM_p75_1p5;
  [[maybe_unused]] constexpr auto sign =
      _MM_MANTISSA_SIGN_ENUM(_MM_MANT_SIGN_nan | _MM_MANT_SIGN_zero);
  const B fraction =
      through_registers([](auto v) { return _mm512_mask_getmant_ps(v, 0xffff, v, range, sign); },
                        [](auto v) { return _mm512_mask_getmant_pd(v, 0xff, v, range, sign); }, x);
  const auto exponent = [](B b) {
    return through_registers([](auto v) { return _mm512_mask_getexp_ps(v, 0xffff, v); },
                             [](auto v) { return _mm512_mask_getexp_pd(v, 0xff, v); }, b);
  };
  return {fraction, exponent(x) - exponent(fraction)};
#else
  return decompose_by_bits(x);
#endif
}

template <std::floating_point T>
WEFT_DEVICE Decomposed<Batch<T, 1>> decompose(Batch<T, 1> x) {
  return decompose_by_bits(x);
}

/// Not inlined: the compiler may fuse xsimd's products differently in each copy.
template <class Register>
[[gnu::noinline, gnu::flatten]] Register atan_of_register(Register x) {
  return xsimd::atan(x);
}

template <std::floating_point T, int N>
Batch<T, N> atan(Batch<T, N> x) {
  return through_xsimd([](auto v) { return atan_of_register(v); }, x);
}

template <std::floating_point T>
WEFT_DEVICE Batch<T, 1> atan(Batch<T, 1> x) {
  return Batch<T, 1>(std::atan(x.lanes));
}

/// Whether kernels use tables: on AVX-512 `look_up` is one instruction, and `times_two_to` ignores
/// the fraction of its `n`, which the table supplies.
#if defined(__AVX512F__)
inline constexpr bool has_tables = true;
#else
inline constexpr bool has_tables = false;
#endif

/// The entries of `table` that the low bits of each lane name. It has 16, or 32 floats.
template <std::floating_point T, int N, std::size_t Count>
Batch<T, N> look_up(const T (&table)[Count], Batch<T, N> index) {
#if defined(__AVX512F__)
  return through_registers(
      [&](auto i) {
        const __m512 first = _mm512_loadu_ps(table), last = _mm512_loadu_ps(table + Count - 16);
        if constexpr (Count == 32) return _mm512_permutex2var_ps(first, __m512i(i), last);
        return _mm512_mask_permutexvar_ps(i, 0xffff, __m512i(i), first);
      },
      [&](auto i) {
        return _mm512_permutex2var_pd(_mm512_loadu_pd(table), __m512i(i),
                                      _mm512_loadu_pd(table + 8));
      },
      index);
#else
  return [&]<int... I>(std::integer_sequence<int, I...>) {
    return Batch<T, N>(Vector<T, N>{table[bits_of(index)[I] % Count]...});
  }
  (std::make_integer_sequence<int, N>());
#endif
}

template <std::floating_point T, std::size_t Count>
WEFT_DEVICE Batch<T, 1> look_up(const T (&table)[Count], Batch<T, 1> index) {
  return Batch<T, 1>(table[bits_of(index).lanes % Count]);
}

}  // namespace weft::inline WEFT_TARGET::simd
