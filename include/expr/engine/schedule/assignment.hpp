#pragma once

#include <expr/engine/schedule/overlap.hpp>
#include <expr/engine/schedule/schedule.hpp>

namespace weft::detail {

/// One assignment between two plans of the same shape, which is not empty. The result is what it
/// would be if the source were evaluated first.
class Assignment {
 public:
  /// How the assignment stays right when the source reads what the destination writes.
  enum class Remedy { none, copy_operands, temporary };

  Assignment(Plan& destination, Plan& source, Scratch& scratch)
      : destination_(destination),
        scratch_(scratch),
        schedule_(source, scratch),
        footprint_(destination, scratch),
        repeats_(footprint_.repeats()) {
    const bool lent = destination.role() == Plan::Role::memory;
    schedule_.decide(true);
    // A stage that is computed up front has finished reading before anything is written.
    if (survey()) {
      schedule_.decide(false);
      survey();
    }
    // A stage cannot be cut at the seams of its destination.
    if (source.role() == Plan::Role::stage && !lent) remedy_ = Remedy::temporary;
    // A plan may read back what it has written, as a tiling does.
    if (source.role() != Plan::Role::memory && repeats_) remedy_ = Remedy::temporary;
  }

  Remedy remedy() const { return remedy_; }
  const Schedule& schedule() const { return schedule_; }

  void run() {
    schedule_.compute_up_front();
    if (remedy_ == Remedy::temporary) {
      const MemoryPlan temporary(destination_.shape(), room_for(destination_));
      schedule_.write(temporary, true);
      return copy_plan(destination_, temporary, !repeats_);
    }
    if (remedy_ == Remedy::copy_operands) {
      schedule_.for_each_read([&](MemoryPlan& memory, bool in_step, bool /*in_stage*/) {
        if (!is_hazard(memory, in_step)) return;
        const MemoryPlan snapshot(memory.shape(), room_for(memory));
        copy_plan(snapshot, memory, true);
        memory.memory = snapshot.memory;
      });
    }
    // What has just been read is in cache already.
    if (in_place_)
      for_each_memory(destination_, [](MemoryPlan& piece) { piece.memory.streamed = false; });
    schedule_.write(destination_, !repeats_);
  }

 private:
  [[gnu::noinline]] bool is_hazard(const MemoryPlan& memory, bool in_step) {
    if (!footprint_.touches(memory)) return false;
    in_place_ = true;
    return !in_step || repeats_ || !same_elements(memory, destination_);
  }

  /// Chooses the remedy that copies less. Returns whether a blockwise stage has a hazard.
  bool survey() {
    double hazardous = 0;
    bool in_a_stage = false;
    schedule_.for_each_read([&](const MemoryPlan& memory, bool in_step, bool in_stage) {
      if (!is_hazard(memory, in_step)) return;
      hazardous += static_cast<double>(memory.size());
      in_a_stage |= in_stage;
    });
    remedy_ = hazardous == 0                                         ? Remedy::none
              : hazardous < static_cast<double>(destination_.size()) ? Remedy::copy_operands
                                                                     : Remedy::temporary;
    return in_a_stage;
  }

  /// Dense memory for a plan, with its axes in the order of the plan's own memory if it has any.
  [[gnu::noinline]] Strided room_for(const Plan& plan) {
    Strided room = scratch_.take(plan.element(), plan.whole());
    if (plan.role() != Plan::Role::memory) return room;
    const Dims& own = static_cast<const MemoryPlan&>(plan).memory.stride;
    const auto order = [&](int axis) { return std::pair(magnitude(own[axis]), -axis); };
    for (const int axis : Below(plan.rank())) {
      room.stride[axis] = plan.element().size;
      for (const int other : Below(plan.rank())) {
        if (order(other) < order(axis)) room.stride[axis] *= plan.shape()[other];
      }
    }
    return room;
  }

  [[gnu::noinline]] void copy_plan(const Plan& to, const MemoryPlan& from, bool threaded) {
    MemoryPlan source(from.shape(), from.memory);
    Schedule(source, scratch_).write(to, threaded);
  }

  Plan& destination_;
  Scratch& scratch_;
  Schedule schedule_;
  Footprint footprint_;
  bool repeats_;
  bool in_place_ = false;
  Remedy remedy_ = Remedy::none;
};

/// Computes every stage of `plan` into `scratch`. After that any thread may ask it for any box,
/// with a scratch of its own: the way in for sinks, files and whatever else is not an assignment.
[[gnu::noinline]] inline Plan& prepared(Plan& plan, Scratch& scratch) {
  Schedule schedule(plan, scratch);
  schedule.decide(false);
  schedule.compute_up_front(true);
  return plan;
}

}  // namespace weft::detail
