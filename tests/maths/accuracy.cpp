#include <maths/samples.hpp>

#include <cstdio>
#include <numeric>

// WEFT_ULP_SAMPLES sets the number of arguments, and makes this print the table of the manual.
BOOST_AUTO_TEST_SUITE(accuracy)

using namespace weft;
using namespace weft::test;

template <class T>
struct Function {
  using Precise = std::conditional_t<sizeof(T) == 4, double, long double>;

  std::string name;
  double bound;
  Tensor<T, 1> (*ours)(const View<T, 1>&, const View<T, 1>&);
  Precise (*reference)(Precise, Precise);
};

template <class T>
T precise_logaddexp(T x, T y) {
  return std::max(x, y) + std::log1p(std::exp(x == y ? 0 : -std::abs(x - y)));
}

#define FUNCTION(name, bound, ours, reference)                                             \
  {                                                                                        \
    name, bound, [](const auto& x, [[maybe_unused]] const auto& y) { return eval(ours); }, \
        [](auto x, [[maybe_unused]] auto y) { return reference; }                          \
  }
#define AS_IN_C(name, bound) FUNCTION(#name, bound, name(x), std::name(x))

template <class T>
std::vector<Function<T>> functions() {
  return {AS_IN_C(exp, 1.5),
          AS_IN_C(exp2, 1.5),
          AS_IN_C(expm1, 4),
          AS_IN_C(log, 1.5),
          AS_IN_C(log2, 4),
          AS_IN_C(log10, 4),
          AS_IN_C(log1p, 4),
          AS_IN_C(sin, 4),
          AS_IN_C(cos, 4),
          AS_IN_C(tan, 4),
          AS_IN_C(asin, 4),
          AS_IN_C(acos, 4),
          AS_IN_C(atan, 4),
          AS_IN_C(sinh, 4),
          AS_IN_C(cosh, 4),
          AS_IN_C(tanh, 4),
          AS_IN_C(asinh, 4),
          AS_IN_C(acosh, 4),
          AS_IN_C(atanh, 4),
          AS_IN_C(erf, 4),
          AS_IN_C(erfc, 4),
          AS_IN_C(cbrt, 4),
          AS_IN_C(sqrt, 0.5),
          FUNCTION("rsqrt", 4, rsqrt(x), 1 / std::sqrt(x)),
          FUNCTION("sigmoid", 4, sigmoid(x), 1 / (1 + std::exp(-x))),
          FUNCTION("atan2", 4, atan2(x, y), std::atan2(x, y)),
          FUNCTION("hypot", 4, hypot(x, y), std::hypot(x, y)),
          FUNCTION("logaddexp", 4, logaddexp(x, y), precise_logaddexp(x, y)),
          FUNCTION("pow", 4, pow(x, y), std::pow(x, y)),
          FUNCTION("pow(x, 2)", 0.5, pow(x, 2), x * x),
          FUNCTION("pow(x, 3)", 4, pow(x, 3), x * x * x),
          FUNCTION("pow(x, 4)", 4, pow(x, 4), x * x * x * x),
          FUNCTION("pow(x, -2)", 4, pow(x, -2), 1 / (x * x)),
          FUNCTION("pow(x, 0.5)", 0.5, pow(x, 0.5), std::sqrt(x))};
}

#undef AS_IN_C
#undef FUNCTION

/// Special values must be C's. Infinity counts as the number after the largest.
template <class T>
double error_in_ulp(T got, long double exact, long double scale) {
  const auto nearest = static_cast<T>(exact);
  if (identical(got, nearest) && !std::isfinite(got)) return 0;
  if (!std::isfinite(exact) || std::isnan(got) || exact == 0)
    return identical(got, nearest) ? 0 : 1e9;
  if (got == 0 && std::signbit(got) != std::signbit(exact)) return 1e9;
  const long double beyond = std::ldexp(1.0L, std::numeric_limits<T>::max_exponent);
  return static_cast<double>(std::abs(std::clamp<long double>(got, -beyond, beyond) - exact) /
                             ulp_at<T>(scale));
}

