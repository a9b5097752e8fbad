// Formulas of reductions along the last axis run a block of rows at a time. The shapes here cross
// each size at which they change their way, and the values are whole numbers, so all is exact.
#include <support/check.hpp>

#include <guarantees/fenced.hpp>

#include <atomic>

BOOST_AUTO_TEST_SUITE(row_formulas)
using namespace weft;
using namespace weft::test;

/// Calls `check(rows, columns)` around a group of rows, a batch, a run and a block.
void for_each_shape(const std::function<void(Index, Index)>& check) {
  for (const Index columns : {1, 2, 3, 4, 5, 7, 8, 9, 16, 19, 33, 65, 128, 131, 300}) {
    for (const Index rows : {1, 2, 3, 4, 5, 7, 9, 17, 25, 131}) check(rows, columns);
  }
  for (const Index columns : {2049, 4000, 8192, 8193}) check(5, columns);
  check(3000, 201);
}

/// A plain loop over row `i`.
template <class Matrix, class F>
double fold_of(const Matrix& a, Index i, double total, const F& step) {
  for (Index j = 0; j < a.shape()[1]; ++j) total = step(total, a.unchecked(i, j));
  return total;
}

struct RowFacts {
  explicit RowFacts(const View<const float, 2>& a) {
    for (Index i = 0; i < a.shape()[0]; ++i) {
      sums.push_back(fold_of(a, i, 0, std::plus()));
      peaks.push_back(fold_of(a, i, -1e9, [](double x, double y) { return std::max(x, y); }));
    }
  }

  std::vector<double> sums, peaks;
};

/// Assigns a formula that has a stage inside a stage, each of them twice.
void assign_shares(const View<float, 2>& y, const View<const float, 2>& x,
                   const View<const float, 1>& gain) {
  const auto drops = cache(x - max(x, 1, keepdims));
  y = drops * (gain + 1) - (2 * sum(drops, 1, keepdims) + 1);
}

auto expected_shares(const Tensor<float, 2>& x, const Tensor<float, 1>& gain) {
  return [&, facts = RowFacts(x)](Index i, Index j) {
    const double total = facts.sums[i] - facts.peaks[i] * static_cast<double>(x.shape()[1]);
    return (x(i, j) - facts.peaks[i]) * (gain(j) + 1) - (2 * total + 1);
  };
}

BOOST_AUTO_TEST_CASE(rows_of_any_width_touch_no_byte_beyond_their_ends) {
  for_each_shape([](Index rows, Index columns) {
    // All are negative, so a lane beyond the end of a row would win its maximum.
    const auto values = sample<float>({rows, columns}, 1, -19, -1);
    const auto gain = sample<float>({columns}, 2);
    const Fenced from(values.size() * sizeof(float)), to(values.size() * sizeof(float));
    const auto x = view(reinterpret_cast<float*>(from.end()) - values.size(), {rows, columns});
    const auto y = view(reinterpret_cast<float*>(to.end()) - values.size(), {rows, columns});
    x = values;
    assign_shares(y, x, gain);
    BOOST_TEST(matches(y, {rows, columns}, expected_shares(values, gain)));
  });
}

BOOST_AUTO_TEST_CASE(a_row_formula_may_overlap_its_operands_and_have_any_strides) {
  for (const Shape<2> shape : {Shape<2>{3, 3}, Shape<2>{6, 11}, Shape<2>{150, 150}}) {
    const Index rows = shape[0], columns = shape[1];
    const auto before = sample<float>({rows + 1, columns + 1});
    const auto top = range(rows), left = range(columns), rest = range(1, _);
    const auto check = [&](const auto& to, const auto& from, const auto& weights) {
      auto all = before;
      const Tensor<float, 2> x = from(all);
      const Tensor<float, 1> gain = weights(all);
      assign_shares(to(all), from(all), weights(all));
      BOOST_TEST(matches(to(all), x.shape(), expected_shares(x, gain)));
    };
    using Part = std::function<View<float, 2>(Tensor<float, 2>&)>;
    const Part parts[] = {
        [&](auto& a) { return a(top, left); }, [&](auto& a) { return a(rest, left); },
        [&](auto& a) { return a(top, rest); }, [&](auto& a) { return flip(a(top, left), 0); },
        [&](auto& a) { return flip(a(top, left), 1); }};
    auto other = before;
    const Part elsewhere = [&](auto& /*a*/) { return other(top, left); };
    for (const Part& to : parts) {
      for (const Part& from : parts) check(to, from, [&](auto& a) { return a(rows, left); });
      check(to, to, [&](auto& a) { return a(0, left); });
      check(to, elsewhere, [&](auto& a) { return flip(a(0, left)); });
      check(elsewhere, to, [&](auto& a) { return a(0, left); });
    }
  }
}

BOOST_AUTO_TEST_CASE(values_of_rows_make_a_formula_of_their_own) {
  for_each_shape([](Index rows, Index columns) {
    const auto x = sample<float>({rows, columns}, 3, -19, -1);
    const auto start = sample<float>({rows}, 4);
    const RowFacts facts(x);
    const auto drops = [&](Index i) {
      return facts.sums[i] - facts.peaks[i] * static_cast<double>(columns);
    };
    auto y = start;
    y += sum(x, 1) - 2 * max(x, 1);
    BOOST_TEST(
        matches(y, {rows}, [&](Index i) { return start(i) + facts.sums[i] - 2 * facts.peaks[i]; }));
    y = sum(x - max(x, 1)(_, newaxis), 1);
    BOOST_TEST(matches(y, {rows}, drops));
    y = sum(x, 1);
    BOOST_TEST(matches(y, {rows}, [&](Index i) { return facts.sums[i]; }));
    auto own = x;
    own(_, 0) = sum(own, 1);
    BOOST_TEST(matches(own(_, 0), {rows}, [&](Index i) { return facts.sums[i]; }));
  });
}

