#pragma once

#include <expr/core/index.hpp>

#include <algorithm>
#include <bit>

namespace weft::inline WEFT_TARGET::detail {

/// Consecutive leaves of the binary tree in which partial results meet, whoever computed them. The
/// left child holds the largest power of two that leaves the right one something, so 7 leaves merge
/// as ((0 1)(2 3))((4 5) 6). A full subtree is then the same however many leaves follow it.
struct Subtree {
  Index first = 0;
  Index count = 0;

  Subtree left() const {
    return {first, static_cast<Index>(std::bit_floor(static_cast<std::uint64_t>(count - 1)))};
  }
  Subtree right() const { return {first + left().count, count - left().count}; }

  /// Whether this and `next` are the children of one node of the tree over `leaves`.
  bool is_left_sibling_of(Subtree next, Index leaves) const {
    return next.first == first + count && (first & count) == 0 &&
           next.count == std::min(count, leaves - next.first);
  }

  /// How many merges leaf number `leaf` completes when leaves arrive in order: 2 for leaf 3, which
  /// completes (2 3) and then ((0 1)(2 3)).
  static int merges_after(std::uint64_t leaf) { return std::countr_one(leaf); }
};

struct IsLeaf {
  bool operator()(Subtree tree) const { return tree.count == 1; }
};

/// The result for `tree`, which is not empty. `part(leaf)` gives that of a single leaf, and
/// `merge(left, right)` that of two siblings. Where whole subtrees have been merged elsewhere,
/// `is_part` picks them out, and `part` is called with their first leaves, from left to right.
template <class Part, class Merge, class IsPart = IsLeaf>
auto merge_tree(Subtree tree, const Part& part, const Merge& merge, const IsPart& is_part = {})
    -> decltype(part(Index{0})) {
  if (is_part(tree)) return part(tree.first);
  auto left = merge_tree(tree.left(), part, merge, is_part);
  return merge(std::move(left), merge_tree(tree.right(), part, merge, is_part));
}

}  // namespace weft::inline WEFT_TARGET::detail
