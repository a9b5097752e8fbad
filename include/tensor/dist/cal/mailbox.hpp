#pragma once

#include <expr/core/index.hpp>
#include <tensor/dist/cal/message.hpp>

#include <list>
#include <map>
#include <optional>
#include <utility>

namespace weft::inline WEFT_TARGET::detail::dist {

/// Names a queue of messages to one vertex: that of an edge if `id` is 0 or more, else that of a
/// halo.
struct Queue {
  Index target;
  Index id;

  auto operator<=>(const Queue&) const = default;  // NOLINT(modernize-use-nullptr): a false alarm
};

/// The first bytes of a message between vertices. MPI's tags would not do: it promises only 32,767.
struct Address {
  Index cage;
  Queue queue;
};

/// Pairs the messages of one cage with its receives: on each queue, the oldest with the oldest.
class Mailbox {
 public:
  /// A receive's place in line. The message is empty until it has come.
  struct Place {
    Message message;
    bool is_wanted = true;
  };
  using Claim = std::list<Place>::iterator;

  void deliver(Queue queue, Message message) {
    if (!fill_oldest_claim(queue, message)) unclaimed_.emplace(queue, std::move(message));
  }

  Claim claim(Queue queue) {
    Line& line = lines_[queue];
    const auto claim = line.claims.emplace(line.claims.end());
    if (const auto oldest = unclaimed_.lower_bound(queue);
        oldest != unclaimed_.end() && oldest->first == queue) {
      claim->message = std::move(unclaimed_.extract(oldest).mapped());
    } else if (line.first_empty == line.claims.end()) {
      line.first_empty = claim;
    }
    ++open_claims_;
    return claim;
  }

  /// Ends a claim. If it was `used`, its message is dropped, now or when it comes. If not, that
  /// goes to the next in line, whose own goes to the one after, as if the claim had never been
  /// made.
  void release(Queue queue, Claim claim, bool used) {
    --open_claims_;
    claim->is_wanted = false;
    if (used && !claim->message) return;
    Line& line = lines_[queue];
    Message message = std::move(claim->message);
    if (line.first_empty == claim) ++line.first_empty;
    claim = line.claims.erase(claim);
    if (used || !message) return;
    for (; claim != line.first_empty; ++claim) std::swap(claim->message, message);
    if (fill_oldest_claim(queue, message)) return;
    unclaimed_.emplace_hint(unclaimed_.lower_bound(queue), queue, std::move(message));
  }

  /// The lowest edge into `target` that has an unclaimed message.
  std::optional<Index> ready_edge(Index target) const {
    const auto found = unclaimed_.lower_bound({target, 0});
    if (found == unclaimed_.end() || found->first.target != target) return {};
    return found->first.id;
  }

  Index open_claims() const { return open_claims_; }

 private:
  struct Line {
    std::list<Place> claims;
    Claim first_empty = claims.end();
  };

  bool fill_oldest_claim(Queue queue, Message& message) {
    const auto line = lines_.find(queue);
    if (line == lines_.end() || line->second.first_empty == line->second.claims.end()) return false;
    const auto claim = line->second.first_empty++;
    claim->message = std::move(message);
    if (!claim->is_wanted) line->second.claims.erase(claim);
    return true;
  }

  std::multimap<Queue, Message> unclaimed_;
  std::map<Queue, Line> lines_;
  Index open_claims_ = 0;
};

/// The mailboxes of a peer's cages, by their ids.
struct PostOffice {
  std::map<Index, Mailbox> mailboxes;
  /// Whether the transport may still hold messages for a cage or a receive that is gone.
  bool has_dead_letters = false;

  /// Drops the message if its cage is gone.
  void deliver(Message message) {
    const auto address = MessageReader(message).get<Address>();
    const auto found = mailboxes.find(address.cage);
    if (found != mailboxes.end()) found->second.deliver(address.queue, std::move(message));
  }
};

}  // namespace weft::inline WEFT_TARGET::detail::dist
