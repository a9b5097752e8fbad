#include <harness/weft.hpp>
#include <tensor/nn.hpp>

void bench::add_rows() {
  row<"axpy", V, V, V>([](auto& y, auto& a, auto& b) { y = 2 * a + b; });
  row<"copy", V, V>([](auto& y, auto& a) { y = a; });
  row<"fill", V, V>([](auto& y, auto& a) { y = a(0); });
  row<"strided", V, M>([](auto& y, auto& a) { y = 2 * a(_, 0) + a(range(_, _, -1), 1); });
  row<"add_row", M, M, V>([](auto& y, auto& a, auto& r) { y = a + r; });
  row<"concat", V, V>([](auto& y, auto& a) {
    const Index middle = a.size() / 2;
    y = 2 * concat<0>(a(range(middle, _)), a(range(middle)));
  });
  row<"gather", V, V, Indices>([](auto& y, auto& a, auto& indices) { y = 2 * a(indices); });
  row<"dot", V, V, V>([](auto& y, auto& a, auto& b) { y(0) = sum(a * b); });
  row<"row_sums", V, M>([](auto& y, auto& a) { y = sum(a, 1); });
  row<"softmax", M, M>([](auto& y, auto& a) { y = softmax(a, -1); });
}
