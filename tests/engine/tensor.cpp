#include <support/check.hpp>

BOOST_AUTO_TEST_SUITE(tensors)
using namespace weft;
using namespace weft::test;

BOOST_AUTO_TEST_CASE(braces_are_values) {
  Tensor<float, 2> a = {{1, 2, 3}, {4, 5, 6}};
  BOOST_TEST((a.shape() == Shape<2>{2, 3}));
  BOOST_TEST(a.data()[4] == 5);
  const Tensor<int, 1> two{2, 3};
  BOOST_TEST(two.size() == 2);
  BOOST_TEST(thrown<ShapeError>([] {
               Tensor<float, 2>{{1, 2}, {3}};
             }) == "Tensor: a row of 1 values stands beside one of 2");
}

BOOST_AUTO_TEST_CASE(elements_wrap_and_are_checked) {
  Tensor<float, 2> a = {{1, 2, 3}, {4, 5, 6}};
  a(0, -1) = 7;
  BOOST_TEST(a.unchecked(0, 2) == 7);
  BOOST_TEST(a(_, range(1, _))(-1, 0) == 5);
  BOOST_TEST((a + a)(1, 1) == 10);
  BOOST_TEST(thrown<IndexError>([&] { a(2, 0); }) ==
             "subscript: index 2 is out of range for axis 0 of extent 2");
  BOOST_CHECK_THROW(a(0, -4), IndexError);
  BOOST_CHECK_THROW(a(0, static_cast<std::size_t>(-1)), IndexError);
}

BOOST_AUTO_TEST_CASE(a_copy_is_deep_and_assignment_keeps_storage_of_the_same_shape) {
  Tensor<float, 1> a = {1, 2, 3};
  auto b = a;
  const auto seen = b(_);
  b = a * 2;
  BOOST_TEST(equals(a, {1, 2, 3}));
  BOOST_TEST(equals(seen, {2, 4, 6}));
  b = eval(a * 3);
  BOOST_TEST(equals(seen, {3, 6, 9}));
  b = a(range(1, _));
  BOOST_TEST(equals(b, {2, 3}));
  BOOST_TEST(equals(seen, {3, 6, 9}));
  b = 5;
  BOOST_TEST(equals(b, {5, 5}));
}

BOOST_AUTO_TEST_CASE(expressions_outlive_their_operands) {
  const auto outer_sum = [] {
    const Tensor<Index, 1> x = arange(3);
    const Tensor<Index, 1> y = arange(2);
    return x(_, newaxis) + y;
  };
  const auto e = outer_sum();
  const auto clobber = full({3}, Index{99});
  BOOST_TEST(equals(e, {{0, 1}, {1, 2}, {2, 3}}));
}

BOOST_AUTO_TEST_CASE(slices_follow_python) {
  const Tensor<Index, 1> a = arange(6);
  BOOST_TEST(equals(reshape(a, {2, 3})(_, -1), {2, 5}));
  BOOST_TEST(equals(a(range(1, -1, 2)), {1, 3}));
  BOOST_TEST(equals(a(range(_, _, -2)), {5, 3, 1}));
  BOOST_TEST(equals(a(range(4, 0, -3)), {4, 1}));
  BOOST_TEST(equals(a(range(-100, 100)), {0, 1, 2, 3, 4, 5}));
  BOOST_TEST(a(range(4, 2)).size() == 0);
  BOOST_TEST((a(newaxis, ellipsis, newaxis).shape() == Shape<3>{1, 6, 1}));
  BOOST_TEST(a(argmax(a)) == 5);
  BOOST_CHECK_THROW(a(range(0, 1, 0)), IndexError);
}

BOOST_AUTO_TEST_CASE(a_view_writes_through_and_broadcasts) {
  Tensor<float, 2> a = {{1, 2, 3}, {4, 5, 6}};
  auto v = a(_, range(1, _));
  v = 0;
  v += Tensor<float, 1>{10, 20};
  a(0, _) = a(1, _);
  a(1, _) *= 2;
  BOOST_TEST(equals(a, {{4, 10, 20}, {8, 20, 40}}));
}

