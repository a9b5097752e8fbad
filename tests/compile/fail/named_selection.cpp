// error: weft: a named selection or roll is read-only
#include <tensor/tensor.hpp>

using namespace weft;

void mistake(Tensor<int, 1>& table, const Tensor<int, 1>& indices) {
  auto x = table(indices);
  x += 1;
}
