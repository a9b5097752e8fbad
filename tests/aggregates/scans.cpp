#include <support/check.hpp>
#include <tensor/algorithm.hpp>

#include <boost/test/unit_test.hpp>

#include <atomic>
#include <thread>

BOOST_AUTO_TEST_SUITE(scans)

using namespace weft;
using namespace weft::test;
using Counts = Tensor<int, 1>;

/// Running sums of `a` by plain loops. `skip` is 1 if an element is left out of its own sum.
Tensor<float, 3> running_sums(const View<const float, 3>& a, int axis, bool backwards, int skip) {
  auto sums = empty<float>(a.shape());
  const Index last = a.shape()[axis] - 1;
  for_each_index(a.shape(), [&](Shape<3> index) {
    if (index[axis] != 0) return;
    float total = 0;
    for (Index position = 0; position <= last; ++position) {
      index[axis] = backwards ? last - position : position;
      at(sums, index) = total + (skip == 1 ? 0 : at(a, index));
      total += at(a, index);
    }
  });
  return sums;
}

BOOST_AUTO_TEST_CASE(every_axis_layout_and_option_agrees_with_a_plain_loop) {
  const Shape<3> shapes[] = {{1, 1, 1},   {2, 3, 4},     {1, 9001, 1}, {700, 1, 3}, {3, 1, 700},
                             {5, 67, 33}, {1, 40, 1100}, {300, 2, 9},  {4, 0, 3},   {40, 17, 1}};
  for (const Shape<3>& shape : shapes) {
    const auto dense = sample<float>({shape[0], shape[1], shape[2]});
    const auto turned = sample<float>({shape[2], shape[1], shape[0]});
    const auto wide = sample<float>({shape[0], shape[1], 2 * shape[2]});
    for (const View<const float, 3>& a :
         {view(dense), transpose(turned), wide(_, _, range(_, _, -2))}) {
      for (int axis = 0; axis < 3; ++axis) {
        BOOST_TEST(equals(cumsum(a, axis), running_sums(a, axis, false, 0)));
        BOOST_TEST(equals(cumsum(a, axis - 3, reversed), running_sums(a, axis, true, 0)));
        BOOST_TEST(equals(cumsum(a, axis, exclusive), running_sums(a, axis, false, 1)));
        auto out = empty<float>(turned.shape());
        transpose(out) = cumsum(a, axis, exclusive, reversed);
        BOOST_TEST(equals(transpose(out), running_sums(a, axis, true, 1)));
      }
    }
  }
}

BOOST_AUTO_TEST_CASE(names_types_and_defaults_are_numpys) {
  const Tensor<std::uint8_t, 2> a = {{200, 100}, {3, 4}};
  static_assert(std::same_as<decltype(cumsum(a))::value_type, std::uint64_t>);
  BOOST_TEST(equals(cumsum(a), {200, 300, 303, 307}));
  BOOST_TEST(equals(cumsum<std::uint8_t>(a, 1), {{200, 44}, {3, 7}}));
  BOOST_TEST(equals(cumulative_sum(a, 1, include_initial), {{0, 200, 300}, {0, 3, 7}}));
  BOOST_TEST(equals(cumulative_sum(a, 0, include_initial, reversed), {{203, 104}, {3, 4}, {0, 0}}));
  BOOST_TEST(equals(cumulative_prod(a, 0, exclusive), {{1, 1}, {200, 100}}));
  BOOST_TEST(equals(cumprod(a, 1), {{200, 20000}, {3, 12}}));
  BOOST_TEST(thrown<ShapeError>([&] { cumsum(a, 2); }) ==
             "cumsum: axis 2 is out of range for rank 2");
}

