#include <harness/weft.hpp>

void bench::add_rows() {
  row<"axpy", V, V, V>([](auto& y, auto& a, auto& b) { y = 2 * a + b; });
  row<"dot", V, V, V>([](auto& y, auto& a, auto& b) { y(0) = sum(a * b); });
  row<"add_row", M, M, V>([](auto& y, auto& a, auto& r) { y = a + r; });
  row<"matrix_dot", V, M, M>([](auto& y, auto& a, auto& b) { y(0) = sum(a * b); });
  row<"column_sums", V, M>([](auto& y, auto& a) { y = sum(a, 0); });
}
