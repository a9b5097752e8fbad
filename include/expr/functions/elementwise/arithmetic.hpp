#pragma once

#include <expr/functions/elementwise/definition.hpp>
#include <expr/ops/arithmetic.hpp>

namespace weft::inline WEFT_TARGET {

WEFT_OPERATOR(+, add, op::Add)
WEFT_OPERATOR(-, subtract, op::Subtract)
WEFT_OPERATOR(*, multiply, op::Multiply)
/// True division: integers give double.
WEFT_OPERATOR(/, divide, op::Divide)
/// It has the divisor's sign. An integer divisor of 0 gives 0.
WEFT_OPERATOR(%, remainder, op::Remainder)
/// The quotient, rounded down. An integer divisor of 0 gives 0.
WEFT_BINARY(floor_divide, op::FloorDivide)

WEFT_UNARY(negative, op::Negative)
WEFT_UNARY(operator-, op::Negative)
WEFT_UNARY(positive, op::Positive)
WEFT_UNARY(operator+, op::Positive)
/// `1 / x`: integers give double.
WEFT_UNARY(reciprocal, op::Reciprocal)
WEFT_UNARY(square, op::Square)
WEFT_UNARY(abs, op::Abs)
WEFT_UNARY(sqrt, op::Sqrt)
/// `1 / sqrt(x)`.
WEFT_UNARY(rsqrt, op::Rsqrt)

/// The larger element, or NaN if either is.
WEFT_BINARY(maximum, op::Maximum)
/// The smaller element, or NaN if either is.
WEFT_BINARY(minimum, op::Minimum)

namespace detail {

/// An integer bound that `T` cannot hold is moved to `T`'s limit, if it then excludes nothing.
template <class T, bool Lower, class Bound>
WEFT_DEVICE decltype(auto) clip_bound(Bound&& bound) {
  using S = std::remove_cvref_t<Bound>;
  if constexpr (Integer<T> && Integer<S>) {
    if (holds<T>(bound) || Lower == (bound > 0)) return scalar_as<T>(bound);
    return Lower ? std::numeric_limits<T>::min() : std::numeric_limits<T>::max();
  } else {
    return std::forward<Bound>(bound);
  }
}

template <bool Lower, class X, class Bound>
WEFT_INLINE WEFT_DEVICE auto bounded(X&& x, Bound&& bound) {
  if constexpr (std::same_as<std::remove_cvref_t<Bound>, std::remove_const_t<decltype(_)>>) {
    return std::forward<X>(x);
  } else {
    return elementwise(std::conditional_t<Lower, op::Maximum, op::Minimum>(), std::forward<X>(x),
                       clip_bound<ValueOf<X>, Lower>(std::forward<Bound>(bound)));
  }
}

}  // namespace detail

/// `minimum(maximum(x, low), high)`; `_` leaves a bound out.
template <Operands X, class Low, class High = decltype(_)>
WEFT_INLINE WEFT_DEVICE auto clip(X&& x, Low&& low, High&& high = High{_}) {
  return detail::bounded<false>(detail::bounded<true>(+std::forward<X>(x), std::forward<Low>(low)),
                                std::forward<High>(high));
}

/// `a * b + c`, with floats rounded once. It is slow on a processor without the instruction.
template <class A, class B, class C>
requires Operands<A, B, C> WEFT_INLINE WEFT_DEVICE auto fma(A&& a, B&& b, C&& c) {
  return detail::elementwise(op::Fma(), std::forward<A>(a), std::forward<B>(b), std::forward<C>(c));
}

/// `a` where the condition is not zero, else `b`. Both are computed.
template <class C, class A, class B>
requires Operands<C, A, B> WEFT_INLINE WEFT_DEVICE auto where(C&& condition, A&& a, B&& b) {
  using T = detail::Common<A, B>;
  constexpr int lanes = detail::batch_lanes<C, A, B>;
  return detail::apply_to<T>("where", op::Where(),
                             detail::operand_as<bool, lanes>(std::forward<C>(condition)),
                             detail::computed_operand<T, lanes>(std::forward<A>(a)),
                             detail::computed_operand<T, lanes>(std::forward<B>(b)));
}

}  // namespace weft::inline WEFT_TARGET
