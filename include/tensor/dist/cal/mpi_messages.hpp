#pragma once

#ifndef OMPI_SKIP_MPICXX
#define OMPI_SKIP_MPICXX 1
#endif
#ifndef MPICH_SKIP_MPICXX
#define MPICH_SKIP_MPICXX 1
#endif
#include <mpi.h>

#include <expr/core/allocation.hpp>
#include <tensor/dist/cal/cal.hpp>

#include <algorithm>
#include <cstdint>
#include <list>
#include <memory>
#include <string_view>
#include <utility>
#include <vector>

namespace weft::inline WEFT_TARGET::detail::dist {

inline void check_mpi(int code, const char* call) {
  if (code == MPI_SUCCESS) return;
  char text[MPI_MAX_ERROR_STRING];
  int length = 0;
  MPI_Error_string(code, text, &length);
  fail<CommError>(call, ": ", std::string_view(text, length));
}

/// Messages of any size over point-to-point MPI, whose counts are `int`. One of `limit` bytes or
/// more goes in pieces: the first under its own tag, then its size and the rest under another.
class MpiMessages {
 public:
  enum Tag { collectives, edges, departures, tag_count };

  MpiMessages(MPI_Comm comm, int peers, std::size_t limit)
      : comm_(comm), limit_(limit), peers_(peers) {}

  /// Bulk messages lie in huge pages while they fit: the kernel and network cards pin what they
  /// copy page by page.
  Message allocate(std::size_t size) {
    if (!suits_shelf(size)) return pool_.take(size);
    if (!page_) {
      page_.reset(static_cast<std::byte*>(std::aligned_alloc(huge_page, 2 * huge_page)));
      if (!page_) throw std::bad_alloc();
      ask_for_huge_pages(page_.get(), 2 * huge_page);
      shelf_.stock(page_.get());
    }
    Message message = shelf_.take(size);
    return message ? std::move(message) : pool_.take(size);
  }

  void send(int peer, Tag tag, const Message& message) {
    ++balance_;
    if (message.size() >= limit_) {
      Message size(sizeof(std::uint64_t));
      MessageWriter{size.data()}.put(std::uint64_t{message.size()});
      start(peer, tag, tag + tag_count, size, 0, size.size());
    }
    start(peer, tag, tag, message, 0, piece(message, 0));
    for (std::size_t from = limit_; from < message.size(); from += limit_) {
      start(peer, tag, tag + tag_count, message, from, piece(message, from));
    }
    finish_sends(tag);
  }

  /// Collective. Whether MPI sends `size` bytes between some neighbours before they are asked for.
  bool leave_at_once(int rank, std::size_t size) const {
    const int ranks = static_cast<int>(peers_.size()), tag = 2 * tag_count;
    if (ranks == 1 || size > limit_) return false;
    const int to = (rank + 1) % ranks, from = (rank + ranks - 1) % ranks;
    const int count = static_cast<int>(size);
    std::vector<std::byte> sent(size), received(size);
    int has_left = 0;
    // The first message may have to wait for a connection, so only the second counts.
    for (int turn = 0; turn < 2; ++turn) {
      MPI_Request request = MPI_REQUEST_NULL;
      check_mpi(MPI_Isend(sent.data(), count, MPI_BYTE, to, tag, comm_, &request), "MPI_Isend");
      MPI_Barrier(comm_);
      MPI_Test(&request, &has_left, MPI_STATUS_IGNORE);
      MPI_Allreduce(MPI_IN_PLACE, &has_left, 1, MPI_INT, MPI_LOR, comm_);
      MPI_Recv(received.data(), count, MPI_BYTE, from, tag, comm_, MPI_STATUS_IGNORE);
      check_mpi(MPI_Wait(&request, MPI_STATUS_IGNORE), "MPI_Wait");
    }
    return has_left != 0;
  }

  /// A peer that has sent something under `tag`, or -1.
  int any_sender(Tag tag) const {
    MPI_Status status;
    return probe(MPI_ANY_SOURCE, tag, status) ? status.MPI_SOURCE : -1;
  }

  /// The oldest message from `peer` once all of it has come. The rest of a long one may move only
  /// while its sender calls MPI, so this waits for it only if the sender is `leaving`, and thus
  /// does.
  Message try_receive(int peer, Tag tag) {
    Receive& receive = peers_[peer].receives[tag];
    if (receive.requests.empty() && !start_receive(peer, tag, receive)) return {};
    int done = 0;
    do {
      check_mpi(MPI_Testall(static_cast<int>(receive.requests.size()), receive.requests.data(),
                            &done, MPI_STATUSES_IGNORE),
                "MPI_Testall");
    } while (done == 0 && peers_[peer].leaving);
    if (done == 0) return {};
    --balance_;
    receive.requests.clear();
    return std::move(receive.message);
  }

