#pragma once

#include <tensor/dist/global/array.hpp>

namespace weft::inline WEFT_TARGET::detail::global {

/// A strided view of a cut array. It gives the elements that are on this peer or have been fetched.
///
/// Its one child is the same view of the imaginary memory of `Array::address`. That is never read,
/// but lets the engine's own rule find the hazards.
class PartPlan final : public Plan {
 public:
  enum class Mode {
    /// Only a distributed statement knows how to fetch what is missing.
    refuses,
    /// It lends whatever it can, as it lies.
    quick,
    /// Its answers do not depend on who holds what, since the order of a sum follows them.
    steady,
  };

  /// Elements of another peer. `box` is in the view's indices.
  struct Piece {
    Box box;
    Strided memory;
    const Piece* next;
  };

  /// Index `i` of the view is `first[a] + steps[a * rank() ...] · i` on axis `a` of the array.
  PartPlan(std::span<const Index> shape, const Array& of, const Index* first, const Index* steps)
      : Plan(shape, *of.element, 0),
        array(of),
        first_(first),
        steps_(steps),
        image(shape, Strided{nullptr, of.element, {}, true}) {
    place(image.memory, of.image, of.whole, nullptr);
    adopt(image, rank());
    mark_as(Family::part);
  }

  static PartPlan* of(const Plan& plan) {
    return plan.family() == Family::part ? static_cast<PartPlan*>(const_cast<Plan*>(&plan))
                                         : nullptr;
  }

  /// The smallest box of the array around `box`.
  Box hull(const Box& box) const {
    Box all;
    all.rank = array.whole.rank;
    for (const int own : Below(all.rank))
      std::tie(all.offset[own], all.extent[own]) = hull_on(own, box);
    return all;
  }

  /// The slab of this peer that has all of `box`, or null.
  const Slab* slab_around(const Box& box) const {
    for (const Slab& slab : array.slabs) {
      bool inside = true;
      for (AxisSet rest = array.cut; inside && rest != 0; rest &= rest - 1) {
        const int own = std::countr_zero(rest);
        const auto [low, extent] = hull_on(own, box);
        inside = low >= slab.box.offset[own] && low + extent <= slab.box.end(own);
      }
      if (inside) return &slab;
    }
    return nullptr;
  }

  /// The memory of `box`, given that of `held`, a box of the array.
  Strided view(const Strided& memory, const Box& held, const Box& box) const {
    Strided seen{nullptr, memory.element, {}, memory.streamed && image.memory.streamed};
    place(seen, memory, held, &box);
    return seen;
  }

  /// Granted if `box`, whose hull is `all`, lies in one cell; else a cut that leads there.
  Loan seam_in(const Box& box, const Box& all) const {
    const Loan seam = array.seam_in(all);
    if (seam.granted) return seam;
    const int axis = mover_of(seam.axis, box);
    const Index by = step(seam.axis, axis), extent = box.extent[axis];
    const Index count = ceil_div(
        by > 0 ? seam.at - all.offset[seam.axis] : all.end(seam.axis) - seam.at, magnitude(by));
    return Loan::after_cut(axis, box.offset[axis] + (count < extent ? count : extent / 2),
                           seam.parts);
  }

  /// Its axes that run along the cut axes of the array.
  AxisSet cut() const {
    AxisSet axes = 0;
    for (const int own : Below(array.whole.rank)) {
      if (const int axis = contains(array.cut, own) ? mover_of(own, whole()) : -1; axis >= 0)
        axes |= 1U << axis;
    }
    return axes;
  }

  /// Whether it is the array itself.
  bool is_plain() const {
    bool plain = std::ranges::equal(shape(), array.whole.shape());
    for (int own = 0; plain && own < rank(); ++own) {
      for (const int axis : Below(rank())) plain &= step(own, axis) == (own == axis ? 1 : 0);
    }
    return plain;
  }

  Loan lends(const Box& box) const override {
    return mode == Mode::steady ? Loan::whole() : find(box, nullptr);
  }

  Strided read(const Box& box, Scratch& scratch) const override {
    const bool lies_well = mode == Mode::quick || (mode == Mode::steady && keeps_strides(box));
    if (const Slab* slab = lies_well ? slab_around(box) : nullptr)
      return view(slab->memory, slab->box, box);
    Strided found;
    const bool lent = find(box, &found).granted;
    if (mode != Mode::steady) return lent ? found : Plan::read(box, scratch);
    Strided memory = steady_layout(box);
    bool same = lent;
    for (const int axis : Below(rank()))
      same &= box.extent[axis] == 1 || found.stride[axis] == memory.stride[axis];
    if (same) return {found.data, found.element, memory.stride, found.streamed};
    const auto [low, high] = span_of(box, memory);
    memory.data = scratch.take(high - low) - low;
    fill(box, memory, scratch);
    return memory;
  }

  void fill(const Box& box, const Strided& out, Scratch& scratch) const override {
    Strided found;
    const Loan loan = find(box, &found);
    if (loan.granted) return copy(box, out, found);
    fill(loan.before(box), out, scratch);
    fill(loan.after(box), out.within(box, loan.after(box)), scratch);
  }

  const char* name() const override { return "part"; }

  const Array& array;
  Mode mode = Mode::refuses;
  const Piece* fetched = nullptr;

 private:
  Index step(int own, int axis) const { return steps_[own * rank() + axis]; }

