#pragma once

// Stands in for CUB's stable sorts of pairs.

#include <cuda_runtime.h>

#include <map>

// NOLINTBEGIN: these are CUB's names

namespace cub {

struct DeviceSegmentedSort {
  template <class Key, class Value>
  static cudaError_t StableSortPairs(void* room, std::size_t& bytes, const Key* keys, Key* sorted,
                                     const Value* values, Value* moved, std::int64_t /*size*/,
                                     std::int64_t segments, const std::int64_t* starts,
                                     const std::int64_t* ends, cudaStream_t /*stream*/) {
    if (room == nullptr) return bytes = 16, cudaSuccess;
    for (std::int64_t segment = 0; segment < segments; ++segment) {
      std::multimap<Key, Value> pairs;
      for (auto i = starts[segment]; i < ends[segment]; ++i) pairs.emplace(keys[i], values[i]);
      auto i = starts[segment];
      for (const auto& [key, value] : pairs) sorted[i] = key, moved[i++] = value;
    }
    return cudaSuccess;
  }
};

struct DeviceRadixSort {
  template <class Key, class Value>
  static cudaError_t SortPairs(void* room, std::size_t& bytes, const Key* keys, Key* sorted,
                               const Value* values, Value* moved, std::int64_t size, int, int,
                               cudaStream_t stream) {
    const std::int64_t start = 0;
    return DeviceSegmentedSort::StableSortPairs(room, bytes, keys, sorted, values, moved, size, 1,
                                                &start, &size, stream);
  }
};

}  // namespace cub

// NOLINTEND
