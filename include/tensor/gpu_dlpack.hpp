#pragma once

// Sharing the GPU's memory with PyTorch, JAX, CuPy and whatever else speaks DLPack.

#include <tensor/dlpack.hpp>
#include <tensor/gpu.hpp>

namespace weft::inline WEFT_TARGET {
namespace detail::device {

/// Another library's streams are unknown, so memory that it shares is let go only once the whole
/// GPU is idle.
inline Owner released_when_idle(Owner owner) {
  const auto release = [](Owner* held) {
    (void)cudaDeviceSynchronize();
    delete held;
  };
  return Owner::of(std::unique_ptr<Owner, decltype(release)>(new Owner(std::move(owner))));
}

/// `tensor` as if it were in host memory, for the checks that are the same in both.
inline DLTensor as_on_host(DLTensor tensor) {
  int own = 0;
  check(cudaGetDevice(&own), "find the GPU");
  const int type = tensor.device.device_type;
  if (type != kDLCUDA && type != kDLCUDAManaged)
    fail<Error>("gpu::from_dlpack: the tensor is on device type ", type, ", not on a CUDA GPU");
  if (type == kDLCUDA && tensor.device.device_id != own)
    fail<Error>("gpu::from_dlpack: the tensor is on GPU ", tensor.device.device_id, ", not ", own);
  tensor.device = {kDLCPU, 0};
  return tensor;
}

}  // namespace detail::device

namespace gpu {

/// Borrows a tensor on the GPU whose type is `T` and whose rank is `R`. `T` may be const. Its
/// producer must have finished writing it, or do so on the current stream.
template <class T, int R>
View<T, R> from_dlpack(const DLTensor& tensor) {
  return detail::device::checked_view(
      "gpu::from_dlpack", weft::from_dlpack<T, R>(detail::device::as_on_host(tensor)).node());
}

/// Takes over a managed tensor, as `weft::from_dlpack` does.
template <class T, int R, class Managed>
View<T, R> from_dlpack(Managed* managed) requires requires {
  managed->dl_tensor;
}
{
  if (managed == nullptr) detail::fail<Error>("gpu::from_dlpack: the tensor is null");
  Managed borrowed = *managed;
  borrowed.dl_tensor = detail::device::as_on_host(managed->dl_tensor);
  borrowed.deleter = nullptr;
  auto memory =
      detail::device::checked_view("gpu::from_dlpack", weft::from_dlpack<T, R>(&borrowed).node())
          .node();
  memory.owner = detail::device::released_when_idle(detail::owner_of_managed(managed));
  return View<T, R>(std::move(memory));
}

/// Shares a tensor or view until the consumer calls the deleter. It waits, so that the consumer
/// may use any stream.
template <class Managed = DLManagedTensor, Expression E>
[[nodiscard]] Managed* to_dlpack(E&& e) {
  auto node = e.node();
  static_assert(detail::GpuLeaf<decltype(node)>,
                "weft: gpu::to_dlpack takes a gpu::Tensor or a view of one; export eval(...)");
  int own = 0;
  detail::device::check(cudaGetDevice(&own), "find the GPU");
  node.use(node.writable);
  gpu::wait();
  Managed* const managed = weft::to_dlpack<Managed>(Exp(detail::Memory(
      node.shape, node.strides, node.data, detail::device::released_when_idle(node.owner))));
  managed->dl_tensor.device = {kDLCUDA, own};
  return managed;
}

}  // namespace gpu
}  // namespace weft::inline WEFT_TARGET
