#pragma once

#include <expr/nodes/diff.hpp>
#include <expr/nodes/elementwise.hpp>

namespace weft::inline WEFT_TARGET {

/// The differences of neighbours on an axis, taken `order` times. Bools give whether they differ.
template <Expression E>
auto diff(E&& e, detail::Integral order, detail::Integral axis = -1) {
  static_assert(detail::rank_of<E> > 0, "weft: diff needs at least one axis");
  if (order.value < 0) detail::fail<Error>("diff: the order ", order.value, " is negative");
  const int along = detail::wrap_axis("diff", axis.value, detail::rank_of<E>);
  auto shape = e.shape();
  shape[along] -= std::min(order.value, shape[along]);
  auto child = detail::operand_node(std::forward<E>(e));
  return Exp(detail::Diff<decltype(child)>{shape, along, {std::move(child)}});
}

/// The differences of neighbours on the last axis. Those of memory are a formula of two slices,
/// which joins the loop of its user.
template <Expression E>
auto diff(E&& e) {
  auto differences = diff(std::forward<E>(e), 1);
  if constexpr (requires { differences.node().of_slices(); }) {
    return Exp(differences.node().of_slices());
  } else {
    return differences;
  }
}

}  // namespace weft::inline WEFT_TARGET
