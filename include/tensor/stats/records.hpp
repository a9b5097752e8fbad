#pragma once

#include <tensor/algorithm/elements.hpp>

namespace weft::inline WEFT_TARGET {

/// What `combine` makes of one cell.
template <class V, class O, class W, int R>
struct Record {
  Shape<R> index;
  V value;
  O other;
  W weight;
};

/// One (value, other, weight) record for each cell of equally shaped expressions; lazy.
/// Each of the three is a node of the full shape, or a scalar.
template <class V, class O, class W>
class Combined {
 public:
  static constexpr int rank = V::rank;
  static constexpr bool has_records = true;
  using record_type = Record<detail::ValueOf<V>, detail::ValueOf<O>, detail::ValueOf<W>, rank>;

  Combined(V value, O other, W weight)
      : value_(std::move(value)), other_(std::move(other)), weight_(std::move(weight)) {
    if (!detail::is_scalar<O>) detail::check_same_shape("combine", shape(), other_.shape);
    if (!detail::is_scalar<W>) detail::check_same_shape("combine", shape(), weight_.shape);
  }

  const Shape<rank>& shape() const { return value_.shape; }
  Index size() const { return detail::product(shape()); }

  /// The three as a `zip`, for `scan` and the like.
  auto inputs() const { return zip(Exp(value_), Exp(other_), Exp(weight_)); }

  /// Calls `visit(record)` for each cell, in row-major order.
  template <class Visit>
  void for_each_record(Visit&& visit) const {
    const auto values = detail::reading(value_, shape());
    const auto others = detail::reading(other_, shape());
    const auto frequencies = detail::reading(weight_, shape());
    Shape<rank> next{};
    detail::Scratch scratch;
    detail::for_each_chunk(0, size(), detail::tuning::buffered_box, scratch,
                           [&](Index first, Index count, detail::Scratch& own) {
                             const auto* value = values.read(first, count, own);
                             const auto* other = others.read(first, count, own);
                             const auto* weight = frequencies.read(first, count, own);
                             for (Index i = 0; i < count; ++i) {
                               visit(record_type{next, value[i], other[i], weight[i]});
                               for (int axis = rank - 1; axis >= 0 && ++next[axis] == shape()[axis];
                                    --axis)
                                 next[axis] = 0;
                             }
                           });
  }

  template <class Op, class... Options>
  auto fold(Op op, const Options&... options) const {
    return detail::reduction(std::move(op), options...)(value_, other_, weight_);
  }

 private:
  V value_;
  O other_;
  W weight_;
};

/// Zips equally shaped inputs into the records `(value, other, 1)`. It does no arithmetic.
template <Expression V, Expression O>
auto combine(V&& value, O&& other) {
  return Combined(detail::operand_node(std::forward<V>(value)),
                  detail::operand_node(std::forward<O>(other)),
                  detail::operand_as<detail::ValueOf<V>>(true));
}

/// The records `(value, 0, weight)`.
template <Expression V, Expression W>
auto combine(V&& value, const Weights<W>& given) {
  return Combined(detail::operand_node(std::forward<V>(value)),
                  detail::operand_as<detail::ValueOf<V>>(false), given.values.node());
}

/// The records `(value, other, weight)`.
template <Expression V, Expression O, Expression W>
auto combine(V&& value, O&& other, W&& weight) {
  return Combined(detail::operand_node(std::forward<V>(value)),
                  detail::operand_node(std::forward<O>(other)),
                  detail::operand_node(std::forward<W>(weight)));
}

template <Expression V, Expression O, Expression W>
auto combine(V&& value, O&& other, const Weights<W>& given) {
  return combine(std::forward<V>(value), std::forward<O>(other), given.values);
}

}  // namespace weft::inline WEFT_TARGET
