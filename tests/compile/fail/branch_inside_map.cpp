// error: write where(condition, a, b) for ?: or if
#include <tensor/tensor.hpp>

using namespace weft;

void mistake(const Tensor<float, 1>& a) {
  map([](auto x) { return x > 0 ? x : -x; }, a);
}
