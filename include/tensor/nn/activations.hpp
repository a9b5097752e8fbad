#pragma once

#include <expr/functions/elementwise/definition.hpp>
#include <expr/maths/erf.hpp>

#include <numbers>

namespace weft::inline WEFT_TARGET {
namespace op {

/// `x` times a gate that rises from 0 to 1. At minus infinity that is 0, and not NaN.
template <class Self>
struct Gated : OnReals<Floating> {
  template <class T, int N>
  WEFT_DEVICE simd::Batch<T, N> operator()(simd::Batch<T, N> x) const {
    return simd::at_least(x, simd::Batch<T, N>(std::numeric_limits<T>::lowest())) * Self::gate(x);
  }
};

struct Silu : Gated<Silu> {
  static constexpr const char* name = "silu";
  static constexpr int cost = 20;
  WEFT_DEVICE static auto gate(auto x) { return simd::maths::sigmoid(x); }
};

struct Gelu : Gated<Gelu> {
  static constexpr const char* name = "gelu";
  static constexpr int cost = 45;

  template <class T, int N>
  WEFT_DEVICE static simd::Batch<T, N> gate(simd::Batch<T, N> x) {
    using B = simd::Batch<T, N>;
    const B tail = simd::maths::upper_tail(x * B(std::numbers::sqrt2_v<T> / 2)) * B(0.5);
    return simd::select(x < B(0), tail, B(1) - tail);
  }
};

}  // namespace op

/// `x * sigmoid(x)`.
WEFT_UNARY(silu, op::Silu)
/// `x` times the standard normal distribution function of `x`, without the `tanh` approximation.
WEFT_UNARY(gelu, op::Gelu)

}  // namespace weft::inline WEFT_TARGET
