#pragma once

#include <expr/functions/elementwise/arithmetic.hpp>
#include <expr/functions/split.hpp>
#include <expr/nodes/concat.hpp>
#include <tensor/storage/factories.hpp>

namespace weft::inline WEFT_TARGET {
namespace detail {

/// For each axis of `shape`, the indices on it of some row-major positions; lazy.
template <int R>
auto unravelled(const Tensor<Index, 1>& positions, const Shape<R>& shape) {
  static_assert(R > 0, "weft: a rank-0 expression has no indices; use flatnonzero");
  // Doubles divide in vectors, and exactly enough for any position in memory.
  const auto quotient = [&](Index divisor) { return cast<Index>(positions / divisor); };
  return array_of<R>([&](Index axis) {
    const Index stride = dense_strides(shape)[axis];
    return quotient(stride) - quotient(stride * shape[axis]) * shape[axis];
  });
}

}  // namespace detail

/// The row-major positions of the elements that are not zero.
template <Expression E>
Tensor<std::int64_t, 1> flatnonzero(const E& e) {
  const auto truths = detail::TruePositions<E::rank>::of(detail::operand_as<bool>(e));
  auto positions = empty<std::int64_t>(truths.shape);
  detail::find_true(truths.flags(), {positions.begin(), positions.end()});
  return positions;
}

/// The indices of the elements that are not zero, in row-major order: one tensor for each axis.
template <Expression E>
std::array<Tensor<std::int64_t, 1>, E::rank> nonzero(const E& e) {
  if constexpr (E::rank == 1) {
    return {flatnonzero(e)};
  } else {
    const auto indices = detail::unravelled(flatnonzero(e), e.shape());
    return detail::array_of<E::rank>([&](Index axis) { return eval(indices[axis]); });
  }
}

/// The same indices with a row for each element.
template <Expression E>
Tensor<std::int64_t, 2> argwhere(const E& e) {
  return stack(1, detail::unravelled(flatnonzero(e), e.shape()));
}

/// The slices of `e` on an axis at which `condition`, of rank 1, is not zero. The condition is read
/// now, since it decides the shape.
template <Expression C, Expression E>
auto compress(const C& condition, E&& e, detail::Integral axis) {
  static_assert(C::rank == 1, "weft: compress needs a condition of rank 1");
  return Exp(detail::make_masked("compress", detail::node_of(std::forward<E>(e)),
                                 detail::operand_as<bool>(condition),
                                 detail::wrap_axis("compress", axis.value, detail::rank_of<E>)));
}

}  // namespace weft::inline WEFT_TARGET
