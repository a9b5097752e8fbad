#include <gpu/support.hpp>
#include <tensor/dist.hpp>

BOOST_FIXTURE_TEST_SUITE(sinks, weft::test::Blocks)

using namespace weft;
using namespace weft::test;

BOOST_AUTO_TEST_CASE(the_gpu_reduces_and_the_cal_carries_the_result) {
  Tensor<float, 1> totals[2];
  cal::run_threads(2, [&](Cal& cal) {
    totals[cal.rank()] = zeros<float>({2});
    const gpu::Tensor<float, 2> a = {{1, 2}, {3, 4}};
    all_reduce(cal, totals[cal.rank()], op::sum) = sum(a * (cal.rank() + 1), 0);
  });
  for (const auto& total : totals) BOOST_TEST(equals(total, {12, 18}));
}

BOOST_AUTO_TEST_SUITE_END()
