#pragma once

#include <expr/nodes/reduce.hpp>
#include <expr/plans/scan_kernel.hpp>

namespace weft::detail {

[[gnu::noinline]] inline Plan& scan_plan(std::span<const Index> shape, const ErasedElement& element,
                                         const ScanKernels& kernels, int cost,
                                         std::span<const Index> source, std::span<Plan*> inputs,
                                         const ScanOrder& order, const Identity& identity,
                                         Scratch& scratch) {
  for (Plan*& input : inputs) input = &broadcast_plan(*input, source, scratch);
  auto& plan = scratch.make<ScanPlan>(shape, element, kernels, cost, inputs, order);
  return scratch.make<Stage>(plan, identity, order.axis);
}

/// The running results of `Op` along one axis of its broadcast inputs. If `Shifted`, the first is
/// the result for no elements.
template <bool Shifted, class Op, class... Args>
struct Scan {
  using Steps = SingleStepper<Op, ValueOf<Args>...>;
  using value_type = typename Steps::Result;
  static constexpr int rank = largest(Args::rank...);
  static_assert(Element<value_type>, "weft: a reducer's finish must return a number");

  Shape<rank> shape, source;
  ScanOrder order;
  Op op;
  Tuple<Args...> children;
  Identity identity{};

  template <class... Others>
  Scan<Shifted, Op, Others...> with(Others... others) const {
    return {shape, source, order, op, {{std::move(others)}...}, identity};
  }

  Plan& plan(Scratch& scratch) const {
    ScanOrder own = order;
    if constexpr (Shifted) {
      own.initial = &scratch.make<value_type>(Steps{Callable<Op>(op)}.empty_result());
    }
    const auto inputs = child_plans(*this, scratch);
    return scan_plan(shape, erased<value_type>, scan_kernels<ValueOf<Args>...>(op), 2 * cost_of<Op>,
                     source, inputs, own, identity, scratch);
  }
};

}  // namespace weft::detail
