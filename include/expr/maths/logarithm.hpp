#pragma once

#include <expr/maths/exponential.hpp>

namespace weft::inline WEFT_TARGET::simd::maths {

/// A logarithm as `exponent ln 2 + base + near + rest`, from large to small. Only `rest` is
/// rounded.
template <class B>
struct Logarithm {
  B exponent, base, near, rest;
};

/// Splits `x` as `2^exponent (1 + near) / c`, where `c` is a tabled reciprocal that makes `near`
/// tiny. `base + rest` is `-log(c)`; the caller must still add `log(1 + near) - near`.
template <class T, int N>
WEFT_DEVICE Logarithm<Batch<T, N>> tabled_log(Batch<T, N> x) {
  using B = Batch<T, N>;
  const auto [fraction, exponent] = decompose(x);
  const B entry = mul_add(fraction, B(20), B(rounder<T>));
  const B near = residual(B(-1), -look_up(reciprocals.of<T>(), entry), fraction);
  return {exponent, look_up(logs_high.of<T>(), entry), near, look_up(logs_low.of<T>(), entry)};
}

template <class T, int N>
WEFT_DEVICE Logarithm<Batch<T, N>> log_terms(Batch<T, N> x) {
  using B = Batch<T, N>;
  if constexpr (has_tables) {
    const auto [exponent, base, r, low] = tabled_log(x);
    return {exponent, base, r, mul_add(r * r, polynomial(r, short_log_series), low)};
  } else {
    const auto parts = decompose(x);
    const B f = parts.fraction - B(1), s = f / (f + B(2)), square = s * s, halved = B(0.5) * f * f;
    // log(1 + f) is 2 atanh(s). There is no `base`, and the compiler drops an addition of -0.
    return {parts.exponent, B(-0.0), f,
            mul_add(s, mul_add(square, polynomial(square, log_series), halved), -halved)};
  }
}

template <class T, int N>
WEFT_DEVICE Batch<T, N> total(Logarithm<Batch<T, N>> terms) {
  const auto small = mul_add(terms.exponent, Batch<T, N>(ln2_low<T>), terms.rest);
  return mul_add(terms.exponent, Batch<T, N>(ln2_high<T>), terms.base) + (terms.near + small);
}

template <std::floating_point T, int N>
WEFT_DEVICE Batch<T, N> log(Batch<T, N> x) {
  return total(log_terms(x));
}

template <std::floating_point T, int N>
WEFT_DEVICE Batch<T, N> log2(Batch<T, N> x) {
  const auto [exponent, base, near, rest] = log_terms(x);
  return mul_add(base + near + rest, Batch<T, N>(std::numbers::log2e_v<T>), exponent);
}

template <std::floating_point T, int N>
WEFT_DEVICE Batch<T, N> log10(Batch<T, N> x) {
  using B = Batch<T, N>;
  const auto [exponent, base, near, rest] = log_terms(x);
  // log10(2) in two parts, so that powers of ten give whole numbers.
  const B high(either<T>(0x1.344p-2, 0x1.34413509f6p-2));
  const B low(either<T>(0x1.3509f8p-18, 0x1.9fef311f12b36p-42));
  const B log10e(std::numbers::log10e_v<T>);
  return mul_add(exponent, high,
                 mul_add(base + near, log10e, mul_add(rest, log10e, exponent * low)));
}

template <std::floating_point T, int N>
WEFT_DEVICE Batch<T, N> log1p(Batch<T, N> x) {
  using B = Batch<T, N>;
  const B sum = x + B(1);
  // Rounding `1 + x` drops low bits of `x`, and the logarithm falls short by those over the sum.
  // At -1 and at infinity that is NaN, and is left out.
  const B lost = (x - (sum - B(1))) / sum;
  auto terms = log_terms(sum);
  terms.rest = terms.rest + select(lost < B(1), lost, B(0));
  return total(terms) | sign_of(x);
}

template <std::floating_point T, int N>
WEFT_DEVICE Batch<T, N> logaddexp(Batch<T, N> a, Batch<T, N> b) {
  using B = Batch<T, N>;
  const B high = larger(a, b), low = smaller(a, b), gap = select(a == b, B(0), low - high);
  const B lost = select(absolute(low) < B(exp_limit<T>), (low - gap) - high, B(0));
  return high + maths::log1p(maths::exp(gap, select(gap > B(-exp_limit<T>), lost, B(0))));
}

}  // namespace weft::inline WEFT_TARGET::simd::maths
