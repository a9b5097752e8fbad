#pragma once

#include <tensor/algorithm/accumulator.hpp>

namespace weft::inline WEFT_TARGET::detail {

/// Folds all of `inputs` into one state, whose planes are at `planes`.
[[gnu::noinline]] inline void fold_to_state(const PlannedReducer& planned, int cost,
                                            const Inputs& inputs, void* const* planes,
                                            Scratch& scratch) {
  const Box all(inputs.shape());
  const ErasedReducer& reducer = planned.reducer;
  ReducePlan plan({}, erased_position, {&planned, 1}, cost, inputs, all_axes(all.rank));
  prepared(plan, scratch);
  const auto states = scratch.array<Strided>(reducer.planes.size());
  for (std::size_t i = 0; i < states.size(); ++i)
    states[i] = {static_cast<std::byte*>(planes[i]), reducer.planes[i]};
  plan.fold(all, states, scratch);
}

/// The state of all the elements of some broadcast nodes, not yet finished.
template <class Op, class... Nodes>
CountedState<SingleStepper<Op, ValueOf<Nodes>...>> counted_state(const Op& op,
                                                                 const Nodes&... nodes) {
  using Steps = SingleStepper<Op, ValueOf<Nodes>...>;
  using Stored = typename Steps::Traits::Stored;
  const auto shape = common_shape(name_of<Op>(), nodes...);
  const Index count = product(shape);
  if (count == 0) return {};
  Scratch scratch;
  Stored state{};
  void* planes[plane_count<Stored>];
  unrolled<plane_count<Stored>>([&]<class I>(I /*plane*/) {
    planes[I::value] = const_cast<PlaneOf<I::value, Stored>*>(&plane<I::value>(state));
  });
  fold_to_state(
      planned_reducer<ValueOf<Nodes>...>(op, Loads<Op, ValueOf<Nodes>...>(), count, scratch),
      cost_of<Op>,
      reduced_inputs(shape, all_axes(std::ssize(shape)), Positional<Op>,
                     plans_of(scratch, nodes...), scratch),
      planes, scratch);
  return {Steps::spread(state), count};
}

template <class Steps>
typename Steps::Result result_of(const Steps& steps, const CountedState<Steps>& all) {
  using Op = std::remove_cvref_t<decltype(*steps.op)>;
  if (all.count > 0) return Steps::first_lane(steps.finish(all.state, all.count));
  if constexpr (HasEmptyResult<Op>) {
    return steps.empty_result();
  } else {
    fail<ShapeError>(name_of<Op>(), ": there are no elements");
  }
}

}  // namespace weft::inline WEFT_TARGET::detail
