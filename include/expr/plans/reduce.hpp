#pragma once

#include <expr/engine/fold/fold.hpp>
#include <expr/engine/loops/inputs.hpp>
#include <expr/engine/schedule/stage.hpp>
#include <expr/engine/threads.hpp>

namespace weft::inline WEFT_TARGET::detail {

/// A box of results and its memory, with the reduced `axes` of `shape` put back: in the box whole,
/// and in the memory with a stride of 0.
inline std::pair<Box, Strided> before_reduction(const Box& box, const Strided& out,
                                                std::span<const Index> shape, AxisSet axes) {
  // Built in place: a copy would have to wait for the narrow stores below.
  std::pair<Box, Strided> both(shape, Strided{out.data, out.element});
  auto& [source, results] = both;
  for (int axis = 0, own = 0; axis < source.rank; ++axis) {
    if (!contains(axes, axis)) {
      source.offset[axis] = box.offset[own];
      source.extent[axis] = box.extent[own];
      results.stride[axis] = out.stride[own];
    }
    if (!contains(axes, axis) || box.rank == source.rank) ++own;
  }
  return both;
}

/// Reduces some axes of its inputs. It divides a box until the inputs can be read, folds each part,
/// and merges the parts' states. Threads take whole parts, so they never change the result.
///
/// With several reducers, each folds a part in turn while that is in cache. A list of states then
/// holds the planes of the first reducer, those of the second, and so on.
class ReducePlan final : public Plan {
 public:
  ReducePlan(std::span<const Index> shape, const ErasedElement& element,
             std::span<const PlannedReducer> reducers, int cost, const Inputs& inputs, AxisSet axes)
      : Plan(shape, element),
        reducers_(reducers),
        inputs_(inputs),
        axes_(axes),
        source_rank_(static_cast<int>(inputs.shape().size())) {
    mark_as(Family::reduce);
    for (const PlannedReducer& each : reducers) {
      planes_ += each.reducer.planes.size();
      commutative_ &= each.reducer.commutative;
    }
    for (Plan* input : inputs) adopt(*input, input->rank() == source_rank_ ? row_axes() : 0);
    const auto elements = static_cast<double>(product(inputs.shape()));
    add_work(cost * elements);
    cost_ = work() / std::max(elements, 1.0);
    task_ = std::clamp<Index>(product(inputs.shape()) / tuning::fold_tasks, tuning::task_box,
                              reducers.size() > 1 ? tuning::task_box : tuning::largest_fold_task);
  }

  /// The leading axes, before the first that is reduced.
  int row_axes() const { return std::min(std::countr_zero(axes_), source_rank_); }

  void fill(const Box& box, const Strided& out, Scratch& scratch) const override {
    const auto unreduced = before_reduction(box, out, inputs_.shape(), axes_);
    const Box& source = unreduced.first;
    const Strided& results = unreduced.second;
    if (source.size() <= task_) return finish(source, results, scratch);
    Dims tile = tile_of(source, task_);
    for (const int axis : Below(source_rank_)) {
      if (reduces(axis)) tile[axis] = source.extent[axis];
    }
    const Tiling tiles(source, tile);
    share_out(tiles.size(), work_of(source), scratch, [&](Index i, Scratch& own) {
      finish(tiles[i], results.within(source, tiles[i]), own);
    });
  }

  void prefer(Dims& grain) const override {
    Dims wanted{};
    inputs_.prefer(wanted);
    for (const int axis : Below(row_axes())) grain[axis] = std::max(grain[axis], wanted[axis]);
  }

  /// Folds `box` of the inputs into `states`, which have a stride of 0 on the reduced axes.
  [[gnu::noinline]] void fold(const Box& box, std::span<const Strided> states,
                              Scratch& scratch) const {
    if (box.size() > task_) return divide(box, tile_of(box, task_), states, scratch);
    const Loan loan = inputs_.lends(box);
    if (loan.has_cut() && keeps_order(box, loan.axis)) {
      const Box parts[] = {loan.before(box), loan.after(box)};
      return fold_parts(
          box, loan.axis, 2, [&](Index i) { return parts[i]; }, states, scratch);
    }
    if (!loan.granted && box.size() > tuning::input_box) {
      return divide(box, tile_of(box, tuning::input_box), states, scratch);
    }
    const Scratch::Scope scope(scratch);
    const auto inputs = inputs_.read(box, scratch);
    for (Strided& input : inputs.first(reducers_.size() > 1 ? inputs.size() : 0))
      pack_once(box, input, scratch);
    for_each_reducer(states, [&](const PlannedReducer& each, std::span<const Strided> own) {
      Fold(each.reducer, scratch).run(each.kernels, box, joined(own, inputs, scratch));
    });
  }

  void ask(const Box& box, Request request) const override {
    inputs_.ask(before_reduction(box, {}, inputs_.shape(), axes_).first, request);
  }

  const char* name() const override { return "reduce"; }
  const Inputs& inputs() const { return inputs_; }
  AxisSet axes() const { return axes_; }
  std::span<const PlannedReducer> reducers() const { return reducers_; }

