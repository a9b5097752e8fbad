#pragma once

#include <tensor/dist/move/sharded.hpp>
#include <tensor/dist/reduce/reduction.hpp>
#include <tensor/dist/reduce/typed_combiner.hpp>
#include <tensor/dist/transfer/sink.hpp>

#include <tuple>
#include <utility>

namespace weft::inline WEFT_TARGET {
namespace detail::dist {

template <class X>
inline constexpr std::size_t count_in = plane_count<std::remove_cvref_t<X>>;

/// The inputs of result `I`: member `I` of a part's tuple, or all of it if there is one result.
template <std::size_t I, class Outs, class Part>
decltype(auto) inputs_of(Part&& part) {
  if constexpr (!is_tuple<Outs> && count_in < Part >> 1) {
    return std::forward<Part>(part);
  } else {
    return nth<I>(std::forward<Part>(part));
  }
}

template <class Inputs, std::size_t K>
using InputType = ValueOf<decltype(operand_node(nth<K>(std::declval<Inputs>())))>;

template <class Inputs, class Out, class Op, std::size_t... K>
ReductionJob make_job(Reduction& reduction, const Out& out, Op op,
                      std::index_sequence<0, K...> /*inputs*/) {
  using T = InputType<Inputs, 0>;
  Workspace& workspace = reduction.workspace;
  return {{tensor_type<T, Out::rank>,
           workspace.array<Plan*>(reduction.group().hosted().size() * count_in<Inputs>)},
          &workspace.hold(CombinerOf<Op, T, ValueOf<Out>, InputType<Inputs, K>...>(std::move(op))),
          Writer(hold_output(out, reduction), workspace)};
}

/// Sets the plans of one slot. Several inputs are broadcast together.
template <int Rank, bool IsNonblocking, class Inputs>
void plan_inputs(Reduction& reduction, ReductionJob& job, std::size_t slot, Inputs&& inputs) {
  Workspace& workspace = reduction.workspace;
  Plan** plans = &job.operand.plans[slot * count_in<Inputs>];
  if constexpr (count_in<Inputs> == 1) {
    *plans =
        made_ready(plan_as<InputType<Inputs, 0>, Rank>(std::forward<Inputs>(inputs), workspace),
                   reduction, IsNonblocking);
  } else {
    with_nodes(inputs, [&]<class... Nodes>(Nodes... nodes) {
      static_assert(largest(Nodes::rank...) == Rank,
                    "weft: the operand's rank differs from the output's");
      const auto& shape = workspace.hold(common_shape(reduction.name(), nodes...));
      for (Plan* plan : plans_of(workspace, workspace.hold(std::move(nodes))...))
        *plans++ = made_ready(broadcast_plan(*plan, shape, workspace), reduction, IsNonblocking);
    });
  }
}

template <bool IsNonblocking, class Outs, class Ops, class Source, std::size_t... I>
void bind_reduction(Reduction& reduction, const Outs& outs, const Ops& ops, const Source& source,
                    std::index_sequence<I...> /*jobs*/) {
  using Part = decltype(part_of(source, reduction, 0));
  static_assert(
      (!is_tuple<Outs> || count_in<Part> == sizeof...(I)) &&
          (!is_tuple<Ops> || count_in<Ops> == sizeof...(I)),
      "weft: a reduction takes one operand, and one reducer or one for all, for each output");
  const auto job = [&]<std::size_t J>(std::integral_constant<std::size_t, J>) {
    using Inputs = decltype(inputs_of<J, Outs>(std::declval<Part>()));
    return make_job<Inputs>(reduction, nth<J>(outs), nth<J>(ops),
                            std::make_index_sequence<count_in<Inputs>>());
  };
  auto& jobs =
      reduction.workspace.hold(std::array{job(std::integral_constant<std::size_t, I>())...});
  for (std::size_t slot = 0; slot < reduction.group().hosted().size(); ++slot) {
    Part part = part_of(source, reduction, slot);
    (plan_inputs<rank_of<decltype(nth<I>(outs))>, IsNonblocking>(
         reduction, jobs[I], slot, inputs_of<I, Outs>(std::forward<Part>(part))),
     ...);
  }
  reduction.bind(jobs);
}

template <class... Options, class On, class Outs, class Ops>
auto reduction_sink(On& on, Call call, Outs outs, Ops ops) {
  call.unordered = has_option<Unordered, Options...>;
  return Sink([group = Group(on), call, outs = std::move(outs),
               ops = std::move(ops)]<class Source>(const Source& source) {
    constexpr bool is_nonblocking = has_option<Nonblocking, Options...>;
    const auto bind = [&](Reduction& reduction) {
      if constexpr (check_source<On, Source>()) {
        reduction.attempt([&] {
          bind_reduction<is_nonblocking>(reduction, outs, ops, source,
                                         std::make_index_sequence<count_in<Outs>>());
        });
      }
    };
    return run_job<Reduction, is_nonblocking>(bind, group, call);
  });
}

template <class Out>
auto outputs_for(Out&& out) {
  if constexpr (is_tuple<std::remove_cvref_t<Out>>) {
    return std::apply(
        []<class... Each>(Each&&... each) {
          return std::tuple(output_for(std::forward<Each>(each))...);
        },
        std::forward<Out>(out));
  } else {
    return output_for(std::forward<Out>(out));
  }
}

}  // namespace detail::dist

/// A sink that reduces the operands of all parts, element by element, into `out` on every peer.
/// They meet in one binary tree over their ids, so the bits do not depend on who hosts them.
/// `out`, `reducer` and the operand may be tuples, for several results in one exchange.
/// With one `out`, a tuple is the inputs of one reducer.
template <Participants On, class Out, class Reducer, detail::dist::ReductionOption... Options>
auto all_reduce(On& on, Out&& out, Reducer reducer, Options... /*options*/) {
  return detail::dist::reduction_sink<Options...>(
      on, {"all_reduce"}, detail::dist::outputs_for(std::forward<Out>(out)), std::move(reducer));
}

/// Like `all_reduce`, but only the peer of `root` writes its `out`.
template <Participants On, class Out, class Reducer, detail::dist::ReductionOption... Options>
auto reduce_to(On& on, int root, Out&& out, Reducer reducer, Options... /*options*/) {
  return detail::dist::reduction_sink<Options...>(on, {"reduce_to", root},
                                                  detail::dist::outputs_for(std::forward<Out>(out)),
                                                  std::move(reducer));
}

/// Like `all_reduce`, but each part gets only its `block_of` the result along `Axis`.
template <int Axis, Participants On, class Out, class Reducer,
          detail::dist::ReductionOption... Options>
auto reduce_scatter(On& on, Out&& out, Reducer reducer, Options... /*options*/) {
  auto output = detail::dist::block_output_for<On>(std::forward<Out>(out));
  constexpr int axis = detail::dist::checked_axis<Axis, decltype(output)::rank>();
  return detail::dist::reduction_sink<Options...>(on, {"reduce_scatter", {}, axis},
                                                  std::move(output), std::move(reducer));
}

}  // namespace weft::inline WEFT_TARGET
