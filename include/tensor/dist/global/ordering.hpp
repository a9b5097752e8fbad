#pragma once

#include <tensor/algorithm/sort.hpp>
#include <tensor/dist/global/distributed.hpp>
#include <tensor/stats/quantile.hpp>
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

}  // namespace detail::global

/// A distributed array with each line along `axis` in order. A vector is sorted across the peers;
/// any other array is cut on its longest other axis first, and the result is too.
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
    Plan& plan = statement.open(node);
    const AxisSet cut = E::rank == 1 ? 1 : 1U << global::longest_of(~(1U << along), plan.whole());
    const global::Array& lines = statement.evenly(plan, cut);
    result = statement.make(lines, erased<T>, Contents::unset);
    if constexpr (E::rank == 1) {
      statement.assign(
          array_plan(*result, statement.scratch),
          array_plan(global::sorted_line<T>(statement, lines, order), statement.scratch));
    } else {
      global::own_part<T, E::rank>(*result) =
          sort(global::own_part<T, E::rank>(lines), along, order);
      statement.round();
    }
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

/// `top_k` of a distributed vector, on every peer.
template <Expression E>
requires DistributedExpression<E> TopK<detail::ValueOf<E>, E::rank> top_k(
    const E& e, Index k, Index axis = -1, Order order = descending) {
  using namespace detail;
  using T = ValueOf<E>;
  static_assert(E::rank == 1,
                "weft: top_k takes a distributed vector only; flatten or sort any other");
  struct Candidate {
    T value;
    Index index;
  };
  const auto& node = e.node();
  global::Statement statement(
      global::cal_of(node),
      global::signature<E, Candidate>() + 2 * k + (order == ascending ? 0 : 1), true);
  std::vector<Candidate> all;
  statement.run([&] {
    wrap_axis("top_k", axis, 1);
    if (k < 0 || k > e.size())
      fail<ShapeError>("top_k: cannot take ", k, " from axis 0 of shape ", e.shape());
    Plan& plan = statement.open(node);
    check_room(statement, std::min(k * statement.cal.size(), e.size()) * Index{sizeof(Candidate)});
    const global::Array& line = statement.evenly(plan, 1);
    const View<T, 1> own = global::own_part<T, 1>(line);
    const auto [values, indices] = top_k(own, std::min(k, own.size()), 0, order);
    for (Index i = 0; i < values.size(); ++i)
      all.push_back({values(i), line.slabs[0].box.offset[0] + indices(i)});
    all = global::from_all(statement, all);
  });
  auto values = empty<T>({std::ssize(all)});
  std::ranges::transform(all, values.begin(), &Candidate::value);
  TopK<T, 1> best = top_k(View<T, 1>(values), k, 0, order);
  for (Index& index : best.indices) index = all[index].index;
  return best;
}

/// The quantiles of all the elements of a distributed expression, on every peer.
template <Expression E, Operand Q>
requires DistributedExpression<E>
auto quantile(const E& e, const Q& q, QuantileMethod method = QuantileMethod::linear) {
  using Result = detail::Quotient<detail::ValueOf<E>>;
  const auto levels = detail::levels_of(q);
  const auto sorted = sort(reshape(e, {-1}));
  const auto value_at = [&](Index i) { return static_cast<double>(sorted(i)); };
  auto results = full<Result>(levels.shape(), std::nan(""));
  if (sorted.size() > 0 && !std::isnan(value_at(-1))) {
    detail::Scratch scratch;
    const detail::QuantileFinder finder(levels, static_cast<double>(sorted.size()), method,
                                        scratch);
    finder.pick_from(sorted.size(), value_at);
    for (Index i = 0; i < levels.size(); ++i) results(i) = static_cast<Result>(finder.quantile(i));
  }
  return detail::for_levels<Q>(std::move(results));
}

}  // namespace weft::inline WEFT_TARGET
