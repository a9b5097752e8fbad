#pragma once

#include <expr/engine/threads.hpp>
#include <tensor/linalg/gemm/gemm.hpp>

// The loops that cut a matrix product into tiles, so that what is read again is in cache. They
// change no sum: each is a chain of `tuning::product_run` terms, and the chains are added in order.

namespace weft::inline WEFT_TARGET::detail {

inline constexpr auto counting = [] {
  std::array<Index, tuning::product_run> numbers{};
  for (Index i = 0; i < tuning::product_run; ++i) numbers[i] = i;
  return numbers;
}();

[[gnu::noinline]] inline Tile tile_of(const Gemm& g) {
  const bool indexed = g.row_offsets != nullptr;
  return {g.out.rows,
          g.out.columns,
          g.depth(),
          g.left.data,
          indexed ? g.row_offsets : counting.data(),
          indexed ? g.depth_offsets : counting.data(),
          indexed ? 1 : g.left.row,
          indexed ? 1 : g.left.column,
          g.right.data,
          g.by_dots                    ? g.right.column
          : g.right_offsets != nullptr ? 1
                                       : g.right.row,
          g.right_offsets != nullptr ? g.right_offsets : counting.data(),
          g.out.data,
          g.out.row,
          g.out.column,
          g.factor,
          g.accumulates,
          g.streams,
          nullptr,
          0,
          g.kernels->scales};
}

/// Which kernel of a height takes a tile of this many columns.
WEFT_INLINE Index last_batch(const ProductKernels& kernels, Index columns) {
  return (columns - 1) >> std::countr_zero(static_cast<unsigned>(kernels.lanes));
}

/// Runs a tile of at most `kernels.width` columns.
WEFT_INLINE void run_panel(const ProductKernels& kernels, Tile& tile) {
  const Index batch = last_batch(kernels, tile.columns);
  const TileKernel two = kernels.broadcasts[1][batch], four = kernels.broadcasts[2][batch],
                   tallest = kernels.broadcasts[3][batch];
  const Index rows = tile.rows;
  if (rows == 1) return kernels.broadcasts[0][batch](tile);
  if (rows == 2 && two != nullptr) return two(tile);
  const Index by_fours = batch > 0 || kernels.narrow_height != 8 ? rows_by_fours(rows)
                         : rows % 8 <= 4                         ? rows % 8
                                                                 : 0;
  if (by_fours == rows || tallest == nullptr) return four(tile);
  if (by_fours == 0) return tallest(tile);
  const Index done = tile.rows = rows - by_fours;
  tallest(tile);
  const Index* const steps = tile.row_steps;
  std::byte* const out = tile.out;
  const std::byte* const start = tile.start;
  tile.rows = by_fours;
  tile.row_steps += done;
  tile.out += done * tile.out_row;
  if (start != nullptr) tile.start += done * tile.start_row;
  four(tile);
  tile.rows = rows, tile.row_steps = steps, tile.out = out, tile.start = start;
}

/// Runs a tile of one row `count` times in one call, moving `right` and the sums by these steps.
inline void run_repeated(const ProductKernels& kernels, Tile tile, Index count, Index right_step,
                         Index out_step) {
  tile.rows = count, tile.right_apart = right_step, tile.out_row = tile.start_row = out_step;
  kernels.broadcasts[0][last_batch(kernels, tile.columns)](tile);
}

/// Runs a tile of any width, whose panels of `right` lie `panel_bytes` apart. It uses the tile up.
[[gnu::noinline]] inline void run_panels(const ProductKernels& kernels, Tile& tile,
                                         Index panel_bytes) {
  Index left = tile.columns;
  const auto pass = [&](Index columns, Index right_bytes) {
    if ((left -= columns) <= 0) return false;
    tile.right += right_bytes, tile.out += columns * kernels.size;
    if (tile.start != nullptr) tile.start += columns * kernels.size;
    return true;
  };
  if (kernels.scales != nullptr) [[unlikely]] {
    // A batch has one scale, so it must not cross from one block to the next.
    const Index head =
        ((kernels.scales->first - tile.right) / kernels.right_size) & (kernels.lanes - 1);
    tile.columns = std::min(left, head);
    if (head > 0) run_panel(kernels, tile);
    if (!pass(head, head * kernels.right_size)) return;
  }
  if (tile.rows == 1 && left >= 4 * kernels.width) {
    const Index panels = left / kernels.width;
    tile.columns = kernels.width;
    run_repeated(kernels, tile, panels, panel_bytes, kernels.width * kernels.size);
    if (!pass(panels * kernels.width, panels * panel_bytes)) return;
  }
  do {
    tile.columns = std::min(left, kernels.width);
    run_panel(kernels, tile);
  } while (pass(kernels.width, panel_bytes));
}

/// Whether a product needs neither blocks nor copies.
inline bool runs_in_place(const Gemm& g) {
  const ProductKernels& kernels = *g.kernels;
  if (g.by_dots) return g.left.column == kernels.size;
  return g.right.column == kernels.right_size && g.out.column == kernels.size &&
         g.depth() <= tuning::product_run && g.out.rows <= tuning::product_in_place_rows &&
         g.depth() * g.right.row <= tuning::product_in_place_bytes;
}

/// Runs `count` such products, whose left, right and result lie `steps` bytes apart.
[[gnu::noinline]] inline void multiply_in_place(const Gemm& g, Index count = 1,
                                                const std::array<Index, 3>& steps = {}) {
  const ProductKernels& kernels = *g.kernels;
  Tile tile = tile_of(g);
  if (g.right_offsets != nullptr && tile.rows == 1 && tile.columns <= kernels.width &&
      steps[0] == 0)
    return run_repeated(kernels, tile, count, steps[1], steps[2]);
  for (Index i = 0; i < count; opaque_add(i, 1), tile.left += steps[0]) {
    tile.right = g.right.data + i * steps[1], tile.out = g.out.data + i * steps[2],
    tile.columns = g.out.columns;
    g.by_dots ? kernels.dots(tile) : run_panels(kernels, tile, kernels.width * kernels.right_size);
  }
}

/// Copies a matrix into panels of `width` columns, each row-major.
[[gnu::noinline]] inline void pack_panels(const ErasedElement& element, std::byte* to,
                                          const MatrixMemory& from, Index width) {
  const Index bytes = width * element.size;
  Index j = 0;
  if (from.column == element.size && bytes % simd::register_bytes == 0) {
    // Whole rows of the source at a time, which the processor prefetches.
    using Bytes = simd::Vector<int, simd::register_bytes / 4>;
    const Index panels = from.columns / width, rows = from.rows;
    for (Index i = 0; i < rows; ++i) {
      const std::byte* source = from.at(i, 0);
      const Index ahead = 4 * from.row;
      for (Index p = 0; p < panels; ++p, source += bytes) {
        for (Index at = 0; at < bytes; opaque_add(at, simd::register_bytes)) {
          __builtin_prefetch(moved_by(source, at + ahead));
          simd::store_vector(to + (p * rows + i) * bytes + at,
                             simd::load_vector<Bytes>(source + at, simd::Whole{}), simd::Whole{});
        }
      }
    }
    j = panels * width;
  }
  for (; j < from.columns; j += width) {
    const MatrixMemory panel = from.block(0, j, from.rows, width);
    copy_matrix(element,
                {to + j * from.rows * element.size, from.rows, panel.columns, bytes, element.size},
                panel);
  }
}

/// With few rows, packing `right` would cost as much as using it. It is read where it is, a few of
/// its rows at a time, while the sums wait in scratch.
[[gnu::noinline]] inline void sweep_run(const Gemm& g, Scratch& scratch) {
  const ProductKernels& kernels = *g.kernels;
  const Index row = round_up(g.out.columns * kernels.size, 2 * cache_line) + cache_line;
  std::byte* const sums = scratch.take(g.out.rows * row);
  // The sums of one row cost little beside widening, so it can afford fewer streams, which memory
  // serves faster.
  const bool widens = kernels.right_size < kernels.size && kernels.scales == nullptr;
  const Index step = tuning::product_sweep / (g.out.rows == 1 && widens ? 2 : 1);
  for (Index k = 0; k < g.depth(); k += step) {
    Tile tile = tile_of(g.slice(k, step));
    tile.start = k > 0 ? sums : nullptr;
    tile.start_row = row;
    tile.accumulates = g.accumulates;
    if (k + step < g.depth()) {
      tile.out = sums, tile.out_row = row, tile.factor = nullptr, tile.accumulates = false;
    }
    run_panels(kernels, tile, kernels.width * kernels.right_size);
  }
}

/// A block of `right` stays in the second-level cache, and a few rows of `left` in the first.
[[gnu::noinline]] inline void packed_run(const Gemm& g, Scratch& scratch) {
  constexpr Index height = tuning::product_panel_rows;
  const ProductKernels& kernels = *g.kernels;
  const Index size = kernels.size, depth = g.depth(), columns = g.out.columns;
  const bool packs_right = g.right.column != kernels.right_size ||
                           (g.out.rows > height &&
                            (columns > kernels.width || g.right.row > tuning::product_far_stride));
  const Index width = std::min(kernels.width, round_up(columns, kernels.lanes));
  std::byte* const right = packs_right
                               ? scratch.take(depth * round_up(columns, width) * kernels.right_size)
                               : g.right.data;
  if (packs_right) pack_panels(*g.right_element, right, g.right, width);
  const Index panel_bytes = width * kernels.right_size * (packs_right ? depth : 1);
  // Columns that lie far apart would share a few sets of the cache.
  const bool packs_left =
      magnitude(g.left.column) > tuning::product_far_stride && columns > kernels.width;
  const Index most = packs_left ? 4 * height : g.out.rows;
  std::byte* const left = packs_left ? scratch.take(depth * most * size) : nullptr;
  const Index step = columns <= kernels.width                               ? height
                     : columns * depth * size <= tuning::product_near_bytes ? 12
                                                                            : 6;
  for (Index i = 0, rows = 0; i < g.out.rows; i += rows) {
    const Index rest = g.out.rows - i;
    rows = rest < step + 3 && !packs_left ? rest : std::min(rest, step);
    Tile tile = tile_of(g.block(i, 0, rows, columns));
    if (packs_right)
      tile.prefetches = false, tile.right = right, tile.right_stride = width * kernels.right_size;
    if (packs_left) {
      if (i % most == 0)
        pack_panels(*g.element, left, g.left.block(i, 0, most, depth).transposed(), height);
      tile.left = left + (i % most / height * height * depth + i % height) * size;
      tile.left_row = size, tile.left_depth = height * size;
    }
    run_panels(kernels, tile, panel_bytes);
  }
}

/// A product on the calling thread.
[[gnu::noinline]] inline void multiply_blocks(const Gemm& g, Scratch& scratch) {
  if (runs_in_place(g)) return multiply_in_place(g);
  const Scratch::Scope scope(scratch);
  const ProductKernels& kernels = *g.kernels;
  const Index size = kernels.size, m = g.out.rows, n = g.out.columns, depth = g.depth();
  const auto dense = [&](Index rows, Index columns) {
    return MatrixMemory{scratch.take(rows * columns * size), rows, columns, columns * size, size};
  };
  if (g.by_dots) {
    Gemm packed = g;
    copy_matrix(*g.element, packed.left = dense(m, depth), g.left);
    return multiply_in_place(packed);
  }
  const bool sweeps = m <= tuning::few_rows && g.right.column == kernels.right_size &&
                      g.right.row > tuning::product_swept_stride;
  const Index most = sweeps ? tuning::product_sums_bytes / (m * size)
                            : tuning::product_block_bytes /
                                  (std::clamp<Index>(depth, 64, tuning::product_run) * size);
  const Index width = round_up(ceil_div(n, ceil_div(n, most)), kernels.width);
  const Index height =
      g.out.column == size
          ? m
          : std::max<Index>(48, std::min(depth, tuning::product_run) * 3 / 48 * 48);
  for (Index j = 0; j < n; j += width) {
    for (Index i = 0; i < m; i += height) {
      const Scratch::Scope block_scope(scratch);
      Gemm block = g.block(i, j, height, width);
      const MatrixMemory out = block.out;
      if (out.column != size) block.out = dense(out.rows, out.columns);
      if (out.column != size && g.accumulates) copy_matrix(*g.element, block.out, out);
      for (Index k = 0; k < depth; k += tuning::product_run) {
        const Scratch::Scope run_scope(scratch);
        (sweeps ? sweep_run : packed_run)(block.slice(k, tuning::product_run), scratch);
      }
      if (out.column != size) copy_matrix(*g.element, out, block.out);
    }
  }
}

/// Gives each thread one block of `out`, as near to square as can be, since that packs the least.
[[gnu::noinline]] inline void multiply(const Gemm& g, Scratch& scratch) {
  const int threads = threads_for(g.work());
  if (threads == 1) return multiply_blocks(g, scratch);
  Index height = g.out.rows, width = g.out.columns;
  const auto share = [](Index extent, Index parts, Index unit) {
    return std::min(extent, round_up(ceil_div(extent, parts), unit));
  };
  // A block's time is its products plus its packing, which costs about 16 of them an element.
  const auto time = [](Index m, Index n) { return m * n + 16 * (m + n); };
  for (int down = threads; down >= 1; --down) {
    const Index m = share(g.out.rows, down, 6);
    const Index n = share(g.out.columns, threads / down, g.by_dots ? 16 : g.kernels->width);
    if (time(m, n) > time(height, width)) continue;
    height = m;
    width = n;
  }
  const Index across = ceil_div(g.out.columns, width);
  parallel_for(
      ceil_div(g.out.rows, height) * across, g.work(), scratch, [&](Index i, Scratch& own) {
        multiply_blocks(g.block(i / across * height, i % across * width, height, width), own);
      });
}

}  // namespace weft::inline WEFT_TARGET::detail