template <class T>
std::vector<double> worst_errors(long count) {
  Samples<T> in(count);
  std::vector<double> found;
  for (const Function<T>& f : functions<T>()) {
    const Tensor<T, 1> got = f.ours(view(in.x), view(in.y));
    double worst = 0;
    Index where = 0;
    for (Index i = 0; i < got.size(); ++i) {
      const long double exact = f.reference(in.x[i], in.y[i]);
      // It can cancel to nothing, so it is measured against its larger term.
      const long double term = f.name == "logaddexp" ? std::abs(std::max(in.x[i], in.y[i])) : 0;
      const double error = error_in_ulp(got.data()[i], exact, std::max(std::abs(exact), term));
      if (error > worst) worst = error, where = i;
    }
    BOOST_TEST(worst <= f.bound, f.name << " is " << worst << " ULP out at " << in.x[where] << ", "
                                        << in.y[where] << " in " << detail::type_name<T>() << ": "
                                        << got(where));
    found.push_back(worst);
  }
  return found;
}

BOOST_AUTO_TEST_CASE(each_function_is_within_its_bound_over_the_whole_range) {
  const char* asked = std::getenv("WEFT_ULP_SAMPLES");
  const long count = asked != nullptr ? std::stol(asked) : 30'000;
  const auto floats = worst_errors<float>(count), doubles = worst_errors<double>(count);
  for (std::size_t i = 0; asked != nullptr && i < floats.size(); ++i) {
    std::printf("| `%s` | %.2f | %.2f |\n", functions<float>()[i].name.c_str(), floats[i],
                doubles[i]);
  }
}

/// Sorted, most batches take one path through a kernel; as drawn, nearly all are mixed. Rows of 19
/// put each element in a whole batch or in a tail.
template <class T>
void check_neighbours() {
  Samples<T> mixed(4000), sorted = mixed;
  std::vector<std::size_t> order(mixed.x.size());
  std::iota(order.begin(), order.end(), 0);
  const auto key = [&](std::size_t i) {
    return std::bit_cast<detail::UnsignedOfSize<sizeof(T)>>(mixed.x[i]);
  };
  std::sort(order.begin(), order.end(), [&](auto i, auto j) { return key(i) < key(j); });
  for (std::size_t i = 0; i < order.size(); ++i)
    sorted.x[i] = mixed.x[order[i]], sorted.y[i] = mixed.y[order[i]];
  for (const Function<T>& f : functions<T>()) {
    const Tensor<T, 1> expected = f.ours(view(mixed.x), view(mixed.y));
    int changed = 0;
    for (Index first = 0; first + 19 <= expected.size(); first += 19) {
      const auto row = f.ours(view(&sorted.x[first], {19}), view(&sorted.y[first], {19}));
      for (Index i = 0; i < 19; ++i) changed += !identical(row(i), expected(order[first + i]));
    }
    BOOST_TEST(changed == 0, f.name << " changed in " << changed << " places");
  }
}

BOOST_AUTO_TEST_CASE(bits_depend_on_neither_position_nor_neighbours) {
  check_neighbours<float>();
  check_neighbours<double>();
}

BOOST_AUTO_TEST_CASE(layout_size_and_threads_change_nothing) {
  Samples<float> in(20'001);
  const auto x = view(in.x), y = view(in.y);
  for (const Function<float>& f : functions<float>()) {
    const Tensor<float, 1> whole = [&] {
      const Threads one(1);
      return f.ours(x, y);
    }();
    const Threads three(3);
    for (const auto& cut : {range(0, 0, 1), range(700, 701, 1), range(1, 30'000, 1),
                            range(5, 900, 3), range(999, 0, -1)}) {
      const auto got = f.ours(x(cut), y(cut)), expected = eval(whole(cut));
      BOOST_TEST(
          std::equal(got.begin(), got.end(), expected.begin(), expected.end(), identical<float>),
          f.name);
    }
  }
}

BOOST_AUTO_TEST_CASE(results_that_can_be_exact_are) {
  const Tensor<double, 1> n = {0, 1, 2, 3, 5, 10};
  const Tensor<double, 1> twos = {1, 2, 4, 8, 32, 1024}, tens = {1, 10, 100, 1e3, 1e5, 1e10};
  BOOST_TEST(equals(exp2(n), twos));
  BOOST_TEST(equals(log2(twos), n));
  BOOST_TEST(equals(log10(tens), n));
  BOOST_TEST(equals(pow(2, n), twos));
  BOOST_TEST(equals(cbrt(n * n * n), n));
  BOOST_TEST(equals(hypot(3 * n, 4 * n), {0, 5, 10, 15, 25, 50}));
  const Tensor<double, 1> zero = {0.0};
  BOOST_TEST(equals(exp(zero) * cos(zero) * cosh(zero) * erfc(zero) * tanh(zero + 40), {1.0}));
}

BOOST_AUTO_TEST_SUITE_END()
