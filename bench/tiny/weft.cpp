#include <harness/weft.hpp>
#include <tensor/nn.hpp>
#include <tensor/products.hpp>

void bench::add_rows() {
  row<"axpy", V, V, V>([](auto& y, auto& a, auto& b) { y = 2 * a + b; });
  row<"dot", V, V, V>([](auto& y, auto& a, auto& b) { y(0) = sum(a * b); });
  row<"add_row", M, M, V>([](auto& y, auto& a, auto& r) { y = a + r; });
  row<"matrix_dot", V, M, M>([](auto& y, auto& a, auto& b) { y(0) = sum(a * b); });
  row<"column_sums", V, M>([](auto& y, auto& a) { y = sum(a, 0); });
  row<"block_sum", V, M>([](auto& y, auto& a) { y(0) = sum(a(range(1, -1), range(1, -1))); });
  row<"seam", V, V, V>(
      [](auto& y, auto& a, auto& b) { y = concat<0>(a, b)(range(a.size() - 8, a.size() + 8)); });
  row<"rolled", V, V>([](auto& y, auto& a) { y = roll(a, 1, 0) - a; });
  row<"scanned", V, V, V>([](auto& y, auto& a, auto& b) { y = cumsum(a * b); });
  row<"softmax", V, V>([](auto& y, auto& a) { y = softmax(a); });
  row<"stack", M, M, M>([](auto& y, auto& a, auto& b) {
    const Shape<3> stack{a.shape()[0] / a.shape()[1], a.shape()[1], a.shape()[1]};
    reshape(y, stack) = matmul(reshape(a, stack), reshape(b, stack));
  });
}
