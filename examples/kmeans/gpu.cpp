// The part of k-means that runs on a GPU. With -DWEFT_GPU=ON, CMake gives this file to nvcc.
#include "gpu.hpp"

#if defined(__CUDACC__) || defined(WEFT_CUDA_STAND_IN)
#include <tensor/gpu.hpp>

GpuRows upload(const weft::View<const float, 2>& rows) {
  using namespace weft;
  auto labels = gpu::empty<Index>({rows.shape()[0]});
  const gpu::View<Index, 1> nearest = labels(_);
  const auto step = [x = gpu::Tensor(rows), nearest](const Tensor<float, 2>& centroids,
                                                     double unit) -> Tensor<std::int64_t, 2> {
    nearest(_) = argmin(sum(square(x(_, newaxis, _) - gpu::Tensor(centroids)), 2), 1);
    const auto terms = pad(cast<std::int64_t>(round(cast<double>(x) * (1 / unit))),
                           {{0, 0}, {0, 1}}, pad_mode::constant, 1);
    const auto is_in = nearest(_, newaxis) == arange(centroids.shape()[0]);
    return sum(where(is_in(_, _, newaxis), terms(_, newaxis, _), 0), 0);
  };
  return {step, [nearest]() -> Tensor<Index, 1> { return nearest; }};
}
#else
GpuRows upload(const weft::View<const float, 2>& /*rows*/) {
  throw weft::Error("--gpu needs a program that was built with nvcc, by cmake -DWEFT_GPU=ON");
}
#endif
