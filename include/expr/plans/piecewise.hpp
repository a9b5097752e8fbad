#pragma once

#include <expr/engine/schedule/assignment.hpp>
#include <expr/plans/restride.hpp>

namespace weft::detail {

/// Evaluates an expression, which is not empty, one box after another. Unlike `prepared`, it keeps
/// a stage that goes by rows to the rows that are asked for, so memory does not grow with them.
class Piecewise {
 public:
  Piecewise(Plan& expression, Scratch& scratch)
      : root_(without_root_stage(expression, scratch)), schedule_(root_, scratch) {
    schedule_.decide(true);
    schedule_.compute_up_front();
  }

  /// Writes the elements of `box` to `out`, on several threads if that is worth it.
  void fill(const Box& box, const Strided& out) {
    schedule_.write_box(Window(root_, box, out), box);
  }

  /// If so, a block of rows that two boxes share may be computed for each.
  bool has_stages() const { return schedule_.has_stages(); }

 private:
  /// A destination of which only one box exists.
  class Window final : public Plan {
   public:
    Window(const Plan& whole, const Box& box, const Strided& memory)
        : Plan(whole.shape(), whole.element()), box_(box), memory_(memory) {}

    Loan lends(const Box& /*part*/) const override { return Loan::whole(); }
    Strided read(const Box& part, Scratch& /*scratch*/) const override {
      return memory_.within(box_, part);
    }
    void prefer(Dims& grain) const override { prefer_contiguous(memory_, box_.shape(), grain); }

   private:
    const Box& box_;
    const Strided& memory_;
  };

  /// A stage at the root can only write a whole destination. So a small one does that, and a large
  /// one goes under a slice of all of it.
  static Plan& without_root_stage(Plan& plan, Scratch& scratch) {
    if (plan.role() != Plan::Role::stage) return plan;
    if (plan.size() <= task_box) {
      Plan& result =
          scratch.make<MemoryPlan>(plan.shape(), scratch.take(plan.element(), plan.whole()));
      Assignment(result, plan, scratch).run();
      return result;
    }
    static constexpr Dims origin{};
    const auto axes = scratch.array<AxisStep>(plan.rank());
    for (int axis = 0; axis < plan.rank(); ++axis) axes[axis] = {axis};
    return scratch.make<RestridePlan>(plan.shape(), axes.data(), origin.data(), plan);
  }

  Plan& root_;
  Schedule schedule_;
};

}  // namespace weft::detail
