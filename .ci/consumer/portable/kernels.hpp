#pragma once

#include <tensor/dispatch.hpp>
#include <tensor/tensor.hpp>

struct Kernels {
  double (*largest_square)(weft::View<const double, 2> a, double least);
};
