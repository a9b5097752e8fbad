#include <gpu/support.hpp>

#include "../../examples/kmeans/gpu.cpp"

BOOST_FIXTURE_TEST_SUITE(kmeans, weft::test::Blocks)

using namespace weft;
using namespace weft::test;

BOOST_AUTO_TEST_CASE(a_step_adds_each_row_to_the_first_nearest_centroid) {
  const Tensor<float, 2> rows = {{0, 1}, {4, -0.25}, {2, 1}};
  const GpuRows on_gpu = upload(rows);
  BOOST_TEST(
      equals(on_gpu.step({{0, 0}, {4, 2}, {9, 9}}, 0.25), {{8, 8, 2}, {16, -1, 1}, {0, 0, 0}}));
  BOOST_TEST(equals(on_gpu.labels(), {0, 1, 0}));
}

BOOST_AUTO_TEST_SUITE_END()
