#pragma once

#include <expr/engine/copy/permuting.hpp>
#include <expr/engine/plan.hpp>

namespace weft::inline WEFT_TARGET::detail {

/// Copies blocks whose destinations lie side by side: in one pass, if a permutation can.
template <int Word>
void copy_side_by_side(std::span<const CopyBlock> blocks, const ErasedElement& element,
                       Layers layers) {
  if constexpr (permutes(Word)) {
    if (const RowPermutation<Word> permutation{blocks, element.size}) {
      for (Index i = 0; i < layers.count; ++i) permutation.run(i * layers.to, i * layers.from);
      return;
    }
  }
  for (Index i = 0; i < layers.count; ++i) {
    for (CopyBlock block : blocks) {
      block.to += i * layers.to;
      block.from += i * layers.from;
      element.copy(block);
    }
  }
}

/// Whether the rows of `box` are far apart in `memory`, though it is contiguous on an earlier axis.
inline bool is_transposed(const Strided& memory, const Box& box) {
  const int row = box.rank - 2;
  return row > 0 && magnitude(memory.stride[row]) >= cache_line &&
         std::count(memory.stride.begin(), memory.stride.begin() + row, memory.element->size) > 0;
}

/// Writes `box` of some pieces that are joined on their last axis, where they begin at `starts`,
/// with one store for all of them. A row fits in a register. False, with nothing done, if that
/// would gain nothing.
[[gnu::noinline]] inline bool interleave(const Box& box, const Strided& out,
                                         std::span<Plan* const> pieces,
                                         std::span<const Index> starts, Scratch& scratch) {
  constexpr Index most_pieces = tuning::interleaved_pieces;
  const int last = box.rank - 1;
  const Index size = out.element->size;
  if (std::ssize(pieces) > most_pieces || size == 0 || !permutes(size) ||
      out.stride[last] != size || box.size() < 2 * tuning::least_permuted) {
    return false;
  }
  const auto part = [&](std::size_t i) {
    return box.clipped(last, starts[i], starts[i + 1]).shifted(last, -starts[i]);
  };
  for (std::size_t i = 0; i < pieces.size(); ++i) {
    const Box own = part(i);
    if (own.extent[last] == 0) return false;
    if (box.size() > tuning::buffered_box && !pieces[i]->lends(own).granted) return false;
  }
  const Scratch::Scope scope(scratch);
  const auto operands = scratch.array<Strided>(1 + pieces.size());
  const auto blocks = scratch.array<CopyBlock>(pieces.size());
  operands[0] = out;
  for (std::size_t i = 0; i < pieces.size(); ++i) {
    const Box own = part(i);
    operands[1 + i] = pieces[i]->read(own, scratch);
    if (is_transposed(operands[1 + i], own)) {
      const Strided upright = scratch.take(*out.element, own);
      copy(own, upright, std::exchange(operands[1 + i], upright));
    }
    blocks[i] = {nullptr, nullptr, 0, own.extent[last], 0, size, 0, operands[1 + i].stride[last]};
  }
  Nest nest(box, operands);
  nest.rank = last;
  nest.simplify(1);
  const int row = nest.rank - 1;
  // Pieces whose layers are equally far apart share one permutation for all of them.
  bool in_step = row > 0;
  for (const Strided& piece : operands.subspan(2)) {
    in_step = in_step && piece.stride[row - 1] == operands[1].stride[row - 1];
  }
  Layers layers;
  if (in_step)
    layers = {nest.extent[row - 1], operands[0].stride[row - 1], operands[1].stride[row - 1]};
  nest.walk(in_step ? row - 1 : row, [&] {
    std::byte* to = operands[0].data;
    for (std::size_t i = 0; i < blocks.size(); to += blocks[i++].columns * size) {
      CopyBlock& b = blocks[i];
      b = {to,   operands[1 + i].data,        nest.extent[row], b.columns, operands[0].stride[row],
           size, operands[1 + i].stride[row], b.from_column};
    }
    (word_in(size) == 4 ? copy_side_by_side<4> : copy_side_by_side<1>)(blocks, *out.element,
                                                                       layers);
  });
  return true;
}

}  // namespace weft::inline WEFT_TARGET::detail
