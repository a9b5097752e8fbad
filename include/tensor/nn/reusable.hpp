#pragma once

#include <expr/nodes/cache.hpp>

namespace weft::inline WEFT_TARGET::detail {

/// `e` for a formula that reads it several times: itself if it is memory, else cached.
template <class E>
WEFT_INLINE auto reusable(E&& e) {
  if constexpr (is_memory<NodeOf<E>>) {
    return Exp(operand_node(std::forward<E>(e)));
  } else {
    return cache(std::forward<E>(e));
  }
}

}  // namespace weft::inline WEFT_TARGET::detail
