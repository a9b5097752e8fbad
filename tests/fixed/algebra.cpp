#include <support/check.hpp>
#include <tensor/linalg.hpp>

BOOST_AUTO_TEST_SUITE(fixed_algebra)

using namespace weft;
using namespace weft::test;
using V3 = Fixed<double, 3>;
using M3 = Fixed<double, 3, 3>;

BOOST_AUTO_TEST_CASE(products_of_every_form) {
  const Fixed<int, 2, 3> a = {{1, 2, 3}, {4, 5, 6}};
  const V3 u = {1, 0, -2};
  BOOST_TEST(equals(matmul(a, transpose(a)), {{14, 32}, {32, 77}}));
  BOOST_TEST(equals(matmul(a, u), {-5, -8}));
  BOOST_TEST(equals(matmul(Fixed<float, 2>{1, -1}, a), {-3, -3, -3}));
  BOOST_TEST(matmul(u, u).item() == 5);
  BOOST_TEST(equals(outer(a(_, 0), u), {{1, 0, -2}, {4, 0, -8}}));
  BOOST_TEST(equals(cross(u, a(1)), {10, -14, 5}));
  BOOST_TEST(as_eigen(u).sum() == -1);
  BOOST_TEST(trace(a).item() == 6);
  BOOST_TEST(trace(a, 2).item() == 3);
  BOOST_TEST(trace(a, -1).item() == 4);
}

BOOST_AUTO_TEST_CASE(cross_takes_any_layout_and_overlap) {
  auto a = sample<double>({3001, 3});
  const auto b = sample<double>({3001, 3}, 2);
  const Tensor<double, 2> before = a, upright = transpose(a), other = transpose(b);
  const auto expected = [&](Index i, Index k) {
    return before(i, (k + 1) % 3) * b(i, (k + 2) % 3) - before(i, (k + 2) % 3) * b(i, (k + 1) % 3);
  };
  BOOST_TEST(matches(transpose(eval(cross(upright, other, 0))), a.shape(), expected));
  BOOST_TEST(matches(cross(a, b)(_, 1), {{3001}}, [&](Index i) { return expected(i, 1); }));
  a = cross(a, b);
  a(7) = before(7);
  a(7) = cross(a(7), V3(b(7)));
  BOOST_TEST(matches(a, a.shape(), expected));
}

/// Matrices of whole numbers with a known determinant: triangles multiplied, with two rows swapped.
template <class T, Index N>
void check_solvers() {
  constexpr Index count = 21;
  auto stack = zeros<T>({count, N, N}), grams = stack, lowers = stack;
  auto rights = zeros<T>({count, N, 1});
  const auto xs = sample<T>({count, N, 1}), draws = sample<T>({count, N, N}, 3, -1, 1);
  for_each_index(stack.shape(), [&](const Shape<3>& at) {
    const auto [s, i, j] = at;
    lowers(s, i, j) = i == j ? 3 : i > j ? draws(s, i, j) : 0;
  });
  for_each_index(Shape<4>{{count, N, N, N}}, [&](const Shape<4>& at) {
    const auto [s, i, j, k] = at;
    const T term = lowers(s, i, k) * lowers(s, j, k);
    const Index row = i < 2 ? 1 - i : i;
    grams(s, i, j) += term;
    stack(s, row, j) += term;
    rights(s, row, 0) += term * xs(s, j, 0);
  });
  const double tolerance = sizeof(T) == 4 ? 1e-6 : 1e-13;
  const auto dets = det(stack);
  const auto inverses = inv(stack), solutions = solve(stack, rights), factors = cholesky(grams);
  for (Index s = 0; s < count; ++s) {
    const Fixed<T, N, N> a = stack(s);
    const auto inverse = inv(a);
    const auto x = solve(a, Fixed<T, N, 1>(rights(s)));
    const auto lower = cholesky(Fixed<T, N, N>(grams(s)));
    BOOST_TEST(same_value<double>(dets(s), -std::pow(9.0, N), tolerance));
    BOOST_TEST(max(abs(matmul(a, inverse) - Fixed<T, N, N>(eye<T>(N)))).item() < tolerance);
    for (Index i = 0; i < N; ++i) BOOST_TEST(std::abs(x(i, 0) - xs(s, i, 0)) < tolerance);
    BOOST_TEST(std::ranges::equal(lower, lowers(s)));
    // A matrix gives the same bits alone as in a stack.
    BOOST_TEST(det(a).item() == dets(s));
    BOOST_TEST(std::ranges::equal(inverse, inverses(s)));
    BOOST_TEST(std::ranges::equal(x, solutions(s)));
    BOOST_TEST(std::ranges::equal(lower, factors(s)));
  }
}

BOOST_AUTO_TEST_CASE(small_matrices_are_solved_alone_and_side_by_side) {
  check_solvers<double, 3>();
  check_solvers<float, 4>();
  check_solvers<double, 5>();
}

BOOST_AUTO_TEST_CASE(the_scale_does_not_matter) {
  const M3 a = {{2, 1, 0}, {1, 3, 1}, {1, 1, 4}};
  const M3 adjugate = {{11, -4, 1}, {-3, 8, -2}, {-2, -1, 5}};
  const V3 x = {1, 2, 3};
  for (int power = -1000; power <= 1000; power += 25) {
    const double unit = std::ldexp(1.0, power);
    for (const V3& units : {V3{unit, unit, unit}, V3{unit, 1 / unit, 1}, V3{1, unit, 1 / unit}}) {
      const M3 scaled = a * units(_, newaxis);
      BOOST_TEST(max(abs(inv(scaled) * units * 19 - adjugate)).item() < 1e-13);
      BOOST_TEST(max(abs(solve(scaled, matmul(scaled, x)) - x)).item() < 1e-14);
      BOOST_TEST(same_value<double>(det(scaled), 19 * units(0) * units(1) * units(2), 1e-14));
    }
  }
}

BOOST_AUTO_TEST_CASE(floats_are_inverted_at_both_ends_of_their_range) {
  using M4 = Fixed<float, 4, 4>;
  const M4 a = {{1, 2, 0, 0}, {0, 1, 0, 3}, {0, 0, 1, 0}, {0, 0, 1, 1}};
  const M4 inverse = {{1, -2, -6, 6}, {0, 1, 3, -3}, {0, 0, 1, 0}, {0, 0, -1, 1}};
  for (const float unit : {0x1p-124F, 1.0F, 0x1p124F})
    BOOST_TEST(values(inv(a * unit)) == values(inverse / unit));
}

BOOST_AUTO_TEST_CASE(a_singular_matrix_is_refused_by_its_place) {
  const M3 singular = M3{{1, 2, 3}, {4, 5, 6}, {7, 8, 9}} * 0.1;
  BOOST_TEST(thrown<LinAlgError>([&] { inv(singular); }) == "inv: the matrix is singular");
  BOOST_CHECK_THROW(solve(singular, V3{1, 2, 3}), LinAlgError);
  BOOST_CHECK_THROW(cholesky(singular), LinAlgError);
  auto stack = zeros({20, 3, 3});
  for (Index i = 0; i < 20; ++i) stack(i) = i == 13 ? singular : M3(eye(3));
  BOOST_TEST(thrown<LinAlgError>([&] { inv(stack); }) == "inv: the matrix at (13,) is singular");
}

BOOST_AUTO_TEST_SUITE_END()
