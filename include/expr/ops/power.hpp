#pragma once

#include <expr/maths/complex.hpp>
#include <expr/ops/functor.hpp>

namespace weft::inline WEFT_TARGET::op {

struct Pow : Numeric {
  static constexpr const char* name = "pow";
  static constexpr int cost = 50;
  [[gnu::always_inline]] WEFT_DEVICE auto operator()(auto x, auto y) const {
    return simd::maths::pow(x, y);
  }
};

/// A power whose exponent is a C++ scalar. Small whole ones multiply, as far as that stays within
/// 4 ULP. The branches are the same for every batch, so they cost next to nothing.
template <class T>
struct PowerOf {
  static constexpr int cost = 4;

  T exponent;
  /// The exponent if it is one that multiplies, else `none`.
  int small = none;

  WEFT_DEVICE explicit PowerOf(T y) : exponent(y) {
    if constexpr (std::signed_integral<T>) {
      if (y < 0)
        detail::refuse_scalar("pow: integers cannot be raised to the negative power ", Index{y});
    }
    for (int n = detail::Inexact<T> ? -2 : 0; n <= 4; ++n) {
      if (y == detail::scalar_as<T>(n)) small = n;
    }
  }

  template <class B>
  WEFT_DEVICE B operator()(B x) const {
    if (small == 2) [[likely]]
      return x * x;
    if (small == 3) return x * x * x;
    return less_usual(x, exponent, small);
  }

 private:
  static constexpr int none = 5;

  /// Not inlined, so that a formula with a square in it stays small.
  template <class B>
  [[gnu::noinline, gnu::flatten]] WEFT_DEVICE static B less_usual(B x, T y, int n) {
    if (n == 0) return B(1);
    if (n == 1) return x;
    if (n == 4) return (x * x) * (x * x);
    if constexpr (detail::Inexact<T>) {
      if (n == -1) return B(1) / x;
      if (n == -2) return (B(1) / x) * (B(1) / x);
    }
    if constexpr (std::floating_point<T>) {
      if (y == T{0.5}) return simd::square_root(x);
    }
    return simd::maths::pow(x, B(y));
  }
};

}  // namespace weft::inline WEFT_TARGET::op
