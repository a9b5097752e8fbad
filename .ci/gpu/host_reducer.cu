// Must not compile: left to itself, nvcc would drop the call of `merge` without a word.
#include <tensor/gpu.hpp>

struct OnlyOnHost {
  float merge(float a, float b) const { return a + b; }
};

float total(const weft::gpu::Tensor<float, 1>& a) { return reduce(a, OnlyOnHost()); }
