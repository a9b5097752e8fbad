#pragma once

#include <expr/nodes/reshape.hpp>
#include <tensor/linalg/product_node.hpp>

namespace weft::inline WEFT_TARGET::detail {

/// `shape` with `axis` and the next made into one.
template <class Extents, int R = std::tuple_size_v<Extents> - 1>
Shape<R> merged_shape(const Extents& shape, int axis) {
  Shape<R> merged{};
  for (int i = 0; i < R; ++i)
    merged[i] = i == axis ? shape[i] * shape[i + 1] : shape[i < axis ? i : i + 1];
  return merged;
}

/// Has `groups` write memory in which two of its axes are one. Boxes cover all of that axis.
class UngroupedPlan final : public Plan {
 public:
  UngroupedPlan(std::span<const Index> shape, int axis, Plan& groups)
      : Plan(shape, groups.element(), 0), axis_(axis), groups_(groups) {
    adopt(groups, axis);
  }

  void fill(const Box& box, const Strided& out, Scratch& scratch) const override {
    Strided split = out;
    std::copy(out.stride.begin() + axis_, out.stride.begin() + rank(),
              split.stride.begin() + axis_ + 1);
    split.stride[axis_] *= groups_.shape()[axis_ + 1];
    groups_.fill(grouped(box), split, scratch);
  }

  void ask(const Box& box, Request request) const override { request(groups_, grouped(box)); }

  const char* name() const override { return "groups"; }

 private:
  Box grouped(const Box& box) const {
    Box inner = groups_.whole();
    for (const int axis : Below(rank())) {
      if (axis == axis_) continue;
      inner.offset[axis + (axis > axis_ ? 1 : 0)] = box.offset[axis];
      inner.extent[axis + (axis > axis_ ? 1 : 0)] = box.extent[axis];
    }
    return inner;
  }

  int axis_;
  const Plan& groups_;
};

/// A product whose groups, on `axis`, are laid end to end with the next axis. Unlike a reshape, it
/// lets the product write the destination.
template <class P>
struct Ungrouped {
  using value_type = ValueOf<P>;
  static constexpr int rank = P::rank - 1;

  Shape<rank> shape;
  int axis;
  Children<P> children;

  template <class Other>
  Ungrouped<Other> with(Other other) const {
    return {shape, axis, {std::move(other)}};
  }

  Plan& plan(Scratch& scratch) const {
    Plan& groups = child(*this).plan(scratch);
    if (groups.role() != Plan::Role::stage) return reshape_plan(shape, groups, scratch);
    const Stage& stage = static_cast<Stage&>(groups);
    return scratch.make<Stage>(scratch.make<UngroupedPlan>(shape, axis, stage.body), stage.identity,
                               std::min(stage.divisible, axis));
  }

  Memory<const value_type, rank> lend(Frame& frame) const {
    return reshaped(detail::lend(child(*this), frame), shape, frame);
  }
};

template <class P>
auto ungrouped(Exp<P> groups, int axis) {
  return Exp(Ungrouped<P>{merged_shape(groups.shape(), axis), axis, {std::move(groups).node()}});
}

}  // namespace weft::inline WEFT_TARGET::detail
