#pragma once

#include <expr/simd/mask.hpp>

namespace weft::inline WEFT_TARGET::simd {

/// `N` numbers in at most one register. An xsimd batch always fills its register, so that floats
/// and doubles differ in lane count; a formula needs the same count in every node.
///
/// The operators here take one element type, and integers wrap. Mixed types, and the operators
/// whose NumPy meaning is not the machine's, go through the public functions of `weft`.
template <class T, int N>
struct Batch : BatchTag {
  using value_type = T;
  using Lanes = Vector<T, N>;
  using Mask = simd::Mask<sizeof(T), N>;
  static constexpr int size = N;

  Lanes lanes;

  WEFT_VECTOR_DEFAULT(Batch);
  WEFT_INLINE explicit Batch(Lanes raw) : lanes(raw) {}
  WEFT_INLINE explicit Batch(T value) : lanes(value - Lanes{}) {}

  WEFT_INLINE T operator[](int lane) const { return lanes[lane]; }
  WEFT_REFUSED(
      "weft: inside map, `auto x` is many elements; write exp(x) for std::exp(x) and the like, or "
      "take `float x`",
      int = 0, operator T() const);

  friend Batch operator+(Batch a, Batch b) { return sum(a.wrapping() + b.wrapping()); }
  friend Batch operator-(Batch a, Batch b) { return sum(a.wrapping() - b.wrapping()); }
  friend Batch operator-(Batch a) { return from(-a.wrapping()); }
  friend Batch operator*(Batch a, Batch b) {
    if constexpr (std::integral<T>) {
      return from(a.wrapping() * b.wrapping());
    } else {
      return Batch(opaque(a.lanes * b.lanes));
    }
  }
  // Compilers turn `x / 2` into `x * 0.5`, which they could then fuse into an add.
  friend Batch operator/(Batch a, Batch b) requires std::floating_point<T> {
    return Batch(opaque(quotient(a.lanes, b.lanes)));
  }

  friend Batch operator&(Batch a, Batch b) { return from(a.bits() & b.bits()); }
  friend Batch operator|(Batch a, Batch b) { return from(a.bits() | b.bits()); }
  friend Batch operator^(Batch a, Batch b) { return from(a.bits() ^ b.bits()); }
  friend Batch operator~(Batch a) { return from(~a.bits()); }

  friend Mask operator==(Batch a, Batch b) { return mask(a.lanes == b.lanes); }
  friend Mask operator!=(Batch a, Batch b) { return mask(a.lanes != b.lanes); }
  friend Mask operator<(Batch a, Batch b) { return mask(a.lanes < b.lanes); }
  friend Mask operator<=(Batch a, Batch b) { return mask(a.lanes <= b.lanes); }
  friend Mask operator>(Batch a, Batch b) { return mask(a.lanes > b.lanes); }
  friend Mask operator>=(Batch a, Batch b) { return mask(a.lanes >= b.lanes); }

 private:
  using Bits = Vector<detail::UnsignedOfSize<sizeof(T)>, N>;

