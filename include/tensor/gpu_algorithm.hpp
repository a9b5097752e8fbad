#pragma once

// <tensor/algorithm.hpp>, with `sort` and `argsort` of a GPU's expressions done there, by CUB. It
// is a header of its own since CUB's sorts take seconds to compile.

#include <tensor/algorithm.hpp>
#include <tensor/gpu.hpp>

#include <cub/device/device_radix_sort.cuh>
#include <cub/device/device_segmented_sort.cuh>

namespace weft::inline WEFT_TARGET {
namespace detail::device {

template <class T>
struct KeyOf {
  Order order;

  __host__ __device__ UnsignedOfSize<sizeof(T)> operator()(T x) const { return sort_key(x, order); }
};

/// For each of the dense lines of `keys`, the places of its keys in rising order; ties stay in
/// theirs.
template <class Key>
gpu::Tensor<Index, 2> ranked(const gpu::View<const Key, 2>& keys) {
  const Index count = keys.shape()[0], length = keys.shape()[1], size = keys.size();
  auto ranks = gpu::empty<Index>(keys.shape());
  if (size == 0) return ranks;
  const gpu::Tensor<Index, 2> places = broadcast_to(arange(length), keys.shape());
  const gpu::Tensor<Index, 1> starts = arange(count + 1) * length;
  auto sorted = gpu::empty<Key>(keys.shape());
  const cudaStream_t stream = current_queue()->handle();
  // A segmented sort would give a lone line to a single block.
  call_cub("sort", [&](void* room, std::size_t& bytes) {
    return count == 1 ? cub::DeviceRadixSort::SortPairs(room, bytes, keys.data(), sorted.data(),
                                                        places.data(), ranks.data(), size, 0,
                                                        8 * sizeof(Key), stream)
                      : cub::DeviceSegmentedSort::StableSortPairs(
                            room, bytes, keys.data(), sorted.data(), places.data(), ranks.data(),
                            size, count, starts.data(), starts.data() + 1, stream);
  });
  return ranks;
}

template <class E>
gpu::Tensor<Index, E::rank> sorting_order(const char* operation, const E& e, Index given,
                                          Order order) {
  static_assert(E::rank > 0, "weft: an expression of rank 0 has no axis to order");
  using T = Ordered<E>;
  using Key = UnsignedOfSize<sizeof(T)>;
  const int axis = wrap_axis(operation, given, E::rank);
  const gpu::Tensor<Key, E::rank> keys = map(KeyOf<T>{order}, cast<T>(swapaxes(e, axis, -1)));
  const Index length = keys.shape().back(), count = keys.size() / std::max<Index>(length, 1);
  const auto ranks = ranked(gpu::view(keys.data(), {count, length}));
  return swapaxes(gpu::view(ranks.data(), keys.shape()), axis, -1);
}

}  // namespace detail::device

template <Expression E>
requires detail::on_gpu<detail::OwnNode<const E&>> gpu::Tensor<Index, E::rank> argsort(
    const E& e, Index axis = -1, Order order = ascending) {
  return detail::device::sorting_order("argsort", e, axis, order);
}

template <Expression E>
requires detail::on_gpu<detail::OwnNode<const E&>>
auto sort(const E& e, Index axis = -1, Order order = ascending) {
  const Exp values(detail::device::dense(e.node()));
  return eval(
      take_along_axis(values, detail::device::sorting_order("sort", values, axis, order), axis));
}

}  // namespace weft::inline WEFT_TARGET
