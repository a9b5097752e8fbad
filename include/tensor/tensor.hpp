#pragma once

// Tensors, views and the whole lazy language.

// These hold errors that users meet, which show a shorter chain of includes if they come first.
// clang-format off
#include <expr/simd/batch.hpp>
#include <expr/ops/functor.hpp>
#include <expr/nodes/fixed/elementwise.hpp>
// clang-format on

#include <expr/functions/aggregates.hpp>
#include <expr/functions/axes.hpp>
#include <expr/functions/diagonals.hpp>
#include <expr/functions/diff.hpp>
#include <expr/functions/elementwise/arithmetic.hpp>
#include <expr/functions/elementwise/closeness.hpp>
#include <expr/functions/elementwise/comparison.hpp>
#include <expr/functions/elementwise/logic.hpp>
#include <expr/functions/elementwise/maths.hpp>
#include <expr/functions/elementwise/parts.hpp>
#include <expr/functions/indexing.hpp>
#include <expr/functions/random.hpp>
#include <expr/functions/ranges.hpp>
#include <expr/functions/reductions.hpp>
#include <expr/functions/repetition.hpp>
#include <expr/functions/reshape.hpp>
#include <expr/functions/scans.hpp>
#include <expr/functions/split.hpp>
#include <expr/functions/types.hpp>
#include <expr/functions/windows.hpp>
#include <expr/nodes/cache.hpp>
#include <expr/nodes/concat.hpp>
#include <expr/nodes/pad.hpp>
#include <tensor/io/explain.hpp>
#include <tensor/io/print.hpp>
#include <tensor/storage/engine.hpp>
#include <tensor/storage/factories.hpp>
#include <tensor/storage/fixed.hpp>
#include <tensor/storage/joint_reduce.hpp>
#include <tensor/storage/nonzero.hpp>
#include <tensor/storage/tensor.hpp>
#include <tensor/storage/together.hpp>
#include <tensor/storage/view.hpp>
