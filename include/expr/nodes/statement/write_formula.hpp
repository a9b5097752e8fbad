#pragma once

#include <expr/nodes/statement/frame.hpp>

namespace weft::inline WEFT_TARGET::detail {

/// A node that has a `formula`, and so can join the loop of its user.
template <class N>
concept Fusable = N::fusable;

/// Such a node whose formula is short enough for a loop of the statement's own.
template <class N>
concept CheapFormula = Fusable<N> &&
    (decltype(std::declval<N>().formula())::cost <= tuning::inline_cost);

/// The element of a node of rank 0. A node may `compute` it without storing it.
template <class N>
WEFT_INLINE ValueOf<N> value_of(const N& node, Frame& frame) {
  using T = ValueOf<N>;
  if constexpr (is_positions<N>) {
    return node.first;
  } else if constexpr (!requires { node.compute(frame); }) {
    return *lend(node, frame).data;
  } else if constexpr (Staged<N>) {
    if (const void* known = frame.find<N>(node.identity)) return *static_cast<const T*>(known);
    const T value = node.compute(frame);
    return *new (frame.add<N>(1, &node.identity)) T(value);
  } else {
    return node.compute(frame);
  }
}

/// The formula of `node` as an operand: its own if it is `Fused`, else a load of its values. Given
/// a frame, it computes an input of rank 0 now, and holds that as a constant.
template <bool Fused, class N>
WEFT_INLINE auto operand_formula(const N& node, auto&... frame) {
  if constexpr (Fused) {
    return node.formula(frame...);
  } else if constexpr (is_scalar<N>) {
    return Constant<ValueOf<N>>{node.value};
  } else if constexpr (N::rank == 0 && sizeof...(frame) > 0) {
    return Constant<ValueOf<N>>{value_of(node, frame...)};
  } else if constexpr (is_positions<N>) {
    return Position{};
  } else {
    return Load < ValueOf<N>, Summary<N> || N::rank == 0 > {};
  }
}

/// Calls `visit` for the nodes that `operand_formula` reads, in order.
template <bool Fused, class N, class Visit>
WEFT_INLINE void for_each_operand(const N& node, Visit& visit) {
  if constexpr (Fused) {
    node.for_each_input(visit);
  } else if constexpr (!is_scalar<N>) {
    visit(node);
  }
}

/// Lends each array that it is given, as the next operand of a loop. It passes over inputs of rank
/// 0, which `formula(frame)` holds as constants.
template <int R>
struct ArrayCollector : OperandCollector<R> {
  template <class N>
  WEFT_INLINE void operator()(const N& node) {
    if constexpr (N::rank > 0 || is_table<N>) OperandCollector<R>::operator()(node);
  }
};

/// Writes `out` with a leaf or a node that has a formula, broadcast. With `InLine`, arrays without
/// gaps count as vectors.
template <bool InLine = false, class T, int R, class N>
WEFT_INLINE void write_formula(const Memory<T, R>& out, const N& node, Frame& frame,
                               bool fits = true) {
  constexpr bool fused = !Leaf<N> && N::rank != 0;
  auto formula = operand_formula<fused>(node, frame);
  LoopOperand<R> operands[1 + decltype(formula)::inputs];
  operands[0].set(out);
  ArrayCollector<R> collect{{operands + 1, frame}};
  for_each_operand<fused>(node, collect);
  map_formula<T, OwnLoops{R == 1 || InLine, !fused || !needs_of<N>().room}>(formula, operands,
                                                                            fits);
}

}  // namespace weft::inline WEFT_TARGET::detail
