#pragma once

#include <expr/engine/schedule/write.hpp>

namespace weft::inline WEFT_TARGET::detail {

/// The same elements, in row-major order, under another shape.
///
/// Axes fall into groups that have equal products in both shapes: (2, 3 | 4) and (6 | 2, 2). A box
/// is a box of the child too if, in each group, it covers a run of elements that is a box there.
/// Any other is cut until it does.
class ReshapePlan final : public Plan {
 public:
  ReshapePlan(std::span<const Index> shape, Plan& child)
      : Plan(shape, child.element(), 0), child_(child), staged_(has_stage(child)) {
    adopt(child, rank());
    if (size() == 0) return;
    for (int own = 0, other = 0; own < rank() || other < child.rank(); ++group_count_) {
      Group& group = groups_[group_count_] = {own, own, other, other};
      Index ours = own < rank() ? shape[own++] : 1;
      Index theirs = other < child.rank() ? child.shape()[other++] : 1;
      while (ours != theirs)
        ours < theirs ? ours *= shape[own++] : theirs *= child.shape()[other++];
      group.end = own;
      group.child_end = other;
    }
  }

  Loan lends(const Box& box) const override {
    Box inner;
    if (const Loan cut = translate(box, inner); cut.has_cut()) return cut;
    const Loan loan = child_.lends(inner);
    if (loan.has_cut()) return cut_like(box, inner, loan);
    // Where a stage lies is known only to the thread that asks. `read` copies it if it has to.
    if (!loan.granted || staged_) return loan;
    Scratch unused;
    Strided memory;
    const Strided lent = child_.read(inner, unused);
    const int broken = regroup(inner, lent, box, memory, false);
    if (broken < 0) return loan;
    Loan cut = cut_like(box, inner, halving(inner, broken));
    // Rows with a cache line for each element are better transposed together than lent one by one.
    if (magnitude(lent.stride[inner.rank - 1]) >= cache_line) cut.parts = box.size();
    return cut;
  }

  Strided read(const Box& box, Scratch& scratch) const override {
    Box inner;
    Strided memory;
    if (!translate(box, inner).has_cut() && child_.lends(inner).granted &&
        regroup(inner, child_.read(inner, scratch), box, memory, false) < 0) {
      return memory;
    }
    return Plan::read(box, scratch);
  }

  [[gnu::noinline]] void fill(const Box& box, const Strided& out, Scratch& scratch) const override {
    const Scratch::Scope scope(scratch);
    Box inner;
    Strided memory;
    Loan cut = translate(box, inner);
    if (!cut.has_cut()) {
      const int broken = regroup(box, out, inner, memory, true);
      if (broken < 0) return child_.fill(inner, memory, scratch);
      if (box.size() <= tuning::buffered_box) return copy(box, out, Plan::read(box, scratch));
      cut = halving(box, broken);
    }
    fill(cut.before(box), out, scratch);
    fill(cut.after(box), out.within(box, cut.after(box)), scratch);
  }

  /// Gives the values the child's shape, so that it takes all of them in one copy.
  bool receive(const Plan& source, const Box& box, Scratch& scratch) const override {
    Box inner;
    if (translate(box, inner).has_cut()) return false;
    if (box.size() > tuning::task_box && !source.lends(box).granted) return false;
    Strided values = source.read(box, scratch), reshaped;
    while (regroup(box, values, inner, reshaped, true) >= 0) {
      const Strided dense = scratch.take(element(), box);
      copy(box, dense, std::exchange(values, dense));
    }
    transfer(window_on(child_, inner, reshaped), child_, inner, scratch);
    return true;
  }

  /// Boxes of whole rows need the fewest cuts.
  void prefer(Dims& /*grain*/) const override {}

  void ask(const Box& box, Request request) const override {
    Box inner;
    const Loan cut = translate(box, inner);
    if (!cut.has_cut()) return request(child_, inner);
    ask(cut.before(box), request);
    ask(cut.after(box), request);
  }

  const char* name() const override { return "reshape"; }

 private:
  struct Group {
    int begin, end, child_begin, child_end;
  };

