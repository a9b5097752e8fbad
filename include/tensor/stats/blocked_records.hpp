#pragma once

#include <tensor/stats/blocked_matrix.hpp>
#include <tensor/stats/counted_state.hpp>
#include <tensor/stats/records.hpp>
#include <tensor/stats/source.hpp>

namespace weft::inline WEFT_TARGET {

/// The records of blocked matrices: block by block, and row by row within each. It shares the
/// blocks that they had when it was made. Aggregates take time in proportion to those blocks.
template <class V, class O, class W>
class BlockedCombined {
 public:
  static constexpr int rank = 2;
  static constexpr bool has_records = true;
  using record_type = Record<V, O, W, 2>;

  BlockedCombined(detail::BlockViews<V> value, detail::BlockViews<O> other,
                  detail::BlockViews<W> weight)
      : value_(std::move(value)), other_(std::move(other)), weight_(std::move(weight)) {
    add_stored(value_), add_stored(other_), add_stored(weight_);
    std::sort(stored_.begin(), stored_.end());
    stored_.erase(std::unique(stored_.begin(), stored_.end()), stored_.end());
  }

  const Shape<2>& shape() const { return grid().shape; }
  Index size() const { return detail::product(shape()); }

  /// The weight of each cell in a block that no input stores. Its value and other are 0.
  W absent_weight() const { return weight_.absent; }

  /// Calls `visit(record)` for each cell, with its index in the whole matrix.
  template <class Visit>
  void for_each_record(Visit&& visit) const {
    for (Index number = 0; number < detail::product(grid().counts()); ++number) list(number, visit);
  }

  /// The same, but only in blocks that some input stores.
  template <class Visit>
  void for_each_stored_record(Visit&& visit) const {
    for (const Index number : stored_) list(number, visit);
  }

  template <class Op, class... Options>
  auto fold(const Op& given, const Options&... options) const {
    const Op op = detail::configured(given, options...);
    return detail::result_of(detail::SingleStepper<Op, V, O, W>{detail::Callable<Op>(op)},
                             partial(op));
  }

  /// The state of all the records. Those between stored blocks are all alike, so the states of 1,
  /// 2, 4, ... of them are found once, and a gap of 13 is merged from those of 8, 4 and 1.
  template <class Op>
  auto partial(const Op& op) const {
    static_assert(!detail::Positional<Op>,
                  "weft: the records of a blocked matrix have no positions");
    using Steps = detail::SingleStepper<Op, V, O, W>;
    using State = detail::CountedState<Steps>;
    const Steps steps{detail::Callable<Op>(op)};
    std::vector<State> doublings{
        detail::counted_state(op, cell(value_), cell(other_), cell(weight_))};
    while (doublings.back().count <= size() / 2) {
      doublings.push_back(doublings.back());
      doublings.back().append(steps, doublings.back());
    }
    // Part `i` is the gap before stored block `i`, and that block.
    const Index blocks = std::ssize(stored_);
    std::vector<State> parts(blocks + 1);
    detail::Scratch scratch;
    const double work =
        8.0 * static_cast<double>(blocks) * static_cast<double>(blocks > 0 ? cells_in(0) : 0);
    detail::parallel_for(
        blocks + 1, blocks > 4 ? work : 0, scratch, [&](Index i, detail::Scratch& /*own*/) {
          const Index begin =
              i > 0 ? grid().cells_before(stored_[i - 1]) + cells_in(stored_[i - 1]) : 0;
          const Index end = i < blocks ? grid().cells_before(stored_[i]) : size();
          for (Index gap = end - begin; gap > 0; gap &= gap - 1)
            parts[i].append(steps, doublings[__builtin_ctzll(gap)]);
          if (i == blocks) return;
          const Index number = stored_[i];
          parts[i].append(
              steps, detail::counted_state(op, value_[number], other_[number], weight_[number]));
        });
    return detail::merge_parts(steps, blocks + 1, [&](Index i) { return parts[i]; });
  }

 private:
  const detail::BlockGrid& grid() const { return value_.grid; }
  Index cells_in(Index number) const { return detail::product(grid().extents(number)); }

  template <class T>
  static detail::Memory<const T, 2> cell(const detail::BlockViews<T>& views) {
    return {{{1, 1}}, {}, &views.absent, {}};
  }

  template <class T>
  void add_stored(const detail::BlockViews<T>& views) {
    detail::check_same_shape("combine", shape(), views.grid.shape);
    if (views.grid.block != grid().block) {
      detail::fail<ShapeError>("combine: block shapes ", grid().block, " and ", views.grid.block,
                               " must be equal");
    }
    for (const auto& entry : views.blocks) stored_.push_back(entry.first);
  }

  void list(Index number, auto& visit) const {
    const View<const V, 2> value(value_[number]);
    const View<const O, 2> other(other_[number]);
    const View<const W, 2> weight(weight_[number]);
    const auto [top, left] = grid().origin(number);
    for (Index i = 0; i < value.shape()[0]; ++i) {
      for (Index j = 0; j < value.shape()[1]; ++j) {
        visit(record_type{{{top + i, left + j}},
                          value.unchecked(i, j),
                          other.unchecked(i, j),
                          weight.unchecked(i, j)});
      }
    }
  }

  detail::BlockViews<V> value_;
  detail::BlockViews<O> other_;
  detail::BlockViews<W> weight_;
  std::vector<Index> stored_;
};

/// The records `(value, other, 1)` of matrices with one shape and one block shape.
template <class V, class O>
BlockedCombined<V, O, V> combine(const BlockedMatrix<V>& value, const BlockedMatrix<O>& other) {
  return {
      value.views(), other.views(), {{value.shape(), value.block_shape()}, {}, static_cast<V>(1)}};
}

/// The records `(value, 0, weight)`.
template <class V, class W>
BlockedCombined<V, V, W> combine(const BlockedMatrix<V>& value,
                                 Weights<detail::BlockViews<W>> given) {
  return {value.views(), {{value.shape(), value.block_shape()}, {}, V{}}, std::move(given.values)};
}

/// The records `(value, other, weight)`.
template <class V, class O, class W>
BlockedCombined<V, O, W> combine(const BlockedMatrix<V>& value, const BlockedMatrix<O>& other,
                                 Weights<detail::BlockViews<W>> given) {
  return {value.views(), other.views(), std::move(given.values)};
}

template <class V, class O, class W>
auto combine(const BlockedMatrix<V>& value, const BlockedMatrix<O>& other,
             const BlockedMatrix<W>& weight) {
  return combine(value, other, weights(weight));
}

}  // namespace weft::inline WEFT_TARGET
