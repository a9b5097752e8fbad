#pragma once

#include <expr/engine/fold/fold.hpp>
#include <expr/engine/loops/inputs.hpp>
#include <expr/engine/schedule/stage.hpp>
#include <expr/engine/threads.hpp>

namespace weft::inline WEFT_TARGET::detail {

/// Reduces some axes of its inputs. It divides a box until the inputs can be read, folds each part,
/// and merges the parts' states. Threads take whole parts, so they never change the result.
class ReducePlan final : public Plan {
 public:
  ReducePlan(std::span<const Index> shape, const ErasedElement& element,
             const ErasedReducer& reducer, const FoldKernels& kernels, int cost,
             const Inputs& inputs, AxisSet axes)
      : Plan(shape, element),
        reducer_(reducer),
        kernels_(kernels),
        inputs_(inputs),
        axes_(axes),
        source_rank_(static_cast<int>(inputs.shape().size())) {
    for (Plan* input : inputs) adopt(*input, input->rank() == source_rank_ ? row_axes() : 0);
    const auto elements = static_cast<double>(product(inputs.shape()));
    add_work(cost * elements);
    cost_ = work() / std::max(elements, 1.0);
    task_ = std::clamp<Index>(product(inputs.shape()) / 32, tuning::task_box, 8 * tuning::task_box);
  }

  /// The leading axes, before the first that is reduced.
  int row_axes() const { return std::min(std::countr_zero(axes_), source_rank_); }

  void fill(const Box& box, const Strided& out, Scratch& scratch) const override {
    Box source(inputs_.shape());
    Strided results{out.data, out.element};
    for (int axis = 0, own = 0; axis < source_rank_; ++axis) {
      if (!reduces(axis)) {
        source.offset[axis] = box.offset[own];
        source.extent[axis] = box.extent[own];
        results.stride[axis] = out.stride[own];
      }
      if (!reduces(axis) || rank() == source_rank_) ++own;
    }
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
    fold_lent(kernels_, box, states, scratch);
  }

  const char* name() const override { return "reduce"; }

 private:
  bool reduces(int axis) const { return contains(axes_, axis); }
  double work_of(const Box& box) const { return cost_ * static_cast<double>(box.size()); }

  /// `box` with one index on each reduced axis.
  Box kept(Box box) const {
    for (const int axis : Below(box.rank)) {
      if (reduces(axis)) box.extent[axis] = 1;
    }
    return box;
  }

  /// Whether parts cut on `axis` hold consecutive elements, as far as the reducer cares.
  bool keeps_order(const Box& box, int axis) const {
    if (reducer_.commutative || !reduces(axis)) return true;
    for (const int outer : Below(axis)) {
      if (reduces(outer) && box.extent[outer] > 1) return false;
    }
    return true;
  }

  [[gnu::noinline]] Dims tile_of(const Box& box, Index budget) const {
    Dims grain{};
    inputs_.prefer(grain);
    // A tile should fold enough elements into each state to repay storing it.
    for (Index axis = box.rank - 1, wanted = 16; axis >= 0; --axis) {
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
    if (std::has_single_bit(axes_) && kernels_.suit_finishing(count, box.size() / count) &&
        inputs_.lends(box).granted) {
      return fold_lent(*kernels_.finishing, box, {&results, 1}, scratch);
    }
    const auto operands = scratch.array<Strided>(1 + reducer_.planes.size());
    operands[0] = results;
    take_states(outputs, operands.subspan(1), scratch);
    fold(box, operands.subspan(1), scratch);
    run_elementwise(reducer_.finish, outputs, operands, scratch);
  }

  void fold_lent(const FoldKernels& kernels, const Box& box, std::span<const Strided> outputs,
                 Scratch& scratch) const {
    const Scratch::Scope scope(scratch);
    const auto operands = scratch.array<Strided>(outputs.size() + inputs_.size());
    std::copy(outputs.begin(), outputs.end(), operands.begin());
    inputs_.read(box, operands.subspan(outputs.size()), scratch);
    Fold(reducer_, scratch).run(kernels, box, operands);
  }

  void take_states(const Box& box, std::span<Strided> states, Scratch& scratch) const {
    for (const int i : Below(states.size())) {
      states[i] = scratch.take(*reducer_.planes[i], box);
      for (const int axis : Below(box.rank)) {
        if (box.extent[axis] == 1) states[i].stride[axis] = 0;
      }
    }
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
      // Many parts serve many threads, but each needs room for its states.
      const Index room = std::max<Index>(16 << 10, box.size() / 1024);
      const Index most = std::clamp<Index>(room / kept(box).size() / 8 * 8, 8, 512);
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
    const std::size_t planes = states.size();
    const auto operands = scratch.array<Strided>(2 * planes);
    const auto targets = operands.subspan(planes);
    std::copy(states.begin(), states.end(), operands.begin());
    std::copy(states.begin(), states.end(), targets.begin());
    Box partials = kept(box);
    partials.extent[axis] = count;
    if (reduces(axis)) take_states(partials, targets, scratch);
    parallel_for(count, work_of(box), scratch, [&](Index i, Scratch& own) {
      const Box part = part_at(i);
      const Index steps = reduces(axis) ? i : part.offset[axis] - box.offset[axis];
      const auto shifted = own.array<Strided>(planes);
      for (const int p : Below(planes)) {
        shifted[p] = targets[p];
        shifted[p].data += steps * targets[p].stride[axis];
        if (reduces(axis)) shifted[p].stride[axis] = 0;
      }
      fold(part, shifted, own);
    });
    if (reduces(axis)) Fold(reducer_, scratch).run(reducer_.merge, partials, operands);
  }

  const ErasedReducer& reducer_;
  const FoldKernels& kernels_;
  Inputs inputs_;
  AxisSet axes_;
  int source_rank_;
  double cost_;
  /// Larger tasks store fewer states, but there should be enough of them for many threads.
  Index task_;
};

[[gnu::noinline]] inline Plan& reduce_plan(std::span<const Index> shape,
                                           const ErasedElement& element,
                                           const ErasedReducer& reducer, const FoldKernels& kernels,
                                           int cost, const Inputs& inputs, AxisSet axes,
                                           const Identity& identity, Scratch& scratch) {
  auto& plan = scratch.make<ReducePlan>(shape, element, reducer, kernels, cost, inputs, axes);
  return scratch.make<Stage>(plan, identity, plan.row_axes());
}

/// Each element's row-major number among the reduced axes.
inline Plan& reduced_positions(std::span<const Index> shape, AxisSet axes, Scratch& scratch) {
  Dims strides{};
  for (Index axis = std::ssize(shape) - 1, stride = 1; axis >= 0; --axis) {
    if (!contains(axes, static_cast<int>(axis))) continue;
    strides[axis] = stride;
    stride *= shape[axis];
  }
  return scratch.make<MemoryPlan>(shape, erased_position, position_address(0), strides.data());
}

}  // namespace weft::inline WEFT_TARGET::detail
