#pragma once

// Stands in for CUB's scan, and for the iterators of Thrust that Weft gives it.

#include <cuda_runtime.h>

// NOLINTBEGIN: these are the libraries' names

namespace thrust {

template <class I>
struct counting_iterator {
  explicit counting_iterator(I /*zero*/) {}
};

auto make_transform_iterator(auto /*numbers*/, auto f) { return f; }
auto make_tabulate_output_iterator(auto f) { return f; }

}  // namespace thrust

namespace cub {

struct DeviceScan {
  /// It merges in tiles of 5 and then with what came before, since CUB too may group as it likes.
  static cudaError_t InclusiveScan(void* room, std::size_t& bytes, auto in, auto out, auto merge,
                                   std::int64_t count, cudaStream_t /*stream*/) {
    if (room == nullptr) return bytes = 16, cudaSuccess;
    decltype(in(0)) before{}, tile{};
    for (std::int64_t i = 0; i < count; ++i) {
      tile = i % 5 == 0 ? in(i) : merge(tile, in(i));
      const auto all = i < 5 ? tile : merge(before, tile);
      out(i, all);
      if (i % 5 == 4) before = all;
    }
    return cudaSuccess;
  }
};

}  // namespace cub

// NOLINTEND
