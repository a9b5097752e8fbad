#pragma once

#include <expr/core/element.hpp>
#include <expr/engine/copy/packing.hpp>
#include <expr/engine/plan.hpp>

namespace weft {
namespace detail {

/// An immutable description of some elements. It holds its children by value, and makes a plan that
/// lives in `scratch` and may point into the node. It may add `static constexpr bool writable`:
/// its plan then lends every box, perhaps after cuts.
template <class N>
concept Node = Element<typename N::value_type> && requires(const N& node, Scratch& scratch) {
  { node.shape } -> std::same_as<const Shape<N::rank>&>;
  { node.plan(scratch) } -> std::same_as<Plan&>;
};

template <class N>
concept WritableNode = N::writable;

/// A node that cannot lend its elements, but writes them itself in `scatter(source)`.
template <class N>
concept ScatteringNode = N::scatters;

template <class N>
using ValueOf = typename std::remove_cvref_t<N>::value_type;

template <class N>
inline constexpr int rank_of = std::remove_cvref_t<N>::rank;

/// For a `static_assert` that should fire only when its template is used.
template <class...>
inline constexpr bool never = false;

}  // namespace detail

/// A tensor, a view or a lazy expression.
template <class E>
concept Expression = std::remove_cvref_t<E>::is_expression;

/// An expression that can be assigned to.
template <class E>
concept Writable =
    Expression<E> && detail::WritableNode<std::remove_cvref_t<decltype(std::declval<E>().node())>>;

namespace detail {

/// The node that stands for `E` as an operand.
template <class E>
using NodeOf = std::remove_cvref_t<decltype(std::declval<E>().node())>;

template <Expression E>
NodeOf<E> node_of(E&& expression) {
  return std::forward<E>(expression).node();
}

/// The plans of some nodes, in an array in `scratch`.
template <class... Nodes>
std::span<Plan*> plans_of(Scratch& scratch, const Nodes&... nodes) {
  const auto plans = scratch.array<Plan*>(sizeof...(Nodes));
  std::size_t count = 0;
  ((plans[count++] = &nodes.plan(scratch)), ...);
  return plans;
}

[[gnu::noinline]] inline Plan& memory_plan(std::span<const Index> shape,
                                           const ErasedElement& element, const void* data,
                                           const Index* strides, Scratch& scratch) {
  return scratch.make<MemoryPlan>(shape, element, data, strides);
}

/// One value, which outlives the plan, at every index.
template <class T>
Plan& constant_plan(std::span<const Index> shape, const T& value, Scratch& scratch) {
  static constexpr Dims nowhere{};
  return memory_plan(shape, erased<T>, &value, nowhere.data(), scratch);
}

}  // namespace detail
}  // namespace weft
