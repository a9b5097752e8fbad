#pragma once

#include <expr/nodes/exp.hpp>
#include <expr/ops/reducer.hpp>

namespace weft::inline WEFT_TARGET {

/// What an elementwise function takes: an expression or a C++ scalar; inside `map`, a batch.
template <class X>
concept Operand =
    Expression<X> || Element<std::remove_cvref_t<X>> || simd::AnyBatch<std::remove_cvref_t<X>>;

/// Operands that are not all scalars.
template <class... Xs>
concept Operands = (Operand<Xs> && ...) && !(Element<std::remove_cvref_t<Xs>> && ...);

namespace detail {

template <class X>
struct OperandType {
  using type = ValueOf<X>;
};
template <Element X>
struct OperandType<X> {
  using type = std::conditional_t<ShortFloat<X>, X, Weak<X>>;
};

/// The common element type of some operands, with C++ scalars weak.
template <class... Xs>
using Common = Promote<typename OperandType<std::remove_cvref_t<Xs>>::type...>;

template <class X>
inline constexpr int lanes_of = 0;
template <simd::AnyBatch X>
inline constexpr int lanes_of<X> = X::size;

/// The lane count of operands that are batches, or 0 if they are expressions.
template <class... Xs>
inline constexpr int batch_lanes = largest(lanes_of<std::remove_cvref_t<Xs>>...);

/// Whether the node of `X` serves as an operand with elements of type `T` just as it is.
template <class X, class T>
concept IsOperandOf = Expression<X> && std::same_as<ValueOf<X>, T> && !WritableNode<OwnNode<X>> &&
                      !PuttingNode<OwnNode<X>>;

/// An operand with elements of type `T`: a node, or with `Lanes` a batch.
template <class T, int Lanes = 0, class X>
WEFT_INLINE WEFT_DEVICE auto operand_as(X&& x) {
  if constexpr (IsOperandOf<X, T>) {
    return static_cast<X&&>(x).node();
  } else if constexpr (Expression<X>) {
    return convert_node<T>(read_only(node_of(std::forward<X>(x))));
  } else if constexpr (simd::AnyBatch<std::remove_cvref_t<X>>) {
    return simd::convert<T>(x);
  } else if constexpr (Lanes > 0) {
    return simd::BatchOf<T, Lanes>(scalar_as<T>(x));
  } else {
    return Scalar<T>{scalar_as<T>(x)};
  }
}

/// An operand of type `T`, in the type that `T` is computed in. A scalar is rounded to `T` first,
/// so that `halves == 0.1` can be true.
template <class T, int Lanes, class X>
WEFT_INLINE WEFT_DEVICE decltype(auto) computed_operand(X&& x) {
  if constexpr (IsOperandOf<X, Computed<T>>) {
    return static_cast<X&&>(x).node();
  } else if constexpr (ShortFloat<T> && Element<std::remove_cvref_t<X>>) {
    return operand_as<float, Lanes>(scalar_as<T>(x));
  } else {
    return operand_as<Computed<T>, Lanes>(std::forward<X>(x));
  }
}

/// `f` of converted operands, giving `T`: lazily for nodes, at once for batches.
template <class T, class F, class... Xs>
WEFT_INLINE WEFT_DEVICE auto apply_to(const char* operation, F f, Xs&&... xs) {
  if constexpr ((simd::AnyBatch<std::remove_cvref_t<Xs>> && ...)) {
    return simd::convert<T>(f(xs...));
  } else if constexpr (AllHeld<std::remove_cvref_t<Xs>...>) {
    return map_held<T>(f, xs...);
  } else {
    return Exp<MapOf<T, F, Xs...>>(InPlace(), operation, static_cast<F&&>(f),
                                   static_cast<Xs&&>(xs)...);
  }
}

/// Applies a functor to operands in their common type. The functor derives from one of the bases
/// in `weft::op`, which say in what type it computes and what type it gives.
template <class F, class... Xs>
WEFT_INLINE WEFT_DEVICE auto elementwise(F f, Xs&&... xs) {
  using Argument = typename F::template Argument<Common<Xs...>>;
  using Result = typename F::template Result<Argument>;
  if constexpr (F::template takes<Argument>()) {
    return apply_to<Result>(
        F::name, std::move(f),
        computed_operand<Argument, batch_lanes<Xs...>>(std::forward<Xs>(xs))...);
  } else {
    // `takes` has said why not. Any result of the right type keeps further errors away.
    return apply_to<Result>(
        F::name, [](auto x, auto...) { return x; },
        operand_as<bool, batch_lanes<Xs...>>(std::forward<Xs>(xs))...);
  }
}

/// A scalar as a node of its own type.
template <class X>
WEFT_INLINE auto operand_node(X&& x) {
  if constexpr (Expression<X>) {
    return read_only(node_of(std::forward<X>(x)));
  } else {
    return Scalar<std::remove_cvref_t<X>>{x};
  }
}

template <class T>
struct SameBits {
  static constexpr int cost = 0;
  template <class B>
  WEFT_DEVICE auto operator()(B x) const {
    return std::bit_cast<simd::Batch<T, B::size>>(x);
  }
};

template <class F, class... Nodes>
auto map_nodes(F f, Nodes... nodes) {
  constexpr int lanes = simd::probe_lanes;
  // The traits of <type_traits> would add ten lines to any error in the callable.
  if constexpr (requires { std::as_const(f)(simd::BatchOf<ValueOf<Nodes>, lanes>{}...); }) {
    using Result = decltype(std::as_const(f)(simd::BatchOf<ValueOf<Nodes>, lanes>{}...));
    using T = ElementOf<std::remove_cvref_t<Result>>;
    static_assert(Element<T>, "weft: map's callable must return a number");
    return apply_to<T>("map", std::move(f), std::move(nodes)...);
  } else if constexpr (std::is_invocable_v<const F&, ValueOf<Nodes>...>) {
    using T = std::remove_cvref_t<std::invoke_result_t<const F&, ValueOf<Nodes>...>>;
    static_assert(Element<T>, "weft: map's callable must return a number");
    return Exp(ElementMap<T, largest(Nodes::rank...), F, Nodes...>{
        common_shape("map", nodes...), std::move(f), {std::move(nodes)...}});
  } else {
    static_assert(never<F>,
                  "weft: map's callable must take one element of each operand, and not be mutable");
  }
}

}  // namespace detail

/// `f` of the broadcast operands, element by element. A generic callable gets batches, on which
/// Weft's operators and functions work; any other gets scalars. Several threads may call it at
/// once.
template <class F, class... Xs>
requires Operands<Xs...>
auto map(F f, Xs&&... xs) {
  return detail::map_nodes(std::move(f), detail::operand_node(std::forward<Xs>(xs))...);
}

/// The elements as type `T`. Floats round towards zero, and integers wrap.
template <Element T, Operands X>
WEFT_INLINE WEFT_DEVICE auto cast(X&& x) {
  if constexpr (detail::AllFixed<X>) {
    return detail::map_held<T>(detail::Unchanged(), x.node());
  } else if constexpr (Expression<X>) {
    return Exp(detail::operand_as<T>(std::forward<X>(x)));
  } else {
    return simd::convert<T>(x);
  }
}

/// The bits of each element as a `T` of the same size, as `std::bit_cast` gives them.
template <Element T, Operands X>
WEFT_DEVICE auto bit_cast(X&& x) {
  using From = detail::ValueOf<X>;
  static_assert(sizeof(T) == sizeof(From) && !Complex<T> && !Complex<From> &&
                    !std::same_as<T, bool> && !std::same_as<From, bool>,
                "weft: bit_cast goes between integers and real numbers of one size");
  return detail::apply_to<T>("bit_cast", detail::SameBits<T>(),
                             detail::operand_as<From>(std::forward<X>(x)));
}

/// The same as `cast`.
template <Element T, Operands X>
WEFT_DEVICE auto astype(X&& x) {
  return cast<T>(std::forward<X>(x));
}

}  // namespace weft::inline WEFT_TARGET
