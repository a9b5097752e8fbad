#include <support/check.hpp>

#include <algorithm>

BOOST_AUTO_TEST_SUITE(random_tensors)

using namespace weft;
using namespace weft::test;

BOOST_AUTO_TEST_CASE(the_generator_gives_philoxs_published_answers) {
  using Words = simd::Uint64s<2>;
  const auto zeros = simd::philox(0, Words(0), 0);
  BOOST_TEST(zeros.first[0] == 0xe169c58d6627e8d5);
  BOOST_TEST(zeros.second[1] == 0x9b00dbd8bc57ac4c);
  const auto pi = simd::philox(0x299f31d0a4093822, Words(0x85a308d3243f6a88), 0x0370734413198a2e);
  BOOST_TEST(pi.first[0] == 0x94fdccebd16cfe09);
  BOOST_TEST(pi.second[0] == 0x24126ea15001e420);
  BOOST_TEST(Random(0).uniform({1}).item() == 0xe169c58d6627e * 0x1p-52);
}

BOOST_AUTO_TEST_CASE(numbers_depend_on_seed_draw_and_position_alone) {
  Random random(5);
  const auto first = random.normal<float>({300, 401}), second = random.normal<float>({300, 401});
  const auto expected = [&] {
    const Threads one(1);
    return eval(first);
  }();
  const Threads three(3);
  BOOST_TEST(equals(first, expected));
  BOOST_TEST(equals(first(range(7, 200, 3), range(_, _, -5)),
                    expected(range(7, 200, 3), range(_, _, -5))));
  BOOST_TEST(equals(Random(5).normal<float>({401}), expected(0)));
  BOOST_TEST(equals(Random(5, 1).normal<float>(expected.shape()), eval(second)));
  BOOST_TEST((values(second) != values(first)));
  BOOST_TEST((values(Random(6).normal<float>({300, 401})) != values(first)));
  BOOST_TEST(eval(random.normal<float>({0, 3})).size() == 0);
}

/// Kolmogorov and Smirnov's statistic; chance takes it past 1.95 once in a thousand.
template <class T>
double misfit(std::vector<T> drawn, double (*cdf)(double)) {
  std::sort(drawn.begin(), drawn.end());
  const auto n = static_cast<double>(drawn.size());
  double worst = 0, rank = 0;
  for (const T x : drawn) worst = std::max(worst, std::abs(cdf(x) - ++rank / n));
  return worst * std::sqrt(n);
}

BOOST_AUTO_TEST_CASE(each_distribution_has_its_shape) {
  Random random(1);
  const auto flat = [](double x) { return (x + 1) / 4; };
  const auto bell = [](double x) { return std::erfc((3 - x) / std::sqrt(8.0)) / 2; };
  BOOST_TEST(misfit(values(random.uniform<float>({100'000}, -1, 3)), flat) < 1.95);
  BOOST_TEST(misfit(values(random.uniform({100'000}, -1, 3)), flat) < 1.95);
  BOOST_TEST(misfit(values(random.normal<float>({100'000}, 3, 2)), bell) < 1.95);
  BOOST_TEST(misfit(values(random.normal({100'000}, 3, 2)), bell) < 1.95);
  BOOST_TEST(misfit(values(random.integers({100'000}, INT64_MIN / 2, INT64_MAX)),
                    [](double x) { return (x * 0x1p-62 + 1) / 3; }) < 1.95);
}

BOOST_AUTO_TEST_CASE(the_low_bound_is_reached_and_the_high_one_is_not) {
  Random random(2);
  const auto bytes = values(random.integers<std::int8_t>({5000}, -128, 128));
  BOOST_TEST(*std::min_element(bytes.begin(), bytes.end()) == -128);
  BOOST_TEST(*std::max_element(bytes.begin(), bytes.end()) == 127);
  const auto dice = values(random.integers({6000}, 1, 7));
  for (int face = 1; face <= 6; ++face)
    BOOST_TEST(std::abs(std::count(dice.begin(), dice.end(), face) - 1000) < 120);
  const auto halves = values(random.uniform<half>({50'000}));
  BOOST_TEST(*std::max_element(halves.begin(), halves.end()) == half(1 - 0x1p-11));
  BOOST_TEST(equals(random.uniform<float>({50}, 1, 1 + 0x1p-23), ones<float>({50})));
}

/// From `low` on, `T` holds only whole numbers.
template <class T>
void check_four_values(double low) {
  const auto drawn = values(Random(3).uniform<T>({8000}, low, low + 4));
  for (int i = 0; i < 4; ++i)
    BOOST_TEST(std::abs(std::count(drawn.begin(), drawn.end(), T(low + i)) - 2000) < 160);
}

BOOST_AUTO_TEST_CASE(a_range_of_few_values_draws_them_evenly) {
  check_four_values<half>(1024);
  check_four_values<half>(-1028);
  check_four_values<float>(0x1p23);
  check_four_values<double>(-0x1p52 - 4);
  const auto tiny = values(Random(3).uniform<half>({8000}, -0x1p-23, 0x1p-23));
  for (const double value : {-0x1p-23, -0x1p-24, 0.0, 0x1p-24})
    BOOST_TEST(std::abs(std::count(tiny.begin(), tiny.end(), half(value)) - 2000) < 160);
}

BOOST_AUTO_TEST_CASE(bad_parameters_are_named) {
  Random random(0);
  BOOST_TEST(thrown<Error>([&] { random.uniform<half>({1}, 0, 70000); }) ==
             "uniform: 0 to 70000 is not a finite range of float16");
  BOOST_TEST(thrown<Error>([&] { random.normal({1}, 0, -1); }) ==
             "normal: the standard deviation cannot be -1");
  BOOST_TEST(thrown<Error>([&] { random.integers<std::int8_t>({1}, 0, 129); }) ==
             "integers: 0 up to 129 is empty or does not fit in int8");
  BOOST_CHECK_THROW(random.integers({1}, 3, 3), Error);
  BOOST_CHECK_THROW(random.uniform({-1}), ShapeError);
}

BOOST_AUTO_TEST_SUITE_END()
