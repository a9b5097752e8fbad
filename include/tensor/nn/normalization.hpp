#pragma once

#include <expr/functions/axes.hpp>
#include <expr/functions/elementwise/arithmetic.hpp>
#include <expr/functions/elementwise/comparison.hpp>
#include <expr/functions/elementwise/maths.hpp>
#include <expr/functions/elementwise/parts.hpp>
#include <expr/functions/reductions.hpp>
#include <tensor/nn/normalization_reducers.hpp>
#include <tensor/nn/reusable.hpp>

// Each of these is an ordinary formula. The evaluator computes its reductions a block of rows at a
// time, so it is one pass over memory. `axes` is one axis or `{several}`.

namespace weft::inline WEFT_TARGET {
namespace detail {

/// `e` in floating point, for a formula that reads it several times along `axes`.
template <class E, class Axes>
WEFT_INLINE auto normalization_input(const char* operation, E&& e, const Axes& axes) {
  static_assert(!Complex<ValueOf<E>>, "weft: softmax and the norms take real numbers");
  axis_set(operation, as_list(axes), rank_of<E>);
  return reusable(cast<Computed<Floating<ValueOf<E>>>>(std::forward<E>(e)));
}

template <class E>
using Normalized = Floating<ValueOf<E>>;

// What `layer_norm` takes from `FloatMoments`. A GPU kernel could not hold them as lambdas.

struct HalfMean {
  WEFT_DEVICE auto operator()(auto z) const { return z.re * decltype(z.re)(0.5); }
};

struct RestOfHalfMean {
  WEFT_DEVICE auto operator()(auto z) const {
    const auto half = HalfMean()(z);
    return half - simd::convert<double>(simd::convert<float>(half));
  }
};

struct TwiceFactor {
  WEFT_DEVICE auto operator()(auto z) const { return z.im + z.im; }
};

}  // namespace detail

/// `exp(e)` over its sum along `axes`, without overflow.
template <Expression E, detail::IndexList Axes = int>
WEFT_INLINE auto softmax(E&& e, const Axes& axes = -1) {
  auto x = detail::normalization_input("softmax", std::forward<E>(e), axes);
  auto weights = cache(exp(x - reduce(x, detail::Peak(), axes, keepdims)));
  return cast<detail::Normalized<E>>(weights * (1 / sum(weights, axes, keepdims)));
}

/// `log(softmax(e, axes))`, without underflow.
template <Expression E, detail::IndexList Axes = int>
WEFT_INLINE auto log_softmax(E&& e, const Axes& axes = -1) {
  auto x = detail::normalization_input("log_softmax", std::forward<E>(e), axes);
  auto shifted = x - reduce(x, detail::Peak(), axes, keepdims);
  return cast<detail::Normalized<E>>(
      shifted - log1p(reduce(exp(shifted), detail::SumLessOne(), axes, keepdims)));
}

/// `log(sum(exp(e), axes))`, without overflow. It takes `keepdims`; no elements give `-inf`.
template <Expression E, detail::IndexList Axes, std::same_as<KeepDims>... Kept>
WEFT_INLINE auto logsumexp(E&& e, const Axes& axes, Kept... /*keepdims*/) {
  auto x = detail::normalization_input("logsumexp", std::forward<E>(e), axes);
  auto shift = reduce(x, detail::FinitePeak(), axes, keepdims);
  auto rest = log1p(reduce(exp(x - shift), detail::SumLessOne(), axes, Kept()...));
  if constexpr (sizeof...(Kept) > 0) {
    return cast<detail::Normalized<E>>(std::move(rest) + std::move(shift));
  } else {
    return cast<detail::Normalized<E>>(std::move(rest) + squeeze(std::move(shift), axes));
  }
}

/// The same over all elements.
template <Expression E>
auto logsumexp(E&& e) {
  return logsumexp(std::forward<E>(e), detail::consecutive_axes<detail::rank_of<E>>());
}

/// `(e - mean) / sqrt(var + epsilon)` along `axes`. Multiply by a gain and add a bias as usual.
template <Expression E, detail::IndexList Axes = int>
WEFT_INLINE auto layer_norm(E&& e, const Axes& axes = -1, double epsilon = 1e-5) {
  auto x = detail::normalization_input("layer_norm", std::forward<E>(e), axes);
  // A rounded mean is off by a last digit, which the division would magnify in a row that is almost
  // constant, so it is taken off in two parts. Deviations are halved, since that of 3e38f from
  // -1e38f would overflow.
  if constexpr (std::same_as<detail::Normalized<E>, double>) {
    auto halves = x * 0.5 - mean(x * 0x1p-40, axes, keepdims) * 0x1p39;
    auto both = reduce(halves, detail::DoubleMoments{{{}, epsilon / 4}}, axes, keepdims);
    return (halves - real(both)) * imag(both);
  } else {
    auto both = reduce(x, detail::FloatMoments{{{}, epsilon}}, axes, keepdims);
    const auto part = [&](auto of) WEFT_INLINE_LAMBDA {
      return Exp(detail::make_map<float>("layer_norm", of, both.node()));
    };
    auto high = part(detail::HalfMean());
    auto low = part(detail::RestOfHalfMean());
    auto factor = part(detail::TwiceFactor());
    return cast<detail::Normalized<E>>((x * 0.5 - high - low) * factor);
  }
}

/// `e / sqrt(mean(square(e)) + epsilon)` along `axes`.
template <Expression E, detail::IndexList Axes = int>
WEFT_INLINE auto rms_norm(E&& e, const Axes& axes = -1, double epsilon = 1e-5) {
  auto x = detail::normalization_input("rms_norm", std::forward<E>(e), axes);
  return cast<detail::Normalized<E>>(x *
                                     reduce(x, detail::InverseRms{{}, epsilon}, axes, keepdims));
}

/// Lets `function` take its axes in braces, whose length only a template of its own can deduce.
#define WEFT_BRACED_AXES(function)                                           \
  template <Expression E, std::size_t N>                                     \
  auto function(E&& e, const detail::Braced<N>& axes, auto... options) {     \
    return function(std::forward<E>(e), detail::to_shape(axes), options...); \
  }

WEFT_BRACED_AXES(softmax)
WEFT_BRACED_AXES(log_softmax)
WEFT_BRACED_AXES(logsumexp)
WEFT_BRACED_AXES(layer_norm)
WEFT_BRACED_AXES(rms_norm)

#undef WEFT_BRACED_AXES

}  // namespace weft::inline WEFT_TARGET
