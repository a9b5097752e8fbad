#pragma once

#include <tensor/dist/cal/cal.hpp>
#include <tensor/dist/cal/cores.hpp>
#include <tensor/dist/cal/event.hpp>
#include <tensor/dist/cal/failure.hpp>
#include <tensor/dist/cal/terms.hpp>

#include <algorithm>
#include <bit>
#include <cstdint>
#include <memory>
#include <string>
#include <utility>
#include <vector>

namespace weft::inline WEFT_TARGET {
namespace detail::dist {

/// One peer's side of a collective. Every kind begins with `exchange`, in which each peer casts a
/// ballot and all learn the combination. Ballots follow the same route whatever they hold, so peers
/// that disagree find out instead of hanging.
class Collective {
 public:
  Collective(Cal& cal, Word name) : cal_(cal), name_(name), mistakes_(cal.state().tally.update()) {}
  Collective(const Collective&) = delete;
  Collective& operator=(const Collective&) = delete;
  virtual ~Collective() = default;

  /// The whole collective. By default only the agreement, which makes it a barrier.
  virtual Routine run() { return check(); }

  const char* name() const { return name_.text; }

  /// Runs local work unless some has already thrown. The next exchange throws on every peer.
  template <class Work>
  void attempt(Work&& work) {
    if (failure_) return;
    try {
      const Excuse excuse;
      work();
    } catch (...) {
      failure_ = Failure::current();
    }
  }

  /// Waits for the collectives that were started before, and then for this one.
  void run_to_end() {
    PeerState& state = cal_.state();
    if (state.unreported) failure_ = std::exchange(state.unreported, {});
    Routine routine = run();
    wait_until(cal_, [&] { return advance(cal_) && routine.poll(); });
    if (state.post->has_dead_letters) drop_dead_letters();
    routine.result();
  }

  static Event start(std::unique_ptr<Collective> collective) {
    Cal& cal = collective->cal_;
    return {cal, cal.state().pending.emplace_back(std::make_shared<Queued>(std::move(collective)))};
  }

 protected:
  /// A ballot is the hash of the terms and then a body. The lowest bits of the hash give way to
  /// the size of a team and to `late_bit`.
  static constexpr std::size_t body_offset = sizeof(std::uint64_t);

  virtual void describe(Terms&) const {}

  /// See `Operation::abandon`.
  virtual void abandon() {}

  /// One ballot from those of two adjacent runs of peers. By default the bodies are joined.
  virtual Message combine(const Message& lower, const Message& upper) { return join(lower, upper); }

  Message new_ballot(std::size_t body_bytes) { return cal_.allocate(body_offset + body_bytes); }

  /// Replaces `ballot` with the combination of all peers' ballots, or throws the same error on
  /// every peer if one has failed or if their terms differ. A failed peer needs no ballot.
  Routine exchange(Message& ballot) {
    if (failure_) ballot = new_ballot(0);
    const std::uint64_t own =
        std::min<std::uint64_t>(team_size(), team_bits) | (may_fail_late_ ? late_bit : 0);
    MessageWriter{ballot.data()}.put(
        failure_ ? trouble : (hash_step(terms(false).hash, mistakes_) & ~own_bits) | own);
    return spread_ballot(ballot, false);
  }

  /// An exchange with nothing to say.
  Routine check() {
    empty_ballot_ = new_ballot(0);
    return exchange(empty_ballot_);
  }

  /// The most threads that any peer has. It is known after the exchange of `ballot_`.
  Index widest_team() const { return static_cast<Index>(hash_of(ballot_) & team_bits); }

  /// Whether any peer had set `may_fail_late_` by then.
  bool any_may_fail_late() const { return (hash_of(ballot_) & late_bit) != 0; }

  bool failed() const { return static_cast<bool>(failure_); }

  Cal& cal_;
  /// What this peer says in the opening exchange, and then what all have said.
  Message ballot_;
  /// Whether this peer may fail after its last message, so that only a check would tell the others.
  bool may_fail_late_ = false;

 private:
  /// The hash in a ballot once some peer has failed or disagreed. Any other has a team.
  static constexpr std::uint64_t trouble = 0;
  static constexpr std::uint64_t team_bits = 0x7f, late_bit = 0x80, own_bits = 0xff;

  /// A non-blocking collective, which runs while it is the first of those pending.
  class Queued final : public Operation {
   public:
    explicit Queued(std::unique_ptr<Collective> collective)
        : collective_(std::move(collective)), routine_(collective_->run()) {}

    void finish() override { routine_.result(); }
    void abandon() override { collective_->abandon(); }

   private:
    bool step() override {
      return collective_->cal_.state().pending.front().get() == this && routine_.poll();
    }

    std::unique_ptr<Collective> collective_;
    Routine routine_;
  };

  struct Report {
    Failure failure;
    Index mistakes = 0;
    std::string call;
    std::string shapes;
    std::string latest_mistake;
  };

  [[gnu::cold]] void drop_dead_letters() {
    cal_.state().post->has_dead_letters = false;
    use_transport(cal_, [&] {
      for (int peer = 0; peer < cal_.size(); ++peer) fetch_mail(cal_, peer, [] { return false; });
    });
  }

  static std::uint64_t hash_of(const Message& ballot) {
    return MessageReader(ballot).get<std::uint64_t>();
  }

  Terms terms(bool in_words) const {
    Terms terms(in_words);
    terms.add("", name_);
    describe(terms);
    if (!cal_.has_usual_chunks()) terms.add(" in chunks of ", cal_.chunk_bytes());
    return terms;
  }

  Message join(const Message& lower, const Message& upper) {
    Message both = cal_.allocate(lower.size() + upper.size() - body_offset);
    MessageWriter writer{both.data()};
    writer.put(lower.data(), lower.size());
    writer.put(upper.data() + body_offset, upper.size() - body_offset);
    return both;
  }

