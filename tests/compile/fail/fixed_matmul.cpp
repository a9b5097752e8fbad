// error: weft: matmul needs as many columns on the left as rows on the right
#include <tensor/products.hpp>

using namespace weft;

void f(Fixed<double, 2, 3> m) { matmul(m, m); }
