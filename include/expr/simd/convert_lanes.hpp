#pragma once

#include <expr/simd/vector.hpp>

// Conversions between vectors of plain numbers. AVX-512 and NEON have an instruction for nearly
// every one; for the rest of x86, what the compilers make of them is two to five times too long.

namespace weft::inline WEFT_TARGET::simd {

#if defined(__SSE2__) && !defined(__AVX512DQ__)
inline constexpr bool has_few_conversions = true;
#else
inline constexpr bool has_few_conversions = false;
#endif

template <class U, class V>
Vector<U, lanes_in<V>> convert_lanes(V v);

/// As in a vector, a float reaches a narrow integer by way of 32 bits.
template <class U, OneLane V>
WEFT_DEVICE U convert_lanes(V v) {
  constexpr bool in_two_steps = std::floating_point<V> && sizeof(U) < 4;
  return static_cast<U>(static_cast<std::conditional_t<in_two_steps, std::int32_t, V>>(v));
}

template <class U, class V>
Vector<U, lanes_in<V>> compilers_conversion(V v) {
#if defined(__clang__) || !defined(__OPTIMIZE__)
  return __builtin_convertvector(v, Vector<U, lanes_in<V>>);
#else
  // GCC 12 turns this into one instruction, where its builtin converts half at a time.
  return [v]<int... I>(std::integer_sequence<int, I...>) {
    return Vector<U, lanes_in<V>>{static_cast<U>(v[I])...};
  }
  (std::make_integer_sequence<int, lanes_in<V>>());
#endif
}

/// A vector of 16 bytes that starts with `v`.
template <class V>
Vector<LaneOf<V>, 16 / sizeof(LaneOf<V>)> in_16_bytes(V v) {
  if constexpr (sizeof(V) == 16) {
    return v;
  } else {
    using Word = detail::UnsignedOfSize<std::max<std::size_t>(sizeof(V), 4)>;
    return reinterpret_cast<Vector<LaneOf<V>, 16 / sizeof(LaneOf<V>)>>(
        Vector<Word, 16 / sizeof(Word)>{std::bit_cast<detail::UnsignedOfSize<sizeof(V)>>(v), 0});
  }
}

/// The vector `V` that a vector of 16 bytes starts with.
template <class V, class Full>
V start_of(Full full) {
  if constexpr (sizeof(V) == 16) {
    return reinterpret_cast<V>(full);
  } else {
    using Word = detail::UnsignedOfSize<sizeof(V)>;
    return std::bit_cast<V>(Word{reinterpret_cast<Vector<Word, 16 / sizeof(V)>>(full)[0]});
  }
}

#ifdef __SSE2__
/// Halves the lanes of `low`, then `high`, until they are `To` bytes. Their values must fit.
template <int From, int To>
__m128i narrowed(__m128i low, __m128i high) {
  __m128i both;
  if constexpr (From == 8) {
    both = __m128i(_mm_shuffle_ps(__m128(low), __m128(high), 0x88));
  } else {
    both = From == 4 ? _mm_packs_epi32(low, high) : _mm_packs_epi16(low, high);
  }
  if constexpr (From > 2 * To) both = narrowed<From / 2, To>(both, both);
  return both;
}
#endif

/// Signed integers, whose values all fit in `U`, as `U`.
template <class U, class V>
Vector<U, lanes_in<V>> convert_fitting(V v) {
#ifdef __SSE2__
  constexpr int n = lanes_in<V>, from = sizeof(LaneOf<V>);
  if constexpr (has_few_conversions && sizeof(U) < from && sizeof(V) == 32) {
    return start_of<Vector<U, n>>(
        narrowed<from, sizeof(U)>(__m128i(extract<n / 2>(v)), __m128i(extract<n / 2, n / 2>(v))));
  } else if constexpr (has_few_conversions && sizeof(U) < from && sizeof(V) <= 16) {
    return start_of<Vector<U, n>>(
        narrowed<from, sizeof(U)>(__m128i(in_16_bytes(v)), __m128i(in_16_bytes(v))));
  } else
#endif
    return convert_lanes<U>(v);
}

/// Integers cut to their low bytes. x86 packs with saturation, so each lane is first replaced by
/// the sign extension of those bytes: 0x0180 becomes -128, which fits.
template <class U, class V>
Vector<U, lanes_in<V>> truncated_lanes(V v) {
  constexpr int bytes = sizeof(LaneOf<V>), spare = 8 * (bytes - sizeof(U));
  if constexpr (bytes == 8) {
    return convert_lanes<U>(convert_fitting<std::int32_t>(v));
  } else {
    using Signed = Vector<detail::SignedOfSize<bytes>, lanes_in<V>>;
    using Unsigned = Vector<detail::UnsignedOfSize<bytes>, lanes_in<V>>;
    return convert_fitting<U>(reinterpret_cast<Signed>(reinterpret_cast<Unsigned>(v) << spare) >>
                              spare);
  }
}

/// The first lanes of 16 bytes of integers, as 16 bytes of the wider type `U`.
template <class U, class V>
Vector<U, 16 / sizeof(U)> extended_lanes(V v) {
  using T = LaneOf<V>;
  if constexpr (sizeof(T) == sizeof(U)) {
    return reinterpret_cast<Vector<U, 16 / sizeof(U)>>(v);
  } else {
    using Twice = std::conditional_t<std::is_signed_v<T>, detail::SignedOfSize<2 * sizeof(T)>,
                                     detail::UnsignedOfSize<2 * sizeof(T)>>;
    constexpr int n = lanes_in<V>;
    const V high = std::is_signed_v<T> ? reinterpret_cast<V>(v < V{}) : V{};
    return extended_lanes<U>(
        reinterpret_cast<Vector<Twice, n / 2>>(shuffle<n, interleaved<n, 0>>(v, high)));
  }
}

/// 64-bit integers as doubles. Writing 32 bits `k` into the fraction of the double 2^52 gives
/// 2^52 + k exactly, and into that of 2^84 gives 2^84 + k 2^32. So each half becomes a double, the
/// constants are subtracted, and only the last sum rounds. `offset` makes a signed half positive.
template <class V>
Vector<double, lanes_in<V>> long_to_double(V v) {
  using Doubles = Vector<double, lanes_in<V>>;
  constexpr std::uint64_t offset = std::is_signed_v<LaneOf<V>> ? 1U << 31 : 0;
  const auto bits = reinterpret_cast<Vector<std::uint64_t, lanes_in<V>>>(v);
  const auto high = reinterpret_cast<Doubles>((bits >> 32) ^ (0x4530000000000000 | offset));
  const auto low = reinterpret_cast<Doubles>((bits & 0xffffffff) | 0x4330000000000000);
  return opaque(high - (0x1p84 + 0x1p52 + 0x1p32 * offset)) + low;
}

#ifdef __AVX2__
/// Doubles as 64-bit integers. Adding 1.5 * 2^84 leaves the multiple of 2^32 in the sum's low bits,
/// and adding 1.5 * 2^52 does that for the remainder.
inline __m256i double_to_long(__m256d v) {
  using Words = Vector<std::uint64_t, 4>;
  const __m256d whole = _mm256_round_pd(v, _MM_FROUND_TO_ZERO | _MM_FROUND_NO_EXC);
  const __m256d high = opaque(whole + 0x1.8p84);
  const __m256d low = opaque(whole - opaque(high - 0x1.8p84)) + 0x1.8p52;
  return __m256i((Words(high) << 32) + (Words(low) - 0x4338000000000000));
}
#endif

/// Converts each lane as `static_cast` would.
template <class U, class V>
Vector<U, lanes_in<V>> convert_lanes(V v) {
  using T = LaneOf<V>;
  using Result = Vector<U, lanes_in<V>>;
  constexpr bool whole = std::integral<T> && std::integral<U>;
  constexpr bool by_hand = has_few_conversions && sizeof(V) <= register_bytes && sizeof(V) <= 32;
  if constexpr (whole && sizeof(T) == sizeof(U)) {
    return reinterpret_cast<Result>(v);
  } else if constexpr (std::integral<T> != std::integral<U> && (sizeof(T) < 4 || sizeof(U) < 4)) {
    return convert_lanes<U>(convert_lanes<std::int32_t>(v));
  } else if constexpr (std::same_as<T, std::uint32_t> && std::same_as<U, double>) {
    return convert_lanes<U>(convert_lanes<std::int64_t>(v));
  } else if constexpr (by_hand && whole && sizeof(T) > sizeof(U)) {
    return truncated_lanes<U>(v);
  } else if constexpr (by_hand && whole && sizeof(Result) <= 16) {
    return start_of<Result>(extended_lanes<U>(in_16_bytes(v)));
  } else if constexpr (by_hand && std::integral<T> && sizeof(T) == 8 && std::same_as<U, double>) {
    return long_to_double(v);
#ifdef __AVX2__
  } else if constexpr (by_hand && std::integral<U> && sizeof(U) == 8 && !whole &&
                       lanes_in<V> == 4) {
    return reinterpret_cast<Result>(double_to_long(compilers_conversion<double>(v)));
#endif
  } else if constexpr (std::same_as<T, double> && std::same_as<U, float>) {
    // GCC 12 would drop this conversion together with one back to double.
    return opaque(compilers_conversion<U>(v));
  } else {
    return compilers_conversion<U>(v);
  }
}

}  // namespace weft::inline WEFT_TARGET::simd
