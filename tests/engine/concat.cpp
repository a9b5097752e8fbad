#include <support/check.hpp>

BOOST_AUTO_TEST_SUITE(concats)
using namespace weft;
using namespace weft::test;

// Narrow pieces are packed and wide ones cut; the largest are tiled and threaded.
constexpr Index sizes[][3] = {{1, 1, 1},    {5, 0, 3},     {300, 3, 5},    {70, 33, 100},
                              {9000, 1, 2}, {3, 9000, 17}, {700, 600, 500}};

BOOST_AUTO_TEST_CASE(pieces_of_any_width_join_inside_a_formula) {
  for (const auto& size : sizes) {
    const Index left = size[1];
    const auto a = sample<float>({size[0], left}, 1);
    const auto b = sample<float>({size[0], size[2]}, 2);
    const auto joined = [&](Index i, Index j) { return j < left ? a(i, j) : 3 * b(i, j - left); };
    const Shape<2> shape{size[0], left + size[2]};
    const auto e = concat<1>(a, 3 * b);
    BOOST_TEST(matches(e, shape, joined));
    BOOST_TEST(matches(2 * e, shape, [&](Index i, Index j) { return 2 * joined(i, j); }));
    BOOST_TEST(matches(concat(-2, transpose(a), transpose(3 * b)), {shape[1], shape[0]},
                       [&](Index j, Index i) { return joined(i, j); }));
    for (const Index step : {1, -1, 3, -700}) {
      const auto sliced = e(_, range(_, _, step));
      const Index first = step < 0 ? shape[1] - 1 : 0;
      const auto picked = [&](Index i, Index j) { return joined(i, first + j * step); };
      const Shape<2> kept{shape[0], (shape[1] - 1) / std::abs(step) + 1};
      BOOST_TEST(matches(sliced, kept, picked));
      BOOST_TEST(matches(2 * sliced, kept, [&](Index i, Index j) { return 2 * picked(i, j); }));
    }
  }
}

BOOST_AUTO_TEST_CASE(a_concat_of_writable_pieces_is_writable) {
  for (const auto& size : sizes) {
    const Index left = size[1];
    auto a = zeros<float>({size[0], left});
    auto b = zeros<float>({size[0], size[2]});
    const auto source = sample<float>({size[0], left + size[2]});
    concat<1>(a, b) = 2 * source;
    BOOST_TEST(matches(a, a.shape(), [&](Index i, Index j) { return 2 * source(i, j); }));
    BOOST_TEST(matches(b, b.shape(), [&](Index i, Index j) { return 2 * source(i, left + j); }));
  }
  Tensor<float, 1> x = {1, 2};
  Tensor<float, 1> y = {3};
  concat<0>(x, y) = concat<0>(y, x);
  concat<0>(x, y)(-1) = 9;
  BOOST_TEST(equals(x, {3, 1}));
  BOOST_TEST(equals(y, {9}));
}

BOOST_AUTO_TEST_CASE(concats_nest_and_promote) {
  const Tensor<float, 2> a = {{1, 2}};
  const Tensor<std::int8_t, 2> b = {{3}};
  const Tensor<float, 2> c = {{4, 5, 6}};
  BOOST_TEST(equals(concat<0>(concat<1>(a, b), c), {{1, 2, 3}, {4, 5, 6}}));
}

BOOST_AUTO_TEST_CASE(a_run_time_list_joins_and_is_writable) {
  std::vector<Tensor<float, 2>> parts;
  std::vector<float> expected;
  for (Index i = 0; i < 500; ++i) {
    parts.push_back(full({i % 3, 2}, static_cast<float>(i)));
    expected.insert(expected.end(), i % 3 * 2, 2.0F * static_cast<float>(i));
  }
  concat(0, parts) *= 2;
  BOOST_TEST(values(concat<0>(parts)) == expected, boost::test_tools::per_element());
  parts.clear();
  BOOST_TEST(thrown<ShapeError>([&] { concat(0, parts); }) == "concat: the list is empty");
}

BOOST_AUTO_TEST_CASE(stack_adds_the_axis) {
  Tensor<float, 1> a = {1, 2};
  Tensor<float, 1> b = {3, 4};
  BOOST_TEST(equals(stack<0>(a, 2 * b), {{1, 2}, {6, 8}}));
  BOOST_TEST(equals(stack(-1, std::vector{a, b}), {{1, 3}, {2, 4}}));
  BOOST_TEST(equals(stack<0>(sum(a), sum(b)), {3, 7}));
  stack<1>(a, b) = Tensor<float, 2>{{5, 6}, {7, 8}};
  BOOST_TEST(equals(b, {6, 8}));
  BOOST_TEST(thrown<ShapeError>([&] { stack(0, a, b(range(1))); }) ==
             "stack: shapes (2,) and (1,) differ");
}

BOOST_AUTO_TEST_CASE(errors_name_the_shapes_and_the_axis) {
  const auto a = zeros<float>({2, 3});
  const auto b = zeros<float>({2, 4});
  BOOST_TEST(thrown<ShapeError>([&] { concat<0>(a, b); }) ==
             "concat: shapes (2, 3) and (2, 4) differ on axis 1, but only axis 0 may differ");
  BOOST_TEST(thrown<ShapeError>([&] { concat(2, a, b); }) ==
             "concat: axis 2 is out of range for rank 2");
}

BOOST_AUTO_TEST_CASE(reshape_keeps_row_major_order_of_any_source) {
  for (const Index n : {1, 5, 1000}) {
    auto memory = sample<float>({12, 6 * n + 1});
    const auto source = transpose(memory(_, range(1, _)));
    for (const Shape<3> shape : {Shape<3>{n, 6, 12}, {8, 9, n}, {1, 72 * n, 1}, {3 * n, 8, 3}}) {
      const auto flat = [&](Index i, Index j, Index k) {
        const Index at = (i * shape[1] + j) * shape[2] + k;
        return source(at / 12, at % 12);
      };
      BOOST_TEST(matches(reshape(source, shape), shape, flat));
      BOOST_TEST(matches(transpose(reshape(2 * source, shape)), {shape[2], shape[1], shape[0]},
                         [&](Index k, Index j, Index i) { return 2 * flat(i, j, k); }));
      const auto written = sample<float>({shape[0], shape[1], shape[2]}, 7);
      reshape(source, shape) = written;
      BOOST_TEST(matches(written, shape, flat));
    }
  }
  BOOST_TEST(equals(reshape(arange(4), {-1, 2}), {{0, 1}, {2, 3}}));
  BOOST_TEST(thrown<ShapeError>([] {
               reshape(arange(4), {3, -1});
             }) == "reshape: shape (4,) cannot become (3, -1)");
}

BOOST_AUTO_TEST_CASE(a_slice_of_a_long_list_keeps_only_its_own_pieces) {
  std::vector<Tensor<Index, 1>> pieces;
  Index total = 0;
  for (Index i = 0; i < 3000; total += i++ % 4) pieces.emplace_back(arange(total, total + i % 4));
  const auto all = concat(0, pieces);
  for (const Index first : {0, 1, 2000, 4467}) {
    const auto batch = (2 * all)(range(first, first + 32));
    BOOST_TEST(equals(batch, 2 * arange(first, first + 32)));
    const auto back = all(range(first + 32, first, -3));
    BOOST_TEST(equals(back, arange(first + 32, first, -3)));
    BOOST_TEST(detail::child(back.node()).children.nodes.size() <= 32U);
  }
}

BOOST_AUTO_TEST_SUITE_END()