  Message meet(const Message& lower, const Message& upper, bool reporting) {
    const std::uint64_t a = hash_of(lower), b = hash_of(upper);
    const std::uint64_t hash = (a ^ b) > own_bits
                                   ? trouble
                                   : std::max(a & ~late_bit, b & ~late_bit) | ((a | b) & late_bit);
    const bool joined =
        reporting || (hash != trouble && lower.size() + upper.size() == 2 * body_offset);
    Message both = joined            ? join(lower, upper)
                   : hash == trouble ? new_ballot(0)
                                     : combine(lower, upper);
    MessageWriter{both.data()}.put(hash);
    return both;
  }

  /// Recursive doubling among a power of two of seats. With 6 peers there are 4: peers 0 and 1
  /// share one, as do 2 and 3, and the even peer speaks for both. That keeps the ballots in rank
  /// order. If the hashes differ, it runs again with everyone's report in words.
  Routine spread_ballot(Message& ballot, bool reporting) {
    const int rank = cal_.rank();
    const int seats = static_cast<int>(std::bit_floor(static_cast<unsigned>(cal_.size())));
    const int pairs = cal_.size() - seats;
    const bool paired = rank < 2 * pairs;
    if (paired && rank % 2 == 1) {
      cal_.send(rank - 1, Channel::collectives, ballot);
      ballot = co_await NextMessage(cal_, rank - 1);
    } else {
      const int seat = paired ? rank / 2 : rank - pairs;
      for (int bit = paired ? 0 : 1; bit < seats; bit = bit == 0 ? 1 : 2 * bit) {
        const int other = seat ^ bit;
        const int peer = bit == 0 ? rank + 1 : other < pairs ? 2 * other : other + pairs;
        if (bit != 0) cal_.send(peer, Channel::collectives, ballot);
        NextMessage next(cal_, peer);
        const Message& theirs = co_await next;
        ballot = rank < peer ? meet(ballot, theirs, reporting) : meet(theirs, ballot, reporting);
      }
      if (paired) cal_.send(rank + 1, Channel::collectives, ballot);
    }
    if (!cal_.flushed()) co_await Flushed{cal_};
    if (reporting) raise_common_cause(ballot);
    if (hash_of(ballot) != trouble) co_return;
    ballot = own_report();
    co_await spread_ballot(ballot, true);
  }

  [[gnu::cold]] Message own_report() {
    const Terms own = failure_ ? Terms(true) : terms(true);
    const std::string end(1, '\0');
    const std::string text = message(failure_.text.c_str(), end, own.call, end, own.shapes, end,
                                     cal_.state().tally.latest);
    Message ballot = new_ballot(sizeof(Index) + text.size() + 2);
    MessageWriter writer{ballot.data()};
    writer.put(trouble);
    writer.put(failure_.kind);
    writer.put(mistakes_);
    writer.put(text.c_str(), text.size() + 1);
    return ballot;
  }

  static Report read_report(MessageReader& reader) {
    Report report;
    report.failure.kind = reader.get<Failure::Kind>();
    report.mistakes = reader.get<Index>();
    for (std::string* text :
         {&report.failure.text, &report.call, &report.shapes, &report.latest_mistake}) {
      *text = reinterpret_cast<const char*>(reader.at);
      reader.skip(text->size() + 1);
    }
    return report;
  }

  /// Uses nothing but the reports, so that the words are the same on every peer.
  [[noreturn, gnu::cold]] static void raise_common_cause(const Message& ballot) {
    std::vector<Report> reports;
    for (MessageReader reader(ballot, body_offset); reader.more();) {
      reports.push_back(read_report(reader));
      if (reports.back().failure) reports.back().failure.raise();
    }
    const auto [fewest, most] = std::ranges::minmax_element(reports, {}, &Report::mistakes);
    if (fewest->mistakes != most->mistakes) {
      fail<CommError>("peers may be out of step: peer ", most - reports.begin(),
                      " went on after an error that peer ", fewest - reports.begin(),
                      " did not have, and may have skipped a collective. Put such code in per_peer "
                      "or collectively. The error was: ",
                      most->latest_mistake);
    }
    const Report& first = reports.front();
    for (std::size_t peer = 1; peer < reports.size(); ++peer) {
      if (reports[peer].call == first.call) continue;
      fail<CommError>("peers disagree: peer 0 called ", first.call, ", but peer ", peer, " called ",
                      reports[peer].call);
    }
    std::size_t peer = 0;
    while (peer + 1 < reports.size() && reports[peer].shapes == first.shapes) ++peer;
    fail<ShapeError>(first.call.substr(0, first.call.find_first_of(" ,")),
                     ": shapes differ: ", first.shapes, " on peer 0, but ", reports[peer].shapes,
                     " on peer ", peer);
  }

  Word name_;
  Index mistakes_;
  Failure failure_;
  Message empty_ballot_;
};

}  // namespace detail::dist

/// Returns once every peer has called it.
inline void barrier(Cal& cal) { detail::dist::Collective(cal, "barrier").run_to_end(); }

/// The event is done once every peer has called it.
inline Event barrier(Cal& cal, Nonblocking) {
  return detail::dist::Collective::start(
      std::make_unique<detail::dist::Collective>(cal, detail::dist::Word("barrier")));
}

/// Runs local work, such as reading a file, on every peer. If it throws on any, the error of the
/// lowest such peer is thrown on all.
template <class Work>
void collectively(Cal& cal, Work&& work) {
  detail::dist::Collective collective(cal, "collectively");
  collective.attempt(work);
  collective.run_to_end();
}

}  // namespace weft::inline WEFT_TARGET
