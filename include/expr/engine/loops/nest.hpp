#pragma once

#include <expr/core/strided.hpp>

namespace weft::inline WEFT_TARGET::detail {

/// Nested loops that walk several operands in step. It edits the operands that it is given.
struct Nest {
  int rank;
  Dims extent;
  std::span<Strided> operands;

  Nest(const Box& box, std::span<Strided> walked)
      : rank(box.rank), extent(box.extent), operands(walked) {}

  Box box() const {
    Box all;
    all.rank = rank;
    all.extent = extent;
    return all;
  }

  bool has_positions() const {
    bool found = false;
    for (const Strided& operand : operands) found |= operand.element->size == 0;
    return found;
  }

  /// The longest of the first `count` loops.
  int longest_axis(int count) const {
    int longest = 0;
    for (const int axis : Below(count)) {
      if (extent[axis] > extent[longest]) longest = axis;
    }
    return longest;
  }

  void swap_axes(int a, int b) {
    std::swap(extent[a], extent[b]);
    for (Strided& operand : operands) std::swap(operand.stride[a], operand.stride[b]);
  }

  /// Moves one loop, keeping the order of the others.
  [[gnu::noinline]] void move_axis(int from, int to) {
    for (; from < to; ++from) swap_axes(from, from + 1);
    for (; from > to; --from) swap_axes(from, from - 1);
  }

  /// Adds a loop of one turn.
  void insert_axis(int at) {
    if (rank < 0) __builtin_unreachable();  // Or GCC warns of an index below the array.
    extent[rank] = 1;
    for (Strided& operand : operands) operand.stride[rank] = 0;
    move_axis(rank++, at);
  }

  /// Orders the loops so that the smallest of `strides` is innermost.
  [[gnu::noinline]] void sort_by(Dims strides) {
    for (int axis = 1; axis < rank; ++axis) {
      for (int at = axis; at > 0 && magnitude(strides[at - 1]) < magnitude(strides[at]); --at) {
        std::swap(strides[at - 1], strides[at]);
        swap_axes(at - 1, at);
      }
    }
  }

  /// Drops loops of one turn, and joins neighbours that every operand walks as one.
  [[gnu::noinline]] void merge_axes() {
    int kept = 0;
    for (const int axis : Below(rank)) {
      if (extent[axis] == 1) continue;
      bool joins = kept > 0;
      for (const Strided& operand : operands) {
        joins = joins && operand.stride[kept - 1] == operand.stride[axis] * extent[axis];
      }
      const int target = joins ? kept - 1 : kept++;
      extent[target] = joins ? extent[target] * extent[axis] : extent[axis];
      for (Strided& operand : operands) operand.stride[target] = operand.stride[axis];
    }
    rank = kept;
  }

  /// The fewest loops that write the first operand in memory order, but at least `least`.
  void simplify(int least) {
    merge_axes();
    if (rank > 1) {
      sort_by(operands[0].stride);
      merge_axes();
    }
    while (rank < least) insert_axis(0);
  }

  /// Runs the first `outer` loops: moves the operands to each index in turn and calls `body`.
  /// Leaves them where they were.
  template <class Body>
  void walk(int outer, const Body& body) const {
    Dims index;
    for (const int axis : Below(outer)) index[axis] = 0;
    for (int axis = 0; axis >= 0;) {
      body();
      for (axis = outer - 1; axis >= 0; --axis) {
        const bool wraps = ++index[axis] == extent[axis];
        const Index steps = wraps ? 1 - extent[axis] : 1;
        for (Strided& operand : operands) operand.data += steps * operand.stride[axis];
        if (!wraps) break;
        index[axis] = 0;
      }
    }
  }
};

}  // namespace weft::inline WEFT_TARGET::detail
