#pragma once

#include <expr/engine/loops/driver.hpp>

namespace weft::inline WEFT_TARGET::detail {

/// The two ways to fold one axis of some inputs into states.
struct FoldKernels {
  /// Has no `run` unless the reducer is commutative and takes batches.
  Kernel along;
  Kernel across;
  /// The most elements that one call may fold; more would lose accuracy.
  Index longest_along, longest_across;
  /// If not null, these fold a few rows straight into results, with no states in between.
  const FoldKernels* finishing = nullptr;

  /// Whether to fold `count` contiguous rows each by itself. That ends with a merge of the lanes,
  /// which a short row does not repay. So 1000 rows of 5 are transposed and folded side by side, a
  /// row in each lane, and states of more than two planes go that way for rows three times as long.
  bool suit_along(Index count, Index length) const {
    const Index shortest = std::max(
        (along.outputs > 2 ? 3 : 1) * tuning::short_row_batches * along.lanes, tuning::short_row);
    return along.run != nullptr && length >= along.lanes &&
           (length >= shortest || count < along.lanes);
  }

  /// Whether a fold down the columns would leave most lanes idle, as for 1000 rows of 3.
  bool is_narrow(Index rows, Index columns) const {
    return across.lanes > 1 && columns < tuning::short_row_batches * across.lanes &&
           rows >= tuning::many_row_batches * across.lanes;
  }

  /// Whether `finishing` should fold `length` elements into each of `count` results. It writes no
  /// states, so all the elements of a result must go in one call of the kernel.
  bool suit_finishing(Index count, Index length) const {
    return finishing != nullptr && length <= finishing->longest_across && !is_narrow(length, 1) &&
           !suit_along(count, length);
  }
};

/// A reducer with its types erased.
struct ErasedReducer {
  std::span<const ErasedElement* const> planes;
  /// Folds states, given as one operand per plane.
  FoldKernels merge;
  /// Maps states to results.
  Kernel finish;
  bool commutative;
  /// For `any` and `all`, whose state is one bool: the value that it keeps until it is decided.
  const bool* undecided = nullptr;
};

/// A reducer, and the kernels that fold the inputs of one plan for it.
struct PlannedReducer {
  const ErasedReducer& reducer;
  const FoldKernels& kernels;
  /// If not null, row-major memory for all its results, which then are not the plan's elements.
  void* results = nullptr;
  const ErasedElement* element = nullptr;
};

/// Folds memory into states. Each pass folds segments of one axis, and the next pass folds their
/// states: 1000 rows may become 4 rows of states, and those one. So the elements meet in a tree
/// that depends on extents and strides alone.
class Fold {
 public:
  Fold(const ErasedReducer& reducer, Scratch& scratch)
      : reducer_(reducer), scratch_(scratch), planes_(static_cast<int>(reducer.planes.size())) {}

  /// `operands` are the states and then the inputs; it edits them. The axes of `box` on which the
  /// states have a stride of 0 are folded.
  [[gnu::noinline]] void run(const FoldKernels& kernels, const Box& box,
                             std::span<Strided> operands) const {
    Nest nest(box, operands);
    nest.merge_axes();

    order_loops(nest);
    if (folded_axes(nest) == 0) nest.insert_axis(0);
    int axis = nest.rank - 1;
    while (operands[0].stride[axis] != 0) --axis;
    const Index extent = nest.extent[axis];
    const bool along = axis == nest.rank - 1 &&
                       kernels.suit_along(product(nest.box().shape().first(axis)), extent);
    const Kernel& kernel = along ? kernels.along : kernels.across;
    const Index length =
        along ? std::min(extent, kernels.longest_along) : length_across(kernels, nest, axis);
    const Scratch::Scope scope(scratch_);
    if (length == extent && folded_axes(nest) == 1) {
      const auto streams = scratch_.array<Stream>(operands.size());
      if (Loops loops; (along || axis < nest.rank - 1) && as_rows(nest, streams, loops))
        return kernel.run(kernel.context, streams.data(), loops);
      return fold_axis(kernel, nest, axis);
    }

    Box partial = nest.box();
    partial.extent[axis] = ceil_div(extent, length);
    const auto next = scratch_.array<Strided>(2 * planes_);
    for (const int i : Below(planes_)) {
      next[i] = operands[i];
      operands[i] = next[planes_ + i] = scratch_.take(*reducer_.planes[i], partial);
    }
    if (const Index rest = extent % length; rest > 0) {
      const bool fits = along && rest >= kernel.lanes;
      fold_rest(fits ? kernels.along : kernels.across, nest, axis, length);
    }
    fold_segments(kernel, nest, axis, length);
    run(reducer_.merge, partial, next);
  }

 private:
  static int folded_axes(const Nest& nest) {
    int count = 0;
    for (const int axis : Below(nest.rank)) count += nest.operands[0].stride[axis] == 0;
    return count;
  }