  void note_leaving(int peer) { peers_[peer].leaving = true; }

  /// Lets go of the messages that have left, oldest first. True if all have.
  bool finish_sends(Tag tag) {
    auto& sends = sends_[tag];
    while (!sends.empty()) {
      int done = 0;
      check_mpi(MPI_Test(&sends.front().request, &done, MPI_STATUS_IGNORE), "MPI_Test");
      if (done == 0) return false;
      sends.pop_front();
    }
    return true;
  }

  /// Gives up on unfinished transfers. Their memory is kept, because MPI may still use it.
  void abandon() {
    static_cast<void>(std::make_unique<std::vector<Peer>>(std::move(peers_)).release());
    static_cast<void>(page_.release());
    for (auto& sends : sends_) {
      for (Send& send : sends) MPI_Request_free(&send.request);
      static_cast<void>(std::make_unique<std::list<Send>>(std::exchange(sends, {})).release());
    }
  }

  /// Messages sent less messages received.
  Index balance() const { return balance_; }

 private:
  static constexpr std::size_t huge_page = 2 << 20;

  struct Free {
    void operator()(void* memory) const { std::free(memory); }
  };
  struct Send {
    Message message;
    MPI_Request request = MPI_REQUEST_NULL;
  };

  struct Receive {
    Message message;
    std::vector<MPI_Request> requests;
  };
  struct Peer {
    Receive receives[tag_count];
    bool leaving = false;
  };

  bool suits_shelf(std::size_t size) const {
    return size >= shelf_.capacity / 8 && size <= shelf_.capacity;
  }

  /// Skips the first free block, and moves the one that it takes to the front, where the next send
  /// finds it. So we always write to a block that MPI filled last, never to one that another core
  /// has just read, which would be several times slower.
  Message allocate_for_receive(std::size_t size) {
    if (!suits_shelf(size)) return allocate(size);
    const Message kept_for_sending = allocate(size);
    Message message = allocate(size);
    const auto used =
        std::find_if(shelf_.blocks.begin(), shelf_.blocks.end(),
                     [&](MessageBlock* block) { return block->bytes() == message.data(); });
    if (used != shelf_.blocks.end()) std::iter_swap(shelf_.blocks.begin(), used);
    return message;
  }

  std::size_t piece(const Message& message, std::size_t from) const {
    return std::min(limit_, message.size() - from);
  }

  void start(int peer, Tag list, int tag, const Message& message, std::size_t from,
             std::size_t size) {
    Send& send = sends_[list].emplace_back(Send{message});
    check_mpi(MPI_Isend(send.message.data() + from, static_cast<int>(size), MPI_BYTE, peer, tag,
                        comm_, &send.request),
              "MPI_Isend");
  }

  bool probe(int peer, Tag tag, MPI_Status& status) const {
    int found = 0;
    check_mpi(MPI_Iprobe(peer, tag, comm_, &found, &status), "MPI_Iprobe");
    return found != 0;
  }

  bool start_receive(int peer, Tag tag, Receive& receive) {
    MPI_Status status;
    if (!probe(peer, tag, status)) return false;
    int count = 0;
    MPI_Get_count(&status, MPI_BYTE, &count);
    std::uint64_t size = count;
    // The size was sent before the piece that has come, so this does not wait.
    if (size == limit_) {
      check_mpi(
          MPI_Recv(&size, sizeof size, MPI_BYTE, peer, tag + tag_count, comm_, MPI_STATUS_IGNORE),
          "MPI_Recv");
    }
    receive.message = allocate_for_receive(size);
    for (std::size_t from = 0; from == 0 || from < size; from += limit_) {
      check_mpi(
          MPI_Irecv(receive.message.data() + from, static_cast<int>(piece(receive.message, from)),
                    MPI_BYTE, peer, from == 0 ? tag : tag + tag_count, comm_,
                    &receive.requests.emplace_back()),
          "MPI_Irecv");
    }
    return true;
  }

  MPI_Comm comm_;
  std::size_t limit_;
  Index balance_ = 0;
  MessagePool pool_;
  std::unique_ptr<std::byte, Free> page_;
  MessageShelf shelf_{MessagePool::block_bytes, 30};
  std::list<Send> sends_[tag_count];
  std::vector<Peer> peers_;
};

}  // namespace weft::inline WEFT_TARGET::detail::dist
