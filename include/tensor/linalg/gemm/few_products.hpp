#pragma once

#include <tensor/linalg/gemm/direct.hpp>

namespace weft::inline WEFT_TARGET::detail {

/// Elements on any number of axes. Strides are in elements.
template <class T>
struct Factor {
  const T* data;
  std::span<const Index> shape;
  const Index* strides;

  static Factor of(const auto& memory) {
    return {memory.data, memory.shape, memory.strides.data()};
  }
};

/// A small product over any axes, as one product of matrices for each index of the other axes.
class ProductStack {
 public:
  /// The axes are those of the results and then those of the terms, and none is empty.
  /// `left_axes` and `right_axes` say which of them each axis of a factor is.
  template <class T>
  ProductStack(std::span<const Index> shape, std::span<const Index> depth, const Factor<T>& left,
               const int* left_axes, const Factor<T>& right, const int* right_axes)
      : rank_(static_cast<int>(shape.size())), count_(rank_ + static_cast<int>(depth.size())) {
    for (const int axis : Below(count_))
      loops_[axis] = {axis < rank_ ? shape[axis] : depth[axis - rank_]};
    for (const int own : Below(left.shape.size()))
      loops_[left_axes[own]].left += left.shape[own] == 1 ? 0 : left.strides[own];
    for (const int own : Below(right.shape.size()))
      loops_[right_axes[own]].right += right.shape[own] == 1 ? 0 : right.strides[own];
    choose_matrices();
  }

  /// Whether it has so few and so small matrices that plans would take longer.
  bool is_small() const {
    Index calls = 1;
    for (const int axis : Below(count_)) calls *= loops_[axis].extent;
    return calls <= tuning::few_products &&
           std::max({rows_.extent, columns_.extent, terms_.extent}) <= tuning::small_product;
  }

  /// The results lie as one row-major matrix after another.
  void get_result_strides(Index* strides) const {
    for (const int axis : Below(rank_)) strides[axis] = loops_[axis].out;
  }

  /// Writes such results, which overlap nothing, or adds to them. A sum must be no deeper than
  /// `tuning::product_leaf`, and no call can then refuse its product.
  template <class T>
  [[gnu::noinline]] void multiply(T* out, const T* left, const T* right, const T* factor,
                                  bool accumulates, int axis = 0) const {
    while (axis < count_ && loops_[axis].extent == 1) ++axis;
    if (axis == count_) {
      try_multiply<T, 2, 2>({rows_.extent,
                             columns_.extent,
                             terms_.extent,
                             {left, rows_.left, terms_.left},
                             {right, terms_.right, columns_.right},
                             {out, columns_.extent, 1},
                             factor,
                             accumulates});
      return;
    }
    const Loop& loop = loops_[axis];
    for (Index i = 0; i < loop.extent; ++i) {
      multiply(out + i * loop.out, left + i * loop.left, right + i * loop.right, factor,
               accumulates || (axis >= rank_ && i > 0), axis + 1);
    }
  }

 private:
  struct Loop {
    Index extent = 1, left = 0, right = 0, out = 0;
  };

  /// Takes the three axes of the matrices out of the loops.
  void choose_matrices() {
    const auto take = [&](Loop& loop) {
      return Loop{std::exchange(loop.extent, 1), loop.left, loop.right};
    };
    if (count_ > rank_) terms_ = take(loops_[count_ - 1]);
    Loop *down = nullptr, *across = nullptr;
    for (Loop& loop : std::span(loops_).first(rank_)) {
      if (loop.extent > 1 && (loop.left == 0 || loop.right == 0))
        (loop.left == 0 ? across : down) = &loop;
    }
    if (down != nullptr) rows_ = take(*down);
    if (across != nullptr) columns_ = take(*across);
    Index stride = rows_.extent * columns_.extent;
    for (Loop& loop : std::span(loops_).first(rank_)) {
      loop.out = &loop == down     ? columns_.extent
                 : &loop == across ? 1
                                   : std::exchange(stride, stride * loop.extent);
    }
  }

  int rank_, count_;
  std::array<Loop, max_rank + 1> loops_;
  Loop rows_, columns_, terms_;
};

}  // namespace weft::inline WEFT_TARGET::detail
