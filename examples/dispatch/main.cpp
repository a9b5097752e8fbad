// One binary that uses AVX-512 or AVX2 where the processor has them, and runs where it does not.
#include "kernels.hpp"

#include <cstdio>

int main() {
  const auto kernels = weft::dispatch<Kernels>();

  const weft::Tensor<float, 1> x = {-2, -1, 0, 1, 2, 3};
  weft::Tensor<float, 1> y;
  kernels.swish(y, x);

  std::printf("%d-bit vectors:", kernels.vector_bits);
  for (const float value : y) std::printf(" %.4f", value);
  std::printf("\n");
}
