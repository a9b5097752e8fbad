#pragma once

#include <expr/nodes/statement/assign.hpp>

namespace weft::inline WEFT_TARGET {
namespace detail {

/// Puts into words what an `Assignment` has decided, without running it.
class Explanation {
 public:
  Explanation(Plan& destination, Plan& source, const char* type, Scratch& scratch) {
    Plan* const sides[] = {&destination, &broadcast_plan(source, destination.shape(), scratch)};
    text = message("assigns ", type, " ", destination.shape());
    if (destination.size() == 0) {
      text += ": nothing to compute\n";
      return;
    }
    const Assignment assignment({sides, 1}, {sides + 1, 1}, scratch);
    const std::string formula = describe(assignment.schedule().root());
    text += message(" in one pass: ", formula, "\n",
                    stages_.empty() ? "materialises nothing\n" : stages_.c_str(),
                    remedy(assignment.remedy(), destination), "\n");
  }

  std::string text;

 private:
  static constexpr int most_operands = 8;

  static Index bytes(const Plan& plan) { return plan.size() * plan.element().size; }

  static std::string remedy(Remedy chosen, const Plan& destination) {
    if (chosen == Remedy::none) return "needs no temporary for overlap";
    if (chosen == Remedy::copy_operands) {
      return "copies the operands that overlap the destination first";
    }
    return message("goes through a temporary of ", bytes(destination),
                   " bytes, since the destination cannot be written as it is computed");
  }

  /// The plan as a formula, in which a stage is its number.
  std::string describe(const Plan& plan) {
    if (plan.role() == Plan::Role::stage) return refer_to(static_cast<const Stage&>(plan));
    if (plan.element().size == 0) return "index";
    int count = 0;
    plan.for_each_child([&](const Plan& /*child*/, int /*shared*/) { ++count; });
    std::string operands;
    // Children come last first.
    plan.for_each_child([&, left = &count, all = count](const Plan& child, int /*shared*/) {
      const std::string operand = describe(child);
      if (--*left == most_operands) operands = message("... ", all, " in all");
      if (*left < most_operands) operands.insert(0, operands.empty() ? operand : operand + ", ");
    });
    return operands.empty() ? plan.name() : message(plan.name(), "(", operands, ")");
  }

  std::string refer_to(const Stage& stage) {
    std::string number = message("#", stage.first->slot + 1);
    if (stage.first != &stage) return number;
    const std::string formula = describe(stage.body);
    stages_ += message("materialises ", number, " ", stage.shape(),
                       stage.blockwise ? " a block of rows at a time"
                                       : message(" up front, in ", bytes(stage), " bytes").c_str(),
                       ": ", formula, "\n");
    return number;
  }

  std::string stages_;
};

}  // namespace detail

/// Says in a few lines what `destination = source` would do: what is fused, what is materialised,
/// and whether overlap forces a copy. It computes and writes nothing.
template <Expression Destination, Expression Source>
std::string explain(const Destination& destination, const Source& source) {
  using T = detail::ValueOf<Destination>;
  constexpr int rank = Destination::rank;
  const auto& to = destination.node();
  const auto from = detail::convert_node<T>(source.node());
  detail::Scratch scratch;
  detail::Plan* target = &to.plan(scratch);
  if constexpr (requires { Destination::is_dense; } && rank == Source::rank) {
    // A tensor of another shape gets new storage, which overlaps nothing.
    if (from.shape != to.shape) {
      target = &detail::memory_plan(from.shape, detail::erased<T>, detail::position_address(0),
                                    detail::dense_strides(from.shape).data(), scratch);
    }
  }
  return detail::Explanation(*target, from.plan(scratch), detail::type_name<T>(), scratch).text;
}

}  // namespace weft::inline WEFT_TARGET
