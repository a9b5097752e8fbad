#include <support/check.hpp>
#include <tensor/nn.hpp>

#include <boost/test/unit_test.hpp>

#include <atomic>

BOOST_AUTO_TEST_SUITE(normalization)

using namespace weft;
using namespace weft::test;
using Matrix = Tensor<float, 2>;

constexpr float inf = std::numeric_limits<float>::infinity();

/// The sum, in double, of `f` over the line of `x` along `axis` through (i, j).
double line_sum(const Matrix& x, int axis, Index i, Index j, double (*f)(double)) {
  double total = 0;
  for (Index k = 0; k < x.shape()[axis]; ++k) total += f(axis == 0 ? x(k, j) : x(i, k));
  return total;
}

/// Whether `got` is within 1e-5 of `expected(i, j)` everywhere.
bool is_close(const Matrix& got, const std::function<double(Index, Index)>& expected) {
  bool close = true;
  for_each_index(got.shape(), [&](const Shape<2>& at) {
    close &= std::abs(got(at[0], at[1]) - expected(at[0], at[1])) < 1e-5;
  });
  return close;
}

BOOST_AUTO_TEST_CASE(agree_with_their_definitions_on_any_axis) {
  const auto power = [](double v) { return std::exp(v); };
  const auto same = [](double v) { return v; };
  const auto squared = [](double v) { return v * v; };
  for (const Shape<2> shape : {Shape<2>{1, 1}, {5, 3}, {37, 129}, {260, 150}}) {
    const Matrix x = sample<float>({shape[0], shape[1]});
    for (const int axis : {0, 1}) {
      const auto count = static_cast<double>(shape[axis]);
      const auto total = [&](Index i, Index j) { return line_sum(x, axis, i, j, power); };
      BOOST_TEST(matches(
          softmax(x, axis), shape, [&](Index i, Index j) { return power(x(i, j)) / total(i, j); },
          1e-6));
      BOOST_TEST(is_close(log_softmax(x, axis),
                          [&](Index i, Index j) { return x(i, j) - std::log(total(i, j)); }));
      BOOST_TEST(is_close(logsumexp(x, axis, keepdims),
                          [&](Index i, Index j) { return std::log(total(i, j)); }));
      BOOST_TEST(is_close(layer_norm(x, axis), [&](Index i, Index j) {
        const double centre = line_sum(x, axis, i, j, same) / count;
        const double spread = line_sum(x, axis, i, j, squared) / count - centre * centre;
        return (x(i, j) - centre) / std::sqrt(spread + 1e-5);
      }));
      BOOST_TEST(is_close(rms_norm(x, axis, 0.5), [&](Index i, Index j) {
        return x(i, j) / std::sqrt(line_sum(x, axis, i, j, squared) / count + 0.5);
      }));
    }
  }
}

BOOST_AUTO_TEST_CASE(large_and_masked_scores_do_not_overflow) {
  const Matrix x = {{1000, 1000, -inf}, {-1000, -2000, -2000}};
  BOOST_TEST(equals(softmax(x, -1), {{0.5, 0.5, 0}, {1, 0, 0}}));
  BOOST_TEST(
      equals(log_softmax(x, -1), {{-0.69314718F, -0.69314718F, -inf}, {0, -1000, -1000}}, 1e-6));
  BOOST_TEST(equals(logsumexp(x, -1), {1000.6931F, -1000}, 1e-6));
  const Matrix ends = {{-inf, -inf}, {inf, 0}};
  BOOST_TEST(equals(logsumexp(ends, -1), {-inf, inf}));
}

BOOST_AUTO_TEST_CASE(layer_norm_survives_a_large_offset) {
  const Matrix x = {{1e6F - 1, 1e6F + 1}};
  BOOST_TEST(equals(layer_norm(x, -1, 0), {{-1, 1}}, 1e-6));
}

using Reals = std::tuple<float, double>;

BOOST_AUTO_TEST_CASE_TEMPLATE(a_constant_line_is_normalised_to_zeros, T, Reals) {
  for (const T value : {T(12345.678), T(-1e20), T(1e-30), std::numeric_limits<T>::max()}) {
    for (const Shape<2> shape : {Shape<2>{3, 7}, {1001, 37}, {2, 70001}}) {
      const Tensor<T, 2> x = full(shape, value);
      for (const int axis : {0, 1}) BOOST_TEST(equals(layer_norm(x, axis), zeros<T>(shape)));
    }
  }
}

