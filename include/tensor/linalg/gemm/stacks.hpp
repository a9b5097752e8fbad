#pragma once

#include <expr/engine/copy/copy.hpp>
#include <expr/engine/scratch.hpp>
#include <tensor/linalg/gemm/gemm.hpp>

namespace weft::inline WEFT_TARGET::detail {

/// Whether a stack of such products is best run with one in each lane.
inline bool suits_lanes(const Gemm& g, Index count) {
  return !g.by_dots && g.row_offsets == nullptr && g.right_offsets == nullptr &&
         g.right_element == g.element && count >= 2 * g.kernels->lanes &&
         is_stackable(g.out.rows, g.out.columns, g.depth());
}

/// Runs `count` products like `g`, whose left, right and result lie `steps` bytes apart.
[[gnu::noinline]] inline void multiply_in_lanes(const Gemm& g, Index count,
                                                const std::array<Index, 3>& steps,
                                                Scratch& scratch) {
  // An odd number of cache lines, so that the runs fall into different sets of the cache.
  constexpr Index run = 9 * cache_line;
  const Scratch::Scope scope(scratch);
  const Index size = g.element->size, most = run / size;
  const MatrixMemory matrices[] = {g.left, g.right, g.out};
  Strided given[3], packed[3];
  for (const int a : Below(3)) {
    const MatrixMemory& m = matrices[a];
    given[a] = {m.data, g.element, {m.row, m.column, steps[a]}};
    packed[a] = {scratch.take(m.rows * m.columns * run), g.element, {m.columns * run, run, size}};
  }
  Tile tile{};
  tile.rows = g.out.rows, tile.columns = g.out.columns, tile.depth = g.depth();
  tile.left = packed[0].data, tile.right = packed[1].data, tile.out = packed[2].data;
  tile.out_row = run, tile.factor = g.factor, tile.accumulates = g.accumulates;
  for (Index first = 0; first < count; first += most) {
    tile.out_column = std::min(most, count - first);
    const auto box = [&](int a) {
      return Box(std::array{matrices[a].rows, matrices[a].columns, tile.out_column});
    };
    for (const int a : Below(3)) {
      given[a].data = matrices[a].data + first * steps[a];
      if (a < 2 || g.accumulates) copy(box(a), packed[a], given[a]);
    }
    g.kernels->stacks(tile);
    copy(box(2), given[2], packed[2]);
  }
}

}  // namespace weft::inline WEFT_TARGET::detail
