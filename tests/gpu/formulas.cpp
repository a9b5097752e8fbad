// Formulas of the public interface, against plain loops.
#include <gpu/support.hpp>
#include <tensor/nn.hpp>
#include <tensor/products.hpp>
#include <tensor/stats.hpp>

BOOST_FIXTURE_TEST_SUITE(formulas, weft::test::Blocks)

using namespace weft;
using namespace weft::test;
using Matrix = gpu::Tensor<float, 2>;

/// The sum of `term(i)` for `i` below `count`.
double sum_of(Index count, const std::function<double(Index)>& term) {
  double total = 0;
  for (Index i = 0; i < count; ++i) total += term(i);
  return total;
}

BOOST_AUTO_TEST_CASE(softmax_of_a_concat_is_one_launch) {
  const auto a = sample<float>({5, 8}, 1), b = sample<float>({5, 13}, 2, -4, 4);
  const Matrix p = a, q = b;
  Matrix y;
  BOOST_TEST(launches(1, [&] { y = softmax(concat<1>(p, 2 * q), -1); }));
  const auto weight = [&](Index i, Index j) {
    return std::exp(j < 8 ? a(i, j) : 2.0 * b(i, j - 8));
  };
  BOOST_TEST(matches(
      downloaded(y), {5, 21},
      [&](Index i, Index j) { return weight(i, j) / sum_of(21, std::bind_front(weight, i)); },
      1e-6));
}

BOOST_AUTO_TEST_CASE(layer_norm_goes_by_rows_in_place_or_by_stages) {
  const auto a = sample<float>({6, 6});
  const auto normal = [&](Index i, Index j) {
    const double mean = sum_of(6, [&](Index k) { return a(i, k); }) / 6;
    const double var = sum_of(6, [&](Index k) { return std::pow(a(i, k) - mean, 2); }) / 6;
    return (a(i, j) - mean) / std::sqrt(var + 1e-5);
  };
  Matrix x = a;
  BOOST_TEST(launches(1, [&] { x = layer_norm(x, -1); }));
  BOOST_TEST(matches(downloaded(x), {6, 6}, normal, 1e-6));
  x = transpose(Matrix(a));
  BOOST_TEST(launches(2, [&] { x = layer_norm(x, 0); }));
  BOOST_TEST(matches(
      downloaded(x), {6, 6}, [&](Index i, Index j) { return normal(j, i); }, 1e-6));
}

BOOST_AUTO_TEST_CASE(a_nested_reduction_needs_no_temporary) {
  const Matrix x = {{1, 2, 6}, {4, 4, 4}};
  gpu::Tensor<float, 1> y;
  BOOST_TEST(launches(1, [&] { y = sum(square(x - mean(x, 1, keepdims)), 1); }));
  BOOST_TEST(equals(downloaded(y), {14, 0}));
}

struct Counting {
  int* calls;

  __host__ __device__ float operator()(float x, Index place) const { return ++calls[place], x; }
};

BOOST_AUTO_TEST_CASE(a_cache_is_computed_once_by_rows_and_by_stages) {
  const Matrix x = sample<float>({3, 10}, 1, 1, 9);
  for (const int axis : {1, 0}) {
    auto calls = gpu::zeros<int>({30});
    const auto once = cache(map(Counting{calls.data()}, x, reshape(arange(30), {3, 10})));
    const Matrix y = once / sum(once, axis, keepdims) + once;
    BOOST_TEST(matches(downloaded(calls), {30}, [](Index) { return 1; }));
  }
}

BOOST_AUTO_TEST_CASE(long_sums_stay_accurate_on_every_axis) {
  // In a plain loop of floats these would be off by 1e-3.
  const Matrix tenth = {{0.1F, 0.1F}};
  const auto many = broadcast_to(tenth, {100000, 2});
  const float total = sum(many);
  BOOST_TEST(total == 2e5 * 0.1F, boost::test_tools::tolerance(1e-6));
  BOOST_TEST(equals(downloaded(sum(many, 0)), {1e4F, 1e4F}, 1e-6));
}

BOOST_AUTO_TEST_CASE(reducers_keep_their_special_cases) {
  constexpr float nan = std::numeric_limits<float>::quiet_NaN();
  const Matrix x = {{1, nan, 3}, {2, 4, 9}};
  const auto all_of = stack<0>(max(x, 1), nanmean(x, 1), var(x, 1, ddof(1)), prod(x, 1),
                               vector_norm(x, 1), sum(x(_, range(0)), 1));
  BOOST_TEST(equals(downloaded(all_of),
                    {{nan, 9}, {2, 5}, {nan, 13}, {nan, 72}, {nan, std::sqrt(101.F)}, {0, 0}},
                    1e-6));
  BOOST_TEST(argmin(x).item() == 1);
  BOOST_TEST((any(x > 8).item() && !array_equal(x, x)));
}

