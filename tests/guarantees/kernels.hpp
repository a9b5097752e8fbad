#pragma once

// The typed parts of a random tree, with their types erased, so that trees can vary at run time.

#include <tensor/tensor.hpp>

#include "interpreter.hpp"

namespace weft::test {

struct ElementKind {
  const char* name;
  const detail::ErasedElement* layout;
  /// Whether large values round, rather than wrap.
  bool rounds;
  plain::Int (*wrap)(plain::Int);
  /// Writes `value`, divided by `divisor` if the type rounds.
  void (*store)(std::byte* to, plain::Int value, int divisor);
  detail::Kernel blend, scalar_blend, add;
  /// Conversions from and to `Index`; complex numbers have none.
  detail::Kernel from_index, to_index;
  detail::IndexedKernel gather, scatter;
};

/// Places in `element_kinds()`.
enum Kind { uint8_kind, int16_kind, float_kind, index_kind, complex_kind, kind_count };
const ElementKind& element_kind(Kind kind);

struct ReducerKind {
  const char* name;
  plain::Fold::Kind meaning;
  Kind from, to;
  /// With two inputs, it folds their blend in one loop.
  int inputs;
  const detail::ErasedReducer& (*reducer)(Index count, detail::Scratch&);
  const detail::FoldKernels& (*kernels)(detail::Scratch&);
};
std::span<const ReducerKind> reducer_kinds();

struct ScanKind {
  const char* name;
  plain::Fold::Kind meaning;
  Kind type;
  detail::ScanKernels kernels;
};
std::span<const ScanKind> scan_kinds();

/// Gives the values of a plan of positions.
detail::Kernel positions_kernel();

}  // namespace weft::test
