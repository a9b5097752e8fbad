#pragma once

#include <expr/core/element.hpp>
#include <expr/engine/copy/packing.hpp>
#include <expr/engine/plan.hpp>
#include <expr/nodes/children.hpp>

namespace weft::inline WEFT_TARGET {
namespace detail {

/// An immutable description of some elements. It makes a plan that lives in `scratch` and may point
/// into the node. docs/extending.md lists the other members that it may have.
template <class N>
concept Node = Element<typename N::value_type> && requires(const N& node, Scratch& scratch) {
  { node.shape } -> std::same_as<const Shape<N::rank>&>;
  { node.plan(scratch) } -> std::same_as<Plan&>;
};

template <class N>
concept WritableNode = N::writable;

/// A node that cannot lend its elements, but writes them itself in `put(source)`.
template <class N>
concept PuttingNode = N::puts;

/// Whether a node's elements all come from reductions, which usually makes it much smaller than
/// what it is combined with. A node says so with `static constexpr bool summary`.
template <class N>
concept Summary = N::summary;

/// A node that is made of others. It holds them by value in `children`, `Children` or a
/// `SharedList`, and `with(others...)` is the same operation on others of the same shapes and
/// types.
template <class N>
concept Branch = requires(const N& node) {
  node.children;
};

template <class N, class Visit>
WEFT_INLINE void for_each_child([[maybe_unused]] const N& node, [[maybe_unused]] Visit&& visit) {
  if constexpr (Branch<N>) node.children.for_each(visit);
}

/// `node` with `change(child)` in place of each child. A stage stays a copy of the one that it came
/// from, so the result replaces `node` and must not meet it in one assignment.
template <Branch N>
auto rebuilt(const N& node, const auto& change) {
  return node.children.mapped(change).apply(
      [&](const auto&... others) { return node.with(others...); });
}

template <int I = 0>
WEFT_INLINE const auto& child(const Branch auto& node) {
  return member<I>(node.children);
}

/// Whether NumPy would give a copy where this writes through, as for `a(indices)` or a slice of it.
/// A node says so with `static constexpr bool copies`.
template <class N>
inline constexpr bool holds_copy = false;
template <Branch N>
inline constexpr bool holds_copy<N> = requires {
  requires N::copies;
}
|| holds_copy<decltype(N::children)>;
template <class Indices, class... Nodes>
inline constexpr bool holds_copy<IndexedChildren<Indices, Nodes...>> = (... || holds_copy<Nodes>);
template <class N>
inline constexpr bool holds_copy<SharedList<N>> = holds_copy<N>;

/// Whether a node reads or writes a GPU's memory. <tensor/gpu.hpp> adds the leaf that does.
template <class N>
inline constexpr bool on_gpu = false;
template <Branch N>
inline constexpr bool on_gpu<N> = on_gpu<decltype(N::children)>;
template <class Indices, class... Nodes>
inline constexpr bool on_gpu<IndexedChildren<Indices, Nodes...>> = (... || on_gpu<Nodes>);
template <class N>
inline constexpr bool on_gpu<SharedList<N>> = on_gpu<N>;

template <class N>
concept GpuLeaf = on_gpu<N> && !Branch<N>;

/// Whether a node reads or writes a `Distributed`. <tensor/dist.hpp> adds the leaf that does.
template <class N>
inline constexpr bool is_distributed = false;
template <Branch N>
inline constexpr bool is_distributed<N> = is_distributed<decltype(N::children)>;
template <class Indices, class... Nodes>
inline constexpr bool is_distributed<IndexedChildren<Indices, Nodes...>> = (... ||
                                                                            is_distributed<Nodes>);
template <class N>
inline constexpr bool is_distributed<SharedList<N>> = is_distributed<N>;

template <class N>
concept DistributedLeaf = is_distributed<N> && !Branch<N>;

/// Any branch, with writing switched off.
template <class N>
struct ReadOnly : N {
  static constexpr bool writable = false;
  static constexpr bool puts = false;