  /// The offset and the extent of the hull on one axis of the array.
  std::pair<Index, Index> hull_on(int own, const Box& box) const {
    Index low = first_[own], extent = 1;
    for (const int axis : Below(rank())) {
      const Index by = step(own, axis);
      low += by * (by > 0 ? box.offset[axis] : box.end(axis) - 1);
      extent += magnitude(by) * (box.extent[axis] - 1);
    }
    return {low, extent};
  }

  /// `view`, in place. Without a box it is that of the whole view.
  void place(Strided& seen, const Strided& memory, const Box& held, const Box* box) const {
    Index bytes = 0;
    for (const int own : Below(held.rank))
      bytes += (first_[own] - held.offset[own]) * memory.stride[own];
    for (const int axis : Below(rank())) {
      Index stride = 0;
      for (const int own : Below(held.rank)) stride += step(own, axis) * memory.stride[own];
      seen.stride[axis] = stride;
      if (box != nullptr) bytes += box->offset[axis] * stride;
    }
    seen.data = moved_by(memory.data, bytes);
  }

  /// The axis on which `box` goes furthest along an axis of the array, or -1.
  int mover_of(int own, const Box& box) const {
    int best = -1;
    const auto distance = [&](int axis) {
      return magnitude(step(own, axis)) * (box.extent[axis] - 1);
    };
    for (const int axis : Below(rank())) {
      if (step(own, axis) != 0 && (best < 0 || distance(axis) > distance(best))) best = axis;
    }
    return best;
  }

  /// Granted, with its memory in `found`, if `box` lies in one slab or piece; else a cut.
  Loan find(const Box& box, Strided* found) const {
    if (mode == Mode::refuses) {
      fail<Error>(
          "this function does not take a distributed array; assign that to a Tensor first, "
          "if it fits on every peer");
    }
    if (const Slab* slab = slab_around(box)) {
      if (found != nullptr) *found = view(slab->memory, slab->box, box);
      return Loan::whole();
    }
    const Piece* nearest = nullptr;
    for (const Piece* piece = fetched; piece != nullptr; piece = piece->next) {
      if (meet(piece->box, box)) nearest = piece;
      if (!holds(piece->box, box)) continue;
      if (found != nullptr) *found = piece->memory.within(piece->box, box);
      return Loan::whole();
    }
    if (const Loan seam = seam_in(box, hull(box)); seam.has_cut()) return seam;
    for (int axis = 0; nearest != nullptr && axis < rank(); ++axis) {
      for (const Index at : {nearest->box.offset[axis], nearest->box.end(axis)}) {
        if (at > box.offset[axis] && at < box.end(axis)) return Loan::after_cut(axis, at);
      }
    }
    fail<Error>("a plan read elements of a distributed array that it had not asked for");
  }

  /// The first byte of `box` and the one after its last, counted from its first element.
  std::pair<Index, Index> span_of(const Box& box, const Strided& memory) const {
    std::pair<Index, Index> ends(0, element().size);
    for (const int axis : Below(rank())) {
      const Index far = (box.extent[axis] - 1) * memory.stride[axis];
      (far < 0 ? ends.first : ends.second) += far;
    }
    return ends;
  }

  /// Slabs of whole rows have the strides of the whole array. A steady view keeps those, if they
  /// would waste little room in a copy of `box`.
  bool keeps_strides(const Box& box) const {
    const auto [low, high] = span_of(box, image.memory);
    const Index room = std::max(2 * box.size(), 2 * tuning::most_block_elements) * element().size;
    return array.cut == 1 && high - low <= room;
  }

  /// Strides that depend on the view and the box alone: those, or else dense ones in the same
  /// order.
  Strided steady_layout(const Box& box) const {
    Strided memory{nullptr, &element(), image.memory.stride};
    if (keeps_strides(box)) return memory;
    const auto order = [&](int axis) {
      return std::pair(magnitude(image.memory.stride[axis]), -axis);
    };
    for (const int axis : Below(rank())) {
      memory.stride[axis] = order(axis).first == 0 ? 0 : element().size;
      for (const int other : Below(rank())) {
        if (order(other).first != 0 && order(other) < order(axis))
          memory.stride[axis] *= box.extent[other];
      }
    }
    return memory;
  }

  const Index *first_, *steps_;

 public:
  /// Where it lies in the imaginary memory.
  MemoryPlan image;
};

/// The plan of a strided view of `array`, as for `PartPlan`. An array that is not cut is memory.
inline Plan& view_plan(std::span<const Index> shape, const Array& array, const Index* first,
                       const Index* steps, Scratch& scratch) {
  auto& part = scratch.make<PartPlan>(shape, array, first, steps);
  if (array.cut != 0) return part;
  return scratch.make<MemoryPlan>(
      shape, array.slabs.empty() ? part.image.memory
                                 : part.view(array.slabs[0].memory, array.whole, part.whole()));
}

/// The plan of a box of `array`. The box must outlive it.
inline Plan& box_plan(const Array& array, const Box& box, Scratch& scratch) {
  const auto steps = scratch.array<Index>(static_cast<std::size_t>(box.rank) * box.rank);
  for (const int i : Below(steps.size())) steps[i] = i % (box.rank + 1) == 0 ? 1 : 0;
  return view_plan(box.shape(), array, box.offset.data(), steps.data(), scratch);
}

inline Plan& array_plan(const Array& array, Scratch& scratch) {
  return box_plan(array, array.whole, scratch);
}

}  // namespace weft::inline WEFT_TARGET::detail::global
