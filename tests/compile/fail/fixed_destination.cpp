// error: weft: these fixed extents do not fit the destination's
#include <tensor/tensor.hpp>

using namespace weft;

void f(Fixed<double, 3> u, Fixed<double, 4> v) { u = v; }