BOOST_AUTO_TEST_CASE(a_users_own_reducer_goes_in_order) {
  const gpu::Tensor<std::int32_t, 1> digits = {1, 2, 3};
  BOOST_TEST(reduce(digits, Hash()).item() == 31 * 31 + 2 * 31 + 3);
  const auto later = [] __host__ __device__(std::int32_t, std::int32_t b) { return b; };
  BOOST_TEST(reduce(digits, later).item() == 3);
  BOOST_TEST(equals(downloaded(cumsum(digits, reversed)), {6, 5, 3}));
}

BOOST_AUTO_TEST_CASE(a_transpose_goes_by_tiles_whatever_its_edges) {
  const auto a = sample<float>({19, 35});
  const Matrix x = a;
  const Matrix y = transpose(x) + x(0, _, newaxis);
  BOOST_TEST(matches(downloaded(y), {35, 19}, [&](Index i, Index j) { return a(j, i) + a(0, i); }));
}

BOOST_AUTO_TEST_CASE(narrow_and_complex_elements_work) {
  using Z = std::complex<float>;
  const gpu::Tensor<half, 1> h = arange(19);
  const gpu::Tensor<Z, 1> z = h * Z(0, 1);
  BOOST_TEST(sum(z * z + (h > 2)).item() == Z(16 - 2109));
}

BOOST_AUTO_TEST_CASE(products_take_any_strides) {
  const auto a = sample<float>({2, 3, 4}, 1), b = sample<float>({2, 5, 4}, 2);
  const gpu::Tensor<float, 3> p = a, q = b;
  const auto dot = [&](Index left, Index i, Index right, Index j) {
    return sum_of(4, [&](Index k) { return a(left, i, k) * b(right, j, k); });
  };
  BOOST_TEST(matches(downloaded(2 * matmul(p, matrix_transpose(q))), {2, 3, 5},
                     [&](Index n, Index i, Index j) { return 2 * dot(n, i, n, j); }));
  BOOST_TEST(matches(downloaded(matmul(flip(p, 1), q(1, 2))), {2, 3},
                     [&](Index n, Index i) { return dot(n, 2 - i, 1, 2); }));
  BOOST_TEST(matches(downloaded(einsum<"nik,njk->jin">(p, q)), {5, 3, 2},
                     [&](Index j, Index i, Index n) { return dot(n, i, n, j); }));
}

BOOST_AUTO_TEST_CASE(a_convolution_is_a_product) {
  const gpu::Tensor<float, 4> image = {{{{1, 2, 3}, {4, 5, 6}}}}, filter = {{{{1, 0}, {0, 10}}}};
  BOOST_TEST(equals(downloaded(conv2d(image, filter)), {{{{51, 62}}}}));
}

BOOST_AUTO_TEST_CASE(a_chain_takes_its_cheapest_order) {
  const gpu::Tensor<std::int32_t, 2> a = {{1, 2}, {3, 4}, {5, 1 << 30}}, b = {{0, 1, 2}, {4, 0, 0}};
  const gpu::Tensor<std::int32_t, 2> c = {{1}, {10}, {100}};
  // Integers wrap.
  BOOST_TEST(equals(downloaded(einsum<"ij,jk,kl->li">(a, b, c)), {{218, 646, 1050}}));
}

BOOST_AUTO_TEST_CASE(a_factor_of_zero_keeps_a_nan) {
  const gpu::Tensor<float, 3> p = {{{1, 2}, {NAN, 0}}}, q = {{{1, 2}}};
  BOOST_TEST(equals(downloaded(0 * matmul(p, matrix_transpose(q))), {{{0}, {NAN}}}));
}

BOOST_AUTO_TEST_CASE(overlapping_patches_add_up_in_one_launch) {
  // Windows of 2 by 3, at 3 by 2 places.
  const auto columns = sample<float>({6, 6});
  auto padded = zeros<float>({7, 6});
  for (Index i = 0; i < 36; ++i)
    padded(i % 6 / 2 * 2 + i / 18 * 2, i % 2 * 2 + i / 6 % 3) += columns(i / 6, i % 6);
  const Matrix x = columns;
  gpu::Tensor<float, 3> y;
  const Sliding how{.stride = 2, .padding = {1, 0}, .dilation = {2, 1}};
  BOOST_TEST(launches(1, [&] { y = col2im(x, {5, 6}, {2, 3}, how); }));
  BOOST_TEST(
      matches(downloaded(y), {1, 5, 6}, [&](Index, Index i, Index j) { return padded(i + 1, j); }));
}

BOOST_AUTO_TEST_CASE(cross_products_broadcast) {
  const Matrix a = {{1, 0, 0}, {1, 2, 3}};
  BOOST_TEST(equals(downloaded(cross(a, a(1))), {{0, -3, 2}, {0, 0, 0}}));
}

BOOST_AUTO_TEST_CASE(weights_count_and_a_bad_one_throws_at_the_next_wait) {
  gpu::Tensor<float, 1> x = {1, NAN, 5}, w = {3, 0, 1};
  const auto spread = var(combine(x, weights(w)));
  BOOST_TEST(spread.item() == 3);
  w(1) = -2;
  BOOST_TEST(thrown<Error>([&] { spread.item(); }) ==
             "var: a weight is -2, but weights cannot be negative or NaN");
}

BOOST_AUTO_TEST_SUITE_END()
