#pragma once

#include <expr/engine/schedule/destinations.hpp>
#include <expr/engine/schedule/schedule.hpp>
#include <tensor/dist/global/fetch.hpp>

#include <optional>
#include <set>

namespace weft::inline WEFT_TARGET::detail::global {

/// An assignment in which the holder of each part of the destination computes it.
class OwnersAssignment {
 public:
  /// `schedule` is decided, and any stage in it that reads a cut array is its root or is one of
  /// `stages`, which are blockwise. If there is such a stage, the work is done in `blocks`.
  OwnersAssignment(Peers& peers, Plan& destination, Schedule& schedule,
                   std::span<Stage* const> stages, const std::optional<Grid>& blocks)
      : peers_(peers),
        destination_(destination),
        schedule_(schedule),
        stages_(stages),
        blocks_(blocks),
        fetch_(peers) {
    open_parts(destination, PartPlan::Mode::quick);
    open_parts(schedule.root(), blocks ? PartPlan::Mode::steady : PartPlan::Mode::quick);
    if (blocks) row_axes_ = schedule.keep_to_rows();
  }

  void fetch() {
    // A lone peer has nothing to find out.
    if (peers_.cal.size() == 1 && !blocks_ && peers_.log == nullptr && destination_.size() > 0)
      return tasks_.push_back(destination_.whole());
    const PartPlan* part = PartPlan::of(destination_);
    if (!blocks_ && part != nullptr && part->is_plain() &&
        lies_with(schedule_.root(), part->array)) {
      for (const Slab& slab : part->array.slabs) tasks_.push_back(slab.box);
    } else {
      divide(destination_.whole());
    }
    fetch_.run();
  }

  void compute() {
    Scratch& scratch = peers_.scratch;
    PartPlan* const part = PartPlan::of(destination_);
    Plan* const destination = part != nullptr ? &part->image : &destination_;
    Destinations written({&destination, 1}, scratch);
    bool waits = written.repeats();
    schedule_.for_each_read([&](const MemoryPlan& memory, bool in_step, bool /*in_stage*/) {
      waits |= written.endanger(memory, in_step);
    });
    if (peers_.log != nullptr)
      return void(*peers_.log += waits ? "goes through a temporary, for overlap\n" : "");
    schedule_.compute_up_front();
    // What others need has been sent, so only this peer's own reads are in danger.
    std::vector<std::pair<Box, Strided>> waiting;
    for (const Box& task : tasks_) {
      const auto in_own = [&](const Box& box) { return holds(box, task); };
      if (!waits && (!blocks_ || std::ranges::any_of(own_, in_own))) {
        schedule_.write(destination_, task);
        continue;
      }
      const Strided memory =
          waiting.emplace_back(task, scratch.take(destination_.element(), task)).second;
      schedule_.write(window_on(destination_, task, memory), task);
    }
    for (const auto& [task, memory] : waiting) {
      const MemoryPlan values = window_on(destination_, task, memory);
      if (!blocks_) transfer_in_tasks(values, destination_, task, !written.repeats(), scratch);
      for (const Box& box : own_) {
        if (meet(box, task))
          transfer_in_tasks(values, destination_, task.within(box), true, scratch);
      }
    }
  }

 private:
  /// Cuts `box` until each part has one holder, but only where this peer writes or is read. So a
  /// stencil on P peers takes each of them about log P steps.
  void divide(const Box& box) {
    const auto writes = [&](const Box& part, Plan::Request visit) {
      reach(destination_, part, visit);
    };
    const auto reads = [&](const Box& part, Plan::Request visit) {
      reach(schedule_.root(), part, visit);
      Box rows = part;
      rows.rank = std::min(rows.rank, row_axes_);
      for (const Stage* stage : stages_) reach(stage->body, stage->whole().within(rows), visit);
    };
    const Holders writers(writes, box);
    if (!writers.alone) {
      if (!writers.include_this_peer &&
          !Holders(reads, blocks_ ? blocks_->elements_of(blocks_->cells_of(box)) : box)
               .include_this_peer)
        return;
      const Loan seam = destination_.lends(box);
      divide(seam.before(box));
      return divide(seam.after(box));
    }
    const auto add = [&](const Box& task) {
      fetch_.add(reads, task, writers.main);
      if (writers.include_this_peer) tasks_.push_back(task);
    };
    if (!blocks_) return add(box);
    if (writers.include_this_peer) own_.push_back(box);
    // A block that two peers share is computed by both.
    const Tiling cells = each_of(blocks_->cells_of(box));
    for (Index i = 0; i < cells.size(); ++i) {
      if (added_.emplace(writers.main, cells[i].offset).second) add(blocks_->elements_of(cells[i]));
    }
  }

  Peers& peers_;
  Plan& destination_;
  Schedule& schedule_;
  std::span<Stage* const> stages_;
  std::optional<Grid> blocks_;
  int row_axes_ = 0;
  Fetch fetch_;
  /// What this peer computes, and if those are blocks, what it holds.
  std::vector<Box> tasks_, own_;
  std::set<std::pair<int, Dims>> added_;
};

}  // namespace weft::inline WEFT_TARGET::detail::global
