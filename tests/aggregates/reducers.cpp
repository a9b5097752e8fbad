#include <support/check.hpp>

#include <boost/test/unit_test.hpp>

#include <atomic>
#include <string>

BOOST_AUTO_TEST_SUITE(reducers)

using namespace weft;
using namespace weft::test;
using Floats = Tensor<float, 1>;
using Doubles = Tensor<double, 1>;

BOOST_AUTO_TEST_CASE(magnitudes_hold_the_most_negative_integer) {
  const Tensor<std::int8_t, 2> a = {{-128, 5, 0}, {-3, 127, 2}};
  BOOST_TEST(equals(asum(a, 1), {133, 132}));
  BOOST_TEST(equals(amax(a, 1), {128, 127}));
  BOOST_TEST(equals(amin(a, 0), {3, 5, 0}));
  BOOST_TEST(count_nonzero(a).item() == 5);
}

BOOST_AUTO_TEST_CASE(vector_norm_overflows_only_if_its_result_does) {
  for (int exponent = -1070; exponent <= 1020; ++exponent) {
    const double unit = std::ldexp(1.0, exponent);
    BOOST_TEST(vector_norm(Doubles{3 * unit, 0, -4 * unit}).item() == 5 * unit);
  }
  BOOST_TEST(vector_norm(Floats{0x3p120F, 0x4p120F}).item() == 0x5p120F);
  BOOST_TEST(vector_norm(Floats{0x3p-140F, 0x4p-140F}).item() == 0x5p-140F);
  BOOST_TEST(
      equals(vector_norm(Tensor<double, 2>{{1e300, NAN}, {1e-300, NAN}, {1, -INFINITY}, {0, 0}}, 1),
             {NAN, NAN, INFINITY, 0}));
}

