#pragma once

#include <tensor/linalg/product_node.hpp>

namespace weft::inline WEFT_TARGET {
namespace detail {

template <class E>
concept ProductExpression = Expression<E> && NodeOf<E>::is_product;

/// Whether the scalar `S` can join the factor of `E`. A product that has a name may be used again,
/// and would then be computed twice, so only a temporary takes one.
template <class E, class S>
concept Scalable = ProductExpression<E> && !std::is_reference_v<E> &&
                   Element<std::remove_cvref_t<S>> && std::same_as<Common<E, S>, ValueOf<E>>;

template <class P>
WEFT_INLINE P scaled(P product, ValueOf<P> factor) {
  product.factor = times(product.factor, factor);
  product.identity = {};
  return product;
}

/// A product that has taken a factor. The product of two factors could overflow or underflow.
template <class P>
struct Scaled : P {
  static constexpr bool is_scaled = true;
};

template <class E, class S>
concept TakesFactor = Scalable<E, S> && !NodeOf<E>::is_scaled;

/// Whether the product `P` can be added straight into `E`.
template <class E, class P>
concept Accumulates = ProductExpression<P> &&
    std::same_as<NodeOf<E>, Memory<ValueOf<P>, rank_of<P>>> && !is_distributed<NodeOf<P>>;

template <class Target, class P>
[[gnu::noinline]] void assign_sum(const Target& target, const P& product) {
  assign(target, (Exp(target) + Exp(product)).node());
}

/// `target += product`, with no room taken for the product.
template <class Target, class P>
WEFT_INLINE void accumulate(const Target& target, const P& product) {
  constexpr Needs needs = P::needs;
  // Operands that are small formulas need a frame, which an ordinary statement has.
  const bool in_frame = needs.direct && needs.room && is_small(product);
  if (!same_shape(target.shape, product.shape) || in_frame) [[unlikely]] {
    assign_sum(Target(target), P(product));
  } else if constexpr (needs.direct && !needs.room) {
    Frame frame(nullptr, nullptr);
    product.write(target, frame, true);
  } else {
    product.write_by_plan(target, true);
  }
}

}  // namespace detail

// A scalar factor, signs, `+=` and `-=` go into the product's own kernel.

template <class A, class B>
requires Operands<A, B> && detail::TakesFactor<A, B> WEFT_INLINE auto operator*(A&& a, B&& b) {
  const auto factor = detail::scalar_as<detail::ValueOf<A>>(b);
  return Exp(detail::Scaled<detail::NodeOf<A>>{
      detail::scaled(detail::node_of(std::forward<A>(a)), factor)});
}

template <class A, class B>
requires Operands<A, B> && detail::TakesFactor<B, A> WEFT_INLINE auto operator*(A&& a, B&& b) {
  return std::forward<B>(b) * a;
}

template <Operands X>
requires detail::Scalable<X, int> WEFT_INLINE auto operator-(X&& x) {
  return Exp(detail::scaled(detail::node_of(std::forward<X>(x)), detail::ValueOf<X>(-1)));
}

template <Expression E, Operand X>
requires detail::Accumulates<E, X> WEFT_INLINE E && operator+=(E&& target, X&& x) {
  detail::accumulate(target.node(), x.node());
  return std::forward<E>(target);
}

template <Expression E, Operand X>
requires detail::Accumulates<E, X> WEFT_INLINE E && operator-=(E&& target, X&& x) {
  detail::accumulate(target.node(), detail::scaled(x.node(), detail::ValueOf<X>(-1)));
  return std::forward<E>(target);
}

}  // namespace weft::inline WEFT_TARGET
