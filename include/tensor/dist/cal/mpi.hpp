#pragma once

#include <expr/core/tuning.hpp>
#include <tensor/dist/cal/cal.hpp>
#include <tensor/dist/cal/cores.hpp>
#include <tensor/dist/cal/mpi_messages.hpp>
#include <tensor/dist/cal/mpi_window.hpp>

#include <chrono>
#include <climits>
#include <cstdio>
#include <exception>
#include <memory>
#include <optional>
#include <thread>
#include <utility>
#include <vector>

namespace weft::inline WEFT_TARGET {
namespace cal {

/// Every rank must pass the same.
struct MpiOptions {
  /// Whether the ranks of one node pass data through shared memory rather than MPI messages.
  bool shared_window = true;
  /// If positive, each run of this many ranks counts as a node of its own.
  int ranks_per_node = 0;
  /// The most that one MPI call moves; a longer message goes in pieces.
  int max_message_bytes = 1 << 30;
};

}  // namespace cal

namespace detail::dist {

/// Starts MPI unless the program has, and duplicates the communicator, which keeps our messages
/// apart from the program's own.
class MpiSession {
 protected:
  explicit MpiSession(MPI_Comm comm) {
    int started = 0;
    int ended = 0;
    MPI_Initialized(&started);
    MPI_Finalized(&ended);
    if (ended != 0) fail<CommError>("cal::Mpi: MPI has been finalised and cannot start again");
    if (comm == MPI_COMM_NULL) fail<CommError>("cal::Mpi: the communicator is MPI_COMM_NULL");
    owns_mpi_ = started == 0;
    int level = 0;
    if (owns_mpi_)
      check_mpi(MPI_Init_thread(nullptr, nullptr, MPI_THREAD_FUNNELED, &level), "MPI_Init_thread");
    if (ask(MPI_Comm_test_inter, comm) != 0) {
      fail<CommError>("cal::Mpi: an intercommunicator has two groups; merge them first");
    }
    check_mpi(MPI_Comm_dup(comm, &comm_), "MPI_Comm_dup");
    MPI_Comm_set_errhandler(comm_, MPI_ERRORS_RETURN);
  }

  static int ask(int (*question)(MPI_Comm, int*), MPI_Comm comm) {
    int answer = 0;
    question(comm, &answer);
    return answer;
  }

  MPI_Comm comm_ = MPI_COMM_NULL;
  bool owns_mpi_ = false;
};

}  // namespace detail::dist

namespace cal {

/// The CAL on MPI. Making and destroying one are collective. It starts MPI if nobody has, and then
/// also ends it. While it lives, the ranks of a node divide its cores among their OpenMP teams.
class Mpi final : private detail::dist::MpiSession, public Cal {
 public:
  explicit Mpi(const MpiOptions& options = {}) : Mpi(MPI_COMM_WORLD, options) {}

  explicit Mpi(MPI_Comm communicator, const MpiOptions& options = {})
      : MpiSession(checked(options, communicator)),
        Cal(ask(MPI_Comm_rank, comm_), ask(MPI_Comm_size, comm_)),
        messages_(comm_, size(), options.max_message_bytes),
        departures_(size()) {
    MPI_Comm node = MPI_COMM_NULL;
    detail::dist::check_mpi(
        MPI_Comm_split_type(comm_, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &node),
        "MPI_Comm_split_type");
    share_cores(node);
    if (options.shared_window) open_window(node, options.ranks_per_node);
    const bool sends_messages = !options.shared_window || ask(MPI_Comm_size, node) < size();
    if (sends_messages && messages_.leave_at_once(rank(), detail::tuning::network_chunk_bytes))
      prefer_chunk_bytes(detail::tuning::network_chunk_bytes);
    MPI_Comm_free(&node);
  }

