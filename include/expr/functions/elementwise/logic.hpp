#pragma once

#include <expr/functions/elementwise/definition.hpp>
#include <expr/ops/logic.hpp>

namespace weft::inline WEFT_TARGET {

WEFT_OPERATOR(&, bitwise_and, op::BitwiseAnd)
WEFT_OPERATOR(|, bitwise_or, op::BitwiseOr)
WEFT_OPERATOR(^, bitwise_xor, op::BitwiseXor)
/// On bools, the same as `!`.
WEFT_UNARY(bitwise_invert, op::BitwiseInvert)
WEFT_UNARY(operator~, op::BitwiseInvert)
/// A negative count, or one beyond the width, shifts every bit out.
WEFT_OPERATOR(<<, bitwise_left_shift, op::LeftShift)
/// Signed integers keep their sign.
WEFT_OPERATOR(>>, bitwise_right_shift, op::RightShift)

/// Any element but zero is true. Both sides are always computed.
WEFT_BINARY(logical_and, op::OnTruths<op::BitwiseAnd>)
WEFT_BINARY(operator&&, op::OnTruths<op::BitwiseAnd>)
WEFT_BINARY(logical_or, op::OnTruths<op::BitwiseOr>)
WEFT_BINARY(operator||, op::OnTruths<op::BitwiseOr>)
WEFT_BINARY(logical_xor, op::OnTruths<op::BitwiseXor>)
WEFT_UNARY(logical_not, op::OnTruths<op::BitwiseInvert>)
WEFT_UNARY(operator!, op::OnTruths<op::BitwiseInvert>)

}  // namespace weft::inline WEFT_TARGET
