#pragma once

#include <tensor/gpu/product.hpp>
#include <tensor/gpu/put.hpp>
#include <tensor/gpu/scan.hpp>
#include <tensor/gpu/stencils.hpp>

namespace weft::inline WEFT_TARGET::detail {
namespace device {

/// Row-major memory on the GPU with the elements of `node`: its own, if it is that.
template <class N>
GpuMemory<ValueOf<N>, N::rank> dense(const N& node) {
  if constexpr (GpuLeaf<N>) {
    node.use(false);
    if (node.is_dense()) return {node.shape, node.strides, const_cast<ValueOf<N>*>(node.data)};
  }
  auto memory = new_memory<ValueOf<N>>("eval", node.shape);
  assign(memory, node);
  return memory;
}

template <class Destination, class Source>
void download(const Destination& destination, const Source& source) {
  using T = ValueOf<Source>;
  const auto values = dense(source);
  const auto copy_to = [&](T* data) {
    current_queue()->copy(data, values.data, product(values.shape) * Index{sizeof(T)},
                          cudaMemcpyDeviceToHost);
    current_queue()->wait();
  };
  if constexpr (is_memory<Destination> && Destination::rank == Source::rank) {
    if (destination.shape == source.shape && destination.is_dense())
      return copy_to(destination.data);
  }
  // A result of one element, which is the usual one, then needs none of the CPU's kernels.
  if constexpr (!is_memory<Destination> || Destination::rank + Source::rank > 0) {
    const auto staged = detail::new_memory<T>("eval", source.shape);
    copy_to(staged.data);
    assign(destination, staged);
  }
}

/// Fills row-major memory on the GPU from as many elements of the host.
template <class T, int R>
void upload_dense(const GpuMemory<T, R>& destination, const T* values) {
  destination.use(true);
  upload_bytes(destination.data, values, product(destination.shape) * Index{sizeof(T)});
}

template <class Destination, class Source>
void upload(const Destination& destination, const Source& source) {
  using T = ValueOf<Source>;
  Memory<const T, Source::rank> values;
  if constexpr (is_memory<Source>) values = borrowed(source);
  if (!is_memory<Source> || !values.is_dense()) values = read_only(evaluate<T>(source));
  if constexpr (GpuLeaf<Destination> && Destination::rank == Source::rank) {
    if (destination.shape == source.shape && destination.is_dense())
      return upload_dense(destination, values.data);
  }
  const auto staged = new_memory<T>("eval", source.shape);
  upload_dense(staged, values.data);
  assign(destination, staged.read_only());
}

/// An assignment that stays on the GPU. Any destination but memory gets its values by way of a
/// temporary, which settles all overlap.
template <class Destination, class Source>
void run(const Destination& destination, const Source& source) {
  using T = ValueOf<Destination>;
  Statement statement;
  if constexpr (GpuLeaf<Destination>) {
    write(destination, source, statement);
  } else {
    const auto values = statement.room<T>(destination.shape);
    write(values, source, statement);
    if constexpr (PuttingNode<Destination>) {
      put(destination, values, statement);
    } else {
      launch_map(writer(destination, statement), MemoryReader<T, Destination::rank>::of(values),
                 destination.shape);
    }
  }
}

}  // namespace device

/// What `assign` does if either side is on the GPU. The two have one element type.
template <class Destination, class Source>
void assign_on_gpu(const Destination& destination, const Source& source) {
  constexpr bool mixes = (on_gpu<Source> && device::reads_host<Source>()) ||
                         (on_gpu<Destination> && device::reads_host<Destination>());
  static_assert(!mixes,
                "weft: this formula mixes host and GPU memory; copy the host's operands to a "
                "gpu::Tensor first");
  check_fit(source.shape, destination.shape);
  if constexpr (mixes) {
    return;
  } else if (product(destination.shape) == 0) {
    return;
  } else if constexpr (!on_gpu<Destination>) {
    device::download(destination, source);
  } else if constexpr (device::reads_host<Source>()) {
    device::upload(destination, source);
  } else {
    device::run(destination, source);
  }
}

}  // namespace weft::inline WEFT_TARGET::detail
