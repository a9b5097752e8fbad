#include "reference.hpp"

#include <atomic>

BOOST_AUTO_TEST_SUITE(matrix_products)

using namespace weft;
using namespace weft::test;
using Matrix = Tensor<float, 2>;

constexpr int layout_count = 5;

/// Whole numbers laid out row-major, column-major, with gaps after rows, with steps, or backwards.
View<float, 2> laid_out(Index rows, Index columns, int layout, unsigned seed) {
  const auto memory = [&](Index m, Index n) {
    Matrix tensor = sample<float>({m, n}, seed);
    return view(tensor);
  };
  if (layout == 0) return memory(rows, columns);
  if (layout == 1) return transpose(memory(columns, rows));
  if (layout == 2) return memory(rows, columns + 3)(_, range(1, columns + 1));
  if (layout == 3) return memory(2 * rows, 2 * columns)(range(_, _, 2), range(_, _, 2));
  return flip(memory(rows, columns), 0);
}

BOOST_AUTO_TEST_CASE(every_layout_of_operands_and_result_gives_the_product) {
  const Shape<3> sizes[] = {{1, 1, 1},    {2, 3, 4},     {1, 300, 1},   {70, 1, 9}, {1, 33, 70},
                            {70, 33, 1},  {9, 17, 53},   {0, 3, 2},     {2, 0, 3},  {3, 2, 0},
                            {5, 1100, 7}, {1100, 70, 3}, {3, 70, 1100}, {8, 8, 8},  {16, 5, 3},
                            {17, 2, 2},   {7, 8, 1}};
  for (const auto& [m, k, n] : sizes) {
    for (int layouts = 0; layouts < layout_count * layout_count; ++layouts) {
      const auto a = laid_out(m, k, layouts % layout_count, 1);
      const auto b = laid_out(k, n, layouts / layout_count, 2);
      const Matrix expected = naive_product(a, b);
      for (int layout = 0; layout < layout_count; ++layout) {
        BOOST_TEST_INFO_SCOPE(m << 'x' << k << 'x' << n << " in layouts " << layouts << ", "
                                << layout);
        auto c = laid_out(m, n, layout, 3);
        c = matmul(a, b);
        BOOST_TEST(values(c) == values(expected));
        c += 2 * matmul(a, b);
        BOOST_TEST(values(c) == values(3 * expected));
      }
    }
  }
}

BOOST_AUTO_TEST_CASE(a_vector_is_a_row_on_the_left_and_a_column_on_the_right) {
  const Matrix a = {{1, 2, 3}, {4, 5, 6}};
  BOOST_TEST(equals(matmul(a, a(0, _)), {14, 32}));
  BOOST_TEST(equals(matmul(a(_, 1), a), {22, 29, 36}));
  const float dot = matmul(a(_, 0), a(_, 2));
  BOOST_TEST(dot == 27);
  BOOST_TEST(matmul(a(range(0, 0), 0), a(range(0, 0), 1)).item() == 0);
}

BOOST_AUTO_TEST_CASE(batches_broadcast) {
  const Shape<4> batches[] = {{2, 3, 2, 3}, {2, 1, 1, 3}, {2, 3, 1, 1}, {1, 1, 2, 3}, {0, 3, 1, 3}};
  for (const auto& [p, q, r, s] : batches) {
    for (const auto& [m, k, n] : {Shape<3>{3, 3, 3}, {1, 20, 9}, {130, 5, 2}, {7, 6, 140}}) {
      const auto a = sample<float>({p, q, m + 1, k}, 1);
      const auto b = sample<float>({r, s, k, n}, 2);
      for (const Index rows : {m, m + 1}) {
        const Tensor<float, 4> c = matmul(a(_, _, range(0, rows), _), b);
        BOOST_TEST((c.shape() == Shape<4>{p == 1 ? r : p, std::max(q, s), rows, n}));
        for_each_index(Shape<2>{c.shape()[0], c.shape()[1]}, [&](const Shape<2>& at) {
          const auto& [i, j] = at;
          const auto left = a(i % a.shape()[0], j % a.shape()[1], range(0, rows), _);
          const auto right = b(i % b.shape()[0], j % b.shape()[1], _, _);
          BOOST_TEST(values(c(i, j, _, _)) == values(naive_product(left, right)));
        });
      }
    }
  }
  const Tensor<float, 3> stacked = {{{1, 2}, {3, 4}}, {{5, 6}, {7, 8}}};
  const Tensor<float, 1> v = {1, 10};
  BOOST_TEST(equals(matmul(stacked, v), {{21, 43}, {65, 87}}));
  BOOST_TEST(equals(matmul(v, stacked), {{31, 42}, {75, 86}}));
}

