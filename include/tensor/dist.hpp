#pragma once

// Distributed arrays, graphs, cages, sinks, and the CAL on threads.
#include <tensor/dist/cal/threads.hpp>
#include <tensor/dist/edges/sinks.hpp>
#include <tensor/dist/functions/counting.hpp>
#include <tensor/dist/functions/npy.hpp>
#include <tensor/dist/functions/quantile.hpp>
#include <tensor/dist/functions/row_aggregates.hpp>
#include <tensor/dist/functions/together.hpp>
#include <tensor/dist/graph/patterns.hpp>
#include <tensor/dist/move/sinks.hpp>
#include <tensor/dist/reduce/row_aggregates.hpp>
#include <tensor/dist/reduce/sinks.hpp>
#include <tensor/tensor.hpp>
