#pragma once

#include <expr/engine/loops/driver.hpp>
#include <expr/engine/plan.hpp>

namespace weft::inline WEFT_TARGET::detail {

/// Applies a kernel to each element's successor and itself, `order` times over. Two slices would do
/// for one order, but `n` of them would evaluate the child 2^n times.
class DiffPlan final : public Plan {
 public:
  DiffPlan(std::span<const Index> shape, int axis, const Kernel& kernel, Plan& child)
      : Plan(shape, child.element(), static_cast<double>(child.shape()[axis] - shape[axis])),
        kernel_(kernel),
        child_(child),
        axis_(axis) {
    adopt(child, rank());
  }

  void fill(const Box& box, const Strided& out, Scratch& scratch) const override {
    const Index order = child_.shape()[axis_] - shape()[axis_];
    if (order == 0) return child_.fill(box, out, scratch);
    const Scratch::Scope scope(scratch);
    Box longer = box;
    longer.extent[axis_] += order;
    Strided values = child_.read(longer, scratch);
    const int last = rank() - 1;
    if (values.stride[last] != element().size && out.stride[last] == element().size) {
      // Packed once here, or else once for each of the kernel's operands.
      const Strided packed = scratch.take(element(), longer);
      copy(longer, packed, std::exchange(values, packed));
    }
    Strided buffers[2];
    for (Index i = 0; i < std::min<Index>(order - 1, 2); ++i)
      buffers[i] = scratch.take(element(), longer);
    for (Index step = 0; step < order; ++step) {
      const Strided& result = step == order - 1 ? out : buffers[step % 2];
      Strided operands[] = {result, values, values};
      operands[1].data += values.stride[axis_];
      --longer.extent[axis_];
      run_elementwise(kernel_, longer, operands, scratch);
      values = result;
    }
  }

  void ask(const Box& box, Request request) const override {
    Box longer = box;
    longer.extent[axis_] += child_.shape()[axis_] - shape()[axis_];
    request(child_, longer);
  }

  const char* name() const override { return "diff"; }

 private:
  Kernel kernel_;
  const Plan& child_;
  int axis_;
};

WEFT_ENGINE Plan& diff_plan(std::span<const Index> shape, int axis, const Kernel& kernel,
                            Plan& child, Scratch& scratch) {
  return scratch.make<DiffPlan>(shape, axis, kernel, child);
}

}  // namespace weft::inline WEFT_TARGET::detail
