#pragma once

#include <expr/core/allocation.hpp>

#include <array>
#include <atomic>
#include <cstddef>
#include <cstdlib>
#include <cstring>
#include <new>
#include <utility>

namespace weft::inline WEFT_TARGET {
namespace detail::dist {

/// What precedes the bytes of a message. It may lie in memory that several processes share.
struct MessageBlock {
  static constexpr std::size_t header_bytes = 64;

  std::atomic<int> holders{1};

  std::byte* bytes() { return reinterpret_cast<std::byte*>(this) + header_bytes; }

  static MessageBlock* on_heap(std::size_t size) {
    // Bulk data starts on a cache line. For a few bytes, plain malloc is several times quicker. It
    // also serves what no pool keeps, since glibc seldom reuses the room of an aligned block.
    void* memory = size < tuning::aligned_message_bytes || size > tuning::pooled_bytes / 2
                       ? std::malloc(header_bytes + size)
                       : std::aligned_alloc(64, header_bytes + (size + 63) / 64 * 64);
    if (memory == nullptr) throw std::bad_alloc();
    ask_for_huge_pages(memory, static_cast<Index>(size));
    return new (memory) MessageBlock;
  }
};

}  // namespace detail::dist

/// Bytes on their way between peers. Copies of a long one share them, so only a sole holder writes
/// to it. A default message is no message at all, and tests false.
class Message {
 public:
  /// So many bytes need no allocation.
  static constexpr std::size_t most_inline_bytes = detail::tuning::inline_message_bytes;

  Message() = default;

  /// Room for `size` bytes, aligned for any number.
  explicit Message(std::size_t size) : size_(size) {
    if (size > most_inline_bytes) block_ = detail::dist::MessageBlock::on_heap(size);
  }

  Message(const Message& other) : block_(other.block_), size_(other.size_), few_(other.few_) {
    if (block_ != nullptr) block_->holders.fetch_add(1, std::memory_order_relaxed);
  }
  Message(Message&& other) noexcept
      : block_(other.release()), size_(std::exchange(other.size_, absent)), few_(other.few_) {}
  Message& operator=(const Message& other) { return *this = Message(other); }
  Message& operator=(Message&& other) noexcept {
    detail::dist::MessageBlock* former = std::exchange(block_, other.release());
    size_ = std::exchange(other.size_, absent);
    few_ = other.few_;
    if (former != nullptr) let_go(former);
    return *this;
  }
  ~Message() {
    if (block_ != nullptr) let_go(block_);
  }

  explicit operator bool() const { return size_ != absent; }
  std::size_t size() const { return size_ == absent ? 0 : size_; }

  /// A few bytes lie in the object itself, and so move with it.
  std::byte* data() { return block_ != nullptr ? block_->bytes() : few_.data(); }
  const std::byte* data() const { return block_ != nullptr ? block_->bytes() : few_.data(); }

  /// Drops all but the first `size` bytes.
  void shorten(std::size_t size) { size_ = size; }

  /// Takes over one hold on `block`, which `release` gave up or a pool added.
  static Message adopt(detail::dist::MessageBlock* block, std::size_t size) {
    Message message;
    message.block_ = block;
    message.size_ = size;
    return message;
  }
  detail::dist::MessageBlock* release() { return std::exchange(block_, nullptr); }

 private:
  static constexpr std::size_t absent = SIZE_MAX;

  [[gnu::noinline]] static void let_go(detail::dist::MessageBlock* block) {
    if (block->holders.load(std::memory_order_acquire) == 1 ||
        block->holders.fetch_sub(1, std::memory_order_acq_rel) == 1) {
      std::free(block);
    }
  }

  detail::dist::MessageBlock* block_ = nullptr;
  std::size_t size_ = absent;
  alignas(16) std::array<std::byte, most_inline_bytes> few_{};
};

namespace detail::dist {

/// Appends plain values to the bytes of a message.
struct MessageWriter {
  std::byte* at;

  std::byte* skip(std::size_t size) { return std::exchange(at, at + size); }
  void put(const void* bytes, std::size_t size) {
    if (size > 0) std::memcpy(skip(size), bytes, size);
  }
  template <class T>
  void put(const T& value) {
    put(&value, sizeof value);
  }
};

/// Reads back what a `MessageWriter` wrote.
struct MessageReader {
  const std::byte* at;
  const std::byte* end;

  MessageReader(const std::byte* bytes, std::size_t size) : at(bytes), end(bytes + size) {}
  explicit MessageReader(const Message& message, std::size_t from = 0)
      : at(message.data() + from), end(message.data() + message.size()) {}

  bool more() const { return at < end; }
  const std::byte* skip(std::size_t size) { return std::exchange(at, at + size); }
  template <class T>
  T get() {
    T value;
    std::memcpy(static_cast<void*>(&value), skip(sizeof value), sizeof value);
    return value;
  }
};

}  // namespace detail::dist
}  // namespace weft::inline WEFT_TARGET
