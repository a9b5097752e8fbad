// The layout itself is compared with NumPy's in tests/numpy.
#include <support/check.hpp>

#include <boost/test/unit_test.hpp>

#include <iomanip>
#include <sstream>

BOOST_AUTO_TEST_SUITE(print)

using namespace weft;
using namespace weft::test;

std::string shown(const auto&... parts) {
  std::ostringstream out;
  (out << ... << parts);
  return out.str();
}

BOOST_AUTO_TEST_CASE(rank_0_prints_as_its_value) {
  BOOST_TEST(shown(Tensor<std::uint8_t, 0>(65)) == "65");
  BOOST_TEST(shown(std::setprecision(3), Tensor<float, 0>(1.0F / 3)) == "0.333");
  BOOST_TEST(shown(sum(Tensor<float, 2>{{1, 2}, {3, 4}})) == "10");
}

BOOST_AUTO_TEST_CASE(a_half_has_the_fewest_digits_that_tell_it_apart) {
  BOOST_TEST(shown(Tensor<half, 1>{0.1, -3.14159, 20.3}) == "[ 0.1  -3.14 20.3 ]");
}

BOOST_AUTO_TEST_CASE(the_stream_chooses_precision_and_notation) {
  const Tensor<float, 1> a = {1.0F / 3, 20};
  BOOST_TEST(shown(a) == "[ 0.333333 20.      ]");
  BOOST_TEST(shown(std::fixed, std::setprecision(2), a) == "[ 0.33 20.00]");
  BOOST_TEST(shown(std::scientific, std::setprecision(1), a) == "[3.3e-01 2.0e+01]");
  BOOST_TEST(shown(Tensor<float, 1>{1e6, 2e6}) == "[1.e+06 2.e+06]");
}

BOOST_AUTO_TEST_CASE(unabridged_lasts_until_abridged) {
  const auto a = zeros<float>({1001});
  BOOST_TEST(shown(unabridged, a).size() > 3000U);
  BOOST_TEST(shown(unabridged, abridged, a) == "[0. 0. 0. ... 0. 0. 0.]");
}

BOOST_AUTO_TEST_CASE(only_what_is_shown_is_evaluated) {
  const Threads threads(1);
  int calls = 0;
  const auto count = [&](float x) { return ++calls, x; };
  const auto huge = map(count, broadcast_to(Tensor<float, 1>{1}, {1000000000, 1000}));
  BOOST_TEST(shown(huge).starts_with("[[1. 1. 1. ... 1. 1. 1.]\n"));
  BOOST_TEST(calls == 36);
  BOOST_TEST(shown(sum(huge, 1)) == "[1000. 1000. 1000. ... 1000. 1000. 1000.]");
  BOOST_TEST(calls < 10000000);
}

BOOST_AUTO_TEST_SUITE_END()