BOOST_AUTO_TEST_CASE_TEMPLATE(norms_depend_on_neither_scale_nor_offset, T, Reals) {
  using Limits = std::numeric_limits<T>;
  // Whole numbers up to 15 can be scaled and moved without rounding.
  Tensor<T, 2> whole = sample<T>({67, 1003}, 1, -15, 3);
  whole(0, _) = 15;
  whole(_, 0) = 15;
  whole(0, 0) = 0;
  for (const int axis : {0, 1}) {
    const auto count = static_cast<double>(whole.shape()[axis]);
    std::vector<double> sums(whole.shape()[1 - axis]), squares(sums.size());
    for_each_index(whole.shape(), [&](const Shape<2>& k) {
      sums[k[1 - axis]] += at(whole, k);
      squares[k[1 - axis]] += at(whole, k) * at(whole, k);
    });
    const auto check = [&](const Tensor<T, 2>& got, bool centred) {
      bool close = true;
      for_each_index(whole.shape(), [&](const Shape<2>& k) {
        const double sum = centred ? sums[k[1 - axis]] : 0;
        const double wanted =
            (count * at(whole, k) - sum) / std::sqrt(count * squares[k[1 - axis]] - sum * sum);
        close &= std::abs(at(got, k) - wanted) < 8 * Limits::epsilon() * (1 + std::abs(wanted));
      });
      return close;
    };
    for (const int exponent : {Limits::max_exponent - 4, Limits::max_exponent / 2, 0,
                               Limits::min_exponent / 2, Limits::min_exponent + 50}) {
      BOOST_TEST_INFO_SCOPE("axis " << axis << ", exponent " << exponent);
      const T unit = std::ldexp(T(1), exponent);
      const Tensor<T, 2> x = whole * unit;
      BOOST_TEST(check(layer_norm(x, axis, 0), true));
      BOOST_TEST(check(rms_norm(x, axis, 0), false));
    }
    const Tensor<T, 2> moved = whole + std::round(T(0.17) / Limits::epsilon());
    BOOST_TEST(check(layer_norm(moved, axis, 0), true));
  }
  BOOST_TEST(equals(layer_norm(Tensor<T, 2>{{T(1e20), T(-1e20)}}, 1), {{1, -1}}, 1e-6));
}

BOOST_AUTO_TEST_CASE(scores_far_below_the_largest_still_count) {
  const Matrix x = {{0, -50, -inf}, {-50, 0, -50}, {0, -50, 0}};
  BOOST_TEST(equals(logsumexp(x, 1), {1.9287498e-22F, 3.8574997e-22F, 0.69314718F}, 1e-6));
  BOOST_TEST(same_value(eval(log_softmax(x, 1))(0, 0), -1.9287498e-22F, 1e-6));
}

BOOST_AUTO_TEST_CASE(several_axes_are_one_group) {
  const Matrix x = {{2, 2}, {2, 2}};
  BOOST_TEST(equals(softmax(x, {0, 1}), {{0.25, 0.25}, {0.25, 0.25}}));
  BOOST_TEST(same_value(logsumexp(x).item(), 2 + std::log(4.0F), 1e-6));
}

BOOST_AUTO_TEST_CASE(empty_axes_are_ordinary) {
  const Matrix x = zeros<float>({2, 0});
  BOOST_TEST(eval(softmax(x, -1)).shape() == x.shape());
  BOOST_TEST(eval(layer_norm(x, -1)).shape() == x.shape());
  BOOST_TEST(equals(logsumexp(x, -1), {-inf, -inf}));
}

BOOST_AUTO_TEST_CASE(an_operand_is_computed_once_and_may_be_the_destination) {
  for (const int axis : {0, 1}) {
    Matrix x = sample<float>({300, 200});
    const Matrix expected = softmax(x, axis);
    std::atomic<Index> calls = 0;
    const auto counted = [&](float value) { return ++calls, value; };
    x = softmax(map(counted, x), axis);
    BOOST_TEST(calls == x.size());
    BOOST_TEST(equals(x, expected, 1e-6));
  }
}

BOOST_AUTO_TEST_CASE(a_bad_axis_names_the_function) {
  const Matrix x = zeros<float>({2, 2});
  BOOST_TEST(thrown<ShapeError>([&] { softmax(x, 2); }) ==
             "softmax: axis 2 is out of range for rank 2");
}

BOOST_AUTO_TEST_CASE(gelu_and_silu_follow_their_definitions) {
  const Tensor<double, 1> x = linspace(-8, 8, 161);
  const Tensor<double, 1> g = gelu(x), s = silu(x);
  for (Index i = 0; i < x.size(); ++i) {
    BOOST_TEST(g(i) == x(i) * std::erfc(-x(i) / std::sqrt(2)) / 2,
               boost::test_tools::tolerance(1e-13));
    BOOST_TEST(s(i) == x(i) / (1 + std::exp(-x(i))), boost::test_tools::tolerance(1e-15));
  }
  // A float keeps its digits far into the tail.
  const Tensor<float, 1> far = linspace(-12, 6, 1000), tail = gelu(far);
  for (Index i = 0; i < far.size(); ++i) {
    BOOST_TEST(tail(i) == far(i) * std::erfc(-far(i) / std::sqrt(2)) / 2,
               boost::test_tools::tolerance(4 * 0x1p-23));
  }
  const Tensor<float, 1> ends = {-inf, inf};
  BOOST_TEST(equals(gelu(ends), {0.0F, inf}));
  BOOST_TEST(equals(silu(ends), {0.0F, inf}));
  BOOST_TEST(all(isnan(gelu(ends * 0)) & isnan(silu(ends * 0))).item());
}

BOOST_AUTO_TEST_SUITE_END()
