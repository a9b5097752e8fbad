#pragma once

#include <tensor/dist/functions/ordering.hpp>
#include <tensor/dist/functions/selection.hpp>
#include <tensor/stats/quantile.hpp>

namespace weft::inline WEFT_TARGET {
namespace detail::global {

/// The cut of quantiles of some `shape`, in which the axis `along` of an array that is cut `like`
/// has become the levels, and moved to the front.
inline cut cut_of_levels(const cut& like, int along, std::span<const Index> shape) {
  std::vector<Index> axes;
  for (const Index axis : like.axes()) {
    if (axis != along) axes.push_back(axis < along ? axis + 1 : axis);
  }
  if (axes.empty() && product(shape) > tuning::replicated_elements)
    axes.push_back(longest_of(~1U, Box(shape)));
  return cut(std::move(axes));
}

}  // namespace detail::global

/// The quantiles of all the elements of a distributed expression, on every peer.
template <Expression E, Operand Q>
requires DistributedExpression<E>
auto quantile(const E& e, const Q& q, QuantileMethod method = QuantileMethod::linear) {
  using namespace detail;
  using Result = Quotient<ValueOf<E>>;
  using T = std::conditional_t<std::same_as<ValueOf<E>, bool>, std::uint8_t, Ordered<E>>;
  const auto levels = levels_of(q);
  const auto node = convert_node<T>(e.node());
  auto results = full<Result>(levels.shape(), std::nan(""));
  global::Statement statement(global::cal_of(node), global::signature<E, QuantileMethod>(), true);
  statement.run([&] {
    const Index size = e.size();
    Plan& plan = statement.open(node);
    if (size == 0 || levels.size() == 0) return void(statement.round());
    const QuantileFinder finder(levels, static_cast<double>(size), method, statement.scratch);
    std::vector<Index> places;
    finder.pick_from(size, [&](Index place) {
      statement.agree_on(places.emplace_back(place));
      return 0.0;
    });
    const global::Array& array = statement.evenly(plan, statement.cut_of(plan));
    // If each peer holds all of it, one speaks for all.
    const bool takes_part = array.cut != 0 || statement.cal.rank() == 0;
    const View<T, E::rank> own = global::own_part<T, E::rank>(array);
    std::vector<double> found(places.size());
    if (global::select_places<T>(
            statement, {own.data(), takes_part ? static_cast<std::size_t>(own.size()) : 0}, 0, size,
            places, found.data())) {
      const double* next = found.data();
      finder.pick_from(size, [&](Index /*place*/) { return *next++; });
      for (Index i = 0; i < levels.size(); ++i)
        results(i) = static_cast<Result>(finder.quantile(i));
    }
    statement.round();
  });
  return detail::for_levels<Q>(std::move(results));
}

/// The quantiles of each line along `axis`. Every peer gets those of a vector; any others are
/// distributed.
template <Expression E, Operand Q>
requires DistributedExpression<E>
auto quantile(const E& e, const Q& q, Index axis, QuantileMethod method = QuantileMethod::linear) {
  const int along = detail::wrap_axis("quantile", axis, E::rank);
  if constexpr (E::rank == 1) {
    return quantile(e, q, method);
  } else {
    using T = detail::ValueOf<E>;
    using Result = detail::Quotient<T>;
    const auto levels = detail::levels_of(q);
    const auto sorted = sort(e, along);
    const auto lines = moveaxis(sorted, along, 0);
    Shape<E::rank> shape = lines.shape();
    const Index length = std::exchange(shape[0], levels.size());
    Distributed<Result, E::rank> results(sorted.cal(), shape,
                                         detail::global::cut_of_levels(sorted.cut(), along, shape));
    detail::Scratch scratch;
    const detail::QuantileFinder finder(levels, static_cast<double>(length), method, scratch);
    if (length == 0) results = static_cast<Result>(std::nan(""));
    if (length > 0) finder.pick_from(length, [](Index i) { return static_cast<double>(i); });
    for (Index i = 0; i < levels.size() && length > 0; ++i) {
      const auto places = finder.between(i);
      // A NaN sorts last.
      const auto value = [fraction = places.fraction](T lower, T upper, T last) {
        const detail::QuantileFinder::Between picks{static_cast<double>(lower),
                                                    static_cast<double>(upper), fraction};
        return static_cast<Result>(std::isnan(static_cast<double>(last)) ? std::nan("")
                                                                         : picks.value());
      };
      results(i) = map(value, lines(static_cast<Index>(places.lower)),
                       lines(static_cast<Index>(places.upper)), lines(length - 1));
    }
    if constexpr (decltype(detail::operand_node(q))::rank == 1) {
      return results;
    } else {
      return eval(results(0));
    }
  }
}

}  // namespace weft::inline WEFT_TARGET
