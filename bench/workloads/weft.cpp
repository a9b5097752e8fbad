#include <harness/weft.hpp>
#include <tensor/nn.hpp>

void bench::add_rows() {
  using Images = Tensor<Real, 4>;

  row<"triad", M, M, M, M>([](auto& y, auto& a, auto& b, auto& c) { y = 2 * a + b * c; });
  row<"activation", M, M, M>([](auto& y, auto& a, auto& b) { y = a / (1 + exp(-a)) + tanh(b); });
  row<"bias", M, M, V, M>([](auto& y, auto& a, auto& r, auto& column) { y = a * r + column; });
  row<"concat_rows", M, M, M>([](auto& y, auto& p, auto& q) { y = 2 * concat<0>(p, q) + 1; });
  row<"concat_channels", Images, Images, Images, Images>(
      [](auto& y, auto& p, auto& q, auto& r) { y = maximum(concat<1>(p, q, r), 0); });
  row<"concat_narrow", M, M, M>([](auto& y, auto& p, auto& q) { y = 2 * concat<1>(p, q); });
  row<"concat_sum", V, M, M>(
      [](auto& y, auto& p, auto& q) { y = sum(square(concat<1>(p, q)), 0); });
  row<"norm3", V, M>([](auto& y, auto& p) { y = sqrt(sum(square(p), 1)); });
  row<"dot", V, M, M>([](auto& y, auto& a, auto& b) { y(0) = sum(a * b); });
  row<"sum_axis0", V, M>([](auto& y, auto& a) { y = sum(a, 0); });
  row<"sum_axis1", V, M>([](auto& y, auto& a) { y = sum(a, 1); });
  row<"argmax", Indices, M>([](auto& y, auto& a) { y = argmax(a, 1); });
  row<"var_axis0", V, M>([](auto& y, auto& a) { y = var(a, 0); });
  row<"softmax", M, M>([](auto& y, auto& a) { y = softmax(a, -1); });
  row<"layernorm", M, M, V>([](auto& y, auto& a, auto& gain) { y = layer_norm(a, -1) * gain; });
  row<"cumsum", V, V>([](auto& y, auto& a) { y = cumsum(a, 0); });
  row<"transpose_add", M, M, M>([](auto& y, auto& t, auto& b) { y = transpose(t) + b; });
  row<"stencil", M, M>([](auto& y, auto& a) {
    const auto inner = range(1, -1);
    y = 0.2 * (a(inner, inner) + a(range(_, -2), inner) + a(range(2, _), inner) +
               a(inner, range(_, -2)) + a(inner, range(2, _)));
  });
  row<"pad", M, M>([](auto& y, auto& a) { y = 2 * pad(a, 2); });
  row<"pairwise", M, M, M>(
      [](auto& y, auto& p, auto& q) { y = sum(square(p(_, newaxis, _) - q(newaxis, _, _)), 2); });
}
