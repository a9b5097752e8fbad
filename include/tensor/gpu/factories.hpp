#pragma once

#include <tensor/gpu/tensor.hpp>

namespace weft::inline WEFT_TARGET {
namespace detail::device {

/// The same addresses as a view on the GPU, once they are known to be ones that it can reach.
template <class T, int R>
gpu::View<T, R> checked_view(const char* operation, Memory<T, R> memory) {
  if (product(memory.shape) > 0) {
    cudaPointerAttributes attributes{};
    check(cudaPointerGetAttributes(&attributes, memory.data), "look up a pointer");
    if (attributes.type == cudaMemoryTypeUnregistered)
      fail<Error>(operation, ": the pointer is to host memory, which the GPU cannot reach");
  }
  return gpu::View<T, R>(GpuMemory<T, R>::of(std::move(memory)));
}

}  // namespace detail::device

namespace gpu {

/// A tensor whose elements are not set.
template <Element T = double, std::size_t R = 0>
Tensor<T, R> empty(const std::array<Index, R>& shape) {
  return Tensor<T, R>(detail::device::new_memory<T>("empty", Shape<R>{shape}));
}

template <Element T = double, std::size_t R = 0>
Tensor<T, R> zeros(const std::array<Index, R>& shape) {
  Tensor<T, R> tensor = gpu::empty<T>(shape);
  tensor = T{};
  return tensor;
}

template <Element T = double, std::size_t R>
Tensor<T, R> empty(const detail::Braced<R>& shape) {
  return gpu::empty<T>(detail::to_shape(shape));
}

template <Element T = double, std::size_t R>
Tensor<T, R> zeros(const detail::Braced<R>& shape) {
  return gpu::zeros<T>(detail::to_shape(shape));
}

/// Borrows device memory, which must outlive the view and the work that is queued on it. Strides
/// are in elements and may be negative.
template <class T, std::size_t R = 0>
View<T, R> view(T* data, const std::array<Index, R>& shape, const std::array<Index, R>& strides) {
  return detail::device::checked_view("gpu::view", weft::view(data, shape, strides).node());
}

/// Borrows row-major device memory.
template <class T, std::size_t R = 0>
View<T, R> view(T* data, const std::array<Index, R>& shape) {
  return detail::device::checked_view("gpu::view", weft::view(data, shape).node());
}

template <class T, std::size_t R>
View<T, R> view(T* data, const detail::Braced<R>& shape, const detail::Braced<R>& strides) {
  return gpu::view(data, detail::to_shape(shape), detail::to_shape(strides));
}

template <class T, std::size_t R>
View<T, R> view(T* data, const detail::Braced<R>& shape) {
  return gpu::view(data, detail::to_shape(shape));
}

}  // namespace gpu
}  // namespace weft::inline WEFT_TARGET
