#pragma once

#include <expr/core/allocation.hpp>
#include <expr/core/strided.hpp>

// What untyped code knows of the kernels of a matrix product.

namespace weft::inline WEFT_TARGET::detail {

/// A scale for each block of the memory that starts at `first`.
struct BlockScales {
  const std::byte* first;
  const void* values;
  /// A block is 2 to these powers high and wide. One of them is 0.
  int down, across;
  /// The elements in a row of that memory. Dot products do without.
  Index columns;
};

/// `out = factor * left * right`, or `+=`, for a few rows or a few columns. Strides are in bytes.
struct Tile {
  Index rows, columns, depth;
  /// Element (i, k) is at `left + row_steps[i] * left_row + depth_steps[k] * left_depth`. The steps
  /// are 0, 1, 2, ... for a matrix, and tables of offsets for the windows of an image.
  const std::byte* left;
  const Index *row_steps, *depth_steps;
  Index left_row, left_depth;
  /// One of its axes is contiguous, and this is the stride of the other.
  const std::byte* right;
  Index right_stride;
  /// Row k is at `right + right_steps[k] * right_stride`.
  const Index* right_steps;
  std::byte* out;
  Index out_row, out_column;
  /// Null for 1.
  const void* factor;
  bool accumulates;
  /// Whether the columns of `right` that come next should be asked for.
  bool prefetches;
  /// If not null, the sums go on from these, which lie `start_row` apart.
  const std::byte* start;
  Index start_row;
  /// Those of `right`, if the kernels are for one that has them.
  const BlockScales* scales;
  /// The kernels of height 1 multiply one row of `left` by `rows` right operands, this far apart.
  Index right_apart = 0;
};

using TileKernel = void (*)(const Tile&);

/// The kernels that sum in one type. The right operand may be narrower, and is widened as it is
/// loaded.
struct ProductKernels {
  Index size, right_size;
  Index lanes;
  /// The most columns of a tile.
  Index width;
  /// The rows of the tallest tile that is one batch wide.
  Index narrow_height;
  /// For right operands with contiguous rows: by height (1, 2, 4 or the tallest) and by batches (1
  /// to 4). Those that another would match in speed are null.
  TileKernel broadcasts[4][4];
  /// For right operands with contiguous columns, and left ones with contiguous rows.
  TileKernel dots;
  /// For `out_column` products side by side. Each array is row-major, and each of its elements is a
  /// run of `out_row` bytes, with a number for each product.
  TileKernel stacks;
  /// For one product in each lane. `left` has a whole batch where the others have a number, and its
  /// tables are in bytes. `right` is dense.
  TileKernel lanewise;
  /// Adds the contiguous `right` to one row of `out`.
  TileKernel add;
  const BlockScales* scales = nullptr;
};

/// How many of some rows go in tiles of four, and not of six. So 7 rows are 4 and 3.
inline Index rows_by_fours(Index rows) {
  const auto over = static_cast<Index>(static_cast<unsigned>(rows) % 6);
  return over == 0 || over == 5 ? 0 : over > 2 ? over : std::min(rows, over + 6);
}

/// Asks for some bytes, into the first-level cache or only as far as the second.
template <Index Bytes, bool First = true>
void prefetch(const std::byte* first) {
#pragma GCC unroll 16
  for (Index line = 0; line < Bytes; line += cache_line)
    __builtin_prefetch(moved_by(first, line), 0, First ? 3 : 2);
}

/// Asks for columns in the order of their addresses, which memory serves fastest.
struct ColumnPrefetcher {
  const std::byte *at, *end;
  Index length, stride;
  /// In sixteenths of the speed at which they are read, since they may be read several times.
  Index pace;

  template <Index Bytes, bool First>
  void advance() {
    prefetch<Bytes, First>(at);
    at = moved_by(at, std::max<Index>(Bytes / 16, 1) * pace);
    if (at >= end) at = moved_by(at, stride - length), end = moved_by(end, stride);
  }
};

}  // namespace weft::inline WEFT_TARGET::detail
