#pragma once

#include <tensor/linalg/product_node.hpp>
#include <tensor/linalg/subscripts.hpp>

// A product of several operands. Shapes are known only at run time, so its order is chosen when it
// runs, and any order is the same typed code.

namespace weft::inline WEFT_TARGET::detail {

/// Finds the order of pairwise products that takes the fewest operations. A group of operands is a
/// set of bits.
class ChainPlanner {
 public:
  /// The search takes 3^n steps.
  static constexpr std::size_t most_operands = 10;

  /// One product: its axes, and for each side the places of that side's axes among them.
  struct Step {
    std::span<const Index> shape, depth;
    std::span<const int> left, right;
    bool is_last;
  };

  ChainPlanner(std::span<const std::span<const Index>> shapes, std::span<const AxisLabels> labels,
               const AxisLabels& result, Scratch& scratch)
      : shapes_(shapes),
        labels_(labels),
        result_(result),
        scratch_(scratch),
        all_((1U << shapes.size()) - 1),
        groups_(scratch.array<Group>(all_ + 1)) {
    extents_.fill(1);
    for (const int i : Below(shapes.size())) {
      for (const int axis : Below(labels[i].count)) {
        if (shapes[i][axis] != 1) extents_[labels[i].at[axis]] = shapes[i][axis];
      }
    }
    for (unsigned group = 1; group <= all_; ++group) choose_cut(group);
    if (groups_[all_].cost == HUGE_VAL)
      fail<ShapeError>("einsum: every order of products needs too many axes or elements");
  }

  /// The product of all `operands`, where `multiply(step, left, right)` gives that of two.
  template <class Value>
  Value run(std::span<Value> operands, const auto& multiply) const {
    return term_of(all_, operands, multiply).value;
  }

  Plan& plan(std::span<Plan*> operands, const ProductKernels& kernels,
             const Identity& identity) const {
    return *run(operands, [&](const Step& step, Plan* left, Plan* right) -> Plan* {
      return &product_plan(step.shape, step.depth, {left, step.left.data()},
                           {right, step.right.data()}, nullptr, kernels, nullptr,
                           step.is_last ? identity : Identity(), scratch_);
    });
  }

 private:
  struct Group {
    /// The labels that the product of the group must keep.
    LabelSet kept;
    double cost;
    /// The operands of its last product's left side.
    unsigned left;
  };
  template <class Value>
  struct Term {
    Value value;
    std::span<const Index> shape;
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

  template <class Value>
  Term<Value> term_of(unsigned group, std::span<Value> operands, const auto& multiply) const {
    if (const int i = std::countr_zero(group); std::has_single_bit(group))
      return {operands[i], shapes_[i], labels_[i]};
    const LabelSet kept = groups_[group].kept;
    const Term<Value> terms[] = {term_of(groups_[group].left, operands, multiply),
                                 term_of(group & ~groups_[group].left, operands, multiply)};
    const AxisLabels own =
        group == all_ ? result_ : terms[0].labels.paired_with(terms[1].labels, kept);
    const AxisLabels space = own.followed_by(terms[0].labels, ~kept);
    const auto extents = scratch_.array<Index>(space.count);
    std::fill(extents.begin(), extents.end(), 1);
    const auto axes_of = [&](const Term<Value>& term) {
      const auto axes = scratch_.array<int>(term.labels.count);
      for (const int axis : Below(term.labels.count)) {
        axes[axis] = space.find(term.labels.at[axis]);
        extents[axes[axis]] = std::max(extents[axes[axis]], term.shape[axis]);
      }
      return axes;
    };
    const Step step{extents.first(own.count), extents.subspan(own.count), axes_of(terms[0]),
                    axes_of(terms[1]), group == all_};
    return {multiply(step, terms[0].value, terms[1].value), step.shape, own};
  }

  std::span<const std::span<const Index>> shapes_;
  std::span<const AxisLabels> labels_;
  const AxisLabels& result_;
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
  /// In any one product.
  static constexpr int most_axes = std::min(std::popcount((... | Operands.set())), max_rank + 1);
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

  bool has_no_terms() const {
    return children.apply([](const auto&... each) { return (... || (product(each.shape) == 0)); });
  }

  ChainPlanner planner(Scratch& scratch) const {
    const auto shapes = scratch.array<std::span<const Index>>(1 + sizeof...(Rest));
    std::size_t count = 0;
    children.for_each([&](const auto& each) { shapes[count++] = each.shape; });
    return {shapes, Labels::operands, Labels::result, scratch};
  }

  Plan& plan(Scratch& scratch) const {
    static constexpr value_type zero{};
    if (has_no_terms()) return constant_plan(shape, zero, scratch);
    return planner(scratch).plan(child_plans(*this, scratch), product_kernels<value_type>,
                                 identity);
  }

  bool suits_direct() const {
    const auto is_few = [](const auto& node) {
      return product(node.shape) > 0 && product(node.shape) <= tuning::chained_factor;
    };
    return children.apply(
        [&](const auto&... each) { return (is_few(*this) && ... && is_few(each)); });
  }

  void write(const Memory<value_type, rank>& out, Frame& frame) const {
    children.apply(
        [&](const auto&... each) { multiply(out, frame.scratch(), lend(each, frame)...); });
  }

 private:
  void multiply(const Memory<value_type, rank>& out, Scratch& scratch, const auto&... lent) const {
    using Term = Factor<value_type>;
    const Scratch::Scope scope(scratch);
    Term operands[] = {Term::of(lent)...};
    const Term all = planner(scratch).run(
        std::span<Term>(operands),
        [&](const ChainPlanner::Step& step, const Term& a, const Term& b) {
          ProductStack stack(step.shape, step.depth, a, step.left.data(), b, step.right.data());
          stack.choose_matrices();
          value_type* const sums = scratch.array<value_type>(product(step.shape)).data();
          Index* const strides = scratch.array<Index>(step.shape.size()).data();
          stack.get_result_strides(strides);
          stack.multiply<value_type>(sums, a.data, b.data, nullptr, false);
          return Term{sums, step.shape, strides};
        });
    Memory<const value_type, rank> results(shape, {}, all.data);
    std::copy_n(all.strides, rank, results.strides.begin());
    copy_directly(out, results, true);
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
