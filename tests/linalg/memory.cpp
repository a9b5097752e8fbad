#include "reference.hpp"

#include <support/allocator.hpp>
#include <tensor/nn.hpp>

BOOST_AUTO_TEST_SUITE(memory_of_products)

using namespace weft;
using namespace weft::test;

BOOST_AUTO_TEST_CASE(a_short_dot_product_of_two_slices_allocates_nothing) {
  const auto a = ones<float>({50, 50});
  float dot = 0;
  BOOST_TEST(allocated_afresh([&] { dot = matmul(a(3, range(0, 40)), a(range(10, _), 7)); }) == 0);
  BOOST_TEST(dot == 40);
  BOOST_TEST(allocated_by([&] { eval(a); }) > 0);
}

BOOST_AUTO_TEST_CASE(transposes_slices_factors_and_sums_are_not_copied) {
  const Threads one(1);
  const auto wide = ones<float>({2, 1'000'000});
  const auto small = ones<float>({2, 2});
  auto c = ones<float>({999'999, 2});
  // The kernel's own packing takes one chunk of scratch; an operand or the result takes 8 MB.
  BOOST_TEST(allocated_by([&] { c -= 2 * matmul(3 * transpose(wide(_, range(1, _))), small); }) <
             2'000'000);
  BOOST_TEST(c(-1, -1) == -11);
}

BOOST_AUTO_TEST_CASE(the_scratch_of_a_convolution_does_not_grow_with_the_image) {
  const Threads one(1);
  const auto images = ones<float>({1, 4, 500, 500});
  const auto filters = ones<float>({2, 4, 3, 3});
  auto y = empty<float>({1, 2, 500, 500});
  // All the patches would take 36 MB, and the padded image 4 MB.
  BOOST_TEST(allocated_by([&] { y = conv2d(images, filters, {.padding = 1}); }) < 3'000'000);
  BOOST_TEST(y(0, 1, 0, 1) == 24);
}

BOOST_AUTO_TEST_CASE(two_lazy_operands_are_computed_in_slices) {
  const Threads one(1);
  const auto x = full<float>({200'000, 32}, 3);
  const auto z = x - 1;
  auto gram = empty<float>({32, 32});
  // Either operand would take 26 MB.
  BOOST_TEST(allocated_by([&] { gram = matmul(transpose(z), z); }) < 3'000'000);
  BOOST_TEST(gram(31, 0) == 800'000);
}

BOOST_AUTO_TEST_CASE(attention_never_holds_all_its_scores) {
  const Threads one(1);
  const auto q = ones<float>({2000, 4});
  auto y = empty<float>({2000, 4});
  // They would take 16 MB, and their exponentials as much again.
  BOOST_TEST(allocated_by([&] { y = matmul(softmax(matmul(q, transpose(q))), q); }) < 5'000'000);
  BOOST_TEST(y(-1, -1) == 1, boost::test_tools::tolerance(1e-5F));
}

BOOST_AUTO_TEST_SUITE_END()