 private:
  bool reduces(int axis) const { return contains(axes_, axis); }
  double work_of(const Box& box) const { return cost_ * static_cast<double>(box.size()); }

  /// Calls `visit(reducer, its planes)` for each reducer.
  void for_each_reducer(std::span<const Strided> states, const auto& visit) const {
    for (const PlannedReducer& each : reducers_) {
      visit(each, states.first(each.reducer.planes.size()));
      states = states.subspan(each.reducer.planes.size());
    }
  }

  /// `box` with one index on each reduced axis.
  Box kept(Box box) const {
    for (const int axis : Below(box.rank)) {
      if (reduces(axis)) box.extent[axis] = 1;
    }
    return box;
  }

  /// Makes an input contiguous on the axis that the kernels' lanes will follow, so that each of
  /// several reducers need not: the last axis, or the one before if short rows are reduced.
  void pack_once(const Box& box, Strided& input, Scratch& scratch) const {
    const int last = box.rank - 1;
    const Index size = input.element->size, length = box.extent[std::max(last, 0)];
    const bool turns = last > 0 && axes_ == 1U << last &&
                       !reducers_[0].kernels.suit_along(box.size() / length, length);
    const auto strides = std::span(input.stride).first(box.rank);
    const bool lies_well =
        turns ? strides[last - 1] == size : std::count(strides.begin(), strides.end(), size) > 0;
    if (lies_well || size == 0 || std::count(strides.begin(), strides.end(), 0) > 0) return;
    Strided packed = scratch.take(*input.element, box);
    if (turns) {
      for (const int axis : Below(last)) packed.stride[axis] /= length;
      packed.stride[last] = box.size() / length * size;
    }
    copy(box, packed, std::exchange(input, packed));
  }

  /// Whether the states of parts cut on `axis` may be merged from first to last. If order matters,
  /// the left and right halves of a matrix may not: each row runs through both.
  bool keeps_order(const Box& box, int axis) const {
    if (commutative_ || !reduces(axis)) return true;
    for (const int outer : Below(axis)) {
      if (reduces(outer) && box.extent[outer] > 1) return false;
    }
    return true;
  }

  [[gnu::noinline]] Dims tile_of(const Box& box, Index budget) const {
    Dims grain{};
    inputs_.prefer(grain);
    // A tile should fold enough elements into each state to repay storing it: 16 rows, or, if the
    // last reduced axis has only 4 indices, 4 of the one before.
    for (Index axis = box.rank - 1, wanted = tuning::least_folded; axis >= 0; --axis) {
      if (!reduces(static_cast<int>(axis))) continue;
      grain[axis] = std::max(grain[axis], wanted);
      wanted = ceil_div(wanted, box.extent[axis]);
    }
    return tile_extents(box, grain, budget);
  }

  [[gnu::noinline]] void finish(const Box& box, const Strided& results, Scratch& scratch) const {
    const Scratch::Scope scope(scratch);
    const Box outputs = kept(box);
    const Index count = outputs.size();
    const PlannedReducer& first = reducers_[0];
    if (reducers_.size() == 1 && std::has_single_bit(axes_) &&
        first.kernels.suit_finishing(count, box.size() / count) && inputs_.lends(box).granted) {
      const auto operands = joined({&results, 1}, inputs_.read(box, scratch), scratch);
      return Fold(first.reducer, scratch).run(*first.kernels.finishing, box, operands);
    }
    const auto states = take_states(outputs, scratch);
    fold_until_decided(box, states, scratch);
    for_each_reducer(states, [&](const PlannedReducer& each, std::span<const Strided> own) {
      const auto operands = joined({&results, 1}, own, scratch);
      if (each.results != nullptr) {
        const Box all = kept(Box(inputs_.shape()));
        operands[0] = Strided::dense(each.results, *each.element, all).within(all, outputs);
      }
      run_elementwise(each.reducer.finish, outputs, operands, scratch);
    });
  }

  /// As `fold`, into dense states. For `any` and `all` it folds the start of the box first, and the
  /// rest only if some result is still open.
  void fold_until_decided(const Box& box, std::span<const Strided> states, Scratch& scratch) const {
    const bool* const undecided = reducers_[0].reducer.undecided;
    if (undecided == nullptr || reducers_.size() > 1 ||
        __atomic_load_n(&tried_in_vain_, __ATOMIC_RELAXED)) {
      return fold(box, states, scratch);
    }
    const std::span results(reinterpret_cast<bool*>(states[0].data), kept(box).size());
    int axis = 0;
    while (axis < box.rank && (!reduces(axis) || box.extent[axis] < tuning::early_share)) ++axis;
    if (axis == box.rank || box.size() / std::ssize(results) < tuning::least_decided_early)
      return fold(box, states, scratch);
    const Loan cut =
        Loan::after_cut(axis, box.offset[axis] + box.extent[axis] / tuning::early_share);
    fold_until_decided(cut.before(box), states, scratch);
    if (std::find(results.begin(), results.end(), *undecided) == results.end()) return;
    __atomic_store_n(&tried_in_vain_, true, __ATOMIC_RELAXED);
    const auto rest = take_states(kept(box), scratch);
    fold(cut.after(box), rest, scratch);
    for (const bool* late = reinterpret_cast<bool*>(rest[0].data); bool& result : results) {
      result = result == *undecided ? *late : result;
      ++late;
    }
  }

