#include "reference.hpp"

BOOST_AUTO_TEST_SUITE(scales)

using namespace weft;
using namespace weft::test;
using Z = std::complex<double>;
using Types = std::tuple<float, double, std::complex<float>, Z>;
/// Checks work on complex doubles whose scales have been taken off again, which is exact.
using Plain = Tensor<Z, 2>;
using Exponents = std::vector<int>;

template <class T>
constexpr bool is_single = sizeof(detail::RealOf<T>) == 4;

template <class T>
constexpr double tolerance = is_single<T> ? 1e-5 : 1e-12;

/// Element (i, j) of `a`, or element i of a vector, times 2 to the power `by(i, j)`.
template <class To = Z, class T, int R>
Tensor<To, 2> times_two_to(const Tensor<T, R>& a, const std::function<int(Index, Index)>& by) {
  auto result = empty<To>({a.shape()[0], R == 2 ? a.shape().back() : 1});
  for_each_index(result.shape(), [&](const Shape<2>& k) {
    const Z z = a.data()[k[0] * result.shape()[1] + k[1]];
    const Z moved(std::ldexp(z.real(), by(k[0], k[1])), std::ldexp(z.imag(), by(k[0], k[1])));
    if constexpr (Complex<To>) {
      at(result, k) = static_cast<To>(moved);
    } else {
      at(result, k) = static_cast<To>(moved.real());
    }
  });
  return result;
}

template <class T, int R>
Plain plain(const Tensor<T, R>& a, int by = 0) {
  return times_two_to(a, [=](Index, Index) { return by; });
}

Plain adjoint(const Plain& a) {
  auto result = empty<Z>({a.shape()[1], a.shape()[0]});
  for_each_index(a.shape(), [&](const Shape<2>& k) { result(k[1], k[0]) = std::conj(at(a, k)); });
  return result;
}

Plain diagonal_of(const Plain& column) {
  auto result = zeros<Z>({column.size(), column.size()});
  for (Index i = 0; i < column.size(); ++i) result(i, i) = column(i, 0);
  return result;
}

/// The largest difference, over the largest element of `expected`. NaN if any is.
double error(const Plain& got, const Plain& expected) {
  BOOST_REQUIRE(got.shape() == expected.shape());
  double worst = 0, largest = 0;
  for_each_index(got.shape(), [&](const Shape<2>& k) {
    const double gap = std::abs(at(got, k) - at(expected, k));
    worst = std::isnan(gap) ? gap : std::max(worst, gap);
    largest = std::max(largest, std::abs(at(expected, k)));
  });
  return worst / largest;
}

double error_of_inverse(const Plain& a, const Plain& b) {
  return error(naive_product(a, b), diagonal_of(ones<Z>({a.shape()[0], 1})));
}

/// A well-conditioned matrix of small whole numbers, and powers of 2 for its rows and its columns.
struct Problem {
  Plain a;
  Exponents rows, columns;
  /// The largest of the sums of those.
  int top;

  template <class T>
  Tensor<T, 2> scaled() const {
    return times_two_to<T>(a, [&](Index i, Index j) { return rows[i] + columns[j]; });
  }
};