BOOST_AUTO_TEST_CASE(built_in_reducers_scan) {
  const Tensor<double, 1> a = {2, 1, 6, 3, 8, 4, 4, 4, 13, NAN, 20};
  BOOST_TEST(equals(scan(a, op::max), {2, 2, 6, 6, 8, 8, 8, 8, 13, NAN, NAN}));
  BOOST_TEST(equals(scan(a, op::argmax), {0, 0, 2, 2, 4, 4, 4, 4, 8, 9, 9}));
  BOOST_TEST(equals(scan(a(range(_, 4)), op::argmax, reversed), {2, 2, 2, 3}));
  BOOST_TEST(equals(scan(a, op::mean), {2, 1.5, 3, 3, 4, 4, 4, 4, 5, NAN, NAN}));
  BOOST_TEST(equals(scan(a(range(_, 4)) > 5, op::any), {false, false, true, true}));
}

/// `y = a * y + b`, from 0: neither commutative nor of one input.
struct Recurrence {
  auto start(auto a, auto b) const { return std::tuple{a, b}; }
  auto merge(auto first, auto then) const {
    const auto [a, b] = then;
    return std::tuple{a * std::get<0>(first), a * std::get<1>(first) + b};
  }
  auto finish(auto state) const { return std::get<1>(state); }
};

BOOST_AUTO_TEST_CASE(a_reducer_of_two_inputs_sees_them_in_order) {
  for (const Index columns : {1, 40}) {
    const auto a = eval(2 * sample<std::uint32_t>({1500, 1}, 1, 0, 9) + 1);
    const auto b = sample<std::uint32_t>({1500, columns}, 2, 0, 9);
    auto expected = b;
    for (Index i = 1; i < 1500; ++i) {
      for (Index j = 0; j < columns; ++j) expected(i, j) += a(i, 0) * expected(i - 1, j);
    }
    BOOST_TEST(equals(scan(zip(a, b), Recurrence(), 0), expected));
  }
}

BOOST_AUTO_TEST_CASE(a_function_of_scalars_scans) {
  const Counts gaps = {4, 0, 0, 7, 0};
  const auto fill_forward = [](int before, int x) { return x != 0 ? x : before; };
  BOOST_TEST(equals(scan(gaps, fill_forward), {4, 4, 4, 7, 7}));
  BOOST_TEST(equals(scan(gaps, fill_forward, reversed), {4, 7, 7, 7, 0}));
}

template <class T>
double worst_error_of_tenths(Index rows, Index columns) {
  const Tensor<T, 2> sums = cumsum(full({rows, columns}, T(0.1)), 0);
  double worst = 0;
  for (Index i = 0; i < rows; ++i) {
    const long double exact = static_cast<long double>(T(0.1)) * (i + 1);
    worst = std::max<double>(worst, std::abs(sums.unchecked(i, columns - 1) / exact - 1));
  }
  return worst;
}

