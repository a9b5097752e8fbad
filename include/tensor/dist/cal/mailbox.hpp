#pragma once

#include <expr/core/index.hpp>
#include <tensor/dist/cal/message.hpp>

#include <list>
#include <map>
#include <optional>
#include <utility>

namespace weft::detail::dist {

/// A queue of messages to one vertex: that of an edge if `id` is 0 or more, else that of a halo.
struct Lane {
  Index target;
  Index id;

  auto operator<=>(const Lane&) const = default;
};

/// The first bytes of a message between vertices. MPI's tags would not do: it promises only 32,767.
struct Address {
  Index cage;
  Lane lane;
};

/// Pairs the messages of one cage with its receives: on each lane, the oldest with the oldest.
class Mailbox {
 public:
  /// A receive's place in line. The message is empty until it has come.
  struct Place {
    Message message;
    bool is_wanted = true;
  };
  using Claim = std::list<Place>::iterator;

  void deliver(Lane lane, Message message) {
    if (!fill_oldest_claim(lane, message)) unclaimed_.emplace(lane, std::move(message));
  }

  Claim claim(Lane lane) {
    Line& line = lines_[lane];
    const auto claim = line.claims.emplace(line.claims.end());
    if (const auto oldest = unclaimed_.lower_bound(lane);
        oldest != unclaimed_.end() && oldest->first == lane) {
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
  void release(Lane lane, Claim claim, bool used) {
    --open_claims_;
    claim->is_wanted = false;
    if (used && !claim->message) return;
    Line& line = lines_[lane];
    Message message = std::move(claim->message);
    if (line.first_empty == claim) ++line.first_empty;
    claim = line.claims.erase(claim);
    if (used || !message) return;
    for (; claim != line.first_empty; ++claim) std::swap(claim->message, message);
    if (fill_oldest_claim(lane, message)) return;
    unclaimed_.emplace_hint(unclaimed_.lower_bound(lane), lane, std::move(message));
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

  bool fill_oldest_claim(Lane lane, Message& message) {
    const auto line = lines_.find(lane);
    if (line == lines_.end() || line->second.first_empty == line->second.claims.end()) return false;
    const auto claim = line->second.first_empty++;
    claim->message = std::move(message);
    if (!claim->is_wanted) line->second.claims.erase(claim);
    return true;
  }

  std::multimap<Lane, Message> unclaimed_;
  std::map<Lane, Line> lines_;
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
    if (found != mailboxes.end()) found->second.deliver(address.lane, std::move(message));
  }
};

}  // namespace weft::detail::dist