/// Scales the whole, the rows, the columns or both across the range of `T`, less room for sums.
/// Every other matrix of each kind is sparse.
template <class T>
void for_each_problem(Index extra_rows, const std::function<void(const Problem&)>& check) {
  for (unsigned seed = 0; seed < 192; ++seed) {
    BOOST_TEST_INFO_SCOPE("seed " << seed);
    std::mt19937 random(seed);
    const auto within = [&](int most) {
      return static_cast<int>(random() % (2 * most + 1)) - most;
    };
    const unsigned kind = seed % 4;
    const bool sparse = seed / 4 % 2 == 1;
    const Index n = std::array{2, 5, 17}[seed / 8 % 3];
    Problem p{zeros<Z>({n + extra_rows, n}), Exponents(n + extra_rows), Exponents(n), 0};
    for_each_index(p.a.shape(), [&](const Shape<2>& k) {
      const Z z(2 * within(1) + 1, Complex<T> ? within(2) : 0);
      if (!sparse || random() % 4 == 0) at(p.a, k) = z;
      // The large elements lie beside the diagonal, so that rows must be exchanged.
      if (k[0] % n == (k[1] + 1) % n) at(p.a, k) = z + 4.0 * static_cast<double>(n);
    });
    const int range = (is_single<T> ? 110 : 1005) / (kind == 3 ? 2 : 1);
    const int whole = range * (static_cast<int>(seed / 4 % 24) - 11) / 12;
    for (int& row : p.rows) row = kind == 0 ? whole : kind == 2 ? 0 : within(range);
    for (int& column : p.columns) column = kind < 2 ? 0 : within(range);
    p.top = *std::max_element(p.rows.begin(), p.rows.end()) +
            *std::max_element(p.columns.begin(), p.columns.end());
    check(p);
  }
}

BOOST_AUTO_TEST_CASE_TEMPLATE(solve_inv_and_det_do_not_depend_on_units, T, Types) {
  for_each_problem<T>(0, [](const Problem& p) {
    const Tensor<T, 2> a = p.scaled<T>();
    const Plain x = adjoint(p.a);
    const auto b =
        times_two_to<T>(naive_product(p.a, x), [&](Index i, Index) { return p.rows[i]; });
    BOOST_TEST(error(times_two_to(solve(a, b), [&](Index i, Index) { return p.columns[i]; }), x) <
               tolerance<T>);
    const auto undo = [&](Index i, Index j) { return p.columns[i] + p.rows[j]; };
    BOOST_TEST(error_of_inverse(p.a, times_two_to(inv(a), undo)) < tolerance<T>);
  });
}

BOOST_AUTO_TEST_CASE_TEMPLATE(a_determinant_in_range_is_found_whatever_its_factors, T, Types) {
  for_each_problem<T>(0, [](Problem p) {
    // Rows and columns get opposite scales in pairs, which leaves the determinant as it was.
    const Index n = p.a.shape()[0];
    for (Exponents* each : {&p.rows, &p.columns}) {
      for (Index i = 0; i < n; i += 2) (*each)[i] = i + 1 < n ? -(*each)[i + 1] : 0;
    }
    // One of ones plus the identity has the determinant n + 1, and i times it i^n times that.
    const Z unit = Complex<T> ? Z(0, 1) : Z(-1);
    for_each_index(p.a.shape(), [&](Shape<2> k) { at(p.a, k) = unit * (k[0] == k[1] ? 2. : 1.); });
    const Z expected = std::pow(unit, n) * static_cast<double>(n + 1);
    BOOST_TEST(same_value(Z(det(p.scaled<T>()).item()), expected, tolerance<T>));
  });
}

BOOST_AUTO_TEST_CASE_TEMPLATE(qr_keeps_every_column, T, Types) {
  for_each_problem<T>(3, [](const Problem& p) {
    const auto [q, r] = qr(p.scaled<T>());
    const int top = *std::max_element(p.rows.begin(), p.rows.end());
    const Plain a = times_two_to(p.a, [&](Index i, Index) { return p.rows[i] - top; });
    const Plain upper = times_two_to(r, [&](Index, Index j) { return -top - p.columns[j]; });
    BOOST_TEST(error_of_inverse(adjoint(plain(q)), plain(q)) < tolerance<T>);
    BOOST_TEST(error(naive_product(plain(q), upper), a) < tolerance<T>);
  });
}

BOOST_AUTO_TEST_CASE_TEMPLATE(hermitian_matrices_are_factored_at_any_scale, T, Types) {
  for_each_problem<T>(0, [](const Problem& p) {
    const Plain gram = naive_product(p.a, adjoint(p.a));
    const auto half = [&](Index i) { return (p.rows[i] + p.columns[i]) / 2; };
    const auto a = times_two_to<T>(gram, [&](Index i, Index j) { return half(i) + half(j); });
    const Plain lower = times_two_to(cholesky(a), [&](Index i, Index) { return -half(i); });
    BOOST_TEST(error(naive_product(lower, adjoint(lower)), gram) < tolerance<T>);
    const auto [w, v] = eigh(a);
    const int top = std::ilogb(w(-1));
    BOOST_TEST(error_of_inverse(adjoint(plain(v)), plain(v)) < tolerance<T>);
    BOOST_TEST(error(naive_product(plain(v), diagonal_of(plain(w, -top))),
                     naive_product(plain(a, -top), plain(v))) < tolerance<T>);
  });
}

