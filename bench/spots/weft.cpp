// The rows of driver/spots.py.
#include <harness/weft.hpp>
#include <tensor/algorithm.hpp>

namespace bench {

/// A solver's x, r and r·r in one vector, which starts as zeros and is updated in place.
struct Solver : V {};

template <>
struct Array<Solver> {
  static Solver make(const Extents& shape) { return {zeros<Real>({shape[0]})}; }
};

namespace {

using Lattice = Tensor<Real, 3>;
using Floats = Tensor<float, 1>;

const V down = {0, 0, 1, 0, -1, 1, 1, -1, -1};
const V right = {0, 1, 0, -1, 0, 1, -1, -1, 1};
const V shares = {16, 4, 4, 4, 4, 1, 1, 1, 1};

/// Collides and streams populations that lie along this axis.
template <int Axis>
constexpr auto lattice_step = [](auto& next, auto& f) {
  const auto on_axis = [](const V& nine) { return moveaxis(nine(_, newaxis, newaxis), 0, Axis); };
  const auto density = eval(sum(f, Axis, keepdims));
  const auto u = eval(sum(f * on_axis(down), Axis, keepdims) / density);
  const auto v = eval(sum(f * on_axis(right), Axis, keepdims) / density);
  const auto along = 3 * (u * on_axis(down) + v * on_axis(right));
  const auto balance = on_axis(shares) * (1.0 / 36) * density *
                       (1 + along + 0.5 * square(along) - 1.5 * (square(u) + square(v)));
  const auto after = eval(f + 1.2 * (balance - f));
  for (Index k = 0; k < 9; ++k) {
    moveaxis(next, Axis, 0)(k) =
        roll(moveaxis(after, Axis, 0)(k), {Index(down(k)), Index(right(k))}, {0, 1});
  }
};

constexpr auto temporaries = [](auto& u, auto& start) {
  u = start;
  for (int step = 0; step < 10; ++step) {
    const auto slope = eval(diff(u));
    const auto flux = eval(pad(slope / (1 + slope * slope), 1));
    u += 0.2 * diff(flux);
  }
};

template <bool Together>
constexpr auto cg_update = [](V& state, auto& p, auto& q) {
  const auto x = state(range(p.size()));
  const auto r = state(range(p.size(), -1));
  if constexpr (Together) {
    const auto residual = r - 0.001 * q;
    together(x, r, state(-1)) = zip(x + 0.001 * p, residual, sum(square(residual)));
  } else {
    x += 0.001 * p;
    r -= 0.001 * q;
    state(-1) = sum(square(r));
  }
};

}  // namespace

void add_rows() {
  row<"segment_sum", V, V, Indices, Indices, V>(
      [](auto& y, auto& v, auto& columns, auto& offsets, auto& x) {
        y = segment_sum(v * take(x, columns, 0), offsets);
      });
  row<"scatter_add", M, Indices, M>([](auto& y, auto& indices, auto& values) {
    y = 0;
    scatter_add(y, indices, values);
  });
  row<"lattice_last", Lattice, Lattice>(lattice_step<2>);
  row<"lattice_first", Lattice, Lattice>(lattice_step<0>);
  row<"channels_first", Tensor<float, 3>, Tensor<std::uint8_t, 3>, Floats, Floats>(
      [](auto& y, auto& image, auto& centre, auto& scale) {
        y = permute_dims((image - centre) * scale, {2, 0, 1});
      });
  row<"dot_rows", V, M, M>([](auto& y, auto& a, auto& b) { y(0) = sum(a * b); });
  row<"dot_columns", V, M, M>(
      [](auto& y, auto& a, auto& b) { y(0) = sum(transpose(a) * transpose(b)); });
  row<"temporaries", V, V>(temporaries);
  row<"cg_together", Solver, V, V>(cg_update<true>);
  row<"cg_apart", Solver, V, V>(cg_update<false>);
}

}  // namespace bench
