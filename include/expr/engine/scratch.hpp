#pragma once

#include <expr/core/allocation.hpp>
#include <expr/core/strided.hpp>
#include <expr/core/tuning.hpp>

namespace weft::inline WEFT_TARGET::detail {

/// What a stage computed for the block of rows that this thread is working on.
struct Memo {
  Box box;
  Strided memory;
};

/// One thread's working memory for one assignment: plans, packed operands and partial results.
/// It is a stack. The first part lives inside the object, so small assignments never allocate.
class Scratch {
  struct Chunk {
    Chunk* next;
    std::byte* end;
  };

 public:
  /// Frees, when it ends, whatever was taken during its life.
  class Scope {
   public:
    explicit Scope(Scratch& scratch)
        : scratch_(scratch), chunk_(scratch.chunk_), top_(scratch.top_) {}
    Scope(const Scope&) = delete;
    Scope& operator=(const Scope&) = delete;
    ~Scope() {
      scratch_.chunk_ = chunk_;
      scratch_.top_ = top_;
    }

   private:
    Scratch& scratch_;
    Chunk* chunk_;
    std::byte* top_;
  };

  // NOLINTNEXTLINE(modernize-use-equals-default): `Scratch{}` must not zero the buffer
  WEFT_INLINE Scratch() {}
  Scratch(const Scratch&) = delete;
  Scratch& operator=(const Scratch&) = delete;
  WEFT_INLINE ~Scratch() {
    if (first_.next != nullptr) release_chunks();
  }

  /// Unset memory that starts on a cache line.
  WEFT_INLINE std::byte* take(Index bytes) {
    bytes = (bytes + cache_line - 1) & -cache_line;
    if (!usually(bytes <= chunk_->end - top_)) next_chunk(bytes);
    return std::exchange(top_, top_ + bytes);
  }

  /// Row-major memory for the extents of `box`.
  WEFT_OUT_OF_LINE Strided take(const ErasedElement& element, const Box& box) {
    // A broadcast can have more elements than there are addresses, and its bytes would wrap.
    if (box.size() > most_elements) throw std::bad_alloc();
    return Strided::dense(take(box.size() * element.size), element, box);
  }

  /// Room for `count` objects, which the caller assigns before it reads them.
  template <class T>
  WEFT_INLINE std::span<T> array(std::size_t count) {
    static_assert(std::is_trivially_copyable_v<T>);
    // NOLINTNEXTLINE(bugprone-sizeof-expression): T may well be a pointer
    return {reinterpret_cast<T*>(take(static_cast<Index>(count * sizeof(T)))), count};
  }

  /// An object that lives as long as the memory does. It is never destroyed.
  template <class T, class... Args>
  T& make(Args&&... args) {
    static_assert(std::is_trivially_destructible_v<T>);
    return *new (take(sizeof(T))) T(std::forward<Args>(args)...);
  }

  /// The same for what `f` returns, which is built in place: a copy would wait for its stores.
  template <class F, class T = std::invoke_result_t<F>>
  T& keep(const F& f) {
    static_assert(std::is_trivially_destructible_v<T>);
    return *new (take(sizeof(T))) T(f());
  }

  std::span<Memo> memos;

 private:
  static constexpr Index most_elements = Index{1} << 52;

  /// The chunk that a thread keeps between assignments.
  struct Spare {
    void* chunk;
    ~Spare() { ::operator delete(std::exchange(chunk, nullptr)); }
  };
  static void*& spare() {
    thread_local Spare kept{};
    return kept.chunk;
  }

  static std::byte* begin(Chunk* chunk) { return align_up(chunk + 1, cache_line); }

  [[gnu::noinline]] void next_chunk(Index bytes) {
    while (chunk_->next != nullptr && chunk_->next->end - begin(chunk_->next) < bytes) {
      chunk_ = chunk_->next;
    }
    if (chunk_->next == nullptr) {
      const Index size = std::max(bytes, tuning::kept_scratch_bytes);
      void* block = size == tuning::kept_scratch_bytes ? std::exchange(spare(), nullptr) : nullptr;
      if (block == nullptr) block = ::operator new(size + sizeof(Chunk) + cache_line);
      ask_for_huge_pages(block, size);
      chunk_->next = new (block) Chunk{};
      chunk_->next->end = begin(chunk_->next) + size;
    }
    chunk_ = chunk_->next;
    top_ = begin(chunk_);
  }

  [[gnu::noinline]] void release_chunks() {
    while (Chunk* chunk = first_.next) {
      first_.next = chunk->next;
      const bool usual = chunk->end - begin(chunk) == tuning::kept_scratch_bytes;
      ::operator delete(usual ? std::exchange(spare(), chunk) : chunk);
    }
  }

  alignas(cache_line) std::byte buffer_[tuning::inline_scratch_bytes];
  Chunk first_{nullptr, buffer_ + sizeof buffer_};
  Chunk* chunk_ = &first_;
  std::byte* top_ = buffer_;
};

}  // namespace weft::inline WEFT_TARGET::detail
