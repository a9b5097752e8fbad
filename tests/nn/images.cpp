#include <support/check.hpp>
#include <tensor/nn.hpp>

#include <boost/test/unit_test.hpp>

BOOST_AUTO_TEST_SUITE(image_operations)

using namespace weft;
using namespace weft::test;
using Images = Tensor<float, 4>;

constexpr float inf = std::numeric_limits<float>::infinity();

struct Case {
  Shape<4> shape;
  PerAxis window;
  Sliding how;
  /// The rows and columns of the result, worked out with PyTorch's formula.
  PerAxis places;

  Shape<4> pooled() const { return {shape[0], shape[1], places.rows, places.columns}; }
  Images images() const { return sample<float>({shape[0], shape[1], shape[2], shape[3]}, 1); }
  Images gradient() const {
    return sample<float>({shape[0], shape[1], places.rows, places.columns}, 2);
  }

  /// Calls `f(place, k, element)` for the `k`th element of each window, unless it is padding.
  void for_each_element(const std::function<void(Shape<4>, Index, Shape<4>)>& f) const {
    for_each_index(pooled(), [&](const Shape<4>& place) {
      for_each_index(Shape<2>{window.rows, window.columns}, [&](const Shape<2>& k) {
        const Index i = place[2] * how.stride.rows + k[0] * how.dilation.rows - how.padding.rows;
        const Index j =
            place[3] * how.stride.columns + k[1] * how.dilation.columns - how.padding.columns;
        if (i < 0 || i >= shape[2] || j < 0 || j >= shape[3]) return;
        f(place, k[0] * window.columns + k[1], {place[0], place[1], i, j});
      });
    });
  }
};

const Case cases[] = {
    {{2, 3, 7, 8}, 2, {.stride = 2}, {3, 4}},
    {{2, 3, 7, 8}, 3, {.stride = 2, .padding = 1}, {4, 4}},
    {{1, 2, 9, 8}, {3, 2}, {{1, 3}, {2, 1}, {2, 3}}, {9, 3}},
    {{3, 9, 61, 70}, 3, {.stride = 1, .padding = 1}, {61, 70}},
    {{1, 1, 300, 301}, 3, {.stride = 2, .padding = 1}, {150, 151}},
    {{2, 5, 7, 7}, 7, {.stride = 7}, {1, 1}},
    {{1, 2, 9, 9}, 8, {.stride = 1}, {2, 2}},
    {{1, 2, 20, 20}, 2, {.stride = 7}, {3, 3}},
    {{0, 3, 4, 4}, 2, {.stride = 2}, {2, 2}},
};

BOOST_AUTO_TEST_CASE(pooling_and_unpooling_agree_with_naive_loops) {
  for (const Case& c : cases) {
    BOOST_TEST_INFO_SCOPE(c.shape);
    const Images x = c.images();
    const Images gradient = c.gradient();
    const auto count = static_cast<float>(c.window.rows * c.window.columns);
    Images largest = full(c.pooled(), -inf);
    Images total = zeros<float>(c.pooled());
    Images to_largest = zeros_like(x);
    Images to_all = zeros_like(x);
    c.for_each_element([&](Shape<4> place, Index /*k*/, Shape<4> element) {
      at(largest, place) = std::max(at(largest, place), at(x, element));
      at(total, place) += at(x, element);
    });
    Images unspent = gradient;
    c.for_each_element([&](Shape<4> place, Index /*k*/, Shape<4> element) {
      if (at(x, element) == at(largest, place)) {
        at(to_largest, element) += std::exchange(at(unspent, place), 0.0F);
      }
      at(to_all, element) += at(gradient, place);
    });
    BOOST_TEST(equals(max_pool2d(x, c.window, c.how), largest));
    BOOST_TEST(equals(sum_pool2d(x, c.window, c.how), total));
    BOOST_TEST(equals(avg_pool2d(x, c.window, c.how), total / count, 2e-7));
    BOOST_TEST(equals(unpool2d(x, largest, gradient, op::max, c.window, c.how), to_largest));
    BOOST_TEST(equals(unpool2d(x, total, gradient, op::sum, c.window, c.how), to_all));
    BOOST_TEST(
        equals(unpool2d(x, total, eval(gradient * count), op::mean, c.window, c.how), to_all));
  }
}

BOOST_AUTO_TEST_CASE(patches_go_to_columns_and_back) {
  for (const Case& c : cases) {
    BOOST_TEST_INFO_SCOPE(c.shape);
    const Images x = c.images();
    const Index count = c.window.rows * c.window.columns;
    auto columns = zeros<float>({c.shape[0], c.shape[1] * count, c.places.rows * c.places.columns});
    const auto given = sample<float>({c.shape[0], c.shape[1] * count, columns.shape()[2]}, 2);
    Images summed = zeros_like(x);
    c.for_each_element([&](Shape<4> place, Index k, Shape<4> element) {
      const Shape<3> entry{place[0], place[1] * count + k, place[2] * c.places.columns + place[3]};
      at(columns, entry) = at(x, element);
      at(summed, element) += at(given, entry);
    });
    BOOST_TEST(equals(im2col(x, c.window, c.how), columns));
    BOOST_TEST(equals(col2im(given, {c.shape[2], c.shape[3]}, c.window, c.how), summed));
  }
}

