#pragma once

#include <tensor/stats/quantile_finder.hpp>

namespace weft::inline WEFT_TARGET {
namespace detail {

/// A number, or an expression of rank 1, as a list of levels from 0 to 1.
template <class Q>
Tensor<double, 1> levels_of(const Q& q) {
  const auto given = Exp(operand_as<double>(q));
  static_assert(given.rank <= 1, "weft: quantile takes one level, or an expression of rank 1");
  Tensor<double, 1> levels = reshape(given, {-1});
  for (const double level : levels) {
    if (!(level >= 0 && level <= 1))
      fail<Error>("quantile: the level ", level, " is not from 0 to 1");
  }
  return levels;
}

/// `results` without its first axis if `Q` is one number.
template <class Q, class T, int R>
auto for_levels(Tensor<T, R> results) {
  if constexpr (decltype(operand_node(std::declval<Q>()))::rank == 1) {
    return results;
  } else {
    Shape<R - 1> shape{};
    std::copy(results.shape().begin() + 1, results.shape().end(), shape.begin());
    return Tensor<T, R - 1>(
        Memory<T, R - 1>{shape, dense_strides(shape), results.data(), results.node().owner});
  }
}

/// The values that have weight. Cells that a blocked matrix does not store become one heavy zero.
template <class Records>
std::vector<WeightedValue> weighted_values(const Records& records) {
  std::vector<WeightedValue> values;
  Index unseen = records.size();
  const auto keep = [&](const auto& record) {
    const auto weight = static_cast<double>(record.weight);
    if (!(weight >= 0)) fail_weight("quantile", weight);
    if (weight > 0) values.push_back({static_cast<double>(record.value), weight});
    --unseen;
  };
  if constexpr (requires { records.absent_weight(); }) {
    records.for_each_stored_record(keep);
    if (unseen > 0 && static_cast<double>(records.absent_weight()) > 0)
      values.push_back({0, static_cast<double>(unseen)});
  } else {
    values.reserve(unseen);
    records.for_each_record(keep);
  }
  return values;
}

inline Tensor<double, 1> weighted_quantiles(std::vector<WeightedValue> values,
                                            const Tensor<double, 1>& levels,
                                            QuantileMethod method) {
  auto results = full(levels.shape(), std::nan(""));
  const auto total = static_cast<double>(QuantileFinder::weight_of(values));
  const auto has_nan = [](WeightedValue each) { return is_nan(each.value); };
  if (total == 0 || std::isinf(total) || std::any_of(values.begin(), values.end(), has_nan))
    return results;
  Scratch scratch;
  const QuantileFinder finder(levels, total, method, scratch);
  finder.pick_from(std::span(values));
  for (Index i = 0; i < results.size(); ++i) results(i) = finder.quantile(i);
  return results;
}

}  // namespace detail

/// What `combine` gives.
template <class R>
concept Records = requires {
  typename R::record_type;
};

/// The quantiles of each line along `axis`, at one level `q` or, on a new first axis, at several.
/// A line with a NaN or with no elements gives NaN.
template <Expression E, Operand Q>
auto quantile(const E& e, const Q& q, Index axis, QuantileMethod method = QuantileMethod::linear) {
  using T = detail::Ordered<E>;
  using Result = detail::Quotient<detail::ValueOf<E>>;
  const auto levels = detail::levels_of(q);
  const int along = detail::wrap_axis("quantile", axis, E::rank);
  detail::Lines<T, E::rank> lines("quantile", moveaxis(e, along, -1), -1);
  Shape<E::rank> shape = lines.rows().shape();
  std::shift_right(shape.begin(), shape.end(), 1);
  shape[0] = levels.size();
  auto results = full<Result>(shape, std::nan(""));
  const Index count = detail::product(std::span(shape).subspan(1));
  lines.for_each([&](Index number, std::span<T> line, detail::Scratch& scratch) {
    if (std::any_of(line.begin(), line.end(), detail::is_nan<T>)) return;
    const detail::QuantileFinder finder(levels, static_cast<double>(line.size()), method, scratch);
    finder.pick_from(line);
    for (Index i = 0; i < levels.size(); ++i)
      results.data()[i * count + number] = static_cast<Result>(finder.quantile(i));
  });
  return detail::for_levels<Q>(std::move(results));
}

/// The quantiles of all the elements.
template <Expression E, Operand Q>
auto quantile(const E& e, const Q& q, QuantileMethod method = QuantileMethod::linear) {
  return quantile(reshape(e, {-1}), q, 0, method);
}

/// The weighted quantiles of records, in doubles. By default each is one of the values.
template <Records R, Operand Q>
auto quantile(const R& records, const Q& q, QuantileMethod method = QuantileMethod::inverted_cdf) {
  const auto levels = detail::levels_of(q);
  return detail::for_levels<Q>(
      detail::weighted_quantiles(detail::weighted_values(records), levels, method));
}

/// The middle value, or the mean of the two middle ones: of records, or of all the elements.
template <class Source>
requires Records<Source> || Expression<Source>
auto median(const Source& source) {
  return quantile(source, 0.5, QuantileMethod::averaged_inverted_cdf);
}

/// The median of each line along `axis`.
template <Expression E>
auto median(const E& e, Index axis) {
  return quantile(e, 0.5, axis);
}

}  // namespace weft::inline WEFT_TARGET
