#pragma once

#include <expr/nodes/cache.hpp>
#include <expr/nodes/concat.hpp>
#include <expr/nodes/diff.hpp>
#include <expr/nodes/pad.hpp>
#include <expr/nodes/scan.hpp>
#include <tensor/gpu/kernels/routes.hpp>
#include <tensor/gpu/statement.hpp>

// The reader of each kind of node: an overload of `reader_of(node, site)`. A node that has an
// overload of `compute(memory, node, statement)` instead is a stage, which is launched first.

namespace weft::inline WEFT_TARGET::detail::device {

/// Whether a node needs the host's memory. Indices alone do not count: they are uploaded.
template <class N>
constexpr bool reads_host();

template <class Each, class... Nodes>
constexpr bool any_reads_host(const IndexedChildren<Each, Nodes...>* /*nodes*/) {
  return (... || reads_host<Nodes>());
}

template <class N>
constexpr bool any_reads_host(const SharedList<N>* /*nodes*/) {
  return reads_host<N>();
}

template <class N>
constexpr bool reads_host() {
  if constexpr (requires(const N& node) { node.indices(); }) {
    using Indices = std::remove_cvref_t<decltype(std::declval<N>().indices())>;
    return reads_host<std::remove_cvref_t<decltype(std::declval<N>().table())>>() ||
           (on_gpu<Indices> && reads_host<Indices>());
  } else if constexpr (Branch<N>) {
    return any_reads_host(static_cast<const decltype(N::children)*>(nullptr));
  } else {
    return !GpuLeaf<N> && !is_scalar<N> && !is_positions<N>;
  }
}

template <class N>
concept Computable = requires(const GpuMemory<ValueOf<N>, N::rank>& out, const N& node,
                              Statement& statement) {
  compute(out, node, statement);
};

/// The reader of a stage. Results of reductions are too few to set the size of groups.
template <class N>
auto staged(const N& node, Statement& statement) {
  using Reader = MemoryReader<ValueOf<N>, N::rank, Summary<N> ? 1 : sizeof(ValueOf<N>)>;
  return Reader::of(statement.stage(node, [&](const auto& out) { compute(out, node, statement); }));
}

template <class N, int Lead>
auto reader(const N& node, const Site<Lead>& site) {
  if constexpr (requires { reader_of(node, site); }) {
    return reader_of(node, site);
  } else if constexpr (Computable<N>) {
    return staged(node, site.statement);
  } else {
    static_assert(never<N>, "weft: this kind of expression has no GPU kernel");
    return MemoryReader<ValueOf<N>, N::rank>{};
  }
}

template <class N, int Lead = -1>
using ReaderOf = decltype(reader(std::declval<const N&>(), std::declval<const Site<Lead>&>()));

/// The readers of some nodes, side by side in a loop of rank `R`.
template <int R, int Lead, int... I, class... Nodes>
auto operands(const IndexedChildren<Ints<I...>, Nodes...>& nodes, const Site<Lead>& site) {
  // Braces go from left to right, as `compute_terms` does.
  return Operands<R, ReaderOf<Nodes, (Nodes::rank == R ? Lead : -1)>...>{
      {{reader(member<I>(nodes), site.template operand<Nodes::rank == R>())}...}};
}

template <class T, int R, int Lead>
auto reader_of(const GpuMemory<T, R>& node, const Site<Lead>& site) {
  node.use(false);
  auto made = MemoryReader<std::remove_const_t<T>, R>::of(node);
  if (site.launch.note_read(node.region(), site.in_step)) made.run = 0;
  return made;
}

template <class T, int Lead>
auto reader_of(const Scalar<T>& node, const Site<Lead>& /*site*/) {
  return ConstantReader<T>{node.value};
}

template <int R, int Lead>
auto reader_of(const Positions<R>& node, const Site<Lead>& /*site*/) {
  return PositionReader<R>{Steps<R>::of(node.shape, node.strides), node.first};
}

template <class T, int R, class F, bool OnBatches, class... Readers>
auto map_reader(const F& f, const Operands<R, Readers...>& all) {
  return MapReader<T, R, F, OnBatches, Readers...>{all, f};
}

template <class T, int R, class F, class... Args, int Lead>
auto reader_of(const Map<T, R, F, Args...>& node, const Site<Lead>& site) {
  return map_reader<T, R, F, true>(node.f, operands<R>(node.children, site));
}

template <class T, int R, class F, class... Args, int Lead>
auto reader_of(const ElementMap<T, R, F, Args...>& node, const Site<Lead>& site) {
  if constexpr (std::same_as<F, ResolveIndex>) {
    const IndexChecker checker{node.f.along, node.f.stride, current_queue()->fault()};
    return map_reader<T, R, IndexChecker, false>(checker, operands<R>(node.children, site));
  } else {
    return map_reader<T, R, F, false>(node.f, operands<R>(node.children, site));
  }
}

template <class N, class Route>
auto routed(const N& node, const Route& route) {
  return RouteReader<ValueOf<N>, N::rank, Route>{node.shape, route};
}

template <class Child, int R, int Lead>
auto reader_of(const Restride<Child, R>& node, const Site<Lead>& site) {
  return routed(node, RestrideRoute<R, ReaderOf<Child>>{reader(child(node), site.routed()),
                                                        node.axes, node.first});
}

template <class Child, int R, int Lead>
auto reader_of(const Reshape<Child, R>& node, const Site<Lead>& site) {
  const auto own = reader(child(node), site.routed());
  const auto& shape = child(node).shape;
  return routed(node, ReshapeRoute<R, ReaderOf<Child>>{
                          own, dense_strides(node.shape),
                          Space<Child::rank>::of(flattened(shape, own.flat_axes(shape)))});
}

template <class Child, int Lead>
auto reader_of(const Pad<Child>& node, const Site<Lead>& site) {
  const auto& extents = child(node).shape;
  int unpadded = Child::rank;
  while (unpadded > 0 && node.before.data()[unpadded - 1] == 0 &&
         node.shape.data()[unpadded - 1] == extents.data()[unpadded - 1]) {
    --unpadded;
  }
  return routed(node, PadRoute<Child::rank, ReaderOf<Child>>{reader(child(node), site.routed()),
                                                             extents,
                                                             node.before,
                                                             node.mode,
                                                             {node.value},
                                                             unpadded});
}

template <class T, int R, class... Pieces, int Lead>
auto reader_of(const Concat<T, R, Pieces...>& node, const Site<Lead>& site) {
  ConcatRoute<R, ReaderOf<Pieces>...> route{
      operands<R>(node.children, site.routed()).readers, node.axis, {}};
  Index* seam = route.seams.data();
  for_each_child(node, [&](const auto& piece) {
    seam[1] = seam[0] + piece.shape[node.axis];
    ++seam;
  });
  return routed(node, route);
}

template <class Piece, int Lead>
auto reader_of(const ConcatList<Piece>& node, const Site<Lead>& site) {
  std::vector<ReaderOf<Piece>> pieces;
  std::vector<Index> seams{0};
  int flat = Piece::rank - 1 - node.axis;
  for_each_child(node, [&](const Piece& piece) {
    pieces.push_back(reader(piece, site.routed()));
    seams.push_back(seams.back() + piece.shape[node.axis]);
    flat = std::min(flat, pieces.back().flat_axes(piece.shape));
  });
  const Index size = std::ssize(pieces);
  return routed(node, ListRoute<Piece::rank, ReaderOf<Piece>>{
                          site.statement.upload(pieces.data(), size),
                          site.statement.upload(seams.data(), size + 1), size, node.axis, flat});
}

template <class Indices>
auto index_reader(const Indices& indices, const Site<-1>& site) {
  if constexpr (reads_host<Indices>()) {
    const auto listed = evaluate<Index>(indices);
    const Index* const data = site.statement.upload(listed.data, product(listed.shape));
    return MemoryReader<Index, Indices::rank>::of(
        GpuMemory<const Index, Indices::rank>(listed.shape, listed.strides, data));
  } else {
    return reader(indices, site);
  }
}

/// The route by which `node` takes from `table`.
template <int R, class Table, class Indices, class Reader>
auto take_route(const Take<R, Table, Indices>& node, const Reader& table, const Site<-1>& site) {
  const Indexing& how = node.how;
  const bool indices_vary = how.first + Indices::rank == R && Indices::rank > 0 &&
                            node.indices().shape.data()[largest(Indices::rank - 1, 0)] != 1;
  return TakeRoute<R, Reader, decltype(index_reader(node.indices(), site))>{
      table, index_reader(node.indices(), site), how, current_queue()->fault(),
      how.axis < Table::rank - 1 && !indices_vary};
}

template <int R, class Table, class Indices, int Lead>
auto reader_of(const Take<R, Table, Indices>& node, const Site<Lead>& site) {
  return routed(node, take_route(node, reader(node.table(), site.routed()), site.routed()));
}

/// Memory is as good as a copy of it.
template <GpuLeaf Child, int Lead>
auto reader_of(const Cache<Child>& node, const Site<Lead>& site) {
  return reader(child(node), site);
}

template <class Child, int Lead>
requires(Lead >= 0 && Child::rank == Lead + 1 &&
         !GpuLeaf<Child>) auto reader_of(const Cache<Child>& node, const Site<Lead>& site) {
  using Term = CachedTerm<ReaderOf<Child, Lead>>;
  const auto input = reader(child(node), site);
  const Index length = node.shape.back(), bytes = length * Index{sizeof(ValueOf<Child>)};
  return Term{input, length, site.launch.add_term(node.identity, node.shape, Term::lanes, bytes)};
}

template <int R, class Op, class... Args, int Lead>
requires(Lead >= 0 &&
         largest(Args::rank...) == Lead + 1) auto reader_of(const Reduce<R, Op, Args...>& node,
                                                            const Site<Lead>& site) {
  using Own = Reducer<Op, ValueOf<Args>...>;
  auto inputs = operands<Lead + 1>(node.children, site);
  using Term = ReducedTerm<R, Own, decltype(inputs)>;
  const Own reducer{node.op};
  const Index length = node.source.back();
  RowNeeds& rows = site.launch.rows;
  site.launch.suits_rows &= node.axes == 1U << Lead;
  rows.exchange_bytes = std::max(rows.exchange_bytes, exchange_bytes<typename Own::State>());
  rows.least_team =
      std::max(rows.least_team, ceil_div(length, Term::lanes * reducer.longest_share(Term::lanes)));
  return Term{inputs, reducer, length,
              site.launch.add_term(node.identity, node.source, Term::lanes, sizeof(ValueOf<Term>))};
}

/// How many leading axes the rows of a formula have, if by its type it may go by rows; else -1.
template <class N>
inline constexpr int lead_of = -1;
template <template <class, int, class, class...> class Kind, class T, int R, class F, class... Args>
requires is_map<Kind<T, R, F, Args...>>
inline constexpr int lead_of<Kind<T, R, F, Args...>> =
    largest((Args::rank == R ? lead_of<Args> + 1 : 0)...) - 1;
template <class Child>
inline constexpr int lead_of<Cache<Child>> = lead_of<Child> < Child::rank ? lead_of<Child> : -1;
template <int R, class Op, class... Args>
inline constexpr int lead_of<Reduce<R, Op, Args...>> = largest(Args::rank...) <= R + 1
                                                           ? largest(Args::rank...) - 1
                                                           : -1;

}  // namespace weft::inline WEFT_TARGET::detail::device
