#pragma once

#include <tensor/dist/reduce/long_reduction.hpp>

#include <algorithm>
#include <cstring>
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
      read_shapes();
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
      job.shape = equal_shape(name(), job.operand.parts, group_.member(), group_.hosted());
    }
  }

  /// The host of part 0 tells the shapes to those who host nothing.
  Message shapes_ballot() {
    if (placement_.hosts[0] != cal_.rank()) return new_ballot(0);
    std::size_t bytes = 0;
    for (const ReductionJob& job : jobs_) bytes += job.shape.size_bytes();
    Message ballot = new_ballot(bytes);
    MessageWriter out{ballot.data() + body_offset};
    for (const ReductionJob& job : jobs_) out.put(job.shape.data(), job.shape.size_bytes());
    return ballot;
  }

  void read_shapes() {
    if (!group_.hosted().empty()) return;
    MessageReader in(ballot_, body_offset);
    for (ReductionJob& job : jobs_) {
      const std::span<Index> shape = workspace.array<Index>(job.operand.type.rank);
      for (Index& extent : shape) extent = in.get<Index>();
      job.shape = shape;
    }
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
        folder(job, {0, job.size}).fold_into(tree.slots, states + job.place);
      }
    }
  }

  static Subtree subtree_at(const std::byte* entry) {
    Subtree subtree;
    std::memcpy(&subtree, entry, sizeof subtree);
    return subtree;
  }

  Message combine(const Message& lower, const Message& upper) override {
    return merging_ ? merge_ballots(lower, upper) : Collective::combine(lower, upper);
  }

  /// The new ballot grows as a stack, whose top is merged into the entry below if they are
  /// siblings.
  Message merge_ballots(const Message& lower, const Message& upper) {
    Message both = new_ballot(lower.size() + upper.size() - 2 * body_offset);
    std::byte* const bottom = both.data() + body_offset;
    std::byte* end = bottom;
    MessageReader a(lower, body_offset);
    MessageReader b(upper, body_offset);
    while (a.more() || b.more()) {
      const bool a_first =
          !b.more() || (a.more() && subtree_at(a.at).first < subtree_at(b.at).first);
      const std::byte* top = (a_first ? a : b).skip(entry_bytes());
      while (end != bottom && merge_if_siblings(end - entry_bytes(), top))
        top = end -= entry_bytes();
      if (top != end) std::memcpy(end, top, entry_bytes());
      end += entry_bytes();
    }
    both.shorten(end - both.data());
    return both;
  }

  bool merge_if_siblings(std::byte* left, const std::byte* right) {
    Subtree parent = subtree_at(left);
    if (!parent.is_left_sibling_of(subtree_at(right), forest_.leaves)) return false;
    parent.count += subtree_at(right).count;
    MessageWriter{left}.put(parent);
    attempt([&] {
      for (const ReductionJob& job : jobs_) {
        if (!job.rides()) continue;
        const Index at = Index{sizeof(Subtree)} + job.place;
        job.combiner->merge(left + at, left + at, right + at, job.size);
      }
    });
    return true;
  }

  void finish_riders() {
    results_ = workspace.array<const std::byte*>(jobs_.size());
    for (std::size_t i = 0; i < jobs_.size() && gets_result(cal_.rank()); ++i) {
      const ReductionJob& job = jobs_[i];
      if (!job.rides() || job.size == 0) continue;
      const std::byte* states = ballot_.data() + body_offset + sizeof(Subtree) + job.place;
      results_[i] = job.combiner->results_of(states, job.size, placement_.parts(), workspace);
    }
  }

  void write_riders() const {
    for (std::size_t i = 0; i < jobs_.size() && gets_result(cal_.rank()); ++i) {
      if (jobs_[i].rides() && jobs_[i].size > 0) jobs_[i].writer.write_whole(0, results_[i]);
      jobs_[i].writer.commit();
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