BOOST_AUTO_TEST_CASE_TEMPLATE(svd_and_lstsq_work_at_any_scale, T, Types) {
  for_each_problem<T>(6, [](const Problem& p) {
    const Tensor<T, 2> a = p.scaled<T>();
    const auto [u, s, vh] = svd(a, factors::reduced);
    BOOST_TEST(error_of_inverse(adjoint(plain(u)), plain(u)) < tolerance<T>);
    BOOST_TEST(error_of_inverse(adjoint(plain(vh)), plain(vh)) < tolerance<T>);
    const Plain left = naive_product(plain(u), diagonal_of(plain(s, -p.top)));
    BOOST_TEST(error(naive_product(left, plain(vh)), plain(a, -p.top)) < tolerance<T>);
    // Whatever rank it finds, it can fit the matrix's own columns.
    const auto fit = lstsq(a, a);
    BOOST_TEST(error(naive_product(plain(a, -p.top), plain(fit.solution)), plain(a, -p.top)) <
               tolerance<T>);
    BOOST_TEST(error(plain(fit.singular_values, -p.top), plain(s, -p.top)) < tolerance<T>);
  });
}

BOOST_AUTO_TEST_CASE(one_large_equation_does_not_make_a_system_singular) {
  const Tensor<double, 2> a = {{2, 2e15, 2e15}, {1, 1, 0}, {1, 0, 2}};
  BOOST_TEST(equals(solve(a, Tensor<double, 1>{4e15 + 2, 2, 3}), {1, 1, 1}, 1e-14));
}

BOOST_AUTO_TEST_CASE(the_ends_of_the_range_are_ordinary) {
  using Matrix = Tensor<double, 2>;
  const Tensor<double, 1> ends = {1e300, 1e-300};
  BOOST_TEST(equals(solve(Matrix{{1, 0}, {0, 1}}, ends), ends));
  for (const double unit : {0x1p-1070, 0x1p1021}) {
    const Matrix a = {{3 * unit, 4 * unit}, {-4 * unit, 3 * unit}};
    BOOST_TEST(equals(solve(a, Tensor<double, 1>{7 * unit, -unit}), {1, 1}, 1e-15));
    BOOST_TEST(equals(lstsq(a, Tensor<double, 1>{7 * unit, -unit}).solution, {1, 1}, 1e-15));
    BOOST_TEST(equals(svdvals(a), {5 * unit, 5 * unit}, 1e-15));
    BOOST_TEST(same_value(std::abs(qr(a).r(1, 1)), 5 * unit, 1e-15));
  }
  BOOST_TEST(same_value(std::abs(qr(Tensor<float, 2>{{3e-10F, 1e10F}, {4e-10F, 2e10F}}).r(1, 1)),
                        4e9F, 1e-6));
}

BOOST_AUTO_TEST_CASE(floats_are_solved_in_double) {
  // Times 360360, the Hilbert matrix of order 7 and the sums of its rows are whole numbers.
  auto hilbert = empty<float>({7, 7});
  auto sums = zeros<float>({7});
  for_each_index(hilbert.shape(), [&](const Shape<2>& k) {
    sums(k[0]) += at(hilbert, k) = 360360 / static_cast<float>(k[0] + k[1] + 1);
  });
  BOOST_TEST(equals(solve(hilbert, sums), ones<float>({7}), 1e-6));
  BOOST_TEST(equals(lstsq(hilbert, sums).solution, ones<float>({7}), 1e-6));
}

BOOST_AUTO_TEST_SUITE_END()
