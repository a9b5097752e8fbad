#pragma once

#include <expr/engine/loops/inputs.hpp>
#include <expr/engine/schedule/stage.hpp>
#include <tensor/linalg/contraction.hpp>

namespace weft::inline WEFT_TARGET::detail {

/// An operand of a product, and the axis of the product's index space that each of its axes is.
struct ProductOperand {
  Plan* plan;
  const int* axes;

  /// Its axes that are not broadcast.
  AxisSet varies() const {
    AxisSet set = 0;
    for (int axis = 0; axis < plan->rank(); ++axis) {
      if (plan->shape()[axis] != 1) set |= 1U << axes[axis];
    }
    return set;
  }

  /// How many leading axes it shares with the result. Never all, since a product writes an element
  /// before it has read everything that goes into it.
  int aligned() const {
    int axis = 0;
    while (axis < plan->rank() - 1 && axes[axis] == axis) ++axis;
    return axis;
  }

  Box part(const Box& space) const {
    Box box(plan->shape());
    for (int axis = 0; axis < box.rank; ++axis) {
      if (box.extent[axis] == 1) continue;
      box.offset[axis] = space.offset[axes[axis]];
      box.extent[axis] = space.extent[axes[axis]];
    }
    return box;
  }

  /// Its elements, with a stride for each axis of `space`.
  Strided read(const Box& space, Scratch& scratch) const {
    const Strided own = plan->read(part(space), scratch);
    Strided memory{own.data, own.element};
    for (int axis = 0; axis < plan->rank(); ++axis) {
      if (plan->shape()[axis] != 1) memory.stride[axes[axis]] = own.stride[axis];
    }
    return memory;
  }
};

/// Sums products over the last axes of an index space: `matmul`, `einsum` and `conv2d` alike.
///
/// If the larger operand has to be computed or packed, that is done a tile at a time, so scratch
/// stays bounded. Tiles depend on shapes and strides alone.
class ProductPlan final : public Plan {
 public:
  /// `addend`, if there is one, is memory to which the product is added.
  ProductPlan(std::span<const Index> shape, std::span<const Index> depth, ProductOperand left,
              ProductOperand right, Plan* addend, const GemmKernels& kernels, const void* factor,
              Scratch& scratch)
      : Plan(shape, left.plan->element(), static_cast<double>(product(depth))),
        depth_(depth),
        operands_{left, right},
        axes_{left.varies(), right.varies(), all_axes(rank())},
        larger_(left.plan->size() >= right.plan->size() ? Contraction::left : Contraction::right),
        addend_(addend),
        kernels_(kernels),
        factor_(factor) {
    // Every tile reads the smaller operand again, so it is computed beforehand.
    Plan*& smaller = operands_[1 - larger_].plan;
    if (smaller->role() == Role::other) smaller = &scratch.make<Stage>(*smaller, Identity());
    for (const ProductOperand& operand : operands_) adopt(*operand.plan, operand.aligned());
    if (addend != nullptr) adopt(*addend, rank());
  }

  /// The leading axes that blocks of rows may cut without making the matrices inefficiently small.
  int row_axes() const {
    const Box all(shape());
    for (int axis = 0; axis < rank(); ++axis) {
      const bool is_row = contains(axes_.rows(), axis);
      if (!is_row && !contains(axes_.columns(), axis)) continue;
      const AxisSet later = (is_row ? axes_.rows() : axes_.columns()) & ~all_axes(axis + 1);
      const Index width = size_on(all, is_row ? axes_.columns() : axes_.rows());
      const bool efficient = size_on(all, later) >= Contraction::enough_rows ||
                             std::max(width, product(depth_)) <= short_row;
      const bool recomputes = operands_[is_row ? 1 : 0].plan->role() == Role::other;
      if (!efficient || recomputes || axis == rank() - 1) return axis;
    }
    return rank();
  }

