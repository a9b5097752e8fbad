#pragma once

#include <expr/ops/functor.hpp>
#include <expr/simd/floating.hpp>

#include <tuple>

namespace weft::inline WEFT_TARGET::op {

/// The magnitude of each lane, or of the larger part of a complex one.
template <class B>
WEFT_DEVICE auto largest_part(B x) {
  if constexpr (Complex<typename B::value_type>) {
    return simd::larger(simd::absolute(x.re), simd::absolute(x.im));
  } else {
    return simd::absolute(x);
  }
}

/// What the built-in reducers share. A short run of elements is folded in the types that `start`
/// gives; runs are merged in `Wide` types, which keeps sums accurate at any length.
struct Accumulating {
  static constexpr bool commutative = true;

  template <class T>
  using Wide = std::conditional_t<
      detail::Inexact<T>, detail::Promote<T, double>,
      std::conditional_t<std::is_unsigned_v<T> && !std::same_as<T, bool>, std::uint64_t, Index>>;

  template <class T>
  using Result = std::conditional_t<detail::Inexact<T>, T, Wide<T>>;
};

struct Sum : Accumulating {
  static constexpr const char* name = "sum";
  static constexpr bool plain = true;
  static constexpr int empty = 0;

  /// No run of 8- or 16-bit integers is long enough to overflow 32 bits.
  template <class T>
  using Run = std::conditional_t<detail::Inexact<T>, detail::Computed<T>,
                                 std::conditional_t<(sizeof(T) < 4), std::int32_t, Wide<T>>>;

  template <class X>
  WEFT_DEVICE auto start(X x) const {
    return simd::convert<Run<typename X::value_type>>(x);
  }
  WEFT_DEVICE auto merge(auto a, auto b) const { return a + b; }
};

/// A product that nothing keeps in range, for callers that multiply in index order.
struct PlainProd : Accumulating {
  static constexpr const char* name = "prod";
  static constexpr int empty = 1;

  template <class X>
  WEFT_DEVICE auto start(X x) const {
    return simd::convert<Wide<typename X::value_type>>(x);
  }
  WEFT_DEVICE auto merge(auto a, auto b) const { return a * b; }
};

/// Some of the factors can overflow or underflow where the product in index order does not. So a
/// product of floats is kept as a number and a count `n`, which stand for `number * 2^(700 n)`.
struct Prod : PlainProd {
  template <class X>
  WEFT_DEVICE auto start(X x) const {
    if constexpr (detail::Inexact<typename X::value_type>) {
      return std::tuple{PlainProd::start(x), simd::Batch<Index, X::size>(Index{0})};
    } else {
      return PlainProd::start(x);
    }
  }

  /// A double holds the product of any four floats, so they share one check of the range.
  template <class X, class T = typename X::value_type>
  requires(detail::Inexact<T> && sizeof(detail::RealOf<T>) <= 4) WEFT_DEVICE
      auto start_four(X a, X b, X c, X d) const {
    const auto wide = [&](X x) { return PlainProd::start(x); };
    return start((wide(a) * wide(b)) * (wide(c) * wide(d)));
  }

  using PlainProd::merge;

  template <class B, class Count>
  WEFT_DEVICE std::tuple<B, Count> merge(std::tuple<B, Count> a, std::tuple<B, Count> b) const {
    const B plain = std::get<0>(a) * std::get<0>(b);
    const Count count = std::get<1>(a) + std::get<1>(b);
    const auto size = range_of(plain);
    if (!simd::any_abnormal(size)) [[likely]]
      return {plain, count};
    const auto outside = simd::is_abnormal(size);
    auto [x, count_x] = nearer_to_one(a);
    auto [y, count_y] = nearer_to_one(b);
    return {simd::select(outside, x * y, plain), simd::select(outside, count_x + count_y, count)};
  }

  /// Three steps of 2^700 take any double out of range.
  template <class B, class Count>
  WEFT_DEVICE B finish(std::tuple<B, Count> state) const {
    auto [number, count] = state;
    for (Index i = 0; i < 3 && simd::any_lane(count != Count(Index{0})); ++i) {
      number = stepped(number, count > Count(i), count < Count(-i));
    }
    return number;
  }

 private:
  /// A number that is normal if the product `x` has lost nothing to the ends of the range. The
  /// terms of a complex one may be 2^63 times smaller and still count.
  template <class B>
  WEFT_DEVICE static auto range_of(B x) {
    if constexpr (Complex<typename B::value_type>) {
      using Doubles = simd::Batch<double, B::size>;
      const Doubles size = largest_part(x);
      return size * simd::select(size < Doubles(1.0), Doubles(0x1p-63), Doubles(0x1p63));
    } else {
      return x;
    }
  }

