#pragma once

#include <expr/engine/schedule/assignment.hpp>
#include <expr/engine/schedule/exact_overlap.hpp>

namespace weft::detail {

/// Assigns several sources to their destinations, a block of all of them at a time, so that what
/// they share is read from memory once. Its own shape is the leading axes that they have in common.
class JointAssignment final : public Plan {
 public:
  /// Each source has the shape of its destination, which is not empty.
  JointAssignment(std::span<Plan* const> destinations, std::span<Plan* const> sources)
      : Plan(common_axes(destinations), erased_position),
        destinations_(destinations),
        sources_(sources) {
    for (Plan* source : sources) {
      adopt(*source, rank());
      row_ = std::max(row_, source->size() / size());
    }
  }

  /// The result is what it would be if every source were evaluated first.
  void run(Scratch& scratch) {
    check_destinations(scratch);
    Schedule schedule(*this, scratch);
    schedule.decide(true);
    bool hazard_in_a_stage = false;
    schedule.for_each_read([&](const MemoryPlan& memory, bool in_step, bool in_stage) {
      hazard_in_a_stage |= is_hazard(memory, in_step) && in_stage;
    });
    if (hazard_in_a_stage) schedule.decide(false);
    schedule.compute_up_front();
    schedule.for_each_read([&](MemoryPlan& memory, bool in_step, bool /*in_stage*/) {
      if (!is_hazard(memory, in_step)) return;
      MemoryPlan original(memory.shape(), memory.memory);
      memory.memory = scratch.take(memory.element(), memory.whole());
      Schedule(original, scratch).write(memory, true);
    });
    schedule.write(MemoryPlan(shape(), {position_address(0), &erased_position}), true);
  }

  void fill(const Box& box, const Strided& /*unused*/, Scratch& scratch) const override {
    Dims grain{};
    prefer(grain);
    const Tiling blocks(box, tile_extents(box, grain, ceil_div(buffered_box, row_)));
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

  void check_destinations(Scratch& scratch) {
    footprints_ = scratch.array<Footprint>(destinations_.size());
    for (std::size_t i = 0; i < footprints_.size(); ++i) {
      new (&footprints_[i]) Footprint(*destinations_[i], scratch);
      bool overlap = footprints_[i].repeats();
      for (std::size_t earlier = 0; earlier < i; ++earlier) {
        for_each_memory(*destinations_[earlier], [&](const MemoryPlan& memory) {
          overlap |= footprints_[i].touches(memory);
        });
      }
      // Footprints err towards an overlap, which must not refuse a sound assignment.
      if (overlap && share_a_byte(destinations_.first(i + 1), scratch)) {
        fail<Error>("together: destination ", i, " overlaps itself or an earlier one");
      }
    }
  }

  bool is_hazard(const MemoryPlan& memory, bool in_step) {
    for (std::size_t i = 0; i < footprints_.size(); ++i) {
      if (!footprints_[i].touches(memory)) continue;
      if (!in_step || !same_elements(memory, *destinations_[i])) return true;
      in_place_ = true;
    }
    return false;
  }

  void write(const Box& rows, Scratch& scratch) const {
    const Scratch::Scope scope(scratch);
    const auto box_of = [&](const Plan& plan) {
      Box box = plan.whole();
      std::copy_n(rows.offset.begin(), rank(), box.offset.begin());
      std::copy_n(rows.extent.begin(), rank(), box.extent.begin());
      return box;
    };
    const auto sources = scratch.array<const Plan*>(sources_.size());
    for (std::size_t i = 0; i < sources.size(); ++i) {
      const Plan& source = *(sources[i] = sources_[i]);
      if (!in_place_) continue;
      const Box box = box_of(source);
      const Strided held = scratch.take(source.element(), box);
      source.fill(box, held, scratch);
      sources[i] = &scratch.make<MemoryPlan>(source.shape(), held.within(box, source.whole()));
    }
    for (std::size_t i = 0; i < sources.size(); ++i) {
      transfer(*sources[i], *destinations_[i], box_of(*sources[i]), scratch);
    }
  }

  std::span<Plan*const> destinations_, sources_;
  std::span<Footprint> footprints_;
  /// The most elements that a source has for one index of the common axes.
  Index row_ = 1;
  bool in_place_ = false;
};

}  // namespace weft::detail
