#pragma once

#include <expr/nodes/masked.hpp>
#include <expr/nodes/slice.hpp>

namespace weft::inline WEFT_TARGET::detail {

/// Whether the arrays and integers among some subscripts stand side by side. If they do not, NumPy
/// moves their axes to the front, which few expect.
template <class... Subscripts>
constexpr bool choosers_adjoin() {
  int groups = 0;
  bool previous = false;
  for (const bool chooses : {(SingleIndex<Subscripts> || array_axes < Subscripts >> 0)...}) {
    groups += chooses && !previous ? 1 : 0;
    previous = chooses;
  }
  return groups == 1;
}

/// The row-major positions that index arrays name on the axes of `shape`, one axis each.
template <class First, class... Rest>
auto flat_indices(std::span<const Index> shape, int axis, const First& first, const Rest&... rest) {
  if constexpr (!IndexArray<First>) {
    return flat_indices(shape, axis, rest...);
  } else {
    constexpr int later = (0 + ... + IndexArray<Rest>);
    auto own =
        resolved(node_of(first), {"subscript", axis, shape[axis], std::is_signed_v<ValueOf<First>>},
                 product(shape.subspan(axis + 1, later)));
    if constexpr (later == 0) {
      return own;
    } else {
      return make_map<Index>("subscript", op::Add(), std::move(own),
                             flat_indices(shape, axis + 1, rest...));
    }
  }
}

template <class First, class... Rest>
WEFT_INLINE auto only_array(const First& first, const Rest&... rest) {
  if constexpr (array_axes < First >> 0) {
    return node_of(first);
  } else {
    return only_array(rest...);
  }
}

/// `node(subscripts...)`, with NumPy's meaning.
template <class N, class... Subscripts>
WEFT_INLINE auto subscript(N node, const Subscripts&... subscripts) {
  using Parsed = Subscripting<N::rank, Subscripts...>;
  if constexpr (Parsed::arrays == 0 || Parsed::named > N::rank) {
    return slice(std::move(node), subscripts...);
  } else {
    constexpr bool masks = (... || MaskArray<Subscripts>);
    static_assert(!masks || Parsed::arrays == 1,
                  "weft: a mask must be the only array among the subscripts");
    static_assert(choosers_adjoin<Subscripts...>(),
                  "weft: arrays and integers among the subscripts must stand side by side; "
                  "subscript in two steps");
    auto how = parse_subscripts(node.shape, subscripts...);
    constexpr int axis = Parsed::gathered_end() - Parsed::gathered;
    auto sliced = restride(std::move(node), how);
    if constexpr (masks) {
      return make_masked("subscript", std::move(sliced), only_array(subscripts...), axis);
    } else if constexpr (Parsed::arrays == 1) {
      return make_take<false>("subscript", std::move(sliced), only_array(subscripts...), axis);
    } else {
      return make_take<false>("subscript", merge_axes<Parsed::arrays>(std::move(sliced), axis),
                              flat_indices(how.shape, axis, subscripts...), axis);
    }
  }
}

}  // namespace weft::inline WEFT_TARGET::detail
