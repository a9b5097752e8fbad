#pragma once

#include <tensor/dist/functions/sample_sort.hpp>
#include <tensor/dist/global/distributed.hpp>
#include <tensor/storage/nonzero.hpp>

namespace weft::inline WEFT_TARGET {
namespace detail::global {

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

/// Sorts the whole lines that this peer has of `from` into `to`, which is cut alike. A band of them
/// is copied at a time.
template <class T, int R>
void sort_own_lines(const Array& to, const Array& from, int along, Order order) {
  if (from.slabs.empty()) return;
  Box lines = from.slabs[0].box;
  const Index length = std::exchange(lines.extent[along], 1);
  Dims band =
      tile_extents(lines, Dims{}, std::max(tuning::sorted_band / length, tuning::reuse_rows));
  band[along] = length;
  const Tiling bands(from.slabs[0].box, band);
  for (Index i = 0; i < bands.size(); ++i)
    own_part<T, R>(to, bands[i]) = sort(own_part<T, R>(from, bands[i]), along, order);
}

/// Sorts lines that cross the cut of `from` into `to`. They go to one peer each and come back, some
/// of them in each turn.
template <class T, int R>
void sort_moved_lines(Statement& statement, const Array& to, const Array& from, AxisSet others,
                      int along, Order order) {
  const int axis = longest_of(others, from.whole);
  const Index peers = statement.cal.size();
  const Index turns = std::clamp<Index>(from.whole.size() / peers / tuning::least_turn_elements, 1,
                                        tuning::most_sort_turns);
  // Every turn but the last has the same number of lines for each peer.
  const Index step = round_up(ceil_div(from.whole.extent[axis], turns), peers);
  Scratch& scratch = statement.scratch;
  if (step == 0) statement.round();
  for (Index first = 0; first < from.whole.extent[axis]; first += step) {
    const Box& box = scratch.make<Box>(from.whole.clipped(axis, first, first + step));
    const SharedArray lines = statement.make(
        Partition::even(Box(box.shape()), others, statement.cal), erased<T>, Contents::unset);
    statement.assign(array_plan(*lines, scratch), box_plan(from, box, scratch));
    sort_own_lines<T, R>(*lines, *lines, along, order);
    statement.assign(box_plan(to, box, scratch), array_plan(*lines, scratch));
  }
}

/// The values of `plan` with each line in order, in an array that has one cell for each peer.
template <class T, int R>
SharedArray sorted(Statement& statement, Plan& plan, int along, Order order) {
  Scratch& scratch = statement.scratch;
  const Index peers = statement.cal.size();
  const AxisSet cut = statement.cut_of(plan), others = other_axes(plan, along);
  const bool crosses = contains(cut, along) && peers > 1;
  if (crosses && R == 1) return SampleSort<T>(statement, statement.evenly(plan, cut), order).run();
  const auto make = [&](const Box& all, AxisSet axes) {
    return statement.make(Partition::even(all, axes, statement.cal), erased<T>, Contents::unset);
  };
  SharedArray result = make(plan.whole(), cut);
  if (!crosses) {
    sort_own_lines<T, R>(*result, statement.evenly(plan, cut), along, order);
    statement.round();
  } else if (const Index most = most_in_lines(plan.whole(), others, statement.cal);
             most <= tuning::replicated_elements || 2 * most <= 3 * (plan.size() / peers)) {
    sort_moved_lines<T, R>(statement, *result, statement.stored(plan), others, along, order);
  } else {
    // The lines are too few to go round, so all the peers sort each.
    const Array& all = statement.evenly(plan, cut);
    const SharedArray line = make(Box(plan.shape().subspan(along, 1)), 1);
    Dims extents;
    extents.fill(1);
    extents[along] = plan.shape()[along];
    const Tiling lines(plan.whole(), extents);
    for (Index i = 0; i < lines.size(); ++i) {
      statement.assign(array_plan(*line, scratch), line_plan(all, lines[i], along, scratch));
      const SharedArray in_order = SampleSort<T>(statement, *line, order).run();
      statement.assign(line_plan(*result, lines[i], along, scratch),
                       array_plan(*in_order, scratch));
    }
  }
  return result;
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
    result = global::sorted<T, E::rank>(statement, statement.open(node), along, order);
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
    // What each peer has found is first a part of an array with uneven seams.
    global::Partition ragged = line;
    const std::vector<Index> counts = statement.from_all(std::vector{own.size()});
    std::partial_sum(counts.begin(), counts.end(), ragged.seams[0].begin() + 1);
    ragged.whole.extent[0] = ragged.seams[0].back();
    const global::Array& found = statement.temporary(std::move(ragged), erased<std::int64_t>);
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
