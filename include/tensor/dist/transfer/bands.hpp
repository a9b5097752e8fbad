#pragma once

#include <tensor/dist/transfer/workspace.hpp>

#include <map>

namespace weft::inline WEFT_TARGET::detail::dist {

/// An operand with row stages, which is read in chunks, each element once, but is computed in bands
/// of rows.
///
/// A chunk cuts across the blocks in which stages are computed. A band is whole blocks, so the bits
/// are those of an assignment. The team computes it when its first element is read, and it is freed
/// after its last. Only the peer's own thread may read.
class BandPlan final : public Plan {
 public:
  /// Computes the stages of `operand` that cannot run with its rows, and returns a plan that any
  /// box can be asked of. The peer reads its operands at about `places` places at once.
  static Plan& over(Plan& operand, Index places, Workspace& workspace) {
    if (!has_stage(operand)) return operand;
    if (operand.size() == 0) return prepared(operand, workspace);
    // A reduction or a product divides its own work best.
    if (operand.role() == Role::stage) {
      const auto& stage = static_cast<const Stage&>(operand);
      if (stage.self_threaded && stage.body.family() != Family::scan)
        return workspace.snapshot(operand);
    }
    auto& schedule = workspace.make<Schedule>(operand, workspace);
    schedule.begin();
    if (!schedule.has_blocks()) return operand;
    workspace.has_bands = true;
    return workspace.make<BandPlan>(schedule, band_extents(schedule, places),
                                    workspace.hold(Bands()), workspace);
  }

 private:
  struct Band {
    Allocation values;
    Index unread;
  };
  /// By the offset of each.
  using Bands = std::map<Dims, Band>;

 public:
  BandPlan(Schedule& schedule, const Dims& extents, Bands& open, Scratch& scratch)
      : Plan(schedule.root().shape(), schedule.root().element(), 0),
        schedule_(schedule),
        extents_(extents),
        open_(open) {
    // Copies of what it reads stand as its children, so that overlap with them is seen.
    schedule.for_each_read([&](const MemoryPlan& memory, bool in_step, bool /*in_stage*/) {
      adopt(scratch.make<MemoryPlan>(memory.shape(), memory.memory), in_step ? rank() : 0);
    });
    add_work(-work());
  }

  void prefer(Dims& /*grain*/) const override {}

  void fill(const Box& box, const Strided& out, Scratch& /*scratch*/) const override {
    if (box.size() == size()) return compute(box, out);
    Box covered = box;
    for (const int axis : Below(rank())) {
      covered.offset[axis] -= box.offset[axis] % extents_[axis];
      covered.extent[axis] = round_up(box.end(axis), extents_[axis]) - covered.offset[axis];
    }
    const Tiling bands(whole().within(covered), extents_);
    for (Index i = 0; i < bands.size(); ++i) {
      const Box band = bands[i], part = band.within(box);
      read_band(band, part, out.within(box, part));
    }
  }

  const char* name() const override { return "bands"; }

 private:
  /// Enough blocks to occupy the team, if the bands that are open at once then fit their budget.
  static Dims band_extents(const Schedule& schedule, Index places) {
    const Plan& root = schedule.root();
    const Box block = schedule.first_block();
    const Index team = threads_for(schedule.work());
    Box blocks = block;
    for (const int axis : Below(block.rank))
      blocks.extent[axis] = ceil_div(root.shape()[axis], block.extent[axis]);
    const double each = schedule.work() / static_cast<double>(blocks.size());
    const Index busy =
        team == 1 ? 1 : team * (1 + static_cast<Index>(tuning::parallel_work / each));
    // A place leaves the band in which it began open for the place before it.
    const Index fitting =
        team * tuning::band_bytes / (2 * places) / (block.size() * root.element().size);
    Dims extents = tile_extents(blocks, Dims{}, std::clamp<Index>(fitting, 1, busy));
    for (const int axis : Below(block.rank)) extents[axis] *= block.extent[axis];
    return extents;
  }

  void compute(const Box& box, const Strided& out) const {
    // Threads could tear an element that they both write.
    const bool repeats = MemoryPlan(box.shape(), out).region().may_repeat();
    schedule_.write(window_on(*this, box, out), box, !repeats);
  }

  void read_band(const Box& band, const Box& part, const Strided& out) const {
    if (part.size() == band.size()) return compute(band, out);
    const auto [place, is_new] = open_.try_emplace(band.offset, Band{{}, band.size()});
    auto& [values, unread] = place->second;
    if (is_new) values = allocate(band.size() * element().size);
    Strided memory = Strided::dense(values.data, element(), band);
    // A worker's stores would else wait for lines that this thread has read, which doubles the
    // time.
    memory.streamed = threads_for(schedule_.work() * static_cast<double>(band.size()) /
                                  static_cast<double>(size())) > 1;
    if (is_new) compute(band, memory);
    copy(part, out, memory.within(band, part));
    if ((unread -= part.size()) <= 0) open_.erase(place);
  }

  Schedule& schedule_;
  Dims extents_;
  Bands& open_;
};

}  // namespace weft::inline WEFT_TARGET::detail::dist