BOOST_AUTO_TEST_CASE(long_scans_stay_accurate) {
  BOOST_TEST(worst_error_of_tenths<float>(5'000'000, 1) < 1e-6);
  BOOST_TEST(worst_error_of_tenths<double>(3'000'000, 1) < 1e-14);
  BOOST_TEST(worst_error_of_tenths<float>(300'000, 16) < 1e-6);
  BOOST_TEST(worst_error_of_tenths<double>(200'000, 16) < 1e-14);
}

/// Seeded weights over six orders of magnitude, half of them 0.
template <class T>
Tensor<T, 2> weights(Index rows, Index columns, unsigned seed) {
  auto all = empty<T>({rows, columns});
  std::minstd_rand generator(seed);
  for (T& x : all) {
    const double size = std::exp2(-static_cast<double>(generator() % 20'000) / 1000);
    x = static_cast<T>(generator() % 2 == 0 ? size : 0);
  }
  return all;
}

/// How often running sums down the columns of `terms` fall, or move at a zero.
template <class T>
Index false_steps(const View<const T, 2>& terms, const View<const T, 2>& sums) {
  Index count = 0;
  for (Index i = 1; i < terms.shape()[0]; ++i) {
    for (Index j = 0; j < terms.shape()[1]; ++j) {
      const T before = sums.unchecked(i - 1, j), now = sums.unchecked(i, j);
      count += !(terms.unchecked(i, j) == T(0) ? now == before : now >= before);
    }
  }
  return count;
}

using Reals = std::tuple<half, float, double>;
using Precisions = std::tuple<float, double>;

BOOST_AUTO_TEST_CASE_TEMPLATE(a_running_sum_never_falls_and_stands_still_at_a_zero, T, Reals) {
  const Threads threads(3);
  const Shape<2> shapes[] = {{600'000, 1}, {20'000, 3}, {9000, 17}, {700, 130}, {5, 900}};
  unsigned seed = 0;
  for (const auto& [rows, columns] : shapes) {
    const auto p = weights<T>(rows, columns, ++seed);
    const Tensor<T, 2> turned = transpose(p);
    const auto back = range(_, _, -1);
    BOOST_TEST(false_steps<T>(p, eval(cumsum(p, 0))) == 0);
    BOOST_TEST(false_steps<T>(p, transpose(eval(cumsum(turned, 1)))) == 0);
    BOOST_TEST(false_steps<T>(p(back), eval(cumsum(p, 0, reversed))(back)) == 0);
  }
}

BOOST_AUTO_TEST_CASE(other_running_sums_never_fall_either) {
  for (const Index columns : {1, 20}) {
    const auto p = weights<float>(600'000 / columns, columns, 9);
    const auto plus = [](auto a, auto b) { return a + b; };
    const Tensor<float, 2> gaps = where(p == 0, NAN, p);
    const Tensor<std::complex<double>, 2> z = p;
    const Tensor<double, 2> real_parts = real(cumsum(z, 0));
    BOOST_TEST(false_steps<float>(p, eval(scan(p, plus, 0))) == 0);
    BOOST_TEST(false_steps<float>(p, eval(scan(gaps, op::nansum, 0))) == 0);
    BOOST_TEST(false_steps<double>(eval(cast<double>(p)), real_parts) == 0);
  }
}

BOOST_AUTO_TEST_CASE(an_element_of_weight_zero_is_never_drawn) {
  const Tensor<float, 1> p = weights<float>(1'000'000, 1, 4)(_, 0);
  const auto sums = values(cumsum(p));
  std::minstd_rand generator(5);
  Index impossible = 0;
  for (int draw = 0; draw < 200'000; ++draw) {
    const float u = sums.back() * static_cast<float>(1 + generator() % 999'999) / 1e6F;
    impossible += p.unchecked(std::lower_bound(sums.begin(), sums.end(), u) - sums.begin()) == 0;
  }
  BOOST_TEST(impossible == 0);
}

/// Puts `elements` at several offsets in columns of `filler`, and calls `check(a, expected)` with
/// the running results of `f` in index order.
template <class T>
void at_every_offset(const std::vector<T>& elements, T filler, const auto& f, const auto& check) {
  for (const Index columns : {1, 19}) {
    for (const Index offset : {0, 1, 2, 3, 6, 14, 30, 62, 126, 254}) {
      auto a = eval(full({Index{300}, columns}, filler));
      auto expected = a;
      for (Index i = 0; i < 300; ++i) {
        const bool given = i >= offset && i < offset + std::ssize(elements);
        const T x = a.unchecked(i, 0) = given ? elements[i - offset] : filler;
        expected.unchecked(i, 0) = i == 0 ? x : f(expected.unchecked(i - 1, 0), x);
      }
      check(a, expected);
    }
  }
}

BOOST_AUTO_TEST_CASE_TEMPLATE(a_running_sum_overflows_only_as_index_order_does, T, Precisions) {
  const T big = std::ldexp(T(1), std::numeric_limits<T>::max_exponent - 1);
  const T infinite = std::numeric_limits<T>::infinity();
  for (const auto& terms : std::vector<std::vector<T>>{
           {-big, 0, big, big, -big, 0, -big, big}, {1, infinite, 1}, {1, infinite, -infinite}}) {
    at_every_offset(terms, T(0), std::plus(), [](const auto& a, const auto& expected) {
      BOOST_TEST(equals(cumsum(a, 0), expected));
    });
  }
  BOOST_TEST(std::signbit(values(cumsum(full({300}, T(-0.0)))).back()));
}

using Factors = std::tuple<float, double, std::complex<float>, std::complex<double>>;

BOOST_AUTO_TEST_CASE_TEMPLATE(products_leave_the_range_only_as_index_order_does, T, Factors) {
  using Real = detail::RealOf<T>;
  const T big = std::ldexp(Real(1), std::numeric_limits<Real>::max_exponent - 30);
  const T tiny = T(1) / big;
  std::vector<T> seesaw(290, big), after_zero(40, big);
  for (std::size_t i = 0; i < seesaw.size(); i += 2) seesaw[i] = tiny;
  after_zero[0] = 0;
  for (const auto& factors : std::vector<std::vector<T>>{
           {tiny, 1, big, big, tiny}, {big, 1, tiny, tiny, big}, seesaw, after_zero}) {
    at_every_offset(factors, T(1), std::multiplies(), [](const auto& a, const auto& expected) {
      BOOST_TEST(equals(cumprod(a, 0), expected));
      BOOST_TEST(equals(scan(a, op::prod, 0), expected));
      BOOST_TEST(equals(prod(a, 0), expected(-1)));
    });
  }
}

BOOST_AUTO_TEST_CASE(a_product_is_zero_or_infinite_if_it_should_be) {
  using Doubles = Tensor<double, 1>;
  BOOST_TEST(equals(cumprod(Doubles{0, 1, 1e200, 1e200}), {0, 0, 0, 0}));
  BOOST_TEST(prod(arange<double>(302)).item() == 0);
  BOOST_TEST(prod(arange<float>(3'000'000)).item() == 0);
  // Forty of either factor leave the range of a double too.
  auto floats = full({320, 40}, 0x1p127F);
  floats(range(160, _)) = 0x1p-127F;
  floats(-1) = 0x3p-127F;
  BOOST_TEST(equals(prod(floats, 0), full({40}, 3.0F)));
  BOOST_TEST(prod(floats(_, range(2))).item() == 9);
  BOOST_TEST(prod(floats).item() == static_cast<float>(std::pow(3.0, 40)));
  BOOST_TEST(prod(full({301}, -1e200)).item() == -INFINITY);
  BOOST_TEST(prod(full({301}, 1e-200)).item() == 0);
  BOOST_TEST(prod(Doubles{0x1p-1000, 0x1p-70}).item() == 0x1p-1070);
  BOOST_TEST(prod(Doubles{0x1p1000, 0x1p23}).item() == 0x1p1023);
  BOOST_TEST(std::isnan(prod(Doubles{0, INFINITY}).item()));
  BOOST_TEST(equals(reduce_segments(arange<double>(303), Counts{0, 302, 303}, op::prod), {0, 302}));
  BOOST_TEST(equals(reduce_groups(arange<double>(302), zeros<int>({302}), op::prod), {0}));
}

BOOST_AUTO_TEST_CASE(a_reversed_scan_gives_the_least_index_of_a_tie) {
  for (const Index columns : {1, 40}) {
    BOOST_TEST(
        matches(scan(ones<float>({70, 1}) + zeros<float>({columns}), op::argmax, 0, reversed),
                {70, columns}, [](Index i, Index /*column*/) { return i; }));
  }
  // Short enough to run without plans.
  BOOST_TEST(
      equals(scan(ones<float>({2, 1}) + zeros<float>({1}), op::argmax, 0, reversed), {{0}, {1}}));
}

// Threads that shared a line would wait for each other's totals, and for long on a busy machine.
BOOST_AUTO_TEST_CASE(one_thread_merges_a_whole_line) {
  const Threads threads(2);
  const auto caller = std::this_thread::get_id();
  std::atomic<Index> elsewhere = 0;
  const auto add = [&](Index a, Index b) {
    if (std::this_thread::get_id() != caller) ++elsewhere;
    return a + b;
  };
  const Index n = 1'000'000;
  BOOST_TEST(matches(scan(arange(n), add), {n}, [](Index i) { return i * (i + 1) / 2; }));
  BOOST_TEST(elsewhere == 0);
}

BOOST_AUTO_TEST_CASE(a_costly_input_gives_the_same_bits_as_its_values) {
  const Threads threads(3);
  const auto x = eval(sample<double>({300'001}) / 7);
  const auto terms = eval(exp(x));
  BOOST_TEST(equals(cumsum(exp(x), reversed, exclusive), cumsum(terms, reversed, exclusive)));
  auto y = x;
  y = cumsum(exp(y));
  BOOST_TEST(equals(y, cumsum(terms)));
}

BOOST_AUTO_TEST_CASE(bits_do_not_depend_on_the_thread_count) {
  const auto a = eval(sample<double>({1'500'030}, 3, 1, 999) / 7);
  for (const Index columns : {1, 3, 30, 50'001}) {
    const auto b = reshape(a, {-1, columns});
    std::vector<std::vector<double>> results;
    for (const int count : {1, 2, 7}) {
      const Threads threads(count);
      results.push_back(
          values(cumsum(b, 0) + cumsum(b / 3, 0, reversed, exclusive) + cumsum(b, 1)));
    }
    BOOST_TEST((results[0] == results[1] && results[0] == results[2]));
  }
}

BOOST_AUTO_TEST_CASE(scans_and_arange_work_inside_the_callers_parallel_region) {
  const Index n = 1'200'000;
  const auto thirds = eval(arange(n) / 3);
  const auto outside = values(cumsum(thirds));
  int wrong = 0;
#ifdef _OPENMP
#pragma omp parallel num_threads(3) reduction(+ : wrong)
#endif
  {
    const Tensor<Index, 1> numbers = arange(n);
    for (Index i = 0; i < n; ++i) wrong += numbers.unchecked(i) != i ? 1 : 0;
    wrong += values(cumsum(thirds)) != outside ? 1 : 0;
  }
  BOOST_TEST(wrong == 0);
}

BOOST_AUTO_TEST_CASE(a_nested_scan_reads_each_element_once) {
  const Threads threads(2);
  std::atomic<Index> reads = 0;
  const auto ones_read = map([&](float x) { return ++reads, x; }, ones<float>({2, 400'000}));
  for (const int axis : {0, 1}) {
    reads = 0;
    BOOST_TEST(matches(2 * cumsum(ones_read, axis), {2, 400'000},
                       [&](Index i, Index j) { return 2 * (axis == 0 ? i : j) + 2; }));
    BOOST_TEST(reads == 800'000);
  }
}

BOOST_AUTO_TEST_CASE(a_scan_may_overwrite_its_input) {
  auto a = ones<float>({1'000'000});
  a = cumsum(a);
  BOOST_TEST(matches(a, {1'000'000}, [](Index i) { return i + 1; }));
  a = 1;
  a = cumsum(a, exclusive);
  BOOST_TEST(matches(a, {1'000'000}, [](Index i) { return i; }));
}

BOOST_AUTO_TEST_CASE(partial_sum_gives_one_offset_more_than_counts) {
  BOOST_TEST(equals(partial_sum(Counts{1, 2, 3}, 10), {10, 11, 13, 16}));
  BOOST_TEST(equals(partial_sum(Counts(), 10), {10}));
  BOOST_TEST(
      equals(partial_sum(Tensor<std::uint8_t, 1>{200, 100}, std::int64_t{0}), {0, 200, 300}));
}

BOOST_AUTO_TEST_SUITE_END()
