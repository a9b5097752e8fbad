// Loops of small statements that update a state, as in driver/programs_loops.py.
#include <harness/weft.hpp>

namespace bench {
namespace {

constexpr auto logistic_sgd = [](auto& w, auto& samples, auto& labels) {
  w = 0;
  for (Index i = 0; i < labels.size(); ++i) {
    const Real score = sum(samples(i) * w);
    const Real error = 1 / (1 + std::exp(-score)) - labels(i);
    w -= 0.05 * (error * samples(i) + 0.001 * w);
  }
};

constexpr auto lorenz96 = [](auto& x, auto& start) {
  const auto rate = [](auto& z) {
    return (roll(z, -1, 0) - roll(z, 2, 0)) * roll(z, 1, 0) - z + 8;
  };
  const Real h = 0.005;
  x = start;
  V k1, k2, k3, k4, trial;
  for (int step = 0; step < 200; ++step) {
    k1 = rate(x);
    trial = x + h / 2 * k1;
    k2 = rate(trial);
    trial = x + h / 2 * k2;
    k3 = rate(trial);
    trial = x + h * k3;
    k4 = rate(trial);
    x += h / 6 * (k1 + 2 * k2 + 2 * k3 + k4);
  }
};

constexpr auto knapsack = [](auto& best, auto& sizes, auto& values) {
  best = 0;
  for (Index i = 0; i < sizes.size(); ++i) {
    const Index w = sizes(i);
    best(range(w, _)) = maximum(best(range(w, _)), best(range(-w)) + values(i));
  }
};

constexpr auto online_kmeans = [](auto& centres, auto& points) {
  centres = points(range(10));
  auto counts = ones<Real>({10});
  for (Index i = 10; i < points.shape()[0]; ++i) {
    const Index nearest = argmin(sum(square(centres - points(i)), 1));
    counts(nearest) += 1;
    centres(nearest) += (points(i) - centres(nearest)) / counts(nearest);
  }
};

}  // namespace

void add_rows() {
  row<"logistic_sgd", V, M, V>(logistic_sgd);
  row<"lorenz96", V, V>(lorenz96);
  row<"knapsack", Indices, Indices, Indices>(knapsack);
  row<"online_kmeans", M, M>(online_kmeans);
}

}  // namespace bench
