#pragma once

#include <tensor/dispatch.hpp>
#include <tensor/tensor.hpp>

/// The work that is worth building for each instruction set.
struct Kernels {
  /// Sets `y` to `x / (1 + exp(-x))`.
  void (*swish)(weft::Tensor<float, 1>& y, const weft::Tensor<float, 1>& x);
  int vector_bits;
};
