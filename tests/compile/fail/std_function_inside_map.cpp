// error: write exp(x) for std::exp(x)
#include <tensor/tensor.hpp>

using namespace weft;

void mistake(const Tensor<float, 1>& a) {
  map([](auto x) { return std::exp(x); }, a);
}
