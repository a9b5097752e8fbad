#include <support/check.hpp>
#include <support/files.hpp>
#include <tensor/algorithm.hpp>
#include <tensor/dist.hpp>
#include <tensor/npy.hpp>

#include <sstream>

BOOST_AUTO_TEST_SUITE(fixed_values)

using namespace weft;
using namespace weft::test;
using V3 = Fixed<double, 3>;
using M23 = Fixed<double, 2, 3>;

BOOST_AUTO_TEST_CASE(is_made_from_braces_and_expressions) {
  const V3 u = {1, 2.5, sum(Fixed<int, 2>{1, 2})};
  BOOST_TEST(equals(u, {1, 2.5, 3}));
  BOOST_TEST(equals(V3(), {0, 0, 0}));
  const Fixed<float, 2, 2> unit = eye(2);
  BOOST_TEST(equals(unit, {{1, 0}, {0, 1}}));
  const Tensor<double, 2> x = {{1, 2, 3}, {5, 7, 9}, {0, 1, 0}};
  BOOST_TEST(equals(V3(x(1) - x(0) * u), {4, 2, 0}));
  BOOST_TEST(equals(V3(x(_, 1) + x(1, range(1))), {7, 12, 6}));
  BOOST_TEST(equals(V3(x(_, 2)), {3, 9, 0}));
}

BOOST_AUTO_TEST_CASE(run_time_extents_are_checked_before_anything_is_written) {
  V3 u = {1, 2, 3};
  const Tensor<double, 1> four = {1, 2, 3, 4};
  BOOST_CHECK_THROW(u = four, ShapeError);
  BOOST_CHECK_THROW(u = four(range(2)) * 2, ShapeError);
  BOOST_CHECK_THROW(u += four, ShapeError);
  BOOST_CHECK_THROW(V3(four(range(1))), ShapeError);
  BOOST_CHECK_THROW(u(3), IndexError);
  BOOST_CHECK_THROW((M23{{1, 2, 3}, {4, 5}}), ShapeError);
  BOOST_CHECK_THROW((M23{{1, 2, 3}}), ShapeError);
  BOOST_TEST(equals(u, {1, 2, 3}));
}

BOOST_AUTO_TEST_CASE(an_expression_keeps_a_copy) {
  Tensor<double, 1> t = {10, 20, 30};
  auto u = std::make_unique<V3>(1, 2, 3);
  const auto lazy = t + *u;
  const auto tail = (*u)(range(1, 3));
  *u = 0;
  u.reset();
  t += 1;
  BOOST_TEST(equals(lazy, {12, 23, 34}));
  BOOST_TEST(equals(tail, {2, 3}));
}

BOOST_AUTO_TEST_CASE(slices_are_written_where_they_are_made) {
  M23 m = {{1, 2, 3}, {4, 5, 6}};
  m(0) = m(1);
  m(_, 1) += Fixed<double, 2>{10, 20};
  m(1, -1) = 0;
  BOOST_TEST(equals(m, {{4, 15, 6}, {4, 25, 0}}));
  m(_, range(2)) = m(_, range(1, 3));
  m(m > 20) = -1;
  BOOST_TEST(equals(m, {{15, 6, 6}, {-1, 0, 0}}));
  m(1) = {7, 8, 9};
  m(ellipsis, 0) = 1;
  BOOST_TEST(equals(m(_, newaxis, 1), {{6}, {8}}));
  BOOST_TEST(m(1)(2) == 9);
  BOOST_TEST(equals(m, {{1, 6, 6}, {1, 8, 9}}));
}

BOOST_AUTO_TEST_CASE(it_mixes_with_views) {
  const V3 u = {1, 2, 3};
  auto t = zeros({3, 3});
  t(0) += u;
  t(_, 2) = t(0) * u;
  t(2) -= t(0, range(1, 2)) * u;
  BOOST_TEST(equals(t, {{1, 2, 1}, {0, 0, 4}, {-2, -4, 3}}));
  BOOST_CHECK_THROW(t(0, range(2)) = u, ShapeError);
}

BOOST_AUTO_TEST_CASE(files_and_sinks_take_it) {
  const Folder folder;
  save_npy(folder.path, M23{{1, 2, 3}, {4, 5, 6}});
  const M23 loaded = load_npy<double, 2>(folder.path);
  M23 m = loaded;
  cal::run_threads(2, [&](Cal& cal) {
    V3 total;
    all_reduce(cal, total, op::sum) = V3(loaded(cal.rank()));
    if (cal.rank() == 0) m(0) = total;
  });
  BOOST_TEST(equals(m, {{5, 7, 9}, {4, 5, 6}}));
}

BOOST_AUTO_TEST_CASE(overlap_is_right) {
  Fixed<int, 2, 2> m = {{1, 2}, {3, 4}};
  m = transpose(m) + m(0);
  BOOST_TEST(equals(m, {{2, 5}, {3, 6}}));
  V3 u = {1, 2, 3};
  u = flip(view(u)) * 2;
  flip(view(u)) += u;
  BOOST_TEST(equals(u, {8, 8, 8}));
}

BOOST_AUTO_TEST_CASE(other_functions_take_it) {
  V3 u = {3, 1, 2}, v;
  M23 m = {{1, 2, 3}, {4, 5, 6}};
  BOOST_TEST(equals(sum(m, 0), {5, 7, 9}));
  BOOST_TEST(equals(cumsum(u), {3, 4, 6}));
  BOOST_TEST(equals(reshape(m, {3, 2})(2), {5, 6}));
  BOOST_TEST(equals(take(u, Fixed<int, 2>{2, 0}), {2, 3}));
  BOOST_TEST(equals(map([](double x) { return x * x; }, u), {9, 1, 4}));
  together(v, m(0)) = zip(u + 1, u - 1);
  scatter_add(v, Fixed<int, 2>{0, 0}, 1.0);
  swap_elements(u, m(1));
  BOOST_TEST(equals(v, {6, 2, 3}));
  BOOST_TEST(equals(u, {4, 5, 6}));
  std::ostringstream fixed, tensor;
  fixed << m;
  tensor << Tensor<double, 2>{{2, 0, 1}, {3, 1, 2}};
  BOOST_TEST(fixed.str() == tensor.str());
}

BOOST_AUTO_TEST_SUITE_END()
