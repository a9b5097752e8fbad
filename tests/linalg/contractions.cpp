#include "reference.hpp"

BOOST_AUTO_TEST_SUITE(contractions)

using namespace weft;
using namespace weft::test;
using Matrix = Tensor<float, 2>;

/// The sum of `term(k)` for `k` below `count`.
float total(Index count, const std::function<float(Index)>& term) {
  float sum = 0;
  for (Index k = 0; k < count; ++k) sum += term(k);
  return sum;
}

BOOST_AUTO_TEST_CASE(einsum_of_one_operand_transposes_takes_diagonals_and_sums) {
  const Matrix a = {{1, 2}, {3, 4}};
  BOOST_TEST(equals(einsum<"ji">(a), {{1, 3}, {2, 4}}));
  BOOST_TEST(equals(einsum<"ii->i">(a), {1, 4}));
  BOOST_TEST(einsum<"ii">(a).item() == 5);
  BOOST_TEST(equals(einsum<"i j -> j">(a), {4, 6}));
  const Tensor<float, 3> cube = {{{1, 2}, {3, 4}}, {{5, 6}, {7, 8}}};
  BOOST_TEST(equals(einsum<"iii->i">(cube), {1, 8}));
  BOOST_TEST(equals(einsum<"i...i">(cube), {7, 11}));
}

BOOST_AUTO_TEST_CASE(einsum_multiplies_in_any_order_of_axes) {
  for (const Shape<4>& shape :
       {Shape<4>{2, 3, 4, 5}, {3, 140, 9, 20}, {9, 2, 30, 150}, {2, 3, 0, 2}, {0, 3, 2, 2}}) {
    const Index b = shape[0], m = shape[1], k = shape[2], n = shape[3];
    const auto x = sample<float>({b, m, k}, 1);
    const auto y = sample<float>({b, k, n}, 2);
    const auto w = sample<float>({n, k}, 3);
    const auto batched = [&](Index p, Index i, Index j) {
      return total(k, [&](Index q) { return x(p, i, q) * y(p, q, j); });
    };
    BOOST_TEST(matches(einsum<"...ij,...jk">(x, y), {b, m, n}, batched));
    BOOST_TEST(matches(einsum<"bij,bjk->kib">(x, y), {n, m, b},
                       [&](Index j, Index i, Index p) { return batched(p, i, j); }));
    BOOST_TEST(matches(einsum<"bij,bjk->ik">(x, y), {m, n}, [&](Index i, Index j) {
      return total(b, [&](Index p) { return batched(p, i, j); });
    }));
    BOOST_TEST(matches(einsum<"bij,kj->bki">(x, w), {b, n, m}, [&](Index p, Index j, Index i) {
      return total(k, [&](Index q) { return x(p, i, q) * w(j, q); });
    }));
  }
}

BOOST_AUTO_TEST_CASE(einsum_chains_operands_and_broadcasts) {
  const Matrix a = {{1, 2}, {3, 4}};
  const Tensor<float, 1> v = {1, 10};
  BOOST_TEST(einsum<"i,ij,j">(v, a, v).item() == 451);
  BOOST_TEST(equals(einsum<"ij,jk,kl->li">(a, a, a), {{37, 81}, {54, 118}}));
  BOOST_TEST(equals(einsum<"ij,ij->i">(a, a), {5, 25}));
  BOOST_TEST(equals(einsum<"ij,k->ki">(a, v), {{3, 7}, {30, 70}}));
  BOOST_TEST(equals(einsum<"ij,jk->ki">(a, a), {{7, 15}, {10, 22}}));
  BOOST_TEST(equals(einsum<"ij,jk->ik">(a(_, range(0, 1)), a), {{4, 6}, {12, 18}}));
  BOOST_TEST(thrown<ShapeError>([&] {
               einsum<"ij,jk->ik">(a, zeros<float>({3, 2}));
             }) == "einsum: 'j' is 2 in shape (2, 2) but 3 in shape (3, 2)");
  BOOST_TEST(thrown<ShapeError>([&] {
               einsum<"ii">(zeros<float>({1, 2}));
             }) == "einsum: 'i' is 1 in shape (1, 2) but 2 in shape (1, 2)");
}

BOOST_AUTO_TEST_CASE(tensordot_pairs_the_axes_it_is_given) {
  // The example in NumPy's reference.
  const Tensor<float, 3> a = reshape(arange<float>(60), {3, 4, 5});
  const Tensor<float, 3> b = reshape(arange<float>(24), {4, 3, 2});
  const Matrix expected = {{4400, 4730}, {4532, 4874}, {4664, 5018}, {4796, 5162}, {4928, 5306}};
  BOOST_TEST(equals(tensordot(a, b, {1, 0}, {0, 1}), expected));
  BOOST_TEST(equals(tensordot(transpose(a), b), expected));
  const Matrix m = {{1, 2}, {3, 4}};
  BOOST_TEST(tensordot(m, m).item() == 30);
  BOOST_TEST(equals(tensordot(m, m, 0, -1), {{7, 15}, {10, 22}}));
  BOOST_TEST(equals(tensordot<0>(m(0, _), m(1, _)), {{3, 4}, {6, 8}}));
  BOOST_TEST(thrown<ShapeError>([&] { tensordot(a, b); }) ==
             "tensordot: axis 2 of shape (3, 4, 5) and axis 1 of shape (4, 3, 2) differ");
}

