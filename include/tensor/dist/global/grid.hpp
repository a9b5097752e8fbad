#pragma once

#include <expr/core/box.hpp>
#include <expr/core/tuning.hpp>

#include <bit>
#include <cmath>

namespace weft::inline WEFT_TARGET::detail::global {

inline bool holds(const Box& outer, const Box& inner) {
  for (const int axis : Below(inner.rank)) {
    if (inner.offset[axis] < outer.offset[axis] || inner.end(axis) > outer.end(axis)) return false;
  }
  return true;
}

inline bool meet(const Box& a, const Box& b) {
  for (const int axis : Below(a.rank)) {
    if (a.offset[axis] >= b.end(axis) || b.offset[axis] >= a.end(axis)) return false;
  }
  return true;
}

/// The smallest box around two.
inline Box around(Box a, const Box& b) {
  for (const int axis : Below(a.rank)) {
    const Index end = std::max(a.end(axis), b.end(axis));
    a.offset[axis] = std::min(a.offset[axis], b.offset[axis]);
    a.extent[axis] = end - a.offset[axis];
  }
  return a;
}

/// The longest of some axes of `box`, or -1.
inline int longest_of(AxisSet axes, const Box& box) {
  int longest = -1;
  for (const int axis : Below(box.rank)) {
    if (contains(axes, axis) && (longest < 0 || box.extent[axis] > box.extent[longest]))
      longest = axis;
  }
  return longest;
}

/// A shape divided evenly into cells. The seams of 2 parts are among those of 4, 8 and so on.
struct Grid {
  Box whole;
  /// The coordinates of all the cells.
  Box cells;

  explicit Grid(const Box& all) : whole(all), cells(all) { cells.extent.fill(1); }

  /// One cell for each of `peers`, as near to cubes as their prime factors allow.
  static Grid of_peers(const Box& all, AxisSet cut, int peers) {
    Grid grid(all);
    for (int factor = peers; peers > 1 && cut != 0;) {
      bool divides = peers % factor == 0;
      for (int other = 2; divides && other * other <= factor; ++other)
        divides = factor % other != 0;
      if (divides) {
        grid.cells.extent[grid.coarsest(cut)] *= factor;
        peers /= factor;
      } else {
        --factor;
      }
    }
    return grid;
  }

  /// The logical blocks of a job that reads `elements`: at most `most`, a power of two on each
  /// axis, and none empty. They do not depend on the peers, so neither does the order of any sum.
  static Grid of_blocks(const Box& all, AxisSet cut, Index elements, Index grain,
                        Index most = tuning::most_blocks) {
    const Index wanted =
        std::max(static_cast<Index>(std::sqrt(static_cast<double>(elements))) / grain,
                 2 * elements / tuning::most_block_elements);
    Grid grid(all);
    for (Index count = 2; count <= std::min(wanted, most) && cut != 0; count *= 2) {
      const int axis = grid.coarsest(cut);
      if (2 * grid.cells.extent[axis] > all.extent[axis]) break;
      grid.cells.extent[axis] *= 2;
    }
    return grid;
  }

  Index start(int axis, Index cell) const { return whole.extent[axis] * cell / cells.extent[axis]; }

  /// The elements of a box of cells.
  Box elements_of(const Box& some) const {
    Box box = whole;
    for (const int axis : Below(box.rank)) {
      if (cells.extent[axis] == 1) continue;
      box.offset[axis] = start(axis, some.offset[axis]);
      box.extent[axis] = start(axis, some.end(axis)) - box.offset[axis];
    }
    return box;
  }

  /// The cells that hold an element of `box`.
  Box cells_of(const Box& box) const {
    Box some = cells;
    for (const int axis : Below(box.rank)) {
      if (cells.extent[axis] == 1) continue;
      const auto cell_at = [&](Index i) {
        return ((i + 1) * cells.extent[axis] - 1) / whole.extent[axis];
      };
      some.offset[axis] = cell_at(box.offset[axis]);
      some.extent[axis] = cell_at(box.end(axis) - 1) + 1 - some.offset[axis];
    }
    return some;
  }

 private:
  int coarsest(AxisSet axes) const {
    Box cell = whole;
    for (const int axis : Below(cell.rank)) cell.extent[axis] /= cells.extent[axis];
    return longest_of(axes, cell);
  }
};

/// Each index of `box` as a box of its own, in row-major order.
inline Tiling each_of(const Box& box) {
  Dims ones;
  ones.fill(1);
  return {box, ones};
}

}  // namespace weft::inline WEFT_TARGET::detail::global
