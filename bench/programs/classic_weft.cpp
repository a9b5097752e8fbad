// The ten programs of driver/programs_classic.py, line for line.
#include <harness/weft.hpp>

#include <complex>

namespace bench {
namespace {

using Field = Tensor<Real, 3>;
using Distances = Tensor<std::int32_t, 2>;
using Plane = Tensor<std::complex<Real>, 2>;

constexpr int steps = 10;
const auto inner = range(1, -1);
const auto before = range(_, -2);
const auto after = range(2, _);
const auto head = range(_, -1);
const auto tail = range(1, _);

constexpr auto jacobi = [](auto& u, auto& start) {
  u = start;
  for (int step = 0; step < steps; ++step) {
    u(inner, inner) =
        0.25 * (u(before, inner) + u(after, inner) + u(inner, before) + u(inner, after));
  }
};

constexpr auto heat = [](auto& u, auto& start) {
  u = start;
  for (int step = 0; step < steps; ++step) {
    u(inner, inner, inner) +=
        0.125 * (u(before, inner, inner) + u(after, inner, inner) + u(inner, before, inner) +
                 u(inner, after, inner) + u(inner, inner, before) + u(inner, inner, after) -
                 6 * u(inner, inner, inner));
  }
};

constexpr auto fdtd = [](auto& hz, auto& start) {
  hz = start;
  auto ex = zeros_like(start);
  auto ey = zeros_like(start);
  for (int step = 0; step < steps; ++step) {
    ey(tail, _) -= 0.5 * (hz(tail, _) - hz(head, _));
    ex(_, tail) -= 0.5 * (hz(_, tail) - hz(_, head));
    hz(head, head) -= 0.7 * (ex(head, tail) - ex(head, head) + ey(tail, head) - ey(head, head));
  }
};

constexpr auto diffusion = [](auto& out, auto& u, auto& coefficient) {
  const auto core = range(2, -2);
  const auto laplacian = eval(4 * u(inner, inner, _) - (u(after, inner, _) + u(before, inner, _) +
                                                        u(inner, after, _) + u(inner, before, _)));
  const auto dx = laplacian(tail, inner, _) - laplacian(head, inner, _);
  const auto fx = where(dx * (u(range(2, -1), core, _) - u(range(1, -2), core, _)) > 0, 0, dx);
  const auto dy = laplacian(inner, tail, _) - laplacian(inner, head, _);
  const auto fy = where(dy * (u(core, range(2, -1), _) - u(core, range(1, -2), _)) > 0, 0, dy);
  out = u(core, core, _) -
        coefficient * (fx(tail, _, _) - fx(head, _, _) + fy(_, tail, _) - fy(_, head, _));
};

constexpr auto tridiagonal = [](auto& out, auto& lower, auto& diagonal, auto& upper, auto& right) {
  const auto layers = [](const Field& field) { return eval(moveaxis(field, 2, 0)); };
  auto a = layers(lower), b = layers(diagonal), c = layers(upper), x = layers(right);
  c(0) /= b(0);
  x(0) /= b(0);
  for (Index k = 1; k < x.shape()[0]; ++k) {
    const auto scale = eval(1 / (b(k) - a(k) * c(k - 1)));
    c(k) *= scale;
    x(k) = (x(k) - a(k) * x(k - 1)) * scale;
  }
  for (Index k = x.shape()[0] - 2; k >= 0; --k) x(k) -= c(k) * x(k + 1);
  out = moveaxis(x, 0, 2);
};

constexpr auto great_circle = [](auto& angle, auto& lat1, auto& lon1, auto& lat2, auto& lon2) {
  const auto h = cache(square(sin((lat2 - lat1) / 2)) +
                       cos(lat1) * cos(lat2) * square(sin((lon2 - lon1) / 2)));
  angle = 2 * atan2(sqrt(h), sqrt(1 - h));
};

constexpr auto floyd_warshall = [](auto& d, auto& edges) {
  d = edges;
  for (Index k = 0; k < d.shape()[0]; ++k) d = minimum(d, d(_, k, newaxis) + d(newaxis, k, _));
};

constexpr auto n_body = [](auto& position, auto& start, auto& mass) {
  position = start;
  auto velocity = zeros_like(start);
  for (int step = 0; step < steps; ++step) {
    const auto offset = position(_, newaxis, _) - position(_, _, newaxis);
    const auto squared = cache(sum(square(offset), 0) + 0.01);
    velocity += 0.01 * sum(offset * eval(mass / (squared * sqrt(squared))), 2);
    position += 0.01 * velocity;
  }
};

constexpr auto cholesky = [](auto& a, auto& matrix) {
  a = matrix;
  for (Index k = 0; k < a.shape()[0]; ++k) {
    const auto rest = range(k + 1, _);
    a(range(k, _), k) /= std::sqrt(a(k, k));
    a(k, rest) = 0;
    const auto column = eval(a(rest, k));
    a(rest, rest) -= column(_, newaxis) * column;
  }
};

constexpr auto mandelbrot = [](auto& count, auto& c) {
  auto z = zeros_like(c);
  count = 0;
  for (int step = 0; step < 5 * steps; ++step) {
    const auto inside = eval(abs(z) < 2);
    z = where(inside, square(z) + c, z);
    count += inside;
  }
};

}  // namespace

void add_rows() {
  row<"jacobi", M, M>(jacobi);
  row<"heat", Field, Field>(heat);
  row<"fdtd", M, M>(fdtd);
  row<"diffusion", Field, Field, Field>(diffusion);
  row<"tridiagonal", Field, Field, Field, Field, Field>(tridiagonal);
  row<"great_circle", V, V, V, V, V>(great_circle);
  row<"floyd_warshall", Distances, Distances>(floyd_warshall);
  row<"n_body", M, M, V>(n_body);
  row<"cholesky", M, M>(cholesky);
  row<"mandelbrot", Distances, Plane>(mandelbrot);
}

}  // namespace bench
