#include <support/check.hpp>
#include <tensor/algorithm.hpp>

#include <sstream>

BOOST_AUTO_TEST_SUITE(bfloats)

using namespace weft;
using namespace weft::test;

static_assert(std::is_trivial_v<bfloat16> && std::is_trivial_v<half> && sizeof(bfloat16) == 2);
static_assert(std::same_as<result_type<bfloat16, half>, float> &&
              std::same_as<result_type<std::int8_t, bfloat16>, bfloat16> &&
              std::same_as<result_type<bfloat16, std::int16_t>, float>);
static_assert(bfloat16(256) + bfloat16(1) == 256 && bfloat16(half(3)) == 3);

/// The value of a bit pattern up to 0x7f80, which gives 2^128.
double value_of(int bits) {
  const int exponent = bits >> 7, fraction = bits & 127;
  return exponent == 0 ? std::ldexp(fraction, -133) : std::ldexp(128 + fraction, exponent - 134);
}

template <class T>
int misrounded() {
  std::vector<T> inputs = {INFINITY, std::numeric_limits<T>::max()};
  std::vector<int> expected = {0x7f80, 0x7f80};
  for (int bits = 0; bits < 0x7f80; ++bits) {
    const auto tie = static_cast<T>((value_of(bits) + value_of(bits + 1)) / 2);
    inputs.insert(inputs.end(), {static_cast<T>(value_of(bits)), std::nextafter(tie, T{0}), tie,
                                 std::nextafter(tie, T{INFINITY})});
    expected.insert(expected.end(), {bits, bits, bits + bits % 2, bits + 1});
  }
  const auto minus = values(cast<bfloat16>(-view(inputs)));
  int wrong = 0;
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    wrong += minus[i].bits != expected[i] + 0x8000 || bfloat16(inputs[i]).bits != expected[i];
  }
  return wrong;
}

BOOST_AUTO_TEST_CASE(floats_and_doubles_round_once_to_nearest_even) {
  BOOST_TEST(misrounded<float>() == 0);
  BOOST_TEST(misrounded<double>() == 0);
  const Tensor<float, 1> nans = {std::bit_cast<float>(0x7f800001), std::bit_cast<float>(-1)};
  for (const bfloat16 x : values(cast<bfloat16>(nans))) BOOST_TEST(std::isnan(x));
}

BOOST_AUTO_TEST_CASE(every_finite_pattern_widens_exactly) {
  const auto all = bit_cast<bfloat16>(arange<std::int16_t>(0x7f80));
  const Tensor<float, 1> wide = all;
  int wrong = 0;
  for (int bits = 0; bits < 0x7f80; ++bits) {
    wrong += wide(bits) != value_of(bits) || bfloat16::from_bits(bits) != value_of(bits);
  }
  BOOST_TEST(wrong == 0);
}

BOOST_AUTO_TEST_CASE(formulas_round_each_step_and_reductions_do_not) {
  const Tensor<bfloat16, 1> x = {256, -1, 1e30};
  BOOST_TEST(equals(cast<float>(x(range(0, 2)) + 1), {256, 0}));
  BOOST_TEST(equals(argsort(x), {1, 0, 2}));
  BOOST_TEST(float{sum(ones<bfloat16>({4096})).item()} == 4096);
  std::ostringstream text;
  text << Tensor<bfloat16, 1>{0.1, 2};
  BOOST_TEST(text.str() == "[0.1 2. ]");
}

BOOST_AUTO_TEST_CASE(bit_cast_keeps_the_bits) {
  const Tensor<float, 1> x = {1, -2};
  BOOST_TEST(equals(bit_cast<std::uint32_t>(x), {0x3f800000U, 0xc0000000U}));
  BOOST_TEST(equals(bit_cast<float>(bit_cast<std::int32_t>(x) + (1 << 23)), {2, -4}));
}

BOOST_AUTO_TEST_SUITE_END()
