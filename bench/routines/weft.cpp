#include <harness/weft.hpp>
#include <tensor/algorithm.hpp>
#include <tensor/fft.hpp>

void bench::add_rows() {
  using Spectra = Tensor<std::complex<Real>, 2>;

  row<"rfft", Spectra, M>([](auto& y, auto& x) { y = fft::rfft(x); });
  row<"round_trip", M, M>([](auto& y, auto& x) { y = fft::irfft(fft::rfft(x)); });
  row<"rfft_down", Spectra, M>([](auto& y, auto& x) { y = fft::rfft(x, 0); });
  row<"fftn", Spectra, M>([](auto& y, auto& x) { y = fft::fftn(x); });

  row<"sort", V, V>([](auto& y, auto& x) { y = sort(x); });
  row<"argsort", Tensor<Index, 1>, V>([](auto& y, auto& x) { y = argsort(x); });
  row<"unique_values", V, V>([](auto& y, auto& x) { y = unique_values(x); });
}
