#pragma once

#include <expr/simd/lanewise.hpp>

namespace weft::inline WEFT_TARGET::simd {

template <std::floating_point T, int N>
Batch<T, N> square_root(Batch<T, N> x) {
#ifdef __SSE2__
  if constexpr (std::same_as<T, double> && N == 2) return Batch<T, N>(_mm_sqrt_pd(x.lanes));
  if constexpr (std::same_as<T, float> && N == 4) return Batch<T, N>(_mm_sqrt_ps(x.lanes));
#endif
#ifdef __AVX512F__
  // The unmasked intrinsic has an undefined operand, of which GCC 12 warns despite any pragma.
  const auto on_floats = [](auto v) { return _mm512_maskz_sqrt_ps(0xffff, v); };
  const auto on_doubles = [](auto v) { return _mm512_maskz_sqrt_pd(0xff, v); };
  return through_registers(on_floats, on_doubles, x);
#else
#ifdef __aarch64__
  // xsimd refines an estimate here, which is inexact and gives NaN for infinity.
  if constexpr (std::same_as<T, float>) {
    return through_xsimd([](auto v) { return decltype(v)(vsqrtq_f32(v)); }, x);
  }
#endif
  return through_xsimd([](auto v) { return xsimd::sqrt(v); }, x);
#endif
}

template <std::floating_point T>
WEFT_DEVICE Batch<T, 1> square_root(Batch<T, 1> x) {
  return Batch<T, 1>(std::sqrt(x.lanes));
}

template <class T, int N>
WEFT_DEVICE Batch<T, N> absolute(Batch<T, N> x) {
  using B = Batch<T, N>;
  if constexpr (std::floating_point<T> && N == 1) {
    return B(std::abs(x.lanes));
  } else if constexpr (std::floating_point<T>) {
    return x & ~B(T{-0.0});
  } else if constexpr (std::is_signed_v<T>) {
    return B(x.lanes < 0 ? (-x).lanes : x.lanes);
  } else {
    return x;
  }
}

/// The larger lane, or NaN if either is; xsimd's own `max` treats NaN differently by version.
/// `opaque` keeps GCC from folding the one-instruction maximum into a slower chain of masks.
template <class T, int N>
WEFT_DEVICE Batch<T, N> larger(Batch<T, N> a, Batch<T, N> b) {
  const Batch<T, N> ordered(a.lanes > b.lanes ? a.lanes : b.lanes);
  if constexpr (std::floating_point<T>)
    return select(a != a, a, N == 1 ? ordered : Batch<T, N>(opaque(ordered.lanes)));
  return ordered;
}

/// The smaller lane, or NaN if either is.
template <class T, int N>
WEFT_DEVICE Batch<T, N> smaller(Batch<T, N> a, Batch<T, N> b) {
  const Batch<T, N> ordered(a.lanes < b.lanes ? a.lanes : b.lanes);
  if constexpr (std::floating_point<T>)
    return select(a != a, a, N == 1 ? ordered : Batch<T, N>(opaque(ordered.lanes)));
  return ordered;
}

template <int Bytes, int N>
WEFT_DEVICE Mask<Bytes, N> larger(Mask<Bytes, N> a, Mask<Bytes, N> b) {
  return a | b;
}

template <int Bytes, int N>
WEFT_DEVICE Mask<Bytes, N> smaller(Mask<Bytes, N> a, Mask<Bytes, N> b) {
  return a & b;
}

}  // namespace weft::inline WEFT_TARGET::simd
