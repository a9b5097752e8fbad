#pragma once

#include <expr/core/function_ref.hpp>
#include <expr/engine/scratch.hpp>
#include <expr/kernels/cursor.hpp>
#include <tensor/dist/cal/collective.hpp>

#include <cstdio>
#include <span>

namespace weft::inline WEFT_TARGET::detail::global {

/// A message to or from one peer. Both ends work out the same `digest` of what it holds.
struct Letter {
  int peer;
  std::uint64_t digest = 0;
  Message message{};
};

using Bytes = std::span<const std::byte>;

/// The peers of one statement, which go through the same rounds.
class Peers {
 public:
  /// Writes one vote that stands for those of two adjacent runs of peers, and returns its size,
  /// which is at most the sum of theirs.
  using Join = FunctionRef<Index(std::byte* both, Bytes lower, Bytes upper)>;

  /// What all peers have said in a round.
  struct Outcome {
    Message ballot;
    /// Whether any of them has sent a letter.
    bool has_mail;

    Bytes votes() const { return Bytes(ballot.data(), ballot.size()).subspan(Round::votes_offset); }
  };

  Peers(Cal& peer, dist::Word operation) : cal(peer), name_(operation) {}

  /// Adds to what the peers must agree on.
  void agree_on(std::uint64_t term) { hash_ = dist::hash_step(hash_ + 1, term); }
  void agree_on(const Box& box) {
    for (const int axis : Below(box.rank))
      agree_on(dist::hash_step(box.offset[axis], box.extent[axis] << 20));
  }

  /// One exchange of votes, which throws on all if any peer has failed or runs another statement.
  /// Only then do the letters travel, so none is ever left over or waited for in vain.
  Outcome round(std::span<Letter> outgoing = {}, std::span<Letter> incoming = {}, Bytes vote = {},
                Join join = in_order) {
    Round round(*this, outgoing, incoming, join);
    round.cast(vote);
    has_met = true;
    is_in_round_ = true;
    if (cal.size() > 1 && log == nullptr) round.run_to_end();
    is_in_round_ = false;
    if (round.error) std::rethrow_exception(round.error);
    return round.outcome();
  }

  /// A round that replaces a message for each peer by the one from it. Returns the bytes of those.
  Index all_to_all(std::span<Message> messages) {
    std::vector<Letter> outgoing, incoming;
    for (int peer = 0; peer < cal.size(); ++peer) {
      if (peer == cal.rank()) continue;
      outgoing.push_back({peer, 0, std::move(messages[peer])});
      incoming.push_back({peer});
    }
    round(outgoing, incoming);
    for (Letter& letter : incoming) messages[letter.peer] = std::move(letter.message);
    Index bytes = 0;
    for (const Message& each : messages) bytes += static_cast<Index>(each.size());
    return bytes;
  }

  /// A round that gives the records of all peers, in rank order.
  template <class Record>
  std::vector<Record> from_all(const std::vector<Record>& own) {
    const Outcome outcome = round({}, {}, std::as_bytes(std::span(own)));
    std::vector<Record> all(outcome.votes().size() / sizeof(Record));
    std::ranges::copy(outcome.votes(), bytes_at(all.data()));
    return all;
  }

  /// A round that replaces each count by its sum over the peers.
  void add_up(std::span<Index> counts) {
    const auto add = [](std::byte* both, Bytes lower, Bytes upper) {
      for (std::size_t at = 0; at < lower.size(); at += sizeof(Index))
        store_element(both + at, load_element<Index>(&lower[at]) + load_element<Index>(&upper[at]));
      return std::ssize(lower);
    };
    const Outcome outcome = round({}, {}, std::as_bytes(counts), add);
    std::ranges::copy(outcome.votes(), bytes_at(counts.data()));
  }

  /// Has the peers take turns, and then agree that none has failed. This one gets a message `from`
  /// another, and passes what `turn` makes of it `to` the next; -1 is nobody. It must follow a
  /// round at once.
  void relay(int from, int to, FunctionRef<Message(const Message&)> turn) {
    is_in_round_ = true;
    Relay(*this, from, to, turn).run_to_end();
    is_in_round_ = false;
  }

  /// Runs a statement. An error on this peer alone takes the place of its next round, and so is
  /// thrown on all. After `end_rounds` there is no next round, and it waits for the next
  /// collective.
  void run(FunctionRef<void()> statement) {
    if (cal.size() == 1 || log != nullptr) return statement();
    const dist::Excuse excuse;
    try {
      statement();
    } catch (...) {
      if (is_in_round_) throw;
      if (has_ended_) {
        cal.state().unreported = dist::Failure::current();
        std::fprintf(stderr, "weft: a statement failed on peer %d: %s\n", cal.rank(),
                     cal.state().unreported.text.c_str());
        return;
      }
      dist::Collective failure(cal, name_);
      failure.attempt([] { throw; });
      failure.run_to_end();
    }
  }

