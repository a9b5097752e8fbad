#pragma once

#include <expr/plans/reduce.hpp>
#include <tensor/dist/global/summation.hpp>
#include <tensor/linalg/gemm/plan.hpp>

// The stages that can be computed as a `Summation`. Each writes row-major memory at `results`.

namespace weft::inline WEFT_TARGET::detail::global {

class ReduceSummation final : public Summation {
 public:
  explicit ReduceSummation(const ReducePlan& plan)
      : Summation(Box(plan.inputs().shape()), plan.axes(), plan.work()),
        plan_(plan),
        reducer_(plan.reducers()[0].reducer) {}

  void needs(const Box& box, Plan::Request visit) const override {
    plan_.inputs().ask(box, [&](const Plan& input, const Box& part) { reach(input, part, visit); });
  }

  /// If order matters, blocks must be runs of the row-major order of the summed axes.
  AxisSet divisible(AxisSet cut) const {
    if (reducer_.commutative) return cut;
    int outermost = 0;
    while (!contains(summed, outermost) || space.extent[outermost] == 1) ++outermost;
    return (cut & ~summed) | 1U << outermost;
  }

  std::byte* results = nullptr;

 private:
  Index bytes(Index count) const override {
    Index all = 0;
    for (const ErasedElement* plane : reducer_.planes) all += round_up(count * plane->size, 16);
    return all;
  }

  /// The planes lie one after another, with a stride of 0 on the summed axes.
  std::span<Strided> planes(const Box& box, std::byte* states, Scratch& scratch) const {
    const auto all = scratch.array<Strided>(reducer_.planes.size());
    for (const int i : Below(all.size())) {
      Strided& plane = *new (&all[i]) Strided{states, reducer_.planes[i]};
      Index stride = plane.element->size;
      for (int axis = box.rank - 1; axis >= 0; --axis) {
        if (contains(summed, axis) || box.extent[axis] == 1) continue;
        plane.stride[axis] = std::exchange(stride, stride * box.extent[axis]);
      }
      states += round_up(stride, 16);
    }
    return all;
  }

  void fold(const Box& box, std::byte* states, Scratch& scratch) const override {
    plan_.fold(box, planes(box, states, scratch), scratch);
  }

  /// A fold of two rows of states. They are copied, since a kernel does not work in place.
  void merge(const Box& box, std::byte* left, std::byte* right, Scratch& scratch) const override {
    const Index count = results_in(box), size = bytes(count);
    std::byte* const both = scratch.take(2 * size);
    std::memcpy(both, left, size);
    std::memcpy(both + size, right, size);
    const std::size_t planes = reducer_.planes.size();
    const auto streams = scratch.array<Stream>(2 * planes);
    for (Index i = 0, at = 0; const ErasedElement* plane : reducer_.planes) {
      streams[i] = {left + at, 0, 0, plane->size};
      streams[planes + i++] = {both + at, 0, size, plane->size};
      at += round_up(count * plane->size, 16);
    }
    const Kernel& kernel = reducer_.merge.across;
    kernel.run(kernel.context, streams.data(), {1, 2, count});
  }

  void finish(const Box& box, std::byte* states, Scratch& scratch) const override {
    const Box all = kept(space);
    const Strided out = Strided::dense(results, plan_.element(), all).within(all, kept(box));
    run_elementwise(reducer_.finish, kept(box),
                    joined({&out, 1}, planes(box, states, scratch), scratch), scratch);
  }

  const ReducePlan& plan_;
  const ErasedReducer& reducer_;
};

class ProductSummation final : public Summation {
 public:
  explicit ProductSummation(const ProductPlan& plan)
      : Summation(plan.space_of(plan.whole()),
                  all_axes(plan.space_of(plan.whole()).rank) & ~all_axes(plan.rank()), plan.work()),
        plan_(plan),
        any_plan_(plan) {}

  void needs(const Box& box, Plan::Request visit) const override { reach(plan_, box, visit); }
  static AxisSet divisible(AxisSet cut) { return cut; }

  std::byte* results = nullptr;

 private:
  Index bytes(Index count) const override { return count * plan_.element().size; }

  Box outputs(Box box) const {
    box.rank = plan_.rank();
    return box;
  }
  Strided sums(const Box& box, std::byte* states) const {
    return Strided::dense(states, plan_.element(), outputs(box));
  }

  void fold(const Box& box, std::byte* states, Scratch& scratch) const override {
    any_plan_.fill(box, sums(box, states), scratch);
  }

  void merge(const Box& box, std::byte* left, std::byte* right,
             Scratch& /*scratch*/) const override {
    plan_.add(outputs(box), sums(box, left), sums(box, right));
  }

  void finish(const Box& box, std::byte* states, Scratch& /*scratch*/) const override {
    copy(outputs(box), sums(space, results).within(outputs(space), outputs(box)),
         sums(box, states));
  }

  const ProductPlan& plan_;
  /// Virtual calls spare a program without products from compiling them.
  const Plan& any_plan_;
};

}  // namespace weft::inline WEFT_TARGET::detail::global
