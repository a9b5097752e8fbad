#pragma once

#include <tensor/dist/cal/cores.hpp>
#include <tensor/dist/transfer/workspace.hpp>

#include <memory>
#include <mutex>
#include <vector>

namespace weft::inline WEFT_TARGET::detail::dist {

/// An operand with row stages, which is read in chunks, each element once, but is computed in bands
/// of rows.
///
/// A chunk cuts across the blocks in which stages are computed. A band is one such block, so the
/// bits are those of an assignment. The first thread to read a band computes it, and it is freed
/// after its last element has been read.
class BandPlan final : public Plan {
  struct Band {
    /// Held while the band is computed.
    std::mutex mutex;
    std::shared_ptr<std::byte[]> values;
    Index unread = 0;
    bool was_computed = false;
  };

 public:
  /// Computes the stages of `operand` that cannot run with its rows, and returns a plan that any
  /// thread can ask for any box.
  static Plan& over(Plan& operand, Workspace& workspace) {
    if (!has_stage(operand)) return operand;
    if (operand.size() == 0) return prepared(operand, workspace);
    // A reduction or a product divides its own work best.
    if (operand.role() == Role::stage) {
      const auto& stage = static_cast<const Stage&>(operand);
      if (stage.self_threaded && stage.body.family() != Family::scan)
        return workspace.snapshot(operand);
    }
    Schedule first(operand, workspace);
    first.decide(true);
    if (!first.has_blocks()) return first.compute_up_front(), operand;
    const Dims extents = first.first_block().extent;
    const Index count = Tiling(operand.whole(), extents).size();
    if (count == 1) return workspace.snapshot(operand);
    first.compute_up_front();
    // A schedule works in one scratch, so each thread has its own. They all decide alike.
    const auto schedules = workspace.array<Schedule*>(team_size());
    for (const int member : Below(schedules.size())) {
      Scratch& own = schedules.size() == 1 ? workspace : workspace.of_member(member);
      schedules[member] = &workspace.make<Schedule>(operand, own);
      schedules[member]->decide(true);
    }
    return workspace.make<BandPlan>(schedules, extents, workspace.hold(std::vector<Band>(count)),
                                    workspace);
  }

  BandPlan(std::span<Schedule*> schedules, const Dims& extents, std::span<Band> bands,
           Scratch& scratch)
      : Plan(schedules[0]->root().shape(), schedules[0]->root().element(), 0),
        schedules_(schedules),
        extents_(extents),
        bands_(bands) {
    // Copies of what it reads stand as its children, so that overlap with them is seen.
    schedules[0]->for_each_read([&](const MemoryPlan& memory, bool in_step, bool /*in_stage*/) {
      adopt(scratch.make<MemoryPlan>(memory.shape(), memory.memory), in_step ? rank() : 0);
    });
    add_work(schedules[0]->work() - work());
  }

  void prefer(Dims& /*grain*/) const override {}

  void fill(const Box& box, const Strided& out, Scratch& /*scratch*/) const override {
    Box covered = box;
    for (const int axis : Below(rank())) {
      covered.offset[axis] -= box.offset[axis] % extents_[axis];
      covered.extent[axis] = round_up(box.end(axis), extents_[axis]) - covered.offset[axis];
    }
    // Threads read neighbouring boxes. Each starts with its last band, so that it finds its first
    // one computed by the thread before it.
    const Tiling bands(whole().within(covered), extents_);
    for (Index i = bands.size() - 1; i >= 0; --i) {
      const Box band = bands[i], part = band.within(box);
      read_band(band, part, out.within(box, part));
    }
  }

  const char* name() const override { return "bands"; }

 private:
  Index number_of(const Box& box) const {
    Index number = 0;
    for (const int axis : Below(rank()))
      number = number * ceil_div(shape()[axis], extents_[axis]) + box.offset[axis] / extents_[axis];
    return number;
  }

  void compute(Band& band, const Box& box, const Strided& out) const {
    band.was_computed = true;
    schedules_[team_member() % schedules_.size()]->write(window_on(*this, box, out), box, false);
  }

  void store(Band& band, const Box& box) const {
    std::shared_ptr<std::byte[]> values(new std::byte[box.size() * element().size]);
    compute(band, box, Strided::dense(values.get(), element(), box));
    band.values = std::move(values);
    band.unread = box.size();
  }

  /// Computes one of the next bands. Where rows are so long that several threads read one band,
  /// all but one would else be idle.
  void work_ahead(Index number) const {
    const Index end = std::min(number + std::ssize(schedules_), std::ssize(bands_));
    for (Index next = number + 1; next < end; ++next) {
      const std::unique_lock lock(bands_[next].mutex, std::try_to_lock);
      if (lock && !bands_[next].was_computed)
        return store(bands_[next], Tiling(whole(), extents_)[next]);
    }
  }

  void read_band(const Box& box, const Box& part, const Strided& out) const {
    const Index number = number_of(box);
    Band& band = bands_[number];
    std::unique_lock lock(band.mutex, std::try_to_lock);
    if (!lock) work_ahead(number), lock.lock();
    if (!band.values && part.size() == box.size()) return compute(band, box, out);
    if (!band.values) store(band, box);
    const auto values = band.values;
    if ((band.unread -= part.size()) <= 0) band.values.reset();
    lock.unlock();
    copy(part, out, Strided::dense(values.get(), element(), box).within(box, part));
  }

  std::span<Schedule*> schedules_;
  Dims extents_;
  std::span<Band> bands_;
};

}  // namespace weft::inline WEFT_TARGET::detail::dist
