#pragma once

#include <expr/nodes/elementwise.hpp>

// An elementwise function must be a function template, so that it is found through its arguments
// and overloads beside C's function of the same name. Only a macro can write one.

/// Defines `function(x)` as the functor's value for each element.
#define WEFT_UNARY(function, ...)                                  \
  template <Operands X>                                            \
  WEFT_INLINE WEFT_DEVICE auto function(X&& x) {                   \
    return detail::elementwise(__VA_ARGS__(), std::forward<X>(x)); \
  }

/// Defines `function(a, b)` as the functor's value for each pair of broadcast elements.
#define WEFT_BINARY(function, ...)                                                     \
  template <class A, class B>                                                          \
  requires Operands<A, B> WEFT_INLINE WEFT_DEVICE auto function(A&& a, B&& b) {        \
    return detail::elementwise(__VA_ARGS__(), std::forward<A>(a), std::forward<B>(b)); \
  }

/// Defines `function(a, b)`, `a symbol b` and `a symbol= b`.
#define WEFT_OPERATOR(symbol, function, Functor)                                      \
  WEFT_BINARY(function, Functor)                                                      \
  WEFT_BINARY(operator symbol, Functor)                                               \
  template <Expression E, Operand X>                                                  \
  WEFT_INLINE E&& operator symbol##=(E&& target, X&& x) {                             \
    auto result = detail::for_now(target) symbol detail::for_now(std::forward<X>(x)); \
    detail::assign_to<E>(static_cast<E&&>(target), result.node());                    \
    return std::forward<E>(target);                                                   \
  }                                                                                   \
  template <simd::AnyBatch B, Operand X>                                              \
  WEFT_DEVICE B& operator symbol##=(B& target, const X& x) {                          \
    return detail::update(target, target symbol x);                                   \
  }

namespace weft::inline WEFT_TARGET::detail {

/// `target = result`, except that the batch keeps its type.
template <class B, class Result>
WEFT_INLINE WEFT_DEVICE B& update(B& target, const Result& result) {
  if constexpr (check_assignable<ValueOf<B>, ValueOf<Result>>()) {
    target = simd::convert_to<B>(result);
  }
  return target;
}

}  // namespace weft::inline WEFT_TARGET::detail
