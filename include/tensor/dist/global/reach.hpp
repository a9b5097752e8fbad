#pragma once

#include <expr/engine/schedule/stage.hpp>
#include <tensor/dist/global/part_plan.hpp>

// What a plan reads of distributed arrays. Its sources are the views of cut arrays and the stages
// over such that it reads without going through a stage.

namespace weft::inline WEFT_TARGET::detail::global {

inline Stage* as_stage(const Plan& plan) {
  return plan.role() == Plan::Role::stage ? static_cast<Stage*>(const_cast<Plan*>(&plan)) : nullptr;
}

/// The view that `plan` is, or that stands in for it; or null.
inline PartPlan* as_part(const Plan& plan) {
  if (PartPlan* part = PartPlan::of(plan)) return part;
  const bool replaced = plan.role() == Plan::Role::other && plan.family() == Plan::Family::stage;
  return replaced ? as_part(*static_cast<const Stage&>(plan).stand_in) : nullptr;
}

inline void for_each_source(Plan& plan, FunctionRef<void(Plan&)> visit) {
  if (!plan.is_cut()) return;
  if (plan.role() == Plan::Role::stage || PartPlan::of(plan) != nullptr) return visit(plan);
  plan.for_each_child([&](Plan& child, int /*shared*/) { for_each_source(child, visit); });
}

/// Calls `visit` for every view of a cut array in `plan`, under stages too.
inline void for_each_part(Plan& plan, FunctionRef<void(PartPlan&)> visit) {
  for_each_source(plan, [&](Plan& source) {
    Stage* const stage = as_stage(source);
    stage != nullptr ? for_each_part(stage->body, visit) : visit(static_cast<PartPlan&>(source));
  });
}

/// Calls `visit` with each box of a source that `plan` may read to give `box`.
inline void reach(const Plan& plan, const Box& box, Plan::Request visit) {
  if (!plan.is_cut() || box.size() == 0) return;
  if (plan.role() == Plan::Role::stage || PartPlan::of(plan) != nullptr) return visit(plan, box);
  plan.ask(box, [&](const Plan& child, const Box& part) { reach(child, part, visit); });
}

/// Whether each index of `plan` reads only what lies with the same index of `like`.
inline bool lies_with(const Plan& plan, const Partition& like) {
  if (!plan.is_cut()) return true;
  if (const PartPlan* part = PartPlan::of(plan))
    return part->is_plain() && (&part->array == &like || part->array.is_cut_like(like));
  bool all = plan.role() == Plan::Role::other;
  plan.for_each_child([&](const Plan& child, int shared) {
    all = all && (!child.is_cut() || (like.cut >> shared == 0 && lies_with(child, like)));
  });
  return all;
}

/// `reach` for some job: `needs(box, visit)`.
using Needs = FunctionRef<void(const Box&, Plan::Request)>;

/// Who holds what a box of a job reads.
struct Holders {
  /// The host of the middle of the largest box that it reads, or -1 if it reads none.
  int main = -1;
  /// Whether that peer holds all of it.
  bool alone = true;
  bool include_this_peer = false;

  Holders(Needs needs, const Box& box) {
    Index largest = 0;
    needs(box, [&](const Plan& source, const Box& wanted) {
      const PartPlan* part = PartPlan::of(source);
      if (part == nullptr) return;
      int host = part->array.cal->rank();
      if (part->slab_around(wanted) != nullptr) {
        include_this_peer = true;
      } else {
        Box all = part->hull(wanted);
        include_this_peer = include_this_peer || part->array.has_part_of(all);
        alone = alone && part->array.seam_in(all).granted;
        for (const int axis : Below(all.rank)) all.offset[axis] += all.extent[axis] / 2;
        host = part->array.hosts[part->array.cell_at(all)];
      }
      alone &= main < 0 || host == main;
      if (wanted.size() > largest) main = host;
      largest = std::max(largest, wanted.size());
    });
  }
};

/// The source of which a job reads most. The job is divided as that is.
struct Lead {
  const Plan* plan = nullptr;
  /// Its cut axes, and the array that they come from.
  AxisSet cut = 0;
  const Array* array = nullptr;
  /// The smallest box around what the job reads of it.
  Box read{};
  /// The most elements that the job, or any stage in it, reads of one source.
  Index weight = 0;

  explicit operator bool() const { return array != nullptr; }

  /// The axes of the job's `space` that run along one of the lead's `axes`: half of such an axis
  /// needs only about half of that.
  AxisSet followers(Needs needs, const Box& space, AxisSet axes) const {
    AxisSet found = 0;
    for (int axis = 0; axis < space.rank && axes != 0; ++axis) {
      const AxisSet followed = followed_by(needs, space, axis, axes);
      axes &= ~followed;
      if (followed != 0) found |= 1U << axis;
    }
    return found;
  }

 private:
  AxisSet followed_by(Needs needs, const Box& box, int axis, AxisSet axes) const {
    if (box.extent[axis] < 2) return 0;
    const Loan middle = Loan::after_cut(axis, box.offset[axis] + box.extent[axis] / 2);
    const Box halves[] = {middle.before(box), middle.after(box)};
    for (const int i : Below(2)) {
      Box hull;
      bool is_read = false;
      needs(halves[i], [&](const Plan& source, const Box& wanted) {
        if (&source == plan) hull = std::exchange(is_read, true) ? around(hull, wanted) : wanted;
      });
      // In a concat, all of the lead may lie in the other half.
      if (!is_read) return followed_by(needs, halves[1 - i], axis, axes);
      AxisSet halved = 0;
      for (const int own : Below(hull.rank)) {
        if (contains(axes, own) && 4 * hull.extent[own] <= 3 * read.extent[own])
          halved |= 1U << own;
      }
      if (halved != 0) return halved;
    }
    return 0;
  }
};

}  // namespace weft::inline WEFT_TARGET::detail::global
