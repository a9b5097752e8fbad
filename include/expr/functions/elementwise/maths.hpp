#pragma once

#include <expr/functions/elementwise/definition.hpp>
#include <expr/maths/erf.hpp>
#include <expr/ops/power.hpp>

/// Defines the functor `op::Functor` over the kernel `simd::maths::function`, and the public
/// function that applies it. `work` is its cost, in additions. Without `always_inline`, GCC makes
/// a clone of the call operator, which it then cannot flatten into the loop.
#define WEFT_MATHS(DEFINE, function, Functor, Base, work)                 \
  namespace op {                                                          \
  struct Functor : Base {                                                 \
    static constexpr const char* name = #function;                        \
    static constexpr int cost = work;                                     \
    [[gnu::always_inline]] WEFT_DEVICE auto operator()(auto... x) const { \
      return simd::maths::function(x...);                                 \
    }                                                                     \
  };                                                                      \
  }                                                                       \
  DEFINE(function, op::Functor)

namespace weft::inline WEFT_TARGET {

// Each means what it does in C, special values included. Integers become floats first.

WEFT_MATHS(WEFT_UNARY, exp, Exponential, Floating, 12)
WEFT_MATHS(WEFT_UNARY, exp2, Exp2, OnReals<Floating>, 12)
WEFT_MATHS(WEFT_UNARY, expm1, Expm1, Floating, 16)
WEFT_MATHS(WEFT_UNARY, log, Log, Floating, 18)
WEFT_MATHS(WEFT_UNARY, log2, Log2, Floating, 18)
WEFT_MATHS(WEFT_UNARY, log10, Log10, Floating, 18)
WEFT_MATHS(WEFT_UNARY, log1p, Log1p, Floating, 24)
/// `log(exp(a) + exp(b))`, without overflow.
WEFT_MATHS(WEFT_BINARY, logaddexp, LogAddExp, OnReals<Floating>, 40)
/// `1 / (1 + exp(-x))`, accurate in both tails.
WEFT_MATHS(WEFT_UNARY, sigmoid, Sigmoid, OnReals<Floating>, 18)

WEFT_MATHS(WEFT_UNARY, sin, Sin, Floating, 16)
WEFT_MATHS(WEFT_UNARY, cos, Cos, Floating, 16)
WEFT_MATHS(WEFT_UNARY, tan, Tan, Floating, 22)
WEFT_MATHS(WEFT_UNARY, asin, Asin, Floating, 22)
WEFT_MATHS(WEFT_UNARY, acos, Acos, Floating, 22)
WEFT_MATHS(WEFT_UNARY, atan, Atan, Floating, 30)
/// The angle of the point whose y is `a` and whose x is `b`.
WEFT_MATHS(WEFT_BINARY, atan2, Atan2, OnReals<Floating>, 40)

WEFT_MATHS(WEFT_UNARY, sinh, Sinh, Floating, 22)
WEFT_MATHS(WEFT_UNARY, cosh, Cosh, Floating, 16)
WEFT_MATHS(WEFT_UNARY, tanh, Tanh, Floating, 16)
WEFT_MATHS(WEFT_UNARY, asinh, Asinh, Floating, 40)
WEFT_MATHS(WEFT_UNARY, acosh, Acosh, Floating, 36)
WEFT_MATHS(WEFT_UNARY, atanh, Atanh, Floating, 30)

WEFT_MATHS(WEFT_UNARY, erf, Erf, OnReals<Floating>, 45)
WEFT_MATHS(WEFT_UNARY, erfc, Erfc, OnReals<Floating>, 45)
WEFT_MATHS(WEFT_UNARY, cbrt, Cbrt, OnReals<Floating>, 28)
WEFT_MATHS(WEFT_BINARY, hypot, Hypot, OnReals<Floating>, 18)

/// `x` to the power `y`. A scalar `y` from -2 to 4, if whole, multiplies. Integers stay integers:
/// a negative scalar `y` throws, and a negative element of `y` gives the power's whole part.
template <class X, class Y>
requires Operands<X, Y> WEFT_DEVICE auto pow(X&& x, Y&& y) {
  if constexpr (Element<std::remove_cvref_t<Y>>) {
    using T = op::Pow::Argument<detail::Common<X, Y>>;
    return detail::apply_to<T>("pow", op::PowerOf<detail::Computed<T>>(detail::scalar_as<T>(y)),
                               detail::operand_as<detail::Computed<T>>(std::forward<X>(x)));
  } else {
    return detail::elementwise(op::Pow(), std::forward<X>(x), std::forward<Y>(y));
  }
}

}  // namespace weft::inline WEFT_TARGET

#undef WEFT_MATHS
