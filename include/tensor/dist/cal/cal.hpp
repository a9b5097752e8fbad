#pragma once

#include <expr/core/error.hpp>
#include <tensor/dist/cal/failure.hpp>
#include <tensor/dist/cal/mailbox.hpp>
#include <tensor/dist/cal/message_pool.hpp>
#include <tensor/dist/cal/placement.hpp>
#include <tensor/dist/cal/routine.hpp>

#include <exception>
#include <list>
#include <memory>
#include <string>
#include <thread>
#include <utility>

namespace weft::inline WEFT_TARGET {

/// Messages keep their order within a channel and never wait for those of the other.
enum class Channel { collectives, edges };

/// What one peer has sent and received.
struct Traffic {
  Index messages_sent = 0;
  Index bytes_sent = 0;
  Index messages_received = 0;
  Index bytes_received = 0;
};

/// How a peer has left the job.
struct Departure {
  bool by_exception = false;
  std::string cause;
};

namespace detail::dist {

/// What an `Event` waits for: a collective or a receive.
class Operation {
 public:
  Operation() = default;
  Operation(const Operation&) = delete;
  virtual ~Operation() = default;

  /// Moves on without waiting, and says whether `finish` may be called. Throws only if the
  /// transport has failed.
  bool poll() { return done_ = done_ || step(); }
  bool done() const { return done_; }

  /// Throws if this peer would wait for something that only it can do.
  virtual void check_can_end() const {}
  /// Writes what is left of the output, or throws the operation's error.
  virtual void finish() = 0;
  /// From now on it must touch nothing of the user's, which an exception is about to destroy.
  virtual void abandon() {}

 private:
  virtual bool step() = 0;

  bool done_ = false;
};

/// What the algorithms keep for each peer between calls.
struct PeerState {
  std::shared_ptr<const Placement> one_part_per_peer;
  /// The non-blocking collectives, which run one after another.
  std::list<std::shared_ptr<Operation>> pending;
  std::exception_ptr transport_failure;
  /// The error of an event that had no way to throw it.
  Failure unreported;
  MistakeTally tally;
  /// Shared, because a cage may be destroyed after its `Cal`.
  std::shared_ptr<PostOffice> post = std::make_shared<PostOffice>();
  Index cages_made = 0;
  /// The bytes of all the distributed arrays so far.
  Index array_bytes = 0;
};

}  // namespace detail::dist

/// The communication abstraction layer: one peer's means of moving bytes to the others.
/// A transport overrides `put` and `take`, and may override the other virtual functions.
/// One thread uses a `Cal` at a time, and it outlives its cages and events.
class Cal {
 public:
  static constexpr Index default_chunk_bytes = detail::tuning::chunk_bytes;

  Cal(const Cal&) = delete;
  Cal& operator=(const Cal&) = delete;
  virtual ~Cal() = default;

  int rank() const { return rank_; }
  int size() const { return size_; }
  const Traffic& traffic() const { return traffic_; }

  /// Collectives evaluate and send large data in pieces of about this size. Results do not depend
  /// on it, but every peer must use the same.
  Index chunk_bytes() const { return chunk_bytes_; }
  bool has_usual_chunks() const { return chunk_bytes_ == usual_chunk_bytes_; }
  void set_chunk_bytes(Index bytes) {
    if (bytes < 1) detail::fail<Error>("set_chunk_bytes: ", bytes, " is not positive");
    chunk_bytes_ = bytes;
  }

  /// Hands a message of any size to the transport, without waiting. `peer` is never this peer.
  void send(int peer, Channel channel, const Message& message) {
    traffic_.messages_sent += 1;
    traffic_.bytes_sent += static_cast<Index>(message.size());
    put(peer, channel, message);
  }

  /// The oldest message from `peer` on `channel`, or a default message if none has come.
  Message try_receive(int peer, Channel channel) {
    Message message = take(peer, channel);
    traffic_.messages_received += message ? 1 : 0;
    traffic_.bytes_received += static_cast<Index>(message.size());
    return message;
  }

  /// Room for a message, in memory that is cheap for this transport to send.
  virtual Message allocate(std::size_t size) { return pool_.take(size); }

  /// Called when there is nothing to do but wait, for the `attempt`-th time since a message came.
  /// It may sleep until the next one comes.
  virtual void idle([[maybe_unused]] Index attempt) { std::this_thread::yield(); }

  /// Whether peers may outnumber the cores, so that one that polls should let the others run.
  virtual bool crowded() const { return true; }

  /// Whether all that was sent on `Channel::collectives` will arrive without this peer's help.
  virtual bool flushed() { return true; }

  /// Null until `peer` has left and all of its messages can be taken.
  virtual const Departure* departure([[maybe_unused]] int peer) { return nullptr; }

  detail::dist::PeerState& state() { return state_; }

 protected:
  Cal(int rank, int size) : rank_(rank), size_(size) {
    if (rank < 0 || rank >= size) detail::fail<CommError>("Cal: no rank ", rank, " among ", size);
    state_.one_part_per_peer = std::make_shared<detail::dist::Placement>(
        detail::dist::Placement::one_part_per_peer(size, rank));
  }

  /// For a transport that does better with another default.
  void prefer_chunk_bytes(Index bytes) { chunk_bytes_ = usual_chunk_bytes_ = bytes; }

  virtual void put(int peer, Channel channel, const Message& message) = 0;
  virtual Message take(int peer, Channel channel) = 0;

 private:
  int rank_;
  int size_;
  Index chunk_bytes_ = default_chunk_bytes, usual_chunk_bytes_ = default_chunk_bytes;
  Traffic traffic_;
  detail::dist::MessagePool pool_;
  detail::dist::PeerState state_;
};

namespace detail::dist {

[[noreturn]] inline void fail_for_departure(int peer, const Departure& departure) {
  fail<CommError>("peer ", peer, departure.by_exception ? " left by an exception" : " has finished",
                  " while others were waiting for it", departure.cause.empty() ? "" : ": ",
                  departure.cause);
}

/// Sorts into the mailboxes what has come from `peer`, until `enough()`. Returns the peer's
/// departure if that leaves us waiting for something that cannot come.
template <class Enough>
const Departure* fetch_mail(Cal& cal, int peer, Enough enough) {
  if (peer == cal.rank()) return nullptr;
  const Departure* departure = cal.departure(peer);
  while (!enough()) {
    Message message = cal.try_receive(peer, Channel::edges);
    if (!message) return departure;
    cal.state().post->deliver(std::move(message));
  }
  return nullptr;
}

/// Awaits the next message of a collective from one peer.
class NextMessage {
 public:
  NextMessage(Cal& cal, int peer) : cal_(cal), peer_(peer) {}

  bool poll() {
    // Asked first, because the peer may send and then leave between the two questions.
    const Departure* departure = cal_.departure(peer_);
    // Made in place, since copying bytes that were only just written stalls the processor.
    new (&message_) Message(cal_.try_receive(peer_, Channel::collectives));
    if (!message_ && departure != nullptr) fail_for_departure(peer_, *departure);
    return static_cast<bool>(message_);
  }
  Message& result() { return message_; }

 private:
  Cal& cal_;
  int peer_;
  Message message_;
};

/// Awaits the end of this peer's sends.
struct Flushed {
  Cal& cal;

  bool poll() const { return cal.flushed(); }
  void result() const {}
};

}  // namespace detail::dist
}  // namespace weft::inline WEFT_TARGET
