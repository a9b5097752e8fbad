// The rows of driver/rows.py, each as a loop over the rows of its operands.
#include <harness/eigen_array.hpp>

namespace bench {
namespace {

/// Adds the row that calls `statement(y's row or element, each input's row)` for each row.
template <Name name, class Output, class... Inputs, class Statement>
void row_loop(Statement /*statement*/) {
  row<name, Output, M, Inputs...>([](Output& y, auto& a, auto&... others) {
    for (Eigen::Index i = 0; i < a.rows(); ++i) {
      if constexpr (std::same_as<Output, V>) {
        Statement()(y(i), a.row(i), others.row(i)...);
      } else {
        Statement()(y.row(i), a.row(i), others.row(i)...);
      }
    }
  });
}

Real log_sum_exp(const auto& a) {
  const Real peak = a.maxCoeff();
  return peak + std::log(exp(a - peak).sum());
}

}  // namespace

void add_rows() {
  row_loop<"softmax", M>([](auto y, auto a) {
    y = exp(a - a.maxCoeff());
    y *= 1 / y.sum();
  });
  row_loop<"log_softmax", M>([](auto y, auto a) { y = a - log_sum_exp(a); });
  row_loop<"logsumexp", V>([](Real& y, auto a) { y = log_sum_exp(a); });
  row_loop<"layer_norm", M>([](auto y, auto a) {
    const auto centred = a - a.mean();
    y = centred * (1 / std::sqrt(centred.square().mean() + Real(1e-5)));
  });
  row_loop<"standardise", M>([](auto y, auto a) {
    const auto centred = a - a.mean();
    y = centred / std::sqrt(centred.square().mean());
  });
  row_loop<"shares", M>([](auto y, auto a) { y = a * (1 / a.abs().sum()); });
  row_loop<"softmax_gradient", M, M>([](auto y, auto p, auto g) { y = p * (g - (p * g).sum()); });
  row_loop<"covariance", V, M>(
      [](Real& y, auto a, auto b) { y = ((a - a.mean()) * (b - b.mean())).mean(); });
  row_loop<"distance", V, M>([](Real& y, auto a, auto b) { y = (a - b).abs().maxCoeff(); });
}

}  // namespace bench
