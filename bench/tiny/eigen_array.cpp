#include <harness/eigen_array.hpp>

void bench::add_rows() {
  row<"axpy", V, V, V>([](V& y, auto& a, auto& b) { y = 2 * a + b; });
  row<"dot", V, V, V>([](V& y, auto& a, auto& b) { y(0) = (a * b).sum(); });
  row<"add_row", M, M, V>([](M& y, auto& a, auto& r) { y = a.rowwise() + r; });
  row<"matrix_dot", V, M, M>([](V& y, auto& a, auto& b) { y(0) = (a * b).sum(); });
  row<"column_sums", V, M>([](V& y, auto& a) { y = a.colwise().sum(); });
}
