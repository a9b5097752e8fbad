#pragma once

#include <tensor/algorithm/search.hpp>
#include <tensor/algorithm/sort.hpp>

#include <functional>
#include <numeric>
#include <vector>

namespace weft::inline WEFT_TARGET {

/// The boundaries of the runs of equal neighbours: 0, the start of each later run, and the size.
/// `[5, 5, 7]` gives `[0, 2, 3]`, and no elements give `[0]`.
template <Expression E>
Tensor<Index, 1> run_length_encode(const E& e) {
  static_assert(E::rank == 1, "weft: run_length_encode takes an expression of rank 1");
  using T = detail::Computed<detail::ValueOf<E>>;
  const auto reader = detail::reading_as<T>(e);
  const detail::Parts parts(std::max<Index>(e.size() - 1, 0), 0);
  // The first pass counts each part's boundaries, and the second writes them.
  std::vector<Index> places(parts.count() + 1);
  places[0] = 1;
  parts.for_each([&](Index part, Index first, Index count, detail::Scratch& scratch) {
    const T* x = reader.read(first, count + 1, scratch);
    places[part + 1] +=
        std::transform_reduce(x, x + count, x + 1, Index{0}, std::plus(), std::not_equal_to());
  });
  std::partial_sum(places.begin(), places.end(), places.begin());
  auto boundaries = empty<Index>(Shape<1>{{e.size() > 0 ? places.back() + 1 : 1}});
  parts.for_each([&](Index part, Index first, Index count, detail::Scratch& scratch) {
    const T* x = reader.read(first, count + 1, scratch);
    Index* const found = scratch.array<Index>(count).data();
    Index* next = found;
    for (Index i = 1; i <= count; ++i) {
      *next = first + i;
      next += x[i] != x[i - 1] ? 1 : 0;
    }
    std::copy(found, next,
              boundaries.data() + std::exchange(places[part], places[part] + (next - found)));
  });
  boundaries(0) = 0;
  boundaries(-1) = e.size();
  return boundaries;
}

template <class T>
struct UniqueCounts {
  Tensor<T, 1> values;
  Tensor<Index, 1> counts;
};

template <class T, int R>
struct UniqueInverse {
  Tensor<T, 1> values;
  /// For each element, its place in `values`.
  Tensor<Index, R> inverse_indices;
};

template <class T, int R>
struct UniqueAll {
  Tensor<T, 1> values;
  /// The row-major position of each value's first occurrence.
  Tensor<Index, 1> indices;
  Tensor<Index, R> inverse_indices;
  Tensor<Index, 1> counts;
};

namespace detail {

template <class T>
Tensor<T, 1> first_of_runs(const Tensor<T, 1>& sorted, const Tensor<Index, 1>& boundaries) {
  auto firsts = empty<T>({boundaries.size() - 1});
  for (Index i = 0; i < firsts.size(); ++i)
    firsts.unchecked(i) = sorted.unchecked(boundaries.unchecked(i));
  return firsts;
}

inline Tensor<Index, 1> run_lengths(const Tensor<Index, 1>& boundaries) {
  auto lengths = empty<Index>({boundaries.size() - 1});
  for (Index i = 0; i < lengths.size(); ++i)
    lengths.unchecked(i) = boundaries.unchecked(i + 1) - boundaries.unchecked(i);
  return lengths;
}

/// Marks the elements of `values` that are in `set`, through a flag for each integer that it spans.
template <class T>
void look_up_members(const FlatReader<T>& values, const Tensor<T, 1>& set, bool* found) {
  const auto place = [low = static_cast<std::uint64_t>(set(0))](T x) {
    return static_cast<std::uint64_t>(x) - low;
  };
  const std::uint64_t outside = place(set(-1)) + 1;
  auto flags = zeros<bool>(Shape<1>{{static_cast<Index>(outside + 1)}});
  for (const T x : set) flags.data()[place(x)] = true;
  Parts(values.size(), 0).for_each([&](Index /*part*/, Index first, Index count, Scratch& scratch) {
    const T* x = values.read(first, count, scratch);
    std::transform(x, x + count, found + first, [place, outside, flag = flags.data()](T each) {
      return flag[std::min(place(each), outside)];
    });
  });
}

/// Marks the elements of `values` that are in `set`, which is sorted and not empty.
template <class T>
void find_members(const FlatReader<T>& values, const Tensor<T, 1>& set, bool* found) {
  if constexpr (std::integral<T>) {
    const auto span = static_cast<std::uint64_t>(set(-1)) - static_cast<std::uint64_t>(set(0));
    if (span < static_cast<std::uint64_t>(values.size()))
      return look_up_members(values, set, found);
  }
  const SortedTable<T> table{set.data(), set.size()};
  Parts(values.size(), 0).for_each([&](Index /*part*/, Index first, Index count, Scratch& scratch) {
    const T* x = values.read(first, count, scratch);
    Index* places = scratch.array<Index>(count).data();
    table.search(x, count, Side::left, places);
    for (Index i = 0; i < count; ++i)
      found[first + i] = table.data[std::min(places[i], table.size - 1)] == x[i];
  });
}

}  // namespace detail

/// The distinct elements in ascending order, and how often each occurs. Every NaN is distinct.
template <Expression E>
UniqueCounts<detail::ValueOf<E>> unique_counts(const E& e) {
  detail::refuse_distributed<detail::NodeOf<const E&>>();
  const auto sorted = weft::sort(reshape(e, {-1}));
  const auto boundaries = run_length_encode(sorted);
  return {detail::first_of_runs(sorted, boundaries), detail::run_lengths(boundaries)};
}

/// The distinct elements in ascending order.
template <Expression E>
Tensor<detail::ValueOf<E>, 1> unique_values(const E& e) {
  detail::refuse_distributed<detail::NodeOf<const E&>>();
  auto sorted = weft::sort(reshape(e, {-1}));
  auto* const x = sorted.data();
  Index kept = std::min<Index>(sorted.size(), 1);
  // With no branch on a value, which would often be mispredicted.
  for (Index i = 1, size = sorted.size(); i < size; ++i) {
    const auto value = x[i];
    const bool is_new = value != x[i - 1];
    x[kept] = value;
    kept += is_new ? 1 : 0;
  }
  if (kept == sorted.size()) return sorted;
  return detail::first_of(sorted, kept);
}

/// The distinct elements, where each first occurs, which of them each element is, and their counts.
template <Expression E>
UniqueAll<detail::ValueOf<E>, E::rank> unique_all(const E& e) {
  detail::refuse_distributed<detail::NodeOf<const E&>>();
  using T = detail::ValueOf<E>;
  const View<const T, 1> flat(detail::in_dense_memory<T>(reshape(e, {-1})));
  const auto order = weft::argsort(flat);
  auto sorted = empty_like(flat);
  for (Index i = 0; i < flat.size(); ++i) sorted.unchecked(i) = flat.unchecked(order.unchecked(i));
  const auto boundaries = run_length_encode(sorted);
  auto inverse = empty<Index>(e.shape());
  for (Index i = 0, run = 0; i < flat.size(); ++i) {
    run += i == boundaries.unchecked(run + 1) ? 1 : 0;
    inverse.data()[order.unchecked(i)] = run;
  }
  return {detail::first_of_runs(sorted, boundaries), detail::first_of_runs(order, boundaries),
          std::move(inverse), detail::run_lengths(boundaries)};
}

/// The distinct elements, and which of them each element is.
template <Expression E>
UniqueInverse<detail::ValueOf<E>, E::rank> unique_inverse(const E& e) {
  auto all = unique_all(e);
  return {std::move(all.values), std::move(all.inverse_indices)};
}

/// For each element of `e`, whether it equals some element of `set`.
template <Expression E, Expression Set>
Tensor<bool, E::rank> isin(const E& e, const Set& set) {
  using T = detail::OrderedTogether<E, Set>;
  if (set.size() == 0) return zeros<bool>(e.shape());
  if constexpr (std::integral<detail::ValueOf<E>> && std::integral<detail::ValueOf<Set>> &&
                !std::integral<T>) {
    // Doubles would round them. Only what is not negative as an `Index` fits both types.
    const auto members = unique_values(cast<Index>(set));
    return isin(cast<Index>(e), members(range(searchsorted(members, 0), _)));
  } else {
    auto found = empty<bool>(e.shape());
    detail::find_members<T>(detail::reading_as<T>(e), unique_values(cast<T>(set)), found.data());
    return found;
  }
}

}  // namespace weft::inline WEFT_TARGET