  /// The rows in a segment. Narrow rows are cut into at least two batches of segments, which are
  /// then folded side by side: with 16 lanes, 960 rows of 3 make 32 segments of 30.
  Index length_across(const FoldKernels& kernels, const Nest& nest, int axis) const {
    const Index rows = nest.extent[axis], lanes = kernels.across.lanes;
    const Index length = std::min(rows, kernels.longest_across);
    if (!reducer_.commutative || axis != nest.rank - 2) return length;
    const Index columns = nest.extent[axis + 1];
    if (!kernels.is_narrow(rows, columns)) return length;
    const Index shorter = std::min(length, rows / (2 * lanes));
    if (!nest.has_positions()) return shorter;
    // An argmax also reads row numbers, and in a joined row those would run 0 0 0 1 1 1, which no
    // stride gives. So its segments are transposed into scratch instead, and must be short.
    return 4 * columns <= lanes ? std::min(shorter, tuning::packed_segment) : length;
  }

  /// Orders the loops as the inputs lie in memory, unless the reducer would see its elements in
  /// another order and minds that.
  void order_loops(Nest& nest) const {
    if (nest.rank < 2 || (!reducer_.commutative && folded_axes(nest) > 1)) return;
    Dims strides{};
    for (const Strided& input : nest.operands.subspan(planes_)) {
      for (int axis = 0; axis < nest.rank && input.element->size > 0; ++axis) {
        strides[axis] += magnitude(input.stride[axis]);
      }
    }
    if (std::is_sorted(strides.begin(), strides.begin() + nest.rank, std::greater())) return;
    nest.sort_by(strides);
    nest.merge_axes();
  }

  /// Folds what is left of `axis` after its whole segments, into the last state.
  void fold_rest(const Kernel& kernel, Nest nest, int axis, Index length) const {
    const auto operands = scratch_.array<Strided>(nest.operands.size());
    const Index segments = nest.extent[axis] / length;
    for (const int i : Below(operands.size())) {
      operands[i] = nest.operands[i];
      operands[i].data += segments * (i < planes_ ? 1 : length) * operands[i].stride[axis];
      if (i < planes_) operands[i].stride[axis] = 0;
    }
    nest.operands = operands;
    nest.extent[axis] %= length;
    fold_axis(kernel, nest, axis);
  }

  /// Folds each whole segment of `axis` into a state of its own.
  void fold_segments(const Kernel& kernel, Nest& nest, int axis, Index length) const {
    const Index segments = nest.extent[axis] / length;
    // If segment s takes rows s, s + 32, s + 64, ..., the first rows of all 32 segments are
    // neighbours in memory. 960 rows of 3 are then folded as 30 rows of 96, which fill the lanes.
    const bool interleaved = reducer_.commutative && axis == nest.rank - 2 &&
                             nest.extent[axis + 1] < 4 * Index{kernel.lanes};
    const int within = nest.rank++;
    nest.extent[within] = length;
    nest.extent[axis] = segments;
    for (const int i : Below(nest.operands.size())) {
      Dims& stride = nest.operands[i].stride;
      stride[within] = i < planes_ ? 0 : stride[axis];
      if (i >= planes_) stride[interleaved ? within : axis] *= interleaved ? segments : length;
    }
    fold_axis(kernel, nest, within);
  }

  /// One pass of a kernel that folds all of `axis` and keeps the other axes.
  void fold_axis(const Kernel& kernel, Nest& nest, int axis) const {
    // The folded loop waits outside the nest while the others are joined.
    const int parked = nest.rank - 1;
    nest.move_axis(axis, parked);
    nest.rank = parked;
    nest.merge_axes();
    nest.swap_axes(parked, nest.rank++);
    if (kernel.kind == Kernel::across) {
      if (nest.rank == 1) nest.insert_axis(0);
      const int last = nest.rank - 1;
      // The lanes go to the innermost kept loop, unless it fills only a quarter of them and must be
      // packed anyway. Then the longest loop is the better one to pack.
      const int longest = nest.longest_axis(last);
      const bool too_narrow = 4 * nest.extent[last - 1] <= kernel.lanes &&
                              nest.extent[longest] >= kernel.lanes &&
                              (!is_contiguous(nest, last - 1) || nest.has_positions());
      nest.move_axis(too_narrow ? longest : last - 1, last);
    }
    Driver(kernel, nest, scratch_).run();
  }

  bool is_contiguous(const Nest& nest, int axis) const {
    const Strided& input = nest.operands[planes_];
    return input.stride[axis] == input.element->size;
  }

  const ErasedReducer& reducer_;
  Scratch& scratch_;
  int planes_;
};

}  // namespace weft::inline WEFT_TARGET::detail
