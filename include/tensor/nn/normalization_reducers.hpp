#pragma once

#include <expr/maths/power.hpp>
#include <expr/ops/norm_reducers.hpp>

namespace weft::inline WEFT_TARGET::detail {

/// A maximum that allows an empty axis. It may drop a NaN, which will reach the sum anyway.
struct Peak : op::Max {
  static constexpr double empty = -std::numeric_limits<double>::infinity();

  WEFT_DEVICE auto merge(auto a, auto b) const { return simd::select(a > b, a, b); }
};

/// The same, or 0 if it is infinite, since subtracting that would give NaN.
struct FinitePeak : Peak {
  static constexpr double empty = 0;

  template <class B>
  WEFT_DEVICE B finish(B peak) const {
    return simd::select(simd::is_finite(peak), peak, B{});
  }
};

/// A sum, less 1. Terms of 1 are counted apart from the others, so that 1 and 1e-22 give 1e-22.
struct SumLessOne : op::Sum {
  static constexpr double empty = -1;

  template <class B>
  WEFT_DEVICE auto start(B term) const {
    const auto is_one = term == B(1);
    return std::tuple{simd::select(is_one, term, B{}), simd::select(is_one, B{}, term)};
  }
  template <class B>
  WEFT_DEVICE auto step(std::tuple<B, B> sums, B term) const {
    const auto [ones, rest] = sums;
    const auto is_one = term == B(1);
    return std::tuple{simd::select(is_one, ones + term, ones),
                      simd::select(is_one, rest, rest + term)};
  }
  WEFT_DEVICE auto merge(auto a, auto b) const { return op::vector_norm.merge(a, b); }
  template <class B>
  WEFT_DEVICE B finish(std::tuple<B, B> sums) const {
    return std::get<0>(sums) - B(1) + std::get<1>(sums);
  }
};

/// `1 / sqrt(mean(square(x)) + epsilon)`, whatever the range of the squares.
struct InverseRms : op::VectorNorm {
  double epsilon;

  template <class B>
  WEFT_DEVICE B finish(B squares, Index count) const {
    return B(1) / simd::square_root(squares * B(1 / static_cast<double>(count)) + B(epsilon));
  }
  template <class B>
  WEFT_DEVICE B finish(std::tuple<B, B, B> squares, Index count) const {
    return of_rms(rms(squares, count));
  }

 protected:
  template <class B>
  WEFT_DEVICE B rms(std::tuple<B, B, B> squares, Index count) const {
    const auto [down, plain, up] = squares;
    const B share(1 / static_cast<double>(count));
    return VectorNorm::finish(std::tuple{down * share, plain * share, up * share});
  }
  template <class B>
  WEFT_DEVICE B of_rms(B size) const {
    return B(1) / simd::maths::hypot(size, B(std::sqrt(epsilon)));
  }
};

// The next two give two results in one pass, as the parts of a complex number: the mean, and
// `1 / sqrt(var + epsilon)`.

/// For floats, whose squares a double holds exactly. The variance keeps a float's digits until the
/// mean is 30,000 times the spread, and beyond that loses fewer than the elements' own rounding
/// did.
struct FloatMoments : InverseRms {
  template <class T>
  using Result = std::complex<double>;

  WEFT_DEVICE auto start(auto x) const {
    return std::tuple{simd::convert<double>(x), VectorNorm::start(x)};
  }
  WEFT_DEVICE auto step(auto sums, auto x) const {
    const auto [sum, squares] = sums;
    return std::tuple{sum + simd::convert<double>(x), VectorNorm::step(squares, x)};
  }
  template <class B>
  WEFT_DEVICE auto finish(std::tuple<B, B> sums, Index count) const {
    const auto [sum, squares] = sums;
    const B n(static_cast<double>(count)), mean = sum / n;
    // `squares - sum * mean`, and what the rounding of the mean took from that.
    const B spread = simd::residual(squares, sum, mean) - simd::residual(sum, n, mean) * mean;
    return simd::ComplexBatch<double, B::size>{
        mean, InverseRms::finish(simd::larger(spread, B{}), count)};
  }
};

/// For doubles whose mean is small beside their spread, or that are all the same small number.
struct DoubleMoments : InverseRms {
  template <class T>
  using Result = std::complex<double>;

  WEFT_DEVICE auto start(auto x) const {
    return with_sum(x * decltype(x)(shrink), VectorNorm::start(x));
  }
  template <class B>
  WEFT_DEVICE auto step(std::tuple<B, B, B, B> sums, B x) const {
    const auto [sum, down, plain, up] = sums;
    return with_sum(simd::mul_add(x, B(shrink), sum),
                    VectorNorm::step(std::tuple{down, plain, up}, x));
  }
  template <class B>
  WEFT_DEVICE auto finish(std::tuple<B, B, B, B> sums, Index count) const {
    const auto [sum, down, plain, up] = sums;
    const B mean = sum / B(static_cast<double>(count) * shrink);
    const B size = rms(std::tuple{down, plain, up}, count);
    const B part = simd::select(size > B{}, mean / size, B{});
    return simd::ComplexBatch<double, B::size>{
        mean, of_rms(size * simd::square_root(simd::larger(B(1) - part * part, B{})))};
  }

 private:
  /// Terms are multiplied by this, so that their sum cannot overflow.
  static constexpr double shrink = 0x1p-40;

  WEFT_DEVICE static auto with_sum(auto sum, auto squares) {
    return std::tuple_cat(std::tuple{sum}, squares);
  }
};

}  // namespace weft::inline WEFT_TARGET::detail
