#pragma once

#include <expr/functions/axes.hpp>
#include <expr/functions/elementwise/comparison.hpp>
#include <expr/functions/reshape.hpp>

namespace weft::inline WEFT_TARGET {
namespace detail {

template <std::size_t N>
View<Index, 1> index_list(const Braced<N>& list) {
  auto memory = new_memory<Index>("indices", Shape<1>{{N}});
  for (std::size_t i = 0; i < N; ++i) memory.data[i] = list[i].value;
  return View<Index, 1>(std::move(memory));
}

}  // namespace detail

/// The slices of `e` at `indices` on one axis, which the axes of `indices` replace. Negative
/// indices count from the end. Evaluation throws `IndexError` for one that is out of range. If `e`
/// is writable, the result can be assigned to.
template <Expression E, Expression I>
auto take(E&& e, I&& indices, std::integral auto axis) {
  return Exp(detail::make_take<false>("take", detail::node_of(std::forward<E>(e)),
                                      detail::node_of(std::forward<I>(indices)), axis));
}

template <Expression E, std::size_t N>
auto take(E&& e, const detail::Braced<N>& indices, std::integral auto axis) {
  return take(std::forward<E>(e), detail::index_list(indices), axis);
}

/// The elements of `e` at some row-major positions.
template <Expression E, Expression I>
auto take(E&& e, I&& indices) {
  return take(ravel(std::forward<E>(e)), std::forward<I>(indices), 0);
}

template <Expression E, std::size_t N>
auto take(E&& e, const detail::Braced<N>& indices) {
  return take(ravel(std::forward<E>(e)), indices, 0);
}

/// For each of `indices`, the element of `e` at that index on `axis` and at the same place on the
/// other axes, which broadcast. It applies what `argsort` or `argmax` with `keepdims` found.
template <Expression E, Expression I>
auto take_along_axis(E&& e, I&& indices, detail::Integral axis = -1) {
  return Exp(detail::make_take<true>("take_along_axis", detail::node_of(std::forward<E>(e)),
                                     detail::node_of(std::forward<I>(indices)), axis.value));
}

/// Writes `values`, broadcast, where `take_along_axis` would read. The last of several values for
/// one element stays, and a bad index leaves `e` untouched.
template <Expression E, Expression I, Operand X>
void put_along_axis(E&& e, I&& indices, const X& values, detail::Integral axis = -1) {
  Exp(detail::make_take<true>("put_along_axis", detail::node_of(std::forward<E>(e)),
                              detail::node_of(std::forward<I>(indices)), axis.value)) = values;
}

/// A new last axis of extent `classes` that is 1 at each label and 0 elsewhere. Evaluation throws
/// `IndexError` for a label that is negative or too large.
template <Element T = float, Expression E>
auto one_hot(E&& labels, detail::Integral classes) {
  using Label = detail::ValueOf<E>;
  static_assert(detail::kind_of<Label> == detail::Kind::integer, "weft: labels must be integers");
  const Shape<1> shape{{classes.value}};
  detail::check_shape("one_hot", shape, 4);
  const detail::IndexedAxis along{"one_hot", detail::rank_of<E>, classes.value, false,
                                  std::is_signed_v<Label>};
  auto checked = detail::resolved(detail::node_of(expand_dims(std::forward<E>(labels), -1)), along);
  return cast<T>(Exp(std::move(checked)) == Exp(detail::positions(shape, Shape<1>{{1}})));
}

}  // namespace weft::inline WEFT_TARGET
