#include <gpu/support.hpp>
#include <tensor/gpu_algorithm.hpp>

BOOST_FIXTURE_TEST_SUITE(sorting, weft::test::Blocks)

using namespace weft;
using namespace weft::test;

BOOST_AUTO_TEST_CASE(ties_keep_their_order_and_nan_comes_last) {
  constexpr float nan = std::numeric_limits<float>::quiet_NaN();
  const gpu::Tensor<float, 2> a = {{nan, 0, -0.0F, 2, -1}, {3, 1, 4, 1, 5}};
  static_assert(std::same_as<decltype(sort(a)), gpu::Tensor<float, 2>>);
  BOOST_TEST(equals(downloaded(argsort(a, 1, descending)), {{3, 1, 2, 4, 0}, {4, 2, 0, 1, 3}}));
  BOOST_TEST(equals(downloaded(sort(a(range(1), _))), {{-1, 0, 0, 2, nan}}));
  BOOST_TEST(equals(downloaded(sort(a, 0)), {{3, 0, 0, 1, -1}, {nan, 1, 4, 2, 5}}));
}

BOOST_AUTO_TEST_SUITE_END()
