#pragma once

#include <expr/functions/elementwise/arithmetic.hpp>
#include <expr/functions/elementwise/comparison.hpp>

namespace weft {
namespace detail {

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

  const char* name() const override { return "diff"; }

 private:
  Kernel kernel_;
  const Plan& child_;
  int axis_;
};

template <class Child>
struct Diff {
  using value_type = ValueOf<Child>;
  static constexpr int rank = Child::rank;

  Shape<rank> shape;
  int axis;
  Child child;

  Plan& plan(Scratch& scratch) const {
    const auto& formula = scratch.make<decltype(difference())>(difference());
    return scratch.make<DiffPlan>(shape, axis, map_kernel<value_type>(formula),
                                  child.plan(scratch));
  }

 private:
  static auto difference() {
    const View<const value_type, 0> operand(Memory<const value_type, 0>{});
    if constexpr (std::same_as<value_type, bool>) {
      return (operand != operand).node().formula();  // NOLINT(misc-redundant-expression)
    } else {
      return (operand - operand).node().formula();  // NOLINT(misc-redundant-expression)
    }
  }
};

}  // namespace detail

/// The differences of neighbours on an axis, taken `order` times. Bools give whether they differ.
template <Expression E>
auto diff(E&& e, detail::Integral order = 1, detail::Integral axis = -1) {
  static_assert(detail::rank_of<E> > 0, "weft: diff needs at least one axis");
  if (order.value < 0) detail::fail<Error>("diff: the order ", order.value, " is negative");
  const int along = detail::wrap_axis("diff", axis.value, detail::rank_of<E>);
  auto shape = e.shape();
  shape[along] -= std::min(order.value, shape[along]);
  auto child = detail::operand_node(std::forward<E>(e));
  return Exp(detail::Diff<decltype(child)>{shape, along, std::move(child)});
}

}  // namespace weft
