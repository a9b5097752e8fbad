#pragma once

#include <tensor/dist/reduce/combiner.hpp>
#include <tensor/dist/transfer/group.hpp>

#include <algorithm>
#include <span>
#include <vector>

namespace weft::inline WEFT_TARGET::detail::dist {

/// One of the results that a reduction computes.
struct ReductionJob {
  Contribution operand;
  const Combiner* combiner;
  Writer writer;
  std::span<const Index> shape{};
  Index size = 0;
  /// Where its states lie among those that ride in the opening exchange, or -1 if they do not.
  Index place = -1;
  const std::byte* results = nullptr;

  bool rides() const { return place >= 0; }
};

/// Reduces a job of any size in bounded memory. Each peer owns a share of the elements. In each
/// round it gets the others' states for a stretch of that share, merges them, and hands on the
/// result. A call with an axis is a `reduce_scatter`, whose shares are the blocks that each peer
/// hosts.
class LongReduction : public TensorCollective {
 public:
  using TensorCollective::TensorCollective;

 protected:
  bool gets_result(int peer) const { return !call_.root || peer == placement_.hosts[*call_.root]; }

  const std::byte* merge_slots(const ReductionJob& job, Subtree slots, const Stretch& stretch,
                               std::byte* into, Scratch& scratch) const {
    return job.combiner->merge_slots(job.operand.plans, group_.hosted(), slots, stretch, into,
                                     scratch);
  }

  /// The same, but always in `to`.
  void put_states(const ReductionJob& job, Subtree slots, const Stretch& stretch, std::byte* to,
                  Scratch& scratch, bool staged = false) const {
    const Combiner& combiner = *job.combiner;
    const Scratch::Scope scope(scratch);
    // States that an operand lends have no padding.
    const Index size = combiner.traits.starts_as_is ? stretch.count * combiner.traits.state_bytes
                                                    : combiner.bytes(stretch.count);
    place_at(to, merge_slots(job, slots, stretch, room_for(to, size, staged, scratch), scratch),
             size);
  }

  Box block(const ReductionJob& job, int part) const {
    const Interval run = block_of(job.shape[*call_.axis], placement_.parts(), part);
    return Box(job.shape).clipped(*call_.axis, run.begin, run.end);
  }

  Routine reduce_in_rounds(ReductionJob& job) {
    const int rank = cal_.rank();
    const int peers = cal_.size();
    const Index rounds = assign_if_alone(job) ? 0 : divide(job);
    work_ = work_of(job.operand.plans);
    inbox_.resize(peers);
    for (round_ = 0; round_ < rounds; ++round_) {
      if (round_ > 0 && round_ % tuning::rounds_between_checks == 0) co_await check();
      for (int step = 1; step < peers; ++step) send_states(job, (rank + step) % peers);
      if (stretch_of(rank).count > 0) {
        for (int peer = 0; peer < peers; ++peer) {
          if (peer == rank || forest_.trees_of_peer[peer] == 0) continue;
          inbox_[peer] = std::move(co_await NextMessage(cal_, peer));
        }
        finish_own_stretch(job);
      }
      for (int step = 1; step < peers && !call_.axis && gets_result(rank); ++step) {
        const int owner = (rank + peers - step) % peers;
        if (stretch_of(owner).count > 0) write(job, owner, co_await NextMessage(cal_, owner));
      }
    }
    // In an all-reduce a failure reaches everyone as an empty result, unless it comes in writing.
    const bool all_know = peers > 1 && !call_.axis && !call_.root && !any_may_fail_late();
    if (all_know && !has_empty_result_) {
      co_await Flushed{cal_};
    } else {
      co_await check();
    }
  }

  const Forest& forest_ = call_.unordered ? placement_.by_peer : placement_.by_part;

