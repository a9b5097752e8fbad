#pragma once

#include <expr/ops/arithmetic.hpp>
#include <expr/ops/reducer.hpp>
#include <expr/ops/reducers.hpp>

namespace weft::inline WEFT_TARGET::op {

/// The type of the magnitudes of `T`: unsigned for integers, so that it holds that of -128.
template <class T>
using Magnitude =
    std::conditional_t<detail::Integer<T>, detail::UnsignedOfSize<sizeof(T)>, detail::RealOf<T>>;

template <class X, class T = detail::Computed<typename X::value_type>>
WEFT_DEVICE auto magnitudes(X x) {
  return simd::convert<Magnitude<T>>(Abs()(simd::convert<T>(x)));
}

struct Asum : Sum {
  static constexpr const char* name = "asum";

  template <class T>
  using Result = Sum::Result<detail::RealOf<T>>;

  WEFT_DEVICE auto start(auto x) const { return Sum::start(magnitudes(x)); }
};

struct Amax : Max {
  static constexpr const char* name = "amax";
  static constexpr int empty = 0;

  template <class T>
  using Result = Magnitude<T>;

  WEFT_DEVICE auto start(auto x) const { return magnitudes(x); }
};

struct Amin : Min {
  static constexpr const char* name = "amin";

  template <class T>
  using Result = Magnitude<T>;

  WEFT_DEVICE auto start(auto x) const { return magnitudes(x); }
};

struct CountNonzero : Sum {
  static constexpr const char* name = "count_nonzero";

  template <class T>
  using Result = Index;

  WEFT_DEVICE auto start(auto x) const { return Sum::start(simd::convert<bool>(x)); }
};

/// The sum of `conj(a) * b`.
struct Vecdot : Sum {
  static constexpr const char* name = "vecdot";

  template <class A, class B, class T = typename A::value_type>
  WEFT_DEVICE auto start(A a, B b) const {
    static_assert(std::same_as<T, typename B::value_type>,
                  "weft: op::vecdot takes two inputs of one type");
    using Product = std::conditional_t<detail::Inexact<T>, Run<T>, Wide<T>>;
    if constexpr (Complex<T>) a.im = -a.im;
    return simd::convert<Product>(a) * simd::convert<Product>(b);
  }
};

/// The Euclidean norm. Anything narrower than a double is squared as a double. The squares of
/// doubles are summed three times over: scaled down, as they are, and scaled up. One of the sums is
/// in range.
struct VectorNorm : Accumulating {
  static constexpr const char* name = "vector_norm";
  static constexpr int empty = 0;
  static constexpr int cost = 2;

  template <class T>
  using Result = detail::RealOf<detail::Quotient<T>>;

  template <class X, class T = typename X::value_type>
  WEFT_DEVICE auto start(X x) const {
    using B = simd::Batch<double, X::size>;
    if constexpr (Complex<T>) {
      return merge(start(x.re), start(x.im));
    } else if constexpr (std::same_as<T, double>) {
      // The first sum starts above 0, since underflow is slow. That is too little to show in it
      // whenever it is used.
      return step(std::tuple{B(0x1p-900), B{}, B{}}, x);
    } else {
      const B wide = simd::convert<double>(x);
      return wide * wide;
    }
  }

  template <class B, class T, int N>
  WEFT_DEVICE auto step(std::tuple<B, B, B> squares, simd::Batch<T, N> x) const {
    auto [down, plain, up] = squares;
    return std::tuple{step(down, x * B(1 / scale)), step(plain, x), step(up, x * B(scale))};
  }
  template <class T, int N>
  WEFT_DEVICE auto step(simd::Batch<double, N> squares, simd::Batch<T, N> x) const {
    const auto wide = simd::convert<double>(x);
    return simd::mul_add(wide, wide, squares);
  }

  template <class State>
  WEFT_DEVICE State merge(State a, State b) const {
    return detail::each_plane<State>([&]<class I>(I /*plane*/) {
      return detail::plane<I::value>(a) + detail::plane<I::value>(b);
    });
  }

  WEFT_DEVICE auto finish(auto squares) const { return simd::square_root(squares); }

  template <class B>
  WEFT_DEVICE B finish(std::tuple<B, B, B> squares) const {
    auto [down, plain, up] = squares;
    const auto huge = plain > B(0x1p900), tiny = plain < B(0x1p-900);
    return simd::square_root(simd::select(huge, down, simd::select(tiny, up, plain))) *
           simd::select(huge, B(scale), simd::select(tiny, B(1 / scale), B(1.0)));
  }

 private:
  static constexpr double scale = 0x1p600;
};

inline constexpr Asum asum;
inline constexpr Amax amax;
inline constexpr Amin amin;
inline constexpr CountNonzero count_nonzero;
inline constexpr Vecdot vecdot;
inline constexpr VectorNorm vector_norm;

}  // namespace weft::inline WEFT_TARGET::op
