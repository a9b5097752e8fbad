#pragma once

#include <expr/direct/operand.hpp>
#include <expr/kernels/states.hpp>

namespace weft::inline WEFT_TARGET::detail {

/// The inputs of a formula as one line each, if a single loop can walk them. It serves as the
/// cursor of a loop that is compiled into its statement, where most of these numbers are constants.
template <int Count>
struct InlineLines {
  std::array<std::byte*, Count> at;
  std::array<Index, Count> column;
  /// Whether they are lines; whether a batch of each is one load; whether some have far strides.
  bool exist = true, are_contiguous = true, are_far = false;

  /// The inputs are the operands after the first. Any further lines are never read.
  template <int R, std::size_t Given, int... I>
  WEFT_INLINE InlineLines(const LoopOperand<R> (&operands)[Given], const Shape<R>& shape,
                          Ints<I...> /*inputs*/) {
    at.fill(nullptr);
    column.fill(0);
    (add(I, operands[1 + I], shape), ...);
  }

  /// The stride of an operand as a line, and whether it is one.
  template <int R>
  WEFT_INLINE static Index stride_of(const LoopOperand<R>& operand, const Shape<R>& shape,
                                     bool& is_line) {
    if constexpr (R == 0) {
      return 0;
    } else {
      const Index stride = operand.stride[R - 1];
      Index expected = stride;
      for_each_axis(R - 1, [&](int outward) WEFT_INLINE_LAMBDA {
        expected *= shape[R - 1 - outward];
        is_line = is_line && operand.stride[R - 2 - outward] == expected;
      });
      is_line = is_line && (operand.shape == shape || stride == 0);
      return stride;
    }
  }

  WEFT_INLINE bool repeats(int input) const { return may_repeat_[input] && column[input] == 0; }

  /// Whether an input lies backwards in memory, as after `flip`.
  WEFT_INLINE bool reverses(int input) const { return column[input] < 0; }

  WEFT_INLINE void advance(Index count) {
    for_each_axis(Count, [&](int i) WEFT_INLINE_LAMBDA { at[i] += count * column[i]; });
  }

 private:
  template <int R>
  WEFT_INLINE void add(int i, const LoopOperand<R>& operand, const Shape<R>& shape) {
    const Index size = operand.element->size, stride = stride_of(operand, shape, exist);
    at[i] = operand.data;
    column[i] = stride;

    may_repeat_[i] = operand.may_repeat;
    are_contiguous = are_contiguous && (magnitude(stride) == size || size == 0 || repeats(i));
    are_far = are_far || magnitude(stride) >= tuning::far_stride || operand.is_table;
  }

  std::array<bool, Count> may_repeat_{};
};

}  // namespace weft::inline WEFT_TARGET::detail
