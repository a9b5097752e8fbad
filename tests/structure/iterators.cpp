#include <structure/inputs.hpp>

#include <algorithm>

BOOST_AUTO_TEST_SUITE(iterators)
using namespace weft;
using namespace weft::test;

BOOST_AUTO_TEST_CASE(a_view_is_walked_in_row_major_order_both_ways) {
  const auto check = [](const auto& v) {
    std::vector<float> expected;
    for_each_index(v.shape(), [&](const auto& index) { expected.push_back(at(v, index)); });
    BOOST_TEST(std::ranges::equal(v, expected));
    BOOST_TEST(std::equal(expected.rbegin(), expected.rend(), std::reverse_iterator(v.end())));
    for (Index i = 0; i < v.size(); i += 1 + v.size() / 7) BOOST_TEST(v.begin()[i] == expected[i]);
  };
  for (const Matrix& a : matrices()) {
    check(a);
    check(broadcast_to(a, {2, a.shape()[0], a.shape()[1]}));
    check(a(_, newaxis, range(1, _)));
  }
  check(view(Tensor<float, 0>(4)));
}

BOOST_AUTO_TEST_CASE(standard_algorithms_write_through) {
  Tensor<float, 2> a = {{3, 9, 0}, {1, 8, 0}, {2, 7, 0}};
  std::sort(a(_, 0).begin(), a(_, 0).end());
  BOOST_TEST(equals(a, {{1, 9, 0}, {2, 8, 0}, {3, 7, 0}}));
  std::ranges::sort(transpose(a(_, range(2))), std::greater());
  BOOST_TEST(equals(a, {{9, 3, 0}, {8, 2, 0}, {7, 1, 0}}));
  for (float& x : a(range(_, _, 2), -1)) x = 5;
  BOOST_TEST(equals(a(_, 2), {5, 0, 5}));
}

BOOST_AUTO_TEST_CASE(reordering_a_list_of_views_leaves_the_elements_alone) {
  Tensor<float, 2> a = {{1, 2}, {3, 4}, {5, 6}};
  auto rows = unstack(a);
  std::reverse(rows.begin(), rows.end());
  rows.reserve(16);
  rows.insert(rows.begin(), a(1));
  BOOST_TEST(equals(stack<0>(rows), {{3, 4}, {5, 6}, {3, 4}, {1, 2}}));
  std::sort(rows.begin(), rows.end(), [](const auto& v, const auto& w) { return v(0) < w(0); });
  BOOST_TEST(equals(stack<0>(rows), {{1, 2}, {3, 4}, {3, 4}, {5, 6}}));
  const std::vector<View<float, 1>> more = {a(2), a(0)};
  rows.insert(rows.begin() + 1, more.begin(), more.end());
  rows.insert(rows.begin(), 2, rows.back());
  rows.resize(9, a(0));
  BOOST_TEST(equals(stack<0>(rows)(_, 0), {5, 5, 1, 5, 1, 3, 3, 5, 1}));
  auto first = concat<0>(a(0), a(1));
  auto last = concat<0>(a(2), a(2));
  std::swap(first, last);
  BOOST_TEST(equals(first, {5, 6, 5, 6}));
  first.rebind(last);
  BOOST_TEST(equals(first, {1, 2, 3, 4}));
  BOOST_TEST(equals(a, {{1, 2}, {3, 4}, {5, 6}}));
}

BOOST_AUTO_TEST_CASE(a_list_of_views_is_erased_from_and_assigned_without_writing) {
  Tensor<float, 2> a = {{1, 2}, {3, 4}, {5, 6}, {7, 8}};
  auto rows = unstack(a);
  rows.erase(rows.begin());
  std::erase_if(rows, [](const auto& row) { return row(0) == 5; });
  BOOST_TEST(equals(stack<0>(rows), {{3, 4}, {7, 8}}));
  auto others = unstack(a);
  others = rows;
  BOOST_TEST(equals(stack<0>(others), {{3, 4}, {7, 8}}));
  BOOST_TEST(equals(a, {{1, 2}, {3, 4}, {5, 6}, {7, 8}}));
  rows[0](ellipsis) = rows[1];
  rows[1](ellipsis) = a(0);
  BOOST_TEST(equals(a, {{1, 2}, {7, 8}, {5, 6}, {1, 2}}));
  rows[0] = 0;
  auto doubled = unstack(2 * a);
  doubled.erase(doubled.begin());
  BOOST_TEST(equals(doubled[0], {0, 0}));
}

BOOST_AUTO_TEST_CASE(swap_elements_writes_through_both_views) {
  Tensor<float, 2> a = {{1, 2}, {3, 4}, {5, 6}};
  swap_elements(a(0), a(1));
  BOOST_TEST(equals(a, {{3, 4}, {1, 2}, {5, 6}}));
  BOOST_TEST(thrown<ShapeError>([&] { swap_elements(a(0), a(_, 0)); }) ==
             "swap_elements: shapes (2,) and (3,) differ");
}

BOOST_AUTO_TEST_CASE(asarray_copies_only_what_is_not_a_tensor_already) {
  Tensor<float, 1> a = {1.5, 2};
  BOOST_TEST(asarray(a).data() == a.data());
  BOOST_TEST(equals(asarray<int>(a), {1, 2}));
  BOOST_TEST(equals(asarray(2 * a), {3, 4}));
  BOOST_TEST(equals(asarray(std::vector<float>{5, 6}), {5, 6}));
  BOOST_TEST(asarray<float>(7).item() == 7);
}

BOOST_AUTO_TEST_SUITE_END()