  /// Peers that still wait for this one get a `CommError`. If an exception is leaving and they do
  /// not follow soon, it says so and skips `MPI_Finalize`, so that the launcher ends the job.
  ~Mpi() override {
    detail::dist::set_team_size(former_team_size_);
    // Messages may lie in the memory of the transport, which ends before the state does.
    state().pending.clear();
    state().post->mailboxes.clear();
    int ended = 0;
    MPI_Finalized(&ended);
    if (ended != 0) {
      // Unfinished sends let go of their blocks after the window has ended.
      if (window_) window_->abandon();
      return;
    }
    try {
      leave(std::uncaught_exceptions() > exceptions_);
    } catch (const std::exception& error) {
      abandon();
      std::fprintf(stderr, "weft: rank %d: %s\n", rank(), error.what());
    }
  }

  Message allocate(std::size_t size) override {
    if (size <= Message::most_inline_bytes) return Message(size);
    Message message = window_ ? window_->allocate(size) : Message();
    return message ? std::move(message) : messages_.allocate(size);
  }

  void idle(Index attempt) override {
    if (!oversubscribed_ && attempt < detail::tuning::spins_before_yield) return;
    // Calling MPI also moves the program's own messages, which a peer may be waiting for.
    messages_.finish_sends(Tag::edges);
    hear_departures();
    if (attempt < detail::tuning::yields_before_sleep) {
      std::this_thread::yield();
    } else {
      std::this_thread::sleep_for(std::chrono::microseconds(detail::tuning::sleep_microseconds));
    }
  }

  bool crowded() const override { return oversubscribed_; }

  bool flushed() override { return messages_.finish_sends(Tag::collectives); }

  const Departure* departure(int peer) override {
    // A loop over Event::test never idles, yet must move MPI on and learn who has left.
    if (++polls_ % detail::tuning::polls_between_news == 0) hear_departures();
    return departures_[peer] ? &*departures_[peer] : nullptr;
  }

 private:
  using Tag = detail::dist::MpiMessages::Tag;
  using Clock = std::chrono::steady_clock;

  static constexpr std::chrono::milliseconds delay_before_notice{500};
  static constexpr std::chrono::seconds head_start{1};
  static constexpr std::chrono::seconds patience_after_exception{3};

  static MPI_Comm checked(const MpiOptions& options, MPI_Comm communicator) {
    if (options.max_message_bytes >= 1) return communicator;
    detail::fail<Error>("cal::Mpi: max_message_bytes is ", options.max_message_bytes);
  }

  bool uses_window(int peer, Channel channel) const {
    return channel == Channel::collectives && window_ && window_->reaches(peer);
  }
  static Tag tag_of(Channel channel) {
    return channel == Channel::collectives ? Tag::collectives : Tag::edges;
  }

  void put(int peer, Channel channel, const Message& message) override {
    if (uses_window(peer, channel)) return window_->put(peer, message);
    messages_.send(peer, tag_of(channel), message);
  }

  Message take(int peer, Channel channel) override {
    if (uses_window(peer, channel)) return window_->take(peer);
    return messages_.try_receive(peer, tag_of(channel));
  }

  void share_cores(MPI_Comm node) {
    const detail::dist::CoreSet own = detail::dist::allowed_cores();
    detail::dist::CoreSet cores = own;
    MPI_Allreduce(MPI_IN_PLACE, &cores, sizeof cores, MPI_BYTE, MPI_BOR, node);
    std::uint64_t claims = own.count();
    MPI_Allreduce(MPI_IN_PLACE, &claims, 1, MPI_UINT64_T, MPI_SUM, node);
    const int count = detail::dist::usable(cores);
    const int ranks = ask(MPI_Comm_size, node);
    oversubscribed_ = ranks > count;
    detail::dist::set_team_size(detail::dist::fair_team_size(former_team_size_, count, ranks));
    // Where the launcher gave each rank cores of its own, OpenMP's pinning does no harm.
    if (claims > cores.count()) detail::dist::unpin_team();
  }

  void abandon() {
    messages_.abandon();
    if (window_) window_->abandon();
  }

