#pragma once

#include <expr/maths/complex.hpp>
#include <expr/maths/division.hpp>
#include <expr/ops/functor.hpp>

namespace weft::inline WEFT_TARGET::op {

template <class B>
concept Truth = std::same_as<typename B::value_type, bool>;

struct Add : Promoting {
  static constexpr const char* name = "add";
  static constexpr bool plain = true;
  WEFT_DEVICE auto operator()(auto a, auto b) const { return a + b; }
  WEFT_DEVICE auto operator()(Truth auto a, Truth auto b) const {
    return a | simd::convert_to<decltype(a)>(b);
  }
};

struct Subtract : OnNumbers<Promoting> {
  static constexpr const char* name = "subtract";
  static constexpr bool plain = true;
  WEFT_DEVICE auto operator()(auto a, auto b) const { return a - b; }
};

struct Multiply : Promoting {
  static constexpr const char* name = "multiply";
  static constexpr bool plain = true;
  WEFT_DEVICE auto operator()(auto a, auto b) const { return a * b; }
  WEFT_DEVICE auto operator()(Truth auto a, Truth auto b) const {
    return a & simd::convert_to<decltype(a)>(b);
  }
};

struct Divide : Promoting {
  static constexpr const char* name = "divide";
  static constexpr int cost = 4;
  template <class T>
  using Argument = detail::Quotient<T>;
  WEFT_DEVICE auto operator()(auto a, auto b) const { return a / b; }
};

struct FloorDivide : OnReals<Numeric> {
  static constexpr const char* name = "floor_divide";
  static constexpr int cost = 12;
  WEFT_DEVICE auto operator()(auto a, auto b) const { return simd::maths::floor_quotient(a, b); }
};

struct Remainder : OnReals<Numeric> {
  static constexpr const char* name = "remainder";
  static constexpr int cost = 12;
  WEFT_DEVICE auto operator()(auto a, auto b) const { return simd::maths::floor_remainder(a, b); }
};

struct Fma : Numeric {
  static constexpr const char* name = "fma";
  template <class B, class T = typename B::value_type>
  WEFT_DEVICE B operator()(B a, B b, B c) const {
    if constexpr (!std::floating_point<T>) {
      return a * b + c;
    } else if constexpr (simd::has_fma) {
      return simd::mul_add(a, b, c);
    } else {
      return simd::each_lane([](T x, T y, T z) { return std::fma(x, y, z); }, a, b, c);
    }
  }
};

struct Negative : OnNumbers<Promoting> {
  static constexpr const char* name = "negative";
  static constexpr bool plain = true;
  WEFT_DEVICE auto operator()(auto x) const { return -x; }
};

struct Positive : Promoting {
  static constexpr const char* name = "positive";
  static constexpr bool plain = true;
  WEFT_DEVICE auto operator()(auto x) const { return x; }
};

struct Reciprocal : Divide {
  static constexpr const char* name = "reciprocal";
  WEFT_DEVICE auto operator()(auto x) const { return decltype(x)(1) / x; }
};

struct Square : Promoting {
  static constexpr const char* name = "square";
  static constexpr bool plain = true;
  WEFT_DEVICE auto operator()(auto x) const { return Multiply()(x, x); }
};

struct Abs : Measuring {
  static constexpr const char* name = "abs";
  static constexpr bool plain = true;
  WEFT_DEVICE auto operator()(auto x) const { return simd::absolute(x); }
  WEFT_DEVICE auto operator()(Truth auto x) const { return x; }
  template <class T, int N>
  WEFT_DEVICE auto operator()(simd::ComplexBatch<T, N> z) const {
    return simd::maths::hypot(z.re, z.im);
  }
};

struct Sqrt : Floating {
  static constexpr const char* name = "sqrt";
  static constexpr int cost = 6;
  WEFT_DEVICE auto operator()(auto x) const { return simd::square_root(x); }
  template <class T, int N>
  WEFT_DEVICE auto operator()(simd::ComplexBatch<T, N> z) const {
    return simd::maths::sqrt(z);
  }
};

struct Rsqrt : Floating {
  static constexpr const char* name = "rsqrt";
  static constexpr int cost = 10;
  WEFT_DEVICE auto operator()(auto x) const { return decltype(x)(1) / Sqrt()(x); }
};

struct Maximum : OnOrdered<Promoting> {
  static constexpr const char* name = "maximum";
  static constexpr bool plain = true;
  WEFT_DEVICE auto operator()(auto a, auto b) const {
    return simd::larger(a, simd::convert_to<decltype(a)>(b));
  }
};

struct Minimum : OnOrdered<Promoting> {
  static constexpr const char* name = "minimum";
  static constexpr bool plain = true;
  WEFT_DEVICE auto operator()(auto a, auto b) const {
    return simd::smaller(a, simd::convert_to<decltype(a)>(b));
  }
};

struct Where {
  WEFT_DEVICE auto operator()(auto condition, auto a, auto b) const {
    return simd::select(condition, a, simd::convert_to<decltype(a)>(b));
  }
};

}  // namespace weft::inline WEFT_TARGET::op
