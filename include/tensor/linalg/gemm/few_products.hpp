#pragma once

#include <expr/engine/copy/copy.hpp>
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
  /// One of the next two functions must follow. The axes are those of the results and then those of
  /// the terms, and none is empty. `left_axes` and `right_axes` say which of them each axis of a
  /// factor is.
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
  }

  /// Takes the three axes of the matrices out of the loops. Each is as many of them as can be
  /// walked as one.
  void choose_matrices() {
    terms_ = join(Role::term, 0);
    columns_ = join(Role::column, 1);
    rows_ = join(Role::row, columns_.extent);
    Index stride = rows_.extent * columns_.extent;
    for (Loop& loop : std::span(loops_).first(rank_)) {
      if (loop.extent > 1) loop.out = std::exchange(stride, stride * loop.extent);
    }
  }

  /// The same, if that leaves so few and so small matrices that plans would take longer; else
  /// false. To that end it may move the operands to copies in `scratch`. The copy of a
  /// convolution's windows is a single matrix.
  template <class T>
  bool choose_few_matrices(const T*& left, const T*& right, Scratch& scratch) {
    const Index stacked = count_of(Role::stack), m = count_of(Role::row),
                n = count_of(Role::column), k = count_of(Role::term);
    if (stacked > tuning::few_products || k > tuning::product_leaf ||
        stacked * m * n * k > tuning::stacked_terms)
      return false;
    const std::array given = loops_;
    choose_matrices();
    if (calls() > stacked + tuning::products_per_packing &&
        stacked * (m * k + k * n + m * n) <= tuning::direct_bytes / Index{sizeof(T)}) {
      loops_ = given;
      left =
          static_cast<const T*>(pack(&Loop::left, Role::term, Role::row, left, erased<T>, scratch));
      right = static_cast<const T*>(
          pack(&Loop::right, Role::column, Role::term, right, erased<T>, scratch));
      choose_matrices();
    }
    return calls() <= tuning::few_products;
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
  /// What an axis is to the matrices.
  enum class Role { stack, row, column, term };

  struct Loop {
    Index extent = 1, left = 0, right = 0, out = 0;
  };

  Role role_of(int axis) const {
    if (axis >= rank_) return Role::term;
    return loops_[axis].left == 0    ? Role::column
           : loops_[axis].right == 0 ? Role::row
                                     : Role::stack;
  }

  Index count_of(Role role) const {
    Index count = 1;
    for (const int axis : Below(count_)) count *= role_of(axis) == role ? loops_[axis].extent : 1;
    return count;
  }

  Index calls() const {
    Index count = 1;
    for (const int axis : Below(count_)) count *= loops_[axis].extent;
    return count;
  }

  /// Takes out the last loop of a role, and those that continue it. Its results lie `unit` apart.
  Loop join(Role role, Index unit) {
    Loop joined;
    for (int axis = count_ - 1; axis >= 0; --axis) {
      Loop& loop = loops_[axis];
      if (loop.extent == 1 || role_of(axis) != role) continue;
      if (joined.extent == 1) {
        joined = {1, loop.left, loop.right};
      } else if (loop.left != joined.left * joined.extent ||
                 loop.right != joined.right * joined.extent ||
                 joined.extent * loop.extent > tuning::product_leaf) {
        continue;
      }
      loop.out = unit * joined.extent;
      joined.extent *= std::exchange(loop.extent, 1);
    }
    return joined;
  }

  /// Copies the operand that has these `strides` to a stack of row-major matrices.
  [[gnu::noinline]] const void* pack(Index Loop::*strides, Role across, Role down, const void* data,
                                     const ErasedElement& element, Scratch& scratch) {
    Box box;
    box.rank = count_;
    std::fill_n(box.extent.begin(), count_, 1);
    Strided to{nullptr, &element}, from{bytes_at(data), &element};
    Index size = 1;
    for (const Role role : {across, down, Role::stack}) {
      for (int axis = count_ - 1; axis >= 0; --axis) {
        if (role_of(axis) != role) continue;
        Loop& loop = loops_[axis];
        box.extent[axis] = loop.extent;
        from.stride[axis] = std::exchange(loop.*strides, size) * element.size;
        to.stride[axis] = std::exchange(size, size * loop.extent) * element.size;
      }
    }
    to.data = scratch.take(size * element.size);
    copy(box, to, from);
    return to.data;
  }

  int rank_, count_;
  std::array<Loop, max_rank + 1> loops_;
  Loop rows_, columns_, terms_;
};

}  // namespace weft::inline WEFT_TARGET::detail