BOOST_AUTO_TEST_CASE(outer_trace_and_cross_agree_with_numpy) {
  Matrix a = {{1, 2, 3}, {4, 5, 6}};
  BOOST_TEST(equals(outer(a(_, 0), a(0, _)), {{1, 2, 3}, {4, 8, 12}}));
  BOOST_TEST((outer(a, a(0, range(0, 0))).shape() == Shape<2>{6, 0}));
  BOOST_TEST(trace(a).item() == 6);
  BOOST_TEST(equals(trace(a(newaxis, _, _), 1), {8}));
  BOOST_TEST(equals(cross(transpose(a), transpose(flip(a, 0)), 0), {{-3, 3}, {6, -6}, {-3, 3}}));
  a = cross(a, a(1, _));
  BOOST_TEST(equals(a, {{-3, 6, -3}, {0, 0, 0}}));
  BOOST_TEST(thrown<ShapeError>([&] { cross(a, a(_, 0)); }) ==
             "cross: shape (2,) does not have 3 elements on axis -1");
}

/// One element of a convolution, by the definition.
float convolved(const Tensor<float, 4>& x, const Tensor<float, 4>& w, const Sliding& how,
                const Shape<4>& at) {
  float sum = 0;
  for_each_index(Shape<3>{w.shape()[1], w.shape()[2], w.shape()[3]}, [&](const Shape<3>& k) {
    const Index i = at[2] * how.stride.rows + k[1] * how.dilation.rows - how.padding.rows;
    const Index j = at[3] * how.stride.columns + k[2] * how.dilation.columns - how.padding.columns;
    if (i < 0 || i >= x.shape()[2] || j < 0 || j >= x.shape()[3]) return;
    sum += x.unchecked(at[0], k[0], i, j) * w.unchecked(at[1], k[0], k[1], k[2]);
  });
  return sum;
}

BOOST_AUTO_TEST_CASE(conv2d_agrees_with_a_naive_loop) {
  const struct {
    Shape<4> images, filters;
    Sliding how;
    Shape<4> result;
  } cases[] = {
      {{2, 3, 7, 8}, {4, 3, 3, 2}, {.stride = 1}, {2, 4, 5, 7}},
      {{2, 3, 7, 8}, {4, 3, 3, 2}, {{2, 3}, {1, 2}, {2, 1}}, {2, 4, 3, 4}},
      {{3, 20, 40, 41}, {6, 20, 3, 3}, {.stride = 1, .padding = 1}, {3, 6, 40, 41}},
      {{90, 16, 5, 5}, {9, 16, 3, 3}, {.stride = 1}, {90, 9, 3, 3}},
      {{2, 8, 12, 12}, {5, 8, 1, 1}, {.stride = 1}, {2, 5, 12, 12}},
      {{2, 8, 31, 31}, {5, 8, 1, 1}, {.stride = 5, .padding = 3}, {2, 5, 8, 8}},
      {{1, 1, 9, 300}, {1, 1, 5, 5}, {.stride = 1, .padding = 2}, {1, 1, 9, 300}},
      {{1, 4, 3, 3}, {50, 4, 3, 3}, {.stride = 1}, {1, 50, 1, 1}},
      {{0, 2, 3, 3}, {2, 2, 2, 2}, {.stride = 1}, {0, 2, 2, 2}},
      {{1, 0, 3, 3}, {2, 0, 2, 2}, {.stride = 1}, {1, 2, 2, 2}},
  };
  for (const auto& c : cases) {
    const auto x = sample<float>({c.images[0], c.images[1], c.images[2], c.images[3]}, 1);
    const auto w = sample<float>({c.filters[0], c.filters[1], c.filters[2], c.filters[3]}, 2);
    const auto expected = [&](auto... at) { return convolved(x, w, c.how, {at...}); };
    BOOST_TEST(matches(conv2d(x, w, c.how), c.result, expected));
    BOOST_TEST(matches(maximum(conv2d(x, w, c.how), 0), c.result,
                       [&](auto... at) { return std::max(expected(at...), 0.0F); }));
  }
}

BOOST_AUTO_TEST_CASE(conv2d_may_be_written_over_its_image) {
  Tensor<float, 3> image = {{{1, 2}, {3, 4}}};
  image = conv2d(image, ones<float>({1, 1, 3, 3}), {.padding = 1});
  BOOST_TEST(equals(image, {{{10, 10}, {10, 10}}}));
  BOOST_TEST(thrown<ShapeError>([&] {
               conv2d(image, ones<float>({1, 2, 1, 1}));
             }) ==
             "conv2d: images of shape (1, 2, 2) and filters of shape (1, 2, 1, 1) differ in their "
             "channels");
}

