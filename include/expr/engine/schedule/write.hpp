#pragma once

#include <expr/engine/plan.hpp>
#include <expr/engine/threads.hpp>

namespace weft::inline WEFT_TARGET::detail {

/// Writes a box of `source` to the same box of `destination`, cutting it until that lends memory.
WEFT_ENGINE void transfer(const Plan& source, const Plan& destination, const Box& box,
                          Scratch& scratch) {
  const Scratch::Scope scope(scratch);
  const Loan loan = destination.lends(box);
  if (loan.granted) return source.fill(box, destination.read(box, scratch), scratch);
  const bool is_splintered = box.size() / loan.parts < tuning::elements_per_call;
  if (is_splintered && !source.skips_elements() && destination.receive(source, box, scratch))
    return;
  transfer(source, destination, loan.before(box), scratch);
  transfer(source, destination, loan.after(box), scratch);
}

/// The same in tiles that fit the cache, on several threads if `threaded` and the work is worth it.
/// Elementwise results do not depend on the tiles, so these may depend on the thread count.
WEFT_ENGINE void transfer_in_tasks(const Plan& source, const Plan& destination, const Box& box,
                                   bool threaded, Scratch& scratch) {
  const double work = threaded ? source.work_in(box) : 0;
  const int threads = threads_for(work);
  if (threads == 1 && box.size() <= tuning::task_box) {
    return transfer(source, destination, box, scratch);
  }
  Dims grain{};
  source.prefer(grain);
  destination.prefer(grain);
  const Index share = box.size() / (threads == 1 ? 1 : tuning::tasks_per_thread * threads);
  const Tiling tasks(box,
                     tile_extents(box, grain, std::clamp<Index>(share, 1, 4 * tuning::task_box)));
  parallel_for(tasks.size(), work, scratch,
               [&](Index i, Scratch& own) { transfer(source, destination, tasks[i], own); });
}

/// A plan with the shape of `like`, of which only `box` exists, at `memory`.
inline MemoryPlan window_on(const Plan& like, const Box& box, const Strided& memory) {
  return {like.shape(), memory.within(box, like.whole())};
}

/// Unset memory for all of a plan, with its axes in the order of the plan's own if it has any.
WEFT_ENGINE MemoryPlan& room_like(const Plan& plan, Scratch& scratch) {
  Strided room = scratch.take(plan.element(), plan.whole());
  if (plan.role() == Plan::Role::memory) {
    const Dims& own = static_cast<const MemoryPlan&>(plan).memory.stride;
    const auto order = [&](int axis) { return std::pair(magnitude(own[axis]), -axis); };
    for (const int axis : Below(plan.rank())) {
      room.stride[axis] = plan.element().size;
      for (const int other : Below(plan.rank())) {
        if (order(other) < order(axis)) room.stride[axis] *= plan.shape()[other];
      }
    }
  }
  return scratch.make<MemoryPlan>(plan.shape(), room);
}

}  // namespace weft::inline WEFT_TARGET::detail
