#pragma once

#include <expr/engine/copy/permuting.hpp>
#include <expr/engine/loops/nest.hpp>

namespace weft::inline WEFT_TARGET::detail {

/// The last two loops of a nest whose operands are a destination and a source.
inline CopyBlock innermost_block(const Nest& nest) {
  const int row = nest.rank - 2, column = nest.rank - 1;
  const Strided &to = nest.operands[0], &from = nest.operands[1];
  return {to.data,        from.data,         nest.extent[row], nest.extent[column],
          to.stride[row], to.stride[column], from.stride[row], from.stride[column]};
}

/// Copies many small blocks, such as the 8 by 8 patches of an image, with one permutation: setting
/// one up for each would take longer than the copy. False, with nothing changed, for any other
/// nest.
template <int Word = 4>
[[gnu::noinline]] bool copy_small_blocks([[maybe_unused]] Nest& nest) {
  if constexpr (permutes(Word)) {
    const CopyBlock block = innermost_block(nest);
    const Strided &to = nest.operands[0], &from = nest.operands[1];
    const Index size = to.element->size;
    const int layer = nest.rank - 3;
    constexpr Index fewest = simd::Permutation<Word>::batch;
    const int axis = nest.extent[layer] >= fewest ? layer : nest.longest_axis(layer + 1);
    if (nest.extent[axis] < fewest || size % Word != 0 ||
        block.rows * block.columns * size > tuning::small_block_bytes) {
      return false;
    }
    const RowPermutation<Word> permutation({&block, 1}, size,
                                           {nest.extent[axis], to.stride[axis], from.stride[axis]});
    if (!permutation) return false;
    nest.move_axis(axis, layer);
    nest.walk(layer, [&] { permutation.run(to.data - block.to, from.data - block.from); });
    return true;
  }
  return false;
}

/// Copies the extents of `box`, which is not empty, between two memories that do not overlap.
WEFT_ENGINE void copy(const Box& box, const Strided& to, const Strided& from) {
  Strided operands[] = {to, from};
  const Strided& source = operands[1];
  Nest nest(box, operands);
  nest.simplify(2);
  const int column = nest.rank - 1;
  const int row = column - 1;
  const Index size = to.element->size;
  // A block of 2 by 3 would spend its time in calls, so a longer axis becomes its rows.
  for (int axis = 0; axis < row && nest.extent[row] * nest.extent[column] < tuning::tiny_block;
       ++axis) {
    if (nest.extent[axis] > nest.extent[row]) nest.swap_axes(axis, row);
  }
  // A transpose wants both contiguous axes in the block.
  if (source.stride[column] != size && source.stride[column] != 0) {
    for (const int axis : Below(row)) {
      if (source.stride[axis] == size) nest.swap_axes(axis, row);
    }
  }
  if (row > 0 && copy_small_blocks(nest)) return;
  nest.walk(row, [&] { to.element->copy(innermost_block(nest)); });
}

}  // namespace weft::inline WEFT_TARGET::detail
