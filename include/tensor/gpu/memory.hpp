#pragma once

#include <expr/nodes/leaves.hpp>
#include <tensor/gpu/stream.hpp>

#include <vector>

namespace weft::inline WEFT_TARGET::detail {
namespace device {

/// CUDA's own pool would give its memory back at every wait, and take long to get it again.
inline cudaMemPool_t memory_pool() {
  static const cudaMemPool_t pool = [] {
    cudaMemPoolProps properties{};
    properties.allocType = cudaMemAllocationTypePinned;
    properties.location.type = cudaMemLocationTypeDevice;
    check(cudaGetDevice(&properties.location.id), "find the GPU");
    cudaMemPool_t made{};
    check(cudaMemPoolCreate(&made, &properties), "make a memory pool");
    std::uint64_t kept = UINT64_MAX;
    check(cudaMemPoolSetAttribute(made, cudaMemPoolAttrReleaseThreshold, &kept),
          "make a memory pool");
    return made;
  }();
  return pool;
}

/// Memory that is allocated and freed in the order of a stream. It knows which streams use it, so
/// that none overtakes another's reads or writes.
class Allocation {
 public:
  explicit Allocation(Index bytes) : writer_(current_queue()) {
    check(cudaMallocFromPoolAsync(&data_, bytes, memory_pool(), writer_->handle()), "allocate ",
          bytes, " bytes");
  }
  Allocation(const Allocation&) = delete;
  Allocation& operator=(const Allocation&) = delete;
  ~Allocation() {
    for (const SharedQueue& reader : readers_) (void)writer_->follow(*reader);
    (void)cudaFreeAsync(data_, writer_->handle());
  }

  void* data() const { return data_; }

  /// Called before the current stream is given work that reads it, or `writes` it.
  void use(bool writes) {
    const SharedQueue& user = current_queue();
    const std::lock_guard lock(mutex_);
    const bool has_read = std::find(readers_.begin(), readers_.end(), user) != readers_.end();
    if (user != writer_ && !has_read) {
      // What a bad index has spoilt must not pass unnoticed to another stream.
      writer_->report();
      check(user->follow(*writer_), "order two streams");
      readers_.push_back(user);
    }
    if (!writes) return;
    for (const SharedQueue& reader : readers_) {
      if (reader != user) check(user->follow(*reader), "order two streams");
    }
    readers_.clear();
    writer_ = user;
  }

 private:
  void* data_ = nullptr;
  std::mutex mutex_;
  SharedQueue writer_;
  /// The other streams that have read it since it was last written.
  std::vector<SharedQueue> readers_;
};

using Allocated = std::unique_ptr<Allocation>;

}  // namespace device

/// Strided memory on the GPU. Its base is private, so that the CPU's loops cannot be given it.
template <class T, int R>
struct GpuMemory : private Memory<T, R> {
  using Addresses = Memory<T, R>;
  using Addresses::Addresses;
  using Addresses::data, Addresses::owner, Addresses::shape, Addresses::strides;
  using Addresses::is_dense, Addresses::rank, Addresses::region, Addresses::writable;
  using typename Addresses::value_type;
  using Mutable = GpuMemory<value_type, R>;

  /// The leaf for addresses that were worked out as if they were the host's.
  template <class U, int Rank>
  static GpuMemory<U, Rank> of(Memory<U, Rank> memory) {
    return {memory.shape, memory.strides, memory.data, std::move(memory.owner)};
  }

  GpuMemory<const T, R> read_only() const { return {shape, strides, data, owner}; }

  /// Orders the current stream's next work with that of other streams. Borrowed memory is its
  /// owner's to order.
  void use(bool writes) const {
    if (const auto* allocation = owner.template held<device::Allocated>())
      (*allocation)->use(writes);
  }

  Plan& plan(Scratch& /*scratch*/) const {
    static_assert(never<T>,
                  "weft: this runs only on the host, but an operand is on the GPU; copy that to a "
                  "Tensor first");
    __builtin_unreachable();
  }
};

template <class T, int R>
inline constexpr bool on_gpu<GpuMemory<T, R>> = true;

namespace device {

/// New row-major memory, which holds anything at first.
template <class T, int R>
GpuMemory<T, R> new_memory(const char* operation, const Shape<R>& shape) {
  check_shape(operation, shape, 2 * sizeof(T));
  if (product(shape) == 0) return {shape, dense_strides(shape), nullptr};
  auto allocation = std::make_unique<Allocation>(product(shape) * Index{sizeof(T)});
  auto* const data = static_cast<T*>(allocation->data());
  return {shape, dense_strides(shape), data, Owner::of(std::move(allocation))};
}

/// Copies from the host. It waits, since the source may be pinned memory that is about to change.
inline void upload_bytes(void* to, const void* from, Index bytes) {
  current_queue()->copy(to, from, bytes, cudaMemcpyHostToDevice);
  current_queue()->finish();
}

}  // namespace device
}  // namespace weft::inline WEFT_TARGET::detail