  std::span<const Group> groups() const { return {groups_.data(), group_count_}; }

  static Index flat_offset(std::span<const Index> shape, const Box& box, int begin, int end) {
    Index flat = 0;
    for (int axis = begin; axis < end; ++axis) flat = flat * shape[axis] + box.offset[axis];
    return flat;
  }

  static int first_long_axis(const Box& box, int begin) {
    while (box.extent[begin] == 1) ++begin;
    return begin;
  }

  static Loan halving(const Box& box, int begin) {
    const int axis = first_long_axis(box, begin);
    return Loan::after_cut(axis, box.offset[axis] + box.extent[axis] / 2, box.extent[axis]);
  }

  /// A cut of `box` as near as can be to `count` elements into its run in `group`.
  static Loan cut_after(const Box& box, const Group& group, Index count, Index parts) {
    const int axis = first_long_axis(box, group.begin);
    const Index row = product(box.shape().subspan(axis + 1, group.end - axis - 1));
    return Loan::after_cut(
        axis, box.offset[axis] + std::clamp<Index>(count / row, 1, box.extent[axis] - 1), parts);
  }

  /// Our cut for a cut of the child's box.
  Loan cut_like(const Box& box, const Box& inner, const Loan& cut) const {
    const Group* group = groups_.data();
    while (group->child_end <= cut.axis) ++group;
    const int outer = first_long_axis(inner, group->child_begin);
    const Loan made = outer == cut.axis ? cut : halving(inner, outer);
    const Index row = product(inner.shape().subspan(outer + 1, group->child_end - outer - 1));
    return cut_after(box, *group, (made.at - inner.offset[outer]) * row, made.parts);
  }

  /// Sets `inner` to the child's box with the same elements, or gives a cut if there is none.
  [[gnu::noinline]] Loan translate(const Box& box, Box& inner) const {
    inner.rank = child_.rank();
    for (const Group& group : groups()) {
      Index count = 1;
      for (int axis = group.begin; axis < group.end; ++axis) {
        if (count > 1 && box.extent[axis] != shape()[axis]) return halving(box, group.begin);
        count *= box.extent[axis];
      }
      Index first = flat_offset(shape(), box, group.begin, group.end);
      for (Index axis = group.child_end - 1, row = 1; axis >= group.child_begin; --axis) {
        const Index extent = child_.shape()[axis];
        const Index at = first % extent;
        // A run that leaves this axis must cover it a whole number of times.
        if (at + count > extent && (at != 0 || count % extent != 0)) {
          return cut_after(box, group, (at != 0 ? extent - at : count - count % extent) * row, 2);
        }
        inner.offset[axis] = at;
        inner.extent[axis] = std::min(count, extent);
        count /= inner.extent[axis];
        first /= extent;
        row *= extent;
      }
    }
    return {};
  }

  /// Gives the memory of box `from` strides for box `to`, its twin in the other shape. Returns -1,
  /// or the first axis of a group of `from` whose elements are not evenly spaced.
  [[gnu::noinline]] int regroup(const Box& from, const Strided& memory, const Box& to,
                                Strided& result, bool to_child) const {
    result = {memory.data, memory.element, {}, memory.streamed};
    for (Group group : groups()) {
      if (!to_child) group = {group.child_begin, group.child_end, group.begin, group.end};
      Index step = 0;
      Index count = 1;
      for (int axis = group.end - 1; axis >= group.begin; count *= from.extent[axis--]) {
        if (count == 1) step = memory.stride[axis];
        if (from.extent[axis] > 1 && memory.stride[axis] != step * count) return group.begin;
      }
      for (int axis = group.child_end - 1; axis >= group.child_begin; step *= to.extent[axis--]) {
        result.stride[axis] = step;
      }
    }
    return -1;
  }

  const Plan& child_;
  bool staged_;
  std::array<Group, max_rank> groups_;
  std::size_t group_count_ = 0;
};

WEFT_ENGINE Plan& reshape_plan(std::span<const Index> shape, Plan& child, Scratch& scratch) {
  return scratch.make<ReshapePlan>(shape, child);
}

}  // namespace weft::inline WEFT_TARGET::detail
