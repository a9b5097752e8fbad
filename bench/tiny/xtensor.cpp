// The default assignment, which like Weft's is right when the two sides overlap.
#include <harness/xtensor.hpp>

void bench::add_rows() {
  row<"axpy", V, V, V>([](V& y, auto& a, auto& b) { y = Real(2) * a + b; });
  row<"dot", V, V, V>([](V& y, auto& a, auto& b) { y(0) = xt::sum(a * b)(); });
  row<"add_row", M, M, V>([](M& y, auto& a, auto& r) { y = a + r; });
  row<"matrix_dot", V, M, M>([](V& y, auto& a, auto& b) { y(0) = xt::sum(a * b)(); });
  row<"column_sums", V, M>(
      [](V& y, auto& a) { y = xt::sum(a, {0}, xt::evaluation_strategy::immediate); });
  row<"block_sum", V, M>(
      [](V& y, auto& a) { y(0) = xt::sum(xt::view(a, xt::range(1, -1), xt::range(1, -1)))(); });
  const auto seam = [](V& y, auto& a, auto& b) {
    const auto half = y.size() / 2;
    y = xt::view(xt::concatenate(xt::xtuple(a, b)), xt::range(a.size() - half, a.size() + half));
  };
  row<"seam", V, V, V>(seam);
  row<"seam_200", V, V, V>(seam);
  row<"rolled", V, V>([](V& y, auto& a) { y = xt::roll(a, 1) - a; });
  const auto scanned = [](V& y, auto& a, auto& b) { y = xt::cumsum(a * b); };
  row<"scanned", V, V, V>(scanned);
  row<"scanned_200", V, V, V>(scanned);
  row<"softmax", V, V>([](V& y, auto& a) {
    y = xt::exp(a - xt::amax(a)());
    y *= 1 / xt::sum(y)();
  });
  using Cube = xt::xtensor<Real, 3>;
  row<"three_loops", Cube, Cube, Cube, M>(
      [](Cube& y, auto& a, auto& b, auto& c) { y = a * b + c; });
  row<"second_diff", V, V>([](V& y, auto& a) { y = xt::diff(a, 2); });
}
