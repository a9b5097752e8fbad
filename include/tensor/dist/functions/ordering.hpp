#pragma once

#include <tensor/algorithm/sort.hpp>
#include <tensor/dist/global/distributed.hpp>
#include <tensor/storage/nonzero.hpp>

namespace weft::inline WEFT_TARGET {
namespace detail::global {

/// The records of all peers, in rank order.
template <class Record>
std::vector<Record> from_all(Peers& peers, const std::vector<Record>& own) {
  const Peers::Outcome outcome = peers.round({}, {}, std::as_bytes(std::span(own)));
  std::vector<Record> all(outcome.votes().size() / sizeof(Record));
  std::ranges::copy(outcome.votes(), bytes_at(all.data()));
  return all;
}

/// A vector of which this peer holds `count` elements. `like` has one cell for each peer.
template <class T>
const Array& ragged(Statement& statement, Partition like, Index count) {
  const std::vector<Index> counts = from_all(statement, std::vector{count});
  std::partial_sum(counts.begin(), counts.end(), like.seams[0].begin() + 1);
  like.whole.extent[0] = like.seams[0].back();
  return statement.temporary(std::move(like), erased<T>);
}

/// Where to cut this peer's sorted elements, so that each peer gets at most about twice its share.
/// Equal keys are told apart by peer and position, which also keeps them in their order.
inline std::vector<Index> splits(Peers& peers, Index count,
                                 FunctionRef<std::uint64_t(Index)> key_at) {
  using Place = std::array<std::uint64_t, 3>;
  const int size = peers.cal.size();
  const auto place = [&](Index i) {
    return Place{key_at(i), static_cast<std::uint64_t>(peers.cal.rank()),
                 static_cast<std::uint64_t>(i)};
  };
  std::vector<Place> samples;
  for (Index i = 0, taken = std::min<Index>(count, size); i < taken; ++i)
    samples.push_back(place(count * i / taken));
  samples = from_all(peers, samples);
  std::ranges::sort(samples);
  std::vector<Index> cuts(size + 1, count);
  for (int peer = 0; peer < size && count > 0; ++peer) {
    Index low = 0;
    for (Index high = count; low < high;) {
      const Index middle = low + (high - low) / 2;
      place(middle) < samples[samples.size() * peer / size] ? low = middle + 1 : high = middle;
    }
    cuts[peer] = low;
  }
  return cuts;
}

/// Sample sort: each peer sorts its part, sends every other a run of that, and sorts what it gets.
template <class T>
const Array& sorted_line(Statement& statement, const Array& line, Order order) {
  Cal& cal = statement.cal;
  Tensor<T, 1> own = sort(own_part<T, 1>(line), 0, order);
  const auto cuts = splits(statement, own.size(), [&](Index i) -> std::uint64_t {
    return sort_key(static_cast<Computed<T>>(own(i)), order);
  });
  std::vector<Message> runs;
  for (int peer = 0; peer < cal.size(); ++peer) {
    Message& run = runs.emplace_back(cal.allocate((cuts[peer + 1] - cuts[peer]) * sizeof(T)));
    dist::MessageWriter{run.data()}.put(own.data() + cuts[peer], run.size());
  }
  own = Tensor<T, 1>();
  const Index count = statement.all_to_all(runs) / Index{sizeof(T)};
  const Array& result = ragged<T>(statement, line, count);
  const View<T, 1> values = own_part<T, 1>(result);
  dist::MessageWriter writer{bytes_at(values.data())};
  for (const Message& run : std::exchange(runs, {})) writer.put(run.data(), run.size());
  values = sort(values, 0, order);
  return result;
}

/// The plan of one line of an array. `line` has an extent of 1 on the axes other than `along`.
inline Plan& line_plan(const Array& array, const Box& line, int along, Scratch& scratch) {
  const Box& kept = scratch.make<Box>(line);
  Dims& steps = scratch.make<Dims>();
  steps[along] = 1;
  return view_plan(kept.shape().subspan(along, 1), array, kept.offset.data(), steps.data(),
                   scratch);
}

inline AxisSet other_axes(const Plan& plan, int along) {
  return all_axes(plan.rank()) & ~(1U << along);
}

/// The most elements that a peer would hold, if each held whole lines.
inline Index most_in_lines(const Box& all, AxisSet others, const Cal& cal) {
  const Grid grid = Grid::of_peers(all, others, cal.size());
  Index most = 1;
  for (const int axis : Below(all.rank))
    most *= ceil_div(all.extent[axis], grid.cells.extent[axis]);
  return most;
}

/// Writes `plan`, with each line in order, to `result`, which has one cell for each peer.
template <class T, int R>
void sort_into(Statement& statement, const Array& result, Plan& plan, int along, Order order) {
  Scratch& scratch = statement.scratch;
  const Index peers = statement.cal.size();
  const bool crosses = contains(result.cut, along) && peers > 1;
  const AxisSet cut = crosses ? other_axes(plan, along) : result.cut;
  const Index most = most_in_lines(plan.whole(), cut, statement.cal);
  if (crosses &&
      (R == 1 || (most > tuning::replicated_elements && 2 * most > 3 * (plan.size() / peers)))) {
    // The lines are too few to go round, so all the peers sort each.
    const Array& all = statement.evenly(plan, result.cut);
    Dims extents;
    extents.fill(1);
    extents[along] = plan.shape()[along];
    const Tiling lines(plan.whole(), extents);
    for (Index i = 0; i < lines.size(); ++i) {
      const Array& line = statement.evenly(line_plan(all, lines[i], along, scratch), 1);
      statement.assign(line_plan(result, lines[i], along, scratch),
                       array_plan(sorted_line<T>(statement, line, order), scratch));
    }
    return;
  }
  const Array& lines = statement.evenly(plan, cut);
  own_part<T, R>(crosses ? lines : result) = sort(own_part<T, R>(lines), along, order);
  crosses ? statement.assign(array_plan(result, scratch), array_plan(lines, scratch))
          : void(statement.round());
}

/// `like`, with at most `k` indices of each of its parts on one axis.
inline Partition shortened(Partition like, int along, Index k) {
  std::vector<Index>& seams = like.seams[along];
  std::adjacent_difference(seams.begin(), seams.end(), seams.begin());
  for (std::size_t i = 1; i < seams.size(); ++i) seams[i] = seams[i - 1] + std::min(seams[i], k);
  like.whole.extent[along] = seams.empty() ? k : seams.back();
  return like;
}

/// Some values, and where each stood in its line; without `indices`, where it stands now.
struct Ranked {
  const Array *values, *indices = nullptr;
};

/// Fills this peer's part of `best` from its part of `all`.
template <class T, int R>
void keep_best(const Ranked& best, const Ranked& all, int along, Order order) {
  if (best.values->slabs.empty()) return;
  const auto [values, indices] =
      top_k(own_part<T, R>(*all.values), best.values->slabs[0].box.extent[along], along, order);
  own_part<T, R>(*best.values) = values;
  if (all.indices != nullptr) {
    own_part<Index, R>(*best.indices) =
        take_along_axis(own_part<Index, R>(*all.indices), indices, along);
  } else {
    own_part<Index, R>(*best.indices) = indices + all.values->slabs[0].box.offset[along];
  }
}

}  // namespace detail::global

/// A distributed array, cut as `e` is, with each line along `axis` in order.
template <Expression E>
requires DistributedExpression<E>
auto sort(const E& e, Index axis = -1, Order order = ascending) {
  using namespace detail;
  using T = ValueOf<E>;
  static_assert(E::rank > 0, "weft: an expression of rank 0 has no axis to order");
  const auto& node = e.node();
  global::Statement statement(global::cal_of(node),
                              global::signature<E, Order>() + (order == ascending ? 0 : 1), true);
  global::SharedArray result;
  statement.run([&] {
    const int along = wrap_axis("sort", axis, E::rank);
    statement.agree_on(along);
    Plan& plan = statement.open(node);
    result =
        statement.make(global::Partition::even(plan.whole(), statement.cut_of(plan), statement.cal),
                       erased<T>, Contents::unset);
    global::sort_into<T, E::rank>(statement, *result, plan, along, order);
  });
  global::Statement::keep(*result);
  return Distributed<T, E::rank>(std::move(result));
}

/// The row-major positions of the elements of a distributed expression that are not zero.
template <Expression E>
requires DistributedExpression<E> Distributed<std::int64_t, 1> flatnonzero(const E& e) {
  using namespace detail;
  const auto node = reshape(cast<bool>(e), {-1}).node();
  global::Statement statement(global::cal_of(node), global::signature<E, bool>(), true);
  global::SharedArray result;
  statement.run([&] {
    const global::Array& line = statement.evenly(statement.open(node), 1);
    const auto own = flatnonzero(global::own_part<bool, 1>(line));
    const global::Array& found = global::ragged<std::int64_t>(statement, line, own.size());
    if (own.size() > 0)
      global::own_part<std::int64_t, 1>(found) = own + line.slabs[0].box.offset[0];
    result = statement.make(global::Partition::even(found.whole, 1, statement.cal), *found.element,
                            Contents::unset);
    statement.assign(array_plan(*result, statement.scratch), array_plan(found, statement.scratch));
  });
  global::Statement::keep(*result);
  return Distributed<std::int64_t, 1>(std::move(result));
}

/// What `top_k` of a distributed array of rank 2 or more gives.
template <class T, int R>
struct DistributedTopK {
  Distributed<T, R> values;
  Distributed<Index, R> indices;
};

/// `top_k` of a distributed expression. Every peer gets that of a vector; any other is distributed.
template <Expression E>
requires DistributedExpression<E>
auto top_k(const E& e, Index k, Index axis = -1, Order order = descending) {
  using namespace detail;
  using namespace detail::global;
  using T = ValueOf<E>;
  constexpr int rank = E::rank;
  static_assert(rank > 0, "weft: an expression of rank 0 has no axis to order");
  const auto& node = e.node();
  Statement statement(cal_of(node), signature<E, Ranked>() + (order == ascending ? 0 : 1), true);
  SharedArray values, indices;
  statement.run([&] {
    const int along = wrap_axis("top_k", axis, rank);
    if (k < 0 || k > e.shape()[along])
      fail<ShapeError>("top_k: cannot take ", k, " from axis ", along, " of shape ", e.shape());
    statement.agree_on(k * max_rank + along);
    Plan& plan = statement.open(node);
    Ranked all{&statement.evenly(plan, statement.cut_of(plan))};
    if (contains(all.values->cut, along)) {
      // The best of each part go to the peer that is to hold their line.
      const Partition listed = shortened(*all.values, along, k);
      const AxisSet others = other_axes(plan, along);
      check_room(statement,
                 most_in_lines(listed.whole, others, statement.cal) * (sizeof(T) + sizeof(Index)));
      const Ranked best{&statement.temporary(listed, erased<T>),
                        &statement.temporary(listed, erased<Index>)};
      keep_best<T, rank>(best, all, along, order);
      all = {&statement.evenly(array_plan(*best.values, statement.scratch), others),
             &statement.evenly(array_plan(*best.indices, statement.scratch), others)};
    }
    const Partition chosen = shortened(*all.values, along, k);
    values = statement.make(chosen, erased<T>, Contents::unset);
    indices = statement.make(chosen, erased<Index>, Contents::unset);
    keep_best<T, rank>({&*values, &*indices}, all, along, order);
    statement.round();
  });
  if constexpr (rank == 1) {
    return TopK<T, 1>{own_part<T, 1>(*values), own_part<Index, 1>(*indices)};
  } else {
    Statement::keep(*values);
    Statement::keep(*indices);
    return DistributedTopK<T, rank>{Distributed<T, rank>(std::move(values)),
                                    Distributed<Index, rank>(std::move(indices))};
  }
}

}  // namespace weft::inline WEFT_TARGET