BOOST_AUTO_TEST_CASE(a_grouped_convolution_and_its_gradients_agree_with_naive_loops) {
  const struct {
    Shape<4> images, filters;
    Convolution how;
  } cases[] = {
      {{2, 3, 7, 8}, {4, 3, 3, 2}, {}},
      {{2, 4, 9, 8}, {6, 2, 3, 2}, {{2, 3}, {1, 2}, {2, 1}, 2}},
      {{2, 28, 6, 7}, {30, 14, 3, 3}, {.stride = 2, .padding = 1, .groups = 2}},
      {{3, 14, 40, 41}, {13, 14, 2, 1}, {.padding = 1}},
      {{2, 5, 9, 20}, {5, 1, 3, 3}, {.padding = 1, .groups = 5}},
      {{2, 35, 6, 7}, {35, 1, 3, 3}, {.padding = 1, .groups = 35}},
      {{1, 13, 70, 66}, {13, 1, 2, 3}, {{1, 2}, {2, 1}, {2, 1}, 13}},
      {{2, 32, 5, 6}, {16, 2, 2, 2}, {.groups = 16}},
      {{1, 16, 8, 8}, {16, 1, 3, 3}, {.stride = 2, .groups = 16}},
      {{1, 2, 11, 12}, {2, 2, 2, 3}, {.stride = 4, .padding = 5, .dilation = {6, 2}}},
      {{0, 2, 3, 3}, {2, 2, 2, 2}, {}},
  };
  for (const auto& c : cases) {
    const auto& [count, channels, height, width] = c.filters;
    const auto x = sample<float>({c.images[0], c.images[1], c.images[2], c.images[3]}, 1);
    const auto w = sample<float>({count, channels, height, width}, 2);
    const Shape<4> shape = conv2d(x, w, c.how).shape();
    const auto dy = sample<float>({shape[0], shape[1], shape[2], shape[3]}, 3);
    auto y = zeros_like(dy), dx = zeros_like(x), dw = zeros_like(w);
    const Convolution& how = c.how;
    for_each_index(shape, [&](const Shape<4>& at) {
      const Index n = at[0], f = at[1];
      for_each_index(Shape<3>{c.filters[1], c.filters[2], c.filters[3]}, [&](const Shape<3>& k) {
        const Index from = f / (shape[1] / how.groups) * c.filters[1] + k[0];
        const Index i = at[2] * how.stride.rows + k[1] * how.dilation.rows - how.padding.rows;
        const Index j =
            at[3] * how.stride.columns + k[2] * how.dilation.columns - how.padding.columns;
        if (i < 0 || i >= c.images[2] || j < 0 || j >= c.images[3]) return;
        const float pixel = x.unchecked(n, from, i, j), weight = w.unchecked(f, k[0], k[1], k[2]);
        y.unchecked(n, f, at[2], at[3]) += pixel * weight;
        dx.unchecked(n, from, i, j) += dy.unchecked(n, f, at[2], at[3]) * weight;
        dw.unchecked(f, k[0], k[1], k[2]) += dy.unchecked(n, f, at[2], at[3]) * pixel;
      });
    });
    BOOST_TEST(equals(conv2d(x, w, how), y));
    BOOST_TEST(equals(conv2d_input_grad(dy, w, {c.images[2], c.images[3]}, how), dx));
    BOOST_TEST(equals(conv2d_filter_grad(dy, x, {height, width}, how), dw));
  }
  const auto x = ones<float>({1, 4, 5, 5});
  BOOST_TEST(thrown<ShapeError>([&] { conv2d(x, x, {.groups = 3}); }) ==
             "conv2d: axis 1 of shape (1, 4, 5, 5) cannot be cut into 3 groups");
  BOOST_TEST(
      thrown<ShapeError>([&] { conv2d_filter_grad(x, x, 3); }) ==
      "conv2d_filter_grad: images of shape (1, 4, 5, 5) give a result of shape (1, 4, 3, 3), "
      "but the gradient has shape (1, 4, 5, 5)");
}

BOOST_AUTO_TEST_CASE(einsum_chooses_the_order_of_a_chain) {
  // From left to right, the first product would have 10^12 elements.
  const auto tall = ones<float>({1'000'000, 2});
  const Tensor<float, 2> y = einsum<"ij,kj,kl->il">(tall, tall, tall);
  BOOST_TEST(y(-1, -1) == 2'000'000);
  const auto a = sample<float>({2, 30}, 1, -2, 2), b = sample<float>({30, 40}, 2, -2, 2);
  const auto c = sample<float>({40, 2}, 3, -2, 2);
  const auto abc = naive_product(naive_product(a, b), c);
  BOOST_TEST(equals(einsum<"ij,jk,kl->li">(a, b, c), transpose(abc)));
  BOOST_TEST(einsum<"ij,jk,ki">(a, b, c).item() == abc(0, 0) + abc(1, 1));
  BOOST_TEST(
      equals(einsum<"ij,jk,kl->il">(a(_, range(0, 0)), b(range(0, 0), _), c), zeros_like(abc)));
}

BOOST_AUTO_TEST_SUITE_END()
