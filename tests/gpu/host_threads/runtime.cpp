// A block is one host thread for each of its threads, with real barriers between them.
#include <cuda_runtime.h>

#include <pthread.h>
#include <cstdlib>
#include <cstring>
#include <deque>
#include <map>
#include <memory>
#include <mutex>
#include <thread>

#if __has_include(<sanitizer/asan_interface.h>)
#include <sanitizer/asan_interface.h>
#else
#define ASAN_POISON_MEMORY_REGION(first, bytes) void(first)
#define ASAN_UNPOISON_MEMORY_REGION(first, bytes) void(first)
#endif

// NOLINTBEGIN(readability-identifier-naming): CUDA's names

constexpr std::size_t shared_bytes = 48 << 10, device_bytes = std::size_t{1} << 32;
/// What memory holds before it is written. As a float it is a NaN.
constexpr int junk = 0xff;

alignas(16) std::byte weft_shared_memory[shared_bytes];

struct StandInStream {};

namespace {

class Barrier {
 public:
  explicit Barrier(unsigned count) { pthread_barrier_init(&barrier_, nullptr, count); }
  Barrier(const Barrier&) = delete;
  ~Barrier() { pthread_barrier_destroy(&barrier_); }
  void wait() { pthread_barrier_wait(&barrier_); }

 private:
  pthread_barrier_t barrier_;
};

/// Threads that run every block of a grid, one block after another.
class Block {
 public:
  Block(unsigned size, int warp_size)
      : all(size), words(2 * size), warp(warp_size), turn_(size + 1) {
    for (unsigned i = 0; i < size; i += warp) warps.emplace_back(warp);
    for (unsigned i = 0; i < size; ++i) threads_.emplace_back([this, i] { serve(i); });
  }

  ~Block() {
    kernel_ = nullptr;
    turn_.wait();
    for (auto& thread : threads_) thread.join();
  }

  std::size_t size() const { return threads_.size(); }

  void run(const cudaLaunchConfig_t& config, const std::function<void()>& kernel) {
    config_ = config;
    kernel_ = &kernel;
    turn_.wait();
    turn_.wait();
  }

  Barrier all;
  std::deque<Barrier> warps;
  /// Two for each thread, which shuffles use by turns.
  std::vector<unsigned> words;
  const int warp;

 private:
  void serve(unsigned number) {
    threadIdx.x = number;
    for (turn_.wait(); kernel_ != nullptr; turn_.wait()) {
      for (blockIdx.x = 0; blockIdx.x < config_.gridDim.x; ++blockIdx.x) {
        (*kernel_)();
        // The blocks take turns in one shared memory. Without any, nothing orders them.
        if (config_.dynamicSmemBytes > 0) all.wait();
      }
      turn_.wait();
    }
  }

  Barrier turn_;
  cudaLaunchConfig_t config_{};
  const std::function<void()>* kernel_ = nullptr;
  std::vector<std::thread> threads_;
};

std::unique_ptr<Block> block;
/// Threads of the program take turns at the one GPU.
std::mutex gpu;

/// The size of each allocation. It outlives the tensors that are static.
std::map<const std::byte*, std::size_t>& allocations() {
  static auto& all = *new std::map<const std::byte*, std::size_t>();
  return all;
}

bool on_device(const void* data, std::size_t bytes = 1) {
  const std::lock_guard lock(gpu);
  const auto* const first = static_cast<const std::byte*>(data);
  auto after = allocations().upper_bound(first);
  return after != allocations().begin() && (--after, first + bytes <= after->first + after->second);
}

}  // namespace

std::size_t host_threads::live_allocations() { return allocations().size(); }

cudaError_t host_threads::run_grid(const cudaLaunchConfig_t& config,
                                   const std::function<void()>& kernel) {
  const std::lock_guard lock(gpu);
  if (next_launch != cudaSuccess) return std::exchange(next_launch, cudaSuccess);
  const std::size_t used = config.dynamicSmemBytes;
  if (used > shared_bytes || config.gridDim.x == 0) return cudaErrorInvalidValue;
  ++launches;
  last_stream = config.stream;
  blockDim.x = config.blockDim.x;
  if (!block || block->size() != blockDim.x || block->warp != warpSize)
    block = std::make_unique<Block>(blockDim.x, warpSize);
  std::memset(weft_shared_memory, junk, used);
  ASAN_POISON_MEMORY_REGION(weft_shared_memory + used, shared_bytes - used);
  block->run(config, kernel);
  ASAN_UNPOISON_MEMORY_REGION(weft_shared_memory + used, shared_bytes - used);
  return cudaSuccess;
}

void __syncthreads() { block->all.wait(); }
void __syncwarp() { block->warps[threadIdx.x / warpSize].wait(); }

unsigned __shfl_down_sync(unsigned /*mask*/, unsigned value, int distance) {
  static thread_local unsigned turn = 0;
  unsigned* const words = &block->words[(turn ^= 1) * blockDim.x];
  words[threadIdx.x] = value;
  __syncwarp();
  const bool in_warp = static_cast<int>(threadIdx.x) % warpSize + distance < warpSize;
  return in_warp ? words[threadIdx.x + distance] : value;
}

const char* cudaGetErrorString(cudaError_t status) {
  return status == cudaErrorMemoryAllocation ? "out of memory"
         : status == cudaErrorNoDevice       ? "no CUDA-capable device is detected"
                                             : "invalid argument";
}

cudaError_t cudaMallocAsync(void** data, std::size_t bytes, cudaStream_t /*stream*/) {
  const std::lock_guard lock(gpu);
  if (bytes > device_bytes || posix_memalign(data, 256, bytes) != 0)
    return cudaErrorMemoryAllocation;
  std::memset(*data, junk, bytes);
  allocations()[static_cast<std::byte*>(*data)] = bytes;
  return cudaSuccess;
}

cudaError_t cudaFreeAsync(void* data, cudaStream_t /*stream*/) {
  const std::lock_guard lock(gpu);
  if (allocations().erase(static_cast<std::byte*>(data)) == 0) std::abort();
  std::free(data);
  return cudaSuccess;
}

cudaError_t cudaMemcpyAsync(void* to, const void* from, std::size_t bytes, cudaMemcpyKind way,
                            cudaStream_t /*stream*/) {
  const bool up = way == cudaMemcpyHostToDevice;
  if (!on_device(up ? to : from, bytes) || on_device(up ? from : to)) return cudaErrorInvalidValue;
  std::memcpy(to, from, bytes);
  return cudaSuccess;
}

cudaError_t cudaMemsetAsync(void* to, int value, std::size_t bytes, cudaStream_t /*stream*/) {
  if (!on_device(to, bytes)) return cudaErrorInvalidValue;
  std::memset(to, value, bytes);
  return cudaSuccess;
}

cudaError_t cudaPointerGetAttributes(cudaPointerAttributes* attributes, const void* data) {
  attributes->type = on_device(data) ? cudaMemoryTypeDevice : cudaMemoryTypeUnregistered;
  return cudaSuccess;
}

cudaError_t cudaStreamCreateWithFlags(cudaStream_t* stream, int /*flags*/) {
  *stream = new StandInStream;
  return cudaSuccess;
}

cudaError_t cudaStreamDestroy(cudaStream_t stream) {
  delete stream;
  return cudaSuccess;
}

// NOLINTEND(readability-identifier-naming)
