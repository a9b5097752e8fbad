// error: weft: a named slice of a Fixed is a copy, and read-only
#include <tensor/tensor.hpp>

using namespace weft;

void f(Fixed<double, 3, 3> m) {
  auto row = m(0);
  row = m(1);
}
