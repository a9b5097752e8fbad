#pragma once

#include <expr/direct/map_line.hpp>
#include <expr/kernels/stepper.hpp>

namespace weft::inline WEFT_TARGET::detail {

/// Writes the first operand with the folds of a formula of `T` along one axis of a small matrix, if
/// its rows are contiguous; false otherwise. Each lane folds one line, so for rows each square of
/// values is transposed in registers. All are read before any result is written, so they may
/// overlap.
template <class T, class Op, class Formula, int... I>
bool fold_small_matrix(const Op& op, const Formula& formula, const Shape<2>& shape, int axis,
                       const LoopOperand<2>* operands, Ints<I...> inputs) {
  using Traits = ReducerTraits<Op, T>;
  using Result = typename Traits::Result;
  using Stored = typename Traits::Stored;
  constexpr int lanes =
      simd::register_bytes / largest(8, Formula::width, width_of<Op>, state_width<Stored>);
  const Index count = shape[axis], folds = shape[1 - axis];
  if (folds > tuning::few_short_folds || count > tuning::short_row || count == 0) return false;
  LoopOperand<1> lines[1 + sizeof...(I)];
  (lines[1 + I].set_row(operands[1 + I]), ...);
  InlineLines<Formula::inputs> in(lines, shape[1], inputs);
  if (!in.exist || !in.are_contiguous || in.any_reverses()) return false;

  const ReducerLanes<Op, Stored, lanes, true> steps{Callable<Op>(op)};
  const Index down[] = {operands[1 + I].step(0)...};
  alignas(cache_line) std::byte results[tuning::few_short_folds * sizeof(Result)];
  for (Index first = 0; first < folds; first += lanes) {
    const Index side = std::min<Index>(lanes, folds - first);
    typename decltype(steps)::State state{};
    auto index = steps.indices(0);
    for (Index done = 0; done < count; done += lanes) {
      const Index length = std::min<Index>(lanes, count - done);
      const Index top = axis == 1 ? first : done, height = axis == 1 ? side : length;
      const Part part = axis == 1 ? Part{done, {length}} : Part{first, {side}};
      InlineLines below = in.copy();
      ((below.at[I] += top * down[I]), ...);
      simd::Vector<T, lanes> square[lanes];
#pragma GCC unroll 8
      for (int row = 0; row < lanes; ++row) {
        // Spare lanes repeat the last row.
        square[row] = row > 0 && row >= height
                          ? square[row - 1]
                          : values_of<lanes>(formula, below, part).items[0].lanes;
        ((below.at[I] += down[I]), ...);
      }
      if (axis == 1) simd::transpose(square);
      const auto batch = [&](Index i) { return simd::Batch<T, lanes>(square[i]); };
      Index i = 0;
      if (done == 0) state = steps.start(index, batch(i++));
#pragma GCC unroll 1
      for (; i < length; ++i) {
        if constexpr (Positional<Op>) index = index + steps.indices(1);
        state = steps.step(state, index, batch(i));
      }
    }
    simd::store(results + first * sizeof(Result),
                as_batch<Result, lanes>(steps.reducing().finish(state, count)));
  }
  copy_line<Result>(operands[0].data, operands[0].stride[1 - axis], results, folds);
  return true;
}

}  // namespace weft::inline WEFT_TARGET::detail
