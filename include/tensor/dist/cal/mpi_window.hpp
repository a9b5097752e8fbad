#pragma once

#include <tensor/dist/cal/cores.hpp>
#include <tensor/dist/cal/shared_memory.hpp>

#include <atomic>
#include <cstdint>
#include <cstring>
#include <new>
#include <thread>
#include <vector>

namespace weft::inline WEFT_TARGET::detail::dist {

/// Carries the messages of collectives between the ranks of one node through shared memory.
/// A rank evaluates straight into a block of the window and passes on its offset, through a ring
/// of notes that each pair of ranks has.
class SharedWindow {
 public:
  /// Collective over `node`, a part of `comm`. Check `is_open` afterwards.
  SharedWindow(MPI_Comm comm, MPI_Comm node, MpiMessages& fallback) : fallback_(fallback) {
    int rank = 0;
    int size = 0;
    MPI_Comm_rank(node, &rank);
    MPI_Comm_size(node, &size);
    // A team fills a chunk for each of its threads.
    int team = team_size();
    check_mpi(MPI_Allreduce(MPI_IN_PLACE, &team, 1, MPI_INT, MPI_MAX, node), "MPI_Allreduce");
    large_.capacity *= team;
    const std::size_t ring_bytes = size * sizeof(Ring);
    const std::size_t share = round_up(ring_bytes + small_.bytes() + large_.bytes(), alignof(Ring));
    // One run of memory, so that an offset means the same to every rank.
    memory_ = share_memory(node, rank, size, share);
    if (!memory_) return;
    std::byte* own = memory_.get() + rank * share;
    for (int from = 0; from < size; ++from) new (own + from * sizeof(Ring)) Ring{};
    small_.stock(own + ring_bytes);
    large_.stock(own + ring_bytes + small_.bytes());

    int peers = 0;
    int self = 0;
    MPI_Comm_size(comm, &peers);
    MPI_Comm_rank(comm, &self);
    std::vector<int> members(size);
    std::atomic_thread_fence(std::memory_order_seq_cst);
    check_mpi(MPI_Allgather(&self, 1, MPI_INT, members.data(), 1, MPI_INT, node), "MPI_Allgather");
    links_.resize(peers);
    for (int other = 0; other < size; ++other) {
      links_[members[other]].out = reinterpret_cast<Ring*>(memory_.get() + other * share) + rank;
      links_[members[other]].in = reinterpret_cast<Ring*>(own) + other;
    }
  }

  bool is_open() const { return memory_ != nullptr; }

  /// Keeps the memory for good, because MPI may still be sending from it.
  void abandon() { static_cast<void>(memory_.release()); }

  bool reaches(int peer) const { return links_[peer].out != nullptr; }

  /// A default message if the bytes would fit in a note, or if no block is to be had.
  Message allocate(std::size_t size) {
    if (size <= sizeof(Note::bytes)) return {};
    Message message = small_.take(size);
    return message ? std::move(message) : large_.take(size);
  }

  void put(int peer, const Message& message) {
    Link& link = links_[peer];
    // Collectives agree every few messages, so a ring is rarely even half full.
    while (link.sent - link.known_taken == Ring::length) {
      link.known_taken = link.out->taken.load(std::memory_order_acquire);
      if (link.sent - link.known_taken < Ring::length) break;
      // The peer may be waiting for a send, which need not move unless this rank calls MPI.
      fallback_.finish_sends(MpiMessages::collectives);
      std::this_thread::yield();
    }
    Note& note = link.out->notes[link.sent % Ring::length];
    if (message.size() <= sizeof note.bytes) {
      note.content = static_cast<std::int32_t>(message.size());
      std::memcpy(note.bytes, message.data(), message.size());
    } else if (contains(message)) {
      note.content = Note::in_block;
      const Block block{message.data() - MessageBlock::header_bytes - memory_.get(),
                        message.size()};
      std::memcpy(note.bytes, &block, sizeof block);
      Message(message).release();  // the receiver's hold
    } else {
      note.content = Note::by_mpi;
      fallback_.send(peer, MpiMessages::collectives, message);
    }
    note.number.store(++link.sent, std::memory_order_release);
    // Owning the next note's cache line in advance halves the latency of a small message.
    __builtin_prefetch(&link.out->notes[link.sent % Ring::length], 1);
  }

  Message take(int peer) {
    Link& link = links_[peer];
    const Note& note = link.in->notes[link.received % Ring::length];
    if (note.number.load(std::memory_order_acquire) != link.received + 1) return {};
    Message message = read(note, peer);
    if (message) link.in->taken.store(++link.received, std::memory_order_release);
    return message;
  }

 private:
  struct alignas(64) Note {
    static constexpr std::int32_t in_block = -1;
    static constexpr std::int32_t by_mpi = -2;

    std::atomic<std::uint32_t> number;
    std::int32_t content;  // else how many of `bytes` are the message
    std::byte bytes[120];
  };
  struct Block {
    std::ptrdiff_t offset;
    std::size_t size;
  };
  struct Ring {
    static constexpr std::uint32_t length = 16;

    Note notes[length];
    alignas(128) std::atomic<std::uint32_t> taken;
  };
  struct Link {
    Ring* out = nullptr;
    Ring* in = nullptr;
    std::uint32_t sent = 0;
    std::uint32_t known_taken = 0;
    std::uint32_t received = 0;
  };

  bool contains(const Message& message) const {
    const auto start = reinterpret_cast<std::uintptr_t>(memory_.get());
    return reinterpret_cast<std::uintptr_t>(message.data()) - start < memory_.get_deleter().bytes;
  }

  Message read(const Note& note, int peer) {
    if (note.content == Note::by_mpi) return fallback_.try_receive(peer, MpiMessages::collectives);
    if (note.content != Note::in_block) return copy_of(note);
    Block block{};
    std::memcpy(&block, note.bytes, sizeof block);
    return Message::adopt(reinterpret_cast<MessageBlock*>(memory_.get() + block.offset),
                          block.size);
  }

  static Message copy_of(const Note& note) {
    Message message(note.content);
    std::memcpy(message.data(), note.bytes, message.size());
    return message;
  }

  MpiMessages& fallback_;
  SharedMemory memory_;
  MessageShelf small_{MessagePool::block_bytes / 8, 64};
  MessageShelf large_{MessagePool::block_bytes, 16};
  std::vector<Link> links_;
};

}  // namespace weft::inline WEFT_TARGET::detail::dist
