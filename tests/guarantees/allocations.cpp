#include <support/allocator.hpp>
#include <support/check.hpp>

#include <boost/test/unit_test.hpp>

BOOST_AUTO_TEST_SUITE(allocations)

using namespace weft;
using namespace weft::test;

BOOST_AUTO_TEST_CASE(an_assignment_of_16_elements_allocates_nothing) {
  auto a = sample<float>({4, 4});
  const auto b = sample<float>({4, 4}, 2);
  const Tensor<Index, 1> rows = {3, 1, 0, 2};
  BOOST_TEST(allocated_afresh([&] { a = a * 2 + b; }) == 0U);
  BOOST_TEST(allocated_afresh([&] { a = transpose(a); }) == 0U);
  BOOST_TEST(allocated_afresh([&] { a -= sum(a, 1, keepdims); }) == 0U);
  BOOST_TEST(allocated_afresh([&] { a(0, 0) = sum(b); }) == 0U);
  BOOST_TEST(allocated_afresh([&] { a = cumsum(a, 0); }) == 0U);
  BOOST_TEST(allocated_afresh([&] { a = take(a, rows, 0); }) == 0U);
  BOOST_TEST(allocated_afresh([&] { a = concat<1>(a(_, range(1, _)), b(_, range(1))); }) == 0U);
  BOOST_TEST(allocated_afresh([&] { a = pad(a(range(2), range(2)), 1); }) == 0U);
  BOOST_TEST(allocated_afresh([&] { a(a < 0) = sum(b(b > 0)); }) == 0U);
  BOOST_TEST(allocated_afresh([&] { eval(a); }) > 0U);
}

BOOST_AUTO_TEST_CASE(a_formula_on_fixed_sizes_allocates_nothing) {
  Fixed<float, 2, 3> m = {{1, 2, 3}, {4, 5, 6}};
  auto a = sample<float>({2, 3});
  BOOST_TEST(allocated_afresh([&] { m(0) = m(1) / sum(m * m) + sum(m, 0); }) == 0U);
  BOOST_TEST(allocated_afresh([&] { a(0) += m(1) * Fixed<float, 3>(a(0) - a(1)); }) == 0U);
}

BOOST_AUTO_TEST_CASE(only_a_real_hazard_allocates_a_temporary) {
  auto a = sample<float>({2000, 2000});
  const auto b = sample<float>({2000, 2000}, 2);
  auto pairs = reshape(a, {-1, 2});
  const auto whole = static_cast<std::size_t>(a.size()) * sizeof(float);
  const std::size_t scratch = whole / 8;
  BOOST_TEST(allocated_afresh([&] { a = a * 2 + b; }) == 0U);
  BOOST_TEST(allocated_afresh([&] { pairs(_, 0) = pairs(_, 1); }) == 0U);
  BOOST_TEST(allocated_afresh([&] { a -= sum(a, 0); }) < scratch);
  BOOST_TEST(allocated_afresh([&] { a -= sum(a, 1, keepdims); }) < scratch);
  BOOST_TEST(allocated_afresh([&] { a -= sum(flip(a), 1, keepdims); }) < scratch);
  BOOST_TEST(allocated_afresh([&] { a -= a(0, _); }) < scratch);
  BOOST_TEST(allocated_afresh([&] { a = cumsum(a, 1); }) < scratch);
  const auto c = cache(a * 2 + b);
  BOOST_TEST(allocated_afresh([&] { a = c - sum(c, 1, keepdims); }) < scratch);
  BOOST_TEST(allocated_afresh([&] { a = concat<0>(b(range(7, _)), b(range(7))); }) == 0U);
  const std::size_t hazard = allocated_afresh([&] { a = transpose(a); });
  BOOST_TEST((hazard >= whole && hazard < whole + scratch));
}

/// Passes its argument on, but throws for 13.
struct Superstitious {
  float operator()(float x) const { return x == 13 ? throw std::domain_error("13") : x; }
};

