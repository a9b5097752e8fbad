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
    using Pair = simd::Batch<double, 2>;
    double* const open = open_.data();
    for (Index i = 0; i < count; ++i) {
      double* const at = open + 2 * bins[i];
      const Pair grown = simd::load<double, 2>(at) + Pair(Pair::Lanes{amounts[i], 1});
      simd::store(at, grown);
      if (grown[1] >= safe_additions<double>) [[unlikely]] {
        simd::store(at, Pair(0.0));
        add_exactly(closed() + 2 * bins[i], grown[0]);
      }
    }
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
