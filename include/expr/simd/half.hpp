#pragma once

#include <expr/simd/memory.hpp>

namespace weft::inline WEFT_TARGET::simd {

/// Floats of 16 bits are only moved and converted; `weft`'s functions compute on them as floats.
template <detail::ShortFloat T, int N>
struct Batch<T, N> : BatchTag {
  using value_type = T;
  using Lanes = typename Batch<std::int16_t, N>::Lanes;
  using Mask = simd::Mask<sizeof(float), N>;
  static constexpr int size = N;

  Lanes lanes;

  Batch() = default;
  WEFT_DEVICE explicit Batch(std::same_as<Lanes> auto raw) : lanes(raw) {}
  WEFT_DEVICE explicit Batch(T value)
      : lanes(Batch<std::int16_t, N>(static_cast<std::int16_t>(value.bits)).lanes) {}

  WEFT_DEVICE T operator[]([[maybe_unused]] int lane) const {
    if constexpr (N == 1) {
      return T::from_bits(lanes);
    } else {
      return T::from_bits(lanes[lane]);
    }
  }
};

template <int Bytes, detail::ShortFloat T, int N>
WEFT_DEVICE Batch<T, N> select(Mask<Bytes, N> mask, Batch<T, N> a, Batch<T, N> b) {
  return Batch<T, N>(resize<2>(mask).lanes < 0 ? a.lanes : b.lanes);
}

template <class V>
Vector<float, lanes_in<V>> halves_to_floats(V v) {
  using Floats = Vector<float, lanes_in<V>>;
#ifdef __AVX512F__
  if constexpr (sizeof(V) == 32) return _mm512_maskz_cvtph_ps(0xffff, __m256i(v));
#endif
#ifdef __F16C__
  if constexpr (sizeof(V) == 16) return _mm256_cvtph_ps(__m128i(v));
  if constexpr (sizeof(V) == 8) return _mm_cvtph_ps(__m128i(in_16_bytes(v)));
#elif defined(__aarch64__)
  if constexpr (sizeof(V) == 8) return vcvt_f32_f16(float16x4_t(v));
#endif
  const auto words = convert_lanes<std::int32_t>(convert_lanes<std::uint16_t>(v));
  return reinterpret_cast<Floats>(detail::widen_from_half<Floats>(words));
}

template <class V>
Vector<std::int16_t, lanes_in<V>> floats_to_halves(V v) {
  using Halves [[maybe_unused]] = Vector<std::int16_t, lanes_in<V>>;
#ifdef __AVX512F__
  if constexpr (sizeof(V) == 64) return Halves(_mm512_maskz_cvtps_ph(0xffff, v, 0));
#endif
#ifdef __F16C__
  if constexpr (sizeof(V) == 32) return Halves(_mm256_cvtps_ph(v, 0));
  if constexpr (sizeof(V) == 16) return start_of<Halves>(_mm_cvtps_ph(v, 0));
#elif defined(__aarch64__)
  if constexpr (sizeof(V) == 16) return Halves(vcvt_f16_f32(v));
#endif
  const auto words = reinterpret_cast<Vector<std::int32_t, lanes_in<V>>>(v);
  return convert_lanes<std::int16_t>(detail::narrow_to_half<V>(words));
}

template <OneLane V>
WEFT_DEVICE float halves_to_floats(V v) {
  return half::from_bits(v);
}

template <OneLane V>
WEFT_DEVICE std::int16_t floats_to_halves(V v) {
  return static_cast<std::int16_t>(detail::narrow_to_half<V>(std::bit_cast<std::int32_t>(v)));
}

template <class To, class From>
requires(detail::ShortFloat<To> || detail::ShortFloat<From>) &&
    (!Complex<To> && !Complex<From>)struct Conversion<To, From> {
  template <int N>
  WEFT_DEVICE static Batch<To, N> apply(Batch<From, N> x) {
    if constexpr (std::same_as<From, half>) {
      return convert<To>(Batch<float, N>(halves_to_floats(x.lanes)));
    } else if constexpr (std::same_as<From, bfloat16>) {
      const auto words = convert_lanes<std::uint32_t>(convert_lanes<std::uint16_t>(x.lanes));
      return convert<To>(reinterpret<float>(Batch<std::uint32_t, N>(words << 16)));
    } else {
      if constexpr (std::same_as<From, double>) {
        const auto odd = detail::rounded_to_odd(reinterpret<std::int64_t>(x).lanes);
        x = reinterpret<double>(Batch<std::int64_t, N>(odd));
      }
      const auto floats = convert<float>(x);
      if constexpr (std::same_as<To, half>) {
        return Batch<To, N>(floats_to_halves(floats.lanes));
      } else {
        const auto words = detail::narrow_to_bfloat(reinterpret<std::int32_t>(floats).lanes);
        return Batch<To, N>(convert_lanes<std::int16_t>(words));
      }
    }
  }
};

}  // namespace weft::inline WEFT_TARGET::simd
