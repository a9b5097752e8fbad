#include <tensor/tensor.hpp>

using namespace weft;

void look_here() {}

int main() {
  const Tensor<float, 2> matrix = {{1, 2, 3}, {4, 5, 6}};
  const auto column = matrix(range(_, _, -1), 1);
  const auto lazy = matrix + matrix;
  const Tensor<std::uint8_t, 1> bytes = {65, 255};
  const Tensor<bool, 1> flags = {true, false};
  const Tensor<double, 0> scalar = 2.5;
  const Tensor<int, 2> nothing;
  const auto large = zeros<float>({10000, 10000});
  const Tensor<half, 1> halves = {std::bit_cast<half>(std::uint16_t{0x3e00})};
  [[maybe_unused]] const auto& reference = bytes;
  [[maybe_unused]] const auto shape = matrix.shape();
  [[maybe_unused]] const Fixed<int, 2, 2> square = {{1, 2}, {3, 4}};
  look_here();
}
