#pragma once

#include <expr/engine/loops/inputs.hpp>

namespace weft::inline WEFT_TARGET::detail {

/// What one step along an axis of a slice does in its source: `step` indices on `axis`, and on
/// `twin` too for a diagonal. A new or broadcast axis has neither.
struct AxisStep {
  int axis = -1;
  Index step = 1;
  int twin = -1;

  bool moves(int source_axis) const { return axis == source_axis || twin == source_axis; }
};

/// The stride of a sliced axis, given those of its source.
WEFT_INLINE Index stride_along(const AxisStep& along, const Index* strides) {
  return along.step * ((along.axis >= 0 ? strides[along.axis] : 0) +
                       (along.twin >= 0 ? strides[along.twin] : 0));
}

/// How many leading axes of a slice are those of its source, index for index.
inline int unmoved_axes(int rank, const AxisStep* axes, const Index* first) {
  int count = 0;
  while (count < rank && axes[count].axis == count && axes[count].step == 1 &&
         axes[count].twin < 0 && first[count] == 0) {
    ++count;
  }
  return count;
}

/// Asks its child for the smallest box around the elements that it needs.
class RestridePlan final : public Plan {
 public:
  RestridePlan(std::span<const Index> shape, const AxisStep* axes, const Index* first, Plan& child)
      : Plan(shape, child.element(), 0), axes_(axes), first_(first), child_(child) {
    adopt(child, unmoved_axes(rank(), axes, first));
    const double share =
        static_cast<double>(size()) / std::max<double>(1, static_cast<double>(child.size()));
    add_work(child.work() * (share - 1));
  }

  Loan lends(const Box& box) const override {
    const Box around = hull(box);
    const Loan loan = child_.lends(around);
    if (!loan.has_cut()) return loan;
    int axis = -1;
    for (const int other : Below(rank())) {
      const bool longer = axis < 0 || box.extent[other] > box.extent[axis];
      if (axes_[other].moves(loan.axis) && longer) axis = other;
    }
    const Index step = axes_[axis].step;
    const Index before_cut =
        step > 0 ? loan.at - around.offset[loan.axis] : around.end(loan.axis) - loan.at;
    const Index count = std::min(ceil_div(before_cut, magnitude(step)), box.extent[axis] - 1);
    return Loan::after_cut(axis, box.offset[axis] + count, loan.parts);
  }

  Strided read(const Box& box, Scratch& scratch) const override {
    const Box around = hull(box);
    if (!is_compact(around, box) && !child_.lends(around).granted) return Plan::read(box, scratch);
    const Strided source = child_.read(around, scratch);
    Strided memory{source.data, source.element};
    for (const int axis : Below(rank())) {
      memory.stride[axis] = stride_along(axes_[axis], source.stride.data());
      if (axes_[axis].step < 0) memory.data -= (box.extent[axis] - 1) * memory.stride[axis];
    }
    return memory;
  }

  [[gnu::noinline]] void fill(const Box& box, const Strided& out, Scratch& scratch) const override {
    const Scratch::Scope scope(scratch);
    const Box around = hull(box);
    if (is_one_to_one(around, box)) return child_.fill(around, inverse(box, out), scratch);
    Loan loan = lends(box);
    if (loan.granted || (is_compact(around, box) && (box.size() <= tuning::buffered_box))) {
      return copy(box, out, read(box, scratch));
    }
    if (!loan.has_cut()) loan = halving(box);
    fill(loan.before(box), out, scratch);
    fill(loan.after(box), out.within(box, loan.after(box)), scratch);
  }

  void prefer(Dims& grain) const override {
    Dims wanted{};
    child_.prefer(wanted);
    for (const int axis : Below(rank())) {
      if (axes_[axis].axis >= 0) grain[axis] = std::max(grain[axis], wanted[axes_[axis].axis]);
    }
  }

  void ask(const Box& box, Request request) const override { request(child_, hull(box)); }

  const char* name() const override { return "strided"; }

 private:
  [[gnu::noinline]] Box hull(const Box& box) const {
    Box around;
    around.rank = child_.rank();
    for (const int source : Below(around.rank)) {
      around.offset[source] = first_[source];
      around.extent[source] = 1;
    }
    for (const int axis : Below(rank())) {
      const Index step = axes_[axis].step;
      for (const int source : {axes_[axis].axis, axes_[axis].twin}) {
        if (source < 0) continue;
        around.offset[source] += step * (step > 0 ? box.offset[axis] : box.end(axis) - 1);
        around.extent[source] += magnitude(step) * (box.extent[axis] - 1);
      }
    }
    return around;
  }

  /// Whether computing the elements in between costs less than asking in smaller boxes. It does for
  /// every third element of `exp(a)`, but not for every hundredth.
  static bool is_compact(const Box& around, const Box& box) {
    return around.size() <= 4 * box.size() + tuning::elements_per_call / 2;
  }

  bool is_one_to_one(const Box& around, const Box& box) const {
    for (const int axis : Below(rank())) {
      const AxisStep& along = axes_[axis];
      if (box.extent[axis] == 1) continue;
      if (along.axis < 0 || along.twin >= 0 || around.extent[along.axis] != box.extent[axis]) {
        return false;
      }
    }
    return true;
  }

  /// `out` as the child indexes it.
  Strided inverse(const Box& box, const Strided& out) const {
    Strided memory{out.data, out.element, {}, out.streamed};
    for (const int axis : Below(rank())) {
      if (box.extent[axis] == 1) continue;
      memory.stride[axes_[axis].axis] = axes_[axis].step * out.stride[axis];
      if (axes_[axis].step < 0) memory.data += (box.extent[axis] - 1) * out.stride[axis];
    }
    return memory;
  }

  /// Halves an axis that skips elements if the box is sparse, else the outermost.
  Loan halving(const Box& box) const {
    const bool sparse = !is_compact(hull(box), box);
    int chosen = -1;
    for (int axis = rank() - 1; axis >= 0; --axis) {
      const bool skips = magnitude(axes_[axis].step) > 1 || axes_[axis].twin >= 0;
      if (box.extent[axis] > 1 && (chosen < 0 || skips || !sparse)) chosen = axis;
    }
    return Loan::after_cut(chosen, box.offset[chosen] + box.extent[chosen] / 2);
  }

  const AxisStep* axes_;
  const Index* first_;
  const Plan& child_;
};

WEFT_ENGINE Plan& restride_plan(std::span<const Index> shape, const AxisStep* axes,
                                const Index* first, Plan& child, Scratch& scratch) {
  return scratch.make<RestridePlan>(shape, axes, first, child);
}

}  // namespace weft::inline WEFT_TARGET::detail
