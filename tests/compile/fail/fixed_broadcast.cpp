// error: weft: these fixed extents cannot be broadcast together
#include <tensor/tensor.hpp>

using namespace weft;

void f(Fixed<double, 3> u, Fixed<double, 4> v) { u + v; }
