// error: weft: this runs only on the host, but an operand is on the GPU
#define WEFT_CUDA_STAND_IN
#include <tensor/gpu.hpp>

void show(std::ostream& out, const weft::gpu::Tensor<float, 1>& a) { out << a; }
