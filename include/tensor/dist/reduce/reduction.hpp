#pragma once

#include <tensor/dist/cal/subtree_lists.hpp>
#include <tensor/dist/reduce/long_reduction.hpp>

#include <algorithm>
#include <span>

namespace weft::inline WEFT_TARGET::detail::dist {

/// `all_reduce`, `reduce_to` or `reduce_scatter` of one or more results. Small ones ride in the
/// opening exchange: a ballot lists subtrees from left to right, each with the states of all those
/// jobs, and siblings are merged where they meet.
class Reduction final : public LongReduction {
 public:
  using LongReduction::LongReduction;

  void bind(std::span<ReductionJob> jobs) {
    jobs_ = jobs;
    if (group_.hosted().empty()) return;
    for (ReductionJob& job : jobs_)
      job.shape = equal_shape(name(), job.operand.plans, group_.member(), group_.hosted());
  }

  Routine run() override {
    if (placement_.by_peer.leaves < cal_.size()) {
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
    for (const ReductionJob& job : jobs_) {
      if (job.results != nullptr)
        job.writer.write({0, job.size}, *job.combiner->traits.result, job.results, workspace);
      job.writer.commit();
    }
  }

 private:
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

  /// The host of part 0 tells the shapes to those who host nothing.
  Message shapes_ballot() {
    if (placement_.hosts[0] != cal_.rank()) return new_ballot(0);
    Message ballot = new_ballot(jobs_.size() * sizeof(Box));
    MessageWriter out{ballot.data() + body_offset};
    for (const ReductionJob& job : jobs_) out.put(Box(job.shape));
    return ballot;
  }

  void open_outputs() {
    const Index room = std::min(tuning::riding_states_bytes, cal_.chunk_bytes());
    for (ReductionJob& job : jobs_) {
      check_shape(name(), job.shape, 8 * job.combiner->traits.state_bytes);
      job.size = product(job.shape);
      const Index bytes = job.combiner->bytes(job.size);
      if (!call_.axis && (job.size <= tuning::riding_states ||
                          (bytes <= room && bytes * forest_.most_on_a_peer <= room))) {
        job.place = std::exchange(riding_bytes_, riding_bytes_ + bytes);
      }
      for (int slot = 0; slot < job.writer.slots() && gets_result(cal_.rank()); ++slot) {
        job.writer.open(name(), slot,
                        call_.axis ? block(job, group_.hosted()[slot]).shape() : job.shape);
      }
    }
    // A lone peer merges straight into the output, before it has read all of its parts.
    const bool in_step = !call_.axis && (cal_.size() > 1 || placement_.parts() == 1);
    for (ReductionJob& job : jobs_) {
      for (const ReductionJob& reader : jobs_) {
        if (job.rides() || reader.rides()) continue;
        job.writer.protect(reader.operand, &reader == &job && in_step);
      }
      // A copy to dense memory cannot fail.
      if (!job.rides() && !call_.axis && !call_.root)
        may_fail_late_ |= job.writer.place_of({0, job.size}) == nullptr;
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
        if (job.rides() && job.size > 0)
          put_states(job, tree.slots, {0, job.size}, states + job.place, workspace);
      }
    }
  }

  Message combine(const Message& lower, const Message& upper) override {
    if (!merging_) return Collective::combine(lower, upper);
    const auto merge = [&](Subtree /*both*/, std::byte* left, const std::byte* right) {
      attempt([&] {
        for (const ReductionJob& job : jobs_) {
          if (job.rides())
            job.combiner->merge(left + job.place, left + job.place, right + job.place, job.size);
        }
      });
    };
    Message both = new_ballot(lower.size() + upper.size() - 2 * body_offset);
    both.shorten(body_offset + join_subtrees(both.data() + body_offset,
                                             MessageReader(lower, body_offset),
                                             MessageReader(upper, body_offset), entry_bytes(),
                                             forest_.leaves, forest_.leaves, merge));
    return both;
  }

  void finish_riders() {
    for (ReductionJob& job : jobs_) {
      if (!job.rides() || job.size == 0 || !gets_result(cal_.rank())) continue;
      const std::byte* states = ballot_.data() + body_offset + sizeof(Subtree) + job.place;
      std::byte* room = workspace.take(job.size * job.combiner->traits.result->size);
      job.results = job.combiner->finish(room, states, job.size, placement_.parts());
    }
  }

  std::span<ReductionJob> jobs_;
  Index riding_bytes_ = 0;
  bool shapes_known_ = false;
  bool merging_ = false;
};

}  // namespace weft::inline WEFT_TARGET::detail::dist
