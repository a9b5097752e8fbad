// Small statements make no plans. In this program, a statement that would run one throws instead.
#undef WEFT_EXTERN_ENGINE
#include <expr/engine/plan.hpp>

#include <stdexcept>

namespace weft::inline WEFT_TARGET::detail {

template <class>
void assign_plans(Plan& destination, Plan& source, Scratch& scratch);
template <>
void assign_plans<void>(Plan& /*destination*/, Plan& /*source*/, Scratch& /*scratch*/) {
  throw std::logic_error("planned");
}

template <class>
void assign_jointly(std::span<Plan*> destinations, std::span<Plan*> sources, Scratch& scratch);
template <>
void assign_jointly<void>(std::span<Plan*> /*destinations*/, std::span<Plan*> /*sources*/,
                          Scratch& /*scratch*/) {
  throw std::logic_error("planned");
}

}  // namespace weft::inline WEFT_TARGET::detail

#define BOOST_TEST_MODULE unplanned
#include <support/check.hpp>
#include <tensor/products.hpp>

BOOST_AUTO_TEST_SUITE(unplanned)
using namespace weft;
using namespace weft::test;

/// The sum of `term(i)` for each `i` below `count`.
double total(Index count, const std::function<double(Index)>& term) {
  double sum = 0;
  for (Index i = 0; i < count; ++i) sum += term(i);
  return sum;
}

BOOST_AUTO_TEST_CASE(a_large_concat_does_make_plans) {
  const auto x = sample<double>({5000});
  BOOST_CHECK_THROW(eval(concat<0>(x, x)), std::logic_error);
}

BOOST_AUTO_TEST_CASE(a_formula_may_need_three_loops_and_overlap_itself) {
  const auto before = sample<double>({3, 4, 5});
  const auto inner = range(1, 4);
  auto s = before;
  s(_, inner, inner) = 2 * s(_, range(3), range(3)) + before(0, range(3), 0, newaxis);
  BOOST_TEST(matches(s, {3, 4, 5}, [&](Index i, Index j, Index k) {
    return j > 0 && k > 0 && k < 4 ? 2 * before(i, j - 1, k - 1) + before(0, j - 1, 0)
                                   : before(i, j, k);
  }));
  s = before;
  s = flip(s, 1);
  BOOST_TEST(matches(s, {3, 4, 5}, [&](Index i, Index j, Index k) { return before(i, 3 - j, k); }));
  s(_) = flip(before, 2)(_, range(1), _);
  BOOST_TEST(matches(s, {3, 4, 5}, [&](Index i, Index, Index k) { return before(i, 0, 4 - k); }));
}

BOOST_AUTO_TEST_CASE(a_reduction_may_take_any_axes_of_any_view) {
  auto s = sample<double>({3, 4, 5});
  const auto t = sample<double>({3, 4, 5}, 2), before = s;
  BOOST_TEST(matches(sum(s, {0, 2}), {4}, [&](Index j) {
    return total(15, [&](Index n) { return s(n / 5, j, n % 5); });
  }));
  const auto block = s(1, range(1, 4), range(4));
  BOOST_TEST(sum(block).item() == total(12, [&](Index n) { return block(n / 4, n % 4); }));
  BOOST_TEST(sum(tril(block)).item() ==
             total(12, [&](Index n) { return n % 4 <= n / 4 ? block(n / 4, n % 4) : 0; }));
  s(_, 0) = sum(s * t, 1);
  BOOST_TEST(matches(s(_, 0), {3, 5}, [&](Index i, Index k) {
    return total(4, [&](Index j) { return before(i, j, k) * t(i, j, k); });
  }));
  block(2, 1) = block(1, 3) = 1000;
  BOOST_TEST(argmax(transpose(block)).item() == 5);
  s(2, 2) = sum(t(0), 0, keepdims);
  BOOST_TEST(matches(s(2, 2), {5},
                     [&](Index k) { return total(4, [&](Index j) { return t(0, j, k); }); }));
  BOOST_CHECK_THROW(s(2, 2) = sum(t(0), 1, keepdims), ShapeError);
}

