// Built for any x86-64 processor, for AVX2, and for two generations of AVX-512.
#include "kernels.hpp"

using namespace weft;

void swish(Tensor<float, 1>& y, const Tensor<float, 1>& x) { y = x / (1 + exp(-x)); }

WEFT_KERNELS(Kernels, swish, 8 * simd::register_bytes);
