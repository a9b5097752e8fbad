#pragma once

#include <tensor/linalg/scaling.hpp>

namespace weft::inline WEFT_TARGET::detail {

/// Scales the rows and the columns of a square matrix until the largest element of each is near 1,
/// so that the choice of pivots does not depend on the units of equations or unknowns. Many scales
/// do that; of those tried, the ones that leave the other elements nearest to 1 are taken.
class Equilibration {
 public:
  /// Element (i, j) was divided by 2 to the power `rows[i] + columns[j]`.
  std::vector<int> rows, columns;
  /// Whether both rows and columns differ in their units. The scales are then only roughly right.
  bool is_two_sided = false;

  void apply(auto&& a) {
    rows.assign(a.rows(), 0);
    columns.assign(a.rows(), 0);
    is_two_sided = false;
    if (is_balanced(a)) return;
    exponents_.resize(a.rows(), a.cols());
    for_each_place(a, [&](Index i, Index j) { exponents_(i, j) = exponent_of(a(i, j)); });
    best_ = INT64_MIN;
    // Starting with the columns undoes their units but can hide those of the rows, and vice versa.
    for (const bool rows_first : {false, true}) {
      down_.assign(a.rows(), 0);
      across_.assign(a.rows(), 0);
      try_from(rows_first);
    }
    is_two_sided = is_wide(rows) && is_wide(columns);
    if (is_two_sided) {
      follow_nonzeros();
      try_from(true);
    }
    scale(a, [&](Index i, Index j) { return -rows[i] - columns[j]; });
  }

 private:
  /// Whether the largest elements of all rows and columns are alike and of ordinary size.
  /// It compares squares: 4096 allows a factor of 64.
  bool is_balanced(const auto& a) {
    const auto sizes = a.cwiseAbs2();
    largest_ = sizes.col(0);
    double least = HUGE_VAL;
    for (Index j = 0; j < a.cols(); ++j) {
      largest_ = largest_.cwiseMax(sizes.col(j));
      least = std::min(least, sizes.col(j).maxCoeff());
    }
    const double most = largest_.maxCoeff();
    return std::min(least, largest_.minCoeff()) > most / 4096 && most > 1e-12 && most < 1e12;
  }

  static bool is_wide(const std::vector<int>& scales) {
    const auto [least, most] = std::minmax_element(scales.begin(), scales.end());
    return *most - *least > 20;
  }

  void try_from(bool rows_first) {
    for (const bool of_rows : {rows_first, !rows_first}) {
      std::vector<int>& found = of_rows ? down_ : across_;
      found.assign(exponents_.rows(), no_exponent);
      for_each_place(exponents_, [&](Index i, Index j) {
        int& largest = found[of_rows ? i : j];
        largest = std::max(largest, exponents_(i, j) - (of_rows ? across_[j] : down_[i]));
      });
      // A line of zeros stays as it is.
      for (int& exponent : found) exponent = exponent < no_exponent / 2 ? 0 : exponent;
    }
    Index total = 0;
    for_each_place(exponents_, [&](Index i, Index j) {
      total += exponents_(i, j) == no_exponent ? 0 : exponents_(i, j) - down_[i] - across_[j];
    });
    if (total <= best_) return;
    best_ = total;
    rows.swap(down_);
    columns.swap(across_);
  }

  /// In a sparse matrix with units on both sides, no largest element tells them apart. But two
  /// elements of one row give the ratio of their columns' units, so those are passed from column
  /// to column.
  void follow_nonzeros() {
    const Index size = exponents_.rows();
    across_.assign(size, no_exponent);
    std::vector<bool> row_is_used(size);
    std::vector<Index> reached;
    const auto reach = [&](Index j, int exponent) {
      if (across_[j] != no_exponent) return;
      across_[j] = exponent;
      reached.push_back(j);
    };
    for (Index next = 0, start = 0; next < size; ++next) {
      while (std::ssize(reached) == next) reach(start++, 0);
      const Index j = reached[next];
      for (Index i = 0; i < size; ++i) {
        if (exponents_(i, j) == no_exponent || row_is_used[i]) continue;
        row_is_used[i] = true;
        for (Index k = 0; k < size; ++k) {
          if (exponents_(i, k) != no_exponent)
            reach(k, across_[j] + exponents_(i, k) - exponents_(i, j));
        }
      }
    }
  }

  Eigen::VectorXd largest_;
  EigenMatrix<int> exponents_;
  /// The scales that are being tried, and the highest sum of exponents that any have left.
  std::vector<int> down_, across_;
  Index best_ = 0;
};

}  // namespace weft::inline WEFT_TARGET::detail
