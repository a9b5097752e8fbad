#pragma once

#include <expr/core/owner.hpp>
#include <expr/core/tuple.hpp>

#include <span>
#include <vector>

// How a node holds the nodes that it is made of.

namespace weft::inline WEFT_TARGET::detail {

/// The copy, move and destructor of a part of a small statement. The implicit ones would be called
/// on the path of an exception, which keeps the whole statement in memory on every other path too.
// NOLINTBEGIN(performance-noexcept-move-constructor): they are if a user's callable's are
#define WEFT_INLINE_VALUE(Name) WEFT_VALUE_WITH(WEFT_INLINE, Name)
#define WEFT_VALUE_WITH(inlining, Name)            \
  inlining Name(const Name&) = default;            \
  inlining Name(Name&&) = default;                 \
  inlining Name& operator=(const Name&) = default; \
  inlining Name& operator=(Name&&) = default;      \
  inlining ~Name() = default
// NOLINTEND(performance-noexcept-move-constructor)

/// Has a node built where it will stay. A move of one moves all that is below it, which takes no
/// time to run but long to compile.
struct InPlace {};

template <int I, class N>
struct ChildSlot {
  WEFT_INLINE explicit ChildSlot(const N& copied) : node(copied) {}
  WEFT_INLINE explicit ChildSlot(N&& moved) : node(static_cast<N&&>(moved)) {}
  WEFT_INLINE_VALUE(ChildSlot);

  N node;
};

template <class Indices, class... Nodes>
struct IndexedChildren;

template <int... I, class... Nodes>
struct IndexedChildren<Ints<I...>, Nodes...> : ChildSlot<I, Nodes>... {
  // NOLINTNEXTLINE(google-explicit-constructor): written in braces
  WEFT_INLINE IndexedChildren(Nodes&&... nodes)
      : ChildSlot<I, Nodes>(static_cast<Nodes&&>(nodes))... {}
  template <class... Given>
  WEFT_INLINE explicit IndexedChildren(InPlace /*tag*/, Given&&... nodes)
      : ChildSlot<I, Nodes>(static_cast<Given&&>(nodes))... {}
  WEFT_INLINE_VALUE(IndexedChildren);

  /// Calls `f` with all the children.
  WEFT_INLINE decltype(auto) apply(const auto& f) const {
    return f(this->ChildSlot<I, Nodes>::node...);
  }

  WEFT_INLINE void for_each(auto&& visit) const { (visit(this->ChildSlot<I, Nodes>::node), ...); }

  /// `change` of each child.
  auto mapped(const auto& change) const {
    return IndexedChildren<Ints<I...>, decltype(change(std::declval<const Nodes&>()))...>(
        change(this->ChildSlot<I, Nodes>::node)...);
  }
};

/// Children whose number and types are known. They are moved in: `{std::move(a), std::move(b)}`.
template <class... Nodes>
using Children = IndexedChildren<IntsBelow<sizeof...(Nodes)>, Nodes...>;

template <int I, class N>
WEFT_INLINE const N& member(const ChildSlot<I, N>& slot) {
  return slot.node;
}

/// Children whose number is known only at run time. Copies of a node share them.
template <class N>
struct SharedList {
  std::span<const N> nodes;
  Owner owner;

  static SharedList of(std::vector<N> all) {
    const std::span<const N> nodes(all);
    return {nodes, Owner::of(std::move(all))};
  }

  /// A list is passed on whole.
  auto apply(const auto& f) const { return f(*this); }

  void for_each(auto&& visit) const {
    for (const N& node : nodes) visit(node);
  }

  auto mapped(const auto& change) const {
    std::vector<decltype(change(nodes[0]))> changed;
    changed.reserve(nodes.size());
    for (const N& node : nodes) changed.push_back(change(node));
    return SharedList<decltype(change(nodes[0]))>::of(std::move(changed));
  }
};

}  // namespace weft::inline WEFT_TARGET::detail
