#include "reference.hpp"

BOOST_AUTO_TEST_SUITE(decompositions)

using namespace weft;
using namespace weft::test;
using Matrix = Tensor<double, 2>;

constexpr double nan = std::numeric_limits<double>::quiet_NaN();

/// Whether two matrices have one shape and differ by no more than rounding.
bool is_near(const Matrix& got, const Matrix& expected, double tolerance = 1e-11) {
  return got.shape() == expected.shape() &&
         std::equal(got.begin(), got.end(), expected.begin(),
                    [&](double x, double y) { return std::abs(x - y) <= tolerance; });
}

/// A matrix with `entries` on its diagonal.
Matrix diagonal_matrix(Index rows, Index columns, const Tensor<double, 1>& entries) {
  Matrix matrix = zeros({rows, columns});
  for (Index i = 0; i < entries.size(); ++i) matrix(i, i) = entries(i);
  return matrix;
}

Matrix identity(Index n) { return diagonal_matrix(n, n, ones({n})); }

bool has_orthonormal_columns(const Matrix& q) {
  return is_near(naive_product(transpose(q), q), identity(q.shape()[1]));
}

const Shape<2> shapes[] = {{1, 1}, {5, 3}, {3, 5}, {70, 60}, {20, 90}, {0, 3}, {3, 0}};

BOOST_AUTO_TEST_CASE(solve_inv_and_det_give_known_values) {
  const Matrix a = {{0, 2}, {4, 6}};
  BOOST_TEST(equals(solve(a, Tensor<double, 1>{2, 10}), {1, 1}));
  BOOST_TEST(equals(inv(a), {{-0.75, 0.25}, {0.5, 0}}));
  const double determinant = det(a);
  BOOST_TEST(determinant == -8);
  BOOST_TEST(det(Tensor<int, 2>{{1, 2}, {2, 4}}).item() == 0);
  BOOST_TEST(det(zeros({0, 0})).item() == 1);
  BOOST_TEST(inv(zeros({0, 0})).size() == 0);
  BOOST_TEST(same_value(det(diagonal_matrix(3, 3, {1e200, 1e200, 1e-300})).item(), 1e100, 1e-15));
}

BOOST_AUTO_TEST_CASE(solve_broadcasts_stacks) {
  const auto a = fractions<double>({2, 1, 20, 20}, 1);
  const auto b = fractions<double>({3, 20, 2}, 2);
  const auto x = solve(a, b);
  const auto y = solve(a, b(0, _, 1));
  BOOST_TEST((x.shape() == Shape<4>{2, 3, 20, 2}));
  for (const Index i : {0, 1}) {
    for (const Index j : {0, 1, 2}) {
      BOOST_TEST(is_near(naive_product(a(i, 0, _, _), x(i, j, _, _)), b(j, _, _)));
    }
    BOOST_TEST(is_near(y(i, _, _), x(i, 0, newaxis, _, 1)));
  }
}

BOOST_AUTO_TEST_CASE(rounding_hides_no_exact_dependence) {
  int solved = 0;
  for (unsigned seed = 1; seed <= 3000; ++seed) {
    const Index n = 3 + seed % 30;
    const Matrix thin = sample<double>({n, n - 1}, seed, -200, 200);
    const Matrix a = naive_product(thin, sample<double>({n - 1, n}, 5000 + seed, -3, 3));
    solved += thrown<LinAlgError>([&] { solve(a, ones({n})); }) == "nothing thrown" ? 1 : 0;
  }
  BOOST_TEST(solved == 0);
  // The Hilbert matrix of order 10 has a condition number of 1.6e13, and 100 first in its inverse.
  auto hilbert = empty<double>({10, 10});
  for_each_index(hilbert.shape(), [&](Shape<2> k) { at(hilbert, k) = 1.0 / (k[0] + k[1] + 1); });
  BOOST_TEST(same_value(inv(hilbert)(0, 0), 100.0, 1e-3));
}

BOOST_AUTO_TEST_CASE(a_singular_matrix_is_an_error_and_a_badly_scaled_one_is_not) {
  BOOST_TEST(thrown<LinAlgError>([] {
               inv(Matrix{{1, 2, 3}, {4, 5, 6}, {7, 8, 9}});
             }) == "inv: the matrix is singular");
  const Tensor<double, 3> stacked = {{{1, 0}, {0, 1}}, {{1, 2}, {2, 4}}};
  BOOST_TEST(thrown<LinAlgError>([&] { solve(stacked, ones({2})); }) ==
             "solve: the matrix at (1,) is singular");
  BOOST_TEST(
      equals(inv(Matrix{{1e-30, 2e-30}, {3e30, 4e30}}), {{-2e30, 1e-30}, {1.5e30, -5e-31}}, 1e-14));
  BOOST_TEST(thrown<ShapeError>([] {
               inv(zeros({2, 3}));
             }) == "inv: the matrices of shape (2, 3) are not square");
  BOOST_TEST(thrown<ShapeError>([] { solve(identity(2), ones({3})); }) ==
             "solve: axis 0 of shape (2, 2) and axis 0 of shape (3,) differ");
}