BOOST_AUTO_TEST_CASE(vecdot_contracts_one_axis_and_broadcasts_the_others) {
  const Tensor<std::int16_t, 2> a = {{30'000, 30'000, 30'000}, {1, 2, 3}};
  BOOST_TEST(equals(vecdot(a, a(0, _)), {2'700'000'000, 180'000}));
  BOOST_TEST(thrown<ShapeError>([&] { vecdot(a, a(0, range(0, 1))); }) ==
             "vecdot: shapes (2, 3) and (1,) differ on axis -1");
}

BOOST_AUTO_TEST_CASE(vecdot_conjugates_its_first_operand) {
  const Tensor<std::complex<double>, 1> z = {{3, 4}, {0, 1}};
  BOOST_TEST(vecdot(z, z).item() == 26.0);
}

BOOST_AUTO_TEST_CASE(array_equal_compares_shapes_and_does_not_broadcast) {
  const Floats a = {1, 1, NAN};
  BOOST_TEST(!array_equal(a, a));
  BOOST_TEST(array_equal(a, a, true));
  BOOST_TEST(!array_equal(a, Floats{1, 2, NAN}, true));
  BOOST_TEST(!array_equal(Floats{1, 1}, Floats{1}));
  BOOST_TEST(!array_equal(Floats{1}, Tensor<float, 2>{{1}}));
}

BOOST_AUTO_TEST_CASE(nan_reductions_leave_out_nan) {
  auto a = full<float>({3, 70}, NAN);
  a(0, 3) = -2, a(0, 69) = -4, a(1, _) = 5;
  BOOST_TEST(equals(nansum(a, 1), {-6, 350, 0}));
  BOOST_TEST(equals(nanmean(a, 1), {-3, 5, NAN}));
  BOOST_TEST(equals(nanmax(a, 1), {-2, 5, NAN}));
  BOOST_TEST(equals(nanmin(a, 0)(range(2, 4)), {5, -2}));
}

/// Reads digits as a number in a string: a state that owns memory, and that needs its order.
struct Digits {
  std::string init() const { return "0"; }
  std::string step(std::string text, int digit) const {
    return text += static_cast<char>('0' + digit);
  }
  std::string merge(std::string text, const std::string& more) const {
    return text += more.substr(1);
  }
  Index finish(const std::string& text) const { return std::stoll(text); }
};

BOOST_AUTO_TEST_CASE(a_state_may_own_memory) {
  const Tensor<int, 2> a = {{1, 2, 3}, {4, 5, 6}};
  BOOST_TEST(reduce(a, Digits()).item() == 123'456);
  BOOST_TEST(equals(reduce(a, Digits(), 0), {14, 25, 36}));
  BOOST_TEST(equals(reduce(a, Digits(), 1, keepdims) + 1, {{124}, {457}}));
  BOOST_TEST(equals(reduce(a(_, range(0, 0)), Digits(), 1), {0, 0}));
  BOOST_TEST(equals(scan(a, Digits(), 0), {{1, 2, 3}, {14, 25, 36}}));
  BOOST_TEST(equals(scan(a, Digits(), 1, exclusive, reversed), {{32, 3, 0}, {65, 6, 0}}));
}

struct SquaredDistance {
  static constexpr bool commutative = true;
  double init() const { return 0; }
  auto step(auto total, auto a, auto b) const { return total + square(a - b); }
  auto merge(auto a, auto b) const { return a + b; }
};

BOOST_AUTO_TEST_CASE(a_generic_reducer_of_two_inputs_is_vectorised) {
  static_assert(detail::ReducerTraits<SquaredDistance, double, double>::vectorised);
  const auto a = full({2, 100}, 4.0);
  BOOST_TEST(equals(reduce(zip(a, Tensor<double, 2>{{1}, {2}}), SquaredDistance(), 1), {900, 400}));
}

BOOST_AUTO_TEST_CASE(several_reducers_share_one_pass) {
  const auto last = [](float /*earlier*/, float later) { return later; };
  for (const Shape<2> shape : {Shape<2>{{1, 1}}, {{3, 40'000}}, {{40'000, 3}}, {{700, 900}}}) {
    const auto a = sample<float>({shape[0], shape[1]}, 1, -99, 99);
    std::atomic<Index> reads = 0;
    const auto counted = map([&](float x) { return ++reads, x; }, a);
    for (const int axis : {0, 1}) {
      const auto [low, where, total] =
          reduce(counted, std::tuple(op::min, op::argmax, op::sum), axis);
      BOOST_TEST(reads.exchange(0) == a.size());
      BOOST_TEST(equals(low, min(a, axis)));
      BOOST_TEST(equals(where, argmax(a, axis)));
      BOOST_TEST(equals(total, sum(a, axis)));
    }
    const auto [total, end] = reduce(a, std::tuple(op::sum, last), {0, 1});
    BOOST_TEST(total.item() == sum(a).item());
    BOOST_TEST(end.item() == a(-1, -1));
  }
  BOOST_TEST(std::get<0>(reduce(Floats(), std::tuple(op::sum, op::sum))).item() == 0);
}

BOOST_AUTO_TEST_CASE(several_reducers_take_short_and_strided_rows) {
  const auto all = sample<float>({40, 500, 12});
  for (const Index step : {1, 2}) {
    const auto a = all(_, _, range(_, _, step));
    for (const int axis : {0, 1, 2}) {
      const auto [low, where] = reduce(a, std::tuple(op::min, op::argmax), axis);
      BOOST_TEST(equals(low, min(a, axis)));
      BOOST_TEST(equals(where, argmax(a, axis)));
    }
  }
}

BOOST_AUTO_TEST_CASE(several_destinations_get_the_values_from_before_the_assignment) {
  for (const int count : {1, 2, 7}) {
    const Threads threads(count);
    const Index n = 700'001;
    Doubles u = arange<double>(n), v = ones({n});
    const double* storage = u.data();
    together(u, v) = zip(v, u + v);
    BOOST_TEST(u.data() == storage);
    BOOST_TEST(matches(u, {n}, [](Index) { return 1; }));
    BOOST_TEST(matches(v, {n}, [](Index i) { return i + 1; }));
    together(u, v(range(1, _))) = zip(flip(v), v(range(_, -1)));
    BOOST_TEST(matches(u, {n}, [&](Index i) { return n - i; }));
    BOOST_TEST(matches(v, {n}, [](Index i) { return std::max<Index>(i, 1); }));
  }
}

BOOST_AUTO_TEST_CASE(a_total_and_the_arrays_beside_it_see_the_values_from_before) {
  Tensor<float, 2> all = zeros<float>({2 * 5, 30'001});
  // Single elements, a partial batch, short and long rows with gaps, and several tasks.
  for (const auto& [rows, columns] :
       {std::pair<Index, Index>{1, 3}, {1, 37}, {3, 5}, {5, 70}, {5, 30'000}, {5, 30'001}}) {
    const Threads threads(rows == 5 ? 2 : 1);
    const auto u = all(range(rows), range(columns)), v = all(range(5, 5 + rows), range(columns));
    all = 9;
    for (Index i = 0; i < u.size(); ++i) u(i / columns, i % columns) = static_cast<float>(i % 4);
    float total = 0, expected = 0;
    for (Index i = 0; i < u.size(); ++i) expected += static_cast<float>(i % 4 + 9);
    together(u, total, v) = zip(v, sum(u + v), u + v);
    BOOST_TEST(total == expected);
    BOOST_TEST(matches(u, {rows, columns}, [](Index, Index) { return 9; }));
    BOOST_TEST(matches(v, {rows, columns},
                       [n = columns](Index i, Index j) { return (i * n + j) % 4 + 9; }));
    BOOST_TEST((columns == 30'001 || all(5, columns) == 9));
    BOOST_CHECK_THROW(together(u, u(0, 1), v) = zip(v, sum(u + v), u + v), Error);
  }
}

BOOST_AUTO_TEST_CASE(joint_vectors_may_overlap_the_operands_in_any_way) {
  for (const Index n : {1, 5, 8, 21, 600}) {
    for (const Index shift : {0, 1, 600}) {
      for (const Index step : {1, 2, -1}) {
        const Doubles before = arange<double>(3000);
        Doubles all = before;
        const auto read = all(range(1200 + shift, _, step))(range(n));
        const auto u = all(range(1200, 1200 + n)), v = all(range(n));
        together(u, v) = zip(v + read, read - u);
        const auto was_read = [&](Index i) { return 1200 + shift + i * step; };
        BOOST_TEST(matches(u, {n}, [&](Index i) { return i + was_read(i); }));
        BOOST_TEST(matches(v, {n}, [&](Index i) { return was_read(i) - 1200 - i; }));
      }
    }
  }
}

BOOST_AUTO_TEST_CASE(destinations_may_differ_in_shape_and_share_a_cache) {
  std::atomic<Index> reads = 0;
  const auto c = cache(map([&](float x) { return ++reads, x; }, ones<float>({300, 400})));
  const auto [scaled, totals] = eval(c * 2, sum(c, 1));
  BOOST_TEST(reads == 120'000);
  BOOST_TEST(equals(scaled, full<float>({300, 400}, 2)));
  BOOST_TEST(equals(totals, full<float>({300}, 400)));
  Floats a = {1, 2, 3};
  float total = 0;
  together(a, total) = zip(a(range(1, _)), sum(a));
  BOOST_TEST(equals(a, {2, 3}));
  BOOST_TEST(total == 6);
}

BOOST_AUTO_TEST_CASE(a_bad_joint_assignment_writes_nothing) {
  Floats a = {1, 2}, b = {3, 4};
  BOOST_CHECK_THROW(together(a, view(b)) = zip(b, Floats{1, 2, 3}), ShapeError);
  BOOST_CHECK_THROW(together(a, view(a)) = zip(b, b), Error);
  BOOST_TEST(equals(a, {1, 2}));
}

BOOST_AUTO_TEST_CASE(small_joint_assignments_read_the_values_from_before_too) {
  Floats u = {1, 2, 3}, v = {4, 5, 6};
  together(u, v) = zip(v, u + v);
  BOOST_TEST((equals(u, {4, 5, 6}) && equals(v, {5, 7, 9})));
  together(u, v) = zip(flip(u) + 1, concat<0>(v(range(1, _)), u(range(1))));
  BOOST_TEST((equals(u, {7, 6, 5}) && equals(v, {7, 9, 4})));
  float total = 0;
  together(u, view(v), total) = zip(u - sum(v), sum(u), sum(u * v));
  BOOST_TEST((equals(u, {-13, -14, -15}) && equals(v, {18, 18, 18}) && total == 123));
  int reads = 0;
  const auto shared = cache(map([&](float x) { return ++reads, x + 1; }, v));
  together(v, u) = zip(shared, 2 * shared);
  BOOST_TEST((equals(v, {19, 19, 19}) && equals(u, {38, 38, 38}) && reads == 3));
}

BOOST_AUTO_TEST_SUITE_END()