 private:
  /// The only part of all is its own result, and needs no chunks; false in any other case.
  bool assign_if_alone(const ReductionJob& job) {
    const Combiner::Traits& traits = job.combiner->traits;
    if (cal_.size() > 1 || placement_.parts() > 1 || call_.axis || !traits.starts_as_is ||
        !traits.finishes_as_is)
      return false;
    std::byte* const results = job.writer.place_of({0, job.size});
    if (results != nullptr)
      attempt([&] { put_states(job, {0, 1}, {0, job.size}, results, workspace); });
    return results != nullptr;
  }

  /// Sets the shares and the length of a stretch, and returns the number of rounds.
  Index divide(const ReductionJob& job) {
    strip_ = {};
    shares_.clear();
    Index longest = 0;
    for (int peer = 0; peer < cal_.size(); ++peer) {
      shares_.push_back(call_.axis ? add_blocks(job, peer) : block_of(job.size, cal_.size(), peer));
      longest = std::max(longest, shares_.back().size());
    }
    const Combiner::Traits& traits = job.combiner->traits;
    const bool is_long_on_network = cal_.has_usual_chunks() &&
                                    cal_.chunk_bytes() == tuning::network_chunk_bytes &&
                                    longest * traits.state_bytes >= tuning::long_network_share;
    const Index chunk = std::max(chunk_bytes_for(longest * traits.state_bytes),
                                 is_long_on_network ? tuning::long_network_chunk_bytes : 0);
    const Index spread =
        std::max<Index>(cal_.size(), tuning::chunks_per_round) * forest_.most_on_a_peer;
    // A peer with 64 subtrees sends 64 states for each element, so its stretches are shorter. Below
    // 4 KiB the calls would outweigh the work.
    const Index bytes = std::max(chunk * tuning::chunks_per_round / spread, chunk / 32);
    step_ = std::max<Index>(1, bytes / std::max(traits.state_bytes, traits.result->size));
    if (step_ > 64) step_ -= step_ % 64;
    return ceil_div(longest, step_);
  }

  Interval add_blocks(const ReductionJob& job, int peer) {
    const Index begin = strip_.size();
    for (const int part : placement_.parts_of_peer[peer]) {
      const Box box = block(job, part);
      strip_.add({box, 0, placement_.slots[part], *call_.axis, -box.offset[*call_.axis]});
    }
    return {begin, strip_.size()};
  }

  Stretch stretch_of(int peer) const {
    const Index first = shares_[peer].begin + round_ * step_;
    return {first, std::clamp<Index>(shares_[peer].end - first, 0, step_),
            call_.axis ? &strip_ : nullptr};
  }

  /// `in_pieces` for a stretch of states. Each piece is an array of states of its own, and these
  /// lie end to end.
  void in_pieces_of(const ReductionJob& job, const Stretch& stretch,
                    FunctionRef<void(const Stretch&, Index, Scratch&)> task) {
    in_pieces(stretch, job.combiner->traits.state_bytes, work_, task);
  }

  void send_states(const ReductionJob& job, int owner) {
    const Stretch stretch = stretch_of(owner);
    if (stretch.count == 0 || forest_.own.empty()) return;
    const Index bytes = job.combiner->bytes(stretch.count);
    // Between two peers this message comes back holding the results, so this core is the last to
    // read its memory, and can write it next time without staging.
    const bool returns = cal_.size() == 2 && !call_.axis && !call_.root &&
                         forest_.own.size() == 1 && job.combiner->traits.finishes_as_is;
    const auto fill = [&](std::byte* chunk) {
      in_pieces_of(job, stretch, [&](const Stretch& piece, Index at, Scratch& scratch) {
        for (std::byte* to = chunk + job.combiner->bytes(at); const auto& tree : forest_.own)
          put_states(job, tree.slots, piece, std::exchange(to, to + bytes), scratch, !returns);
      });
    };
    cal_.send(owner, Channel::collectives, make_chunk(std::ssize(forest_.own) * bytes, fill));
  }

