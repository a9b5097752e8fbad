// Loops of small statements over neighbours, as in driver/programs_loops.py.
#include <harness/weft.hpp>
#include <tensor/linalg.hpp>

namespace bench {
namespace {

constexpr auto sparse_rows = [](auto& y, auto& values, auto& columns, auto& offsets, auto& x) {
  for (Index i = 0; i < y.size(); ++i) {
    const auto entries = range(offsets(i), offsets(i + 1));
    y(i) = sum(values(entries) * x(columns(entries)));
  }
};

constexpr auto viterbi = [](auto& path, auto& incoming, auto& emission, auto& observed) {
  auto back = empty<Index>({observed.size(), incoming.shape()[0]});
  auto score = eval(emission(observed(0)));
  for (Index t = 1; t < observed.size(); ++t) {
    back(t) = argmax(incoming + score, 1);
    score = max(incoming + score, 1) + emission(observed(t));
  }
  path(-1) = argmax(score);
  for (Index t = observed.size() - 1; t > 0; --t) path(t - 1) = back(t, path(t));
};

constexpr auto pair_forces = [](auto& force, auto& x) {
  force = 0;
  auto d = empty_like(x(0));
  for (Index i = 0; i < x.shape()[0]; ++i) {
    for (Index j = 0; j < i; ++j) {
      d = x(i) - x(j);
      const Real r2 = sum(d * d);
      if (r2 < 9) {
        const Real s = 1 / (r2 * r2 * r2);
        d *= 24 * s * (2 * s - 1) / r2;
        force(i) += d;
        force(j) -= d;
      }
    }
  }
};

constexpr auto mesh_normals = [](auto& normals, auto& x, auto& faces) {
  normals = 0;
  auto normal = empty_like(x(0));
  for (Index f = 0; f < faces.shape()[0]; ++f) {
    normal = cross(x(faces(f, 1)) - x(faces(f, 0)), x(faces(f, 2)) - x(faces(f, 0)));
    for (Index corner = 0; corner < 3; ++corner) normals(faces(f, corner)) += normal;
  }
  for (Index i = 0; i < x.shape()[0]; ++i) normals(i) /= sqrt(sum(square(normals(i))));
};

}  // namespace

void add_rows() {
  row<"sparse_rows", V, V, Indices, Indices, V>(sparse_rows);
  row<"viterbi", Indices, M, M, Indices>(viterbi);
  row<"pair_forces", M, M>(pair_forces);
  row<"mesh_normals", M, M, Tensor<Index, 2>>(mesh_normals);
}

}  // namespace bench
