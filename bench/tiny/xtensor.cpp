// The default assignment, which like Weft's is right when the two sides overlap.
#include <harness/xtensor.hpp>

void bench::add_rows() {
  row<"axpy", V, V, V>([](V& y, auto& a, auto& b) { y = Real(2) * a + b; });
  row<"dot", V, V, V>([](V& y, auto& a, auto& b) { y(0) = xt::sum(a * b)(); });
  row<"add_row", M, M, V>([](M& y, auto& a, auto& r) { y = a + r; });
  row<"matrix_dot", V, M, M>([](V& y, auto& a, auto& b) { y(0) = xt::sum(a * b)(); });
  row<"column_sums", V, M>(
      [](V& y, auto& a) { y = xt::sum(a, {0}, xt::evaluation_strategy::immediate); });
}
