#include <harness/weft.hpp>
#include <tensor/nn.hpp>
#include <tensor/products.hpp>

void bench::add_rows() {
  using Cube = Tensor<Real, 3>;
  row<"axpy", V, V, V>([](auto& y, auto& a, auto& b) { y = 2 * a + b; });
  row<"dot", V, V, V>([](auto& y, auto& a, auto& b) { y(0) = sum(a * b); });
  row<"add_row", M, M, V>([](auto& y, auto& a, auto& r) { y = a + r; });
  row<"matrix_dot", V, M, M>([](auto& y, auto& a, auto& b) { y(0) = sum(a * b); });
  row<"column_sums", V, M>([](auto& y, auto& a) { y = sum(a, 0); });
  row<"block_sum", V, M>([](auto& y, auto& a) { y(0) = sum(a(range(1, -1), range(1, -1))); });
  const auto seam = [](auto& y, auto& a, auto& b) {
    const Index half = y.size() / 2;
    y = concat<0>(a, b)(range(a.size() - half, a.size() + half));
  };
  row<"seam", V, V, V>(seam);
  row<"seam_200", V, V, V>(seam);
  row<"rolled", V, V>([](auto& y, auto& a) { y = roll(a, 1, 0) - a; });
  const auto scanned = [](auto& y, auto& a, auto& b) { y = cumsum(a * b); };
  row<"scanned", V, V, V>(scanned);
  row<"scanned_200", V, V, V>(scanned);
  row<"softmax", V, V>([](auto& y, auto& a) { y = softmax(a); });
  row<"stack", M, M, M>([](auto& y, auto& a, auto& b) {
    const Shape<3> stack{a.shape()[0] / a.shape()[1], a.shape()[1], a.shape()[1]};
    reshape(y, stack) = matmul(reshape(a, stack), reshape(b, stack));
  });
  row<"three_loops", Cube, Cube, Cube, M>(
      [](auto& y, auto& a, auto& b, auto& c) { y = a * b + c; });
  row<"into_roll", V, V>([](auto& y, auto& a) { roll(y, 3, 0) = 2 * a; });
  row<"into_concat", V, V, V>([](auto& y, auto& a, auto& b) {
    together(concat<0>(y(range(4)), y(range(12, 16))), y(range(4, 12))) = zip(a + b, a * b);
  });
  row<"chain", M, M, M, M>(
      [](auto& y, auto& a, auto& b, auto& c) { y = einsum<"ij,jk,kl->il">(a, b, c); });
  row<"narrow_product", M, Tensor<std::int8_t, 2>, M>(
      [](auto& y, auto& a, auto& b) { y = matmul(a, b); });
  row<"second_diff", V, V>([](auto& y, auto& a) { y = diff(a, 2); });
  row<"convolution", Cube, Cube, Tensor<Real, 4>>(
      [](auto& y, auto& x, auto& w) { y = conv2d(x, w); });
}
