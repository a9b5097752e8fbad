#pragma once

#include <tensor/gpu/stream.hpp>

#include <cstring>

// NOLINTNEXTLINE(readability-redundant-declaration): how CUDA names a block's shared memory
extern __shared__ __align__(16) std::byte weft_shared_memory[];

namespace weft::inline WEFT_TARGET::detail::device {

/// All that a kernel knows of the thread that runs it. Every thread of a block must make the same
/// calls of `meet` and `from_later`.
struct Thread {
  WEFT_KERNEL static int number() { return static_cast<int>(threadIdx.x); }
  WEFT_KERNEL static int in_block() { return static_cast<int>(blockDim.x); }
  WEFT_KERNEL static Index block() { return blockIdx.x; }
  WEFT_KERNEL static Index in_grid() { return block() * in_block() + number(); }
  WEFT_KERNEL static std::byte* shared() { return weft_shared_memory; }

  /// Waits for the others of its `team` neighbours, and then sees what they have written.
  WEFT_KERNEL static void meet(int team) {
    if (team > warpSize) {
      __syncthreads();
    } else {
      __syncwarp();
    }
  }

  /// The `value` of the thread whose number is `distance` more, for a thread whose number lacks
  /// that bit. Between warps it goes through the start of shared memory, where each thread needs
  /// room.
  template <class T>
  WEFT_KERNEL static T from_later(T value, int distance) {
    constexpr int count = ceil_div(sizeof(T), 4);
    unsigned words[count] = {};
    memcpy(words, static_cast<const void*>(&value), sizeof(T));
    if (distance < warpSize) {
      WEFT_UNROLL
      for (int i = 0; i < count; ++i) words[i] = __shfl_down_sync(~0U, words[i], distance);
    } else {
      auto* const room = reinterpret_cast<unsigned*>(shared());
      WEFT_UNROLL
      for (int i = 0; i < count; ++i) room[i * in_block() + number()] = words[i];
      __syncthreads();
      WEFT_UNROLL
      for (int i = 0; i < count; ++i) words[i] = room[i * in_block() + (number() | distance)];
      __syncthreads();
    }
    memcpy(static_cast<void*>(&value), words, sizeof(T));
    return value;
  }
};

/// The shared memory that `from_later` needs.
template <class T>
Index exchange_bytes() {
  return round_up(limits.block * round_up(sizeof(T), 4), 16);
}

/// The job stays in constant memory, where a thread can index its arrays without copying it.
template <class Job>
__global__ void run_job(const __grid_constant__ Job job) {
  job.run();
}

/// Runs `job.run()` on the current stream, in as many whole blocks as `threads` need.
template <class Job>
void launch(const Job& job, Index threads, Index shared_bytes = 0) {
  static_assert(sizeof(Job) <= 32000, "weft: this formula is too long for one kernel; split it");
  const Index blocks = ceil_div(threads, limits.block);
  if (blocks > INT32_MAX) fail<Error>("gpu: a kernel cannot have ", threads, " threads");
  if (blocks == 0) return;
  cudaLaunchConfig_t config{};
  config.gridDim = dim3(static_cast<unsigned>(blocks));
  config.blockDim = dim3(limits.block);
  config.dynamicSmemBytes = shared_bytes;
  config.stream = current_queue()->handle();
  check(cudaLaunchKernelEx(&config, run_job<Job>, job), "launch a kernel");
}

}  // namespace weft::inline WEFT_TARGET::detail::device
