#pragma once

#include <tensor/dist/cal/cal.hpp>
#include <tensor/dist/cal/cores.hpp>
#include <tensor/dist/cal/failure.hpp>

#include <atomic>
#include <condition_variable>
#include <exception>
#include <list>
#include <mutex>
#include <thread>
#include <utility>
#include <vector>

namespace weft::inline WEFT_TARGET {
namespace detail::dist {

/// What the peers of one `run_threads` share. A message is passed on, never copied.
class ThreadJob {
 public:
  explicit ThreadJob(int peers) : peers_(peers), awake_(peers) {
    for (Peer& peer : peers_) peer.queues.resize(2 * peers_.size());
  }

  void put(int from, int to, Channel channel, const Message& message) {
    Peer& peer = peers_[to];
    std::list<Message> node(1, message);
    std::unique_lock lock(peer.mutex);
    auto& queue = peer.queue(from, channel);
    queue.splice(queue.end(), node);
    peer.unread.fetch_add(1);
    wake(peer, lock);
  }

  Message take(int from, int to, Channel channel) {
    Peer& peer = peers_[to];
    if (peer.unread.load() == 0) return {};
    const std::lock_guard lock(peer.mutex);
    auto& queue = peer.queue(from, channel);
    if (queue.empty()) return {};
    Message message = std::move(queue.front());
    queue.pop_front();
    peer.unread.fetch_sub(1);
    return message;
  }

  /// Returns when `rank` has had news since `seen`, which it updates.
  void await_news(int rank, Index& seen, int spins) {
    Peer& peer = peers_[rank];
    while (spins-- > 0 && peer.news.load() == seen) continue;
    if (peer.news.load() == seen) sleep(peer, seen);
    seen = peer.news.load();
    if (stuck_.load()) fail_as_stuck();
  }

  const Departure* departure(int rank) const {
    return peers_[rank].left.load() ? &peers_[rank].departure : nullptr;
  }

  void leave(int rank) {
    peers_[rank].left.store(true);
    wake_all();
    if (awake_.fetch_sub(1) == 1) declare_stuck();
  }

  /// Notes the exception that is being handled, before `leave`.
  void note_exception(int rank) {
    peers_[rank].departure = {true, Failure::current().text};
    if (!failed_.exchange(true)) first_exception_ = std::current_exception();
  }

  void rethrow_first_exception() const {
    if (first_exception_) std::rethrow_exception(first_exception_);
  }

 private:
  struct alignas(64) Peer {
    std::atomic<Index> news{0};
    std::atomic<Index> unread{0};
    std::mutex mutex;
    bool asleep = false;
    std::vector<std::list<Message>> queues;
    std::condition_variable alarm;
    alignas(64) std::atomic<bool> left{false};
    Departure departure;

    std::list<Message>& queue(int from, Channel channel) {
      return queues[2 * from + static_cast<int>(channel)];
    }
  };

  void sleep(Peer& peer, Index seen) {
    std::unique_lock lock(peer.mutex);
    if (peer.news.load() != seen || stuck_.load()) return;
    peer.asleep = true;
    if (awake_.fetch_sub(1) == 1) {
      lock.unlock();
      return declare_stuck();
    }
    peer.alarm.wait(lock, [&] { return !peer.asleep; });
  }

  /// The waker counts the sleeper as awake, so the count is 0 only if nobody can ever act again.
  void wake(Peer& peer, std::unique_lock<std::mutex>& lock) {
    peer.news.fetch_add(1);
    if (!std::exchange(peer.asleep, false)) return;
    awake_.fetch_add(1);
    lock.unlock();
    peer.alarm.notify_one();
  }

  void wake_all() {
    for (Peer& peer : peers_) {
      std::unique_lock lock(peer.mutex);
      wake(peer, lock);
    }
  }

  void declare_stuck() {
    stuck_.store(true);
    wake_all();
  }

  [[noreturn]] void fail_as_stuck() const {
    for (int rank = 0; rank < std::ssize(peers_); ++rank) {
      const Departure* gone = departure(rank);
      if (gone != nullptr && gone->by_exception) fail_for_departure(rank, *gone);
    }
    fail<CommError>("deadlock: every peer is waiting for a message that none will send");
  }

  std::vector<Peer> peers_;
  std::atomic<int> awake_;
  std::atomic<bool> stuck_{false};
  std::atomic<bool> failed_{false};
  std::exception_ptr first_exception_;
};

class ThreadCal final : public Cal {
 public:
  ThreadCal(ThreadJob& job, int rank, int size, bool has_own_core)
      : Cal(rank, size), job_(job), has_own_core_(has_own_core) {}

  void idle(Index) override {
    job_.await_news(rank(), seen_, has_own_core_ ? detail::tuning::spins_before_sleep : 0);
  }
  bool crowded() const override { return !has_own_core_; }
  const Departure* departure(int peer) override { return job_.departure(peer); }

 private:
  void put(int peer, Channel channel, const Message& message) override {
    job_.put(rank(), peer, channel, message);
  }
  Message take(int peer, Channel channel) override { return job_.take(peer, rank(), channel); }

  ThreadJob& job_;
  bool has_own_core_;
  Index seen_ = 0;
};

inline void run_peers(int peers, void (*call)(const void*, Cal&), const void* body) {
  if (peers < 1) fail<Error>("run_threads: needs at least one peer, but got ", peers);
  ThreadJob job(peers);
  const int cores = cal::core_count();
  const int team = fair_team_size(team_size(), cores, peers);
  const auto peer = [&](int rank) {
    try {
      set_team_size(team);
      if (peers > 1) unpin_team();
      ThreadCal cal(job, rank, peers, peers <= cores);
      call(body, cal);
    } catch (...) {
      job.note_exception(rank);
    }
    job.leave(rank);
  };
  std::vector<std::thread> threads;
  for (int rank = 0; rank < peers; ++rank) {
    try {
      threads.emplace_back(peer, rank);
    } catch (...) {
      job.note_exception(rank);
      job.leave(rank);
    }
  }
  for (std::thread& thread : threads) thread.join();
  job.rethrow_first_exception();
}

}  // namespace detail::dist

namespace cal {

/// Calls `body(cal)` on each of `peers` new threads, which divide the cores among their OpenMP
/// teams, and waits for them. Rethrows the first exception to leave a peer; those who wait for
/// that peer, or for each other in a circle, get a `CommError`.
template <std::invocable<Cal&> Body>
void run_threads(int peers, Body&& body) {
  const auto call = [&](Cal& cal) { body(cal); };
  detail::dist::run_peers(
      peers, [](const void* self, Cal& cal) { (*static_cast<decltype(&call)>(self))(cal); }, &call);
}

}  // namespace cal
}  // namespace weft::inline WEFT_TARGET
