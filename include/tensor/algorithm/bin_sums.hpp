#pragma once

#include <expr/functions/elementwise/arithmetic.hpp>
#include <tensor/algorithm/rounding.hpp>
#include <tensor/storage/factories.hpp>

namespace weft::inline WEFT_TARGET::detail {

/// A sum for each bin, which stays accurate however many amounts it gets. A bin's latest amounts
/// are added plainly, and counted. Before there are too many they move to its closed sum, which
/// keeps its rounding errors.
class BinSums {
 public:
  /// If the bins must expect many amounts each, all go straight to the closed sums.
  BinSums(Index bins, Index amounts)
      : open_(zeros<double>({bins, Index{2}})),
        is_crowded_(amounts / (safe_additions<double> / 4) > bins) {}

  void add(const Index* bins, const double* amounts, Index count) {
    if (is_crowded_) {
      double* const sums = closed();
      for (Index i = 0; i < count; ++i) add_exactly(sums + 2 * bins[i], amounts[i]);
      return;
    }
    Index i = 0;
    for (; i + group <= count; i += group) add_group(bins + i, amounts + i, group);
    add_group(bins + i, amounts + i, count - i);
  }

  void add(const BinSums& others) {
    double* const sums = closed();
    for (Index i = 0; i < open_.size(); i += 2) add_exactly(sums + i, others.open_.data()[i]);
    for (Index i = 0; i < others.closed_.size(); i += 2) {
      add_exactly(sums + i, others.closed_.data()[i]);
      sums[i + 1] += others.closed_.data()[i + 1];
    }
  }

  Tensor<double, 1> totals() const {
    if (closed_.size() == 0) return open_(_, 0);
    return map(Corrected(), closed_(_, 0) + open_(_, 0), closed_(_, 1));
  }

 private:
  static constexpr Index group = tuning::amounts_per_check;
  /// A bin with fewer open amounts has room for a whole group.
  static constexpr double full = safe_additions<double> - group;

  WEFT_INLINE void add_group(const Index* bins, const double* amounts, Index count) {
    using Pair = simd::Batch<double, 2>;
    double* const open = open_.data();
    Pair::Lanes most{};
#pragma GCC unroll 8
    for (Index i = 0; i < count; ++i) {
      double* const at = open + 2 * bins[i];
      const Pair grown = simd::load<double, 2>(at) + Pair(Pair::Lanes{amounts[i], 1});
      simd::store(at, grown);
      most = most > grown.lanes ? most : grown.lanes;
    }
    if (most[1] >= full) [[unlikely]]
      close_full(bins, count);
  }

  [[gnu::noinline]] void close_full(const Index* bins, Index count) {
    double* const sums = closed();
    for (const Index bin : std::span(bins, count)) {
      double* const at = open_.data() + 2 * bin;
      if (at[1] < full) continue;
      add_exactly(sums + 2 * bin, at[0]);
      simd::store(at, simd::Batch<double, 2>(0.0));
    }
  }

  static void add_exactly(double* sum_and_errors, double amount) {
    const double old = sum_and_errors[0], sum = old + amount;
    sum_and_errors[0] = sum;
    sum_and_errors[1] += rounded_away(old, amount, sum);
  }

  [[gnu::noinline]] double* closed() {
    if (closed_.size() == 0) closed_ = zeros<double>(open_.shape());
    return closed_.data();
  }

  /// A plain sum and a count for each bin, side by side, so that one addition updates both.
  Tensor<double, 2> open_;
  /// A sum and its errors for each bin. It is empty until one is needed.
  Tensor<double, 2> closed_;
  bool is_crowded_;
};

}  // namespace weft::inline WEFT_TARGET::detail
