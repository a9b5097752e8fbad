#pragma once

#include <tensor/algorithm/lines.hpp>

#include <vector>

namespace weft::inline WEFT_TARGET {

/// NumPy's definitions of a quantile, with weights read as frequencies.
enum class QuantileMethod {
  linear,                 ///< Between the neighbours of position `q * (n - 1)`.
  inverted_cdf,           ///< The least value at which the weight reaches `q` of the total.
  averaged_inverted_cdf,  ///< The same, but halfway to the next where it reaches that exactly.
};

namespace detail {

struct WeightedValue {
  double value, weight;
};

/// Finds quantiles by partitioning, in time proportional to the data times the logarithm of their
/// number. Each lies between two picks: the least values at which the weight reaches a target.
class QuantileFinder {
 public:
  QuantileFinder(std::span<const double> levels, double total, QuantileMethod method,
                 Scratch& scratch)
      : picks_(scratch.array<Pick>(2 * levels.size())),
        found_(scratch.array<double>(2 * levels.size())),
        fractions_(scratch.array<double>(levels.size())) {
    for (std::size_t i = 0; i < levels.size(); ++i) {
      const double reach = levels[i] * total;
      // Weights such as 0.1 should meet the target that they would without rounding.
      const double slack = method == QuantileMethod::averaged_inverted_cdf ? reach * 0x1p-50 : 0;
      double lower = reach - slack, upper = slack > 0 ? reach + slack : reach;
      fractions_[i] = 0.5;
      if (method == QuantileMethod::linear) {
        // Volatile, or the product may be fused into the subtraction and miss NumPy's fraction.
        const volatile double position = levels[i] * std::max(total - 1, 0.0);
        fractions_[i] = position - std::floor(position);
        lower = std::nextafter(std::floor(position), HUGE_VAL);
        upper = std::nextafter(std::ceil(position), HUGE_VAL);
      }
      picks_[2 * i] = {lower, &found_[2 * i]};
      picks_[2 * i + 1] = {upper, &found_[2 * i + 1]};
    }
    std::sort(picks_.begin(), picks_.end(), [](Pick a, Pick b) { return a.target < b.target; });
  }

  /// Picks from values of weight 1, none NaN. It reorders them.
  template <class T>
  void pick_from(std::span<T> values) const {
    pick(values.data(), 0, std::ssize(values), picks_);
  }

  /// Picks from values of positive weight, none NaN. It reorders them.
  void pick_from(std::span<WeightedValue> values) const { pick(values, 0, picks_); }

  /// Picks from `count` values of weight 1 that are in order already.
  void pick_from(Index count, FunctionRef<double(Index)> value_at) const {
    for (const Pick& each : picks_) *each.value = value_at(each.place(0, count));
  }

  /// The two picks of a quantile, and how far it lies from the first to the second.
  struct Between {
    double lower, upper, fraction;

    double value() const {
      if (lower == upper) return lower;
      return std::isfinite(lower) && std::isfinite(upper) ? std::lerp(lower, upper, fraction)
                                                          : lower + upper;
    }
  };

  Between between(std::size_t i) const { return {found_[2 * i], found_[2 * i + 1], fractions_[i]}; }
  double quantile(std::size_t i) const { return between(i).value(); }

  static long double weight_of(std::span<const WeightedValue> values) {
    if (values.size() > 256)
      return weight_of(values.first(values.size() / 2)) +
             weight_of(values.subspan(values.size() / 2));
    long double total = 0;
    for (const WeightedValue& each : values) total += each.weight;
    return total;
  }

 private:
  struct Pick {
    double target;
    double* value;

    Index place(Index begin, Index end) const {
      return std::clamp(static_cast<Index>(std::ceil(target)) - 1, begin, end - 1);
    }
  };

  template <class T>
  static void pick(T* values, Index begin, Index end, std::span<Pick> picks) {
    if (picks.empty()) return;
    const auto place = [&](Pick each) { return each.place(begin, end); };
    const Index middle = place(picks[(picks.size() - 1) / 2]);
    if (middle == begin) {
      std::iter_swap(values + begin, std::min_element(values + begin, values + end));
    } else {
      std::nth_element(values + begin, values + middle, values + end);
    }
    const auto first = std::partition_point(picks.begin(), picks.end(),
                                            [&](Pick each) { return place(each) < middle; });
    auto last = first;
    for (; last != picks.end() && place(*last) == middle; ++last)
      *last->value = static_cast<double>(values[middle]);
    pick(values, begin, middle, {picks.begin(), first});
    pick(values, middle + 1, end, {last, picks.end()});
  }

  /// `before` is the weight of all smaller values.
  static void pick(std::span<WeightedValue> values, long double before, std::span<Pick> picks) {
    if (picks.empty()) return;
    if (values.size() == 1) {
      for (const Pick& each : picks) *each.value = values[0].value;
      return;
    }
    const auto lower = values.first(values.size() / 2);
    std::nth_element(values.begin(), values.begin() + std::ssize(lower), values.end(),
                     [](WeightedValue a, WeightedValue b) { return a.value < b.value; });
    const long double reached = before + weight_of(lower);
    const auto later = std::partition_point(picks.begin(), picks.end(), [&](Pick each) {
      return each.target <= static_cast<double>(reached);
    });
    pick(lower, before, {picks.begin(), later});
    pick(values.subspan(lower.size()), reached, {later, picks.end()});
  }

  std::span<Pick> picks_;
  std::span<double> found_, fractions_;
};

}  // namespace detail
}  // namespace weft::inline WEFT_TARGET
