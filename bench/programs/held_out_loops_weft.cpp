// The loop programs of driver/programs_loops.py that are kept out of tuning.
#include <harness/weft.hpp>
#include <tensor/products.hpp>

#include <algorithm>
#include <cmath>

namespace bench {
namespace {

constexpr auto adaptive_filter = [](auto& weights, auto& signal, auto& wanted) {
  weights = 0;
  for (Index t = 0; t < wanted.size(); ++t) {
    const auto window = signal(range(t, t + weights.size()));
    const Real error = wanted(t) - sum(weights * window);
    weights += 0.5 * error / (0.01 + sum(square(window))) * window;
  }
};

constexpr auto lasso = [](auto& w, auto& features, auto& targets) {
  w = 0;
  V residual = targets;
  const V norms = sum(square(features), 1);
  for (int sweep = 0; sweep < 30; ++sweep) {
    for (Index j = 0; j < w.size(); ++j) {
      const Real pull = sum(features(j) * residual) + w(j) * norms(j);
      const Real next = std::copysign(std::max<Real>(std::abs(pull) - 0.1, 0), pull) / norms(j);
      residual -= (next - w(j)) * features(j);
      w(j) = next;
    }
  }
};

constexpr auto gauss_jordan = [](auto& a, auto& system) {
  a = system;
  V column, pivot;
  for (Index k = 0; k < a.shape()[0]; ++k) {
    pivot = a(k) / a(k, k);
    column = a(_, k);
    a -= outer(column, pivot);
    a(k) = pivot;
  }
};

constexpr auto time_warping = [](auto& above, auto& first, auto& second) {
  V costs;
  above = 0;
  for (Index i = 0; i < first.shape()[0]; ++i) {
    costs = sqrt(sum(square(second - first(i)), 1));
    above(range(1, _)) = minimum(above(range(1, _)), above(range(-1)));
    above += costs;
  }
};

}  // namespace

void add_rows() {
  row<"adaptive_filter", V, V, V>(adaptive_filter);
  row<"lasso", V, M, V>(lasso);
  row<"gauss_jordan", M, M>(gauss_jordan);
  row<"time_warping", V, M, M>(time_warping);
}

}  // namespace bench
