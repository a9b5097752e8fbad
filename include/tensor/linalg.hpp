#pragma once

// Products, solvers and Eigen interop. Needs Eigen.

#include <tensor/interop/eigen.hpp>
#include <tensor/linalg/factorizations.hpp>
#include <tensor/linalg/small_solvers.hpp>
#include <tensor/linalg/solve.hpp>
#include <tensor/linalg/svd.hpp>
#include <tensor/products.hpp>