  Bits bits() const { return reinterpret_cast<Bits>(lanes); }
  auto wrapping() const {
    return reinterpret_cast<std::conditional_t<std::integral<T>, Bits, Lanes>>(lanes);
  }
  template <class V>
  static Batch from(V raw) {
    return Batch(reinterpret_cast<Lanes>(raw));
  }
  /// The maths kernels round `x` to a whole number as `(x + 12582912.f) - 12582912.f`. A compiler
  /// that may reassociate would make that `x`, so there each sum is hidden from it.
  template <class V>
  static Batch sum(V raw) {
    if constexpr (detail::may_reassociate && std::floating_point<T>) raw = opaque(raw);
    return from(raw);
  }
  template <class V>
  static Mask mask(V raw) {
    return Mask(reinterpret_cast<typename Mask::Lanes>(raw));
  }
};

/// What `N` elements of type `T` are in a register.
template <class T, int N>
using BatchOf = std::conditional_t<std::same_as<T, bool>, Mask<1, N>, Batch<T, N>>;

/// A batch or a mask.
template <class B>
concept AnyBatch = std::is_base_of_v<BatchTag, B>;

/// The register bytes that one element needs: 4 for a half, which is computed as a float, and 8 for
/// a complex double, which has a register for each part. A formula's widest sets its lane count.
template <class T>
inline constexpr int lane_bytes = sizeof(detail::Computed<detail::RealOf<T>>);

/// A lane count at which every element type fits in a register: for asking what a callable returns.
/// nvcc lets no vector into a callable that is marked `__host__ __device__`.
#ifdef __CUDACC__
inline constexpr int probe_lanes = 1;
#else
inline constexpr int probe_lanes = register_bytes / 8;
#endif

/// The same bits as another type of the same width.
template <class U, class T, int N>
WEFT_DEVICE Batch<U, N> reinterpret(Batch<T, N> x) {
  if constexpr (N == 1) {
    return Batch<U, N>(std::bit_cast<U>(x.lanes));
  } else {
    return Batch<U, N>(reinterpret_cast<Vector<U, N>>(x.lanes));
  }
}

/// Not a lambda, on which nvcc stops with an internal error.
template <class T, int... I>
Batch<T, sizeof...(I)> batch_of(std::integer_sequence<int, I...> /*numbers*/) {
  using B = Batch<T, sizeof...(I)>;
  return B(typename B::Lanes{static_cast<T>(I)...});
}

/// 0, 1, 2, ...
template <class T, int N>
Batch<T, N> lane_numbers() {
  return batch_of<T>(std::make_integer_sequence<int, N>());
}

/// `M` lanes whose lane `i` is lane `Source(i)` of `a` followed by `b`.
template <int M, auto Source, class T, int N>
Batch<T, M> shuffle(Batch<T, N> a, Batch<T, N> b) {
  return Batch<T, M>(shuffle<M, Source>(a.lanes, b.lanes));
}

template <int M, auto Source, int Bytes, int N>
Mask<Bytes, M> shuffle(Mask<Bytes, N> a, Mask<Bytes, N> b) {
  return Mask<Bytes, M>(shuffle<M, Source>(a.lanes, b.lanes));
}

/// Lanes `First` to `First + M` of `x`.
template <int M, int First, AnyBatch B>
auto part(B x) {
  if constexpr (M == B::size) {
    return x;
  } else {
    return shuffle<M, counting_from<First, B::size>>(x, x);
  }
}

// GCC 12 warns about the deliberately undefined operand inside its own AVX-512 intrinsics.
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wuninitialized"
#ifndef __clang__
#pragma GCC diagnostic ignored "-Wmaybe-uninitialized"
#endif

/// Applies `f`, a function of xsimd batches, to batches of any lane count.
template <class F, class T, int N, std::same_as<Batch<T, N>>... Rest>
Batch<T, N> through_xsimd(F f, Batch<T, N> x, Rest... rest) {
  constexpr int full = register_bytes / sizeof(T);
  if constexpr (N > full) {
    const auto low = through_xsimd(f, part<N / 2, 0>(x), part<N / 2, 0>(rest)...);
    const auto high = through_xsimd(f, part<N / 2, N / 2>(x), part<N / 2, N / 2>(rest)...);
    return Batch<T, N>(join(low.lanes, high.lanes));
  } else {
    using Native = xsimd::batch<T>;
    const auto native = [](Batch<T, N> b) {
      return Native(reinterpret_cast<typename Native::register_type>(extract<full>(b.lanes)));
    };
    const Native result = f(native(x), native(rest)...);
    return Batch<T, N>(extract<N>(reinterpret_cast<Vector<T, full>>(result.data)));
  }
}

#pragma GCC diagnostic pop

/// Applies a function of the processor's registers: `on_floats` or `on_doubles`, whichever fits.
template <class F, class D, class T, int N, class... Rest>
Batch<T, N> through_registers(F on_floats, D on_doubles, Batch<T, N> x, Rest... rest) {
  const auto apply = [&](auto... v) {
    if constexpr (sizeof(T) == 4) {
      return on_floats(v.data...);
    } else {
      return on_doubles(v.data...);
    }
  };
  return through_xsimd(apply, x, rest...);
}

}  // namespace weft::inline WEFT_TARGET::simd