  /// Writes the results of a stretch, from the states that have come and our own.
  void finish_into(std::byte* results, const ReductionJob& job, const Stretch& stretch,
                   bool staged) {
    const Combiner& combiner = *job.combiner;
    const Index size = combiner.traits.result->size;
    in_pieces_of(job, stretch, [&](const Stretch& piece, Index at, Scratch& scratch) {
      std::byte* const to = results + at * size;
      std::byte* const room = room_for(to, piece.count * size, staged, scratch);
      const std::byte* states = merge_trees(
          job, stretch, piece,
          combiner.traits.finishes_as_is ? room : scratch.take(combiner.bytes(piece.count)),
          scratch);
      place_at(to, combiner.finish(room, states, piece.count, placement_.parts()),
               piece.count * size);
    });
  }

  /// Merges the states that have come with our own. If anyone has failed, what is handed on is
  /// empty.
  void finish_own_stretch(const ReductionJob& job) {
    const Combiner::Traits& traits = job.combiner->traits;
    const Stretch stretch = stretch_of(cal_.rank());
    const Index bytes = stretch.count * traits.result->size;
    const auto has_come = [](const Message& states) { return static_cast<bool>(states); };
    const auto is_failure = [](const Message& states) { return states && states.size() == 0; };
    const auto came = std::find_if(inbox_.begin(), inbox_.end(), has_come);
    if (std::any_of(came, inbox_.end(), is_failure)) {
      hand_on(job, Message(0));
    } else if (came != inbox_.end() && traits.finishes_as_is) {
      // The results go back in a message that came. In shared memory its cache lines then move
      // between the cores once each way; writing lines that another core has read is far slower.
      attempt([&] { finish_into(came->data(), job, stretch, false); });
      came->shorten(failed() ? 0 : bytes);
      hand_on(job, *came);
    } else if (cal_.size() == 1 && job.writer.place_of(stretch) != nullptr) {
      attempt([&] { finish_into(job.writer.place_of(stretch), job, stretch, false); });
    } else {
      const auto fill = [&](std::byte* to) { finish_into(to, job, stretch, cal_.size() > 1); };
      hand_on(job, make_chunk(bytes, fill));
    }
    for (Message& states : inbox_) states = {};
  }

  /// The states of all parts for a piece of a stretch, from those of the trees: our own, and those
  /// in the inbox.
  const std::byte* merge_trees(const ReductionJob& job, const Stretch& stretch,
                               const Stretch& piece, std::byte* into, Scratch& scratch) const {
    const Combiner& combiner = *job.combiner;
    const Forest::Tree* next = forest_.trees.data();
    const auto states_of = [&](Index /*first*/, std::byte* room) -> const std::byte* {
      const Forest::Tree& tree = *next++;
      if (tree.host == cal_.rank())
        return merge_slots(job, forest_.own[tree.position].slots, piece, room, scratch);
      return inbox_[tree.host].data() + tree.position * combiner.bytes(stretch.count) +
             combiner.bytes(piece.first - stretch.first);
    };
    return combiner.merge_parts({0, forest_.leaves}, piece.count,
                                scratch.take(combiner.bytes(piece.count)), into, scratch, states_of,
                                [&](Subtree node) { return next->leaves.count == node.count; });
  }

  void hand_on(const ReductionJob& job, const Message& results) {
    for (int step = 1; step < cal_.size() && !call_.axis; ++step) {
      const int peer = (cal_.rank() + step) % cal_.size();
      if (gets_result(peer)) cal_.send(peer, Channel::collectives, results);
    }
    if (gets_result(cal_.rank())) write(job, cal_.rank(), results);
  }

  void write(const ReductionJob& job, int owner, const Message& results) {
    has_empty_result_ |= results.size() == 0;
    write_chunk(job.writer, stretch_of(owner), *job.combiner->traits.result, results, job.size);
  }

  Strip strip_;
  std::vector<Interval> shares_;
  double work_ = 0;
  Index step_ = 0;
  Index round_ = 0;
  std::vector<Message> inbox_;
  bool has_empty_result_ = false;
};

}  // namespace weft::inline WEFT_TARGET::detail::dist
