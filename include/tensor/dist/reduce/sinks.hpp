#pragma once

#include <tensor/dist/move/sharded.hpp>
#include <tensor/dist/reduce/reduction.hpp>
#include <tensor/dist/reduce/typed_combiner.hpp>
#include <tensor/dist/transfer/sink.hpp>

#include <functional>
#include <tuple>
#include <utility>

namespace weft {
namespace detail::dist {

/// Member `I` of a tuple; anything else stands for all of its members.
template <std::size_t I, class X>
decltype(auto) nth(X&& x) {
  if constexpr (is_tuple<std::remove_cvref_t<X>>) {
    return std::get<I>(std::forward<X>(x));
  } else {
    return std::forward<X>(x);
  }
}

template <class X>
inline constexpr std::size_t count_in = plane_count<std::remove_cvref_t<X>>;

template <std::size_t I, class Part>
using InputOf = ValueOf<decltype(operand_node(nth<I>(std::declval<Part>())))>;

template <class Input, class Out, class Op>
ReductionJob make_job(Reduction& reduction, const char* name, const Out& out, Op op) {
  Workspace& workspace = reduction.workspace;
  return {
      {tensor_type<Input, Out::rank>, workspace.array<Plan*>(reduction.group().hosted().size())},
      &workspace.hold(CombinerOf<Op, Input, ValueOf<Out>>(std::move(op))),
      Writer(hold_output(out, name, reduction), workspace)};
}

template <bool IsNonblocking, class Outs, class Ops, class Source, std::size_t... I>
void bind_reduction(Reduction& reduction, const char* name, const Outs& outs, const Ops& ops,
                    const Source& source, std::index_sequence<I...> /*jobs*/) {
  const Group& group = reduction.group();
  Workspace& workspace = reduction.workspace;
  using Part = decltype(part_of(source, name, group, 0));
  static_assert(
      count_in<Part> == sizeof...(I) && (!is_tuple<Ops> || count_in<Ops> == sizeof...(I)),
      "weft: a reduction takes one operand, and one reducer or one for all, for each output");
  auto& jobs = workspace.hold(
      std::array{make_job<InputOf<I, Part>>(reduction, name, nth<I>(outs), nth<I>(ops))...});
  for (std::size_t slot = 0; slot < group.hosted().size(); ++slot) {
    Part part = part_of(source, name, group, group.hosted()[slot]);
    ((jobs[I].operand.parts[slot] =
          made_ready(plan_as<InputOf<I, Part>, rank_of<decltype(nth<I>(outs))>>(
                         nth<I>(std::forward<Part>(part)), workspace),
                     workspace, IsNonblocking)),
     ...);
  }
  reduction.bind(jobs);
}

/// Binds a reducer of several inputs, which each part gives as a tuple.
template <bool IsNonblocking, class Out, class Op, class Source, std::size_t... I>
void bind_zipped(Reduction& reduction, const char* name, const Out& out, Op op,
                 const Source& source, std::index_sequence<0, I...> /*inputs*/) {
  const Group& group = reduction.group();
  Workspace& workspace = reduction.workspace;
  using Part = decltype(part_of(source, name, group, 0));
  static constexpr TensorType type{
      "zipped inputs", &record_layout<InputOf<0, Part>, InputOf<I, Part>...>, Out::rank};
  auto& jobs = workspace.hold(std::array{ReductionJob{
      {type, workspace.array<Plan*>(group.hosted().size())},
      &workspace.hold(
          CombinerOf<Op, InputOf<0, Part>, ValueOf<Out>, InputOf<I, Part>...>(std::move(op))),
      Writer(hold_output(out, name, reduction), workspace)}});
  for (std::size_t slot = 0; slot < group.hosted().size(); ++slot) {
    Plan& plan = with_nodes(
        part_of(source, name, group, group.hosted()[slot]), [&]<class... Nodes>(Nodes... nodes) {
          static_assert(largest(Nodes::rank...) == Out::rank,
                        "weft: the operand's rank differs from the output's");
          return std::ref(zipped_plan(name, workspace, workspace.hold(std::move(nodes))...));
        });
    jobs[0].operand.parts[slot] = made_ready(plan, workspace, IsNonblocking);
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
          constexpr std::size_t inputs = count_in<decltype(part_of(source, "", group, 0))>;
          if constexpr (!is_tuple<Outs> && inputs > 1) {
            bind_zipped<is_nonblocking>(reduction, call.name.text, outs, ops, source,
                                        std::make_index_sequence<inputs>());
          } else {
            bind_reduction<is_nonblocking>(reduction, call.name.text, outs, ops, source,
                                           std::make_index_sequence<count_in<Outs>>());
          }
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

}  // namespace weft
