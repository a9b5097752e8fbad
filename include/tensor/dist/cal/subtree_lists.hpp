#pragma once

#include <expr/core/function_ref.hpp>
#include <expr/core/merge_tree.hpp>
#include <tensor/dist/cal/message.hpp>

namespace weft::inline WEFT_TARGET::detail::dist {

/// Joins two lists of entries of `entry_bytes`, each a `Subtree` and then its states, at `stack`.
/// Returns the bytes of the result.
///
/// The entries go on the stack in order, and the top is merged into the one below while they are
/// siblings among `leaves`, with at most `most` in both: {0}, {2}, {4} and {1}, {3} leave {0 to 3}
/// and {4}. `merge(both, left, right)` merges the states on the right into those on the left.
inline Index join_subtrees(std::byte* stack, MessageReader a, MessageReader b, Index entry_bytes,
                           Index leaves, Index most,
                           FunctionRef<void(Subtree, std::byte*, const std::byte*)> merge) {
  const auto tree_at = [](const std::byte* entry) {
    return MessageReader(entry, sizeof(Subtree)).get<Subtree>();
  };
  std::byte* end = stack;
  while (a.more() || b.more()) {
    const bool a_first = !b.more() || (a.more() && tree_at(a.at).first < tree_at(b.at).first);
    const std::byte* top = (a_first ? a : b).skip(entry_bytes);
    for (; end != stack; top = end -= entry_bytes) {
      std::byte* const below = end - entry_bytes;
      const Subtree left = tree_at(below), right = tree_at(top);
      const Subtree both{left.first, left.count + right.count};
      if (both.count > most || !left.is_left_sibling_of(right, leaves)) break;
      merge(both, below + sizeof both, top + sizeof both);
      MessageWriter{below}.put(both);
    }
    if (top != end) std::memcpy(end, top, entry_bytes);
    end += entry_bytes;
  }
  return end - stack;
}

}  // namespace weft::inline WEFT_TARGET::detail::dist
