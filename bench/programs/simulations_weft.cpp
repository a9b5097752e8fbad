// Loops of small statements that step a model in time, as in driver/programs_loops.py.
#include <harness/weft.hpp>
#include <tensor/products.hpp>

#include <cmath>
#include <limits>

namespace bench {
namespace {

constexpr auto kalman_filter = [](auto& track, auto& motion, auto& sensors, auto& readings) {
  const Index n = motion.shape()[0];
  const M noise = 0.01 * eye<Real>(n);
  M p = eye<Real>(n);
  V x = zeros<Real>({n});
  V spread, gain;
  for (Index t = 0; t < readings.shape()[0]; ++t) {
    x = matmul(motion, x);
    p = matmul(matmul(motion, p), transpose(motion)) + noise;
    for (Index s = 0; s < sensors.shape()[0]; ++s) {
      spread = matmul(p, sensors(s));
      const Real variance = matmul(sensors(s), spread) + 0.25;
      const Real surprise = readings(t, s) - matmul(sensors(s), x);
      gain = spread / variance;
      x += surprise * gain;
      p -= outer(gain, spread);
    }
    track(t) = x;
  }
};

constexpr auto dijkstra = [](auto& distance, auto& lengths) {
  const Real infinity = std::numeric_limits<Real>::infinity();
  auto settled = zeros<bool>({distance.size()});
  distance = infinity;
  distance(0) = 0;
  for (Index step = 0; step < distance.size(); ++step) {
    const Index nearest = argmin(where(settled, infinity, distance));
    settled(nearest) = true;
    distance = minimum(distance, distance(nearest) + lengths(nearest));
  }
};

constexpr auto gillespie = [](auto& times, auto& constants, auto& first, auto& second,
                              auto& changes, auto& draws) {
  auto counts = full<Real>({changes.shape()[1]}, 200);
  V running;
  Real now = 0;
  for (Index event = 0; event < times.size(); ++event) {
    running = cumsum(constants * counts(first) * counts(second));
    const Real total = running(-1);
    const Index reaction = count_nonzero(running <= draws(event, 0) * total);
    counts += changes(reaction);
    now -= std::log(1 - draws(event, 1)) / total;
    times(event) = now;
  }
};

constexpr auto shallow_water = [](auto& h, auto& start) {
  const auto left = range(-2), inner = range(1, -1), right = range(2, _);
  h = start;
  auto q = zeros_like(h);
  V flux, next;
  for (int step = 0; step < 300; ++step) {
    const Real fastest = max(abs(q / h) + sqrt(9.81 * h));
    const Real c = 0.45 / fastest;
    flux = q * q / h + 4.905 * h * h;
    next = 0.5 * (h(right) + h(left)) - c * (q(right) - q(left));
    q(inner) = 0.5 * (q(right) + q(left)) - c * (flux(right) - flux(left));
    h(inner) = next;
    h(0) = h(1);
    h(-1) = h(-2);
    q(0) = -q(1);
    q(-1) = -q(-2);
  }
};

}  // namespace

void add_rows() {
  row<"kalman_filter", M, M, M, M>(kalman_filter);
  row<"dijkstra", V, M>(dijkstra);
  row<"gillespie", V, V, Indices, Indices, M, M>(gillespie);
  row<"shallow_water", V, V>(shallow_water);
}

}  // namespace bench
