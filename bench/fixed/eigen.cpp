#include <harness/plain.hpp>

#include <Eigen/Geometry>
#include <Eigen/LU>

void bench::add_rows() {
  using V2 = Eigen::Vector<Real, 2>;
  using V3 = Eigen::Vector<Real, 3>;
  using V4 = Eigen::Vector<Real, 4>;
  using V5 = Eigen::Vector<Real, 5>;
  using V6 = Eigen::Vector<Real, 6>;
  using M2 = Eigen::Matrix<Real, 2, 2, Eigen::RowMajor>;
  using M3 = Eigen::Matrix<Real, 3, 3, Eigen::RowMajor>;
  using M4 = Eigen::Matrix<Real, 4, 4, Eigen::RowMajor>;
  using M6 = Eigen::Matrix<Real, 6, 6, Eigen::RowMajor>;

  row_of_each<"axpy3", V3, V3, V3>([](auto& y, auto& u, auto& v) { y = 2 * u + v; });
  row_of_each<"dot4", Real, V4, V4>([](auto& y, auto& u, auto& v) { y = u.dot(v); });
  row_of_each<"cross3", V3, V3, V3>([](auto& y, auto& u, auto& v) { y = u.cross(v); });
  row_of_each<"normalise3", V3, V3>([](auto& y, auto& u) { y = u / u.norm(); });
  row_of_each<"transform4", V4, M4, V4, V4>(
      [](auto& y, auto& a, auto& u, auto& v) { y.noalias() = a * u + v; });
  row_of_each<"matmul3", M3, M3, M3>([](auto& y, auto& a, auto& b) { y.noalias() = a * b; });
  row_of_each<"matmul4", M4, M4, M4>([](auto& y, auto& a, auto& b) { y.noalias() = a * b; });
  row_of_each<"covariance6", M6, M6, M6>(
      [](auto& y, auto& a, auto& p) { y.noalias() = a * p * a.transpose(); });
  row_of_each<"det3", Real, M3>([](auto& y, auto& a) { y = a.determinant(); });
  row_of_each<"inv3", M3, M3>([](auto& y, auto& a) { y = a.inverse(); });
  row_of_each<"inv4", M4, M4>([](auto& y, auto& a) { y = a.inverse(); });
  row_of_each<"solve6", V6, M6, V6>(
      [](auto& y, auto& a, auto& u) { y = a.partialPivLu().solve(u); });

  // These were not timed during tuning.
  row_of_each<"project2", V2, V2, V2>(
      [](auto& y, auto& u, auto& v) { y = u.dot(v) / v.dot(v) * v; });
  row_of_each<"matmul2", M2, M2, M2>([](auto& y, auto& a, auto& b) { y.noalias() = a * b; });
  row_of_each<"volume3", Real, V3, V3, V3>(
      [](auto& y, auto& u, auto& v, auto& w) { y = u.dot(v.cross(w)); });
  row_of_each<"quadratic3", Real, M3, V3>([](auto& y, auto& a, auto& u) { y = u.dot(a * u); });
  row_of_each<"update3", M3, M3, V3>(
      [](auto& y, auto& a, auto& u) { y.noalias() = a - u * u.transpose(); });
  row_of_each<"blend5", V5, V5, V5>([](auto& y, auto& u, auto& v) { y = u + (v - u) / 4; });
}
