#pragma once

// Activations, softmax, norms, pooling and patches.

#include <tensor/nn/activations.hpp>
#include <tensor/nn/embedding.hpp>
#include <tensor/nn/images.hpp>
#include <tensor/nn/normalization.hpp>
#include <tensor/nn/patches.hpp>
#include <tensor/nn/pooling.hpp>
#include <tensor/tensor.hpp>
