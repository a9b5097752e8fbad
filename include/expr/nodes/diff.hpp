#pragma once

#include <expr/nodes/map.hpp>
#include <expr/ops/arithmetic.hpp>
#include <expr/plans/diff.hpp>

namespace weft::detail {

template <class Child>
struct Diff {
  using value_type = ValueOf<Child>;
  static constexpr int rank = Child::rank;

  Shape<rank> shape;
  int axis;
  Tuple<Child> children;

  template <class Other>
  Diff<Other> with(Other other) const {
    return {shape, axis, {{std::move(other)}}};
  }

  Plan& plan(Scratch& scratch) const {
    using Operator =
        std::conditional_t<std::same_as<value_type, bool>, std::bit_xor<>, op::Subtract>;
    const auto operand = convert_node<Computed<value_type>>(Memory<const value_type, 0>());
    const auto& formula = scratch.keep(
        [&] { return make_map<value_type>("diff", Operator(), operand, operand).formula(); });
    return scratch.make<DiffPlan>(shape, axis, map_kernel<value_type>(formula),
                                  child(*this).plan(scratch));
  }
};

}  // namespace weft::detail
