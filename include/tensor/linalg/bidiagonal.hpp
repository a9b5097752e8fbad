#pragma once

#include <tensor/linalg/matrices.hpp>

#include <vector>

namespace weft::inline WEFT_TARGET::detail {

/// The singular value decomposition of a real upper bidiagonal matrix whose squares are in range,
/// by Golub and Kahan's shifted QR steps. Eigen has two of its own, but `JacobiSVD` is far slower
/// on large matrices, and in 3.4 `BDCSVD` crashes on some as plain as a matrix of ones. It is a
/// template only so that a program without an SVD does not compile it.
template <std::same_as<double> Real>
class BidiagonalSvd {
 public:
  /// Whether it converged. Without `vectors`, `u` and `v` have no rows.
  bool compute(const EigenMatrix<Real>& bidiagonal, bool vectors) {
    const Index size = bidiagonal.rows();
    d_.resize(size);
    e_.resize(size);
    negligible_ = 0;
    for (Index i = 0; i < size; ++i) {
      d_[i] = bidiagonal(i, i);
      e_[i] = i + 1 < size ? bidiagonal(i, i + 1) : 0;
      negligible_ = std::max(negligible_, std::abs(d_[i]) + std::abs(e_[i]));
    }
    negligible_ *= std::numeric_limits<double>::epsilon() / 2;
    u.setIdentity(vectors ? size : 0, size);
    v = u;
    if (!diagonalise()) return false;
    sort();
    return true;
  }

  double value(Index i) const { return d_[i]; }

  EigenMatrix<Real> u, v;

 private:
  /// `std::hypot`, which is slow, only where the squares are out of range.
  static double length_of(double x, double y) {
    const double larger = std::max(std::abs(x), std::abs(y));
    return larger > 0x1p-400 && larger < 0x1p510 ? std::sqrt(x * x + y * y) : std::hypot(x, y);
  }

  /// The rotation that turns `(x, y)` into `(length, 0)`.
  struct Rotation {
    double length, c, s;

    Rotation(double x, double y)
        : length(length_of(x, y)), c(length > 0 ? x / length : 1), s(length > 0 ? y / length : 0) {}

    void turn(double& x, double& y) const {
      const double turned = c * x + s * y;
      y = c * y - s * x;
      x = turned;
    }

    void turn(EigenMatrix<Real>& basis, Index x, Index y) const {
      if (basis.rows() == 0) return;
      basis.applyOnTheRight(x, y, Eigen::JacobiRotation<Real>(c, -s));
    }
  };

  bool matters(double x) const { return std::abs(x) > negligible_; }

  bool diagonalise() {
    // A value takes about two steps.
    Index steps_left = 30 * std::ssize(d_);
    for (Index last = std::ssize(d_) - 1; last > 0;) {
      if (!matters(e_[last - 1])) {
        e_[--last] = 0;
        continue;
      }
      if (--steps_left < 0) return false;
      Index first = last - 1;
      while (first > 0 && matters(e_[first - 1]) && matters(d_[first])) --first;
      matters(d_[first]) ? step(first, last) : clear_row(first, last);
    }
    return true;
  }

  /// Splits the matrix at a row whose diagonal element is 0.
  void clear_row(Index row, Index last) {
    d_[row] = 0;
    double stray = std::exchange(e_[row], 0);
    for (Index k = row + 1; k <= last; ++k) {
      const Rotation rotation(d_[k], std::exchange(stray, 0));
      d_[k] = rotation.length;
      rotation.turn(e_[k], stray);
      rotation.turn(u, k, row);
    }
  }

  /// Wilkinson's shift: of the last 2 x 2 block of the squared matrix, the nearer eigenvalue.
  double shift(Index first, Index last) const {
    const double above = last - 1 > first ? e_[last - 2] : 0;
    const double corner = d_[last] * d_[last] + e_[last - 1] * e_[last - 1];
    const double coupling = d_[last - 1] * e_[last - 1];
    const double gap = (d_[last - 1] * d_[last - 1] + above * above - corner) / 2;
    return corner - coupling * (coupling / (gap + std::copysign(std::hypot(gap, coupling), gap)));
  }

  /// One implicit QR step: rotations from the right and the left chase a bulge down the block.
  void step(Index first, Index last) {
    const double lead = d_[first] * d_[first] - shift(first, last);
    double bulge = d_[first] * e_[first];
    for (Index k = first; k < last; ++k) {
      const Rotation right(k > first ? e_[k - 1] : lead, std::exchange(bulge, 0));
      if (k > first) e_[k - 1] = right.length;
      right.turn(d_[k], e_[k]);
      right.turn(bulge, d_[k + 1]);
      right.turn(v, k, k + 1);
      const Rotation left(d_[k], std::exchange(bulge, 0));
      d_[k] = left.length;
      left.turn(e_[k], d_[k + 1]);
      left.turn(bulge, e_[k + 1]);
      left.turn(u, k, k + 1);
    }
  }

  /// Makes the values positive and descending.
  void sort() {
    const auto smaller = [](double x, double y) { return std::abs(x) < std::abs(y); };
    for (Index i = 0; i < std::ssize(d_); ++i) {
      const Index largest = std::max_element(d_.begin() + i, d_.end(), smaller) - d_.begin();
      std::swap(d_[i], d_[largest]);
      u.col(i).swap(u.col(largest));
      v.col(i).swap(v.col(largest));
      if (d_[i] < 0) v.col(i) *= -1;
      d_[i] = std::abs(d_[i]);
    }
  }

  /// The diagonal, and the elements to its right.
  std::vector<double> d_, e_;
  double negligible_ = 0;
};

}  // namespace weft::inline WEFT_TARGET::detail