  std::span<const Strided> take_states(const Box& box, Scratch& scratch) const {
    const auto states = scratch.array<Strided>(planes_);
    for (Strided* next = states.data(); const PlannedReducer& each : reducers_) {
      for (const ErasedElement* plane : each.reducer.planes) {
        *next = scratch.take(*plane, box);
        for (const int axis : Below(box.rank)) {
          if (box.extent[axis] == 1) next->stride[axis] = 0;
        }
        ++next;
      }
    }
    return states;
  }

  /// Cuts one axis on which `box` is larger than `tile`: a kept axis if there is one.
  void divide(const Box& box, const Dims& tile, std::span<const Strided> states,
              Scratch& scratch) const {
    int axis = -1;
    for (int other = box.rank - 1; other >= 0; --other) {
      const bool better = axis < 0 || reduces(axis) || !reduces(other);
      if (box.extent[other] > tile[other] && better) axis = other;
    }
    Index step = tile[axis];
    while (!keeps_order(box, axis)) {
      for (--axis; !reduces(axis) || box.extent[axis] == 1;) --axis;
      step = 1;
    }
    if (reduces(axis)) {
      // Many parts serve many threads, but each needs states of its own. Those take at most a
      // thousandth of a large input, unless that leaves fewer than 8 parts.
      const Index room = std::max(tuning::partial_states, box.size() / tuning::elements_per_state);
      const Index most =
          std::clamp<Index>(room / kept(box).size() / 8 * 8, 8, tuning::most_fold_parts);
      step *= ceil_div(ceil_div(box.extent[axis], step), most);
    }
    const auto part = [&](Index i) {
      const Index begin = box.offset[axis] + i * step;
      return box.clipped(axis, begin, begin + step);
    };
    fold_parts(box, axis, ceil_div(box.extent[axis], step), part, states, scratch);
  }

  [[gnu::noinline]] void fold_parts(const Box& box, int axis, Index count,
                                    FunctionRef<Box(Index)> part_at,
                                    std::span<const Strided> states, Scratch& scratch) const {
    const Scratch::Scope scope(scratch);
    Box partials = kept(box);
    partials.extent[axis] = count;
    const auto targets = reduces(axis) ? take_states(partials, scratch) : states;
    parallel_for(count, work_of(box), scratch, [&](Index i, Scratch& own) {
      const Box part = part_at(i);
      const Index steps = reduces(axis) ? i : part.offset[axis] - box.offset[axis];
      const auto shifted = joined(targets, {}, own);
      for (Strided& plane : shifted) {
        plane.data += steps * plane.stride[axis];
        if (reduces(axis)) plane.stride[axis] = 0;
      }
      fold(part, shifted, own);
    });
    if (!reduces(axis)) return;
    for_each_reducer(states, [&](const PlannedReducer& each, std::span<const Strided> own) {
      const auto parts = targets.subspan(own.data() - states.data(), own.size());
      Fold(each.reducer, scratch).run(each.reducer.merge, partials, joined(own, parts, scratch));
    });
  }

  std::span<const PlannedReducer> reducers_;
  std::size_t planes_ = 0;
  bool commutative_ = true;
  Inputs inputs_;
  AxisSet axes_;
  int source_rank_;
  double cost_;
  /// The most elements in a part. Larger ones store fewer states, but each of several reducers
  /// should find the part in cache.
  Index task_;
  /// Whether the start of some box left a result open. Folding in two steps then stops, since it
  /// costs each row a second merge of its lanes.
  mutable bool tried_in_vain_ = false;
};

WEFT_ENGINE Plan& reduce_plan(std::span<const Index> shape, const ErasedElement& element,
                              std::span<const PlannedReducer> reducers, int cost,
                              const Inputs& inputs, AxisSet axes, const Identity& identity,
                              Scratch& scratch) {
  auto& plan = scratch.make<ReducePlan>(shape, element, reducers, cost, inputs, axes);
  return scratch.make<Stage>(plan, identity, plan.row_axes());
}

/// The inputs of a reduction. A `positional` one gets a last input, which holds each element's
/// row-major number among the reduced axes.
inline Inputs reduced_inputs(std::span<const Index> shape, AxisSet axes, bool positional,
                             std::span<Plan* const> plans, Scratch& scratch) {
  if (!positional) return {shape, plans};
  Dims strides{};
  for (Index axis = std::ssize(shape) - 1, stride = 1; axis >= 0; --axis) {
    if (!contains(axes, static_cast<int>(axis))) continue;
    strides[axis] = stride;
    stride *= shape[axis];
  }
  const auto all = scratch.array<Plan*>(plans.size() + 1);
  *std::copy(plans.begin(), plans.end(), all.begin()) =
      &scratch.make<MemoryPlan>(shape, erased_position, position_address(0), strides.data());
  return {shape, all};
}

}  // namespace weft::inline WEFT_TARGET::detail
