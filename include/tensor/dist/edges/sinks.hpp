#pragma once

#include <tensor/dist/edges/halo_exchange.hpp>
#include <tensor/dist/move/sharded.hpp>
#include <tensor/dist/reduce/typed_combiner.hpp>
#include <tensor/dist/transfer/sink.hpp>

#include <concepts>
#include <span>
#include <utility>

namespace weft::inline WEFT_TARGET {
namespace detail::dist {

/// `edges` lie in the cage's graph.
template <bool IsNonblocking>
auto sending_sink(const Cage& cage, std::span<const Edge> edges) {
  return Sink([cage, edges]<class Source>(const Source& source) {
    using T = ValueOf<decltype(operand_node(source))>;
    constexpr int rank = part_rank<Source>;
    send_along(cage, edges, tensor_type<T, rank>,
               [&](Workspace& workspace) -> Plan& { return plan_as<T, rank>(source, workspace); });
    if constexpr (IsNonblocking) return Event();
  });
}

template <bool IsNonblocking, class Out>
auto collect_along(const char* operation, const Cage& cage, std::span<const Edge> edges, int axis,
                   Out out) {
  const auto bind = [&](EdgeReception& job) {
    job.bind(edges, job.workspace.hold(std::move(out)), axis);
  };
  return run_job<EdgeReception, IsNonblocking>(bind, operation, cage,
                                               tensor_type<ValueOf<Out>, Out::rank>);
}

inline std::span<const Edge> edges_into(const char* operation, const Cage& cage, Vertex v) {
  cage.slot(operation, v);
  if (cage.in_edges(v).empty()) fail<ShapeError>(operation, ": vertex ", v, " has no in-edges");
  return cage.in_edges(v);
}

}  // namespace detail::dist

/// A sink that sends its operand along `edge`, whose source this peer hosts. It never waits, so its
/// event is done at once. If evaluating the operand throws, so does the matching receive.
template <std::same_as<Nonblocking>... Options>
auto send(const Cage& cage, const Edge& edge, Options... /*options*/) {
  detail::dist::check_edge("send", cage, edge, &Edge::source);
  return detail::dist::sending_sink<(sizeof...(Options) > 0)>(
      cage, cage.graph().edges().subspan(edge.id, 1));
}

/// Like `send`, along every out-edge of `v`. The operand is evaluated once.
template <std::same_as<Nonblocking>... Options>
auto spread(const Cage& cage, Vertex v, Options... /*options*/) {
  cage.slot("spread", v);
  return detail::dist::sending_sink<(sizeof...(Options) > 0)>(cage, cage.out_edges(v));
}

/// Takes the oldest message of `edge`, whose target this peer hosts. It must have the element type
/// and rank of `out`; if not, it is dropped with an error.
template <class Out, std::same_as<Nonblocking>... Options>
auto receive(const Cage& cage, const Edge& edge, Out&& out, Options... /*options*/) {
  detail::dist::check_edge("receive", cage, edge, &Edge::target);
  return detail::dist::collect_along<(sizeof...(Options) > 0)>(
      "receive", cage, {&edge, 1}, 0, detail::dist::output_for(std::forward<Out>(out)));
}

/// Receives from whichever in-edge of `v` has a message, and returns that edge.
template <class Out>
Edge receive_any(const Cage& cage, Vertex v, Out&& out) {
  const Edge edge = detail::dist::await_any_edge(cage, v);
  receive(cage, edge, std::forward<Out>(out));
  return edge;
}

/// Takes a message from each in-edge of `v`, and joins them along `Axis` in the order of the edges.
template <int Axis, class Out, std::same_as<Nonblocking>... Options>
auto collect(const Cage& cage, Vertex v, Out&& out, Options... /*options*/) {
  auto output = detail::dist::output_for(std::forward<Out>(out));
  constexpr int axis = detail::dist::checked_axis<Axis, decltype(output)::rank>();
  return detail::dist::collect_along<(sizeof...(Options) > 0)>(
      "collect", cage, detail::dist::edges_into("collect", cage, v), axis, std::move(output));
}

/// Takes a message from each in-edge of `v`, and reduces them over a binary tree in the order of
/// the edges. They have the element type of `out`, unless `Sent` names another.
template <class Sent = void, class Out, class Reducer, std::same_as<Nonblocking>... Options>
auto fold(const Cage& cage, Vertex v, Out&& out, Reducer reducer, Options... /*options*/) {
  namespace dist = detail::dist;
  auto output = dist::output_for(std::forward<Out>(out));
  using Result = detail::ValueOf<decltype(output)>;
  using T = std::conditional_t<std::is_void_v<Sent>, Result, Sent>;
  const auto bind = [&](dist::EdgeReception& job) {
    job.bind(dist::edges_into("fold", cage, v), job.workspace.hold(std::move(output)), 0,
             &job.workspace.hold(dist::CombinerOf<Reducer, T, Result>(std::move(reducer))));
  };
  return dist::run_job<dist::EdgeReception, (sizeof...(Options) > 0)>(
      bind, "fold", cage, dist::tensor_type<T, decltype(output)::rank>);
}

/// On a `pattern::grid`, fills the outer `width` cells on the grid's axes of each tile with the
/// cells just inside its neighbours' own halos. Corners need `diagonals`; a side with no neighbour
/// is left alone. Every peer that hosts a vertex calls it, and waits for its neighbours only.
template <class T, int R, std::same_as<Nonblocking>... Options>
auto exchange_halos(const Cage& cage, Sharded<T, R>& tiles, Index width = 1,
                    Options... /*options*/) {
  namespace dist = detail::dist;
  dist::check_same_cage("exchange_halos", tiles.cage(), cage);
  const auto bind = [&](dist::HaloExchange& job) {
    for (Tensor<T, R>& tile : tiles.parts()) job.add(dist::plan_in_place(tile, job.workspace));
  };
  return dist::run_job<dist::HaloExchange, (sizeof...(Options) > 0)>(
      bind, cage, dist::tensor_type<T, R>, width);
}

}  // namespace weft::inline WEFT_TARGET
