#pragma once

#include <expr/engine/loops/driver.hpp>
#include <expr/engine/plan.hpp>

namespace weft::inline WEFT_TARGET::detail {

/// A cut saves a copy but costs a call and shortens rows; parts narrower than `width` are better
/// packed together.
inline bool worth_cutting(const Loan& loan, const Box& box, Index width) {
  return loan.has_cut() && box.size_from(loan.axis) >= width * loan.parts &&
         box.size() >= tuning::least_cut_part * loan.parts;
}

/// A copy of two lists of operands as one.
inline std::span<Strided> joined(std::span<const Strided> a, std::span<const Strided> b,
                                 Scratch& scratch) {
  const auto both = scratch.array<Strided>(a.size() + b.size());
  std::copy(b.begin(), b.end(), std::copy(a.begin(), a.end(), both.begin()));
  return both;
}

/// The plans that feed a kernel, broadcast to one shape.
class Inputs {
 public:
  Inputs(std::span<const Index> shape, std::span<Plan* const> plans)
      : shape_(shape), plans_(plans) {}

  std::span<const Index> shape() const { return shape_; }
  auto begin() const { return plans_.begin(); }
  auto end() const { return plans_.end(); }

  /// Granted if reading `box` takes little or no scratch; else perhaps a cut that is worth making.
  [[gnu::noinline]] Loan lends(const Box& box, Index width = tuning::least_cut_row) const {
    Loan all = Loan::whole();
    for (const Plan* plan : plans_) {
      if (plan->role() != Plan::Role::other) continue;
      const Box own = project(*plan, box);
      Loan loan = plan->lends(own);
      if (worth_cutting(loan, own, width)) {
        loan.axis += skipped(*plan);
        return loan;
      }
      all.granted &= loan.granted || own.size() <= tuning::input_box;
    }
    return all;
  }

  /// The operands of a kernel: `outputs` places for the caller to set, and then `box` of each
  /// input.
  std::span<Strided> read(const Box& box, Scratch& scratch, int outputs = 0) const {
    const auto operands = scratch.array<Strided>(outputs + plans_.size());
    for (const int i : Below(plans_.size())) {
      const Plan& plan = *plans_[i];
      Strided& memory =
          *new (&operands[outputs + i]) Strided(plan.read(project(plan, box), scratch));
      const int skip = skipped(plan);
      for (int axis = box.rank - 1; axis >= 0; --axis) {
        const bool stretched = axis < skip || plan.shape()[axis - skip] == 1;
        memory.stride[axis] = stretched ? 0 : memory.stride[axis - skip];
      }
    }
    return operands;
  }

  [[gnu::noinline]] void prefer(Dims& grain) const {
    for (const Plan* plan : plans_) {
      Dims own{};
      plan->prefer(own);
      const int skip = skipped(*plan);
      int last_varying = -1;
      for (const int axis : Below(plan->rank())) {
        if (plan->shape()[axis] > 1) last_varying = axis + skip;
      }
      for (int axis = 0; axis <= last_varying; ++axis) {
        // In `a + exp(row)`, each box computes its part of `exp(row)`, and so should have several
        // rows.
        const bool reused = axis < skip || plan->shape()[axis - skip] == 1;
        const Index wanted = reused ? tuning::reuse_rows : own[axis - skip];
        // A column that is broadcast along the rows is small, so how it lies should not shape the
        // box.
        const bool minor = last_varying + 1 < std::ssize(shape_) && plan->size() < product(shape_);
        grain[axis] = std::max(
            grain[axis], minor ? std::min<Index>(wanted, reused ? tuning::reuse_rows : 1) : wanted);
      }
    }
  }

  [[gnu::noinline]] void ask(const Box& box, Plan::Request request) const {
    for (const Plan* plan : plans_) request(*plan, project(*plan, box));
  }

 private:
  int skipped(const Plan& plan) const { return static_cast<int>(shape_.size()) - plan.rank(); }

  Box project(const Plan& plan, const Box& box) const {
    Box own;
    own.rank = plan.rank();
    const int skip = skipped(plan);
    for (const int axis : Below(own.rank)) {
      const bool stretched = plan.shape()[axis] == 1;
      own.offset[axis] = stretched ? 0 : box.offset[axis + skip];
      own.extent[axis] = stretched ? 1 : box.extent[axis + skip];
    }
    return own;
  }

  std::span<const Index> shape_;
  std::span<Plan* const> plans_;
};

}  // namespace weft::inline WEFT_TARGET::detail
