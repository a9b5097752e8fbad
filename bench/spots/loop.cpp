// The rows of driver/spots.py as plain loops.
#include <harness/plain.hpp>

namespace bench {
namespace {

using Index = std::int64_t;
using Reals = Plain<Real>;
using Floats = Plain<float>;
using Indices = Plain<Index>;

constexpr auto segment_sum = [](auto& y, auto& v, auto& columns, auto& offsets, auto& x) {
  for (Index i = 0; i < y.size(); ++i) {
    Real total = 0;
    for (Index k = offsets[i]; k < offsets[i + 1]; ++k) total += v[k] * x[columns[k]];
    y[i] = total;
  }
};

constexpr auto scatter_add = [](auto& y, auto& indices, auto& values) {
  std::fill_n(y.data(), y.size(), 0);
  for (Index i = 0; i < indices.size(); ++i) {
    for (Index k = 0; k < 3; ++k) y[3 * indices[i] + k] += values[3 * i + k];
  }
};

constexpr int down[] = {0, 0, 1, 0, -1, 1, 1, -1, -1};
constexpr int right[] = {0, 1, 0, -1, 0, 1, -1, -1, 1};
constexpr Real shares[] = {16, 4, 4, 4, 4, 1, 1, 1, 1};

template <int Axis>
constexpr auto lattice_step = [](auto& next, auto& f) {
  const Index n = f.shape[1];
  const auto at = [n](Index i, Index j, Index k) {
    return Axis == 0 ? (k * n + i) * n + j : (i * n + j) * 9 + k;
  };
  const auto wrap = [n](Index i) { return i < 0 ? n - 1 : i == n ? 0 : i; };
  for (Index i = 0; i < n; ++i) {
    for (Index j = 0; j < n; ++j) {
      Real density = 0, u = 0, v = 0;
      for (Index k = 0; k < 9; ++k) {
        density += f[at(i, j, k)];
        u += f[at(i, j, k)] * down[k];
        v += f[at(i, j, k)] * right[k];
      }
      u /= density;
      v /= density;
      for (Index k = 0; k < 9; ++k) {
        const Real along = 3 * (u * down[k] + v * right[k]);
        const Real balance =
            shares[k] / 36 * density * (1 + along + 0.5 * along * along - 1.5 * (u * u + v * v));
        const Real before = f[at(i, j, k)];
        next[at(wrap(i + down[k]), wrap(j + right[k]), k)] = before + 1.2 * (balance - before);
      }
    }
  }
};

constexpr auto channels_first = [](auto& y, auto& image, auto& centre, auto& scale) {
  const Index pixels = image.size() / 3;
  for (Index c = 0; c < 3; ++c) {
    const float shift = centre[c], factor = scale[c];
    for (Index i = 0; i < pixels; ++i) y[c * pixels + i] = (image[3 * i + c] - shift) * factor;
  }
};

constexpr auto dot = [](auto& y, auto& a, auto& b) {
  Real total = 0;
#pragma omp simd reduction(+ : total)
  for (Index i = 0; i < a.size(); ++i) total += a[i] * b[i];
  y[0] = total;
};

// The same three passes as Weft's, over buffers that are allocated once.
constexpr auto temporaries = [](auto& u, auto& start) {
  const Index n = u.size();
  static const Reals slope({n - 1}), flux({n + 1});
  std::copy_n(start.data(), n, u.data());
  for (int step = 0; step < 10; ++step) {
    for (Index i = 0; i < n - 1; ++i) slope[i] = u[i + 1] - u[i];
    for (Index i = 0; i < n - 1; ++i) flux[i + 1] = slope[i] / (1 + slope[i] * slope[i]);
    for (Index i = 0; i < n; ++i) u[i] += 0.2 * (flux[i + 1] - flux[i]);
  }
};

constexpr auto cg_update = [](auto& state, auto& p, auto& q) {
  const Index n = p.size();
  Real* const x = state.data();
  Real* const r = x + n;
  Real total = 0;
#pragma omp simd reduction(+ : total)
  for (Index i = 0; i < n; ++i) {
    x[i] += 0.001 * p[i];
    r[i] -= 0.001 * q[i];
    total += r[i] * r[i];
  }
  state[2 * n] = total;
};

}  // namespace

void add_rows() {
  row<"segment_sum", Reals, Reals, Indices, Indices, Reals>(segment_sum);
  row<"scatter_add", Reals, Indices, Reals>(scatter_add);
  row<"lattice_last", Reals, Reals>(lattice_step<2>);
  row<"lattice_first", Reals, Reals>(lattice_step<0>);
  row<"channels_first", Floats, Plain<std::uint8_t>, Floats, Floats>(channels_first);
  row<"dot_rows", Reals, Reals, Reals>(dot);
  row<"dot_columns", Reals, Reals, Reals>(dot);
  row<"temporaries", Reals, Reals>(temporaries);
  row<"cg_together", Reals, Reals, Reals>(cg_update);
  row<"cg_apart", Reals, Reals, Reals>(cg_update);
}

}  // namespace bench
