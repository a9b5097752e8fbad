#pragma once

#include <expr/nodes/map.hpp>

namespace weft::inline WEFT_TARGET::detail {
/// Whether a functor is one of the library's: only their namespaces declare this function.
template <class F>
concept OwnFunctor = requires(const F& f) {
  is_own_functor(f);
};
}  // namespace weft::inline WEFT_TARGET::detail

namespace weft::inline WEFT_TARGET::op {
void is_own_functor(const auto& functor);
}  // namespace weft::inline WEFT_TARGET::op

namespace weft::inline WEFT_TARGET::detail {

using op::is_own_functor;

/// Whether a node itself may throw for some elements: it checks indices, or calls the user's code.
template <class N>
concept Fallible = requires(const N& node) {
  node.indices();
}
|| (is_map<N> && !(Fusable<N> && OwnFunctor<decltype(N::f)>)) || requires {
  requires !OwnFunctor<decltype(N::op)>;
};

/// The same for a node and all below it.
template <class N>
inline constexpr bool may_fail = false;
template <Branch N>
inline constexpr bool may_fail<N> = Fallible<N> || may_fail<decltype(N::children)>;
template <class Indices, class... Nodes>
inline constexpr bool may_fail<IndexedChildren<Indices, Nodes...>> = (... || may_fail<Nodes>);
template <class N>
inline constexpr bool may_fail<SharedList<N>> = may_fail<N>;

}  // namespace weft::inline WEFT_TARGET::detail
