// Loops of small statements that each build on the last, as in driver/programs_loops.py.
#include <harness/weft.hpp>
#include <tensor/products.hpp>

#include <cmath>

namespace bench {
namespace {

constexpr auto givens_qr = [](auto& r, auto& matrix) {
  r = matrix;
  for (Index j = 0; j < r.shape()[1]; ++j) {
    const auto rest = range(j, _);
    for (Index i = j + 1; i < r.shape()[0]; ++i) {
      const Real length = std::sqrt(r(j, j) * r(j, j) + r(i, j) * r(i, j));
      const Real c = r(j, j) / length, s = r(i, j) / length;
      together(r(j, rest), r(i, rest)) =
          zip(c * r(j, rest) + s * r(i, rest), c * r(i, rest) - s * r(j, rest));
    }
  }
};

constexpr auto elman_network = [](auto& states, auto& recurrent, auto& weights, auto& inputs) {
  auto h = zeros<Real>({recurrent.shape()[0]});
  for (Index t = 0; t < inputs.shape()[0]; ++t) {
    h = tanh(matmul(recurrent, h) + matmul(weights, inputs(t)));
    states(t) = h;
  }
};

constexpr auto hmm_forward = [](auto& beliefs, auto& moves, auto& emission, auto& observed) {
  auto belief = ones<Real>({moves.shape()[0]});
  for (Index t = 0; t < observed.size(); ++t) {
    belief = matmul(belief, moves) * emission(observed(t));
    belief /= sum(belief);
    beliefs(t) = belief;
  }
};

constexpr auto casteljau = [](auto& curve, auto& controls, auto& places) {
  M points;
  for (Index i = 0; i < places.size(); ++i) {
    const Real t = places(i);
    points = controls;
    for (Index k = controls.shape()[0] - 1; k > 0; --k) {
      points(range(k)) = (1 - t) * points(range(k)) + t * points(range(1, k + 1));
    }
    curve(i) = points(0);
  }
};

}  // namespace

void add_rows() {
  row<"givens_qr", M, M>(givens_qr);
  row<"elman_network", M, M, M, M>(elman_network);
  row<"hmm_forward", M, M, M, Indices>(hmm_forward);
  row<"casteljau", M, M, V>(casteljau);
}

}  // namespace bench
