#pragma once

#include <expr/direct/lines.hpp>
#include <expr/engine/fold/erased_reducer.hpp>
#include <expr/plans/assign.hpp>
#include <expr/plans/reduce.hpp>

namespace weft::detail {

/// A reduction with its types erased.
struct FoldJob {
  const ErasedReducer& reducer;
  const FoldKernels& kernels;
  int cost;
  AxisSet axes;
  bool positional;
};

/// Folds with one call of a kernel, if the reduced axes make one loop and the others another; false
/// if they do not. Every input is read before any result is written, so they may overlap.
template <int R>
bool fold_in_two_loops(const FoldJob& job, const Shape<R>& shape,
                       std::span<const LoopOperand<R>> operands, Scratch& scratch) {
  const int planes = static_cast<int>(job.reducer.planes.size());
  // The kernel takes the planes and then the inputs. The results stand in for the last plane.
  const auto all = scratch.array<Stream>(planes + operands.size());
  const auto streams = all.subspan(planes - 1, operands.size());
  for (const int i : Below(operands.size())) streams[i] = {operands[i].data, 0, 0, 0};
  TwoLoops two(streams);
  const Loops& loops = two.loops;
  for (int axis = R - 1; axis >= 0; --axis) {
    if (!(contains(job.axes, axis) ? two.join_columns(operands.data(), axis, shape[axis])
                                   : two.join_rows(operands.data(), axis, shape[axis]))) {
      return false;
    }
  }
  const Stream results = streams[0];
  const Index count = loops.rows, length = loops.columns;
  const auto is_strided = [&](int i, Index Stream::*step) {
    const Index size = operands[i].element->size, stride = streams[i].*step;
    return job.kernels.across.lanes > 1 && size != 0 && stride != size && stride != 0;
  };
  int strided_along = 0, strided_across = 0;
  for (int i = 1; i < std::ssize(operands); ++i) {
    strided_along += is_strided(i, &Stream::column);
    strided_across += is_strided(i, &Stream::row);
  }
  const bool along =
      job.kernels.suit_along(count, length) && (count == 1 || strided_along <= strided_across);
  if (length > (along ? job.kernels.longest_along : job.kernels.longest_across)) return false;
  if (!along) {
    // Plans have better ways for many short folds, and for a few long and narrow ones.
    if (job.kernels.is_narrow(length, count) || (count >= 2048 && length <= 16)) return false;
    two.exchange();
  }
  Index room = tuning::direct_bytes;
  for (int i = 1; i < std::ssize(operands); ++i) {
    if (!is_strided(i, &Stream::column)) continue;
    if ((room -= count * length * operands[i].element->size) < 0) return false;
    two.pack(streams[i], *operands[i].element, scratch);
  }
  all.back() = {position_address(0), 0, !along, along};

  const ErasedElement& result = *operands[0].element;
  const bool scattered = count > 1 && results.row != result.size;
  const auto finished = scratch.array<Stream>(1 + planes);
  finished[0] = {scattered ? scratch.take(count * result.size) : results.data, 0, 0, result.size};
  for (const int i : Below(planes)) {
    const Index size = job.reducer.planes[i]->size;
    all[i] = finished[1 + i] = {scratch.take(count * size), 0, size, size};
  }
  const Kernel& kernel = along ? job.kernels.along : job.kernels.across;
  kernel.run(kernel.context, all.data(), loops);
  job.reducer.finish.run(job.reducer.finish.context, finished.data(), {1, 1, count});
  if (scattered)
    result.copy({results.data, finished[0].data, 1, count, 0, results.row, 0, result.size});
  return true;
}

/// Writes the first operand, which has extent 1 on the reduced axes, with the fold of the others
/// over `shape`. It takes any size, layout and overlap: what one call cannot do goes to plans.
template <int R>
[[gnu::noinline]] void fold_operands(const FoldJob& job, const Shape<R>& shape,
                                     std::span<const LoopOperand<R>> operands, Scratch& scratch) {
  const auto work = static_cast<double>(product(shape)) *
                    static_cast<double>(job.cost + std::ssize(operands) - 1);
  if (work < tuning::parallel_work && fold_in_two_loops(job, shape, operands, scratch)) return;
  const auto plans = scratch.array<Plan*>(operands.size() + job.positional);
  for (const int i : Below(operands.size())) plans[i] = &operands[i].plan(scratch);
  if (job.positional) plans.back() = &reduced_positions(shape, job.axes, scratch);
  assign_plans(*plans[0],
               reduce_plan(operands[0].shape, *operands[0].element, job.reducer, job.kernels,
                           job.cost, Inputs(shape, plans.subspan(1)), job.axes, {}, scratch),
               scratch);
}

/// The same for `op` of `sources`, formulas of `Ts`, with `count` elements in each result.
template <int R, class... Ts, class Op, class Sources, std::size_t Count>
[[gnu::noinline]] void fold_apart(Callable<Op> op, Sources sources, Index count, AxisSet axes,
                                  Shape<R> shape,
                                  const std::array<LoopOperand<R>, Count>& operands) {
  if (product(shape) == 0) return;
  Scratch scratch;
  fold_operands<R>(
      {erase_reducer<Ts...>(*op, count, scratch), element_folds<Ts...>(*op, sources, scratch),
       Sources::cost + cost_of<Op>, axes, Positional<Op>},
      shape, operands, scratch);
}

template <int Distance>
constexpr int partner_lane(int lane) {
  return lane ^ Distance;
}

/// The merge of all the lanes of a state, in the first. Neighbours meet first, as in the kernels.
template <int Distance = 1, class State>
WEFT_INLINE State merged_lanes(const auto& steps, const State& state) {
  constexpr int lanes = PlaneOf<0, State>::size;
  if constexpr (Distance >= lanes) {
    return state;
  } else {
    const State partners = each_plane<State>([&]<class I>(I /*plane*/) {
      const auto& own = plane<I::value>(state);
      return simd::shuffle<lanes, partner_lane<Distance>>(own, own);
    });
    return merged_lanes<2 * Distance>(steps, steps.merge(state, partners));
  }
}

/// Folds `count` elements at any strides, one at a time. Short runs keep the chain of roundings
/// short, and do not wait for one another.
template <class Stored, class Op, class Sources, int Inputs>
WEFT_INLINE auto fold_elements(const Callable<Op>& op, const Sources& sources,
                               InlineLines<Inputs>& in, Index count) {
  constexpr int lanes = 16 / largest(Sources::width, width_of<Op>, state_width<Stored>);
  const ReducerLanes<Op, Stored, lanes, true> steps{op};
  Index index = 0;
  const auto next = [&](const auto& use) WEFT_INLINE_LAMBDA {
    const auto state = sources.template pass<lanes, 0>(use, in, OneElement(), Ints<0>());
    in.advance();
    opaque_add(index, 1);
    return state;
  };
  const auto run = [&](Index end) WEFT_INLINE_LAMBDA {
    auto state = next([&](const auto&... xs) WEFT_INLINE_LAMBDA {
      return steps.start(steps.indices(index), xs.items[0]...);
    });
    while (index < end) {
      state = next([&](const auto&... xs) WEFT_INLINE_LAMBDA {
        return steps.step(state, steps.indices(index), xs.items[0]...);
      });
    }
    return state;
  };
  auto total = run(std::min(count, tuning::one_lane_run));
  while (index < count)
    total = steps.merge(total, run(std::min(count, index + tuning::one_lane_run)));
  return total;
}

/// Folds all of some inputs, which are not empty, in a loop that is compiled into the statement, if
/// they are lines and the kernels would not do better; false otherwise. The first operand is the
/// result.
template <class Traits, class Bound, int R, std::size_t Count>
WEFT_INLINE bool fold_line(const Bound& folding, const Shape<R>& shape,
                           const LoopOperand<R> (&operands)[Count]) {
  using Result = typename Traits::Result;
  const Index count = product(shape);
  InlineLines<Bound::inputs> in(operands, shape, IntsBelow<Count - 1>());
  if (__builtin_expect(!in.exist, false)) return false;
  const auto finish = [&](const auto& state) WEFT_INLINE_LAMBDA {
    constexpr int lanes = PlaneOf<0, std::remove_cvref_t<decltype(state)>>::size;
    store_element<Result>(operands[0].data,
                          as_batch<Result, lanes>(folding.reducing().finish(state, count))[0]);
    return true;
  };
  if constexpr (Bound::commutative) {
    if (in.are_contiguous && count >= Bound::lanes) {
      if (__builtin_expect(count > Index{Bound::run} * Bound::lanes, false)) return false;
      const auto state = fold_run(folding, in, 0, count, false);
      if constexpr (Bound::positional) {
        return finish(folding.template widened<0>(merged_lanes(folding, state)));
      } else {
        return finish(merged_lanes(folding, folding.all_widened(state)));
      }
    }
  }
  const Index most = in.are_far ? tuning::one_lane_fold : tuning::one_lane_elements;
  if (__builtin_expect(count > most, false)) return false;
  return finish(fold_elements<typename Traits::Stored>(folding.op, folding.sources, in, count));
}

}  // namespace weft::detail
