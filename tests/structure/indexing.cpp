#include <structure/inputs.hpp>

BOOST_AUTO_TEST_SUITE(indexing)
using namespace weft;
using namespace weft::test;

/// Indices of an axis, some counted from the end.
template <std::size_t R>
Tensor<Index, R> indices(const detail::Braced<R>& shape, Index extent) {
  return sample<Index>(shape, 5, static_cast<int>(-extent), static_cast<int>(extent - 1));
}

BOOST_AUTO_TEST_CASE(take_gathers_from_memory_and_from_formulas) {
  const Threads threads(3);
  for (const Matrix& a : matrices()) {
    const auto [rows, columns] = a.shape();
    if (a.size() == 0) continue;
    // Few indices are fetched slice by slice, and many from a computed table.
    for (const Index count : {0, 2, 901}) {
      const auto i = indices({count}, rows);
      const auto j = indices({count}, columns);
      const auto of_rows = [&](Index k, Index c) { return a(i(k), c); };
      const auto of_columns = [&](Index r, Index k) { return a(r, j(k)); };
      BOOST_TEST(matches(take(a, i, 0), {count, columns}, of_rows));
      BOOST_TEST(matches(take(1 * a, i, 0), {count, columns}, of_rows));
      BOOST_TEST(matches(a(_, j), {rows, count}, of_columns));
      BOOST_TEST(matches(1 * take(1 * a, j + 0, -1), {rows, count}, of_columns));
      BOOST_TEST(matches(a(i, j), {count}, [&](Index k) { return a(i(k), j(k)); }));
    }
  }
}

BOOST_AUTO_TEST_CASE(the_axes_of_the_indices_replace_the_axis) {
  const Tensor<float, 2> a = {{1, 2, 3}, {4, 5, 6}};
  const Tensor<std::int8_t, 2> i = {{2}, {-3}};
  BOOST_TEST(equals(take(a, i, 1), {{{3}, {1}}, {{6}, {4}}}));
  BOOST_TEST(equals(take(a, i), {{3}, {4}}));
  BOOST_TEST(equals(take(a, {5, 0}), {6, 1}));
  BOOST_TEST(equals(take(a, Tensor<Index, 0>(1), 1), {2, 5}));
  BOOST_TEST(equals(a(1, i), {{6}, {4}}));
  BOOST_TEST(equals(a(arange(2), i), {{3, 6}, {1, 4}}));
  BOOST_TEST(equals(a(ellipsis, i(0), newaxis), {{{3}}, {{6}}}));
  BOOST_TEST(equals(take(arange(Index{1} << 40), i), {{2}, {(Index{1} << 40) - 3}}));
  BOOST_TEST(equals(take(Tensor<std::uint8_t, 1>{7, 8}, {1, 1, 0}), {8, 8, 7}));
  BOOST_TEST(equals(take(Tensor<std::complex<double>, 2>{{1, 2}, {3, 4}}, {1}, 0), {{3, 4}}));
  Tensor<Index, 1> cycle = {1, 2, 0};
  cycle = cycle(cycle);
  BOOST_TEST(equals(cycle, {2, 0, 1}));
}

BOOST_AUTO_TEST_CASE(along_an_axis_take_reads_what_put_writes) {
  const Threads threads(3);
  for (const Matrix& a : matrices()) {
    const Index rows = a.shape()[0];
    const Index columns = a.shape()[1];
    if (a.size() == 0) continue;
    const auto i = indices({4, columns}, rows);
    const auto j = indices({rows, columns}, columns);
    BOOST_TEST(matches(take_along_axis(a, i, 0), i.shape(),
                       [&](Index r, Index c) { return a(i(r, c), c); }));
    BOOST_TEST(
        matches(take_along_axis(a - max(a, 1, keepdims), j + 0), j.shape(),
                [&](Index r, Index c) { return a(r, j(r, c)) - std::max(a(r, 0), a(r, -1)); }));
    BOOST_TEST(matches(take_along_axis(a(range(1)), j), j.shape(),
                       [&](Index r, Index c) { return a(0, j(r, c)); }));
    Tensor<float, 2> expected = a;
    for_each_index(j.shape(), [&](Shape<2> k) { expected(k[0], at(j, k)) = at(a, k); });
    Tensor<float, 2> copy = a;
    put_along_axis(seamed(copy), j, a);
    BOOST_TEST(equals(copy, expected));
    put_along_axis(a, j, a, 1);
    BOOST_TEST(equals(a, expected));
  }
}

BOOST_AUTO_TEST_CASE(index_arrays_are_assignable) {
  Tensor<float, 2> a = {{1, 2, 3}, {4, 5, 6}};
  const Tensor<Index, 1> i = {1, 0, 1};
  a(i) = {{7}, {8}, {9}};
  BOOST_TEST(equals(a, {{8, 8, 8}, {9, 9, 9}}));
  a(_, i) += 1;
  BOOST_TEST(equals(a, {{9, 9, 8}, {10, 10, 9}}));
  a(i, arange(3)) = 0;
  BOOST_TEST(equals(a, {{9, 0, 8}, {0, 10, 0}}));
  BOOST_TEST(thrown<ShapeError>([&] { a(i) = a; }) ==
             "assign: shape (2, 3) cannot be broadcast to (3, 3)");
}

