#pragma once

#include <expr/functions/reductions.hpp>
#include <tensor/storage/factories.hpp>

namespace weft::inline WEFT_TARGET {
namespace detail {

/// The results of reductions that differ only in their reducers.
template <int R, class... Ops, class... Args>
auto reduce_jointly(const std::tuple<Args...>& nodes, const auto&... reductions) {
  const auto& first = std::get<0>(std::tie(reductions...));
  using Results = std::tuple<Tensor<ValueOf<decltype(reductions)>, R>...>;
  if (product(first.source) == 0) return Results(Exp(reductions)...);
  Results results(empty<ValueOf<decltype(reductions)>>(first.shape)...);
  Scratch scratch;
  const auto reducers = std::apply(
      [&](auto&... out) {
        return std::array{PlannedReducer{
            erase_reducer<ValueOf<Args>...>(reductions.op, first.count, scratch),
            element_folds<ValueOf<Args>...>(reductions.op, Loads<Ops, ValueOf<Args>...>(), scratch),
            out.data(), &erased<ValueOf<decltype(reductions)>>}...};
      },
      results);
  const auto plans =
      std::apply([&](const Args&... each) { return plans_of(scratch, each...); }, nodes);
  const Inputs inputs =
      reduced_inputs(first.source, first.axes, (... || Positional<Ops>), plans, scratch);
  // Each reducer writes its own results, so the assignment's destination is a mere shape.
  const MemoryPlan nowhere(first.shape, {position_address(0), &erased_position});
  Schedule schedule(reduce_plan(first.shape, erased_position, reducers, 2 * sizeof...(Ops), inputs,
                                first.axes, {}, scratch),
                    scratch, true);
  schedule.begin();
  schedule.write(nowhere, nowhere.whole());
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
      if constexpr (detail::on_gpu<detail::OwnNode<decltype(first)>>) {
        return std::tuple{eval(first), eval(rest)...};
      } else {
        return detail::reduce_jointly<detail::rank_of<decltype(first)>, Ops...>(
            std::tuple(nodes...), first.node(), rest.node()...);
      }
    };
    // nvcc loses the pack `Ops` in a nested lambda.
    const auto with = [&](const auto& op) { return detail::reduction(op, options...)(nodes...); };
    return std::apply([&](const auto&... op) { return run(with(op)...); }, ops);
  });
}

template <class T = void, ReducerInput E, class... Ops, std::size_t N, class... Options>
auto reduce(E&& e, std::tuple<Ops...> ops, const detail::Braced<N>& axes,
            const Options&... options) {
  return reduce<T>(std::forward<E>(e), std::move(ops), detail::to_shape(axes), options...);
}

}  // namespace weft::inline WEFT_TARGET
