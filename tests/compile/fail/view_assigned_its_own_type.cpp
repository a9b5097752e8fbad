// error: weft: a named view that is assigned a view of its own type could mean either
#include <tensor/tensor.hpp>

using namespace weft;

void mistake(View<int, 1>& v, const View<int, 1>& w) { v = w; }
