#pragma once

#include <tensor/algorithm/groups.hpp>
#include <tensor/stats/records.hpp>
#include <tensor/stats/source.hpp>

namespace weft::inline WEFT_TARGET {

/// Cells in groups. An aggregate of it is a tensor with one result for each group.
template <class Inputs, class Labels, class... Count>
class Grouped {
 public:
  static constexpr bool has_records = detail::plane_count<Inputs> == 3;

  Grouped(Inputs inputs, Labels labels, Count... count)
      : inputs_(std::move(inputs)), labels_(std::move(labels)), count_(count...) {
    detail::check_same_shape("group_by", detail::nth<0>(inputs_).shape(), labels_.shape());
  }

  template <class Op, class... Options>
  auto fold(const Op& op, const Options&... options) const {
    const auto flat = [&](const auto&... each) {
      return zip(Exp(detail::flat_node(each.node(), labels_.shape()))...);
    };
    return reduce_groups(detail::with_members(inputs_, flat), reshape(labels_, {-1}),
                         detail::configured(op, options...), std::get<Count>(count_)...);
  }

 private:
  Inputs inputs_;
  Labels labels_;
  std::tuple<Count...> count_;
};

/// Groups records by `labels`, integers of their shape, into `count` groups or as many as needed.
template <class V, class O, class W, Expression Labels, std::integral... Count>
auto group_by(const Combined<V, O, W>& records, const Labels& labels, Count... count) {
  return Grouped(records.inputs(), Exp(detail::operand_node(labels)), count...);
}

/// Groups records by their `other`, as in `group_by(combine(x, labels, weights(w)))`.
template <class V, class O, class W, std::integral... Count>
auto group_by(const Combined<V, O, W>& records, Count... count) {
  static_assert(!detail::is_scalar<O>, "weft: these records have no other input to group by");
  return group_by(records, detail::nth<1>(records.inputs()), count...);
}

/// Groups the elements of an expression.
template <Expression E, Expression Labels, std::integral... Count>
auto group_by(const E& e, const Labels& labels, Count... count) {
  return Grouped(zip(e), Exp(detail::operand_node(labels)), count...);
}

}  // namespace weft::inline WEFT_TARGET
