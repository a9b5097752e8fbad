#pragma once

#include <tensor/tensor.hpp>

#include <functional>

/// Some rows that stay on a GPU, with their labels.
struct GpuRows {
  /// Labels each row with its nearest centroid. Gives a row for each centroid: the sums of its
  /// rows, in units of `unit`, and then their number. Integers add up to the same in any order.
  std::function<weft::Tensor<std::int64_t, 2>(const weft::Tensor<float, 2>& centroids, double unit)>
      step;
  /// Downloads the labels of the last step.
  std::function<weft::Tensor<weft::Index, 1>()> labels;
};

GpuRows upload(const weft::View<const float, 2>& rows);
