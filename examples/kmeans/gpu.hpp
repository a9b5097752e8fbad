#pragma once

#include <tensor/tensor.hpp>

#include <functional>

/// Gives the nearest centroid of each of some rows.
using Search = std::function<weft::Tensor<weft::Index, 1>(const weft::Tensor<float, 2>& centroids)>;

/// Uploads the rows once, and searches on the GPU.
Search search_on_gpu(const weft::View<const float, 2>& rows);
