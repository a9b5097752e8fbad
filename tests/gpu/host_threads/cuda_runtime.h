#pragma once

// Stands in for CUDA's header, so that the kernels' own source runs on host threads, where the
// sanitizers see it. It has only what Weft calls. All work is done at once, whatever its stream.

#include <atomic>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <utility>
#include <vector>

// NOLINTBEGIN: these are CUDA's names

#define __host__
#define __device__
#define __global__
#define __shared__
#define __grid_constant__
#define __forceinline__ inline
#define __align__(bytes) __attribute__((aligned(bytes)))

enum cudaError_t {
  cudaSuccess,
  cudaErrorInvalidValue,
  cudaErrorMemoryAllocation,
  cudaErrorNoDevice,
  cudaErrorInsufficientDriver
};
enum cudaMemcpyKind { cudaMemcpyHostToDevice, cudaMemcpyDeviceToHost };
enum cudaMemoryType { cudaMemoryTypeUnregistered, cudaMemoryTypeDevice };
enum {
  cudaStreamNonBlocking,
  cudaEventDisableTiming,
  cudaMemAllocationTypePinned,
  cudaMemLocationTypeDevice,
  cudaMemPoolAttrReleaseThreshold
};

using cudaStream_t = struct StandInStream*;
using cudaEvent_t = cudaStream_t*;
using cudaMemPool_t = void*;

struct dim3 {
  unsigned x;
  dim3(unsigned count = 1) : x(count) {}
};
struct cudaLaunchConfig_t {
  dim3 gridDim, blockDim;
  std::size_t dynamicSmemBytes;
  cudaStream_t stream;
};
struct cudaMemPoolProps {
  int allocType;
  struct {
    int type, id;
  } location;
};
struct cudaPointerAttributes {
  cudaMemoryType type;
};

/// What the tests can see and set.
namespace host_threads {

inline int launches = 0;
inline cudaStream_t last_stream = nullptr;
/// Each stream that was made to wait, with the one that it waits for.
inline std::vector<std::pair<cudaStream_t, cudaStream_t>> waits;
/// The next launch gives this.
inline cudaError_t next_launch = cudaSuccess;

std::size_t live_allocations();
cudaError_t run_grid(const cudaLaunchConfig_t& config, const std::function<void()>& kernel);

}  // namespace host_threads

struct StandInIndex {
  unsigned x;
};
inline thread_local StandInIndex threadIdx, blockIdx;
inline StandInIndex blockDim;
inline int warpSize = 32;

void __syncthreads();
void __syncwarp();
unsigned __shfl_down_sync(unsigned mask, unsigned value, int distance);

inline int __ffs(int x) { return __builtin_ffs(x); }
inline std::uint64_t __umul64hi(std::uint64_t a, std::uint64_t b) {
  return __extension__ static_cast<unsigned __int128>(a) * b >> 64;
}

// These are relaxed on a GPU too.
inline int atomicCAS(int* at, int expected, int value) {
  std::atomic_ref(*at).compare_exchange_strong(expected, value, std::memory_order_relaxed);
  return expected;
}
inline void atomicExch(unsigned long long* at, unsigned long long value) {
  std::atomic_ref(*at).store(value, std::memory_order_relaxed);
}
inline void atomicMax(unsigned long long* at, unsigned long long value) {
  const std::atomic_ref own(*at);
  auto seen = own.load(std::memory_order_relaxed);
  while (seen < value && !own.compare_exchange_weak(seen, value, std::memory_order_relaxed)) {
  }
}

template <class Job>
cudaError_t cudaLaunchKernelEx(const cudaLaunchConfig_t* config, void (*kernel)(Job),
                               const Job& job) {
  return host_threads::run_grid(*config, [&] { kernel(job); });
}

const char* cudaGetErrorString(cudaError_t status);
cudaError_t cudaMallocAsync(void** data, std::size_t bytes, cudaStream_t stream);
cudaError_t cudaFreeAsync(void* data, cudaStream_t stream);
cudaError_t cudaMemcpyAsync(void* to, const void* from, std::size_t bytes, cudaMemcpyKind way,
                            cudaStream_t stream);
cudaError_t cudaMemsetAsync(void* to, int value, std::size_t bytes, cudaStream_t stream);
cudaError_t cudaPointerGetAttributes(cudaPointerAttributes* attributes, const void* data);
cudaError_t cudaStreamCreateWithFlags(cudaStream_t* stream, int flags);
cudaError_t cudaStreamDestroy(cudaStream_t stream);

inline cudaError_t cudaMallocFromPoolAsync(void** data, std::size_t bytes, cudaMemPool_t,
                                           cudaStream_t stream) {
  return cudaMallocAsync(data, bytes, stream);
}
inline cudaError_t cudaGetLastError() { return cudaSuccess; }
inline cudaError_t cudaGetDevice(int* device) { return *device = 0, cudaSuccess; }
inline cudaError_t cudaMemPoolCreate(cudaMemPool_t*, const cudaMemPoolProps*) {
  return cudaSuccess;
}
inline cudaError_t cudaMemPoolSetAttribute(cudaMemPool_t, int, void*) { return cudaSuccess; }
inline cudaError_t cudaStreamSynchronize(cudaStream_t) { return cudaSuccess; }
inline cudaError_t cudaDeviceSynchronize() { return cudaSuccess; }
inline cudaError_t cudaEventCreateWithFlags(cudaEvent_t* event, int) {
  return *event = new cudaStream_t(), cudaSuccess;
}
inline cudaError_t cudaEventDestroy(cudaEvent_t event) { return delete event, cudaSuccess; }
inline cudaError_t cudaEventRecord(cudaEvent_t event, cudaStream_t stream) {
  return *event = stream, cudaSuccess;
}
inline cudaError_t cudaStreamWaitEvent(cudaStream_t stream, cudaEvent_t event, int) {
  return host_threads::waits.emplace_back(stream, *event), cudaSuccess;
}

// NOLINTEND
