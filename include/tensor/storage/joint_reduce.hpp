#pragma once

#include <expr/engine/fold/joint_fold.hpp>
#include <expr/functions/reductions.hpp>
#include <tensor/storage/factories.hpp>

namespace weft::inline WEFT_TARGET {
namespace detail {

/// Folds all the members in one pass, and writes the result of each to dense memory.
[[gnu::noinline]] inline void fold_jointly(std::span<const JointFold::Member> members,
                                           std::span<void* const> results,
                                           std::span<const Index> shape,
                                           const ErasedElement& record, const Inputs& inputs,
                                           AxisSet axes, Scratch& scratch) {
  const Index field_bytes = record.size / std::ssize(members);
  const JointFold joint(members, inputs.size(), field_bytes, scratch);
  const Box all(shape);
  MemoryPlan records(shape, scratch.take(record, all));
  const auto cost = static_cast<int>(2 * members.size());
  assign_plans(
      records,
      reduce_plan(shape, record, joint.reducer, joint.kernels, cost, inputs, axes, {}, scratch),
      scratch);
  Strided field = records.memory;
  for (std::size_t i = 0; i < members.size(); ++i, field.data += field_bytes) {
    field.element = members[i].result;
    copy(all, Strided::dense(results[i], *field.element, all), field);
  }
}

template <class... Ts, class Op>
JointFold::Member joint_member(const Op& op, Index count, Scratch& scratch) {
  using Traits = ReducerTraits<Op, Ts...>;
  return {&erase_reducer<Ts...>(op, count, scratch),
          &element_folds<Ts...>(op, Arguments<LoadAs<Ts, Traits::vectorised>...>{}, scratch),
          &erased<typename Traits::Result>};
}

/// The results of reductions that differ only in their reducers.
template <int R, class... Ops, class... Args>
auto reduce_jointly(const std::tuple<Args...>& nodes, const auto&... reductions) {
  const auto& first = std::get<0>(std::tie(reductions...));
  using Results = std::tuple<Tensor<ValueOf<decltype(reductions)>, R>...>;
  if (product(first.source) == 0) return Results(Exp(reductions)...);
  Results results(empty<ValueOf<decltype(reductions)>>(first.shape)...);
  Scratch scratch;
  const auto inputs = scratch.array<Plan*>(sizeof...(Args) + (... || Positional<Ops>));
  PlanCollector collect{scratch, inputs.data()};
  std::apply([&](const Args&... each) { (collect(each), ...); }, nodes);
  if ((... || Positional<Ops>))
    inputs.back() = &reduced_positions(first.source, first.axes, scratch);
  const JointFold::Member members[] = {
      joint_member<ValueOf<Args>...>(reductions.op, first.count, scratch)...};
  const auto data = std::apply(
      [](auto&... each) { return std::array<void*, sizeof...(Ops)>{each.data()...}; }, results);
  constexpr Index record = sizeof...(Ops) * largest(sizeof(ValueOf<decltype(reductions)>)...);
  fold_jointly(members, data, first.shape, erased_of_size<record>, Inputs(first.source, inputs),
               first.axes, scratch);
  return results;
}

}  // namespace detail

/// Folds `e` with several reducers in one pass, at once, and gives a tuple of tensors:
/// `auto [low, high] = reduce(a, std::tuple(op::min, op::max), 0)`.
template <class T = void, ReducerInput E, class... Ops, class... Options>
auto reduce(E&& e, std::tuple<Ops...> ops, const Options&... options) {
  static_assert(std::is_void_v<T>, "weft: several reducers take no result type; cast their input");
  return detail::with_nodes(std::forward<E>(e), [&](const auto&... nodes) {
    const auto run = [&](const auto& first, const auto&... rest) {
      return detail::reduce_jointly<detail::rank_of<decltype(first)>, Ops...>(
          std::tuple(nodes...), first.node(), rest.node()...);
    };
    return std::apply(
        [&](const Ops&... op) { return run(detail::reduction(op, options...)(nodes...)...); }, ops);
  });
}

template <class T = void, ReducerInput E, class... Ops, std::size_t N, class... Options>
auto reduce(E&& e, std::tuple<Ops...> ops, const detail::Braced<N>& axes,
            const Options&... options) {
  return reduce<T>(std::forward<E>(e), std::move(ops), detail::to_shape(axes), options...);
}

}  // namespace weft::inline WEFT_TARGET
