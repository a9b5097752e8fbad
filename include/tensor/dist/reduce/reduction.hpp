#pragma once

#include <tensor/dist/reduce/long_reduction.hpp>

#include <algorithm>
#include <span>

namespace weft::detail::dist {

/// `all_reduce`, `reduce_to` or `reduce_scatter` of one or more results. Small ones ride in the
/// opening exchange: a ballot lists subtrees from left to right, each with the states of all those
/// jobs, and siblings are merged where they meet.
class Reduction final : public LongReduction {
 public:
  Reduction(const Group& group, const Call& call) : LongReduction(group, call) {}

  void bind(std::span<ReductionJob> jobs) { jobs_ = jobs; }

  Routine run() override {
    attempt([&] { learn_own_shapes(); });
    if (placement_.has_idle_peer) {
      attempt([&] { ballot_ = shapes_ballot(); });
      co_await exchange(ballot_);
      MessageReader in(ballot_, body_offset);
      for (ReductionJob& job : jobs_) {
        if (group_.hosted().empty()) job.shape = workspace.make<Box>(in.get<Box>()).shape();
      }
    }
    shapes_known_ = true;
    attempt([&] {
      open_outputs();
      write_states();
    });
    merging_ = true;
    co_await exchange(ballot_);
    merging_ = false;
    bool may_throw = false;
    for (ReductionJob& job : jobs_) {
      may_throw |= job.rides() && job.combiner->traits.may_throw;
      if (!job.rides()) co_await reduce_in_rounds(job);
    }
    if (may_throw) {
      attempt([&] { finish_riders(); });
      co_await check();
    } else {
      finish_riders();
    }
    write_riders();
  }

 private:
  /// Below this, sending everything log P times costs less than the rounds of a long reduction.
  static constexpr Index most_riding_bytes = 16 << 10;

  void describe(Terms& terms) const override {
    TensorCollective::describe(terms);
    for (const ReductionJob& job : jobs_) {
      terms.add(", ", job.combiner->traits.name);
      describe_type(terms, job.operand.type);
      terms.add(", into ", job.combiner->traits.result_name);
      if (job.combiner->traits.inputs > 1) terms.add(", inputs ", job.combiner->traits.inputs);
      terms.add(", state size ", job.combiner->traits.state_bytes);
      if (shapes_known_) terms.add_shape(job.shape);
    }
  }

  /// The user's own reducer may refer to what is gone, so the peers get an error instead.
  void abandon() override {
    TensorCollective::abandon();
    for (const ReductionJob& job : jobs_) {
      if (!job.combiner->traits.may_throw) continue;
      attempt([&] {
        fail<CommError>(name(), ": peer ", cal_.rank(), " abandoned it by an exception");
      });
    }
  }

  void learn_own_shapes() {
    if (group_.hosted().empty()) return;
    for (ReductionJob& job : jobs_) {
      job.shape = equal_shape(name(), job.operand.plans, group_.member(), group_.hosted());
    }
  }

  /// The host of part 0 tells the shapes to those who host nothing.
  Message shapes_ballot() {
    if (placement_.hosts[0] != cal_.rank()) return new_ballot(0);
    Message ballot = new_ballot(jobs_.size() * sizeof(Box));
    MessageWriter out{ballot.data() + body_offset};
    for (const ReductionJob& job : jobs_) out.put(Box(job.shape));
    return ballot;
  }

  void open_outputs() {
    const Index room = std::min(most_riding_bytes, cal_.chunk_bytes());
    for (ReductionJob& job : jobs_) {
      check_shape(name(), job.shape, 8 * job.combiner->traits.state_bytes);
      job.size = product(job.shape);
      const Index bytes = job.combiner->bytes(job.size);
      if (!call_.axis &&
          (job.size <= 8 || (bytes <= room && bytes * forest_.most_on_a_peer <= room))) {
        job.place = std::exchange(riding_bytes_, riding_bytes_ + bytes);
      }
      for (int slot = 0; slot < job.writer.slots() && gets_result(cal_.rank()); ++slot) {
        if (!call_.axis) job.writer.open(name(), slot, job.shape);
        if (call_.axis) job.writer.open(name(), slot, block(job, group_.hosted()[slot]).shape());
      }
    }
    for (ReductionJob& job : jobs_) {
      for (const ReductionJob& reader : jobs_) {
        if (job.rides() || reader.rides()) continue;
        job.writer.protect(reader.operand, &reader == &job && !call_.axis);
      }
    }
  }

