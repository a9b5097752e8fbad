#pragma once

#include <tensor/dispatch.hpp>
#include <tensor/tensor.hpp>

using Vector = weft::Tensor<float, 1>;
using Matrix = weft::Tensor<float, 2>;
using Bytes = weft::Tensor<std::uint8_t, 2>;

struct Kernels {
  void (*axpy)(Vector& y, const Vector& a, const Vector& b);
  void (*swish)(Vector& y, const Vector& x);
  void (*distance)(Vector& y, const Vector& a, const Vector& b);
  void (*centred)(Matrix& y, const Matrix& x);
  void (*channel)(Bytes& y, const Bytes& pixels);
};
