// error: weft: a View is memory, and a formula has none; pass eval(...)
#include <tensor/tensor.hpp>

using namespace weft;

void takes(View<const float, 1> x);

void mistake(const Tensor<float, 1>& a) { takes(a * 2); }
