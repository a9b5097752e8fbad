#pragma once

// Eigen's transform is written for scalars. Given a number type whose values are whole registers,
// the same code transforms one line in each lane.

#include <expr/simd/complex.hpp>

namespace weft::inline WEFT_TARGET::detail {

/// One real number from each of several lines.
template <class T>
struct FftLanes {
  static constexpr int count = simd::register_bytes / sizeof(T);

  simd::Batch<T, count> batch;

  FftLanes() = default;
  // NOLINTBEGIN(google-explicit-constructor)
  FftLanes(simd::Batch<T, count> values) : batch(values) {}
  FftLanes(T value) : batch(value) {}
  // NOLINTEND(google-explicit-constructor)

  friend FftLanes operator+(FftLanes a, FftLanes b) { return a.batch + b.batch; }
  friend FftLanes operator-(FftLanes a, FftLanes b) { return a.batch - b.batch; }
  friend FftLanes operator*(FftLanes a, FftLanes b) { return a.batch * b.batch; }
  friend FftLanes operator-(FftLanes a) { return -a.batch; }
};

}  // namespace weft::inline WEFT_TARGET::detail

/// As much of a complex number as Eigen's butterflies use.
template <class T>
class std::complex<weft::detail::FftLanes<T>> {
 public:
  using value_type = weft::detail::FftLanes<T>;

  complex() = default;
  complex(value_type re, value_type im) : re_(re), im_(im) {}

  value_type real() const { return re_; }
  value_type imag() const { return im_; }

  friend complex operator+(const complex& a, const complex& b) {
    return {a.re_ + b.re_, a.im_ + b.im_};
  }
  friend complex operator-(const complex& a, const complex& b) {
    return {a.re_ - b.re_, a.im_ - b.im_};
  }
  friend complex operator*(const complex& a, const complex& b) {
    return {a.re_ * b.re_ - a.im_ * b.im_, a.re_ * b.im_ + a.im_ * b.re_};
  }
  complex& operator+=(const complex& other) { return *this = *this + other; }
  complex& operator*=(value_type factor) { return *this = {re_ * factor, im_ * factor}; }

 private:
  value_type re_, im_;
};

namespace weft::inline WEFT_TARGET::detail {

template <class T>
using ComplexLanes = std::complex<FftLanes<T>>;

/// `z * w`, without the standard product's slow search for infinities.
template <class C, class T>
C rotated(const C& z, std::complex<T> w) {
  return {z.real() * w.real() - z.imag() * w.imag(), z.real() * w.imag() + z.imag() * w.real()};
}

template <class C>
C conjugated(const C& z) {
  return {z.real(), -z.imag()};
}

/// A tensor keeps the two parts of each number together, and lanes keep all the real parts first.
/// These turn the first layout into the second and back. For a lone number the two are the same.
template <class T>
ComplexLanes<T> parts_apart(const ComplexLanes<T>& stored) {
  const auto z = simd::load<std::complex<T>, FftLanes<T>::count>(&stored);
  return {z.re, z.im};
}

template <class T>
void store_parts_together(ComplexLanes<T>& to, const ComplexLanes<T>& z) {
  simd::store(&to, simd::ComplexBatch<T, FftLanes<T>::count>(z.real().batch, z.imag().batch));
}

template <Complex C>
C parts_apart(const C& stored) {
  return stored;
}

template <Complex C>
void store_parts_together(C& to, const C& z) {
  to = z;
}

}  // namespace weft::inline WEFT_TARGET::detail