BOOST_AUTO_TEST_CASE(a_slice_computes_only_what_it_shows) {
  const auto x = sample<double>({5000});
  const Tensor<Index, 1> picks = {7, -1, 5000};
  Index reads = 0;
  const auto counted = map([&](double value) { return ++reads, value; }, x);
  const auto joined = concat<0>(counted, x(picks) - sum(x(range(3))));
  const double mean = x(0) + x(1) + x(2);
  BOOST_TEST(equals(joined(range(5001, 4997, -1)), {x(-1) - mean, x(7) - mean, x(-1), x(-2)}));
  BOOST_TEST(reads == 2);
  BOOST_CHECK_THROW(eval(joined(range(5001, _))), IndexError);
  BOOST_TEST(equals((2 * x)(picks(range(2))), {2 * x(7), 2 * x(-1)}));

  const auto image = reshape(x, {50, 100});
  const auto corner = range(3);
  BOOST_TEST(equals(pad(-image, 2, pad_mode::reflect)(1, corner), {-x(102), -x(101), -x(100)}));
  BOOST_TEST(equals(pad(-image, 1, pad_mode::constant, 42)(1, corner), {42, -x(0), -x(1)}));
  BOOST_TEST(
      equals(diagonal(reshape(transpose(image), {1000, 5}))(corner), {x(0), x(600), x(1200)}));
  BOOST_TEST(equals(take(-image, picks(range(2)), 1)(4), {-x(407), -x(499)}));
}

BOOST_AUTO_TEST_CASE(any_structure_may_be_written_through) {
  const Tensor<double, 1> ramp = {0, 1, 2, 3, 4, 5};
  auto x = ramp, y = ramp;
  concat<0>(x, y)(range(7, 3, -1)) = x(range(2, 6));
  BOOST_TEST(equals(x, {0, 1, 2, 3, 5, 4}));
  BOOST_TEST(equals(y, {3, 2, 2, 3, 4, 5}));
  roll(x, 2, 0) = x;
  BOOST_TEST(equals(x, {2, 3, 5, 4, 0, 1}));
  ravel(transpose(reshape(x, {2, 3}))) = ramp;
  BOOST_TEST(equals(x, {0, 2, 4, 1, 3, 5}));

  Tensor<Index, 1> picks = {0, 7, 12};
  BOOST_CHECK_THROW(concat<0>(x, y)(picks) = 9, IndexError);
  BOOST_TEST(x(0) == 0);
  picks(2) = -5;
  concat<0>(x, y)(picks) = ramp(range(3, 6));
  concat<0>(x, y)(8) = 8;
  BOOST_TEST(x(0) == 3);
  BOOST_TEST(equals(y, {3, 5, 8, 3, 4, 5}));

  const std::vector pieces{y(range(4, 6)), y(range(4))};
  concat<0>(pieces) = concat<0>(std::vector{ramp(range(1)) + 1, ramp(range(5)) + 2});
  BOOST_TEST(equals(y, {3, 4, 5, 6, 1, 2}));
  together(concat<0>(x(range(1)), y(range(1))), x(range(1, 3))) = zip(x(range(1, 3)), y(range(2)));
  BOOST_TEST(equals(x(range(3)), {2, 3, 4}));
  BOOST_TEST(y(0) == 4);
}

BOOST_AUTO_TEST_CASE(a_difference_may_have_any_order) {
  const Tensor<double, 1> cubes = {0, 1, 8, 27, 64};
  BOOST_TEST(equals(diff(cubes, 0), cubes));
  BOOST_TEST(equals(diff(cubes, 2), {6, 12, 18}));
  BOOST_TEST(equals(diff(cubes, 3), {6, 6}));
}

BOOST_AUTO_TEST_CASE(a_product_may_be_a_stack_a_chain_or_of_narrow_elements) {
  const auto s = sample<double>({3, 4, 5}), t = sample<double>({3, 5, 5}, 2);
  const auto stacked = [&](Index n, Index i, Index j) {
    return total(5, [&](Index k) { return s(n, i, k) * t(n, k, j); });
  };
  auto u = s;
  u += 2 * matmul(u, t);
  BOOST_TEST(matches(u, {3, 4, 5}, [&](auto... at) { return s(at...) + 2 * stacked(at...); }));
  BOOST_TEST(matches(einsum<"nik,nkj->jin">(s, t), {5, 4, 3},
                     [&](Index j, Index i, Index n) { return stacked(n, i, j); }));
  BOOST_TEST(matches(matmul(s, t(1, _, 2)), {3, 4}, [&](Index n, Index i) {
    return total(5, [&](Index k) { return s(n, i, k) * t(1, k, 2); });
  }));
  BOOST_TEST(matches(tensordot(s, t, {0, 2}, {0, 1}), {4, 5}, [&](Index i, Index j) {
    return total(3, [&](Index n) { return stacked(n, i, j); });
  }));
  BOOST_TEST(matches(einsum<"ik,kl,lj->ji">(s(0), t(0), t(1)), {5, 4}, [&](Index j, Index i) {
    return total(5, [&](Index l) { return stacked(0, i, l) * t(1, l, j); });
  }));
  BOOST_TEST(matches(matmul(sample<std::int8_t>({4, 5}), t(0)), {4, 5},
                     [&](Index i, Index j) { return stacked(0, i, j); }));
}

BOOST_AUTO_TEST_SUITE_END()
