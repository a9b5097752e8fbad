// Large formulas from finance, physics and vision, as in driver/programs_formulas.py.
#include <harness/weft.hpp>

namespace bench {
namespace {

using Image = Tensor<float, 2>;

const auto inner = range(1, -1);
const auto before = range(_, -2);
const auto after = range(2, _);

auto normal_cdf(const auto& d) {
  const auto k = cache(1 / (1 + 0.2316419 * abs(d)));
  const auto tail = cache(
      0.3989422804014327 * exp(-0.5 * d * d) * k *
      (0.31938153 + k * (-0.356563782 + k * (1.781477937 + k * (-1.821255978 + k * 1.330274429)))));
  return where(d > 0, 1 - tail, tail);
}

constexpr auto black_scholes = [](auto& call, auto& spot, auto& strike, auto& years) {
  const auto spread = cache(0.3 * sqrt(years));
  const auto d = cache((log(spot / strike) + 0.065 * years) / spread);
  call = spot * normal_cdf(d) - strike * exp(-0.02 * years) * normal_cdf(d - spread);
};

auto laplacian(const auto& u) {
  return roll(u, 1, 0) + roll(u, -1, 0) + roll(u, 1, 1) + roll(u, -1, 1) - 4 * u;
}

constexpr auto gray_scott = [](auto& v, auto& first_u, auto& first_v) {
  auto u = first_u;
  v = first_v;
  for (int step = 0; step < 10; ++step) {
    const auto reaction = eval(u * v * v);
    u += 0.16 * laplacian(u) - reaction + 0.035 * (1 - u);
    v += 0.08 * laplacian(v) + reaction - 0.1 * v;
  }
};

constexpr auto gas_dynamics = [](auto& cells, auto& start) {
  cells = start;
  for (int step = 0; step < 10; ++step) {
    const auto q = eval(pad(cells, {{0, 0}, {1, 1}}, pad_mode::edge));
    const auto speed = q(1) / q(0);
    const auto pressure = 0.4 * (q(2) - 0.5 * q(1) * speed);
    const auto flux = eval(stack<0>(q(1), q(1) * speed + pressure, (q(2) + pressure) * speed));
    cells = 0.5 * (q(_, after) + q(_, before)) - 0.1 * (flux(_, after) - flux(_, before));
  }
};

auto box_sum(const auto& a) {
  const auto rows = cache(a(before) + a(inner) + a(after));
  return rows(_, before) + rows(_, inner) + rows(_, after);
}

constexpr auto harris_corners = [](auto& response, auto& image) {
  const auto dx = image(inner, after) - image(inner, before);
  const auto dy = image(after, inner) - image(before, inner);
  const auto xx = box_sum(square(dx)), yy = box_sum(square(dy));
  const auto xy = box_sum(dx * dy);
  response = xx * yy - square(xy) - 0.04 * square(xx + yy);
};

}  // namespace

void add_rows() {
  row<"black_scholes", V, V, V, V>(black_scholes);
  row<"gray_scott", M, M, M>(gray_scott);
  row<"gas_dynamics", M, M>(gas_dynamics);
  row<"harris_corners", Image, Image>(harris_corners);
}

}  // namespace bench
