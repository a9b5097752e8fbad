#include <support/check.hpp>

BOOST_AUTO_TEST_SUITE(fixed_formulas)

using namespace weft;
using namespace weft::test;

/// Seeded whole numbers, so that every order of summing gives the same.
template <class T, Index... Extents>
Fixed<T, Extents...> drawn(unsigned seed) {
  std::minstd_rand generator(seed + 1);
  Fixed<T, Extents...> result;
  for (T& x : result) x = static_cast<T>(static_cast<int>(generator() % 19) - 9);
  return result;
}

template <class T, Index... Extents>
bool holds_all(const Fixed<T, Extents...>& got, const auto& expected) {
  bool all = true;
  for (Index i = 0; i < got.size(); ++i) all &= got.data()[i] == static_cast<T>(expected(i));
  return all;
}

template <class T, Index R, Index C>
void check_against_loops(unsigned seed) {
  const auto m = drawn<T, R, C>(seed);
  const auto row = drawn<T, C>(seed + 100);
  const auto column = drawn<T, R, 1>(seed + 200);
  const T *a = m.data(), *b = row.data(), *c = column.data();
  BOOST_TEST(holds_all(where(m > row, m * 2 - column, abs(row)), [&](Index i) {
    return a[i] > b[i % C] ? a[i] * 2 - c[i / C] : std::abs(b[i % C]);
  }));
  BOOST_TEST(holds_all(transpose(m), [&](Index i) { return a[i % R * C + i / R]; }));
  BOOST_TEST(holds_all(concat<-1>(m, column), [&](Index i) {
    return i % (C + 1) < C ? a[i - i / (C + 1)] : c[i / (C + 1)];
  }));
  double total = 0;
  for (const T x : m) total += x;
  BOOST_TEST(sum(m).item() == total);
  BOOST_TEST(argmax(m).item() == std::max_element(m.begin(), m.end()) - m.begin());
  BOOST_TEST(min(row).item() == *std::min_element(row.begin(), row.end()));
}

BOOST_AUTO_TEST_CASE(seeded_formulas_match_plain_loops) {
  for (unsigned seed = 0; seed < 50; ++seed) {
    check_against_loops<double, 3, 3>(seed);
    check_against_loops<float, 4, 4>(seed);
    check_against_loops<float, 5, 7>(seed);
    check_against_loops<std::int16_t, 2, 3>(seed);
    check_against_loops<std::int8_t, 2, 19>(seed);
  }
}

BOOST_AUTO_TEST_CASE(a_square_matrix_is_reduced_along_either_axis) {
  const Fixed<float, 3, 3> m = {{1, 8, 3}, {4, 5, 9}, {7, 2, 6}};
  BOOST_TEST(equals(sum(m, 0), {12, 15, 18}));
  BOOST_TEST(equals(mean(m, -1), {4, 6, 5}));
  BOOST_TEST(equals(argmax(m, 1), {1, 2, 0}));
  BOOST_TEST(equals(stack<1>(m(0), m(2)), {{1, 7}, {8, 2}, {3, 6}}));
  BOOST_CHECK_THROW(sum(m, 2), ShapeError);
}

BOOST_AUTO_TEST_CASE(reducers_keep_their_promises) {
  BOOST_TEST(same_value(vector_norm(Fixed<double, 3>{2e300, 3e300, 6e300}).item(), 7e300, 1e-15));
  BOOST_TEST(var(Fixed<double, 3>{1e9 + 1, 1e9 + 2, 1e9 + 3}, ddof(1)).item() == 1);
  BOOST_TEST(std::isnan(max(Fixed<float, 3>{1, NAN, 2}).item()));
  BOOST_TEST(all(Fixed<int, 3>{1, 2, 3} > 0).item());
  const auto last = [](auto a, auto b) { return b + a * 0; };
  BOOST_TEST(reduce(Fixed<int, 5>{1, 2, 3, 4, 5}, last).item() == 5);
}

BOOST_AUTO_TEST_CASE(complex_numbers_and_halves_are_elements_too) {
  using Z = std::complex<double>;
  const Fixed<Z, 3> z = {Z(1, 2), Z(0, 1), 3};
  BOOST_TEST(sum(z * conj(z)).item() == Z(15));
  const Fixed<half, 3> h = {1, 2, 3};
  BOOST_TEST(static_cast<float>(sum(h * h).item()) == 14);
}

BOOST_AUTO_TEST_SUITE_END()
