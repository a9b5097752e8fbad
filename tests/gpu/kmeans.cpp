#include <gpu/support.hpp>

#include "../../examples/kmeans/gpu.cpp"

BOOST_FIXTURE_TEST_SUITE(kmeans, weft::test::Blocks)

using namespace weft;
using namespace weft::test;

BOOST_AUTO_TEST_CASE(the_search_finds_the_first_nearest_centroid) {
  const Tensor<float, 2> rows = {{0, 1}, {4, 0}, {2, 1}};
  BOOST_TEST(equals(search_on_gpu(rows)({{0, 0}, {4, 2}}), {0, 1, 0}));
}

BOOST_AUTO_TEST_SUITE_END()
