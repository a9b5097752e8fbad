// The part of k-means that runs on a GPU. With -DWEFT_GPU=ON, CMake gives this file to nvcc.
#include "gpu.hpp"

#if defined(__CUDACC__) || defined(WEFT_CUDA_STAND_IN)
#include <tensor/gpu.hpp>

Search search_on_gpu(const weft::View<const float, 2>& rows) {
  using namespace weft;
  return [x = gpu::Tensor(rows)](const Tensor<float, 2>& centroids) -> Tensor<Index, 1> {
    return argmin(sum(square(x(_, newaxis, _) - gpu::Tensor(centroids)), 2), 1);
  };
}
#else
Search search_on_gpu(const weft::View<const float, 2>& /*rows*/) {
  throw weft::Error("--gpu needs a program that was built with nvcc, by cmake -DWEFT_GPU=ON");
}
#endif