BOOST_AUTO_TEST_CASE(a_pool_moves_by_its_own_extent_and_padding_never_wins) {
  const Tensor<std::int8_t, 2> x = {{-1, -2, -3, -4}, {-5, -6, -7, -8}};
  BOOST_TEST(equals(max_pool2d(x, 2), {{-1, -3}}));
  BOOST_TEST(equals(max_pool2d(x, 2, {.padding = 1}), {{-1, -2, -4}, {-5, -6, -8}}));
}

BOOST_AUTO_TEST_CASE(the_first_winner_gets_the_gradient_and_padding_gets_none) {
  const auto unpooled = [](const Images& x, const Sliding& how) {
    const Images largest = max_pool2d(x, 2, how);
    return Images(unpool2d(x, largest, Images(ones_like(largest)), op::max, 2, how));
  };
  BOOST_TEST(equals(unpooled(ones<float>({1, 1, 2, 2}), {}), {{{{1, 0}, {0, 0}}}}));
  BOOST_TEST(equals(unpooled({{{{1, NAN}, {3, 2}}}}, {}), {{{{0, 1}, {0, 0}}}}));
  for (const float value : {0.0F, -inf}) {
    BOOST_TEST(equals(unpooled(full({1, 1, 2, 2}, value), {.padding = 1}), {{{{1, 1}, {1, 1}}}}));
  }
}

BOOST_AUTO_TEST_CASE(channels_pool_and_unpool) {
  const Images x = {{{{1, 8}}, {{4, 2}}, {{3, 5}}}};
  const Images gradient = {{{{1, 1}}, {{10, 10}}, {{100, 100}}}};
  BOOST_TEST(equals(channel_pool(x, op::sum, 3), {{{{5, 10}}, {{8, 15}}, {{7, 7}}}}));
  BOOST_TEST(equals(channel_pool(x, op::sum, 2, 2, 0), {{{{5, 10}}}}));
  BOOST_TEST(equals(channel_unpool(x, channel_pool(x, op::max, 3), gradient, op::max, 3),
                    {{{{0, 11}}, {{111, 0}}, {{0, 100}}}}));
  const Images flat = zeros_like(x);
  BOOST_TEST(equals(channel_unpool(flat, flat, gradient, op::max, 3),
                    {{{{11, 11}}, {{100, 100}}, {{0, 0}}}}));
}

BOOST_AUTO_TEST_CASE(images_are_upsampled_cropped_and_mirrored) {
  Tensor<float, 2> x = {{1, 2, 3, 4}, {5, 6, 7, 8}, {9, 10, 11, 12}};
  BOOST_TEST(equals(crop(x, {2, 2}), {{2, 3}, {6, 7}}));
  BOOST_TEST(equals(mirror(crop(x, {1, 3}, {2, 1})), {{12, 11, 10}}));
  BOOST_TEST(
      equals(upsample_nearest(crop(x, 2), {2, 3}),
             {{2, 2, 2, 3, 3, 3}, {2, 2, 2, 3, 3, 3}, {6, 6, 6, 7, 7, 7}, {6, 6, 6, 7, 7, 7}}));
  crop(x, 2, 0) = upsample_nearest(crop(x, 1, 1), 2);
  BOOST_TEST(equals(x, {{6, 6, 3, 4}, {6, 6, 7, 8}, {9, 10, 11, 12}}));
}

BOOST_AUTO_TEST_CASE(the_gradient_of_take_sums_repeated_rows) {
  const Tensor<int, 2> indices = {{2, 0, -1}};
  const Tensor<float, 3> gradient = {{{1, 2}, {10, 20}, {100, 200}}};
  BOOST_TEST(equals(take_grad(gradient, indices, 3), {{10, 20}, {0, 0}, {101, 202}}));
  BOOST_CHECK_THROW(take_grad(gradient, indices, 2), IndexError);
}

BOOST_AUTO_TEST_CASE(windows_that_do_not_fit_are_named) {
  const Images x = zeros<float>({1, 1, 3, 4});
  BOOST_TEST(thrown<ShapeError>([&] { max_pool2d(x, 4); }) ==
             "pool2d: a window of 4 with dilation 1 does not fit axis 2 of shape (1, 1, 3, 4) with "
             "padding 0");
  BOOST_TEST(
      thrown<ShapeError>([&] { max_pool2d(x, 2, {.stride = 0}); }) ==
      "pool2d: window 2, stride 0 and dilation 1 must be positive, and padding 0 not negative");
  BOOST_TEST(thrown<ShapeError>([&] { unpool2d(x, x, x, op::sum, 2); }) ==
             "unpool2d: shape (1, 1, 3, 4) pools to (1, 1, 1, 2), not to (1, 1, 3, 4) with a "
             "gradient of (1, 1, 3, 4)");
  BOOST_TEST(thrown<ShapeError>([&] {
               col2im(zeros<float>({1, 4, 5}), {3, 4}, 2);
             }) ==
             "col2im: images of shape (1, 1, 3, 4) have columns of shape (1, 4, 6), not (1, 4, 5)");
  BOOST_TEST(thrown<ShapeError>([&] { crop(x, 4); }) ==
             "crop: 4 elements from index 0 do not fit axis 2 of shape (1, 1, 3, 4)");
}

BOOST_AUTO_TEST_SUITE_END()