BOOST_AUTO_TEST_CASE(long_strided_rows_are_gathered_and_scattered) {
  auto memory = sample<float>({2, 1001});
  const Tensor<float, 2> before = memory;
  const auto even = memory(_, range(_, _, 2));
  const Tensor<Index, 1> exchanged = {1, 0};
  BOOST_TEST(matches(even(exchanged), even.shape(),
                     [&](Index i, Index j) { return before(1 - i, 2 * j); }));
  even(exchanged) = even;
  BOOST_TEST(matches(memory, memory.shape(),
                     [&](Index i, Index j) { return before(j % 2 == 0 ? 1 - i : i, j); }));
}

BOOST_AUTO_TEST_CASE(of_repeated_indices_the_last_in_row_major_order_wins) {
  Tensor<float, 1> a = {0, 0, 0};
  const Tensor<float, 2> values = {{1, 2}, {3, 4}};
  a(Tensor<Index, 2>{{0, 1}, {1, 2}}) = transpose(values);
  BOOST_TEST(equals(a, {1, 2, 4}));
}

BOOST_AUTO_TEST_CASE(a_bad_index_is_named_even_from_a_thread) {
  const Threads threads(3);
  auto many = zeros<Index>({1 << 21});
  many(-7) = 5;
  BOOST_TEST(thrown<IndexError>([&] { eval(take(arange(3), many)); }) ==
             "take: index 5 is out of range for axis 0 of extent 3");
  Tensor<float, 1> a = {1, 2, 3};
  BOOST_TEST(thrown<IndexError>([&] { put_along_axis(a, many, 0); }) ==
             "put_along_axis: index 5 is out of range for axis 0 of extent 3");
  BOOST_TEST(equals(a, {1, 2, 3}));
  BOOST_TEST(thrown<IndexError>([&] { eval(take(a, {-4})); }) ==
             "take: index -4 is out of range for axis 0 of extent 3");
  BOOST_TEST(thrown<IndexError>([&] { eval(a(Tensor<std::uint64_t, 1>{UINT64_MAX})); }) ==
             "subscript: index 18446744073709551615 is out of range for axis 0 of extent 3");
  BOOST_TEST(thrown<IndexError>([&] { take(a(range(0)), {0}); }) ==
             "take: axis 0 of shape (0,) has no elements");
  const auto m = zeros<float>({2, 3});
  BOOST_TEST(thrown<IndexError>([&] { eval(m(many(range(1)), Tensor<Index, 1>{3})); }) ==
             "subscript: index 3 is out of range for axis 1 of extent 3");
  BOOST_TEST(
      thrown<ShapeError>([&] {
        take_along_axis(m, zeros<Index>({3, 1}));
      }) ==
      "take_along_axis: shapes (2, 3) and (3, 1) cannot be broadcast together outside axis 1");
}

BOOST_AUTO_TEST_CASE(one_hot_marks_each_label) {
  for (const Shape<2> shape : {Shape<2>{0, 3}, {1, 1}, {5000, 3}, {1031, 1100}}) {
    const auto labels = sample<Index>({shape[0]}, 2, 0, static_cast<int>(shape[1] - 1));
    BOOST_TEST(matches(one_hot(labels, shape[1]), shape,
                       [&](Index i, Index j) { return labels(i) == j; }));
  }
  BOOST_TEST(equals(one_hot<bool>(Tensor<int, 0>(1), 3), {false, true, false}));
  BOOST_TEST(thrown<IndexError>([] {
               eval(one_hot(Tensor<Index, 1>{0, -1}, 3));
             }) == "one_hot: index -1 is out of range for axis 1 of extent 3");
}

BOOST_AUTO_TEST_CASE(a_fused_gather_wraps_and_checks_the_index_in_every_lane) {
  const Tensor<float, 1> table = arange<float>(50);
  for (Index at = 0; at < 40; ++at) {
    Tensor<int, 1> chosen = cast<int>(arange(40));
    chosen(at) = -1;
    BOOST_TEST(matches(2 * table(chosen), {40}, [&](Index i) { return 2 * (i == at ? 49 : i); }));
    chosen(at) = 50;
    BOOST_CHECK_THROW(eval(2 * table(chosen)), IndexError);
  }
}

BOOST_AUTO_TEST_CASE(a_gather_of_points_takes_formulas_as_indices_and_any_strides) {
  Tensor<float, 3> all = reshape(arange<float>(2 * 6 * 40), {2, 6, 40});
  const auto table = flip(all(_, range(3), _), 2);
  for (const Index count : {3, 37}) {
    Tensor<Index, 1> i = arange(count) % 3 + 7;
    const auto planes = reshape(arange(2), {2, 1});
    // Idle lanes would hold -7, which is out of range.
    const auto points = table(planes, i - 7, -1 - arange(count));
    const auto expected = [](Index plane, Index k) { return 240 * plane + k % 3 * 40 + k; };
    BOOST_TEST(matches(points, {2, count}, expected));
    const auto flipped = table(0);
    auto row = all(0, 0, range(count));
    row = flipped(i - i, i - i - 2) + 1;
    BOOST_TEST(matches(row, {count}, [](Index) { return 2; }));
    row = arange<float>(count);
    i(-1) = 10;
    BOOST_TEST(thrown<IndexError>([&] { eval(points); }) ==
               "subscript: index 3 is out of range for axis 1 of extent 3");
  }
}

BOOST_AUTO_TEST_SUITE_END()
