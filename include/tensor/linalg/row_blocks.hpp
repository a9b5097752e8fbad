#pragma once

#include <tensor/linalg/matrices.hpp>

#include <vector>

namespace weft::inline WEFT_TARGET::detail {

/// Shortens a long matrix for a decomposition. It is cut into blocks of rows that fit the cache,
/// each of which is Q times R. The triangles R, one above the other, differ from the whole only by
/// an orthogonal factor on the left, so they have its R, singular values and right vectors.
template <class T>
class RowBlocks {
 public:
  /// `width` is that of the vectors that `lengthen` will get, or 0. If they are wider than the
  /// matrix, it is not shortened. The first `kept` rows always stay as they are.
  RowBlocks(Index rows, Index columns, Index width, Index kept = 0)
      : columns_(columns), kept_(rows), keeps_factors_(width > 0) {
    const Index least = std::max(2 * columns, tuning::least_shortened_rows);
    if (columns == 0 || width > columns || rows - kept < least) return;
    kept_ = kept, cut_ = rows - kept;
    count_ =
        ceil_div(cut_, std::max(tuning::qr_block_aspect * columns, tuning::qr_block / columns));
    factors_.resize(keeps_factors_ ? count_ : 1);
  }

  /// Sets `shorter`, from the rows that `read(to, first, count)` gives. Whatever is not finite
  /// reaches it. Further columns, such as right sides, are turned along with the matrix; the result
  /// is the squared length of what each of them loses.
  Eigen::RowVectorXd shorten(EigenMatrix<T>& shorter,
                             FunctionRef<void(EigenMatrix<T>&, Index, Index)> read) {
    read(shorter, 0, kept_);
    const Index further = shorter.cols() - columns_;
    shorter.conservativeResize(kept_ + count_ * columns_, Eigen::NoChange);
    Eigen::RowVectorXd lost = Eigen::RowVectorXd::Zero(further);
    for (Index i = 0; i < count_; ++i) {
      read(block_, start(i), length(i));
      const auto& factors = factors_[keeps_factors_ ? i : 0].compute(block_.leftCols(columns_));
      auto triangle = shorter.middleRows(kept_ + i * columns_, columns_);
      triangle.leftCols(columns_) =
          factors.matrixQR().topRows(columns_).template triangularView<Eigen::Upper>();
      if (further == 0) continue;
      sides_ = block_.rightCols(further);
      sides_.applyOnTheLeft(factors.householderQ().adjoint());
      triangle.rightCols(further) = sides_.topRows(columns_);
      lost += sides_.bottomRows(length(i) - columns_).colwise().squaredNorm();
    }
    return lost;
  }

  /// Turns left `vectors` of the short matrix into those of the long one, whose rows go to
  /// `write(rows, first)`.
  void lengthen(const EigenMatrix<T>& vectors, const auto& write) {
    write(vectors.topRows(kept_), 0);
    for (Index i = 0; i < count_; ++i) {
      block_.setZero(length(i), vectors.cols());
      block_.topRows(columns_) = vectors.middleRows(kept_ + i * columns_, columns_);
      block_.applyOnTheLeft(factors_[i].householderQ());
      write(std::as_const(block_).topRows(length(i)), start(i));
    }
  }

 private:
  Index start(Index block) const { return kept_ + part_start(cut_, count_, block); }
  Index length(Index block) const { return start(block + 1) - start(block); }

  Index columns_, kept_, cut_ = 0, count_ = 0;
  bool keeps_factors_;
  std::vector<Eigen::HouseholderQR<EigenMatrix<T>>> factors_;
  EigenMatrix<T> block_, sides_;
};

}  // namespace weft::inline WEFT_TARGET::detail
