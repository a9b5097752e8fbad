// The rows of driver/spots.py as plain loops.
#include <harness/plain.hpp>

#include <numeric>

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
constexpr auto lattice_step = [](auto& output, auto& input) {
  const Index n = input.shape[1];
  const Real* const f = input.data();
  Real* const next = output.data();
  const auto at = [n](Index i, Index j, Index k) {
    return Axis == 0 ? (k * n + i) * n + j : (i * n + j) * 9 + k;
  };
  const auto wrap = [n](Index i) { return i < 0 ? n - 1 : i == n ? 0 : i; };
  const auto update = [=](Index i, Index first, Index last, auto wrap_column) {
    const Index rows[] = {wrap(i - 1), i, wrap(i + 1)};
#pragma omp simd
    for (Index j = first; j < last; ++j) {
      Real density = 0, u = 0, v = 0;
#pragma GCC unroll 9
      for (Index k = 0; k < 9; ++k) {
        density += f[at(i, j, k)];
        u += f[at(i, j, k)] * down[k];
        v += f[at(i, j, k)] * right[k];
      }
      u /= density;
      v /= density;
#pragma GCC unroll 9
      for (Index k = 0; k < 9; ++k) {
        const Real along = 3 * (u * down[k] + v * right[k]);
        const Real balance =
            shares[k] / 36 * density * (1 + along + 0.5 * along * along - 1.5 * (u * u + v * v));
        const Real before = f[at(i, j, k)];
        next[at(rows[1 + down[k]], wrap_column(j + right[k]), k)] =
            before + 1.2 * (balance - before);
      }
    }
  };
  // Only the two end columns wrap, which lets the compiler vectorise the others.
  for (Index i = 0; i < n; ++i) {
    update(i, 0, 1, wrap);
    update(i, 1, n - 1, std::identity());
    update(i, n - 1, n, wrap);
  }
};

constexpr auto channels_first = [](auto& y, auto& image, auto& centre, auto& scale) {
  const Index pixels = image.size() / 3;
  for (Index c = 0; c < 3; ++c) {
    const float shift = centre[c], factor = scale[c];
    for (Index i = 0; i < pixels; ++i) y[c * pixels + i] = (image[3 * i + c] - shift) * factor;
  }
};

/// Adds up `term(i)` in 32 running sums, since a single one would wait for each addition.
Real sum_of(Index count, auto term) {
  constexpr Index lanes = 32;
  Real totals[lanes] = {};
  Index i = 0;
  for (; i + lanes <= count; i += lanes) {
#pragma omp simd
    for (Index lane = 0; lane < lanes; ++lane) totals[lane] += term(i + lane);
  }
  for (; i < count; ++i) totals[0] += term(i);
  return std::accumulate(totals, totals + lanes, Real(0));
}

constexpr auto dot = [](auto& y, auto& left, auto& other) {
  y[0] = sum_of(left.size(), [a = left.data(), b = other.data()](Index i) { return a[i] * b[i]; });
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

constexpr auto cg_update = [](auto& state, auto& direction, auto& product) {
  const Index n = direction.size();
  Real* const x = state.data();
  Real* const r = x + n;
  state[2 * n] = sum_of(n, [x, r, p = direction.data(), q = product.data()](Index i) {
    x[i] += 0.001 * p[i];
    r[i] -= 0.001 * q[i];
    return r[i] * r[i];
  });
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
