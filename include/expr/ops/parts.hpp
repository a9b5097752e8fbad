#pragma once

#include <expr/ops/arithmetic.hpp>

// Functors that take a number apart: its class, sign, whole part, and real and imaginary parts.

namespace weft::inline WEFT_TARGET::op {

/// True if `Test` is for the real or the imaginary part. No integer is special.
template <class Test>
struct Special : Predicate {
  static constexpr const char* name = "classify";
  template <class B, class T = typename B::value_type>
  WEFT_DEVICE auto operator()(B x) const {
    if constexpr (Complex<T>) {
      return Test()(x.re) | Test()(x.im);
    } else if constexpr (std::floating_point<T>) {
      return Test()(x);
    } else {
      return simd::Mask<1, B::size>(false);
    }
  }
};

struct NotANumber {
  WEFT_DEVICE auto operator()(auto x) const { return x != x; }  // NOLINT(misc-redundant-expression)
};

struct Infinite {
  template <class T, int N>
  WEFT_DEVICE auto operator()(simd::Batch<T, N> x) const {
    return simd::absolute(x) == decltype(x)(simd::infinity<T>);
  }
};

struct IsFinite : Predicate {
  static constexpr const char* name = "isfinite";
  WEFT_DEVICE auto operator()(auto x) const { return ~Special<NotFinite>()(x); }

 private:
  struct NotFinite {
    WEFT_DEVICE auto operator()(auto x) const { return ~simd::is_finite(x); }
  };
};

struct SignBit : OnReals<Floating> {
  static constexpr const char* name = "signbit";
  template <class T>
  using Result = bool;
  WEFT_DEVICE auto operator()(auto x) const { return simd::has_sign_bit(x); }
};

struct CopySign : OnReals<Floating> {
  static constexpr const char* name = "copysign";
  WEFT_DEVICE auto operator()(auto a, auto b) const { return simd::with_sign_of(a, b); }
};

struct Sign : Numeric {
  static constexpr const char* name = "sign";
  template <class B>
  WEFT_DEVICE B operator()(B x) const {
    return simd::select(x > B(0), B(1), simd::select(x < B(0), -B(1), simd::absolute(x)));
  }
  template <class T, int N>
  WEFT_DEVICE auto operator()(simd::ComplexBatch<T, N> z) const {
    const auto size = Abs()(z);
    return simd::select(size == decltype(size)(0), decltype(z)(0), {z.re / size, z.im / size});
  }
};

/// Integers are whole already. Complex numbers are rounded part by part, to nearest only.
template <simd::Towards Way>
struct Round : std::conditional_t<Way == simd::Towards::nearest, Promoting, OnReals<Promoting>> {
  static constexpr const char* name = "round";
  template <class B, class T = typename B::value_type>
  WEFT_DEVICE B operator()(B x) const {
    if constexpr (Complex<T>) {
      return {simd::to_whole<Way>(x.re), simd::to_whole<Way>(x.im)};
    } else if constexpr (std::floating_point<T>) {
      return simd::to_whole<Way>(x);
    } else {
      return x;
    }
  }
};

/// The conversion of the result does the work.
struct Real : Measuring {
  static constexpr const char* name = "real";
  WEFT_DEVICE auto operator()(auto x) const { return x; }
};

struct Imag : Measuring {
  static constexpr const char* name = "imag";
  template <class B>
  WEFT_DEVICE auto operator()(B x) const {
    if constexpr (Complex<typename B::value_type>) {
      return x.im;
    } else {
      return B(typename B::value_type{0});
    }
  }
};

struct Conj : Promoting {
  static constexpr const char* name = "conj";
  template <class B>
  WEFT_DEVICE B operator()(B x) const {
    if constexpr (Complex<typename B::value_type>) x.im = -x.im;
    return x;
  }
};

/// It steps through the bits of `T`, which for half is not the type of its arguments.
template <class T>
struct NextAfter : OnReals<Floating> {
  static constexpr const char* name = "nextafter";
  template <class B>
  WEFT_DEVICE auto operator()(B from, B to) const {
    using Bits = simd::Batch<detail::SignedOfSize<sizeof(T)>, B::size>;
    const auto start = simd::convert<T>(simd::select(from == B(0), simd::sign_of(to), from));
    const B sign = simd::sign_of(from);
    const auto shrinks = (from != B(0)) & ((to ^ sign) < (from ^ sign));
    const Bits bits = std::bit_cast<Bits>(start) + simd::select(shrinks, Bits(-1), Bits(1));
    const auto next = std::bit_cast<simd::Batch<T, B::size>>(bits);
    const B otherwise = simd::select(from == to, to, from + to);
    return simd::select((from < to) | (from > to), next, simd::convert<T>(otherwise));
  }
};

}  // namespace weft::inline WEFT_TARGET::op
