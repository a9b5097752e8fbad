#pragma once

#include <expr/nodes/statement/assign.hpp>

namespace weft::inline WEFT_TARGET::detail {

template <class N>
inline constexpr bool holds_reduction = false;
template <Branch N>
inline constexpr bool holds_reduction<N> = Summary<N> || holds_reduction<decltype(N::children)>;
template <class Indices, class... Nodes>
inline constexpr bool holds_reduction<IndexedChildren<Indices, Nodes...>> =
    (... || holds_reduction<Nodes>);
template <class N>
inline constexpr bool holds_reduction<SharedList<N>> = holds_reduction<N>;

/// The plan of a node that is being saved. An assignment may add the terms of a reduction in
/// another order than plans do, unless its result bypasses the cache. The file should hold the same
/// bits, so a smaller result is assigned to `scratch` first.
template <class N>
Plan& saved_plan(const N& node, Scratch& scratch) {
  using T = ValueOf<N>;
  static_assert(tuning::streamed_bytes <= tuning::most_saved_bytes);
  if constexpr (holds_reduction<N> && !on_gpu<N> && !is_distributed<N>) {
    if (!is_streamed(product(node.shape), erased<T>)) {
      const auto values = room_for<T>(node.shape, scratch);
      assign(values, node);
      return memory_plan(node.shape, erased<T>, values.data, values.strides.data(), scratch);
    }
  }
  return node.plan(scratch);
}

}  // namespace weft::inline WEFT_TARGET::detail