BOOST_AUTO_TEST_CASE(a_vector_that_every_row_reads_may_get_the_values_of_the_rows) {
  const Index n = 100;
  const auto x = sample<float>({n, n});
  auto v = sample<float>({n}, 2);
  const Tensor<float, 2> weighted = x * v;
  const RowFacts plain(x), facts(weighted);
  v = sum(x * v, 1) - max(x, 1);
  BOOST_TEST(matches(v, {n}, [&](Index i) { return facts.sums[i] - plain.peaks[i]; }));
}

BOOST_AUTO_TEST_CASE(reductions_that_are_not_along_the_rows_are_not_taken_for_it) {
  for (const Index n : {2, 9, 70}) {
    const auto x = sample<float>({n, n});
    const RowFacts rows(x), columns(transpose(x));
    const auto less = [&](const auto& term) {
      return [&x, term](Index i, Index j) { return x(i, j) - term(i, j); };
    };
    for (const int axis : {0, 1}) {
      const auto term = [&](Index i, Index j) {
        return axis == 0 ? columns.sums[j] : rows.sums[i];
      };
      BOOST_TEST(matches(x - sum(x, axis, keepdims), {n, n}, less(term)));
    }
    BOOST_TEST(matches(x - sum(x(range(1), _), 1, keepdims), {n, n},
                       less([&](Index, Index) { return rows.sums[0]; })));
    BOOST_TEST(matches(x - transpose(sum(x, 1, keepdims)), {n, n},
                       less([&](Index, Index j) { return rows.sums[j]; })));
    BOOST_TEST(matches(x - flip(sum(x, 1, keepdims), 0), {n, n},
                       less([&](Index i, Index) { return rows.sums[n - 1 - i]; })));
    const auto weights = x(_, range(1));
    BOOST_TEST(matches(x - weights * sum(x, 1, keepdims), {n, n},
                       less([&](Index i, Index) { return x(i, 0) * rows.sums[i]; })));
  }
}

BOOST_AUTO_TEST_CASE(any_reducer_is_a_term_and_positions_follow_the_block) {
  const auto last = [](auto /*first*/, auto second) { return second; };
  for_each_shape([&](Index rows, Index columns) {
    const auto x = sample<float>({rows, columns}, 5, -19, -1);
    const Tensor<double, 2> y = tril(x) + argmax(x, 1, keepdims) - reduce(x, last, 1, keepdims);
    BOOST_TEST(matches(y, {rows, columns}, [&, facts = RowFacts(x)](Index i, Index j) {
      const float* const row = &x(i, 0);
      // It is looked for in each row's first and last column alone, which keeps the test quick.
      if (j > 0 && j < columns - 1) return y(i, 0) - row[0] + (j <= i ? row[j] : 0);
      const auto place = static_cast<double>(std::find(row, row + columns, facts.peaks[i]) - row);
      return (j <= i ? row[j] : 0) + place - row[columns - 1];
    }));
  });
}

BOOST_AUTO_TEST_CASE(leading_axes_count_as_rows_where_they_join) {
  const auto x = sample<float>({7, 50, 13}), lines = sample<float>({7, 50, 13}, 2);
  for (const View<const float, 3>& other :
       {lines(_, _, _), lines(range(1), _, _), lines(_, range(1), _), flip(lines, 1)}) {
    const auto both = broadcast_to(other, x.shape());
    BOOST_TEST(matches(other - sum(x, -1, keepdims), x.shape(), [&](Index i, Index j, Index k) {
      return both(i, j, k) - fold_of(x(i), j, 0, std::plus());
    }));
  }
}

BOOST_AUTO_TEST_CASE(a_cache_in_a_row_formula_is_computed_once) {
  // Rows of whole batches, so that no idle lane is counted.
  for (const Index rows : {1, 6, 400}) {
    const auto x = sample<float>({rows, 64});
    std::atomic<Index> lanes = 0;
    const auto counted = cache(map([&](auto v) { return lanes += v.size, v; }, x));
    const Tensor<float, 2> y = counted * counted - sum(counted, 1, keepdims);
    BOOST_TEST(lanes == x.size());
    BOOST_TEST(matches(y, x.shape(), [&, facts = RowFacts(x)](Index i, Index j) {
      return x(i, j) * x(i, j) - facts.sums[i];
    }));
  }
}

template <class T>
void check_long_sums(double tolerance) {
  for (const Index columns : {500, 3840, 7680, 30'000}) {
    const Tensor<T, 2> x = full<T>({6, columns}, T(0.1));
    const auto exact = static_cast<long double>(T(0.1)) * columns;
    BOOST_TEST(matches(
        sum(x, 1), {6}, [&](Index) { return exact; }, tolerance));
  }
}

BOOST_AUTO_TEST_CASE(sums_of_interleaved_rows_stay_accurate) {
  check_long_sums<float>(1e-6);
  check_long_sums<double>(1e-14);
}

BOOST_AUTO_TEST_SUITE_END()
