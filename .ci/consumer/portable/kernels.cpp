#include "kernels.hpp"

double largest_square(weft::View<const double, 2> a, double least) {
  return std::max(max(a * a).item(), least);
}

WEFT_KERNELS(Kernels, largest_square);
