#pragma once

#include <expr/core/refusal.hpp>
#include <expr/simd/vector.hpp>

namespace weft::inline WEFT_TARGET {

/// A base of every batch and mask, which lets `exp(x)` on one find `weft::exp`.
struct BatchTag {};

namespace simd {

/// `N` truth values, each all ones or all zeros in a lane of `Bytes` bytes. A comparison gives a
/// mask as wide as its operands, so that `where(a > 0, a, b)` never changes width.
template <int Bytes, int N>
struct Mask : BatchTag {
  using value_type = bool;
  using Lanes = Vector<detail::SignedOfSize<Bytes>, N>;
  static constexpr int size = N;

  Lanes lanes;

  WEFT_VECTOR_DEFAULT(Mask);
  explicit Mask(Lanes raw) : lanes(raw) {}
  explicit Mask(bool value) : lanes(Lanes{} - static_cast<LaneOf<Lanes>>(value)) {}

  bool operator[](int lane) const { return lanes[lane] != 0; }
  WEFT_REFUSED(
      "weft: inside map, `auto x` is many elements; write where(condition, a, b) for ?: or if, or "
      "take `float x`",
      int = 0, explicit operator bool() const);

  friend Mask operator&(Mask a, Mask b) { return Mask(a.lanes & b.lanes); }
  friend Mask operator|(Mask a, Mask b) { return Mask(a.lanes | b.lanes); }
  friend Mask operator^(Mask a, Mask b) { return Mask(a.lanes ^ b.lanes); }
  friend Mask operator~(Mask a) { return Mask(~a.lanes); }
  friend Mask operator!(Mask a) { return ~a; }
};

/// Whether some lane is true.
template <int Bytes, int N>
WEFT_DEVICE bool any_lane(Mask<Bytes, N> mask) {
  if constexpr (N == 1) {
    return mask[0];
  } else if constexpr (Bytes * N > register_bytes) {
    return any_lane(
        Mask<Bytes, N / 2>(extract<N / 2>(mask.lanes) | extract<N / 2, N / 2>(mask.lanes)));
  } else {
    const auto full = extract<register_bytes / Bytes>(mask.lanes);
#if defined(__AVX512F__)
    return _mm512_test_epi32_mask(__m512i(full), __m512i(full)) != 0;
#else
    using Flags = xsimd::batch_bool<std::int8_t>;
    return xsimd::any(Flags(typename Flags::register_type(full)));
#endif
  }
}

template <int Bytes, int N>
WEFT_DEVICE bool all_lanes(Mask<Bytes, N> mask) {
  return !any_lane(~mask);
}

}  // namespace simd
}  // namespace weft::inline WEFT_TARGET