  Index entry_bytes() const { return Index{sizeof(Subtree)} + riding_bytes_; }

  void write_states() {
    ballot_ = new_ballot(riding_bytes_ == 0 ? 0 : forest_.own.size() * entry_bytes());
    if (riding_bytes_ == 0) return;
    MessageWriter out{ballot_.data() + body_offset};
    for (const Forest::OwnTree& tree : forest_.own) {
      out.put(tree.leaves);
      std::byte* states = out.skip(riding_bytes_);
      for (const ReductionJob& job : jobs_) {
        if (!job.rides() || job.size == 0) continue;
        place_at(states + job.place,
                 merge_slots(job, tree.slots, {0, job.size}, states + job.place),
                 job.size * job.combiner->traits.state_bytes);
      }
    }
  }

  /// Passes on the entries of both ballots in order, and merges those that are siblings. The value
  /// of a node is its entry in the new ballot, or null if these peers do not have all its leaves.
  Message combine(const Message& lower, const Message& upper) override {
    if (!merging_) return Collective::combine(lower, upper);
    Message both = new_ballot(lower.size() + upper.size() - 2 * body_offset);
    MessageWriter out{both.data() + body_offset};
    MessageReader next(lower, body_offset);
    MessageReader other(upper, body_offset);
    const auto head = [&](MessageReader in) {
      return in.more() ? in.get<Subtree>() : Subtree{forest_.leaves};
    };
    const auto is_part = [&](Subtree node) {
      if (head(other).first < head(next).first) std::swap(next, other);
      return head(next).first >= node.first + node.count || head(next).count == node.count;
    };
    const auto pass_on = [&](Index first) -> std::byte* {
      if (head(next).first != first) return nullptr;
      out.put(next.skip(entry_bytes()), entry_bytes());
      return out.at - entry_bytes();
    };
    const auto merge = [&](std::byte* left, std::byte* right) -> std::byte* {
      if (left == nullptr || right == nullptr) return nullptr;
      attempt([&] {
        for (const ReductionJob& job : jobs_) {
          const Index at = Index{sizeof(Subtree)} + job.place;
          if (job.rides()) job.combiner->merge(left + at, left + at, right + at, job.size);
        }
      });
      const auto first = load_element<Subtree>(left);
      MessageWriter{left}.put(
          Subtree{first.first, first.count + load_element<Subtree>(right).count});
      out.at = right;
      return left;
    };
    merge_tree({0, forest_.leaves}, pass_on, merge, is_part);
    both.shorten(out.at - both.data());
    return both;
  }

  void finish_riders() {
    results_ = workspace.array<const std::byte*>(jobs_.size());
    for (std::size_t i = 0; i < jobs_.size() && gets_result(cal_.rank()); ++i) {
      const ReductionJob& job = jobs_[i];
      if (!job.rides() || job.size == 0) continue;
      const std::byte* states = ballot_.data() + body_offset + sizeof(Subtree) + job.place;
      results_[i] =
          job.combiner->finish(workspace.take(job.size * job.combiner->traits.result->size), states,
                               job.size, placement_.parts());
    }
  }

  void write_riders() const {
    for (std::size_t i = 0; i < jobs_.size() && gets_result(cal_.rank()); ++i) {
      const ReductionJob& job = jobs_[i];
      if (job.rides()) job.writer.write({0, job.size}, *job.combiner->traits.result, results_[i]);
      job.writer.commit();
    }
  }

  std::span<ReductionJob> jobs_;
  Message ballot_;
  Index riding_bytes_ = 0;
  std::span<const std::byte*> results_;
  bool shapes_known_ = false;
  bool merging_ = false;
};

}  // namespace weft::detail::dist
