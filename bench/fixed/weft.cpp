#include <harness/plain.hpp>
#include <tensor/linalg.hpp>

void bench::add_rows() {
  using namespace weft;
  using V2 = Fixed<Real, 2>;
  using V3 = Fixed<Real, 3>;
  using V4 = Fixed<Real, 4>;
  using V5 = Fixed<Real, 5>;
  using V6 = Fixed<Real, 6>;
  using M2 = Fixed<Real, 2, 2>;
  using M3 = Fixed<Real, 3, 3>;
  using M4 = Fixed<Real, 4, 4>;
  using M6 = Fixed<Real, 6, 6>;

  row_of_each<"axpy3", V3, V3, V3>([](auto& y, auto& u, auto& v) { y = 2 * u + v; });
  row_of_each<"dot4", Real, V4, V4>([](auto& y, auto& u, auto& v) { y = sum(u * v); });
  row_of_each<"cross3", V3, V3, V3>([](auto& y, auto& u, auto& v) { y = cross(u, v); });
  row_of_each<"normalise3", V3, V3>([](auto& y, auto& u) { y = u / sqrt(sum(u * u)); });
  row_of_each<"transform4", V4, M4, V4, V4>(
      [](auto& y, auto& a, auto& u, auto& v) { y = matmul(a, u) + v; });
  row_of_each<"matmul3", M3, M3, M3>([](auto& y, auto& a, auto& b) { y = matmul(a, b); });
  row_of_each<"matmul4", M4, M4, M4>([](auto& y, auto& a, auto& b) { y = matmul(a, b); });
  row_of_each<"covariance6", M6, M6, M6>(
      [](auto& y, auto& a, auto& p) { y = matmul(matmul(a, p), transpose(a)); });
  row_of_each<"det3", Real, M3>([](auto& y, auto& a) { y = det(a); });
  row_of_each<"inv3", M3, M3>([](auto& y, auto& a) { y = inv(a); });
  row_of_each<"inv4", M4, M4>([](auto& y, auto& a) { y = inv(a); });
  row_of_each<"solve6", V6, M6, V6>([](auto& y, auto& a, auto& u) { y = solve(a, u); });

  // These were not timed during tuning.
  row_of_each<"project2", V2, V2, V2>(
      [](auto& y, auto& u, auto& v) { y = sum(u * v) / sum(v * v) * v; });
  row_of_each<"matmul2", M2, M2, M2>([](auto& y, auto& a, auto& b) { y = matmul(a, b); });
  row_of_each<"volume3", Real, V3, V3, V3>(
      [](auto& y, auto& u, auto& v, auto& w) { y = sum(u * cross(v, w)); });
  row_of_each<"quadratic3", Real, M3, V3>(
      [](auto& y, auto& a, auto& u) { y = sum(u * matmul(a, u)); });
  row_of_each<"update3", M3, M3, V3>([](auto& y, auto& a, auto& u) { y = a - outer(u, u); });
  row_of_each<"blend5", V5, V5, V5>([](auto& y, auto& u, auto& v) { y = u + (v - u) / 4; });
}
