// The rows of driver/rows.py.
#include <harness/weft.hpp>
#include <tensor/nn.hpp>

void bench::add_rows() {
  row<"softmax", M, M>([](auto& y, auto& a) { y = softmax(a); });
  row<"log_softmax", M, M>([](auto& y, auto& a) { y = log_softmax(a); });
  row<"logsumexp", V, M>([](auto& y, auto& a) { y = logsumexp(a, 1); });
  row<"layer_norm", M, M>([](auto& y, auto& a) { y = layer_norm(a); });
  row<"standardise", M, M>(
      [](auto& y, auto& a) { y = (a - mean(a, 1, keepdims)) / stddev(a, 1, keepdims); });
  row<"shares", M, M>([](auto& y, auto& a) { y = a * (1 / sum(abs(a), 1)(_, newaxis)); });
  row<"softmax_gradient", M, M, M>(
      [](auto& y, auto& p, auto& g) { y = p * (g - sum(p * g, 1, keepdims)); });
  row<"covariance", V, M, M>([](auto& y, auto& a, auto& b) {
    y = mean((a - mean(a, 1, keepdims)) * (b - mean(b, 1, keepdims)), 1);
  });
  row<"distance", V, M, M>([](auto& y, auto& a, auto& b) { y = max(abs(a - b), 1); });
}
