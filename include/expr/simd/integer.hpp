#pragma once

#include <expr/simd/arithmetic.hpp>

// Shifts and wide products of integer lanes.

namespace weft::inline WEFT_TARGET::simd {

/// The lanes' bits, as unsigned integers.
template <class T, int N>
WEFT_DEVICE auto bits_of(Batch<T, N> x) {
  return reinterpret<detail::UnsignedOfSize<sizeof(T)>>(x);
}

template <int Count, std::integral T, int N>
WEFT_DEVICE Batch<T, N> shifted_left(Batch<T, N> x) {
  return reinterpret<T>(decltype(bits_of(x))(bits_of(x).lanes << Count));
}

template <int Count, std::integral T, int N>
WEFT_DEVICE Batch<T, N> shifted_right(Batch<T, N> x) {
  return Batch<T, N>(x.lanes >> Count);
}

/// Shifts by a count in each lane. A negative count, or one beyond the width, shifts everything
/// out.
template <bool Left, std::integral T, int N>
WEFT_DEVICE Batch<T, N> shifted(Batch<T, N> x, Batch<T, N> count) {
  using B = Batch<T, N>;
  using U = detail::UnsignedOfSize<sizeof(T)>;
  // AVX2 shifts lanes of 4 bytes or more by a count each, and AVX-512 lanes of 2.
  if constexpr (register_bytes > 16 && sizeof(T) < 128 / register_bytes) {
    using Wider = detail::SignedOfSize<2 * sizeof(T)>;
    return widened<Wider>([](auto a, auto b) { return shifted<Left>(a, b); }, x, count);
  } else {
    const Batch<U, N> last(8 * sizeof(T) - 1), places = reinterpret<U>(count);
    const auto valid = smaller(places, last).lanes;
    if constexpr (!Left && std::is_signed_v<T>) {
      return B(x.lanes >> reinterpret<T>(Batch<U, N>(valid)).lanes);
    } else {
      const auto bits = reinterpret<U>(x).lanes;
      const Batch<U, N> moved(Left ? bits << valid : bits >> valid);
      return select(places > last, B(0), reinterpret<T>(moved));
    }
  }
}

template <int N>
using Uint64s = Batch<std::uint64_t, N>;

template <int N>
WEFT_DEVICE Uint64s<N> low_half(Uint64s<N> x) {
  return x & Uint64s<N>(0xffffffff);
}

/// The 64-bit products of the low 32 bits of each lane.
template <int N>
WEFT_DEVICE Uint64s<N> low_halves_product(Uint64s<N> a, Uint64s<N> b) {
  using Lanes [[maybe_unused]] = typename Uint64s<N>::Lanes;
#ifdef __AVX512F__
  if constexpr (N == 8)
    return Uint64s<N>(Lanes(_mm512_maskz_mul_epu32(0xff, __m512i(a.lanes), __m512i(b.lanes))));
#endif
#ifdef __AVX2__
  if constexpr (N == 4)
    return Uint64s<N>(Lanes(_mm256_mul_epu32(__m256i(a.lanes), __m256i(b.lanes))));
#endif
#ifdef __SSE2__
  if constexpr (N == 2) return Uint64s<N>(Lanes(_mm_mul_epu32(__m128i(a.lanes), __m128i(b.lanes))));
#elif defined(__aarch64__)
  if constexpr (N == 2) return Uint64s<N>(vmull_u32(vmovn_u64(a.lanes), vmovn_u64(b.lanes)));
#endif
  return low_half(a) * low_half(b);
}

/// The high 64 bits of each product.
template <int N>
WEFT_DEVICE Uint64s<N> high_product(Uint64s<N> a, Uint64s<N> b) {
  const auto a_high = shifted_right<32>(a), b_high = shifted_right<32>(b);
  const auto middle = low_halves_product(a_high, b) + shifted_right<32>(low_halves_product(a, b));
  const auto other = low_halves_product(a, b_high) + low_half(middle);
  return low_halves_product(a_high, b_high) + shifted_right<32>(middle) + shifted_right<32>(other);
}

/// The high 16 bits of each product.
template <int N>
WEFT_DEVICE Batch<std::uint16_t, N> high_product(Batch<std::uint16_t, N> a,
                                                 Batch<std::uint16_t, N> b) {
  using B = Batch<std::uint16_t, N>;
  using Lanes [[maybe_unused]] = typename B::Lanes;
#ifdef __AVX512BW__
  if constexpr (N == 32) return B(Lanes(_mm512_mulhi_epu16(__m512i(a.lanes), __m512i(b.lanes))));
#endif
#ifdef __AVX2__
  if constexpr (N == 16) return B(Lanes(_mm256_mulhi_epu16(__m256i(a.lanes), __m256i(b.lanes))));
#endif
#ifdef __SSE2__
  if constexpr (N == 8) return B(Lanes(_mm_mulhi_epu16(__m128i(a.lanes), __m128i(b.lanes))));
#endif
  return widened<std::uint32_t>([](auto x, auto y) { return shifted_right<16>(x * y); }, a, b);
}

/// `65535 / b`, or 0 for 0, by a float division of the even lanes and one of the odd. It avoids the
/// `/` of `Batch`, which GCC would not move out of a loop when `b` is constant.
template <int N>
Batch<std::uint16_t, N> fixed_point_reciprocal(Batch<std::uint16_t, N> b) {
  using B = Batch<std::uint16_t, N>;
  using Pairs = Vector<int, N / 2>;
  const auto divide = [](Pairs y) {
    return __builtin_convertvector(65535.5F / __builtin_convertvector(y, Vector<float, N / 2>),
                                   Pairs);
  };
  const auto pairs = reinterpret_cast<Pairs>(larger(b, B(1)).lanes);
  const Pairs both = divide(pairs & 0xffff) | divide(pairs >> 16 & 0xffff) << 16;
  return select(b == B(0), b, B(reinterpret_cast<typename B::Lanes>(both)));
}

}  // namespace weft::inline WEFT_TARGET::simd
