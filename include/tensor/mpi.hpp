#pragma once

// The CAL on MPI, and all that runs over it.
#include <tensor/dist.hpp>
#include <tensor/dist/cal/mpi.hpp>
