// Varied formulas, as a user writes them. The compiler must have nothing to say about them.
#include <tensor/algorithm.hpp>
#include <tensor/tensor.hpp>

using namespace weft;

int main(int count, char** /*arguments*/) {
  const Index n = 6 + count;
  const Tensor<float, 2> a = Random(1).uniform<float>({n, n}, 1, 2);
  const Tensor<double, 1> columns = sum(cast<double>(a), 0);
  const Tensor<std::uint8_t, 2> bytes = cast<std::uint8_t>(a * 100);
  const Tensor<half, 2> halves = cast<half>(floor(sqrt(a)) + round(a / 8) + trunc(a / 4));
  const Tensor<std::complex<float>, 2> turned = a * std::complex<float>(0, 1);
  const Tensor<float, 2> soft = exp(a) / sum(exp(a), 1, keepdims);
  const Tensor<float, 2> joined = concat<0>(where(a > 1.5, a, 0), transpose(a));
  const bool right = std::abs(sum(a).item() - sum(columns).item()) < 1e-3 &&
                     max(bytes).item() < 200 && all(halves == 1).item() &&
                     turned(0, 0).imag() == a(0, 0) && allclose(cumsum(soft, 1)(_, -1), 1) &&
                     joined(n, 1) == a(1, 0) && histogram(a, 1).counts(0) == n * n;
  return right ? 0 : 1;
}