  void open_window(MPI_Comm node, int ranks_per_node) {
    MPI_Comm group = MPI_COMM_NULL;
    const int colour = ranks_per_node > 0 ? rank() / ranks_per_node : 0;
    detail::dist::check_mpi(MPI_Comm_split(node, colour, 0, &group), "MPI_Comm_split");
    if (ask(MPI_Comm_size, group) > 1) window_.emplace(comm_, group, messages_);
    if (window_ && !window_->is_open()) window_.reset();
    MPI_Comm_free(&group);
  }

  void hear_departures() {
    const int peer = messages_.any_sender(Tag::departures);
    if (peer < 0) return;
    messages_.note_leaving(peer);
    const Message notice = messages_.try_receive(peer, Tag::departures);
    departures_[peer] = Departure{detail::dist::MessageReader(notice).get<bool>(), {}};
    if (departures_[peer]->by_exception) set_deadline();
  }

  void announce_departure(bool by_exception) {
    Message notice(sizeof by_exception);
    detail::dist::MessageWriter{notice.data()}.put(by_exception);
    for (int peer = 0; peer < size(); ++peer) {
      if (peer != rank()) messages_.send(peer, Tag::departures, notice);
    }
  }

  void set_deadline() { deadline_ = std::min(deadline_, Clock::now() + patience_after_exception); }

  /// Sums over the ranks the messages in flight and the ranks that leave by an exception, dropping
  /// whatever comes meanwhile. Ranks that leave together need no notices, so those wait a while.
  std::pair<Index, Index> take_census(bool by_exception, Clock::time_point notice_time) {
    auto counts = std::make_unique<Index[]>(2);
    counts[0] = messages_.balance();
    counts[1] = by_exception ? 1 : 0;
    MPI_Request request = MPI_REQUEST_NULL;
    MPI_Iallreduce(MPI_IN_PLACE, counts.get(), 2, MPI_INT64_T, MPI_SUM, comm_, &request);
    Index* const in_use = counts.release();  // MPI keeps it if we give up
    for (int done = 0, attempt = 0; done == 0; attempt += attempt < INT_MAX ? 1 : 0) {
      if (Clock::now() >= notice_time) {
        announce_departure(by_exception);
        notice_time = Clock::time_point::max();
      }
      if (Clock::now() > deadline_) {
        detail::fail<CommError>("a rank left by an exception, and the others have not followed");
      }
      for (int peer = 0; peer < size(); ++peer) {
        for (const Tag tag : {Tag::collectives, Tag::edges}) messages_.try_receive(peer, tag);
      }
      idle(detail::tuning::spins_before_yield + attempt);
      detail::dist::check_mpi(MPI_Test(&request, &done, MPI_STATUS_IGNORE), "MPI_Test");
    }
    counts.reset(in_use);
    return {counts[0], counts[1]};
  }

  void leave(bool by_exception) {
    const bool follows_exception = deadline_ != Clock::time_point::max();
    if (by_exception) set_deadline();
    const auto notice_time = by_exception ? Clock::now() : Clock::now() + delay_before_notice;
    const bool any_exception = take_census(by_exception, notice_time).second > 0;
    // A stray message could reach a later communicator that reuses this one's context.
    while (take_census(false, Clock::time_point::max()).first != 0) continue;
    for (const Tag tag : {Tag::collectives, Tag::edges, Tag::departures}) {
      while (!messages_.finish_sends(tag)) continue;
    }
    // After an exception some rank may have given up, and freeing would wait for it.
    if (!any_exception) MPI_Comm_free(&comm_);
    if (!owns_mpi_) return;
    MPI_Finalize();
    // The launcher ends the job when a rank fails, so the one with the cause must report it first.
    if (follows_exception) std::this_thread::sleep_for(head_start);
  }

  detail::dist::MpiMessages messages_;
  std::optional<detail::dist::SharedWindow> window_;
  std::vector<std::optional<Departure>> departures_;
  Clock::time_point deadline_ = Clock::time_point::max();
  Index polls_ = 0;
  bool oversubscribed_ = false;
  int former_team_size_ = detail::dist::team_size();
  int exceptions_ = std::uncaught_exceptions();
};

}  // namespace cal
}  // namespace weft::inline WEFT_TARGET
