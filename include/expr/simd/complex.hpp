#pragma once

#include <expr/simd/memory.hpp>

namespace weft::inline WEFT_TARGET::simd {

/// Complex numbers, with the real parts in one register and the imaginary parts in another.
template <class T, int N>
struct Batch<std::complex<T>, N> : BatchTag {
  using value_type = std::complex<T>;
  using Part = Batch<T, N>;
  using Mask = typename Part::Mask;
  static constexpr int size = N;

  Part re, im;

  Batch() = default;
  WEFT_DEVICE Batch(Part real, Part imaginary) : re(real), im(imaginary) {}
  WEFT_DEVICE explicit Batch(value_type value) : re(value.real()), im(value.imag()) {}

  WEFT_DEVICE value_type operator[](int lane) const { return {re[lane], im[lane]}; }

  WEFT_DEVICE friend Batch operator+(Batch a, Batch b) { return {a.re + b.re, a.im + b.im}; }
  WEFT_DEVICE friend Batch operator-(Batch a, Batch b) { return {a.re - b.re, a.im - b.im}; }
  WEFT_DEVICE friend Batch operator-(Batch a) { return {-a.re, -a.im}; }
  WEFT_DEVICE friend Batch operator*(Batch a, Batch b) {
    return {a.re * b.re - a.im * b.im, a.re * b.im + a.im * b.re};
  }

  /// Smith's method, as in NumPy: nothing is squared, so nothing overflows early.
  WEFT_DEVICE friend Batch operator/(Batch a, Batch b) {
    const Part zero(T{0}), sign(T{-0.0});
    const auto upright = (b.re & ~sign) < (b.im & ~sign);
    a = select(upright, Batch(a.im, -a.re), a);
    b = select(upright, Batch(b.im, -b.re), b);
    const Part ratio = select(b.re == zero, zero, b.im / b.re);
    const Part scale = b.re + b.im * ratio;
    return {(a.re + a.im * ratio) / scale, (a.im - a.re * ratio) / scale};
  }

  WEFT_DEVICE friend Mask operator==(Batch a, Batch b) { return (a.re == b.re) & (a.im == b.im); }
  WEFT_DEVICE friend Mask operator!=(Batch a, Batch b) { return ~(a == b); }
};

template <class T, int N>
using ComplexBatch = Batch<std::complex<T>, N>;

template <int Bytes, class T, int N>
WEFT_DEVICE ComplexBatch<T, N> select(Mask<Bytes, N> mask, ComplexBatch<T, N> a,
                                      ComplexBatch<T, N> b) {
  return {select(mask, a.re, b.re), select(mask, a.im, b.im)};
}

template <int M, auto Source, class T, int N>
ComplexBatch<T, M> shuffle(ComplexBatch<T, N> a, ComplexBatch<T, N> b) {
  return {shuffle<M, Source>(a.re, b.re), shuffle<M, Source>(a.im, b.im)};
}

/// As in NumPy, a complex number becomes real by losing its imaginary part.
template <class To, class From>
requires Complex<To> || Complex<From>
struct Conversion<To, From> {
  template <int N>
  WEFT_DEVICE static Batch<To, N> apply(Batch<From, N> x) {
    using Real = detail::RealOf<To>;
    if constexpr (!Complex<To>) {
      return convert<To>(x.re);
    } else if constexpr (Complex<From>) {
      return {convert<Real>(x.re), convert<Real>(x.im)};
    } else {
      return {convert<Real>(x), Batch<Real, N>(Real{0})};
    }
  }
};

template <int First>
constexpr int every_other(int lane) {
  return First + 2 * lane;
}

template <class T>
struct LoadStore<std::complex<T>> {
  template <int N, class Lanes>
  static ComplexBatch<T, N> load(const void* from, Lanes lanes) {
    Batch<T, N> low, high(T{0});
    if constexpr (std::same_as<Lanes, Partial>) {
      const Index parts = 2 * lanes.count;
      low = simd::load<T, N>(from, Partial{std::min<Index>(parts, N)});
      if (parts > N) high = simd::load<T, N>(static_cast<const T*>(from) + N, Partial{parts - N});
    } else {
      low = simd::load<T, N>(from);
      high = simd::load<T, N>(static_cast<const T*>(from) + N);
    }
    return {shuffle<N, every_other<0>>(low, high), shuffle<N, every_other<1>>(low, high)};
  }

  template <int N, class Lanes>
  static void store(void* to, ComplexBatch<T, N> x, Lanes lanes) {
    const auto low = shuffle<N, interleaved<N, 0>>(x.re, x.im);
    const auto high = shuffle<N, interleaved<N, 1>>(x.re, x.im);
    if constexpr (std::same_as<Lanes, Partial>) {
      const Index parts = 2 * lanes.count;
      simd::store(to, low, Partial{std::min<Index>(parts, N)});
      if (parts > N) simd::store(static_cast<T*>(to) + N, high, Partial{parts - N});
    } else {
      simd::store(to, low, lanes);
      simd::store(static_cast<T*>(to) + N, high, lanes);
    }
  }
};

}  // namespace weft::inline WEFT_TARGET::simd
