#pragma once

#include <expr/nodes/statement/row_terms.hpp>

namespace weft::inline WEFT_TARGET::detail {

/// The shape of rank `S` that a row formula folds, as rows and columns.
template <int S>
struct RowShape {
  Shape<S> whole;

  WEFT_INLINE Index columns() const { return whole[S - 1]; }
  WEFT_INLINE Index rows() const {
    Index count = 1;
    for_each_axis<S - 1>([&](int axis) WEFT_INLINE_LAMBDA { count *= whole[axis]; });
    return count;
  }

  /// Sets the `step` from each row of some memory or positions to the next; false if it varies.
  template <class N>
  WEFT_INLINE bool find_step(const N& leaf, Index& step) const {
    const Shape<S> strides = stretched_strides<S>(leaf);
    bool is_even = true;
    Index inside = 1;
    step = 0;
    for_each_axis<S - 1>([&](int outward) WEFT_INLINE_LAMBDA {
      const int axis = S - 2 - outward;
      if (inside == 1) step = strides[axis];
      is_even = is_even && (strides[axis] == step * inside || whole[axis] == 1);
      inside *= whole[axis];
    });
    return is_even;
  }
};

/// Sees whether the shapes, axes and strides of a row formula are what its type suggests, and
/// whether writing `out` a block at a time leaves its operands as they are until they are read.
template <int S, class Out, bool WritesPerRow>
class RowCheck : public RowShape<S> {
 public:
  template <class Source>
  WEFT_INLINE RowCheck(const Out& out, const Source& source) : RowShape<S>{}, out_(out) {
    take_shape(source);
    require(source.shape == out.shape && this->rows() > 0 && this->columns() > 1);
    require(has_layout<WritesPerRow>(out) && !out.region().may_repeat());
    visit<WritesPerRow>(source);
  }

  bool fits = true;
  /// The work for each element.
  int cost = 0;

 private:
  WEFT_INLINE void require(bool holds) { fits = fits && usually(holds); }

  /// Any term with whole rows will do, since all are then compared with it.
  template <class N>
  WEFT_INLINE void take_shape(const N& node) {
    if constexpr (GivesRows<N> || FoldTerm<N>) {
      this->whole = copy_of(node.loop_shape());
    } else {
      for_each_child(node, [&](const auto& each) WEFT_INLINE_LAMBDA { take_shape(each); });
    }
  }

  template <bool PerRow, class T, int R>
  WEFT_INLINE bool has_layout(const Memory<T, R>& memory) const {
    if constexpr (PerRow) {
      return product(memory.shape) == this->rows() && memory.is_dense();
    } else if constexpr (R > 0) {
      Index step = 0;
      return memory.shape[R - 1] == this->columns() && memory.strides[R - 1] == 1 &&
             this->find_step(memory, step);
    } else {
      return true;
    }
  }

  template <bool PerRow, class N>
  WEFT_INLINE void visit(const N& node) {
    if constexpr (is_memory<N>) {
      // A vector that every row reads is not read in step with the values of the rows.
      require(has_layout<PerRow>(node) &&
              (!node.region().range().meets(out_.region().range()) ||
               (PerRow == WritesPerRow && node.region().same_as(out_.region()))));
    } else if constexpr (is_positions<N>) {
      Index step = 0;
      require(this->find_step(node, step));
    } else if constexpr (!PerRow && Summary<N>) {
      if constexpr (N::rank > 0) require(node.shape[S - 1] == 1);
      visit<true>(node);
    } else if constexpr (PerRow && !is_scalar<N>) {
      require(product(node.shape) == this->rows());
      visit_inputs<!FoldTerm<N>>(node);
    } else if constexpr (!is_scalar<N>) {
      require(N::rank == S ? same_shape(node.shape, this->whole)
                           : node.shape[0] == this->columns());
      visit_inputs<false>(node);
    }
  }

  template <bool PerRow, class N>
  WEFT_INLINE void visit_inputs(const N& node) {
    const auto each = [&](const auto& input) WEFT_INLINE_LAMBDA { visit<PerRow>(input); };
    if constexpr (FoldTerm<N>) {
      require(node.axes == 1U << (S - 1) && node.source == this->whole);
    } else if constexpr (is_restrided_term<N>) {
      // The values must keep their order.
      const auto& from = child(node).shape;
      using Values = Memory<char, rank_of<decltype(child(node))>>;
      require(restride_memory(Values(from, dense_strides(from), nullptr), node).is_dense());
    }
    if constexpr (FoldTerm<N> || MapTerm<N>) {
      if constexpr (!PerRow) cost += N::loop_cost();
      node.for_each_input(each);
    } else {
      each(child(node));
    }
  }

  const Out& out_;
};

}  // namespace weft::inline WEFT_TARGET::detail
