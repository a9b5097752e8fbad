#pragma once

// Matrix products, `einsum` and convolution. Needs no Eigen.

#include <tensor/linalg/conv.hpp>
#include <tensor/linalg/einsum.hpp>
#include <tensor/linalg/products.hpp>
#include <tensor/linalg/small_products.hpp>
#include <tensor/tensor.hpp>
