// Poisson's equation in a cube, with a source of 1 inside and 0 on the walls, by conjugate
// gradients.
#include <common/launch.hpp>

using namespace weft;

namespace {

void solve(Cal& cal, const Arguments& arguments) {
  const Index n = at_least(1, arguments, "size");
  const auto m = range(1, -1), lo = range(_, -2), hi = range(2, _);
  Distributed<double, 3> x(cal, {n + 2, n + 2, n + 2}), r = x, q = x;
  r(m, m, m) = 1;
  auto p = r;

  double error = sum(r * r);
  int iterations = 0;
  for (const double enough = 1e-20 * error; error > enough; ++iterations) {
    q(m, m, m) = 6 * p(m, m, m) - p(lo, m, m) - p(hi, m, m) - p(m, lo, m) - p(m, hi, m) -
                 p(m, m, lo) - p(m, m, hi);
    const double step = error / sum(p * q).item();
    const double before = error;
    together(r, error) = zip(r - step * q, sum(square(r - step * q)));
    together(x, p) = zip(x + step * p, r + error / before * p);
  }

  const double peak = max(x);
  if (cal.rank() == 0) std::printf("peak %.17g after %d iterations\n", peak, iterations);
}

}  // namespace

int main(int argc, char** argv) {
  cxxopts::Options options("conjugate_gradients", "Solves Poisson's equation in a cube.");
  options.add_options()("size", "Cells along a side", cxxopts::value<int>()->default_value("64"));
  return launch(options, argc, argv, solve);
}
