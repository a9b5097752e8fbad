// A formula gives the same bits on a `Fixed` as on a tensor, also once the compiler has vectorised
// a loop over many of them.
#include <support/check.hpp>
#include <tensor/linalg.hpp>

BOOST_AUTO_TEST_SUITE(fixed_bits)

using namespace weft;
using namespace weft::test;

template <class T, Index N>
void check_rows(const auto& formula) {
  constexpr Index count = 101;
  // Sevenths, so that a product that was fused into a sum would round differently.
  Tensor<T, 2> a = sample<T>({count, N}, 1) / 7, b = sample<T>({count, N}, 2) / 7;
  a(3, 0) = b(4, 1) = NAN;
  a(5, 0) = 0, b(5, 0) = -1;
  std::vector<Fixed<T, N>> us(count), vs(count), results(count);
  for (Index i = 0; i < count; ++i) us[i] = a(i), vs[i] = b(i);
  for (Index i = 0; i < count; ++i) results[i] = formula(us[i], vs[i]);
  const Tensor<T, 2> expected = formula(a, b);
  BOOST_TEST(matches(expected, expected.shape(), [&](Index i, Index k) { return results[i](k); }));
  BOOST_TEST(matches(signbit(expected) || isnan(expected), expected.shape(), [&](Index i, Index k) {
    return std::signbit(results[i](k)) || std::isnan(results[i](k));
  }));
}

BOOST_AUTO_TEST_CASE(short_vectors_give_the_bits_of_tensors) {
  const auto plain = [](const auto& u, const auto& v) { return u * v + square(u) - 0.3 * -v; };
  const auto product = [](const auto& u, const auto& v) { return u * v; };
  const auto mixed = [](const auto& u, const auto& v) {
    return where(u > v, exp(u) * v + u / 2, minimum(maximum(u, v), abs(v) * v + u));
  };
  check_rows<float, 3>(plain);
  check_rows<double, 2>(plain);
  check_rows<float, 3>(product);
  check_rows<float, 3>(mixed);
  check_rows<double, 3>(mixed);
}

BOOST_AUTO_TEST_CASE(a_vector_times_a_matrix_is_a_row_of_the_product) {
  const Fixed<float, 3, 3> a = sample<float>({3, 3}, 1) / 7, b = sample<float>({3, 3}, 2) / 7;
  const auto product = matmul(a, b);
  for (Index i = 0; i < 3; ++i) {
    BOOST_TEST(values(matmul(a(i), b)) == values(product(i)));
    BOOST_TEST(values(matmul(a, b(_, i))) == values(product(_, i)));
  }
}

BOOST_AUTO_TEST_SUITE_END()
