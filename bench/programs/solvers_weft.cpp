// Loops of small statements from linear algebra, as in driver/programs_loops.py.
#include <harness/weft.hpp>

namespace bench {
namespace {

constexpr auto triangular_solve = [](auto& x, auto& lower, auto& right) {
  x = right;
  for (Index i = 0; i < x.size(); ++i) {
    x(i) = (x(i) - sum(lower(i, range(i)) * x(range(i)))) / lower(i, i);
  }
  for (Index i = x.size() - 1; i >= 0; --i) {
    x(i) /= lower(i, i);
    x(range(i)) -= x(i) * lower(i, range(i));
  }
};

constexpr auto gram_schmidt = [](auto& q, auto& matrix) {
  q = matrix;
  const Index columns = q.shape()[1];
  for (Index k = 0; k < columns; ++k) {
    q(_, k) /= sqrt(sum(square(q(_, k))));
    for (Index j = k + 1; j < columns; ++j) q(_, j) -= sum(q(_, k) * q(_, j)) * q(_, k);
  }
};

constexpr auto pivoted_lu = [](auto& a, auto& matrix) {
  a = matrix;
  const Index n = a.shape()[0];
  for (Index k = 0; k < n - 1; ++k) {
    const Index pivot = k + argmax(abs(a(range(k, _), k)));
    if (pivot != k) swap_elements(a(k), a(pivot));
    const auto rest = range(k + 1, _);
    a(rest, k) /= a(k, k);
    for (Index i = k + 1; i < n; ++i) a(i, rest) -= a(i, k) * a(k, rest);
  }
};

constexpr auto durbin = [](auto& y, auto& r) {
  Real alpha = -r(0), beta = 1;
  y(0) = alpha;
  for (Index k = 1; k < r.size(); ++k) {
    beta *= 1 - alpha * alpha;
    alpha = -(r(k) + sum(flip(r(range(k))) * y(range(k)))) / beta;
    y(range(k)) += alpha * flip(y(range(k)));
    y(k) = alpha;
  }
};

}  // namespace

void add_rows() {
  row<"triangular_solve", V, M, V>(triangular_solve);
  row<"gram_schmidt", M, M>(gram_schmidt);
  row<"pivoted_lu", M, M>(pivoted_lu);
  row<"durbin", V, V>(durbin);
}

}  // namespace bench
