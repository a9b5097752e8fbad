#include <support/check.hpp>
#include <tensor/algorithm.hpp>

#include <boost/test/unit_test.hpp>

#include <numeric>
#include <random>

BOOST_AUTO_TEST_SUITE(sorting)

using namespace weft;
using namespace weft::test;
using Ints = Tensor<int, 1>;
using Floats = Tensor<float, 1>;

template <class T>
void check_against_stable_sort(Index rows, Index length) {
  const auto a = sample<T>({length, rows}, 5, -300, 300);
  for (const Order order : {ascending, descending}) {
    auto expected = empty<Index>(a.shape());
    for (Index j = 0; j < rows; ++j) {
      std::vector<Index> line(length);
      std::iota(line.begin(), line.end(), 0);
      std::stable_sort(line.begin(), line.end(), [&](Index x, Index y) {
        return order == ascending ? a(x, j) < a(y, j) : a(x, j) > a(y, j);
      });
      expected(_, j) = view(line);
    }
    const auto in_order = [&](Index i, Index j) { return a(expected(i, j), j); };
    BOOST_TEST(equals(argsort(a, 0, order), expected));
    BOOST_TEST(equals(transpose(argsort(transpose(a), -1, order)), expected));
    BOOST_TEST(matches(sort(a, 0, order), a.shape(), in_order));
    for (const Index k : {Index{0}, length / 100, length / 2, length}) {
      const auto [best, where] = top_k(a, k, 0, order);
      BOOST_TEST(equals(where, expected(range(0, k), _)));
      BOOST_TEST(matches(best, {k, rows}, in_order));
    }
  }
}

