#pragma once

#include <expr/nodes/statement/frame.hpp>

// A cheap statement on vectors is compiled into its caller, loops and all. Its nodes then stay in
// registers, where the checks meet constants and mostly vanish.

namespace weft::inline WEFT_TARGET::detail {

/// The element of a node of rank 0. A node may `compute` it without storing it.
template <class N>
WEFT_INLINE ValueOf<N> value_of(const N& node, Frame& frame) {
  using T = ValueOf<N>;
  if constexpr (is_positions<N>) {
    return node.first;
  } else if constexpr (!requires { node.compute(frame); }) {
    return *lend(node, {}, frame).data;
  } else if constexpr (Staged<N>) {
    if (const void* known = frame.find<0>(node.identity)) return *static_cast<const T*>(known);
    const T value = node.compute(frame);
    return *new (frame.add<T, 0>(1, &node.identity)) T(value);
  } else {
    return node.compute(frame);
  }
}

/// Lends each vector that it is given, as the next line of a loop. It passes over inputs of rank 0,
/// which `formula(frame)` holds as constants.
struct LineCollector {
  LoopOperand<1>* next;
  Frame& frame;

  template <class N>
  WEFT_INLINE void operator()(const N& node) {
    if constexpr (is_table<N>) {
      next->set_line(node.data, erased<ValueOf<N>>, 1, 0, false);
      next++->set_table(node.extent, node.stride * Index{sizeof(ValueOf<N>)});
    } else if constexpr (N::rank == 0) {
    } else if constexpr (is_positions<N>) {
      next++->set_line(position_address(node.first), erased_position, node.shape[0],
                       node.strides[0], true);
    } else if constexpr (is_memory<N>) {
      next++->set_line(node);
    } else {
      next++->set_line(lend(node, {}, frame), Leaf<N> || !LendsItself<N>);
    }
  }
};

/// Writes a vector with a leaf or a node that has a formula, of rank 0 or 1, broadcast.
template <class T, class N>
WEFT_INLINE void write_line(const Memory<T, 1>& out, const N& node, Frame& frame) {
  if constexpr (N::rank == 0) {
    Constant<T> constant{value_of(node, frame)};
    LoopOperand<1> line;
    line.set_line(out);
    if (map_line<T>(constant, &line, Ints<>())) return;
    const T value = constant.value;
    copy_directly(Memory<T, 1>(out.shape, out.strides, out.data),
                  Memory<const T, 0>({}, {}, &value), {}, true);
  } else if constexpr (Leaf<N>) {
    LoopOperand<1> lines[2];
    lines[0].set_line(out);
    LineCollector{lines + 1, frame}(node);
    if (map_line<T>(Load<T>(), lines, Ints<0>())) return;
    map_operands<1, 2>(nullptr, 0, LineCopies<2>(lines).operands);
  } else {
    auto formula = node.formula(frame);
    constexpr int inputs = decltype(formula)::inputs;
    LoopOperand<1> lines[1 + inputs];
    lines[0].set_line(out);
    LineCollector collect{lines + 1, frame};
    node.for_each_input(collect);
    if constexpr (decltype(formula)::cost <= tuning::inline_cost) {
      if (map_line<T>(formula, lines, IntsBelow<inputs>())) return;
    }
    map_by_kernel<T>(formula, LineCopies<1 + inputs>(lines).operands);
  }
}

}  // namespace weft::inline WEFT_TARGET::detail