  /// The same value, with a number between 2^-375 and 2^325 unless that is 0, infinite or NaN.
  template <class B, class Count>
  WEFT_DEVICE static std::tuple<B, Count> nearer_to_one(std::tuple<B, Count> state) {
    using Doubles = simd::Batch<double, B::size>;
    auto [number, count] = state;
    const Doubles size = largest_part(number);
    const auto small = size<Doubles(0x1p-375), large = size> Doubles(0x1p325);
    return {stepped(number, small, large),
            count + simd::convert<Index>(large) - simd::convert<Index>(small)};
  }

  /// `x` times 2^700 in the lanes that go `up`, and times 2^-700 in those that go `down`.
  template <class B>
  WEFT_DEVICE static B stepped(B x, auto up, auto down) {
    using Doubles = simd::Batch<double, B::size>;
    const Doubles by =
        simd::select(up, Doubles(0x1p700), simd::select(down, Doubles(0x1p-700), Doubles(1.0)));
    if constexpr (Complex<typename B::value_type>) {
      return {x.re * by, x.im * by};
    } else {
      return x * by;
    }
  }
};

struct Mean : Sum {
  static constexpr const char* name = "mean";
  static constexpr double empty = std::numeric_limits<double>::quiet_NaN();

  template <class T>
  using Result = detail::Quotient<T>;

  template <class X, class T = typename X::value_type>
  WEFT_DEVICE auto start(X x) const {
    return simd::convert<std::conditional_t<(sizeof(T) < 4), Run<T>, Result<T>>>(x);
  }
  template <class S>
  WEFT_DEVICE auto finish(S sum, Index count) const {
    const auto total = simd::convert<Result<typename S::value_type>>(sum);
    return total / decltype(total)(static_cast<double>(count));
  }
};

/// One pass, and no cancellation: the state is a count, a centre near the mean, and the sums of the
/// deviations from that centre and of their squares. Each merge moves the centre to the new mean.
struct Var : Accumulating {
  static constexpr const char* name = "var";
  static constexpr double empty = std::numeric_limits<double>::quiet_NaN();
  static constexpr int cost = 3;
  static constexpr int run = 64;

  template <class T>
  using Result = detail::RealOf<detail::Quotient<T>>;

  /// The divisor is the count less this.
  double ddof = 0;

  template <class X, class T = detail::Computed<Result<typename X::value_type>>>
  WEFT_DEVICE auto start(X x) const {
    using B = simd::Batch<T, X::size>;
    const B centre = simd::convert<T>(x);
    // Not 0: an infinite element makes the variance NaN.
    const B none = centre - centre;  // NOLINT(misc-redundant-expression)
    return std::tuple{B(T{1}), centre, none, none};
  }

  template <class B>
  WEFT_DEVICE auto step(std::tuple<B, B, B, B> state, auto x) const {
    using T = typename B::value_type;
    auto [count, centre, sum, squares] = state;
    const B deviation = simd::convert<T>(x) - centre;
    return std::tuple{count + B(T{1}), centre, sum + deviation, squares + deviation * deviation};
  }

  template <class B>
  WEFT_DEVICE auto merge(std::tuple<B, B, B, B> a, std::tuple<B, B, B, B> b) const {
    auto [count_a, centre_a, sum_a, squares_a] = a;
    auto [count_b, centre_b, sum_b, squares_b] = b;
    const B count = count_a + count_b;
    const B centre = centre_a + (sum_a + sum_b + count_b * (centre_b - centre_a)) / count;
    const B shift_a = centre_a - centre;
    const B shift_b = centre_b - centre;
    const B moved_a = sum_a + count_a * shift_a;
    const B moved_b = sum_b + count_b * shift_b;
    return std::tuple{
        count, centre, moved_a + moved_b,
        (squares_a + shift_a * (sum_a + moved_a)) + (squares_b + shift_b * (sum_b + moved_b))};
  }

  template <class B>
  WEFT_DEVICE B finish(std::tuple<B, B, B, B> state) const {
    using T = typename B::value_type;
    auto [count, centre, sum, squares] = state;
    const B zero(T{0});
    return simd::larger(squares - sum * (sum / count), zero) /
           simd::larger(count - B(static_cast<T>(ddof)), zero);
  }

  // The variance of complex numbers is that of their real parts plus that of their imaginary parts.
  template <class B>
  using Twice = std::tuple<B, B, B, B, B, B, B, B>;

  template <class T, int N>
  WEFT_DEVICE auto start(simd::ComplexBatch<T, N> z) const {
    return std::tuple_cat(start(z.re), start(z.im));
  }
  template <class B>
  WEFT_DEVICE auto step(Twice<B> state, auto z) const {
    return std::tuple_cat(step(four<0>(state), z.re), step(four<4>(state), z.im));
  }
  template <class B>
  WEFT_DEVICE auto merge(Twice<B> a, Twice<B> b) const {
    return std::tuple_cat(merge(four<0>(a), four<0>(b)), merge(four<4>(a), four<4>(b)));
  }
  template <class B>
  WEFT_DEVICE B finish(Twice<B> state) const {
    return finish(four<0>(state)) + finish(four<4>(state));
  }

