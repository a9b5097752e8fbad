#include <tensor/fft.hpp>
#include <tensor/safetensors.hpp>

int main() {
  using namespace weft;
  save_safetensors("signal.safetensors", {{"x", ones<float>({1000})}});
  const auto spectrum = fft::rfft(load_safetensors<float, 1>("signal.safetensors", "x"));
  std::printf("a saved signal's transform starts with %g\n", spectrum(0).real());
  return std::abs(spectrum(0) - 1000.F) < 0.01F ? 0 : 1;
}