BOOST_AUTO_TEST_CASE(a_shape_error_leaves_the_destination_untouched) {
  Tensor<float, 1> a = {1, 2, 3};
  const Tensor<float, 1> b = {1, 2};
  BOOST_TEST(thrown<ShapeError>([&] { a(_) = b; }) ==
             "assign: shape (2,) cannot be broadcast to (3,)");
  BOOST_TEST(thrown<ShapeError>([&] { a += b; }) ==
             "add: shapes (3,) and (2,) cannot be broadcast together");
  Tensor<float, 1> one = {1};
  BOOST_CHECK_THROW(one += a, ShapeError);
  BOOST_TEST(equals(a, {1, 2, 3}));
}

BOOST_AUTO_TEST_CASE(foreign_memory_is_borrowed) {
  std::vector<float> memory{1, 2, 3, 4, 5, 6};
  view(memory.data(), {2, 3})(1, _) = 0;
  BOOST_TEST(equals(view(memory), {1, 2, 3, 0, 0, 0}));
  BOOST_TEST(equals(view(memory.data() + 2, {3}, {-1}), {3, 2, 1}));
  BOOST_TEST(equals(view(memory, {3, 2})(1, _), {3, 0}));
  BOOST_CHECK_THROW(view(memory, {4, 2}), ShapeError);
}

BOOST_AUTO_TEST_CASE(factories_give_numpys_values) {
  BOOST_TEST(equals(zeros<float>({1, 2}), {{0, 0}}));
  BOOST_TEST(equals(ones_like(zeros<float>({std::size_t{2}})), {1, 1}));
  BOOST_TEST(zeros<float>({}).item() == 0);
  BOOST_TEST(equals(arange(5, -2, -3), {5, 2, -1}));
  BOOST_TEST(equals(arange<float>(0, 1, 0.25), {0, 0.25, 0.5, 0.75}));
  BOOST_TEST(arange(3, 3).size() == 0);
  BOOST_TEST(equals(linspace<float>(1, 2, 3), {1, 1.5, 2}));
  BOOST_TEST(equals(linspace<float>(1, 2, 1), {1}));
  BOOST_TEST(equals(linspace<int>(-3, 3, 5), {-3, -2, 0, 1, 3}));
  BOOST_TEST(equals(eye<float>(2, 3, 1), {{0, 1, 0}, {0, 0, 1}}));
  BOOST_TEST(thrown<ShapeError>([] {
               zeros<float>({2, -1});
             }) == "zeros: shape (2, -1) has a negative extent");
  BOOST_CHECK_THROW(empty<float>({Index{1} << 40, Index{1} << 40}), ShapeError);
}

BOOST_AUTO_TEST_CASE(a_formula_reads_what_its_operand_holds_after_a_swap) {
  for (const bool qualified : {false, true}) {
    Tensor<float, 1> u = {1}, next = {0};
    const auto step = u * 2;
    for (int i = 0; i < 4; ++i) {
      next = step;
      qualified ? std::swap(u, next) : swap(u, next);
    }
    BOOST_TEST(u(0) == 16);
    BOOST_TEST(next(0) == 8);
  }
}

BOOST_AUTO_TEST_CASE(tensors_that_nothing_else_sees_swap_their_storage) {
  Tensor<float, 1> a = {1, 2}, b = {3, 4};
  const float* const first = a.data();
  std::swap(a, b);
  BOOST_TEST(b.data() == first);
}

BOOST_AUTO_TEST_CASE(any_node_is_rebuilt_from_new_children) {
  const Tensor<float, 1> old = {0, 0, 0}, fresh = {1, 2, 4};
  const Tensor<Index, 1> order = {2, 0};
  const auto check = [&](const auto& formula) {
    const auto replace = [&]<class N>(const auto& self, const N& node) {
      if constexpr (detail::Branch<N>) {
        return detail::rebuilt(node, [&](const auto& child) { return self(self, child); });
      } else if constexpr (std::same_as<N, detail::Memory<const float, 1>>) {
        return fresh.node();
      } else {
        return node;
      }
    };
    BOOST_TEST(equals(Exp(replace(replace, formula(old).node())), eval(formula(fresh))));
  };
  check([&](const auto& x) { return pad(diff(concat<0>(x, 2 * x)), 1)(range(2, _)); });
  check([&](const auto& x) { return cumsum(cache(take(x, order))) + sum(x); });
  check([&](const auto& x) { return reshape(concat(0, std::vector{x(_), x(_)}), {2, 3}); });
  check([&](const auto& x) { return map([](float v) { return v + 1; }, x(fresh > 1)); });
}

BOOST_AUTO_TEST_SUITE_END()
