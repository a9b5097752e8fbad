// Must not compile: left to itself, nvcc would drop the calls of `merge` and `unmarked_helper`.
#include <tensor/gpu.hpp>

struct OnlyOnHost {
  float merge(float a, float b) const { return a + b; }
};

auto unmarked_helper(auto x) { return x + x; }

struct Marked {
  __host__ __device__ auto operator()(auto x) const { return unmarked_helper(x); }
};

float total(const weft::gpu::Tensor<float, 1>& a) { return reduce(map(Marked(), a), OnlyOnHost()); }
