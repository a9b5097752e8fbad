#pragma once

#include <expr/core/shape.hpp>

#include <algorithm>

namespace weft::inline WEFT_TARGET::detail {

/// One number per axis, for code that takes its rank at run time. Loops may split an axis,
/// so there is room for more than an expression can have.
using Dims = std::array<Index, max_rank + 1>;

/// A block of an index space: an offset and an extent on each axis.
struct Box {
  int rank = 0;
  Dims offset{};
  Dims extent{};

  Box() = default;

  /// All of a shape.
  explicit Box(std::span<const Index> shape) : rank(static_cast<int>(shape.size())) {
    for (const int axis : Below(rank)) extent[axis] = shape[axis];
  }

  std::span<const Index> shape() const { return {extent.data(), static_cast<std::size_t>(rank)}; }
  Index size() const { return product(shape()); }
  Index end(int axis) const { return offset[axis] + extent[axis]; }

  /// The element count of the axes from `axis` on.
  Index size_from(int axis) const { return product(shape().subspan(axis)); }

  /// The part that lies between `begin` and `stop` on one axis.
  WEFT_OUT_OF_LINE Box clipped(int axis, Index begin, Index stop) const {
    Box part = *this;
    part.offset[axis] = std::max(begin, offset[axis]);
    part.extent[axis] = std::max<Index>(0, std::min(stop, end(axis)) - part.offset[axis]);
    return part;
  }

  /// The part that lies in `rows`, a box of the leading axes.
  [[gnu::noinline]] Box within(const Box& rows) const {
    Box part = *this;
    for (const int axis : Below(rows.rank)) {
      part.offset[axis] = std::max(offset[axis], rows.offset[axis]);
      part.extent[axis] = std::min(end(axis), rows.end(axis)) - part.offset[axis];
    }
    return part;
  }

  Box shifted(int axis, Index by) const {
    Box moved = *this;
    moved.offset[axis] += by;
    return moved;
  }
};

/// A box divided into equal tiles, the last on each axis shorter, numbered in row-major order.
class Tiling {
 public:
  WEFT_OUT_OF_LINE Tiling(const Box& whole, const Dims& tile) : whole_(whole), tile_(tile) {
    for (const int axis : Below(whole.rank)) {
      counts_[axis] = ceil_div(whole.extent[axis], tile[axis]);
      size_ *= counts_[axis];
    }
  }

  Index size() const { return size_; }

  [[gnu::noinline]] Box operator[](Index number) const {
    Box box = whole_;
    for (int axis = box.rank - 1; axis >= 0; --axis) {
      if (counts_[axis] == 1) continue;
      const Index skipped = number % counts_[axis] * tile_[axis];
      number /= counts_[axis];
      box.offset[axis] += skipped;
      box.extent[axis] = std::min(tile_[axis], box.extent[axis] - skipped);
    }
    return box;
  }

 private:
  Box whole_;
  Dims tile_;
  Dims counts_{};
  Index size_ = 1;
};

/// A grain that asks for as much of an axis as can be had.
inline constexpr Index whole_axis = Index{1} << 62;

/// Extents of about `budget` elements that tile `box`. Axes shrink from the outermost, at first no
/// further than their `grain`; if that is not enough, the longest is halved until it is.
WEFT_ENGINE Dims tile_extents(const Box& box, const Dims& grain, Index budget) {
  Box tile = box;
  for (int axis = 0; axis < box.rank && tile.size() > budget; ++axis) {
    const Index rest = tile.size() / tile.extent[axis];
    const Index most = std::max({budget / rest, grain[axis], Index{1}});
    tile.extent[axis] = std::min(tile.extent[axis], most > 64 ? most / 16 * 16 : most);
  }
  while (tile.size() > budget) {
    Index& longest = *std::max_element(tile.extent.begin(), tile.extent.begin() + box.rank);
    // Multiples of 64 keep tiles on cache lines and whole batches.
    longest = longest > 128 ? round_up(longest / 2, 64) : ceil_div(longest, 2);
  }
  return tile.extent;
}

}  // namespace weft::inline WEFT_TARGET::detail
