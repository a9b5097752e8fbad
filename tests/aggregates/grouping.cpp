#include <support/check.hpp>
#include <tensor/algorithm.hpp>

#include <boost/test/unit_test.hpp>

#include <numeric>
#include <set>

BOOST_AUTO_TEST_SUITE(grouping)

using namespace weft;
using namespace weft::test;
using Ints = Tensor<int, 1>;
using Doubles = Tensor<double, 1>;

BOOST_AUTO_TEST_CASE(bincount_counts_labels_or_sums_amounts) {
  const Ints labels = {3, 0, 3};
  BOOST_TEST(equals(bincount(labels), {1, 0, 0, 2}));
  BOOST_TEST(equals(bincount(labels, 5), {1, 0, 0, 2, 0}));
  BOOST_TEST(equals(bincount(labels, Doubles{1, -2, 0.5}), {-2, 0, 0, 1.5}));
  BOOST_TEST(equals(bincount(labels, weights(Doubles{1, 2, 0.5})), {2, 0, 0, 1.5}));
  BOOST_TEST(bincount(Ints()).size() == 0);
  BOOST_TEST(equals(bincount(arange(900'000) % 3), {300'000, 300'000, 300'000}));
}

BOOST_AUTO_TEST_CASE(a_negative_bin_or_weight_is_an_error) {
  BOOST_TEST(thrown<IndexError>([] {
               bincount(Ints{1, -2});
             }) == "bincount: label -2 at position 1 is negative");
  BOOST_CHECK_THROW(bincount(Tensor<std::uint64_t, 1>{UINT64_MAX}), IndexError);
  BOOST_CHECK_THROW(bincount(Ints{1, 2}, Doubles{1}), ShapeError);
  BOOST_TEST(thrown<Error>([] {
               bincount(Ints{1}, weights(Doubles{-1}));
             }).starts_with("bincount: a weight is -1"));
  BOOST_CHECK_THROW(histogram(Doubles{1}, 2, weights(Doubles{-1})), Error);
}

BOOST_AUTO_TEST_CASE(histogram_bins_are_half_open_but_the_last) {
  const Doubles x = {0, 1, 1, 2.5, 4};
  const auto [counts, edges] = histogram(x, 4);
  BOOST_TEST(equals(counts, {1, 2, 1, 1}));
  BOOST_TEST(equals(edges, {0, 1, 2, 3, 4}));
  BOOST_TEST(equals(histogram(Doubles{-1, 0, NAN, 2, 3, INFINITY}, Bins{2, 0, 2}).counts, {1, 1}));
  BOOST_TEST(equals(histogram(x, Doubles{1, 2, 4}, weights(x)).counts, {2, 6.5}));
  BOOST_TEST(equals(histogram(Doubles{5, 5}, 1).edges, {4.5, 5.5}));
  BOOST_CHECK_THROW(histogram(Doubles{1, NAN}), Error);
  BOOST_CHECK_THROW(histogram(x, Doubles{2, 1}), Error);
  BOOST_CHECK_THROW(histogram(x, 0), ShapeError);
}

BOOST_AUTO_TEST_CASE(a_value_on_an_inexact_edge_falls_in_the_bin_that_it_opens) {
  const Bins bins{97, -0.3, 1.1};
  const Doubles edges = histogram(Doubles(), bins).edges;
  BOOST_TEST(matches(histogram(edges, bins).counts, {97}, [](Index i) { return i == 96 ? 2 : 1; }));
}

BOOST_AUTO_TEST_CASE(values_beside_an_edge_fall_on_their_own_side_of_it) {
  const Bins bins{97, 1e9 - 0.3, 1e9 + 1.1};
  const Doubles edges = histogram(Doubles(), bins).edges;
  // Each value fills a register, so that no neighbour's doubt decides for it.
  Doubles values = empty<double>({97 * 3 * 8});
  for (Index i = 0; i < values.size(); ++i) {
    const double low = edges(i / 24), high = edges(i / 24 + 1);
    const double kinds[] = {low, (low + high) / 2, std::nextafter(high, low)};
    values(i) = kinds[i / 8 % 3];
  }
  BOOST_TEST(matches(histogram(values, bins).counts, {97}, [](Index) { return 24; }));
}

BOOST_AUTO_TEST_CASE(scatters_agree_with_plain_loops) {
  for (const Index width : {1, 3, 37}) {
    for (const Index count : {0, 5, 90}) {
      const auto rows = sample<int>({count}, 1, -6, 5);
      const auto cells = sample<int>({count, width}, 2, -6, 5);
      const auto x = sample<float>({count, width}, 3);
      auto sums = ones<float>({6, width}), turned = ones<float>({width, 6}), highs = sums;
      auto expected_sums = sums, expected_highs = sums;
      for_each_index(x.shape(), [&](Shape<2> index) {
        expected_sums(rows(index[0]), index[1]) += at(x, index);
        float& high = expected_highs(at(cells, index), index[1]);
        high = std::max(high, at(x, index));
      });
      scatter_add(sums, rows, x, 0);
      scatter_add(turned, rows, transpose(x), 1);
      scatter_max(highs, cells, x, 0);
      BOOST_TEST(equals(sums, expected_sums));
      BOOST_TEST(equals(transpose(turned), expected_sums));
      BOOST_TEST(equals(highs, expected_highs));
    }
  }
}

BOOST_AUTO_TEST_CASE(a_scatter_reads_its_inputs_first_and_writes_nothing_on_an_error) {
  Ints a = {1, 2, 0};
  scatter_add(a, a, a);
  BOOST_TEST(equals(a, {1, 3, 2}));
  BOOST_TEST(thrown<IndexError>([&] {
               scatter_add(a, Ints{0, 3}, 1);
             }) == "scatter_add: index 3 is out of range for axis 0 of extent 3");
  BOOST_CHECK_THROW(scatter_add(a, Ints{0, 1}, a), ShapeError);
  BOOST_TEST(equals(a, {1, 3, 2}));
  scatter_min(concat<0>(a(range(2, _)), a(range(_, 2))), Tensor<int, 2>{{0}, {2}}, -1);
  BOOST_TEST(equals(a, {1, -1, -1}));
}

BOOST_AUTO_TEST_CASE(many_small_additions_are_not_rounded_away) {
  Tensor<float, 1> total = {0x1p24F};
  scatter_add(total, zeros<int>({1000}), 1);
  BOOST_TEST(total(0) == 0x1p24F + 1000);
  const auto tenths = full({1'000'000}, 0.1);
  BOOST_TEST(equals(reduce_groups(tenths, zeros<int>({1'000'000}), op::sum), {100'000}, 1e-14));
  BOOST_TEST(equals(segment_sum(tenths, Ints{0, 1'000'000}), {100'000}, 1e-14));
}

BOOST_AUTO_TEST_CASE(groups_and_segments_agree_with_plain_loops) {
  for (const Index width : {1, 3, 37}) {
    const auto labels = sample<int>({9000}, 1, 0, 40);
    const auto x = sample<double>({9000, width}, 2);
    auto expected = zeros<double>({43, width});
    for_each_index(x.shape(),
                   [&](Shape<2> index) { expected(labels(index[0]), index[1]) += at(x, index); });
    BOOST_TEST(equals(reduce_groups(x, labels, op::sum, 43), expected));
    const Tensor<double, 2> sorted = take(x, argsort(labels), 0);
    BOOST_TEST(equals(segment_sum(sorted, partial_sum(bincount(labels, 43))), expected));
  }
}

BOOST_AUTO_TEST_CASE(an_empty_segment_has_the_reducers_empty_result_or_is_an_error) {
  const Doubles x = {-1, -3, -2};
  const Ints offsets = {0, 0, 2, 2, 3, 3};
  BOOST_TEST(equals(segment_mean(x, offsets), {NAN, -2, NAN, -2, NAN}));
  BOOST_TEST(equals(segment_max(x, offsets, if_empty(9)), {9, -1, 9, -2, 9}));
  BOOST_TEST(equals(reduce_segments(x, offsets, op::argmin, if_empty(-1)), {-1, 1, -1, 2, -1}));
  BOOST_CHECK_THROW(segment_min(x, offsets), ShapeError);
  BOOST_TEST(equals(segment_sum(Doubles(), Ints{0, 0}), {0}));
}

BOOST_AUTO_TEST_CASE(bad_labels_and_offsets_are_errors) {
  const Doubles x = {1, 2, 3};
  BOOST_TEST(thrown<IndexError>([&] {
               reduce_groups(x, Ints{0, 2, 1}, op::sum, 2);
             }) == "reduce_groups: label 2 is out of range for 2 groups");
  BOOST_CHECK_THROW(reduce_groups(x, Ints{0, -1, 1}, op::sum), IndexError);
  BOOST_CHECK_THROW(reduce_groups(x, Ints{0, 1}, op::sum), ShapeError);
  BOOST_CHECK_THROW(segment_sum(x, Ints{0, 4}), IndexError);
  BOOST_TEST(thrown<IndexError>([&] {
               segment_sum(x, Ints{0, 2, 1, 3});
             }) == "reduce_segments: offset 1 follows 2");
}

/// Counts distinct pairs: a state that owns memory.
struct DistinctPairs {
  using Seen = std::set<std::pair<int, int>>;
  Seen init() const { return {}; }
  Seen step(Seen seen, int a, int b) const { return seen.emplace(a, b), seen; }
  Seen merge(Seen seen, const Seen& more) const {
    return seen.insert(more.begin(), more.end()), seen;
  }
  Index finish(const Seen& seen) const { return std::ssize(seen); }
};

BOOST_AUTO_TEST_CASE(groups_take_any_state_and_several_inputs) {
  const Ints i = arange<int>(600);
  BOOST_TEST(equals(reduce_groups(zip(i % 4, i % 3), i % 2, DistinctPairs(), 3), {6, 6, 0}));
}

BOOST_AUTO_TEST_CASE(bits_do_not_depend_on_the_thread_count) {
  const Doubles x = sample<double>({1'200'000}, 3, 1, 999) / 7;
  const auto labels = sample<int>({1'200'000}, 4, 0, 99);
  const Ints offsets = arange<int>(0, 1'200'001, 12'000);
  std::vector<std::vector<double>> results;
  for (const int count : {1, 2, 7}) {
    const Threads threads(count);
    auto scattered = zeros<double>({100, 1000});
    scatter_add(scattered, labels(range(0, 1200)), reshape(x, {1200, 1000}));
    const std::vector<Doubles> all = {bincount(labels, x), histogram(x, 9, weights(x)).counts,
                                      reduce_groups(x, labels, op::sum), segment_sum(x, offsets),
                                      reshape(scattered, {-1})};
    results.push_back(values(concat(0, all)));
  }
  BOOST_TEST((results[0] == results[1] && results[0] == results[2]));
}

BOOST_AUTO_TEST_CASE(a_crowded_element_of_a_scatter_or_a_bin_is_as_accurate_as_a_sum) {
  constexpr Index count = 20'000;
  auto places = full<int>({count}, -1);
  places(7) = 0;
  for (const Index extent : {Index{2}, count, 100 * count}) {
    auto floats = ones<float>({extent});
    scatter_add(floats, places, 0x1p-25F);
    BOOST_TEST(floats(-1) == static_cast<float>(1 + (count - 1) * 0x1p-25));
    auto doubles = ones<double>({extent, 2});
    doubles(0, 1) = INFINITY;
    scatter_add(doubles, places, Doubles{0x1p-54, 1});
    BOOST_TEST(equals(doubles(-1, _), {1 + (count - 1) * 0x1p-54, count}));
    BOOST_TEST(equals(doubles(0, _), {1, INFINITY}));
    auto bad = places;
    bad(-1) = static_cast<int>(extent);
    BOOST_CHECK_THROW(scatter_add(doubles, bad, Doubles{1, 1}), IndexError);
    BOOST_TEST(equals(doubles(0, _), {1, INFINITY}));
  }
  // Wide rows are first summed in short runs.
  auto wide = ones<double>({2, 9});
  const Doubles row = full({9}, 0x1p-54);
  scatter_add(wide, places, row);
  const auto total = [](Index i, Index) { return i == 0 ? 1 : 1 + (count - 1) * 0x1p-54; };
  BOOST_TEST(matches(wide, {2, 9}, total));
  BOOST_CHECK_THROW(scatter_add(wide, Tensor<int, 1>(places + 2), row), IndexError);
  BOOST_TEST(matches(wide, {2, 9}, total));
  auto amounts = full({count}, 0x1p-54);
  amounts(0) = 1;
  BOOST_TEST(equals(bincount(zeros<int>({count}), amounts), {1 + (count - 1) * 0x1p-54}, 1e-15));
  // Among many empty bins, nothing tells beforehand that one is crowded.
  const double alone = bincount(zeros<int>({count}), amounts, count)(0);
  BOOST_TEST(std::abs(alone - (1 + (count - 1) * 0x1p-54)) < 1e-14);
  BOOST_TEST(equals(bincount(zeros<int>({2}), Doubles{INFINITY, 1}), {INFINITY}));
}

BOOST_AUTO_TEST_CASE(segments_of_every_length_agree_with_plain_loops) {
  std::vector<Index> offsets = {0};
  // Short ones are read as far as their longest neighbours.
  for (Index i = 0; i < 3000; ++i) offsets.push_back(offsets.back() + 1 + i * i % 29);
  for (Index length = 1; length < 70; ++length) offsets.push_back(offsets.back() + length);
  for (const Index length : {8191, 128, 8193, 3, 90'000, 1, 8192, 50'001})
    offsets.push_back(offsets.back() + length);
  // All are negative, so a zero from an idle lane would show.
  const Tensor<float, 1> x = cast<float>(arange(offsets.back()) * 7919 % 101 - 200);
  const Shape<1> shape{{std::ssize(offsets) - 1}};
  const auto largest = [&](Index i) {
    return std::max_element(x.data() + offsets[i], x.data() + offsets[i + 1]);
  };
  const auto total = [&](Index i) {
    return static_cast<float>(
        std::accumulate(x.data() + offsets[i], x.data() + offsets[i + 1], 0.0));
  };
  const Doubles inexact = sqrt(arange<double>(x.size()));
  const Doubles sums = segment_sum(inexact, view(offsets));
  for (const int count : {1, 3}) {
    const Threads threads(count);
    BOOST_TEST(matches(segment_sum(x, view(offsets)), shape, total));
    BOOST_TEST(matches(segment_max(x, view(offsets)), shape, [&](Index i) { return *largest(i); }));
    BOOST_TEST(matches(reduce_segments(x, view(offsets), op::argmax), shape,
                       [&](Index i) { return largest(i) - x.data(); }));
    BOOST_TEST(equals(segment_sum(inexact, view(offsets)), sums));
  }
}

BOOST_AUTO_TEST_CASE(rows_of_every_width_are_scattered) {
  const Ints rows = {2, -1, 0, 2};
  for (Index width = 1; width < 36; ++width) {
    auto out = zeros<int>({Index{4}, width});
    scatter_add(out, rows, cast<int>(arange(width) + 1));
    BOOST_TEST(matches(out, out.shape(), [](Index i, Index j) {
      return (i == 1 ? 0 : i == 2 ? 2 : 1) * (j + 1);
    }));
  }
}

BOOST_AUTO_TEST_SUITE_END()