  /// Says that the statement has no more rounds.
  void end_rounds() { has_ended_ = true; }

  Cal& cal;
  Scratch scratch;
  bool has_met = false;
  /// The bytes that this peer holds of the statement's arrays.
  Index share = 0;
  /// If not null, the statement is only described there, and nothing is sent or computed.
  std::string* log = nullptr;

 private:
  static constexpr auto in_order = [](std::byte* both, Bytes lower, Bytes upper) {
    dist::MessageWriter out{both};
    for (const Bytes each : {lower, upper}) out.put(each.data(), each.size());
    return static_cast<Index>(out.at - both);
  };

  class Round final : public dist::Collective {
    /// Each letter adds its digest for the sender and subtracts it for the receiver.
    struct Tally {
      std::uint64_t balance, letters;
    };

   public:
    static constexpr std::size_t votes_offset = body_offset + sizeof(Tally);

    Round(const Peers& peers, std::span<Letter> outgoing, std::span<Letter> incoming, Join joins)
        : Collective(peers.cal, peers.name_),
          hash_(peers.hash_),
          outgoing_(outgoing),
          incoming_(incoming),
          join_(joins) {}

    void cast(Bytes vote) {
      Tally tally{0, outgoing_.size()};
      const auto stamp = [](const Letter& letter, int from, int to) {
        return dist::hash_step(dist::hash_step(letter.digest + 1, from), to);
      };
      for (const Letter& letter : outgoing_)
        tally.balance += stamp(letter, cal_.rank(), letter.peer);
      for (const Letter& letter : incoming_)
        tally.balance -= stamp(letter, letter.peer, cal_.rank());
      ballot_ = new_ballot(sizeof tally + vote.size());
      dist::MessageWriter out{ballot_.data() + body_offset};
      out.put(tally);
      out.put(vote.data(), vote.size());
    }

    dist::Routine run() override {
      co_await exchange(ballot_);
      if (tally_of(ballot_).balance != 0)
        fail<CommError>("peers disagree: the operands of their ", name(), "s are not the same");
      for (Letter& letter : outgoing_)
        cal_.send(letter.peer, Channel::collectives, std::exchange(letter.message, {}));
      for (Letter& letter : incoming_) {
        dist::NextMessage next(cal_, letter.peer);
        letter.message = std::move(co_await next);
      }
      if (!cal_.flushed()) co_await dist::Flushed{cal_};
    }

    Outcome outcome() {
      const bool has_mail = tally_of(ballot_).letters > 0;
      return {std::move(ballot_), has_mail};
    }

    /// What `join` has thrown.
    std::exception_ptr error;

   private:
    static Tally tally_of(const Message& ballot) {
      return dist::MessageReader(ballot, body_offset).get<Tally>();
    }

    void describe(dist::Terms& terms) const override {
      terms.add(" with signature ", static_cast<Index>(hash_ >> 16));
    }

    Message combine(const Message& lower, const Message& upper) override {
      Message both = cal_.allocate(lower.size() + upper.size() - votes_offset);
      const Tally a = tally_of(lower), b = tally_of(upper);
      dist::MessageWriter{both.data() + body_offset}.put(
          Tally{a.balance + b.balance, a.letters + b.letters});
      const auto votes = [](const Message& ballot) {
        return Bytes(ballot.data(), ballot.size()).subspan(votes_offset);
      };
      Index size = 0;
      try {
        size = join_(both.data() + votes_offset, votes(lower), votes(upper));
      } catch (...) {
        error = std::current_exception();
      }
      both.shorten(votes_offset + size);
      return both;
    }

    std::uint64_t hash_;
    std::span<Letter> outgoing_, incoming_;
    Join join_;
  };

  class Relay final : public dist::Collective {
   public:
    Relay(const Peers& peers, int from, int to, FunctionRef<Message(const Message&)> turn)
        : Collective(peers.cal, peers.name_), from_(from), to_(to), turn_(turn) {}

    /// After a failure the message is empty, and the later peers skip their turns.
    dist::Routine run() override {
      dist::NextMessage next(cal_, from_);
      if (from_ >= 0) co_await next;
      Message passed(0);
      if (from_ < 0 || next.result().size() > 0) attempt([&] { passed = turn_(next.result()); });
      if (to_ >= 0) cal_.send(to_, Channel::collectives, passed);
      co_await check();
    }

   private:
    int from_, to_;
    FunctionRef<Message(const Message&)> turn_;
  };

  dist::Word name_;
  std::uint64_t hash_ = 0;
  bool is_in_round_ = false, has_ended_ = false;
};

}  // namespace weft::inline WEFT_TARGET::detail::global
