// error: weft: this formula mixes host and GPU memory
#define WEFT_CUDA_STAND_IN
#include <tensor/gpu.hpp>

void add(weft::gpu::Tensor<float, 1>& a, const weft::Tensor<float, 1>& host) { a = a + host; }
