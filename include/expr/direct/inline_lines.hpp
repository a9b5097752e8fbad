#pragma once

#include <expr/direct/operand.hpp>
#include <expr/kernels/states.hpp>

namespace weft::inline WEFT_TARGET::detail {

/// The inputs of a formula as one line each. It serves as the cursor of a loop that is compiled
/// into its statement, where most of these numbers are constants.
template <int Count>
struct InlineLines {
  InlineArray<std::byte*, Count> at{};
  InlineArray<Index, Count> column{};
  /// Whether a single loop can walk them; whether a batch of each is one load; whether some have
  /// far strides.
  bool exist = true, are_contiguous = true, are_far = false;

  /// The inputs are the operands after the first. Any further lines are never read.
  template <int... I>
  WEFT_INLINE InlineLines([[maybe_unused]] const LoopOperand<1>* operands,
                          [[maybe_unused]] Index length, Ints<I...> /*inputs*/) {
    (add(I, operands[1 + I], length), ...);
  }

  /// Lines that are known to go forward, from an element of some rows on.
  WEFT_INLINE InlineLines(const Stream* streams, Index row, Index first, bool may_repeat = false) {
    for_each_axis<Count>([&](int i) WEFT_INLINE_LAMBDA {
      at[i] = streams[i].data + row * streams[i].row + first * streams[i].column;
      column[i] = streams[i].column;
      may_repeat_[i] = may_repeat;
      if (reverses(i)) __builtin_unreachable();
    });
  }

  /// A copy that is made number by number, which leaves this one in registers.
  WEFT_INLINE InlineLines copy() const { return InlineLines(*this, IntsBelow<Count>()); }

  /// Such a copy that starts at element `first`.
  WEFT_INLINE InlineLines from(Index first) const {
    InlineLines rest = copy();
    rest.advance(first);
    return rest;
  }

  WEFT_INLINE bool repeats(int input) const { return may_repeat_[input] && column[input] == 0; }

  /// Whether an input lies backwards in memory, as after `flip`.
  WEFT_INLINE bool reverses(int input) const { return column[input] < 0; }

  WEFT_INLINE bool any_reverses() const {
    bool any = false;
    for_each_axis<Count>([&](int i) WEFT_INLINE_LAMBDA { any |= reverses(i); });
    return any;
  }

  WEFT_INLINE void advance(Index count) {
    for_each_axis<Count>([&](int i) WEFT_INLINE_LAMBDA { at[i] += count * column[i]; });
  }

  WEFT_INLINE void advance(const std::array<Index, Count>& bytes) {
    for_each_axis<Count>([&](int i) WEFT_INLINE_LAMBDA { at[i] += bytes[i]; });
  }

 private:
  template <int... I>
  WEFT_INLINE InlineLines(const InlineLines& other, Ints<I...> /*inputs*/)
      : at{{other.at[I]...}},
        column{{other.column[I]...}},
        exist(other.exist),
        are_contiguous(other.are_contiguous),
        are_far(other.are_far),
        may_repeat_{{other.may_repeat_[I]...}} {}

  WEFT_INLINE void add(int i, const LoopOperand<1>& line, Index length) {
    const Index size = line.element->size, stride = line.stride[0];
    at[i] = line.data;
    column[i] = stride;
    may_repeat_[i] = line.may_repeat;
    exist = exist && (line.shape[0] == length || stride == 0);
    are_contiguous = are_contiguous && (magnitude(stride) == size || size == 0 || repeats(i));
    are_far = are_far || magnitude(stride) >= tuning::far_stride || line.is_table;
  }

  InlineArray<bool, Count> may_repeat_{};
};

/// Makes a line of all of each operand from number `First` on; false unless each has this shape and
/// no gaps.
template <int First, int R, int Count>
WEFT_INLINE bool set_dense_lines(LoopOperand<1> (&lines)[Count], const LoopOperand<R>* operands,
                                 const Shape<R>& shape) {
  bool are_dense = true;
  for_each_axis<Count - First>([&](int i) WEFT_INLINE_LAMBDA {
    are_dense &= lines[First + i].set_dense(operands[First + i], shape);
  });
  return are_dense;
}

/// All of each operand after the first, as one line. Above rank 1 they `exist` only if each has
/// this shape and no gaps.
template <int Lines, int R, int... I>
WEFT_INLINE InlineLines<Lines> as_lines(const LoopOperand<R>* operands, const Shape<R>& shape,
                                        Ints<I...> inputs) {
  if constexpr (R == 1) {
    return {operands, shape[0], inputs};
  } else {
    LoopOperand<1> lines[1 + sizeof...(I)];
    const bool are_dense = set_dense_lines<1>(lines, operands, shape);
    InlineLines<Lines> in(lines, product(shape), inputs);
    in.exist = are_dense;
    return in;
  }
}

/// The first row of the operands after the first, as two loops walk them.
template <int Lines, int R, int Count>
WEFT_INLINE InlineLines<Lines> first_row(const TwoLoops<R, Count>& two, bool may_repeat = true) {
  LoopOperand<1> lines[Count];
  for_each_axis<Count>([&](int i) WEFT_INLINE_LAMBDA {
    lines[i].set_line_of(two.operands[i], two.loops.columns, two.streams[i].column);
    lines[i].may_repeat = may_repeat;
  });
  return {lines, two.loops.columns, IntsBelow<Count - 1>()};
}

}  // namespace weft::inline WEFT_TARGET::detail
