#pragma once

// The same formulas on an NVIDIA GPU. It needs nvcc; see docs/gpu.md.

#include <tensor/gpu/factories.hpp>
#include <tensor/gpu/together.hpp>
#include <tensor/tensor.hpp>
