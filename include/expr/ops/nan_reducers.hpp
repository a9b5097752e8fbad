#pragma once

#include <expr/ops/reducers.hpp>

namespace weft::inline WEFT_TARGET::op {

/// `x` where it is a number, and `other` where it is NaN.
template <class B>
WEFT_DEVICE B number_or(B x, [[maybe_unused]] B other) {
  if constexpr (detail::Inexact<typename B::value_type>) {
    return simd::select(x == x, x, other);  // NOLINT(misc-redundant-expression): false for NaN
  } else {
    return x;
  }
}

struct NanSum : Sum {
  static constexpr const char* name = "nansum";

  WEFT_DEVICE auto start(auto x) const {
    const auto term = Sum::start(x);
    return number_or(term, decltype(term){});
  }
};

/// The state is a sum and a count.
struct NanMean : Mean {
  static constexpr const char* name = "nanmean";

  WEFT_DEVICE auto start(auto x) const {
    const auto term = Mean::start(x);
    const auto counts = term == term;  // NOLINT(misc-redundant-expression): false for NaN
    using Count = detail::SignedOfSize<simd::lane_bytes<typename decltype(term)::value_type>>;
    return std::tuple{number_or(term, decltype(term){}), simd::convert<Count>(counts)};
  }
  WEFT_DEVICE auto merge(auto a, auto b) const {
    return std::tuple{std::get<0>(a) + std::get<0>(b), std::get<1>(a) + std::get<1>(b)};
  }
  template <class Total, class Count>
  WEFT_DEVICE auto finish(std::tuple<Total, Count> state) const {
    using T = Result<typename Total::value_type>;
    return simd::convert<T>(std::get<0>(state)) / simd::convert<T>(std::get<1>(state));
  }
};

struct NanMax : Max {
  static constexpr const char* name = "nanmax";
  WEFT_DEVICE auto merge(auto a, auto b) const { return number_or(simd::select(b > a, b, a), b); }
};

struct NanMin : Min {
  static constexpr const char* name = "nanmin";
  WEFT_DEVICE auto merge(auto a, auto b) const { return number_or(simd::select(b < a, b, a), b); }
};

inline constexpr NanSum nansum;
inline constexpr NanMean nanmean;
inline constexpr NanMax nanmax;
inline constexpr NanMin nanmin;

}  // namespace weft::inline WEFT_TARGET::op