/// Between them they compute in every way: in tasks, in blocks of rows, up front, into a temporary,
/// into new storage, and through indices.
std::vector<std::function<void()>> jobs(Tensor<float, 2>& out, const Tensor<float, 2>& in) {
  const auto e = map(Superstitious(), in);
  const auto rows = eval(flip(arange(in.shape()[0])));
  return {[&, e] { out = e; },
          [&, e] { out -= sum(e, 1, keepdims); },
          [&, e] { out -= sum(e, 0); },
          [&, e] { out(0, 0) = sum(e); },
          [&, e] { out = cumsum(e, 0); },
          [&, e] { ravel(out) = cumsum(e); },
          [&, e] { out = flip(out) - cache(e); },
          [&, e] { out = eval(pad(e, 1))(range(1, -1), range(1, -1)); },
          [&, e] {
            out = concat(0, std::vector{e(range(9, _)), e(range(9))});
          },
          [&, e, rows] { out = take(e, rows, 0); },
          [&, e, rows] { out(rows) = e; },
          [&, e] { std::get<0>(eval(e, e - e)); }};
}

BOOST_AUTO_TEST_CASE(a_throwing_function_reaches_the_caller_and_leaks_nothing) {
  for (const int count : {1, 2}) {
    const Threads threads(count);
    auto in = sample<float>({600, 500});
    auto out = in;
    for (const auto& job : jobs(out, in)) {
      // Each thread keeps one piece of scratch from its first job on.
      job();
      for (const Index at : {Index{0}, in.size() / 2, in.size() - 1}) {
        const long before = live_blocks;
        in.data()[at] = 13;
        const bool caught = thrown<std::domain_error>(job) == "13";
        in.data()[at] = 0;
        const long leaked = live_blocks - before;
        BOOST_TEST(caught);
        BOOST_TEST(leaked == 0);
      }
    }
  }
}

BOOST_AUTO_TEST_CASE(any_allocation_may_fail_and_nothing_leaks) {
  const Threads threads(2);
  const auto in = sample<float>({600, 500});
  auto out = in;
  long failures = 0;
  for (const auto& job : jobs(out, in)) {
    job();
    for (long successes = 0;; ++successes, ++failures) {
      const long before = live_blocks;
      bool caught = false;
      allocations_before_failure = successes;
      try {
        job();
      } catch (const std::bad_alloc&) {
        caught = true;
      }
      const bool failed = allocations_before_failure.exchange(-1) < 0;
      const long leaked = live_blocks - before;
      BOOST_TEST(caught == failed);
      BOOST_TEST(leaked == 0);
      if (!failed) break;
    }
  }
  BOOST_TEST(failures >= 8);
}

BOOST_AUTO_TEST_CASE(a_tensor_that_cannot_get_its_new_shape_keeps_its_values) {
  Tensor<float, 1> a = {1, 2};
  const Tensor<float, 1> unlucky = {1, 2, 13};
  BOOST_CHECK_THROW(a = map(Superstitious(), unlucky), std::domain_error);
  BOOST_CHECK_THROW((allocations_before_failure = 0, a = unlucky), std::bad_alloc);
  BOOST_TEST(equals(a, {1, 2}));
}

BOOST_AUTO_TEST_CASE(a_few_rows_of_a_long_list_need_no_plans_for_the_others) {
  auto rows = sample<float>({6000, 2});
  std::vector<View<float, 2>> pieces;
  for (Index i = 0; i < 6000; i += 2) pieces.push_back(rows(range(i, i + 2)));
  const auto list = concat<0>(pieces);
  const Tensor<int, 1> chosen = {5999, 0, 3001, -2, 3000, 0, 2};
  const Tensor<float, 2> expected = take(rows, chosen, 0);
  auto taken = zeros<float>({7, 2});
  BOOST_TEST(allocated_afresh([&] { taken = take(list, chosen, 0); }) == 0U);
  BOOST_TEST(equals(taken, expected));
  BOOST_CHECK_THROW(eval(take(list, chosen + 1, 0)), IndexError);
  rows(range(7)) = take(list, chosen, 0);
  BOOST_TEST(equals(rows(range(7)), expected));
}

BOOST_AUTO_TEST_SUITE_END()
