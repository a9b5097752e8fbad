#pragma once

// The `fft` extension of the Python Array API standard, over Eigen's FFT module. A transform takes
// any expression, works at once and gives a tensor.

#include <tensor/fft/transforms.hpp>
#include <tensor/tensor.hpp>

namespace weft::inline WEFT_TARGET {
namespace detail {

/// `e` rolled by half of each of these axes, forwards or backwards.
template <class E>
Tensor<ValueOf<E>, E::rank> half_rolled(const E& e, AxisSet axes, Index direction) {
  Shape<E::rank> shifts{};
  for (int axis = 0; axis < E::rank; ++axis) {
    if (contains(axes, axis)) shifts[axis] = direction * (e.shape()[axis] / 2);
  }
  return roll(e, shifts, consecutive_axes<E::rank>());
}

/// The frequencies of the first `count` of `n` bins. Those from `negative` on are below zero.
template <class T>
Tensor<T, 1> frequencies(const char* operation, Index n, Index count, Index negative, double d) {
  if (n < 1) fail<ShapeError>(operation, ": a transform cannot have ", n, " points");
  if (d == 0) fail<Error>(operation, ": the spacing of the samples is 0");
  auto bins = empty<T>({count});
  const double step = 1 / (static_cast<double>(n) * d);
  for (Index k = 0; k < count; ++k)
    bins.unchecked(k) = static_cast<T>(static_cast<double>(k < negative ? k : k - n) * step);
  return bins;
}

}  // namespace detail

namespace fft {

/// Defines `function(x, axis = -1, {.n, .norm})`, which also takes the options without the axis.
#define WEFT_FFT(function, To, From, inverse)                                                     \
  template <Expression E>                                                                         \
  Tensor<detail::To<E>, E::rank> function(const E& x, Index axis, const Options& options = {}) {  \
    return detail::fft_one<detail::To<E>, detail::From<E>>(#function, inverse, x, axis, options); \
  }                                                                                               \
  template <Expression E>                                                                         \
  Tensor<detail::To<E>, E::rank> function(const E& x, const Options& options = {}) {              \
    return function(x, -1, options);                                                              \
  }

/// Defines `function(x, {axes}, {.s, .norm})` in the same way. Without axes, all are transformed.
#define WEFT_FFT_N(function, To, From, inverse)                                             \
  template <Expression E>                                                                   \
  Tensor<detail::To<E>, E::rank> function(const E& x, const std::vector<Index>& axes,       \
                                          const OptionsN& options = {}) {                   \
    return detail::fft_many<detail::To<E>, detail::From<E>>(#function, inverse, x, &axes,   \
                                                            options);                       \
  }                                                                                         \
  template <Expression E>                                                                   \
  Tensor<detail::To<E>, E::rank> function(const E& x, const OptionsN& options = {}) {       \
    return detail::fft_many<detail::To<E>, detail::From<E>>(#function, inverse, x, nullptr, \
                                                            options);                       \
  }

/// The discrete Fourier transform along one axis, and its inverse.
WEFT_FFT(fft, FftComplex, FftComplex, false)
WEFT_FFT(ifft, FftComplex, FftComplex, true)
/// The first `n / 2 + 1` bins of the transform of `n` reals.
WEFT_FFT(rfft, FftComplex, FftReal, false)
/// The reals whose `rfft` is `x`. Give `n` if it is odd.
WEFT_FFT(irfft, FftReal, FftComplex, true)
/// The real spectrum of a signal with Hermitian symmetry, from its first half; and the inverse.
WEFT_FFT(hfft, FftReal, FftComplex, false)
WEFT_FFT(ihfft, FftComplex, FftReal, true)

/// The same over several axes. Of these, a real transform halves the one that is named last.
WEFT_FFT_N(fftn, FftComplex, FftComplex, false)
WEFT_FFT_N(ifftn, FftComplex, FftComplex, true)
WEFT_FFT_N(rfftn, FftComplex, FftReal, false)
WEFT_FFT_N(irfftn, FftReal, FftComplex, true)

#undef WEFT_FFT
#undef WEFT_FFT_N

/// The frequency of each bin of `fft`, for `n` samples that are `d` apart.
template <std::floating_point T = double>
Tensor<T, 1> fftfreq(Index n, double d = 1) {
  return detail::frequencies<T>("fftfreq", n, n, n - n / 2, d);
}

/// The same for `rfft`.
template <std::floating_point T = double>
Tensor<T, 1> rfftfreq(Index n, double d = 1) {
  return detail::frequencies<T>("rfftfreq", n, n / 2 + 1, n, d);
}

/// Moves the bin of frequency zero to the middle of these axes, or of all.
template <Expression E>
auto fftshift(const E& x, const std::vector<Index>& axes) {
  return detail::half_rolled(x, detail::axis_set("fftshift", axes, E::rank), 1);
}
template <Expression E>
auto fftshift(const E& x, std::integral auto... axes) {
  if (sizeof...(axes) == 0) return detail::half_rolled(x, detail::all_axes(E::rank), 1);
  return fftshift(x, std::vector<Index>{static_cast<Index>(axes)...});
}

/// Undoes `fftshift`.
template <Expression E>
auto ifftshift(const E& x, const std::vector<Index>& axes) {
  return detail::half_rolled(x, detail::axis_set("ifftshift", axes, E::rank), -1);
}
template <Expression E>
auto ifftshift(const E& x, std::integral auto... axes) {
  if (sizeof...(axes) == 0) return detail::half_rolled(x, detail::all_axes(E::rank), -1);
  return ifftshift(x, std::vector<Index>{static_cast<Index>(axes)...});
}

}  // namespace fft
}  // namespace weft::inline WEFT_TARGET
