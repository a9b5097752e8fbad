#pragma once

#include <expr/functions/elementwise/definition.hpp>
#include <expr/ops/parts.hpp>

namespace weft::inline WEFT_TARGET {

/// A complex number is NaN, or infinite, if either part is.
WEFT_UNARY(isnan, op::Special<op::NotANumber>)
WEFT_UNARY(isinf, op::Special<op::Infinite>)
WEFT_UNARY(isfinite, op::IsFinite)

/// Whether the sign bit is set, as it is in -0.0.
WEFT_UNARY(signbit, op::SignBit)
/// The magnitude of `a` with the sign bit of `b`.
WEFT_BINARY(copysign, op::CopySign)
/// -1, 0, 1 or NaN; `z / abs(z)` for a complex number.
WEFT_UNARY(sign, op::Sign)

/// These keep the element type.
WEFT_UNARY(floor, op::Round<simd::Towards::down>)
WEFT_UNARY(ceil, op::Round<simd::Towards::up>)
WEFT_UNARY(trunc, op::Round<simd::Towards::zero>)
/// Ties go to the even number, unlike `std::round`'s.
WEFT_UNARY(round, op::Round<simd::Towards::nearest>)

WEFT_UNARY(real, op::Real)
WEFT_UNARY(imag, op::Imag)
WEFT_UNARY(conj, op::Conj)

/// The number next to `a` in the direction of `b`.
WEFT_BINARY(nextafter, op::NextAfter<detail::Floating<detail::Common<A, B>>>)

}  // namespace weft::inline WEFT_TARGET
