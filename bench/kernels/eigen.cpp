#include <harness/eigen_array.hpp>

#include <Eigen/Cholesky>
#include <Eigen/LU>
#include <unsupported/Eigen/SpecialFunctions>

#include <numbers>

namespace bench {

template <int N>
using Square = Eigen::Matrix<Real, N, N, Eigen::RowMajor>;

/// Calls `run(i, matrix)` for each row of `stack`, as a matrix of fixed size.
template <int N = 2>
void for_each_matrix(const M& stack, auto run) {
  if (stack.cols() == Eigen::Index{N} * N) {
    for (Eigen::Index i = 0; i < stack.rows(); ++i) run(i, Square<N>::Map(&stack(i, 0)));
  } else if constexpr (N < 6) {
    for_each_matrix<N == 4 ? 6 : N + 1>(stack, run);
  }
}

/// Eigen inverts a copy of a 2 x 2 matrix faster than a map of it, and larger ones slower.
template <class A>
std::conditional_t<A::RowsAtCompileTime == 2, Square<2>, const A&> quickest(const A& a) {
  return a;
}

}  // namespace bench

void bench::add_rows() {
  row<"matmul", M, M, M>(
      [](M& y, auto& a, auto& b) { y.matrix().noalias() = a.matrix() * b.matrix(); });
  row<"gram", M, M>([](M& y, auto& a) {
    y.matrix().noalias() = Real(0.5) * a.matrix().transpose() * a.matrix();
  });
  row<"matvec", V, M, V>(
      [](V& y, auto& a, auto& x) { y.matrix().noalias() = x.matrix() * a.matrix().transpose(); });
  row<"dense_layer", M, M, M, V>([](M& y, auto& x, auto& w, auto& bias) {
    y.matrix().noalias() = x.matrix() * w.matrix();
    for (auto row : y.rowwise()) row = (row + bias).max(0);
  });

  row<"det", V, M>([](V& y, auto& stack) {
    for_each_matrix(stack, [&](auto i, const auto& a) { y(i) = a.determinant(); });
  });
  row<"inv", M, M>([](M& y, auto& stack) {
    for_each_matrix(stack, [&]<class A>(auto i, const A& a) {
      A::PlainObject::Map(&y(i, 0)) = quickest(a).inverse();
    });
  });
  // Up to 4 x 4, the inverse is Eigen's fastest way.
  row<"solve", M, M, M>([](M& y, auto& stack, auto& b) {
    for_each_matrix(stack, [&]<class A>(auto i, const A& a) {
      using Column = Eigen::Vector<Real, A::RowsAtCompileTime>;
      if constexpr (A::RowsAtCompileTime <= 4) {
        Column::Map(&y(i, 0)).noalias() = quickest(a).inverse() * Column::Map(&b(i, 0));
      } else {
        Column::Map(&y(i, 0)) = a.partialPivLu().solve(Column::Map(&b(i, 0)));
      }
    });
  });
  row<"cholesky", M, M>([](M& y, auto& stack) {
    for_each_matrix(stack, [&]<class A>(auto i, const A& a) {
      A::PlainObject::Map(&y(i, 0)) = a.llt().matrixL();
    });
  });

  row<"gelu", V, V>([](V& y, auto& x) {
    y = Real(0.5) * x * (1 + (x * (std::numbers::sqrt2_v<Real> / 2)).erf());
  });
  row<"silu", V, V>([](V& y, auto& x) { y = x * x.logistic(); });
}
