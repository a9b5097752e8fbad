#include <maths/samples.hpp>

BOOST_AUTO_TEST_SUITE(integer_functions)

using namespace weft;
using namespace weft::test;

__extension__ using Wide = __int128;

/// Every pair of edge values, then pairs whose lengths in bits grow.
template <class T>
struct Pairs {
  std::vector<T> x, y;

  Pairs() {
    const Wide low = std::numeric_limits<T>::min(), high = std::numeric_limits<T>::max();
    const Wide edges[] = {0,   1,       -1,  2, -2, 3, 7, -7, 8 * sizeof(T) - 1, 8 * sizeof(T),
                          low, low + 1, high};
    for (const Wide a : edges) {
      for (const Wide b : edges) x.push_back(static_cast<T>(a)), y.push_back(static_cast<T>(b));
    }
    std::mt19937_64 random(3);
    for (int i = 0; i < 6400; ++i) {
      const auto a = static_cast<std::int64_t>(random()) >> (63 - i / 100);
      y.push_back(
          static_cast<T>(static_cast<std::int64_t>(random()) >> (63 - random() % (1 + i / 100))));
      x.push_back(static_cast<T>(i % 2 == 0 || y.back() == 0 ? a : a - Wide{a} % y.back()));
    }
  }

  void check(const char* name, const Tensor<T, 1>& got, Wide (*expected)(Wide, Wide)) const {
    Index i = 0;
    while (i < got.size() - 1 && got(i) == static_cast<T>(expected(x[i], y[i]))) ++i;
    BOOST_TEST(got(i) == static_cast<T>(expected(x[i], y[i])),
               name << " of " << +x[i] << ", " << +y[i] << " is not " << +got(i));
  }
};

Wide modulo(Wide x, Wide y) { return y == 0 ? 0 : (x % y + y) % y; }

Wide wrapped_power(Wide x, Wide y) {
  if (y < 0) return x == 1 || x == -1 ? wrapped_power(x, -y) : 0;
  if (y == 0) return 1;
  const auto root = static_cast<std::uint64_t>(wrapped_power(x, y / 2));
  return root * root * (y % 2 == 1 ? static_cast<std::uint64_t>(x) : 1);
}

using Kinds = std::tuple<std::int8_t, std::uint8_t, std::int16_t, std::int32_t, std::uint32_t,
                         std::int64_t, std::uint64_t>;

BOOST_AUTO_TEST_CASE_TEMPLATE(division_shifts_and_powers_are_numpys, T, Kinds) {
  Pairs<T> in;
  const auto a = view(in.x), b = view(in.y);
  in.check("//", floor_divide(a, b),
           [](Wide x, Wide y) { return y == 0 ? 0 : (x - modulo(x, y)) / y; });
  in.check("%", a % b, modulo);
  in.check("<<", a << b, [](Wide x, Wide y) { return y < 0 || y > 63 ? 0 : x << y; });
  in.check(">>", a >> b, [](Wide x, Wide y) { return x >> (y < 0 || y > 63 ? 64 : y); });
  in.check("pow", pow(a, b), wrapped_power);
}

using Narrow = std::tuple<std::int8_t, std::uint8_t, std::uint16_t>;

BOOST_AUTO_TEST_CASE_TEMPLATE(every_narrow_integer_divides_exactly_by_a_scalar, T, Narrow) {
  auto a = empty<T>({1 << 8 * sizeof(T)});
  for (Index i = 0; i < a.size(); ++i) a(i) = static_cast<T>(i);
  Index wrong = 0;
  for (Index i = 1; i < a.size(); i += i < 256 ? 1 : i / 4) {
    const Tensor<T, 1> got = floor_divide(a, a(i));
    const double divisor = a(i);
    for (Index j = 0; j < a.size(); ++j) {
      wrong += got.data()[j] != static_cast<T>(static_cast<int>(std::floor(a.data()[j] / divisor)));
    }
  }
  BOOST_TEST(wrong == 0);
}

BOOST_AUTO_TEST_CASE(bitwise_operators_and_their_assignments) {
  Tensor<int, 1> a = {12, -1, 5};
  BOOST_TEST(equals((~a & 6) | (a ^ 1), {15, -2, 6}));
  a &= 14, a |= 1, a ^= 2, a <<= 3, a >>= 1, a %= 25;
  BOOST_TEST(equals(a, {10, 2, 3}));
  Tensor<bool, 1> mask = {true, true, false};
  mask &= a < 5;
  BOOST_TEST(equals(~mask, {true, false, true}));
}

BOOST_AUTO_TEST_CASE(integers_stay_whole) {
  const Tensor<int, 1> a = {-3, 0, 2};
  BOOST_TEST(equals(floor(a) + sign(a) + imag(a) + isnan(a), {-4, 0, 3}));
  const Tensor<int, 2> powers = {{1, 1, 1},   {-3, 0, 2},  {9, 0, 4},
                                 {-27, 0, 8}, {81, 0, 16}, {-243, 0, 32}};
  for (int n = 0; n < 6; ++n) BOOST_TEST(equals(pow(a, n), powers(n)));
  BOOST_TEST(thrown<Error>([&] { pow(a, -1); }) ==
             "pow: integers cannot be raised to the negative power -1");
}

/// Whole numbers that both types hold, or any if both are integers; and fractions between floats.
template <class To, class From>
void check_cast() {
  const auto x = Pairs<std::conditional_t<detail::Integer<From>, From, std::int64_t>>().x;
  auto from = empty<From>({x.size()});
  for (std::size_t i = 0; i < x.size(); ++i) {
    from(i) = static_cast<From>(x[i]);
    if constexpr (std::floating_point<From> && detail::Integer<To>) {
      from(i) = static_cast<From>(static_cast<To>(x[i])) * From{0.99F};
    }
  }
  BOOST_TEST(matches(cast<To>(from), from.shape(), [&](Index i) { return from(i); }),
             detail::type_name<From>() << " to " << detail::type_name<To>());
}

template <class From, class... To>
void check_casts() {
  (check_cast<To, From>(), ...);
}

BOOST_AUTO_TEST_CASE(a_cast_to_float_and_back_rounds) {
  const Tensor<double, 1> x = full({37}, 0.1);
  for (const double y : eval(cast<double>(cast<float>(x)))) BOOST_TEST(y == double{0.1F});
}

BOOST_AUTO_TEST_CASE(casts_between_widths_are_static_casts) {
  using namespace std;
  check_casts<bool, int16_t, float, double>();
  check_casts<int8_t, int16_t, uint32_t, int64_t, float, double>();
  check_casts<uint8_t, int32_t, uint64_t, float>();
  check_casts<int16_t, bool, uint8_t, int64_t>();
  check_casts<uint32_t, int8_t, int16_t, float, double>();
  check_casts<int64_t, bool, uint8_t, int16_t, int32_t, float, double>();
  check_casts<uint64_t, double>();
  check_casts<float, bool, uint8_t, uint32_t, int64_t>();
  check_casts<double, int16_t, uint32_t, int64_t, uint64_t>();
}

BOOST_AUTO_TEST_SUITE_END()
