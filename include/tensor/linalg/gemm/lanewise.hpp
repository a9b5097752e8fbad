#pragma once

#include <tensor/linalg/gemm/contraction.hpp>

// A depthwise convolution is a product of one row for each channel, which leaves a tile nothing to
// reuse. Instead each lane takes a channel, so any stride and any size of image fill the batches.

namespace weft::inline WEFT_TARGET::detail {

/// The axis along which a product is many thin ones, or -1.
inline int thin_axis(const Box& result, const ProductAxes& axes, const ProductKernels& kernels) {
  const AxisSet shared = axes.left & axes.right & axes.out;
  const bool suits = kernels.lanewise != nullptr && std::has_single_bit(shared) &&
                     axes.whole.rows == 1 &&
                     4 * size_on(result, shared) >= tuning::lanewise_quarters * kernels.lanes;
  return suits ? std::countr_zero(shared) : -1;
}

/// A product whose right operand is the windows of images, with `axes.thin` in the lanes.
class Lanewise {
 public:
  Lanewise(const Box& space, const ProductAxes& axes, std::span<const Strided, 3> memories,
           const ProductKernels& kernels)
      : space_(space),
        axes_(axes),
        memories_(memories),
        kernels_(kernels),
        images_(only(space, axes.right | axes.depth())) {
    // The axes that stay inside one image become one, which runs over its memory.
    const Dims& stride = memories[Contraction::right].stride;
    Index span = 0;
    for (const int axis : Below(space.rank)) {
      if (images_.extent[axis] == 1 || magnitude(stride[axis]) >= magnitude(stride[axes.thin]))
        continue;
      const Index reach = (std::exchange(images_.extent[axis], 1) - 1) * stride[axis];
      inside_ |= 1U << axis, span += magnitude(reach), lowest_ += std::min<Index>(reach, 0);
    }
    if (inside_ != 0) images_.extent[std::countr_zero(inside_)] = span / kernels.size + 1;
  }

  /// As `Contraction::run`; false, with nothing written, unless the windows overlap. Memory between
  /// them is read too, so there must be none unless the images are `in_scratch`.
  [[gnu::noinline]] bool try_run(const void* factor, bool accumulates, bool in_scratch,
                                 Scratch& scratch) const {
    if (images_.size() >= size_on(space_, axes_.right) || (!in_scratch && has_gaps())) return false;
    for (Index first = 0; first < space_.extent[axes_.thin]; first += kernels_.lanes) {
      const Scratch::Scope scope(scratch);
      run_batch(first, factor, accumulates, scratch);
    }
    return true;
  }

 private:
  /// Whether some axis steps beyond what the axes with shorter strides cover.
  bool has_gaps() const {
    const auto step = [&](int axis) {
      return contains(inside_, axis) ? magnitude(memories_[Contraction::right].stride[axis]) : 0;
    };
    for (const int axis : Below(space_.rank)) {
      Index covered = kernels_.size;
      for (const int other : Below(space_.rank)) {
        if (step(other) < step(axis)) covered += (space_.extent[other] - 1) * step(other);
      }
      if (step(axis) > covered) return true;
    }
    return false;
  }

  /// Runs the products from number `first` on that fill one batch.
  void run_batch(Index first, const void* factor, bool accumulates, Scratch& scratch) const {
    const int thin = axes_.thin;
    const Index lanes = kernels_.lanes, size = kernels_.size, bytes = lanes * size;
    const Index count = std::min(lanes, space_.extent[thin] - first);
    Box boxes[] = {only(space_, axes_.left | axes_.depth()), images_, only(space_, axes_.out)};
    const AxisSet inner[] = {axes_.depth(), inside_, axes_.columns()};
    Strided given[3], packed[3];
    for (const int a : Below(3)) {
      given[a] = memories_[a];
      given[a].data += first * given[a].stride[thin];
      if (a == Contraction::right)
        given[a].data += lowest_, given[a].stride[std::countr_zero(inside_)] = size;
      boxes[a].extent[thin] = lanes;
      packed[a] = room_by_groups(boxes[a], {1U << thin, inner[a], ~(inner[a] | 1U << thin)},
                                 *given[a].element, scratch);
      if (count < lanes) std::memset(packed[a].data, 0, boxes[a].size() * size);
      boxes[a].extent[thin] = count;
      if (a != Contraction::out || accumulates) copy(boxes[a], packed[a], given[a]);
    }
    auto& [left, windows, out] = packed;
    for (const int axis : Below(space_.rank)) {
      if (contains(inside_, axis))
        windows.stride[axis] = memories_[Contraction::right].stride[axis] * lanes;
    }
    const Index places = size_on(space_, axes_.columns()), depth = size_on(space_, axes_.depth());
    Gemm g{{windows.data - lowest_ * lanes, places, depth, 0, 0},
           {left.data, depth, lanes, bytes, size},
           {out.data, places, lanes, bytes, size},
           factor,
           accumulates,
           &kernels_,
           out.element,
           out.element};
    g.row_offsets = offsets_on(space_, axes_.columns(), windows, scratch);
    g.depth_offsets = offsets_on(space_, axes_.depth(), windows, scratch);
    for (Index k = 0; k < depth; k += tuning::product_run)
      kernels_.lanewise(tile_of(g.slice(k, tuning::product_run)));
    copy(boxes[Contraction::out], given[Contraction::out], out);
  }

  const Box& space_;
  const ProductAxes& axes_;
  std::span<const Strided, 3> memories_;
  const ProductKernels& kernels_;
  /// The memory that the windows cover. It starts `lowest_` bytes from their first element.
  Box images_;
  AxisSet inside_ = 0;
  Index lowest_ = 0;
};

}  // namespace weft::inline WEFT_TARGET::detail