  void fill(const Box& box, const Strided& out, Scratch& scratch) const override {
    const Scratch::Scope scope(scratch);
    if (addend_ != nullptr) {
      const Strided held = addend_->read(box, scratch);
      if (held.data != out.data) copy(box, out, held);
    }
    Box space = box;
    for (const Index extent : depth_) {
      space.offset[space.rank] = 0;
      space.extent[space.rank++] = extent;
    }
    const ProductOperand& larger = operands_[larger_];
    if (larger.plan->role() != Role::other || larger.plan->lends(larger.part(space)).granted) {
      auto memories = memories_of(space, out, scratch);
      Contraction all(space, axes_, memories);
      if (all.in_place(larger_) && all.in_place(Contraction::out)) {
        return all.run(kernels_, factor_, addend_ != nullptr, scratch);
      }
    }
    fill_tiles(space, out, scratch);
  }

  const char* name() const override { return "product"; }

  void prefer(Dims& /*grain*/) const override {}

 private:
  /// A block in cache holds enough rows of this length.
  static constexpr Index short_row = 256;
  /// The most elements of an operand that one thread packs at a time.
  static constexpr Index most_packed = 2 << 20;

  std::array<Strided, 3> memories_of(const Box& space, const Strided& out, Scratch& scratch) const {
    return {operands_[0].read(space, scratch), operands_[1].read(space, scratch), out};
  }

  /// Tiles cut only the larger operand's axes, so each of its elements is computed once.
  Box tile_of(const Box& space) const {
    const AxisSet own = larger_ == Contraction::left ? axes_.rows() : axes_.columns();
    const AxisSet other = (axes_.rows() | axes_.columns()) & ~own;
    Box tile = space;
    const auto limit = [&](AxisSet axes, Index count) {
      const Dims extent = tile_extents(only(space, axes), Dims{}, std::max<Index>(count, 1));
      for (int axis = 0; axis < space.rank; ++axis) {
        if (contains(axes, axis)) tile.extent[axis] = extent[axis];
      }
    };
    const Index width = size_on(space, other);
    const Index longest = std::max(width, product(depth_));
    limit(own, std::max(std::clamp<Index>(width, 512, 1024), tuning::task_box / longest));
    const Index height = size_on(tile, own);
    limit(axes_.depth(), most_packed / height);
    limit(axes_.out & ~(own | other), tuning::task_box / (std::max(height, width) * longest));
    return tile;
  }

  [[gnu::noinline]] void fill_tiles(const Box& space, const Strided& out, Scratch& scratch) const {
    const Box tile = tile_of(space);
    Dims whole_depth = tile.extent;
    std::copy(depth_.begin(), depth_.end(), whole_depth.begin() + rank());
    const Tiling tiles(space, whole_depth);
    const double share =
        static_cast<double>(size_on(space, axes_.out)) / static_cast<double>(size());
    share_out(tiles.size(), work() * share, scratch, [&](Index i, Scratch& own) {
      const Tiling slices(tiles[i], tile.extent);
      for (Index k = 0; k < slices.size(); ++k) {
        const Scratch::Scope scope(own);
        const Box slice = slices[k];
        auto memories = memories_of(slice, out.within(space, tiles[i]), own);
        Contraction(slice, axes_, memories)
            .run(kernels_, factor_, addend_ != nullptr || k > 0, own);
      }
    });
  }

  std::span<const Index> depth_;
  std::array<ProductOperand, 2> operands_;
  ProductAxes axes_;
  Contraction::Array larger_;
  const Plan* addend_;
  const GemmKernels& kernels_;
  const void* factor_;
};

[[gnu::noinline]] inline Plan& product_plan(std::span<const Index> shape,
                                            std::span<const Index> depth, ProductOperand left,
                                            ProductOperand right, Plan* addend,
                                            const GemmKernels& kernels, const void* factor,
                                            const Identity& identity, Scratch& scratch) {
  auto& plan =
      scratch.make<ProductPlan>(shape, depth, left, right, addend, kernels, factor, scratch);
  return scratch.make<Stage>(plan, identity, plan.row_axes());
}

}  // namespace weft::inline WEFT_TARGET::detail