BOOST_AUTO_TEST_CASE(a_product_may_be_written_over_its_own_operands) {
  for (const Index n : {3, 8, 40, 300}) {
    const Matrix a = sample<float>({n, n}, 1);
    const Matrix b = sample<float>({n, n}, 2);
    const Matrix ab = naive_product(a, b);
    Matrix x = a;
    BOOST_TEST(values(x = matmul(x, b)) == values(ab));
    x = b;
    BOOST_TEST(values(x = matmul(a, x)) == values(ab));
    x = a;
    BOOST_TEST(values(x -= matmul(x, b)) == values(a - ab));
    x = a;
    BOOST_TEST(values(x = matmul(x, x) + x) == values(naive_product(a, a) + a));
    x = a;
    x(_, 0) = matmul(x, x(_, 0));
    BOOST_TEST(values(x(_, 0)) == values(naive_product(a, a)(_, 0)));
  }
  Matrix tall = sample<float>({20000, 4}, 3);
  const Matrix turn = sample<float>({4, 4}, 4);
  const Matrix expected = naive_product(tall, turn) + tall;
  BOOST_TEST(values(tall = matmul(tall, turn) + tall) == values(expected));
}

BOOST_AUTO_TEST_CASE(each_element_of_a_lazy_operand_is_computed_once) {
  std::atomic<Index> calls = 0;
  const auto counted = [&](float x) { return ++calls, x; };
  for (const auto& [m, k, n] :
       {Shape<3>{3000, 40, 30}, {30, 40, 3000}, {200, 250, 250}, {3, 400000, 2}}) {
    const Matrix a = sample<float>({m, k}, 1, -2, 2);
    const Matrix b = sample<float>({k, n}, 2, -2, 2);
    const Matrix expected = naive_product(a, b);
    const auto product = matmul(map(counted, a), map(counted, b));
    calls = 0;
    BOOST_TEST(values(product) == values(expected));
    BOOST_TEST(values(2 * product + product) == values(3 * expected));
    BOOST_TEST(calls == 2 * (a.size() + b.size()));
  }
}

BOOST_AUTO_TEST_CASE(scalars_go_into_the_product) {
  const Matrix a = {{1, 2}, {3, 4}};
  static_assert(detail::ProductExpression<decltype(-(matmul(a, a) * 0.5))>);
  BOOST_TEST(equals(-matmul(2 * a, transpose(a * 3)) * 0.5, {{-15, -33}, {-33, -75}}));
  Matrix c = {{1, 1}, {2, 2}};
  c += matmul(a(range(0, 1), _), a);
  BOOST_TEST(equals(c, {{8, 11}, {9, 12}}));
}

BOOST_AUTO_TEST_CASE(factors_overflow_only_where_the_formula_does) {
  const Matrix huge = {{0x1p100F, 0}, {0, 0x1p100F}};
  const Matrix unit = {{1, 0}, {0, 1}};
  BOOST_TEST(equals(matmul(0x1p-100F * huge, 0x1p-100F * huge), unit));
  BOOST_TEST(equals(0x1p-100F * (0x1p-100F * matmul(huge, unit)), unit / huge(0, 0)));
}

BOOST_AUTO_TEST_CASE(a_product_can_be_sliced_reduced_and_written_through_a_concat) {
  const Matrix a = {{1, 2}, {3, 4}};
  BOOST_TEST(equals(matmul(matmul(a, a), a)(_, 1), {54, 118}));
  BOOST_TEST(sum(matmul(a, a)).item() == 54);
  Matrix left = zeros<float>({2, 1});
  Matrix right = zeros<float>({2, 1});
  concat<1>(left, right) = matmul(a, a);
  BOOST_TEST(equals(right, {{10}, {22}}));
}

BOOST_AUTO_TEST_CASE(the_bits_depend_on_neither_threads_nor_alignment) {
  for (const auto& [m, k, n] : {Shape<3>{203, 1100, 251},
                                {1, 1500, 1777},
                                {1777, 1500, 1},
                                {5, 9000, 113},
                                {4001, 70, 13},
                                {30, 70000, 20}}) {
    const Matrix a = fractions<float>({m, k}, 1);
    const Matrix b = fractions<float>({k, n}, 2);
    const auto on = [&](int count) {
      const Threads threads(count);
      auto memory = empty<float>({a.size() + count});
      const auto shifted = view(memory.data() + count, a.shape());
      shifted = a;
      return values(matmul(shifted, b));
    };
    const auto expected = on(1);
    for (const int count : {2, 3, 8}) BOOST_TEST(on(count) == expected);
  }
}