#ifndef EIGEN_USE_BLAS
BOOST_AUTO_TEST_CASE(the_bits_of_a_solution_do_not_depend_on_threads) {
  const auto a = fractions<double>({400, 400}, 1);
  const auto on = [&](int count) {
    const Threads threads(count);
    return values(solve(a, a(0, _)));
  };
  BOOST_TEST(on(1) == on(3));
}
#endif

BOOST_AUTO_TEST_CASE(cholesky_reads_the_lower_triangle_and_refuses_indefinite_matrices) {
  const Matrix a = {{4, nan, nan}, {12, 37, nan}, {-16, -43, 98}};
  BOOST_TEST(equals(cholesky(a), {{2, 0, 0}, {6, 1, 0}, {-8, 5, 3}}));
  BOOST_TEST(cholesky(zeros({0, 0})).size() == 0);
  for (const double corner : {1.0, 4.0, nan}) {
    BOOST_TEST(thrown<LinAlgError>([&] {
                 cholesky(Matrix{{1, 2}, {2, corner}});
               }) == "cholesky: the matrix is not positive definite");
  }
}

BOOST_AUTO_TEST_CASE(qr_factors_any_shape) {
  for (const auto& [m, n] : shapes) {
    const Matrix a = fractions<double>({m, n}, 1);
    for (const factors size : {factors::reduced, factors::complete}) {
      const auto [q, r] = qr(a, size);
      BOOST_TEST(q.shape()[1] == (size == factors::reduced ? std::min(m, n) : m));
      BOOST_TEST(has_orthonormal_columns(q));
      BOOST_TEST(is_near(naive_product(q, r), a));
      for_each_index(r.shape(), [&upper = r](const Shape<2>& i) {
        BOOST_TEST((i[0] <= i[1] || at(upper, i) == 0));
      });
    }
  }
  BOOST_TEST(equals(qr(Matrix{{3e-200}, {4e-200}}).r, {{-5e-200}}, 1e-15));
}

BOOST_AUTO_TEST_CASE(a_long_qr_has_the_signs_of_one_that_is_not_shortened) {
  for (const auto& [m, n] : {Shape<2>{70, 1}, {1500, 3}, {900, 12}}) {
    const Matrix a = fractions<double>({m, n}, 1);
    const auto [q, r] = qr(a);
    const auto [square_q, long_r] = qr(a, factors::complete);
    BOOST_TEST(is_near(q, square_q(_, range(n))));
    BOOST_TEST(is_near(r, long_r(range(n), _)));
  }
}

BOOST_AUTO_TEST_CASE(eigh_diagonalises) {
  BOOST_TEST(equals(eigvalsh(Matrix{{2, nan}, {1, 2}}), {1, 3}, 1e-15));
  for (const Index n : {0, 1, 50}) {
    const Matrix root = fractions<double>({n, n}, 1);
    const Matrix a = naive_product(root, transpose(root));
    const auto [w, v] = eigh(a);
    BOOST_TEST(std::is_sorted(w.begin(), w.end()));
    BOOST_TEST(has_orthonormal_columns(v));
    BOOST_TEST(is_near(naive_product(a, v), naive_product(v, diagonal_matrix(n, n, w))));
  }
  BOOST_TEST(thrown<LinAlgError>([] { eigh(Matrix{{nan}}); }) == "eigh: the matrix is not finite");
}

void check_svd(const Matrix& a, factors size) {
  const auto [u, s, vh] = svd(a, size);
  BOOST_TEST(u.shape()[1] == (size == factors::reduced ? s.size() : a.shape()[0]));
  BOOST_TEST(vh.shape()[0] == (size == factors::reduced ? s.size() : a.shape()[1]));
  BOOST_TEST(std::is_sorted(s.begin(), s.end(), std::greater()));
  BOOST_TEST((has_orthonormal_columns(u) && has_orthonormal_columns(transpose(vh))));
  const Matrix middle = diagonal_matrix(u.shape()[1], vh.shape()[0], s);
  BOOST_TEST(is_near(naive_product(naive_product(u, middle), vh), a));
  BOOST_TEST(is_near(svdvals(a)(newaxis, _), s(newaxis, _)));
}

BOOST_AUTO_TEST_CASE(svd_factors_any_shape) {
  BOOST_TEST(equals(svdvals(Matrix{{3, 2, 2}, {2, 3, -2}}), {5, 3}, 1e-15));
  for (const auto& [m, n] : shapes) {
    for (const factors size : {factors::reduced, factors::complete}) {
      check_svd(fractions<double>({m, n}, 1), size);
    }
  }
  BOOST_TEST(thrown<LinAlgError>([] { svd(Matrix{{nan}}); }) == "svd: the matrix is not finite");
}

