#pragma once

#include <expr/engine/fold/fold.hpp>
#include <expr/engine/loops/inputs.hpp>

#include <expr/engine/threads.hpp>

namespace weft::detail {

// A small job on memory whose rows are contiguous is a single call of its kernel. Making plans for
// it would take longer than the job.

/// The loops of such a call.
struct DirectLoops {
  Index rows = 1;
  Index columns = 1;
  /// Whether every operand so far has such rows, and whether they also follow without gaps.
  bool fit = true;
  bool dense = true;
};

/// Sees memories, broadcast to one shape, as the rows and columns of a kernel's operands.
template <int R>
class DirectOperands : public DirectLoops {
 public:
  /// The axes from `split` on are the columns. The operands are written to `streams`.
  DirectOperands(const Shape<R>& shape, int split, Stream* streams)
      : shape_(shape), split_(split), next_(streams) {
    for (int axis = 0; axis < R; ++axis) (axis < split ? rows : columns) *= shape[axis];
  }

  /// Takes anything with the `shape`, `strides` and `data` of a `Memory`.
  void operator()(const auto& memory) {
    add(memory.shape, memory.strides, memory.data, sizeof(*memory.data));
  }

 private:
  template <int Own>
  void add(const Shape<Own>& extents, const Shape<Own>& strides, const void* data, Index size) {
    constexpr int skipped = R - Own;
    const auto stride = [&](int axis) {
      const bool own = axis >= skipped && extents[axis - skipped] == shape_[axis];
      return own ? strides[axis - skipped] : 0;
    };
    const Index column = R > 0 && split_ < R && shape_[R - 1] != 1 && stride(R - 1) == 0 ? 0 : 1;
    Index row = columns * column;
    Index expected = column;
    bool fits = true;
    for (int axis = R - 1; axis >= 0; expected *= shape_[axis--]) {
      if (axis == split_ - 1 && shape_[axis] != 1) row = expected = stride(axis);
      fits &= stride(axis) == expected || shape_[axis] == 1;
    }
    fit &= fits;
    dense &= row == columns * column;
    *next_++ = {bytes_at(data), 0, row * size, column * size};
  }

  Shape<R> shape_;
  int split_;
  Stream* next_;
};

/// Runs an elementwise kernel on `streams`, the output and then the inputs, if one call can.
[[gnu::noinline]] inline bool map_directly(const Kernel& kernel, int cost,
                                           std::span<const Stream> streams,
                                           const DirectLoops& found) {
  const Stream& out = streams[0];
  const Index size = found.rows * found.columns;
  const double work = static_cast<double>(size) * static_cast<double>(cost + std::ssize(streams));
  if (!found.fit || work > tuning::parallel_work) return false;
  const auto range_of = [&](const Stream& stream) {
    // A constant operand's size is not kept.
    constexpr Index largest_element = 16;
    const Index length = std::max(found.columns * stream.column, largest_element);
    return Region{stream.data, length, 1, {&found.rows, 1}, &stream.row}.range();
  };
  const AddressRange written = range_of(out);
  for (const Stream& in : streams.subspan(1)) {
    const bool same = in.data == out.data && in.row == out.row && in.column == out.column;
    if (!same && range_of(in).meets(written)) return false;
  }
  const Loops loops = found.dense ? Loops{1, 1, size} : Loops{1, found.rows, found.columns};
  if (!suits_map(kernel, streams, loops)) return false;
  kernel.run(kernel.context, streams.data(), loops);
  return true;
}

/// Folds each row (`along`) or each column of some inputs into the dense array `out`, if one call
/// of a kernel can. `streams` has a place for each plane, and then the inputs.
[[gnu::noinline]] inline bool fold_directly(const ErasedReducer& reducer,
                                            const FoldKernels& kernels, std::span<Stream> streams,
                                            Loops loops, bool along, Stream out, Scratch& scratch) {
  const std::size_t planes = reducer.planes.size();
  const Index results = along ? loops.rows : loops.columns;
  const Kernel* kernel = kernels.one_call(along, streams.subspan(planes), loops);
  // A plan would save more on many short folds than it costs.
  if (kernel == nullptr ||
      (results >= 2048 && !along && kernels.suit_finishing(results, loops.rows)))
    return false;
  // Every input is read before any result is written, so they may overlap.
  const auto finished = scratch.array<Stream>(1 + planes);
  finished[0] = out;
  for (std::size_t i = 0; i < planes; ++i) {
    const Index size = reducer.planes[i]->size;
    streams[i] = finished[1 + i] = {scratch.take(results * size), 0, size, size};
  }
  kernel->run(kernel->context, streams.data(), loops);
  reducer.finish.run(reducer.finish.context, finished.data(), {1, 1, results, false});
  return true;
}

}  // namespace weft::detail
