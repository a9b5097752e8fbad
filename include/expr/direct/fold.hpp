#pragma once

#include <expr/direct/fold_serial.hpp>
#include <expr/direct/packed.hpp>
#include <expr/engine/fold/erased_reducer.hpp>
#include <expr/plans/assign.hpp>
#include <expr/plans/reduce.hpp>

namespace weft::inline WEFT_TARGET::detail {

/// Has `fold` write `count` states, and finishes them. `streams` starts with their planes, which it
/// sets, and has room for one more in front. Every input is read before any result is written, so
/// they may overlap.
WEFT_ENGINE void fold_and_finish(FunctionRef<void()> fold, const Kernel& finish,
                                 std::span<const ErasedElement* const> planes, Stream* streams,
                                 Index count, std::byte* results, Index stride,
                                 const ErasedElement& result, Scratch& scratch) {
  const bool scattered = count > 1 && stride != result.size;
  const auto set = [](Stream& stream, std::byte* data, Index size) {
    stream.data = data;
    stream.group = 0;
    stream.row = stream.column = size;
  };
  // The finish takes its output and then the planes.
  set(streams[-1], scattered ? scratch.take(count * result.size) : results, result.size);
  for (const int i : Below(planes.size()))
    set(streams[i], scratch.take(count * planes[i]->size), planes[i]->size);
  fold();
  finish.run(finish.context, streams - 1, {1, 1, count});
  if (scattered) copy_stream({results, 0, 0, stride}, streams[-1], {1, 1, count}, result);
}

/// Folds each row of `loops` in several passes. `streams` are the planes, and then inputs of these
/// `elements`.
WEFT_ENGINE void fold_in_passes(const PlannedReducer& reducer, const Stream* streams,
                                std::span<const ErasedElement* const> elements, const Loops& loops,
                                Scratch& scratch) {
  const auto planes = reducer.reducer.planes;
  const auto operands = scratch.array<Strided>(planes.size() + elements.size());
  for (std::size_t i = 0; i < operands.size(); ++i) {
    const Stream& own = streams[i];
    operands[i] = i < planes.size()
                      ? Strided{own.data, planes[i], {own.row, 0}}
                      : Strided{own.data, elements[i - planes.size()], {own.row, own.column}};
  }
  const Index extents[] = {loops.rows, loops.columns};
  Fold(reducer.reducer, scratch).run(reducer.kernels, Box(extents), operands);
}

/// A reducer, as far as a fold without plans needs it.
struct DirectReducer {
  const FoldKernels& kernels;
  const Kernel& finish;
  std::span<const ErasedElement* const> planes;
  bool positional;
  /// Makes the rest of it, which only a fold in several passes needs.
  FunctionRef<const ErasedReducer&()> erased;
};

/// Folds without plans, if the reduced axes make one loop and the others another, as they lie or
/// once packed; else false. The first operand is the result, which has extent 1 on the reduced
/// axes.
template <int R, int Count>
[[gnu::noinline]] bool fold_in_two_loops(const DirectReducer& reducer, AxisSet axes,
                                         const Shape<R>& shape, const LoopOperand<R>* operands,
                                         Scratch& scratch) {
  const FoldKernels& kernels = reducer.kernels;
  const auto planes = reducer.planes;
  // Room for the result, the planes, the inputs and positions. The result starts as the last plane.
  Stream* const all = scratch.array<Stream>(planes.size() + Count + 1).data() + 1;
  TwoLoops<R, Count> two(operands, all + planes.size() - 1);
  bool fits = true;
  for_each_axis<R>([&](int outward) WEFT_INLINE_LAMBDA {
    const int axis = R - 1 - outward;
    fits = fits && (contains(axes, axis) ? two.join_columns(axis, shape.data()[axis])
                                         : two.join_rows(axis, shape.data()[axis]));
  });
  if constexpr (R > 1) {
    const auto again = [&](const LoopOperand<R>* packed) {
      return fold_in_two_loops<R, Count>(reducer, axes, shape, packed, scratch);
    };
    if (!fits) {
      const AxisSet inner = contains(axes, R - 1) ? axes : ~axes;
      return product(shape) <= kernels.longest_along * product(operands[0].shape) &&
             run_packed<R, Count>(operands, shape, inner, scratch, again);
    }
  }
  const Index count = two.loops.rows, length = two.loops.columns, stride = two.streams[0].row;
  int prefer_along = 0;
  for_each_axis<Count - 1>([&](int input) WEFT_INLINE_LAMBDA {
    prefer_along += two.is_strided(1 + input, &Stream::row) - two.is_strided(1 + input);
  });
  // Transposing a few short rows would cost more than merging the lanes of each.
  const bool along = kernels.suit_along(count <= tuning::rows_folded_singly ? 1 : count, length) &&
                     (count == 1 || prefer_along >= 0);
  // Plans have a better way for many short folds.
  if (!along && count >= tuning::many_short_folds && length <= 2 * sweep_rows) return false;
  const bool in_passes = length > (along ? kernels.longest_along : kernels.longest_across) ||
                         (!along && length > tuning::idle_rows && kernels.is_narrow(length, count));
  if (in_passes && count * length > tuning::direct_passes) return false;
  Stream& positions = two.streams[Count];
  positions.data = position_address(0);
  positions.group = 0;
  positions.row = !along && !in_passes;
  positions.column = along || in_passes;
  if (!in_passes) {
    if (!along) two.exchange();
    Index room = tuning::direct_bytes;
    for_each_axis<Count - 1>([&](int input) WEFT_INLINE_LAMBDA {
      if (kernels.across.lanes == 1 || !two.is_strided(1 + input)) return;
      fits = fits &&
             pack(two.streams[1 + input], two.loops, *operands[1 + input].element, room, scratch);
    });
    if (!fits) return false;
  }
  const auto fold = [&] {
    const Kernel& kernel = along ? kernels.along : kernels.across;
    if (usually(!in_passes)) return kernel.run(kernel.context, all, two.loops);
    const ErasedElement* elements[Count];
    for (const int i : Below(Count - 1))
      elements[i] = operands[1 + i].is_table ? &erased_table : operands[1 + i].element;
    elements[Count - 1] = &erased_position;
    fold_in_passes({reducer.erased(), kernels}, all,
                   std::span(elements).first(Count - 1 + reducer.positional), two.loops, scratch);
  };
  fold_and_finish(fold, reducer.finish, planes, all, count, operands[0].data, stride,
                  *operands[0].element, scratch);
  return true;
}

/// The first of `plans` is the result.
WEFT_ENGINE void fold_by_plans(const PlannedReducer& reducer, int cost, AxisSet axes,
                               bool positional, std::span<const Index> shape,
                               std::span<Plan*> plans, Scratch& scratch) {
  const Inputs inputs = reduced_inputs(shape, axes, positional, plans.subspan(1), scratch);
  Plan& out = *plans[0];
  assign_plans(
      out, reduce_plan(out.shape(), out.element(), {&reducer, 1}, cost, inputs, axes, {}, scratch),
      scratch);
}

/// Writes the first operand, which has extent 1 on the reduced axes, with the fold over `shape` of
/// `sources`, formulas of `Ts` that read the other operands. Each result has `count` elements. It
/// takes any size, layout and overlap: a large job that two loops cannot do goes to plans.
template <int R, class... Ts, class Op, class Sources>
[[gnu::noinline]] void fold_operands(Callable<Op> op, const Sources& sources, Index count,
                                     AxisSet axes, Shape<R> shape, LoopOperand<R>* operands) {
  using Traits = ReducerTraits<Op, Ts...>;
  using Stored = typename Traits::Stored;
  constexpr int operand_count = 1 + Sources::inputs;
  if (product(shape) == 0) return;
  Scratch scratch;
  if constexpr (!is_plain_state<Stored>) {
    fold_serially<SingleStepper<Op, Ts...>, R>(SingleStepper<Op, Ts...>(op), axes, shape, operands,
                                               scratch);
  } else {
    constexpr int cost = Sources::cost + cost_of<Op>;
    const FoldKernels& kernels = element_folds<Ts...>(*op, sources, scratch);
    const auto erase = [&]() -> const ErasedReducer& {
      return erase_reducer<Ts...>(*op, count, scratch);
    };
    if (is_serial(product(shape), cost + Sources::inputs) &&
        fold_in_two_loops<R, operand_count>(
            {kernels,
             finish_kernel<Stored, typename Traits::Result, Traits::vectorised>(
                 *op, count, scratch, PlaneNumbers<Stored>()),
             erased_planes<Stored>, Positional<Op>, erase},
            axes, shape, operands, scratch)) {
      return;
    }
    fold_by_plans({erase(), kernels}, cost, axes, Positional<Op>, shape,
                  operand_plans<R>({operands, operand_count}, scratch), scratch);
  }
}

}  // namespace weft::inline WEFT_TARGET::detail
