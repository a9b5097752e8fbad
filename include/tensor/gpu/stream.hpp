#pragma once

#include <expr/kernels/lookup.hpp>
#include <tensor/gpu/cuda.hpp>

#include <memory>
#include <mutex>

namespace weft::inline WEFT_TARGET {
namespace detail::device {

/// Where a kernel leaves a bad index or weight, since it cannot throw. The first one stays.
struct Fault {
  /// For a weight: the host's function that throws, and the name that it is given.
  struct Refusal {
    void (*raise)(const char*, double);
    const char* operation;
  };

  int claimed;
  IndexedAxis along;
  Index index;
  Refusal refusal;
  double weight;

  /// Whether this thread is the one to fill it in.
  WEFT_KERNEL bool claim() { return atomicCAS(&claimed, 0, 1) == 0; }
};

/// A CUDA stream, and the fault that its kernels may have met. Threads may share one.
class Queue {
 public:
  Queue(cudaStream_t stream, bool owned) : handle_(stream), owned_(owned) {}
  Queue(const Queue&) = delete;
  Queue& operator=(const Queue&) = delete;
  ~Queue() {
    if (fault_ != nullptr) (void)cudaFreeAsync(fault_, handle_);
    if (owned_) (void)cudaStreamDestroy(handle_);
  }

  cudaStream_t handle() const { return handle_; }

  /// For a kernel that checks indices or weights. From then on every wait looks at it.
  Fault* fault() {
    const std::lock_guard lock(mutex_);
    if (fault_ == nullptr) {
      void* made = nullptr;
      check(cudaMallocAsync(&made, sizeof(Fault), handle_), "allocate memory");
      check(cudaMemsetAsync(made, 0, sizeof(Fault), handle_), "clear memory");
      fault_ = static_cast<Fault*>(made);
    }
    return fault_;
  }

  void copy(void* to, const void* from, Index bytes, cudaMemcpyKind way) const {
    if (bytes > 0) check(cudaMemcpyAsync(to, from, bytes, way, handle_), "copy ", bytes, " bytes");
  }

  void finish() const { check(cudaStreamSynchronize(handle_), "finish its work"); }

  /// Finishes, and throws for a bad index or weight.
  void wait() {
    finish();
    report();
  }

  void report() {
    const std::lock_guard lock(mutex_);
    if (fault_ == nullptr) return;
    Fault seen{};
    copy(&seen, fault_, sizeof seen, cudaMemcpyDeviceToHost);
    finish();
    if (seen.claimed == 0) return;
    check(cudaMemsetAsync(fault_, 0, sizeof(Fault), handle_), "clear memory");
    if (seen.refusal.raise != nullptr) seen.refusal.raise(seen.refusal.operation, seen.weight);
    seen.along.resolve(seen.index);
  }

  /// Makes all later work wait for what `other` has been given so far.
  cudaError_t follow(const Queue& other) const {
    cudaEvent_t event{};
    cudaError_t status = cudaEventCreateWithFlags(&event, cudaEventDisableTiming);
    if (status != cudaSuccess) return status;
    status = cudaEventRecord(event, other.handle_);
    if (status == cudaSuccess) status = cudaStreamWaitEvent(handle_, event, 0);
    (void)cudaEventDestroy(event);
    return status;
  }

 private:
  cudaStream_t handle_;
  bool owned_;
  std::mutex mutex_;
  Fault* fault_ = nullptr;
};

using SharedQueue = std::shared_ptr<Queue>;

/// The queue that this thread's statements go to.
inline SharedQueue& current_queue() {
  static const SharedQueue standard = std::make_shared<Queue>(nullptr, false);
  static thread_local SharedQueue current = standard;
  return current;
}

}  // namespace detail::device

namespace gpu {

/// A queue of work for the GPU, which runs beside other streams. Copies are the same stream.
class Stream {
 public:
  /// A new one.
  Stream() {
    cudaStream_t made{};
    detail::device::check(cudaStreamCreateWithFlags(&made, cudaStreamNonBlocking), "make a stream");
    queue_ = std::make_shared<detail::device::Queue>(made, true);
  }

  /// Borrows a stream, which must outlive this and every tensor that is used on it.
  explicit Stream(cudaStream_t borrowed)
      : queue_(std::make_shared<detail::device::Queue>(borrowed, false)) {}

  /// The one that this thread's statements go to: CUDA's default stream, outside any `On`.
  static Stream current() { return Stream(detail::device::current_queue()); }

  cudaStream_t handle() const { return queue_->handle(); }

  /// Returns when all its work is done. Throws if any of that met a bad index or weight.
  void wait() const { queue_->wait(); }

 private:
  friend class On;
  explicit Stream(detail::device::SharedQueue queue) : queue_(std::move(queue)) {}

  detail::device::SharedQueue queue_;
};

/// While it lives, this thread's statements go to `stream`.
class [[nodiscard("name it, or the stream is chosen for no time at all")]] On {
 public:
  explicit On(const Stream& stream)
      : previous_(std::exchange(detail::device::current_queue(), stream.queue_)) {}
  On(const On&) = delete;
  On& operator=(const On&) = delete;
  ~On() { detail::device::current_queue() = std::move(previous_); }

 private:
  detail::device::SharedQueue previous_;
};

/// Waits for the current stream.
inline void wait() { detail::device::current_queue()->wait(); }

}  // namespace gpu
}  // namespace weft::inline WEFT_TARGET
