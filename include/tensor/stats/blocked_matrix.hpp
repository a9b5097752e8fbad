#pragma once

#include <tensor/algorithm/elements.hpp>

#include <map>

namespace weft::inline WEFT_TARGET {
namespace detail {

/// A matrix cut into equal blocks, the last on each axis smaller. They are numbered row by row.
struct BlockGrid {
  Shape<2> shape, block;

  Shape<2> counts() const { return {{ceil_div(shape[0], block[0]), ceil_div(shape[1], block[1])}}; }

  Index number(const char* operation, Index row, Index column) const {
    return wrap_index(operation, row, 0, counts()[0]) * counts()[1] +
           wrap_index(operation, column, 1, counts()[1]);
  }

  Shape<2> origin(Index number) const {
    return {{number / counts()[1] * block[0], number % counts()[1] * block[1]}};
  }

  Shape<2> extents(Index number) const {
    const Shape<2> first = origin(number);
    return {{std::min(block[0], shape[0] - first[0]), std::min(block[1], shape[1] - first[1])}};
  }

  /// The cells in all the blocks with lower numbers.
  Index cells_before(Index number) const {
    return origin(number)[0] * shape[1] + extents(number)[0] * origin(number)[1];
  }
};

/// Shares the blocks that a matrix has now. The cells of the others hold `absent`.
template <class T>
struct BlockViews {
  BlockGrid grid;
  std::map<Index, Memory<const T, 2>> blocks;
  T absent;

  Memory<const T, 2> operator[](Index number) const {
    const auto found = blocks.find(number);
    return found != blocks.end() ? found->second
                                 : Memory<const T, 2>{grid.extents(number), {}, &absent, {}};
  }
};

}  // namespace detail

/// A matrix that stores only some of its blocks; the others are zeros. A copy is a deep copy.
template <Element T>
class BlockedMatrix {
 public:
  using value_type = T;

  /// All zeros, with no block stored.
  BlockedMatrix(const std::array<Index, 2>& shape, const std::array<Index, 2>& block_shape)
      : grid_{{shape}, {block_shape}} {
    detail::check_shape("BlockedMatrix", shape, 1);
    if (block_shape[0] < 1 || block_shape[1] < 1) {
      detail::fail<ShapeError>("BlockedMatrix: blocks cannot have shape ", block_shape);
    }
  }

  const Shape<2>& shape() const { return grid_.shape; }
  const Shape<2>& block_shape() const { return grid_.block; }

  /// How many blocks are stored.
  Index stored() const { return std::ssize(blocks_); }

  bool has_block(Index row, Index column) const {
    return blocks_.contains(grid_.number("has_block", row, column));
  }

  /// A view of a block to write through. An absent block is stored first, as zeros.
  View<T, 2> block(Index row, Index column) {
    const Index number = grid_.number("block", row, column);
    if (!blocks_.contains(number)) blocks_.emplace(number, zeros<T>(grid_.extents(number)));
    return blocks_.at(number);
  }

  /// Makes a block zeros again.
  void erase_block(Index row, Index column) {
    blocks_.erase(grid_.number("erase_block", row, column));
  }

  /// One element. Reading it stores nothing.
  T operator()(Index row, Index column) const {
    row = detail::wrap_index("BlockedMatrix", row, 0, shape()[0]);
    column = detail::wrap_index("BlockedMatrix", column, 1, shape()[1]);
    const auto [height, width] = block_shape();
    const auto found = blocks_.find(grid_.number("BlockedMatrix", row / height, column / width));
    return found != blocks_.end() ? found->second(row % height, column % width) : T{};
  }

  detail::BlockViews<T> views() const {
    detail::BlockViews<T> all{grid_, {}, T{}};
    for (const auto& [number, tensor] : blocks_)
      all.blocks.emplace_hint(all.blocks.end(), number, tensor.node());
    return all;
  }

 private:
  detail::BlockGrid grid_;
  std::map<Index, Tensor<T, 2>> blocks_;
};

/// Marks a blocked matrix as weights. An absent block has weight 0.
template <class T>
Weights<detail::BlockViews<T>> weights(const BlockedMatrix<T>& matrix) {
  return {matrix.views()};
}

}  // namespace weft::inline WEFT_TARGET
