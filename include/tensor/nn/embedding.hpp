#pragma once

#include <expr/functions/reshape.hpp>
#include <tensor/algorithm/scatter.hpp>
#include <tensor/storage/factories.hpp>

namespace weft::inline WEFT_TARGET {

/// The gradient for a table of `rows` rows, given the gradient for `take(table, indices, 0)`. Rows
/// that were taken several times get the sum. It is computed now.
template <Expression G, Expression I>
auto take_grad(const G& gradient, const I& indices, Index rows) {
  static_assert(G::rank >= I::rank,
                "weft: take_grad's gradient starts with the axes of the indices");
  if (!std::equal(indices.shape().begin(), indices.shape().end(), gradient.shape().begin())) {
    detail::fail<ShapeError>("take_grad: the gradient's shape ", gradient.shape(),
                             " does not start with the indices' shape ", indices.shape());
  }
  Shape<G::rank - I::rank + 1> shape{indices.size()};
  std::copy(gradient.shape().begin() + I::rank, gradient.shape().end(), shape.begin() + 1);
  const auto taken = reshape(gradient, shape);
  shape[0] = rows;
  auto table = zeros<detail::ValueOf<G>>(shape);
  scatter_add(table, reshape(indices, {-1}), taken, 0);
  return table;
}

}  // namespace weft::inline WEFT_TARGET
