#include <harness/eigen_array.hpp>

#include <numeric>

void bench::add_rows() {
  row<"axpy", V, V, V>([](V& y, auto& a, auto& b) { y = 2 * a + b; });
  row<"dot", V, V, V>([](V& y, auto& a, auto& b) { y(0) = (a * b).sum(); });
  row<"add_row", M, M, V>([](M& y, auto& a, auto& r) { y = a.rowwise() + r; });
  row<"matrix_dot", V, M, M>([](V& y, auto& a, auto& b) { y(0) = (a * b).sum(); });
  row<"column_sums", V, M>([](V& y, auto& a) { y = a.colwise().sum(); });
  row<"block_sum", V, M>(
      [](V& y, auto& a) { y(0) = a.block(1, 1, a.rows() - 2, a.cols() - 2).sum(); });
  row<"seam", V, V, V>(
      [](V& y, auto& a, auto& b) { y << a.tail(y.size() / 2), b.head(y.size() / 2); });
  row<"rolled", V, V>([](V& y, auto& a) {
    const auto rest = a.size() - 1;
    y << a(rest) - a(0), a.head(rest) - a.tail(rest);
  });
  row<"scanned", V, V, V>([](V& y, auto& a, auto& b) {
    y = a * b;
    std::partial_sum(y.begin(), y.end(), y.begin());
  });
  row<"softmax", V, V>([](V& y, auto& a) {
    y = (a - a.maxCoeff()).exp();
    y *= 1 / y.sum();
  });
  row<"stack", M, M, M>([](M& y, auto& a, auto& b) {
    const auto side = a.cols();
    for (Eigen::Index first = 0; first < a.rows(); first += side) {
      const auto matrix = [&](auto& all) { return all.matrix().middleRows(first, side); };
      matrix(y).noalias() = matrix(a) * matrix(b);
    }
  });
}
