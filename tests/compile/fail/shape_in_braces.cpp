// error: for a shape, use zeros<T>({...}) or empty<T>({...})
#include <tensor/tensor.hpp>

using namespace weft;

Tensor<float, 2> w({288, 768});
