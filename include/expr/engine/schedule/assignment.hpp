#pragma once

#include <expr/engine/schedule/destinations.hpp>
#include <expr/engine/schedule/schedule.hpp>

#include <cmath>

namespace weft::inline WEFT_TARGET::detail {

/// Several sources as one plan, whose shape is the leading axes that they have in common. Filling a
/// box writes those rows of each to its target, so that what they share is read from memory once.
class JointPlan final : public Plan {
 public:
  JointPlan(std::span<Plan* const> sources, std::span<Plan* const> targets, Scratch& scratch)
      : Plan(common_axes(sources), erased_position),
        sources_(sources),
        targets_(targets),
        waits_(scratch.array<bool>(sources.size())) {
    for (Plan* source : sources) {
      adopt(*source, rank());
      row_ = std::max(row_, source->size() / size());
    }
  }

  /// Finds the results that must wait until all of a block is computed, because their target is
  /// still to be read: the first in `together(u, v) = zip(v, u)`, but none in `zip(u + v, 2 * v)`.
  void find_waiting() {
    std::fill(waits_.begin(), waits_.end(), false);
    for (const int reader : Below(sources_.size())) {
      Plan& source = *sources_[reader];
      for_each_leaf(source, source.rank(), [&](Plan& leaf, int shared) {
        if (leaf.role() != Role::memory) return;
        for (const int i : Below(shared == source.rank() ? reader : reader + 1)) {
          waits_[i] |= static_cast<MemoryPlan&>(leaf).same_as(*targets_[i]);
        }
      });
    }
  }

  void fill(const Box& box, const Strided& /*unused*/, Scratch& scratch) const override {
    Dims grain{};
    prefer(grain);
    const Tiling blocks(box, tile_extents(box, grain, ceil_div(tuning::input_box, row_)));
    for (Index i = 0; i < blocks.size(); ++i) write(blocks[i], scratch);
  }

 private:
  static std::span<const Index> common_axes(std::span<Plan* const> plans) {
    std::span<const Index> common = plans[0]->shape();
    for (const Plan* plan : plans) {
      const auto own = plan->shape();
      common = {common.begin(),
                std::mismatch(common.begin(), common.end(), own.begin(), own.end()).first};
    }
    return common;
  }

  void write(const Box& rows, Scratch& scratch) const {
    const Scratch::Scope scope(scratch);
    const auto waiting = scratch.array<const Plan*>(sources_.size());
    for (const int i : Below(sources_.size())) {
      const Plan& source = *sources_[i];
      const Box box = source.whole().within(rows);
      waiting[i] = targets_[i];
      if (waits_[i]) {
        waiting[i] = &scratch.keep(
            [&] { return window_on(source, box, scratch.take(source.element(), box)); });
      }
      transfer_in_tasks(source, *waiting[i], box, true, scratch);
    }
    for (const int i : Below(sources_.size())) {
      if (!waits_[i]) continue;
      transfer_in_tasks(*waiting[i], *targets_[i], targets_[i]->whole().within(rows), true,
                        scratch);
    }
  }

  std::span<Plan*const> sources_, targets_;
  std::span<bool> waits_;
  /// The most elements that a source has for one index of the common axes.
  Index row_ = 1;
};

/// How an assignment stays right when a source reads what a destination writes.
enum class Remedy { none, copy_operands, temporary };

/// Assigns each of some sources to a destination of its shape, which is not empty. The result is
/// what it would be if all the sources were evaluated first. Without `Several` there is one
/// source, and the file is spared compiling what only several need.
template <bool Several = false>
class Assignment {
 public:
  Assignment(std::span<Plan* const> destinations, std::span<Plan* const> sources, Scratch& scratch)
      : destinations_(destinations),
        scratch_(scratch),
        targets_(scratch.array<Plan*>(destinations.size())),
        joint_(Several ? &scratch.make<JointPlan>(sources, targets_, scratch) : nullptr),
        schedule_(Several ? *joint_ : *sources[0], scratch,
                  destinations[0]->role() == Plan::Role::memory),
        written_(destinations, scratch) {
    if (Several && written_.repeats() && written_.share_a_byte(scratch)) {
      fail<Error>("together: the destinations overlap");
    }
    schedule_.decide(true);
    // A stage that is computed up front has finished reading before anything is written.
    if (choose_remedy()) {
      schedule_.decide(false);
      choose_remedy();
    }
    // A plan may read back what it has written, as a tiling does.
    if (schedule_.root().role() != Plan::Role::memory && written_.repeats()) {
      remedy_ = Remedy::temporary;
    }
  }

  Remedy remedy() const { return remedy_; }
  const Schedule& schedule() const { return schedule_; }

  void run() {
    schedule_.compute_up_front();
    if (remedy_ == Remedy::copy_operands) copy_operands();
    const bool indirect = remedy_ == Remedy::temporary;
    for (const int i : Below(targets_.size())) {
      targets_[i] = indirect ? &room_like(*destinations_[i], scratch_) : destinations_[i];
    }
    // Threads could tear an element that they both write.
    const bool threaded = !written_.repeats();
    const Plan& root = schedule_.root();
    if constexpr (Several) {
      joint_->find_waiting();
      schedule_.write(MemoryPlan(root.shape(), {position_address(0), &erased_position}),
                      root.whole());
    } else {
      schedule_.write(*targets_[0], root.whole(), indirect || threaded);
    }
    for (const int i : Below(indirect ? targets_.size() : 0)) {
      transfer_in_tasks(*targets_[i], *destinations_[i], targets_[i]->whole(), threaded, scratch_);
    }
  }

 private:
  /// Chooses the remedy that copies less. Returns whether a blockwise stage has a hazard.
  [[gnu::noinline]] bool choose_remedy() {
    double endangered = 0, results = 0;
    bool in_a_stage = false;
    schedule_.for_each_read([&](const MemoryPlan& memory, bool in_step, bool in_stage) {
      if (!written_.endanger(memory, in_step)) return;
      endangered += memory.is_pinned ? HUGE_VAL : static_cast<double>(memory.size());
      in_a_stage |= in_stage;
    });
    for (const Plan* destination : destinations_)
      results += static_cast<double>(destination->size());
    remedy_ = endangered == 0        ? Remedy::none
              : endangered < results ? Remedy::copy_operands
                                     : Remedy::temporary;
    return in_a_stage;
  }

  void copy_operands() {
    schedule_.for_each_read([&](MemoryPlan& memory, bool in_step, bool /*in_stage*/) {
      if (!written_.endanger(memory, in_step)) return;
      const MemoryPlan& snapshot = room_like(memory, scratch_);
      transfer_in_tasks(memory, snapshot, memory.whole(), true, scratch_);
      memory.memory = snapshot.memory;
    });
  }

  std::span<Plan* const> destinations_;
  Scratch& scratch_;
  /// Where the sources are written: the destinations, or their temporaries.
  std::span<Plan*> targets_;
  JointPlan* joint_;
  Schedule schedule_;
  Destinations written_;
  Remedy remedy_ = Remedy::none;
};

}  // namespace weft::inline WEFT_TARGET::detail
