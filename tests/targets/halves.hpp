#pragma once

#include <tensor/tensor.hpp>

#include <iosfwd>

/// What one half of the mixed program offers the other.
struct Half {
  int register_bytes;
  weft::Tensor<float, 2> (*make)(const weft::Shape<2>& shape);
  weft::View<float, 1> (*last_column)(weft::Tensor<float, 2> matrix);
  weft::half (*total)(weft::View<const float, 1> values);
  void (*add_to)(weft::Tensor<float, 2>& matrix, const weft::Tensor<float, 2>& other);
  void (*show_all)(std::ostream& out);
  /// Uses the other half's functions, and returns what went wrong or null.
  const char* (*check)(const Half& other);
};

extern const Half plain, wide;
