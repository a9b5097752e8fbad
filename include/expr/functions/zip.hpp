#pragma once

#include <expr/nodes/elementwise.hpp>
#include <expr/ops/reducer.hpp>

namespace weft::inline WEFT_TARGET {
namespace detail {

/// What `zip` makes. A `std::tuple` is destroyed by a call, for which all of it must lie in memory.
template <class... Es>
struct Zip {
  Children<Es...> members;

  WEFT_INLINE explicit Zip(Es&&... es) : members(std::move(es)...) {}
  WEFT_INLINE_VALUE(Zip);
};

template <class X>
inline constexpr bool is_zip = false;
template <class... Es>
inline constexpr bool is_zip<Zip<Es...>> = true;
template <class... Es>
inline constexpr bool is_tuple<Zip<Es...>> = true;
template <class... Es>
inline constexpr int plane_count<Zip<Es...>> = sizeof...(Es);

/// Member `I` of a `zip` or a `std::tuple`; anything else stands for all of its members.
template <int I, class X>
WEFT_INLINE decltype(auto) nth(X&& x) {
  if constexpr (is_zip<std::remove_cvref_t<X>>) {
    return member<I>(x.members);
  } else if constexpr (is_tuple<std::remove_cvref_t<X>>) {
    return std::get<I>(std::forward<X>(x));
  } else {
    return std::forward<X>(x);
  }
}

/// Calls `f` with all the members of one.
template <class List>
WEFT_INLINE decltype(auto) with_members(const List& list, const auto& f) {
  return [&]<int... I>(Ints<I...> /*each*/) WEFT_INLINE_LAMBDA->decltype(auto) {
    return f(nth<I>(list)...);
  }
  (IntsBelow<plane_count<List>>());
}

}  // namespace detail

/// What a reducer can be given: an expression, or a `zip` or `std::tuple` of them.
template <class Inputs>
concept ReducerInput = Expression<Inputs> || detail::is_tuple<std::remove_cvref_t<Inputs>>;

/// Expressions side by side: the inputs of one reducer, or the right side of `together`. Unlike
/// `std::tuple(a, b)`, it copies no tensor.
template <Operand... Xs>
WEFT_INLINE auto zip(Xs&&... xs) {
  return detail::Zip(Exp(detail::operand_node(std::forward<Xs>(xs)))...);
}

namespace detail {

/// Calls `f` with the node of each input.
template <ReducerInput Inputs, class F>
WEFT_INLINE auto with_nodes(Inputs&& inputs, const F& f) {
  if constexpr (Expression<Inputs>) {
    return f(operand_node(std::forward<Inputs>(inputs)));
  } else {
    return with_members(
        inputs, [&](const auto&... each) WEFT_INLINE_LAMBDA { return f(operand_node(each)...); });
  }
}

}  // namespace detail
}  // namespace weft::inline WEFT_TARGET
