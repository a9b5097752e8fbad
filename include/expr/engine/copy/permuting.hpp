#pragma once

#include <expr/core/strided.hpp>
#include <expr/core/tuning.hpp>
#include <expr/simd/permute.hpp>

namespace weft::inline WEFT_TARGET::detail {

/// The unit in which a permutation moves elements of `size` bytes, ...
constexpr int word_in(Index size) { return size % 4 == 0 ? 4 : 1; }

/// ... if the processor has one for that unit.
constexpr bool permutes(Index size) {
  return simd::permuted_bytes > 0 && word_in(size) >= simd::permuted_bytes;
}

/// Several blocks of one shape, each `to` and `from` bytes after the one before.
struct Layers {
  Index count = 1, to = 0, from = 0;
};

/// Copies blocks of short rows, as many rows with each store as fit in a register: a group, such as
/// five rows of 3 floats in 64 bytes. The blocks have the same rows, and their destinations lie
/// side by side from left to right. A permutation makes a batch of stores at a time, so a block
/// needs that many groups, or that many `layers`, whose first groups then go together, and so on.
template <int Word>
class RowPermutation {
 public:
  [[gnu::noinline]] RowPermutation(std::span<const CopyBlock> blocks, Index size,
                                   Layers layers = {})
      : first_(blocks.front()), layers_(layers), size_(size), group_(rows_in_group(blocks)) {
    if (group_ == 0) return;
    for (const CopyBlock& b : blocks) {
      const Index width = columns_in_load(b);
      const Index height = rows_in_load(b, group_);
      for (Index column = 0; column < b.columns; column += width) {
        for (Index row = 0; row < group_; row += height) {
          add_load(b, row, std::min(height, group_ - row), column, width);
        }
      }
    }
  }

  /// False if the elements are too few or too far apart to gain from it.
  explicit operator bool() const { return group_ > 0; }

  /// Copies the blocks, with every address moved on by some bytes.
  [[gnu::noinline]] void run(Index to_shift = 0, Index from_shift = 0) const {
    const CopyBlock& b = first_;
    if (layers_.count == 1) {
      return permutation_.apply(b.to + to_shift, b.to_row, b.rows, group_, from_shift);
    }
    // A few layers at a time stay in cache until all their rows are done.
    constexpr Index together = Permutation::batch;
    for (Index done = 0; done < layers_.count; done += together) {
      const Index layer = std::min(done, layers_.count - together);
      for (Index next = 0; next < b.rows; next += group_) {
        const Index row = std::min(next, b.rows - group_);
        permutation_.apply(b.to + to_shift + layer * layers_.to + row * b.to_row, layers_.to,
                           together, 1, from_shift + layer * layers_.from + row * b.from_row);
      }
    }
  }

 private:
  using Permutation = simd::Permutation<Word>;
  static constexpr Index room = simd::register_bytes;

  Index row_bytes(Index columns, Index stride) const {
    return (columns - 1) * magnitude(stride) + size_;
  }

  Index columns_in_load(const CopyBlock& b) const {
    return row_bytes(b.columns, b.from_column) <= room ? b.columns : 1;
  }

  Index rows_in_load(const CopyBlock& b, Index most) const {
    const Index spare = room - row_bytes(columns_in_load(b), b.from_column);
    const Index pitch = magnitude(b.from_row);
    return (most - 1) * pitch <= spare ? most : spare / pitch + 1;
  }

  Index rows_in_group(std::span<const CopyBlock> blocks) const {
    Index columns = 0;
    for (const CopyBlock& b : blocks) {
      const Index strides = b.to_row | b.to_column | b.from_row | b.from_column;
      // Columns that share their place would leave a gap, which the count of columns does not show.
      if (strides % Word != 0 || (b.columns > 1 && b.to_column < size_)) return 0;
      columns += b.columns;
    }
    const CopyBlock& last = blocks.back();
    const Index written = last.to - first_.to + row_bytes(last.columns, last.to_column);
    if (written > std::min(room, first_.to_row) ||
        layers_.count * first_.rows * columns < tuning::least_permuted)
      return 0;
    if (!simd::masks_stores && first_.to_row != columns * size_) return 0;
    Index group = std::min((room - written) / first_.to_row + 1,
                           layers_.count > 1 ? first_.rows : first_.rows / Permutation::batch);
    for (; group > 0; group /= 2) {
      Index loads = 0;
      for (const CopyBlock& b : blocks) {
        const Index height = rows_in_load(b, group);
        loads +=
            (b.columns - columns_in_load(b) + 1) * (height == group ? 1 : ceil_div(group, height));
      }
      // A load and a shuffle take as long as moving two and a half elements one by one.
      if (group * columns < 5 * loads / 2 + 1) return 0;
      if (loads <= Permutation::most_loads) break;
    }
    // Without masked stores, a group that does not fill the register writes beyond its end. The
    // next group of a block overwrites that, but the next layer lies elsewhere.
    return simd::masks_stores || layers_.count == 1 || group * first_.to_row == room ? group : 0;
  }

  /// Adds the load that supplies some rows of a group, and some columns of `b`.
  void add_load(const CopyBlock& b, Index row, Index rows, Index column, Index columns) {
    const Index origin = (b.to - first_.to + row * b.to_row + column * b.to_column) / Word;
    const Index to_row = b.to_row / Word, from_row = b.from_row / Word;
    // A load starts at its lowest address, which in a flipped source is not the first element's.
    const Index lowest = std::min<Index>((rows - 1) * b.from_row, 0) +
                         std::min<Index>((columns - 1) * b.from_column, 0);
    std::uint64_t read = 0, written = 0;
    for (Index j = 0; j < columns; ++j) {
      for (Index byte = 0; byte < size_; byte += Word) {
        Index to = origin + (j * b.to_column + byte) / Word;
        Index from = (j * b.from_column + byte - lowest) / Word;
        for (Index i = 0; i < rows; ++i, to += to_row, from += from_row) {
          permutation_.route(to, from);
          written |= std::uint64_t{1} << to;
          read |= std::uint64_t{1} << from;
        }
      }
    }
    permutation_.add({b.from + row * b.from_row + column * b.from_column + lowest,
                      layers_.count > 1 ? layers_.from : b.from_row, read, written});
  }

  CopyBlock first_;
  Layers layers_;
  Index size_;
  Index group_;
  Permutation permutation_;
};

/// Copies several short rows, or several elements of a long one, with each store; false if they are
/// too far apart for that.
template <int Word>
[[gnu::noinline]] bool copy_by_permutation(const CopyBlock& b, Index size) {
  const bool short_rows = b.columns * size <= simd::register_bytes;
  if (!short_rows && 2 * magnitude(b.from_column) >= simd::register_bytes) return false;
  const CopyBlock upright{b.to, b.from, b.columns, 1, b.to_column, 0, b.from_column, 0};
  // A long row is copied as a column of rows of one element. If it is too short for a batch of
  // stores, the rows of `b` serve as layers.
  constexpr Index batch = simd::Permutation<Word>::batch;
  const bool across =
      !short_rows && b.columns * size < batch * simd::register_bytes && b.rows >= batch;
  const RowPermutation<Word> permutation({short_rows ? &b : &upright, 1}, size,
                                         across ? Layers{b.rows, b.to_row, b.from_row} : Layers{});
  if (!permutation) return false;
  for (Index row = 0; row < (short_rows || across ? 1 : b.rows); ++row) {
    permutation.run(row * b.to_row, row * b.from_row);
  }
  return true;
}

}  // namespace weft::inline WEFT_TARGET::detail
