#pragma once

#include <expr/direct/map_line.hpp>
#include <expr/kernels/stepper.hpp>

namespace weft::inline WEFT_TARGET::detail {

/// Writes the first operand with the fold of each row of a formula of `T`, if the rows are few,
/// short and contiguous; false otherwise. Each square of values is transposed in registers, so that
/// a lane folds a row. All are read before any result is written, so they may overlap.
template <class T, class Op, class Formula, int... I>
bool fold_few_rows(const Op& op, const Formula& formula, const Shape<2>& shape,
                   const LoopOperand<2>* operands, Ints<I...> inputs) {
  using Traits = ReducerTraits<Op, T>;
  using Result = typename Traits::Result;
  using Stored = typename Traits::Stored;
  constexpr int lanes =
      simd::register_bytes / largest(8, Formula::width, width_of<Op>, state_width<Stored>);
  const Index rows = shape[0], count = shape[1];
  if (rows > tuning::few_short_rows || count > tuning::short_row) return false;
  LoopOperand<1> lines[1 + sizeof...(I)];
  (lines[1 + I].set_row(operands[1 + I]), ...);
  InlineLines<Formula::inputs> in(lines, count, inputs);
  if (count == 0 || !in.exist || !in.are_contiguous || in.any_reverses()) return false;

  const ReducerLanes<Op, Stored, lanes, true> steps{Callable<Op>(op)};
  const Index down[] = {operands[1 + I].step(0)...};
  alignas(cache_line) std::byte results[tuning::few_short_rows * sizeof(Result)];
  for (Index first = 0; first < rows; first += lanes) {
    typename decltype(steps)::State state{};
    for (Index left = 0; left < count; left += lanes) {
      const Index width = std::min<Index>(lanes, count - left);
      const Part part{left, {width}};
      simd::Vector<T, lanes> square[lanes];
      InlineLines below = in.copy();
#pragma GCC unroll 8
      for (int row = 0; row < lanes; ++row) {
        // Spare lanes repeat the last row.
        square[row] = row > 0 && first + row >= rows
                          ? square[row - 1]
                          : values_of<lanes>(formula, below, part).items[0].lanes;
        ((below.at[I] += down[I]), ...);
      }
      simd::transpose(square);
      const auto column = [&](Index i) { return simd::Batch<T, lanes>(square[i]); };
      Index i = 0;
      if (left == 0) state = steps.start(steps.indices(0), column(i++));
#pragma GCC unroll 1
      for (; i < width; ++i) state = steps.step(state, steps.indices(left + i), column(i));
    }
    simd::store(results + first * sizeof(Result),
                as_batch<Result, lanes>(steps.reducing().finish(state, count)));
    ((in.at[I] += lanes * down[I]), ...);
  }
  copy_line<Result>(operands[0].data, operands[0].stride[0], results, rows);
  return true;
}

}  // namespace weft::inline WEFT_TARGET::detail
