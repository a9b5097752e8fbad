#pragma once

#include <tensor/linalg/product_node.hpp>
#include <tensor/linalg/subscripts.hpp>

// A product of several operands. Shapes are known only at run time, so its order is chosen when it
// is planned, and any order is the same typed code.

namespace weft::inline WEFT_TARGET::detail {

/// Finds the order of pairwise products that takes the fewest operations, and plans it. A group of
/// operands is a set of bits.
class ChainPlanner {
 public:
  /// The search takes 3^n steps.
  static constexpr std::size_t most_operands = 10;

  ChainPlanner(std::span<Plan* const> plans, std::span<const AxisLabels> labels,
               const AxisLabels& result, const ProductKernels& kernels, Scratch& scratch)
      : plans_(plans),
        labels_(labels),
        result_(result),
        kernels_(kernels),
        scratch_(scratch),
        all_((1U << plans.size()) - 1),
        groups_(scratch.array<Group>(all_ + 1)) {
    extents_.fill(1);
    for (const int i : Below(plans.size())) {
      for (const int axis : Below(labels[i].count)) {
        if (plans[i]->shape()[axis] != 1) extents_[labels[i].at[axis]] = plans[i]->shape()[axis];
      }
    }
    for (unsigned group = 1; group <= all_; ++group) choose_cut(group);
    if (groups_[all_].cost == HUGE_VAL)
      fail<ShapeError>("einsum: every order of products needs too many axes or elements");
  }

  Plan& plan(const Identity& identity) const { return *planned(all_, identity).plan; }

 private:
  struct Group {
    /// The labels that the product of the group must keep.
    LabelSet kept;
    double cost;
    /// The operands of its last product's left side.
    unsigned left;
  };
  struct Term {
    Plan* plan;
    AxisLabels labels;
  };

  LabelSet labels_of(unsigned group) const {
    LabelSet set = 0;
    for (; group != 0; group &= group - 1) set |= labels_[std::countr_zero(group)].set();
    return set;
  }

  double size_of(LabelSet set) const {
    double size = 1;
    for (; set != 0; set &= set - 1) size *= static_cast<double>(extents_[std::countr_zero(set)]);
    return size;
  }

  void choose_cut(unsigned group) {
    const LabelSet kept = labels_of(group) & (labels_of(all_ & ~group) | result_.set());
    Group& best = groups_[group] = {kept, std::has_single_bit(group) ? 0 : HUGE_VAL, 0};
    if (std::popcount(kept) > max_rank || size_of(kept) > 0x1p60) return;
    for (unsigned left = (group - 1) & group; left != 0; left = (left - 1) & group) {
      const Group &a = groups_[left], &b = groups_[group & ~left];
      const double cost =
          a.cost + b.cost + size_of(a.kept | b.kept) + tuning::work_per_pass * size_of(kept);
      if (cost <= best.cost && std::popcount(a.kept | b.kept) <= max_rank + 1)
        best = {kept, cost, left};
    }
  }

  Term planned(unsigned group, const Identity& identity) const {
    if (std::has_single_bit(group))
      return {plans_[std::countr_zero(group)], labels_[std::countr_zero(group)]};
    const LabelSet kept = groups_[group].kept;
    const Term terms[] = {planned(groups_[group].left, {}),
                          planned(group & ~groups_[group].left, {})};
    const AxisLabels own =
        group == all_ ? result_ : terms[0].labels.paired_with(terms[1].labels, kept);
    const AxisLabels space = own.followed_by(terms[0].labels, ~kept);
    const auto extents = scratch_.array<Index>(space.count);
    std::fill(extents.begin(), extents.end(), 1);
    const auto operand = [&](const Term& term) {
      const auto axes = scratch_.array<int>(term.labels.count);
      for (const int axis : Below(term.labels.count)) {
        axes[axis] = space.find(term.labels.at[axis]);
        extents[axes[axis]] = std::max(extents[axes[axis]], term.plan->shape()[axis]);
      }
      return ProductOperand{term.plan, axes.data()};
    };
    const ProductOperand left = operand(terms[0]), right = operand(terms[1]);
    return {&product_plan(extents.first(own.count), extents.subspan(own.count), left, right,
                          nullptr, kernels_, nullptr, identity, scratch_),
            own};
  }

  std::span<Plan* const> plans_;
  std::span<const AxisLabels> labels_;
  const AxisLabels& result_;
  const ProductKernels& kernels_;
  Scratch& scratch_;
  unsigned all_;
  std::span<Group> groups_;
  std::array<Index, 64> extents_;
};

/// The labels of a chain's operands. None repeats in an operand, or is summed within one.
template <AxisLabels Result, AxisLabels... Operands>
struct ChainLabels {
  static constexpr AxisLabels result = Result;
  static constexpr AxisLabels operands[] = {Operands...};
};

template <class Labels, class First, class... Rest>
struct Chain {
  using value_type = ValueOf<First>;
  static constexpr int rank = Labels::result.count;

  Shape<rank> shape;
  Children<First, Rest...> children;
  Identity identity{};

  template <class... Others>
  Chain<Labels, Others...> with(Others... others) const {
    return {shape, {std::move(others)...}, identity};
  }

  Plan& plan(Scratch& scratch) const {
    static constexpr value_type zero{};
    const auto plans = child_plans(*this, scratch);
    for (const Plan* operand : plans) {
      if (operand->size() == 0) return constant_plan(shape, zero, scratch);
    }
    return ChainPlanner(plans, Labels::operands, Labels::result, product_kernels<value_type>,
                        scratch)
        .plan(identity);
  }
};

template <class Labels, class... Nodes>
auto make_chain(Nodes... nodes) {
  Shape<Labels::result.count> shape{};
  shape.fill(1);
  const AxisLabels* labels = Labels::operands;
  const std::span<const Index> shapes[] = {nodes.shape...};
  for (const std::span<const Index> own : shapes) {
    for (const int axis : Below(own.size())) {
      const int place = Labels::result.find(labels->at[axis]);
      if (place < Labels::result.count && own[axis] != 1) shape.data()[place] = own[axis];
    }
    ++labels;
  }
  check_shape("einsum", shape, 1);
  return Chain<Labels, Nodes...>{shape, {std::move(nodes)...}};
}

}  // namespace weft::inline WEFT_TARGET::detail
