#pragma once

#include <support/check.hpp>
#include <tensor/gpu.hpp>

// But for random_trees.cpp, these tests also build with nvcc, to run on a GPU.

namespace weft::test {

/// Sets the shape of blocks for its lifetime. On host threads it also makes the other limits small,
/// so that small tensors take several parts and launches.
class Blocks {
 public:
  explicit Blocks(int threads = 8, [[maybe_unused]] int warp = 4) {
#ifdef WEFT_CUDA_STAND_IN
    warpSize = warp;
    detail::device::limits = {.block = threads, .shared_bytes = 16 << 10, .threads = 64};
#else
    detail::device::limits.block = 32 * threads / warp;
#endif
  }
  Blocks(const Blocks&) = delete;
  ~Blocks() { detail::device::limits = {}; }
};

template <class E>
Tensor<typename E::value_type, E::rank> downloaded(const E& e) {
  return e;
}

/// Checks how many kernels a statement launches, where they can be counted.
template <class F>
boost::test_tools::assertion_result launches([[maybe_unused]] int expected, const F& statement) {
#ifdef WEFT_CUDA_STAND_IN
  const int before = host_threads::launches;
  statement();
  boost::test_tools::assertion_result result(host_threads::launches - before == expected);
  result.message() << host_threads::launches - before << " launches";
  return result;
#else
  statement();
  return true;
#endif
}

/// A reducer that is neither commutative nor generic: the polynomial hash of the elements.
struct Hash {
  struct State {
    std::uint32_t value, power;
  };

  __host__ __device__ static State init() { return {0, 1}; }
  __host__ __device__ static State step(State s, std::int32_t x) {
    return {31 * s.value + static_cast<std::uint32_t>(x), 31 * s.power};
  }
  __host__ __device__ static State merge(State a, State b) {
    return {a.value * b.power + b.value, a.power * b.power};
  }
  __host__ __device__ static std::int32_t finish(State s) {
    return static_cast<std::int32_t>(s.value);
  }
};

}  // namespace weft::test
