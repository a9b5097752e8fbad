// Large formulas from machine learning, as in driver/programs_formulas.py.
#include <harness/weft.hpp>
#include <tensor/algorithm.hpp>
#include <tensor/nn.hpp>

namespace bench {
namespace {

using Floats = Tensor<float, 1>;
using Batch = Tensor<float, 2>;

constexpr auto pagerank = [](auto& rank, auto& sources, auto& targets, auto& degree) {
  rank = 1;
  for (int step = 0; step < 10; ++step) {
    rank = 0.15 + 0.85 * bincount(targets, (rank / degree)(sources), rank.size());
  }
};

constexpr auto gaussian_mixture = [](auto& centre, auto& samples, auto& start) {
  centre = start;
  auto weight = ones_like(start);
  auto variance = ones_like(start);
  const auto x = samples(_, newaxis);
  for (int step = 0; step < 5; ++step) {
    const auto height = eval(log(weight / sqrt(variance)));
    const auto share = eval(softmax(height - 0.5 * square(x - centre) / variance, 1));
    weight = sum(share, 0);
    centre = sum(share * x, 0) / weight;
    variance = sum(share * square(x - centre), 0) / weight;
  }
};

constexpr auto adam = [](auto& w, auto& start, auto& target) {
  w = start;
  auto average = zeros_like(start);
  auto power = zeros_like(start);
  for (int step = 0; step < 10; ++step) {
    const auto gradient = w - target;
    average = 0.9 * average + 0.1 * gradient;
    power = 0.999 * power + 0.001 * square(gradient);
    w -= 0.01 * average / (sqrt(power) + 1e-8);
  }
};

constexpr auto loss_gradient = [](auto& y, auto& logits, auto& bias, auto& labels, auto& weight) {
  y = (softmax(1.5 * logits + bias, 1) - one_hot(labels, bias.size())) * weight(_, newaxis);
};

}  // namespace

void add_rows() {
  row<"pagerank", V, Indices, Indices, V>(pagerank);
  row<"gaussian_mixture", V, V, V>(gaussian_mixture);
  row<"adam", Floats, Floats, Floats>(adam);
  row<"loss_gradient", Batch, Batch, Floats, Indices, Floats>(loss_gradient);
}

}  // namespace bench
