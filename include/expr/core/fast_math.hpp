#pragma once

#include <expr/core/target.hpp>

// A warning and not a `#pragma message`, which Clang hides when Weft is a system header.
// clang-format off
#ifndef WEFT_ALLOW_FAST_MATH
#if defined(__FAST_MATH__) || defined(__ASSOCIATIVE_MATH__)
#warning "Weft: -ffast-math gives up the same bits across threads and peers, the error bounds of sums and maths functions, and the handling of NaN and infinity. Define WEFT_ALLOW_FAST_MATH to accept this."
#elif defined(__FINITE_MATH_ONLY__) && __FINITE_MATH_ONLY__
#warning "Weft: -ffinite-math-only gives up the handling of NaN and infinity. Define WEFT_ALLOW_FAST_MATH to accept this."
#endif
#endif
// clang-format on

namespace weft::inline WEFT_TARGET::detail {

/// Whether the compiler may rearrange floating-point arithmetic. Clang does not tell when it may:
/// `-funsafe-math-optimizations` and `-fassociative-math` define no macro there.
#if defined(__FAST_MATH__) || defined(__ASSOCIATIVE_MATH__) || defined(__clang__)
inline constexpr bool may_reassociate = true;
#else
inline constexpr bool may_reassociate = false;
#endif

}  // namespace weft::inline WEFT_TARGET::detail