BOOST_AUTO_TEST_CASE(sorts_agree_with_a_stable_sort_on_any_thread_count) {
  for (const int count : {1, 2, 7}) {
    const Threads threads(count);
    check_against_stable_sort<float>(1, 60'001);
    check_against_stable_sort<float>(3, 0);
    check_against_stable_sort<Index>(40, 500);
  }
}

/// Each kind of line takes its own way: even, clustered at many scales, few values, and extremes.
template <class T>
T awkward_value(int kind, std::mt19937_64& random) {
  using Bits = detail::UnsignedOfSize<sizeof(T)>;
  const std::uint64_t bits = random();
  if (kind == 0) return std::bit_cast<T>(static_cast<Bits>(bits));
  if (kind == 1) return std::bit_cast<T>(static_cast<Bits>(bits >> random() % 64));
  if (kind == 2) return static_cast<T>(bits % 7);
  return std::bit_cast<T>(static_cast<Bits>(std::rotr(static_cast<Bits>(bits % 8 - 4), 1)));
}

template <class T>
void check_bits_against_stable_sort(Index rows, Index length) {
  std::mt19937_64 random(length);
  for (int kind = 0; kind < 4; ++kind) {
    auto a = empty<T>({rows, length});
    std::generate_n(a.data(), a.size(), [&] { return awkward_value<T>(kind, random); });
    const Order order = (kind + length) % 2 == 0 ? ascending : descending;
    std::vector<T> expected(a.data(), a.data() + a.size());
    for (auto line = expected.begin(); line != expected.end(); line += length) {
      std::stable_sort(line, line + length, [&](T x, T y) {
        return std::isnan(y) ? !std::isnan(x) : order == ascending ? x < y : x > y;
      });
    }
    const auto has_expected_bits = [&](const Tensor<T, 2>& got) {
      return std::memcmp(got.data(), expected.data(), expected.size() * sizeof(T)) == 0;
    };
    BOOST_TEST_INFO_SCOPE(rows << " lines of " << length << ", kind " << kind);
    BOOST_TEST(has_expected_bits(sort(a, 1, order)));
    BOOST_TEST(has_expected_bits(take_along_axis(a, argsort(a, 1, order), 1)));
  }
}

BOOST_AUTO_TEST_CASE(lines_of_any_length_and_spread_keep_every_bit) {
  const Threads threads(3);
  for (const auto& [rows, length] : {std::pair<Index, Index>{700, 1},
                                     {1500, 3},
                                     {70, 37},
                                     {1, 129},
                                     {1, 191},
                                     {2, 1000},
                                     {17, 2048},
                                     {3, 2049},
                                     {17, 4099},
                                     {1, 70'001}}) {
    check_bits_against_stable_sort<float>(rows, length);
    check_bits_against_stable_sort<double>(rows, length);
    check_bits_against_stable_sort<std::int8_t>(rows, length);
  }
}

BOOST_AUTO_TEST_CASE(a_line_may_end_anywhere_in_a_register) {
  for (Index length = 1; length < 700; length += length < 300 ? 1 : 13) {
    check_bits_against_stable_sort<float>(1, length);
    check_bits_against_stable_sort<double>(1, length);
  }
}

BOOST_AUTO_TEST_CASE(long_lines_with_a_pattern_are_sorted) {
  const Threads threads(3);
  constexpr Index n = 1 << 17;
  const std::function<Index(Index)> patterns[] = {
      [](Index i) { return i; }, [](Index i) { return -i; }, [](Index i) { return i % 64; },
      [](Index i) { return std::min(i, n - i); }, [](Index i) { return i == 9 ? 0 : INT64_MAX; }};
  for (const auto& pattern : patterns) {
    auto a = empty<Index>({1, n});
    for (Index i = 0; i < n; ++i) a(0, i) = pattern(i);
    const auto sorted = sort(a);
    std::sort(a.begin(), a.end());
    BOOST_TEST(std::equal(a.begin(), a.end(), sorted.begin()));
  }
}

BOOST_AUTO_TEST_CASE(nan_comes_last_and_zeros_keep_their_order) {
  const Floats a = {-NAN, 0.0F, INFINITY, -0.0F, NAN, -INFINITY, 0.0F, -1};
  const Floats sorted = sort(a);
  BOOST_TEST(equals(sorted, {-INFINITY, -1, 0, 0, 0, INFINITY, NAN, NAN}));
  BOOST_TEST((!std::signbit(sorted(2)) && std::signbit(sorted(3)) && !std::signbit(sorted(4))));
  BOOST_TEST(equals(argsort(a), {5, 7, 1, 3, 6, 2, 0, 4}));
  BOOST_TEST(equals(sort(a, 0, descending), {INFINITY, 0, 0, 0, -1, -INFINITY, NAN, NAN}));
  BOOST_TEST(equals(top_k(a, 2).indices, {2, 1}));
  BOOST_TEST(thrown<ShapeError>([&] { top_k(a, 9); }) ==
             "top_k: cannot take 9 from axis 0 of shape (8,)");
}

BOOST_AUTO_TEST_CASE(searchsorted_agrees_with_the_standard_bounds) {
  const auto x = sample<float>({3, 25}, 2, -11, 11);
  for (Index size = 0; size < 40; ++size) {
    const Floats table = sort(sample<float>({size}));
    BOOST_TEST(matches(searchsorted(table, x), x.shape(), [&](Index i, Index j) {
      return std::lower_bound(table.begin(), table.end(), x(i, j)) - table.begin();
    }));
    BOOST_TEST(matches(searchsorted(table, x, Side::right), x.shape(), [&](Index i, Index j) {
      return std::upper_bound(table.begin(), table.end(), x(i, j)) - table.begin();
    }));
  }
  const Floats table = {1, 2, NAN, NAN};
  BOOST_TEST(equals(searchsorted(table, Floats{NAN, 9}), {2, 2}));
  BOOST_TEST(equals(searchsorted(table, Floats{NAN, 9}, Side::right), {4, 2}));
  BOOST_TEST(searchsorted(Ints{1, 0, 2, 0, 3}(range(_, _, 2)), 3) == 2);
  BOOST_TEST(searchsorted(Ints{1, 2}, Index{1} << 40) == 2);
}

BOOST_AUTO_TEST_CASE(run_length_encode_gives_boundaries) {
  BOOST_TEST(equals(run_length_encode(Ints{5, 5, 7}), {0, 2, 3}));
  BOOST_TEST(equals(run_length_encode(Ints()), {0}));
  BOOST_TEST(equals(run_length_encode(Ints{5}), {0, 1}));
  BOOST_TEST(equals(run_length_encode(floor_divide(arange(900'000), 3)), arange(0, 900'001, 3)));
}

BOOST_AUTO_TEST_CASE(unique_finds_values_firsts_inverse_and_counts) {
  const Tensor<float, 2> a = {{7, NAN, 2}, {NAN, 7, 7}};
  const auto all = unique_all(a);
  BOOST_TEST(equals(all.values, {2, 7, NAN, NAN}));
  BOOST_TEST(equals(all.indices, {2, 0, 1, 3}));
  BOOST_TEST(equals(all.inverse_indices, {{1, 2, 0}, {3, 1, 1}}));
  BOOST_TEST(equals(all.counts, {1, 3, 1, 1}));
  BOOST_TEST(equals(unique_counts(a).counts, {1, 3, 1, 1}));
  BOOST_TEST(equals(unique_inverse(a).inverse_indices, {{1, 2, 0}, {3, 1, 1}}));
  BOOST_TEST(unique_values(Floats()).size() == 0);
}

BOOST_AUTO_TEST_CASE(isin_compares_values_across_types) {
  const Floats a = {1, 2.5, NAN, 9, -4};
  BOOST_TEST(equals(isin(a, Floats{9, NAN, 1, 1}), {true, false, false, true, false}));
  BOOST_TEST(equals(isin(a, Ints{2, -4}), {false, false, false, false, true}));
  const Ints whole = {-3, -2, -1, 0, 1, INT32_MIN, INT32_MAX};
  BOOST_TEST(equals(isin(whole, Ints{0, -2}), {false, true, false, true, false, false, false}));
  BOOST_TEST(
      equals(isin(whole, Ints{INT32_MAX, -3}), {true, false, false, false, false, false, true}));
  BOOST_TEST(equals(isin(a, Floats()), zeros<bool>({5})));
}

BOOST_AUTO_TEST_CASE(a_number_is_rounded_to_half_before_it_is_searched_for) {
  const Tensor<half, 1> table = {0.1, 0.3};
  BOOST_TEST(searchsorted(table, 0.1) == 0);
  BOOST_TEST(searchsorted(table, 0.3, Side::right) == 2);
}

BOOST_AUTO_TEST_CASE(a_search_between_signed_and_unsigned_64_bits_is_exact) {
  constexpr Index big = Index{1} << 60;
  const Tensor<Index, 1> with_sign = {-1, big, big + 2};
  const Tensor<std::uint64_t, 1> without = {big + 1, big + 3, UINT64_MAX};
  BOOST_TEST(equals(searchsorted(with_sign, without), {2, 3, 3}));
  BOOST_TEST(equals(searchsorted(without, with_sign, Side::right), {0, 0, 1}));
  BOOST_TEST(searchsorted(with_sign, std::uint64_t{big + 1}) == 2);
}

BOOST_AUTO_TEST_CASE(membership_between_signed_and_unsigned_64_bits_is_exact) {
  constexpr std::int64_t large = std::int64_t{1} << 60;
  const Tensor<std::int64_t, 1> signs = {large + 1, large, -1};
  const Tensor<std::uint64_t, 1> sizes = {large, UINT64_MAX};
  BOOST_TEST(equals(isin(signs, sizes), {false, true, false}));
  BOOST_TEST(equals(isin(sizes, signs), {true, false}));
}

BOOST_AUTO_TEST_SUITE_END()
