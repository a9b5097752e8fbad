#pragma once

#include <tensor/stats/grouped.hpp>
#include <tensor/stats/weighted_reducers.hpp>

namespace weft::inline WEFT_TARGET {

/// Defines `function(source, options...)`: the weighted reducer for records, else `op::function`.
#define WEFT_STATISTIC(function, Weighted)                         \
  template <Aggregable Source, class... Options>                   \
  auto function(const Source& source, const Options&... options) { \
    if constexpr (Source::has_records) {                           \
      return source.fold(Weighted(), options...);                  \
    } else {                                                       \
      return source.fold(op::function, options...);                \
    }                                                              \
  }

// Weights are frequencies: a record of weight 3 counts as three, and one of weight 0 as none.
// A negative or NaN weight is an error. Records of tensors also take an axis and `keepdims`.

WEFT_STATISTIC(sum, op::WeightedSum)
WEFT_STATISTIC(mean, op::WeightedMean)
WEFT_STATISTIC(min, op::WeightedExtreme<false>)
WEFT_STATISTIC(max, op::WeightedExtreme<true>)
/// These divide by the total weight, less `ddof(n)` if that is given.
WEFT_STATISTIC(var, op::WeightedVar)
WEFT_STATISTIC(stddev, op::WeightedStddev)

#undef WEFT_STATISTIC

/// The sum of the weights.
template <Aggregable Source, class... Options>
requires Source::has_records auto total_weight(const Source& source, const Options&... options) {
  return source.fold(op::TotalWeight(), options...);
}

/// The covariance of value and other. It divides by the total weight less 1, or less `ddof(n)`.
template <Aggregable Source, class... Options>
requires Source::has_records auto cov(const Source& source, const Options&... options) {
  return source.fold(op::WeightedCov(), options...);
}

/// The mean of the deviations from the mean to the power `Order`, of records or of an expression.
template <int Order, class Source, class... Options>
requires Aggregable<Source> || Expression<Source>
auto moment(const Source& source, const Options&... options) {
  static_assert(Order >= 0, "weft: a moment's order cannot be negative");
  return reduce(source, op::WeightedMoment<std::max(Order, 2)>{{}, Order}, options...);
}

/// The same for an order from 0 to 4 that is chosen at run time.
template <class Source, class... Options>
requires Aggregable<Source> || Expression<Source>
auto moment(const Source& source, int order, const Options&... options) {
  if (order < 0 || order > 4) {
    detail::fail<Error>("moment: order ", order,
                        " is not from 0 to 4; for a higher one write moment<order>(x)");
  }
  return reduce(source, op::WeightedMoment<4>{{}, order}, options...);
}

}  // namespace weft::inline WEFT_TARGET