 private:
  template <int First>
  WEFT_DEVICE static auto four(const auto& state) {
    return std::tuple{std::get<First>(state), std::get<First + 1>(state),
                      std::get<First + 2>(state), std::get<First + 3>(state)};
  }
};

struct Stddev : Var {
  static constexpr const char* name = "stddev";

  WEFT_DEVICE auto finish(auto state) const { return simd::square_root(Var::finish(state)); }
};

/// A reducer whose result is one of its elements: it rounds nothing, so runs can be long.
struct Selecting {
  static constexpr bool commutative = true;
  static constexpr int run = 1024;

  template <class T>
  using Result = T;

  /// The type in which elements are compared.
  template <class T>
  WEFT_DEVICE static auto ordered() {
    [[maybe_unused]] constexpr bool checked = OnOrdered<Promoting>::takes<T>();
    return detail::Computed<detail::RealOf<T>>();
  }

  template <class X>
  WEFT_DEVICE auto start(X x) const {
    return simd::convert<decltype(ordered<typename X::value_type>())>(x);
  }
};

struct Max : Selecting {
  static constexpr const char* name = "max";
  static constexpr bool plain = true;
  // The first argument is the one tested for NaN, which keeps that test off the state's chain.
  WEFT_DEVICE auto merge(auto a, auto b) const { return simd::larger(b, a); }
};

struct Min : Selecting {
  static constexpr const char* name = "min";
  static constexpr bool plain = true;
  WEFT_DEVICE auto merge(auto a, auto b) const { return simd::smaller(b, a); }
};

struct Any : Max {
  static constexpr const char* name = "any";
  static constexpr bool empty = false;
  /// One element that differs from `empty` decides the result. A derived reducer may merge in
  /// another way, so this names the one of which that is said.
  using DecidedEarly = Any;

  template <class T>
  using Result = bool;

  WEFT_DEVICE auto start(auto x) const { return simd::convert<bool>(x); }
};

struct All : Any {
  static constexpr const char* name = "all";
  static constexpr bool empty = true;
  using DecidedEarly = All;

  WEFT_DEVICE auto merge(auto a, auto b) const { return a & b; }
};

/// The first index of the extreme element. As in NumPy, a NaN beats any number.
template <bool Largest>
struct ArgExtreme : Selecting {
  static constexpr const char* name = Largest ? "argmax" : "argmin";
  static constexpr bool positional = true;
  static constexpr int cost = 2;

  template <class T>
  using Result = Index;

  template <class X, class T = typename X::value_type>
  WEFT_DEVICE auto start(X x, auto index) const {
    using Value = std::conditional_t<std::same_as<T, bool>, std::int8_t, decltype(ordered<T>())>;
    return std::tuple{simd::convert<Value>(x), index};
  }

  /// Indices rise along a run, so a tie keeps the state. The extreme does not wait for the
  /// comparisons, which would make each step several times as long.
  WEFT_DEVICE auto step(auto state, auto x, auto index) const {
    auto [best, at] = state;
    const auto value = std::get<0>(start(x, index));
    return std::tuple{extreme(value, best), simd::select(beats(value, best), index, at)};
  }

  WEFT_DEVICE auto merge(auto first, auto second) const {
    auto [a, at_a] = first;
    auto [b, at_b] = second;
    return std::tuple{extreme(b, a), simd::smaller(simd::select(beats(b, a), at_b, at_a),
                                                   simd::select(beats(a, b), at_a, at_b))};
  }

  WEFT_DEVICE auto finish(auto state) const { return std::get<1>(state); }

 private:
  template <class B>
  WEFT_DEVICE static auto beats(B x, B best) {
    const auto no_better = Largest ? x <= best : x >= best;
    return ~no_better & (best == best);  // NOLINT(misc-redundant-expression): false for NaN
  }

  WEFT_DEVICE static auto extreme(auto a, auto b) {
    return Largest ? simd::larger(a, b) : simd::smaller(a, b);
  }
};

inline constexpr Sum sum;
inline constexpr Prod prod;
inline constexpr Mean mean;
inline constexpr Var var;
inline constexpr Stddev stddev;
inline constexpr Max max;
inline constexpr Min min;
inline constexpr Any any;
inline constexpr All all;
inline constexpr ArgExtreme<true> argmax;
inline constexpr ArgExtreme<false> argmin;

}  // namespace weft::inline WEFT_TARGET::op
