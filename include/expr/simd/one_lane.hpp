#pragma once

#include <expr/simd/batch.hpp>

#include <cmath>

// The batches of a GPU thread and of a short `Fixed`: one lane, which is a plain number. They let
// the functors, reducers and maths kernels run there unchanged, and give the bits that each lane of
// a wider batch has.

namespace weft::inline WEFT_TARGET::simd {

#if defined(__FMA__) || defined(__aarch64__)
inline constexpr bool has_fma = true;
#else
inline constexpr bool has_fma = false;
#endif

#ifdef __CUDA_ARCH__
// nvcc fuses a plain product into a sum however it is hidden, but never these.
__host__ __device__ inline float lone_product(float a, float b) { return __fmul_rn(a, b); }
__host__ __device__ inline double lone_product(double a, double b) { return __dmul_rn(a, b); }
__host__ __device__ inline float lone_quotient(float a, float b) { return __fdiv_rn(a, b); }
__host__ __device__ inline double lone_quotient(double a, double b) { return __ddiv_rn(a, b); }
#else
/// Adding -0 changes no product. GCC cannot fuse this into a further sum, and yet vectorises it.
template <std::floating_point T>
T lone_product(T a, T b) {
  return has_fma && !detail::may_reassociate ? std::fma(a, b, T{-0.0}) : opaque(a * b);
}
auto lone_quotient(auto a, auto b) { return opaque(a / b); }
#endif

template <int Bytes>
struct Mask<Bytes, 1> : BatchTag {
  using value_type = bool;
  using Lanes = detail::SignedOfSize<Bytes>;
  static constexpr int size = 1;

  Lanes lanes;

  Mask() = default;
  constexpr explicit Mask(bool value) : lanes(value ? -1 : 0) {}

  constexpr bool operator[](int /*lane*/) const { return lanes != 0; }

  friend constexpr Mask operator&(Mask a, Mask b) { return Mask(a[0] && b[0]); }
  friend constexpr Mask operator|(Mask a, Mask b) { return Mask(a[0] || b[0]); }
  friend constexpr Mask operator^(Mask a, Mask b) { return Mask(a[0] != b[0]); }
  friend constexpr Mask operator~(Mask a) { return Mask(!a[0]); }
  friend constexpr Mask operator!(Mask a) { return ~a; }
};

template <OneLane T>
struct Batch<T, 1> : BatchTag {
  using value_type = T;
  using Lanes = T;
  using Mask = simd::Mask<sizeof(T), 1>;
  static constexpr int size = 1;

  Lanes lanes;

  Batch() = default;
  constexpr explicit Batch(T value) : lanes(value) {}

  constexpr T operator[](int /*lane*/) const { return lanes; }

  WEFT_DEVICE friend Batch operator+(Batch a, Batch b) { return sum(a.wrapping() + b.wrapping()); }
  WEFT_DEVICE friend Batch operator-(Batch a, Batch b) { return sum(a.wrapping() - b.wrapping()); }
  friend constexpr Batch operator-(Batch a) { return from(-a.wrapping()); }
  WEFT_DEVICE friend Batch operator*(Batch a, Batch b) {
    if constexpr (std::integral<T>) {
      return from(a.wrapping() * b.wrapping());
    } else {
      return Batch(lone_product(a.lanes, b.lanes));
    }
  }
  WEFT_DEVICE friend Batch operator/(Batch a, Batch b) requires std::floating_point<T> {
    return Batch(lone_quotient(a.lanes, b.lanes));
  }

  friend constexpr Batch operator&(Batch a, Batch b) { return of_bits(a.bits() & b.bits()); }
  friend constexpr Batch operator|(Batch a, Batch b) { return of_bits(a.bits() | b.bits()); }
  friend constexpr Batch operator^(Batch a, Batch b) { return of_bits(a.bits() ^ b.bits()); }
  friend constexpr Batch operator~(Batch a) { return of_bits(~a.bits()); }

  friend constexpr Mask operator==(Batch a, Batch b) { return Mask(a.lanes == b.lanes); }
  friend constexpr Mask operator!=(Batch a, Batch b) { return Mask(a.lanes != b.lanes); }
  friend constexpr Mask operator<(Batch a, Batch b) { return Mask(a.lanes < b.lanes); }
  friend constexpr Mask operator<=(Batch a, Batch b) { return Mask(a.lanes <= b.lanes); }
  friend constexpr Mask operator>(Batch a, Batch b) { return Mask(a.lanes > b.lanes); }
  friend constexpr Mask operator>=(Batch a, Batch b) { return Mask(a.lanes >= b.lanes); }

 private:
  using Bits = detail::UnsignedOfSize<sizeof(T)>;
  /// C++ would promote a narrow integer to `int`, which may not overflow.
  using Wrapping = std::conditional_t<std::integral<T>, decltype(Bits() + 0U), T>;

  constexpr Bits bits() const { return std::bit_cast<Bits>(lanes); }
  constexpr Wrapping wrapping() const { return static_cast<Wrapping>(lanes); }
  static constexpr Batch from(Wrapping value) { return Batch(static_cast<T>(value)); }
  /// As in a wider batch, it is hidden from a compiler that may reassociate.
  WEFT_DEVICE static Batch sum(Wrapping value) {
    if constexpr (detail::may_reassociate && std::floating_point<T>) value = opaque(value);
    return from(value);
  }
  static constexpr Batch of_bits(Bits pattern) { return Batch(std::bit_cast<T>(pattern)); }
};

}  // namespace weft::inline WEFT_TARGET::simd
