#pragma once

#include <expr/functions/ranges.hpp>
#include <tensor/algorithm/bin_finder.hpp>
#include <tensor/algorithm/bin_sums.hpp>

namespace weft::inline WEFT_TARGET {

template <class Count>
struct Histogram {
  Tensor<Count, 1> counts;
  /// One more than the bins. A bin holds its left edge; the last holds its right edge too.
  Tensor<double, 1> edges;
};

/// `count` bins of equal width.
struct Bins {
  Index count;
  double low, high;
};

namespace detail {

/// Gives the bins of `count` elements from number `first` on.
using BinsOf = FunctionRef<const Index*(Index first, Index count, Scratch&)>;

/// How many of `size` elements fall in each bin or, with `amounts`, the sum of theirs.
template <class Count>
Tensor<Count, 1> tally(Index size, Index bins, BinsOf bins_of, const FlatReader<double>* amounts) {
  const Parts parts(size, bins);
  if constexpr (std::integral<Count>) {
    // Parts keep off each other's cache lines.
    const Index room = parts.count() > 1 ? bins + 8 : bins;
    auto counts = zeros<Count>({parts.count() * room});
    parts.for_each([&](Index part, Index first, Index count, Scratch& scratch) {
      Count* const own = counts.data() + part * room;
      const Index* bin = bins_of(first, count, scratch);
      for (Index i = 0; i < count; ++i) ++own[bin[i]];
    });
    for (Index part = 1; part < parts.count(); ++part) {
      for (Index i = 0; i < bins; ++i) counts.unchecked(i) += counts.unchecked(part * room + i);
    }
    return parts.count() == 1 ? std::move(counts) : first_of(counts, bins);
  } else {
    std::vector<BinSums> sums;
    for (Index part = 0; part < parts.count(); ++part) sums.emplace_back(bins, size);
    parts.for_each([&](Index part, Index first, Index count, Scratch& scratch) {
      const Index* bin = bins_of(first, count, scratch);
      sums[part].add(bin, amounts->read(first, count, scratch), count);
    });
    for (Index part = 1; part < parts.count(); ++part) sums[0].add(sums[part]);
    return sums[0].totals();
  }
}

template <class Count>
Tensor<Count, 1> count_labels(const FlatReader<Index>& labels, Index least,
                              const FlatReader<double>* amounts) {
  if (least < 0) fail<ShapeError>("bincount: the least length cannot be ", least);
  const Index bins = std::max(least, label_count("bincount", labels));
  const auto read = [&](Index first, Index count, Scratch& scratch) {
    return labels.read(first, count, scratch);
  };
  return tally<Count>(labels.size(), bins, read, amounts);
}

/// Bins from the least to the largest value, widened as in NumPy if those are equal.
inline Bins spanning(const FlatReader<double>& values, Index count) {
  if (values.size() == 0) return {count, 0, 1};
  std::vector<double> ends;
  Scratch scratch;
  for_each_chunk(0, values.size(), tuning::buffered_box, scratch,
                 [&](Index first, Index size, Scratch& own) {
                   const auto [low, high] = extremes(values.read(first, size, own), size);
                   ends.insert(ends.end(), {low, high});
                 });
  const auto [low, high] = extremes(ends.data(), std::ssize(ends));
  return {count, low, high};
}

/// Equal bins. Their edges are `rounded` to the elements' type, as a C++ scalar is beside a tensor:
/// `0.3f` is above the double `0.3`, yet belongs in a bin that ends there.
inline Tensor<double, 1> edges_of(Bins bins, double (*rounded)(double)) {
  if (bins.count < 1) fail<ShapeError>("histogram: there cannot be ", bins.count, " bins");
  if (!std::isfinite(bins.high - bins.low) || bins.low > bins.high) {
    fail<Error>("histogram: the range from ", bins.low, " to ", bins.high,
                " is not finite and rising");
  }
  if (bins.low == bins.high) bins = {bins.count, bins.low - 0.5, bins.high + 0.5};
  Tensor<double, 1> edges = linspace(bins.low, bins.high, add_extents("histogram", bins.count, 1));
  const std::span all(edges.data(), edges.size());
  if (std::adjacent_find(all.begin(), all.end(), std::greater_equal()) != all.end()) {
    fail<Error>("histogram: doubles cannot tell ", bins.count, " bins apart near ", bins.low,
                "; subtract an offset, or give integer edges");
  }
  for (double& edge : all) edge = std::isinf(rounded(edge)) ? edge : rounded(edge);
  return edges;
}

template <class Count, class T, class Edge>
Tensor<Count, 1> count_between(const FlatReader<T>& values, std::span<const Edge> edges, bool even,
                               const FlatReader<double>* amounts) {
  const Index size = std::ssize(edges);
  if (size < 2) fail<ShapeError>("histogram: ", size, " edges make no bin");
  for (Index i = 1; i < size; ++i) {
    if (edges[i - 1] <= edges[i]) continue;
    fail<Error>("histogram: edges must rise, but ", static_cast<double>(edges[i]), " follows ",
                static_cast<double>(edges[i - 1]));
  }
  const BinFinder<Edge> finder(edges, even);
  const auto bins_of = [&](Index first, Index count, Scratch& scratch) -> const Index* {
    Index* found = scratch.array<Index>(count).data();
    finder.find(values.read(first, count, scratch), count, found);
    return found;
  };
  return first_of(tally<Count>(values.size(), size, bins_of, amounts), size - 1);
}

/// An expression of integers that doubles may round.
template <class E>
concept LongIntegers = Expression<E> && Integer<ValueOf<E>> && sizeof(ValueOf<E>) == 8;

template <class Count, class E, class How>
Histogram<Count> count_in_bins(const E& e, const How& how, const FlatReader<double>* amounts) {
  using T = ValueOf<E>;
  if constexpr (LongIntegers<E> && LongIntegers<How>) {
    const auto given = Tensor(how);
    const std::vector<Int128> edges(given.begin(), given.end());
    return {count_between<Count, T, Int128>(reading_as<T>(e), edges, false, amounts),
            cast<double>(given)};
  } else {
    const auto values = reading_as<double>(e);
    const auto rounded = [](double edge) -> double {
      return static_cast<RealOf<Quotient<T>>>(edge);
    };
    Tensor<double, 1> edges;
    if constexpr (Expression<How>) {
      edges = cast<double>(how);
    } else if constexpr (std::integral<How>) {
      edges = edges_of(spanning(values, static_cast<Index>(how)), rounded);
    } else {
      edges = edges_of(how, rounded);
    }
    const std::span<const double> all(edges.data(), edges.size());
    return {count_between<Count>(values, all, !Expression<How>, amounts), std::move(edges)};
  }
}

/// Checks that there is a weight for each element of `e`, and that none is negative.
template <class E, class W>
void check_weights(const char* operation, const E& e, const Weights<W>& given,
                   const FlatReader<double>& reader) {
  check_same_shape(operation, e.shape(), given.values.shape());
  Parts(reader.size(), 0).for_each([&](Index /*part*/, Index first, Index count, Scratch& scratch) {
    const double* w = reader.read(first, count, scratch);
    for (Index i = 0; i < count; ++i) {
      if (!(w[i] >= 0)) fail_weight(operation, w[i]);
    }
  });
}

}  // namespace detail

/// How often each of 0, 1, 2, ... occurs among `labels`, in at least `least_length` bins.
template <Expression E>
Tensor<Index, 1> bincount(const E& labels, Index least_length = 0) {
  return detail::count_labels<Index>(detail::reading_labels(labels), least_length, nullptr);
}

/// For each label, the sum of its `amounts`, which may have any sign.
template <Expression E, Expression A>
Tensor<double, 1> bincount(const E& labels, const A& amounts, Index least_length = 0) {
  detail::check_same_shape("bincount", labels.shape(), amounts.shape());
  const auto reader = detail::reading_as<double>(amounts);
  return detail::count_labels<double>(detail::reading_labels(labels), least_length, &reader);
}

/// For each label, its total weight. A negative weight is an error.
template <Expression E, class W>
Tensor<double, 1> bincount(const E& labels, const Weights<W>& given, Index least_length = 0) {
  const auto reader = detail::reading_as<double>(given.values);
  detail::check_weights("bincount", labels, given, reader);
  return detail::count_labels<double>(detail::reading_labels(labels), least_length, &reader);
}

/// How many elements fall in each bin; those in none, and NaN, are left out. `bins` is a count of
/// equal bins that span the elements, `Bins{count, low, high}`, or an expression of rising edges.
template <Expression E, class How = int>
Histogram<Index> histogram(const E& e, const How& bins = 10) {
  return detail::count_in_bins<Index>(e, bins, nullptr);
}

/// The total weight in each bin. A negative weight is an error.
template <Expression E, class How, class W>
Histogram<double> histogram(const E& e, const How& bins, const Weights<W>& given) {
  const auto reader = detail::reading_as<double>(given.values);
  detail::check_weights("histogram", e, given, reader);
  return detail::count_in_bins<double>(e, bins, &reader);
}

}  // namespace weft::inline WEFT_TARGET