  WEFT_INLINE explicit ReadOnly(N node) : N(std::move(node)) {}
  WEFT_INLINE_VALUE(ReadOnly);

  auto with(auto... others) const {
    return ReadOnly<decltype(N::with(others...))>{N::with(std::move(others)...)};
  }
};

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

namespace detail {

template <class E>
using OwnNode = std::remove_cvref_t<decltype(std::declval<E>().node())>;

/// After `auto x = a(indices)`, a reader of NumPy takes `x` for a copy, so it must not write to
/// `a`.
template <class E>
concept NamedCopy = std::is_lvalue_reference_v<E> &&
    (WritableNode<OwnNode<E>> || PuttingNode<OwnNode<E>>)&&holds_copy<OwnNode<E>>;

/// The node that stands for `E` as an operand.
template <class E>
using NodeOf = std::conditional_t<NamedCopy<E>, ReadOnly<OwnNode<E>>, OwnNode<E>>;

template <Expression E>
WEFT_INLINE NodeOf<E> node_of(E&& expression) {
  return NodeOf<E>(std::forward<E>(expression).node());
}

/// A `Fixed` or a part of one, passed so that it may be written. Its node is a copy, so it is
/// written through its `destination()`, or given a node to `receive`.
template <class E>
concept HasDestination = requires(E&& e) {
  static_cast<E&&>(e).destination();
};

/// The node through which `E` is written.
template <class E>
WEFT_INLINE decltype(auto) destination_of(E&& e) {
  if constexpr (HasDestination<E>) {
    return static_cast<E&&>(e).destination();
  } else {
    return e.node();
  }
}

template <class E>
concept WritableInPlace =
    HasDestination<E> && WritableNode<decltype(std::declval<E>().destination())>;

/// Whether `E`, as it is passed, may be written. Says why not, and only that.
template <class E>
constexpr bool check_writable() {
  static_assert(!NamedCopy<E>,
                "weft: a named selection or roll is read-only, since NumPy would have copied it; "
                "use eval(...) for a copy, or assign to it where it is made");
  constexpr bool is_named_part = !HasDestination<E> && HasDestination<std::remove_cvref_t<E>>;
  static_assert(!is_named_part,
                "weft: a named slice of a Fixed is a copy, and read-only; assign to it where it is "
                "made");
  constexpr bool writes = WritableNode<OwnNode<E>> || PuttingNode<OwnNode<E>> || HasDestination<E>;
  static_assert(writes || is_named_part,
                "weft: this expression is read-only and cannot be assigned to");
  return writes && !NamedCopy<E>;
}

}  // namespace detail

/// An expression that can be assigned to.
template <class E>
concept Writable = Expression<E> &&
    (detail::WritableNode<detail::NodeOf<E>> || detail::WritableInPlace<E>);

namespace detail {

/// The plans of some nodes, in an array in `scratch`.
template <class... Nodes>
std::span<Plan*> plans_of(Scratch& scratch, const Nodes&... nodes) {
  const auto plans = scratch.array<Plan*>(sizeof...(Nodes));
  std::size_t count = 0;
  ((plans[count++] = &nodes.plan(scratch)), ...);
  return plans;
}

/// The plans of a node's children.
template <Branch N>
std::span<Plan*> child_plans(const N& node, Scratch& scratch) {
  return node.children.apply([&](const auto&... each) { return plans_of(scratch, each...); });
}

WEFT_ENGINE Plan& memory_plan(std::span<const Index> shape, const ErasedElement& element,
                              const void* data, const Index* strides, Scratch& scratch) {
  return scratch.make<MemoryPlan>(shape, element, data, strides);
}

/// One value, which outlives the plan, at every index.
template <class T>
Plan& constant_plan(std::span<const Index> shape, const T& value, Scratch& scratch) {
  static constexpr Dims nowhere{};
  return memory_plan(shape, erased<T>, &value, nowhere.data(), scratch);
}

}  // namespace detail
}  // namespace weft::inline WEFT_TARGET
