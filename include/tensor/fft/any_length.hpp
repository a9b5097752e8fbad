#pragma once

#include <tensor/fft/smooth.hpp>

namespace weft::inline WEFT_TARGET::detail {

/// Whether `n` has no prime factor above `largest`.
inline bool is_smooth(Index n, Index largest) {
  for (Index factor = 2; factor <= largest; ++factor) {
    while (n % factor == 0) n /= factor;
  }
  return n == 1;
}

/// The least number from `n` on whose prime factors are 2, 3 and 5.
inline Index next_smooth(Index n) {
  Index best = 2 * n;
  for (Index fives = 1; fives < best; fives *= 5) {
    for (Index odd = fives; odd < best; odd *= 3) {
      Index length = odd;
      while (length < n) length *= 2;
      best = std::min(best, length);
    }
  }
  return best;
}

/// The forward transform of any length, over `FftOfLanes` or `FftOfLine`.
///
/// A prime factor `p` costs Eigen `p` products for each element. Beyond a small one this uses
/// Bluestein's method: as `2 j k = j^2 + k^2 - (k - j)^2`, the transform is a convolution with the
/// "chirp" `exp(-pi i k^2 / n)`, and a convolution may be padded to a smooth length.
template <class Smooth>
class ComplexFft {
  using T = typename Smooth::Real;
  using Value = typename Smooth::Value;

 public:
  explicit ComplexFft(Index n)
      : n_(n),
        padded_(is_smooth(n, tuning::largest_fft_factor) ? n : next_smooth(2 * n - 1)),
        smooth_(padded_) {
    if (padded_ == n) return;
    const RootsOfUnity roots(2 * n);
    chirp_.reserve(n);
    for (Index k = 0, square = 0; k < n; square = (square + 2 * k + 1) % (2 * n), ++k)
      chirp_.push_back(roots.power<T>(square));
    Scratch scratch;
    const auto wave = scratch.array<std::complex<T>>(padded_);
    const auto spectrum = scratch.array<std::complex<T>>(padded_);
    std::fill(wave.begin(), wave.end(), T{0});
    for (Index k = 0; k < n; ++k)
      wave[k] = wave[k == 0 ? 0 : padded_ - k] = conjugated(chirp_[k]) / static_cast<T>(padded_);
    FftOfLine<T>{padded_}(spectrum.data(), wave.data(), scratch);
    filter_.assign(spectrum.begin(), spectrum.end());
  }

  void operator()(Value* to, const Value* from, Scratch& scratch) const {
    if (padded_ == n_) return smooth_(to, from, scratch);
    const Scratch::Scope scope(scratch);
    Value* const a = scratch.array<Value>(padded_).data();
    Value* const b = scratch.array<Value>(padded_).data();
    for (Index k = 0; k < n_; ++k) a[k] = rotated(from[k], chirp_[k]);
    std::fill(a + n_, a + padded_, Value(T{0}, T{0}));
    smooth_(b, a, scratch);
    // The inverse transform is the forward one between two conjugations.
    for (Index k = 0; k < padded_; ++k) b[k] = conjugated(rotated(b[k], filter_[k]));
    smooth_(a, b, scratch);
    for (Index k = 0; k < n_; ++k) to[k] = rotated(conjugated(a[k]), chirp_[k]);
  }

 private:
  Index n_, padded_;
  Smooth smooth_;
  std::vector<std::complex<T>> chirp_, filter_;
};

/// Forward transforms between `n` real numbers and the first `n / 2 + 1` of a spectrum whose other
/// half mirrors them. Both directions overwrite their source, and need `room(n)` values in each
/// buffer.
///
/// An even number of reals is transformed as half as many complex numbers. Two different lines are
/// never paired, since one's NaN or rounding would then reach the other.
template <class Smooth>
class RealFft {
  using T = typename Smooth::Real;
  using Value = typename Smooth::Value;
  using Part = typename Value::value_type;

 public:
  static Index complex_length(Index n) { return n % 2 == 0 ? n / 2 : n; }
  static Index room(Index n) { return complex_length(n) + 1; }

  explicit RealFft(Index n) : n_(n), complex_(complex_length(n)) {
    if (n % 2 != 0) return;
    const RootsOfUnity roots(n);
    turns_.reserve(n / 4 + 1);
    for (Index k = 0; k <= n / 4; ++k) turns_.push_back(rotated(roots.power<T>(k), minus_i));
  }

  void from_reals(Value* to, Value* from, Scratch& scratch) const {
    if (n_ % 2 != 0) {
      const Part* const reals = reinterpret_cast<const Part*>(from);
      for (Index k = n_ - 1; k >= 0; --k) from[k] = Value(reals[k], T{0});
      return complex_(to, from, scratch);
    }
    complex_(to, from, scratch);
    to[n_ / 2] = to[0];
    mix_with_mirror(to, T{0.5}, T{0.5});
  }

  void to_reals(Value* to, Value* from, Scratch& scratch) const {
    from[0] = Value(from[0].real(), T{0});
    if (n_ % 2 != 0) {
      for (Index k = 1; k <= n_ / 2; ++k) from[n_ - k] = conjugated(from[k]);
      complex_(to, from, scratch);
      for (Index k = 0; k < n_; ++k) reinterpret_cast<Part*>(to)[k] = to[k].real();
      return;
    }
    from[n_ / 2] = Value(from[n_ / 2].real(), T{0});
    mix_with_mirror(from, T{1}, T{-1});
    complex_(to, from, scratch);
  }

 private:
  static constexpr std::complex<T> minus_i{0, -1};

  /// The step between the spectrum of the reals and that of their pairs. With `m` the conjugate of
  /// `z[n / 2 - k]`, `z[k]` becomes `even * (z[k] + m) + odd * (z[k] - m) * turns_[k]`.
  void mix_with_mirror(Value* z, T even, T odd) const {
    for (Index k = 0, other = n_ / 2; k <= other; ++k, --other) {
      const Value mirrored = conjugated(z[other]);
      Value sum = z[k] + mirrored;
      sum *= even;
      const Value turned = rotated(z[k] - mirrored, turns_[k] * odd);
      z[k] = sum + turned;
      z[other] = conjugated(sum - turned);
    }
  }

  Index n_;
  ComplexFft<Smooth> complex_;
  std::vector<std::complex<T>> turns_;
};

}  // namespace weft::inline WEFT_TARGET::detail