BOOST_AUTO_TEST_CASE(integers_wrap_and_bools_are_logical) {
  const Tensor<std::int8_t, 2> bytes = {{100, 100}, {-3, 2}};
  BOOST_TEST(equals(matmul(bytes, bytes), {{-28, -40}, {-50, -40}}));
  const Tensor<bool, 2> edges = {{false, true}, {false, false}};
  BOOST_TEST(equals(matmul(edges, transpose(edges)), {{true, false}, {false, false}}));
  const auto large = full<std::int32_t>({9, 9}, -65537);
  BOOST_TEST(equals(matmul(large, large), full<std::int32_t>({9, 9}, 9 * 131073)));
}

BOOST_AUTO_TEST_CASE(mismatched_shapes_are_named) {
  const Matrix a = zeros<float>({2, 3});
  BOOST_TEST(thrown<ShapeError>([&] { matmul(a, a); }) ==
             "matmul: axis 1 of shape (2, 3) and axis 0 of shape (2, 3) differ");
  BOOST_TEST(thrown<ShapeError>([&] { matmul(a(0, range(0, 1)), a(0, _)); }) ==
             "matmul: axis 0 of shape (1,) and axis 0 of shape (3,) differ");
  BOOST_TEST(
      thrown<ShapeError>([&] {
        matmul(zeros<float>({2, 1, 1}), zeros<float>({3, 1, 1}));
      }) ==
      "matmul: the leading axes of shapes (2, 1, 1) and (3, 1, 1) cannot be broadcast together");
}

BOOST_AUTO_TEST_CASE(every_size_of_tile_gives_the_product) {
  for (Index m = 1; m <= 14; ++m) {
    for (const Index n : {1, 3, 16, 17, 40, 64, 65, 300}) {
      for (const int layout : {0, 1}) {
        const auto a = laid_out(m, n == 300 ? 35 : 121, 0, 1),
                   b = laid_out(a.shape()[1], n, layout, 2);
        BOOST_TEST(values(matmul(a, b)) == values(naive_product(a, b)));
      }
    }
  }
  // Several blocks of columns, runs of depth and packed blocks of the transposed left operand.
  const auto a = laid_out(200, 260, 1, 1), b = laid_out(260, 530, 0, 2);
  const Matrix c = matmul(a, b);
  BOOST_TEST(values(c(range(_, _, 11), _)) == values(naive_product(a(range(_, _, 11), _), b)));
}

BOOST_AUTO_TEST_CASE(a_row_has_the_same_bits_in_any_block_and_any_formula) {
  const Matrix a = fractions<float>({1000, 300}, 1), b = fractions<float>({300, 70}, 2);
  const Matrix whole = matmul(a, b);
  for (const Index rows : {1, 5, 50}) {
    BOOST_TEST(values(matmul(a(range(0, rows), _), b)) == values(whole(range(0, rows), _)));
  }
  BOOST_TEST(values(matmul(a + 0, b) + 0) == values(whole));
}

BOOST_AUTO_TEST_CASE(a_product_is_added_once_to_an_element_that_is_shown_twice) {
  float elements[3] = {};
  view(elements, {2, 2}, {1, 1}) += matmul(ones<float>({2, 3}), ones<float>({3, 2}));
  BOOST_TEST(elements[1] == 3);
}

BOOST_AUTO_TEST_CASE(a_tiny_product_has_the_bits_of_a_planned_one) {
  // A leading axis makes a stack, which goes by plans.
  const auto check = []<class T>(T /*type*/, Index rows, Index depth, Index columns, bool turned) {
    const Tensor<T, 2> a = fractions<T>({rows, depth}, 1);
    Tensor<T, 2> stored = fractions<T>({turned ? columns : depth, turned ? depth : columns}, 2);
    const auto b = turned ? transpose(stored) : view(stored);
    BOOST_TEST(values(matmul(a, b)) == values(matmul(a(newaxis), b(newaxis))));
    if (rows > 1) return;
    BOOST_TEST(values(matmul(a(0), b)) == values(matmul(a(newaxis), b(newaxis))));
    BOOST_TEST(values(matmul(transpose(b), a(0))) ==
               values(matmul(transpose(b)(newaxis), transpose(a)(newaxis))));
  };
  for (const Index rows : {1, 2, 5, 12}) {
    for (const Index depth : {1, 3, 4, 7, 8, 12, 21, 64}) {
      for (const Index columns : {1, 2, 5, 8, 9, 12, 19, 32, 33, 64}) {
        for (const bool turned : {false, true}) {
          check(0.0F, rows, depth, columns, turned);
          check(0.0, rows, depth, columns, turned);
        }
      }
    }
  }
}

