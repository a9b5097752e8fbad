#pragma once

#include <expr/engine/threads.hpp>
#include <expr/nodes/map.hpp>
#include <expr/plans/direct.hpp>

namespace weft::detail {

/// Runs a short formula whose operands are all laid out like the dense destination. The kernel is
/// inlined, and as its strides are then constants, little is left of it but its loop.
template <class T, int R, Fusable Source>
[[gnu::flatten]] bool assign_tiny(const Memory<T, R>& destination, const Source& source) {
  using Formula = decltype(source.formula());
  if constexpr (Formula::cost > 3) {
    return false;
  } else {
    const Index size = product(destination.shape);
    Stream streams[1 + Formula::inputs] = {{bytes_at(destination.data), 0, 0, sizeof(T)}};
    Stream* next = streams + 1;
    bool alike = size <= 256 && destination.is_dense();
    auto add = [&]<class U, int Own>(const Memory<U, Own>& input) {
      *next = {bytes_at(input.data), 0, 0, sizeof(U)};
      if constexpr (Own == R && sizeof(U) == sizeof(T)) {
        const Index gap = magnitude(reinterpret_cast<Index>(input.data) -
                                    reinterpret_cast<Index>(destination.data));
        alike = alike && input.shape == destination.shape && input.strides == destination.strides &&
                (gap == 0 || gap >= size * Index{sizeof(T)});
      } else {
        alike = false;
      }
      ++next;
    };
    source.for_each_input(add);
    if (!alike) return false;
    const Formula formula = source.formula();
    map_rows<T, Formula, 1>(&formula, streams, {1, 1, size, false});
    return true;
  }
}

/// Runs the kernel of a map over memory without making plans; false if that would not do.
template <class T, int R, Fusable Source>
[[gnu::noinline]] bool assign_rows(const Memory<T, R>& destination, const Source& source) {
  using Formula = decltype(source.formula());
  Stream streams[1 + Formula::inputs];
  DirectOperands<R> operands(destination.shape, R - 1, streams);
  operands(destination);
  source.for_each_input(operands);
  const Formula formula = source.formula();
  return map_directly(map_kernel<T>(formula), Formula::cost, streams, operands);
}

/// A node may overload this to write a small result without plans; false if it would not do.
template <class T, int R, Fusable Source>
requires Source::reads_only_memory bool assign_directly(const Memory<T, R>& destination,
                                                        const Source& source) {
  return assign_tiny(destination, source) || assign_rows(destination, source);
}

}  // namespace weft::detail
