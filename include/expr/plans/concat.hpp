#pragma once

#include <expr/engine/copy/interleave.hpp>

namespace weft::inline WEFT_TARGET::detail {

/// Pieces laid end to end on one axis. A box inside one piece is that piece's business.
class ConcatPlan final : public Plan {
 public:
  ConcatPlan(std::span<const Index> shape, int axis, std::span<Plan* const> pieces,
             Scratch& scratch)
      : Plan(shape, pieces[0]->element(), 0),
        pieces_(pieces),
        starts_(scratch.array<Index>(pieces.size() + 1)),
        axis_(axis) {
    starts_[0] = 0;
    for (std::size_t i = 0; i < pieces.size(); ++i) {
      starts_[i + 1] = starts_[i] + pieces[i]->shape()[axis];
      adopt(*pieces[i], axis);
    }
  }

  Loan lends(const Box& box) const override {
    const auto [first, last] = pieces_in(box);
    if (first != last) {
      // A seam near the middle keeps the depth of the cuts logarithmic.
      return Loan::after_cut(axis_, starts_[(first + last + 1) / 2], last - first + 1);
    }
    if (pieces_[first]->role() == Role::memory) return Loan::whole();
    Loan loan = pieces_[first]->lends(box.shifted(axis_, -starts_[first]));
    if (loan.axis == axis_) loan.at += starts_[first];
    return loan;
  }

  Strided read(const Box& box, Scratch& scratch) const override {
    const auto [first, last] = pieces_in(box);
    if (first != last) return Plan::read(box, scratch);
    return pieces_[first]->read(box.shifted(axis_, -starts_[first]), scratch);
  }

  void fill(const Box& box, const Strided& out, Scratch& scratch) const override {
    const auto [first, last] = pieces_in(box);
    const bool narrow = axis_ > 0 && axis_ + 1 == box.rank && first < last &&
                        box.extent[axis_] * element().size <= simd::register_bytes;
    if (narrow && box.size() > tuning::task_box) return fill_tiles(box, out, scratch);
    if (narrow && interleave(box, out, pieces_.subspan(first, last - first + 1),
                             starts_.subspan(first), scratch))
      return;
    for (Index i = first; i <= last; ++i) {
      const Box part = box.clipped(axis_, starts_[i], starts_[i + 1]);
      if (part.extent[axis_] == 0) continue;
      const Scratch::Scope scope(scratch);
      pieces_[i]->fill(part.shifted(axis_, -starts_[i]), out.within(box, part), scratch);
    }
  }

  /// A sample of the pieces, since this is asked for many boxes and the list may be long.
  void prefer(Dims& grain) const override {
    for (const Plan* piece : pieces_.first(std::min<std::size_t>(pieces_.size(), 8))) {
      piece->prefer(grain);
    }
  }

  void ask(const Box& box, Request request) const override {
    const auto [first, last] = pieces_in(box);
    for (Index i = first; i <= last; ++i) {
      request(*pieces_[i],
              box.clipped(axis_, starts_[i], starts_[i + 1]).shifted(axis_, -starts_[i]));
    }
  }

  const char* name() const override { return "concat"; }

 private:
  [[gnu::noinline]] void fill_tiles(const Box& box, const Strided& out, Scratch& scratch) const {
    Dims grain{};
    prefer(grain);
    grain[axis_ - 1] = grain[axis_] = whole_axis;
    const Tiling tiles(box, tile_extents(box, grain, tuning::task_box));
    for (Index i = 0; i < tiles.size(); ++i) fill(tiles[i], out.within(box, tiles[i]), scratch);
  }

  Index piece_at(Index index) const {
    return std::upper_bound(starts_.data(), starts_.data() + starts_.size(), index) -
           starts_.data() - 1;
  }

  std::pair<Index, Index> pieces_in(const Box& box) const {
    return {piece_at(box.offset[axis_]), piece_at(box.end(axis_) - 1)};
  }

  std::span<Plan* const> pieces_;
  std::span<Index> starts_;
  int axis_;
};

WEFT_ENGINE Plan& concat_plan(std::span<const Index> shape, int axis, std::span<Plan* const> pieces,
                              Scratch& scratch) {
  return scratch.make<ConcatPlan>(shape, axis, pieces, scratch);
}

}  // namespace weft::inline WEFT_TARGET::detail
