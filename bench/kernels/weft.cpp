#include <harness/weft.hpp>
#include <tensor/linalg.hpp>
#include <tensor/nn.hpp>

void bench::add_rows() {
  using Stack = Tensor<Real, 3>;
  using Images = Tensor<Real, 4>;

  row<"matmul", M, M, M>([](auto& y, auto& a, auto& b) { y = matmul(a, b); });
  row<"gram", M, M>([](auto& y, auto& a) { y = 0.5 * matmul(transpose(a), a); });
  row<"matvec", V, M, V>([](auto& y, auto& a, auto& x) { y = matmul(a, x); });
  row<"dense_layer", M, M, M, V>(
      [](auto& y, auto& x, auto& w, auto& bias) { y = maximum(matmul(x, w) + bias, 0); });

  row<"det", V, Stack>([](auto& y, auto& a) { y = det(a); });
  row<"inv", Stack, Stack>([](auto& y, auto& a) { y = inv(a); });
  row<"solve", Stack, Stack, Stack>([](auto& y, auto& a, auto& b) { y = solve(a, b); });
  row<"cholesky", Stack, Stack>([](auto& y, auto& a) { y = cholesky(a); });

  row<"gelu", V, V>([](auto& y, auto& x) { y = gelu(x); });
  row<"silu", V, V>([](auto& y, auto& x) { y = silu(x); });

  row<"max_pool_2", Images, Images>([](auto& y, auto& x) { y = max_pool2d(x, 2); });
  row<"max_pool_3", Images, Images>(
      [](auto& y, auto& x) { y = max_pool2d(x, 3, {.stride = 2, .padding = 1}); });
  row<"avg_pool_2", Images, Images>([](auto& y, auto& x) { y = avg_pool2d(x, 2); });
  row<"upsample", Images, Images>([](auto& y, auto& x) { y = upsample_nearest(x, 2); });
  row<"im2col", Stack, Images>([](auto& y, auto& x) { y = im2col(x, 3, {.padding = 1}); });
  row<"col2im", Images, Stack>([](auto& y, auto& x) { y = col2im(x, 56, 3, {.padding = 1}); });
  row<"conv", Images, Images, Images>(
      [](auto& y, auto& x, auto& w) { y = conv2d(x, w, {.padding = 1}); });
  row<"conv_stride_2", Images, Images, Images>(
      [](auto& y, auto& x, auto& w) { y = conv2d(x, w, {.stride = 2, .padding = 3}); });
  row<"conv_groups_4", Images, Images, Images>(
      [](auto& y, auto& x, auto& w) { y = conv2d(x, w, {.padding = 1, .groups = 4}); });
  row<"conv_depthwise", Images, Images, Images>(
      [](auto& y, auto& x, auto& w) { y = conv2d(x, w, {.padding = 1, .groups = w.shape()[0]}); });
  row<"conv_input_grad", Images, Images, Images>(
      [](auto& y, auto& g, auto& w) { y = conv2d_input_grad(g, w, g.shape()[3], {.padding = 1}); });
  row<"conv_filter_grad", Images, Images, Images>(
      [](auto& y, auto& g, auto& x) { y = conv2d_filter_grad(g, x, 3, {.padding = 1}); });
  row<"conv_depthwise_input_grad", Images, Images, Images>([](auto& y, auto& g, auto& w) {
    y = conv2d_input_grad(g, w, g.shape()[3], {.padding = 1, .groups = w.shape()[0]});
  });
  row<"conv_depthwise_filter_grad", Images, Images, Images>([](auto& y, auto& g, auto& x) {
    y = conv2d_filter_grad(g, x, 3, {.padding = 1, .groups = x.shape()[1]});
  });
  row<"attention", Stack, Stack, Stack, Stack>([](auto& y, auto& q, auto& k, auto& v) {
    y = matmul(softmax(matmul(q, matrix_transpose(k)) * 0.125), v);
  });
}
