#include "kernels.hpp"

int main() {
  const weft::Tensor<double, 2> a = {{1, -3}, {2, 0}};
  return weft::dispatch<Kernels>().largest_square(a, std::max(1.0, 2.0)) == 9 ? 0 : 1;
}
