// error: use maximum(a, b) or minimum(a, b)
#include <tensor/tensor.hpp>

using namespace weft;

void mistake(Tensor<float, 1>& a) { a = max(a, 0.F); }