BOOST_AUTO_TEST_CASE(a_long_float_sum_keeps_its_accuracy) {
  const Index depth = 3'000'000;
  const auto tenths = full<float>({depth, 2}, 0.1F), units = ones<float>({depth, 2});
  // Adding them one after another would be off by several percent.
  for (const float sum : values(matmul(transpose(tenths), units))) {
    BOOST_TEST(sum == 300'000, boost::test_tools::tolerance(1e-5F));
  }
}

BOOST_AUTO_TEST_CASE(narrow_operands_are_widened_on_either_side) {
  for (const Index rows : {1, 2, 7, 20}) {
    for (const int layout : {0, 1}) {
      const Matrix x = sample<float>({rows, 70}, 1), w = sample<float>({70, 300}, 2);
      const Tensor<bfloat16, 2> stored = layout == 0 ? view(w) : transpose(w);
      const auto narrow = layout == 0 ? view(stored) : transpose(stored);
      BOOST_TEST(values(matmul(x, narrow)) == values(naive_product(x, w)));
      BOOST_TEST(values(transpose(matmul(transpose(narrow), transpose(x)))) ==
                 values(naive_product(x, w)));
    }
  }
  const Tensor<std::int8_t, 2> bytes = {{100, 100}, {-3, 2}};
  BOOST_TEST(equals(matmul<std::int32_t>(bytes, bytes), {{9700, 10200}, {-306, -296}}));
}

BOOST_AUTO_TEST_CASE(a_stack_of_small_products_has_the_bits_of_each_alone) {
  const auto a = fractions<float>({333, 3, 4}, 1), b = fractions<float>({333, 2, 4}, 2);
  auto c = ones<float>({333, 3, 2});
  c -= matmul(a, matrix_transpose(b));
  for (Index i = 0; i < 333; ++i) {
    BOOST_TEST(values(c(i, _, _)) == values(1 - matmul(a(i, _, _), transpose(b(i, _, _)))));
  }
}

BOOST_AUTO_TEST_CASE(weights_may_be_scaled_by_blocks) {
  for (const auto& [rows, blocks, block] :
       {Shape<3>{1, 3, 32}, {2, 300, 16}, {7, 40, 64}, {2, 5, 24}, {20, 4, 32}, {2, 2, 8192}}) {
    const Tensor<std::int8_t, 3> bytes = sample<std::int8_t>({19, blocks, block}, 1);
    Tensor<float, 3> scales = sample<float>({19, blocks, 1}, 2);
    const Matrix x = sample<float>({rows, blocks * block}, 3);
    const auto w = reshape(bytes * scales, {19, -1});
    const Matrix expected = naive_product(x, Matrix(transpose(w)));
    BOOST_TEST(values(matmul(x, transpose(w))) == values(expected));
    BOOST_TEST(values(matmul(x(_, range(3, _)), transpose(w(_, range(3, _))))) ==
               values(naive_product(x(_, range(3, _)), Matrix(transpose(w(_, range(3, _)))))));
    // Fewer outputs than rows.
    const auto few = reshape(bytes(range(0, 3), _, _) * scales(range(0, 3), _, _), {3, -1});
    BOOST_TEST(values(matmul(x, transpose(few))) == values(expected(_, range(0, 3))));
    const auto over_the_scales = flip(ravel(scales)(range(0, 19)), 0);
    over_the_scales = matmul(w, x(0, _));
    BOOST_TEST(values(over_the_scales) == values(expected(0, _)));
  }
}

BOOST_AUTO_TEST_CASE(weights_with_a_row_for_each_input_may_be_scaled_by_blocks) {
  // The weights are (outer, middle, inner), and reshaped to `depth` rows.
  const Shape<5> cases[] = {{1, 21, 21, 37, 32},    {2, 300, 300, 5, 16},  {7, 4097, 4097, 1, 16},
                            {2, 6000, 6000, 3, 32}, {1, 160, 20, 8, 1099}, {16, 2048, 64, 32, 3},
                            {3, 360, 30, 12, 50}};
  for (const auto& [rows, depth, outer, middle, inner] : cases) {
    const auto bytes = sample<std::int8_t>({outer, middle, inner}, 1);
    const auto scales =
        sample<float>({outer, depth == outer ? middle : 1, depth == outer ? 1 : inner}, 2);
    const Matrix x = sample<float>({rows, depth}, 3);
    const auto w = reshape(bytes * scales, {depth, -1});
    const Matrix expected = naive_product(x, Matrix(w));
    BOOST_TEST(values(matmul(x, w)) == values(expected));
    // In a formula, blocks of the result may start in the middle of a block of weights.
    BOOST_TEST(values(matmul(transpose(w), transpose(x)) + 0) == values(transpose(expected)));
  }
}

BOOST_AUTO_TEST_SUITE_END()
