#pragma once

#include <expr/functions/elementwise/definition.hpp>
#include <expr/maths/exponential.hpp>

#include <numbers>

namespace weft::inline WEFT_TARGET {
namespace op {

struct Silu : OnReals<Floating> {
  static constexpr const char* name = "silu";
  static constexpr int cost = 20;

  /// At minus infinity this is 0, and not NaN.
  template <class T, int N>
  WEFT_DEVICE simd::Batch<T, N> operator()(simd::Batch<T, N> x) const {
    return simd::at_least(x, simd::Batch<T, N>(std::numeric_limits<T>::lowest())) *
           simd::maths::sigmoid(x);
  }
};

struct Gelu : OnReals<Floating> {
  static constexpr const char* name = "gelu";
  static constexpr int cost = 35;

  /// `max(x, 0) - |x| erfc(|x| / sqrt(2)) / 2`. The exponent is taken from `x` itself, since at
  /// `x = -10` it would magnify the rounding of that quotient a hundred times.
  template <class T, int N>
  WEFT_DEVICE simd::Batch<T, N> operator()(simd::Batch<T, N> x) const {
    using B = simd::Batch<T, N>;
    using namespace simd;
    constexpr T root = std::numbers::sqrt2_v<T>;
    const B size = at_most(absolute(x), B(40)), minus_half = size * B(-0.5);
    const B share = minus_half / mul_add(size, B(root), B(1));
    const B excess = maths::polynomial(size / (size + B(3 * root)) - B(0.5), maths::erfc_series);
    const B bell = maths::exp(minus_half * size, product_error(minus_half, size));
    return mul_add(mul_add(excess, share, share), bell, at_least(x, B(0)));
  }
};

}  // namespace op

/// `x * sigmoid(x)`.
WEFT_UNARY(silu, op::Silu)
/// `x` times the standard normal distribution function of `x`, without the `tanh` approximation.
WEFT_UNARY(gelu, op::Gelu)

}  // namespace weft::inline WEFT_TARGET
