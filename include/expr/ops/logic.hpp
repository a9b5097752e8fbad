#pragma once

#include <expr/ops/arithmetic.hpp>

namespace weft::inline WEFT_TARGET::op {

struct BitwiseAnd : OnBits<Promoting> {
  static constexpr const char* name = "bitwise_and";
  WEFT_DEVICE auto operator()(auto a, auto b) const { return a & simd::convert_to<decltype(a)>(b); }
};

struct BitwiseOr : OnBits<Promoting> {
  static constexpr const char* name = "bitwise_or";
  WEFT_DEVICE auto operator()(auto a, auto b) const { return a | simd::convert_to<decltype(a)>(b); }
};

struct BitwiseXor : OnBits<Promoting> {
  static constexpr const char* name = "bitwise_xor";
  WEFT_DEVICE auto operator()(auto a, auto b) const { return a ^ simd::convert_to<decltype(a)>(b); }
};

struct BitwiseInvert : OnBits<Promoting> {
  static constexpr const char* name = "bitwise_invert";
  WEFT_DEVICE auto operator()(auto x) const { return ~x; }
};

struct LeftShift : OnBits<Numeric> {
  static constexpr const char* name = "bitwise_left_shift";
  WEFT_DEVICE auto operator()(auto x, auto count) const { return simd::shifted<true>(x, count); }
};

struct RightShift : OnBits<Numeric> {
  static constexpr const char* name = "bitwise_right_shift";
  WEFT_DEVICE auto operator()(auto x, auto count) const { return simd::shifted<false>(x, count); }
};

/// A bitwise functor on truth values.
template <class Bitwise>
struct OnTruths : Bitwise {
  static constexpr const char* name = "logical operation";
  template <class T>
  using Argument = bool;
};

}  // namespace weft::inline WEFT_TARGET::op
