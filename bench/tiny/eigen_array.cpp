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
  const auto seam = [](V& y, auto& a, auto& b) { y << a.tail(y.size() / 2), b.head(y.size() / 2); };
  row<"seam", V, V, V>(seam);
  row<"seam_200", V, V, V>(seam);
  row<"rolled", V, V>([](V& y, auto& a) {
    const auto rest = a.size() - 1;
    y << a(rest) - a(0), a.head(rest) - a.tail(rest);
  });
  const auto scanned = [](V& y, auto& a, auto& b) {
    y = a * b;
    std::partial_sum(y.begin(), y.end(), y.begin());
  };
  row<"scanned", V, V, V>(scanned);
  row<"scanned_200", V, V, V>(scanned);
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
  row<"three_loops", M, M, M, M>([](M& y, auto& a, auto& b, auto& c) {
    const auto width = b.cols();
    for (Eigen::Index j = 0; j < c.rows(); ++j)
      y.middleCols(j * width, width) = a.middleCols(j * width, width) * b + c(j);
  });
  row<"into_roll", V, V>([](V& y, auto& a) { y << 2 * a.tail(a.size() - 3), 2 * a.head(3); });
  row<"into_concat", V, V, V>(
      [](V& y, auto& a, auto& b) { y << (a + b).head(4), a * b, (a + b).tail(4); });
  row<"chain", M, M, M, M>([](M& y, auto& a, auto& b, auto& c) {
    y.matrix().noalias() = a.matrix() * b.matrix() * c.matrix();
  });
  using Codes = Eigen::Array<std::int8_t, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;
  row<"narrow_product", M, Codes, M>([](M& y, const Codes& a, auto& b) {
    y.matrix().noalias() = a.cast<Real>().matrix().lazyProduct(b.matrix());
  });
  row<"second_diff", V, V>([](V& y, auto& a) {
    const auto n = y.size();
    y = (a.tail(n) - a.segment(1, n)) - (a.segment(1, n) - a.head(n));
  });
  row<"convolution", M, M, M>([](M& y, auto& x, auto& w) {
    const Eigen::Map<const M> image(x.data(), 6, 6);
    for (Eigen::Index filter = 0; filter < w.rows(); ++filter) {
      Eigen::Map<M> sums(&y(filter, 0), 4, 4);
      sums = 0;
      for (int tap = 0; tap < 9; ++tap)
        sums += w(filter, tap) * image.block(tap / 3, tap % 3, 4, 4);
    }
  });
}