BOOST_AUTO_TEST_CASE(a_long_matrix_is_factored_in_blocks) {
  for (const auto& [m, n] : {Shape<2>{3001, 3}, {2, 4500}, {700, 13}}) {
    Matrix a = fractions<double>({m, n}, 1);
    a(range(0, m / 2), range(0, n / 2)) = 0;
    check_svd(a, factors::reduced);
    for (const double bad : {nan, std::numeric_limits<double>::infinity()}) {
      a(m - 1, n - 1) = bad;
      BOOST_TEST(thrown<LinAlgError>([&] { svdvals(a); }) == "svdvals: the matrix is not finite");
    }
  }
  BOOST_TEST(equals(svdvals(full<double>({10000, 1}, 1e305)), {1e307}, 1e-14));
}

BOOST_AUTO_TEST_CASE(a_stack_gives_what_each_of_its_matrices_does_alone) {
  for (Index n = 1; n <= 5; ++n) {
    const auto a = fractions<double>({19, n, n}, 1);
    const auto inverses = inv(a);
    for (const Index sides : {1, 2}) {
      const auto b = fractions<double>({19, n, sides}, 2), x = solve(a, b);
      for (Index i = 0; i < 19; ++i) {
        BOOST_TEST(values(inverses(i, _, _)) == values(inv(a(i, _, _))));
        BOOST_TEST(is_near(naive_product(a(i, _, _), x(i, _, _)), b(i, _, _)));
      }
    }
  }
}

BOOST_AUTO_TEST_CASE(svd_copes_with_repeated_and_zero_singular_values) {
  for (const Index n : {17, 48}) {
    check_svd(ones({n, n}), factors::reduced);
    check_svd(zeros({n, n + 1}), factors::reduced);
    for (const unsigned seed : {1, 2, 3}) {
      Matrix sparse = sample<double>({n, n}, seed, -20, 1);
      for (double& x : sparse) x = std::max(x, 0.0);
      check_svd(sparse, factors::reduced);
    }
  }
  BOOST_TEST(equals(svdvals(Matrix{{3e200, 4e200}}), {5e200}, 1e-15));
}

BOOST_AUTO_TEST_CASE(lstsq_agrees_with_numpy) {
  const Matrix line = {{0, 1}, {1, 1}, {2, 1}, {3, 1}};
  const auto fit = lstsq(line, Tensor<double, 1>{-1, 0.2, 0.9, 2.1});
  BOOST_TEST(equals(fit.solution, {1, -0.95}, 1e-14));
  BOOST_TEST(equals(fit.residuals, {0.05}, 1e-13));
  BOOST_TEST(fit.rank == 2);
  const auto smallest = lstsq(Matrix{{1, 1}, {1, 1}}, Matrix{{2}, {4}});
  BOOST_TEST(equals(smallest.solution, {{1.5}, {1.5}}, 1e-14));
  BOOST_TEST(smallest.rank == 1);
  BOOST_TEST(smallest.residuals.size() == 0);
  BOOST_TEST(equals(lstsq(zeros({0, 2}), zeros({0})).solution, {0, 0}));
}

BOOST_AUTO_TEST_CASE(a_tall_fit_leaves_an_error_that_is_orthogonal_to_the_columns) {
  Matrix a = sample<double>({3000, 3}, 1), b = sample<double>({3000, 2}, 2);
  const auto fit = lstsq(a, b);
  const Matrix error = b - naive_product(a, fit.solution);
  BOOST_TEST(is_near(naive_product(transpose(a), error), zeros({3, 2}), 1e-9));
  BOOST_TEST(equals(fit.residuals, sum(square(error), 0), 1e-13));
  BOOST_TEST(equals(fit.singular_values, svdvals(a), 1e-13));
  BOOST_TEST(is_near(lstsq(a * 1e200, b * 1e200).solution, fit.solution));
  b(7, 0) = nan;
  BOOST_TEST(equals(lstsq(a, b).solution(_, 1), fit.solution(_, 1), 1e-13));
  a(_, 2) = a(_, 0);
  const auto deficient = lstsq(a, a(_, 0));
  BOOST_TEST(deficient.rank == 2);
  BOOST_TEST(is_near(deficient.solution(newaxis, _), Matrix{{0.5, 0, 0.5}}));
  a(3, 1) = nan;
  BOOST_TEST(thrown<LinAlgError>([&] { lstsq(a, b); }) == "lstsq: the matrix is not finite");
  using Z = std::complex<double>;
  const Tensor<Z, 2> column = {{Z(0, 1)}, {Z(1)}, {Z(0)}};
  const auto turned = lstsq(column, Tensor<Z, 1>{Z(2), Z(0), Z(0, 3)});
  BOOST_TEST(std::abs(turned.solution(0) - Z(0, -1)) < 1e-15);
  BOOST_TEST(equals(turned.residuals, {11}, 1e-14));
}

BOOST_AUTO_TEST_CASE(complex_matrices_are_hermitian) {
  using Z = std::complex<double>;
  const Tensor<Z, 2> a = {{Z(1), Z(0, -2)}, {Z(0, 2), Z(5)}};
  BOOST_TEST(values(cholesky(a)) == (std::vector{Z(1), Z(0), Z(0, 2), Z(1)}));
  BOOST_TEST(values(matmul(a, a)) == (std::vector{Z(5), Z(0, -12), Z(0, 12), Z(29)}));
}

BOOST_AUTO_TEST_SUITE_END()
