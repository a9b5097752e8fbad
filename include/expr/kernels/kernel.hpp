#pragma once

#include <expr/core/index.hpp>

namespace weft::inline WEFT_TARGET::detail {

/// An operand as a kernel sees it, with strides in bytes. `column` is the element's size, or 0 for
/// an input that is constant along the row.
struct Stream {
  std::byte* data;
  Index group, row, column;
};

struct Loops {
  Index groups, rows, columns;
  /// Stores may bypass the cache. The rows of the output are long, and their elements aligned.
  bool streamed = false;
  /// Null, or `tuning::most_prefetched` operands to prefetch this many bytes `ahead`. A short
  /// formula takes only the first.
  const Stream* prefetched = nullptr;
  Index ahead = 0;
};

/// The only code that is compiled for each formula: up to three loops over contiguous rows.
struct Kernel {
  enum Kind {
    elementwise,  ///< Rows and columns.
    along,        ///< Rows and columns; folds each row into one state.
    across,       ///< Groups, rows and columns; folds each group's rows into one row of states.
  };

  void (*run)(const void* context, const Stream* operands, const Loops& loops);
  const void* context;
  Kind kind;
  /// A kernel of one lane takes any column stride.
  int lanes;
  /// This many operands, the first, are written.
  int outputs = 1;
  /// Whether a batch takes about as long to compute as to move.
  bool cheap = false;
};

}  // namespace weft::inline WEFT_TARGET::detail
