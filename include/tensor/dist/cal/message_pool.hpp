#pragma once

#include <tensor/dist/cal/message.hpp>

#include <algorithm>
#include <vector>

namespace weft::inline WEFT_TARGET::detail::dist {

/// A pool keeps one hold on each of its blocks, so a block with no other holder is free. Returns a
/// message in `block` if it is, or else a default message.
inline Message take_if_free(MessageBlock* block, std::size_t size) {
  if (block->holders.load(std::memory_order_acquire) != 1) return {};
  block->holders.store(2, std::memory_order_relaxed);
  return Message::adopt(block, size);
}

/// Blocks of one size in memory that outlives their messages.
struct MessageShelf {
  std::size_t capacity;
  std::size_t count;
  std::vector<MessageBlock*> blocks{};

  std::size_t pitch() const { return MessageBlock::header_bytes + capacity; }
  std::size_t bytes() const { return pitch() * count; }

  void stock(std::byte* memory) {
    for (std::size_t i = 0; i < count; ++i)
      blocks.push_back(new (memory + i * pitch()) MessageBlock);
  }

  /// The first free block, which is the warmest in cache, or else a default message.
  Message take(std::size_t size) const {
    for (std::size_t i = 0; i < blocks.size() && size <= capacity; ++i) {
      if (Message message = take_if_free(blocks[i], size)) return message;
    }
    return {};
  }
};

/// Reuses bulk buffers, which malloc would hand back to the system and fault in again.
class MessagePool {
 public:
  /// Holds a chunk of the default size, with a header.
  static constexpr std::size_t block_bytes = tuning::chunk_bytes + (4 << 10);

  Message take(std::size_t size) {
    if (size < block_bytes / 8 || size > tuning::pooled_bytes / 2) return Message(size);
    for (Kept& kept : kept_) {
      if (size > kept.hold.size() || std::max(2 * size, block_bytes) < kept.hold.size()) continue;
      if (Message message = take_if_free(kept.block, size)) return message;
    }
    const std::size_t capacity = std::max(size, block_bytes);
    const auto is_full = [&] {
      return kept_.size() == tuning::pooled_blocks || bytes_ + capacity > tuning::pooled_bytes;
    };
    for (std::size_t i = kept_.size(); i-- > 0 && is_full();) {
      if (!take_if_free(kept_[i].block, 0)) continue;
      bytes_ -= kept_[i].hold.size();
      kept_.erase(kept_.begin() + static_cast<std::ptrdiff_t>(i));
    }
    if (is_full()) return Message(size);
    MessageBlock* block = MessageBlock::on_heap(capacity);
    kept_.push_back({block, Message::adopt(block, capacity)});
    bytes_ += capacity;
    return take_if_free(block, size);
  }

 private:
  struct Kept {
    MessageBlock* block;
    Message hold;
  };

  std::vector<Kept> kept_;
  std::size_t bytes_ = 0;
};

}  // namespace weft::inline WEFT_TARGET::detail::dist
