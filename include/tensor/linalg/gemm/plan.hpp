#pragma once

#include <expr/engine/loops/inputs.hpp>
#include <expr/engine/schedule/stage.hpp>
#include <tensor/linalg/gemm/contraction.hpp>
#include <tensor/linalg/gemm/lanewise.hpp>

namespace weft::inline WEFT_TARGET::detail {

/// An operand of a product, and the axis of the product's index space that each of its axes is.
struct ProductOperand {
  Plan* plan;
  const int* axes;

  /// Its axes that are not broadcast.
  [[gnu::noinline]] AxisSet varies() const {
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

  [[gnu::noinline]] Box part(const Box& space) const {
    Box box(plan->shape());
    for (int axis = 0; axis < box.rank; ++axis) {
      if (box.extent[axis] == 1) continue;
      box.offset[axis] = space.offset[axes[axis]];
      box.extent[axis] = space.extent[axes[axis]];
    }
    return box;
  }

  /// Its elements, with a stride for each axis of `space`.
  [[gnu::noinline]] Strided read(const Box& space, Scratch& scratch) const {
    const Strided own = read_part(part(space), scratch);
    Strided memory{own.data, own.element};
    for (int axis = 0; axis < plan->rank(); ++axis) {
      if (plan->shape()[axis] != 1) memory.stride[axes[axis]] = own.stride[axis];
    }
    return memory;
  }

 private:
  /// A formula over transposed matrices is computed in their order, since the kernels take either.
  Strided read_part(const Box& box, Scratch& scratch) const {
    const int last = box.rank - 1;
    Dims grain{};
    if (plan->role() == Plan::Role::other && (last == 1 || last == 2)) plan->prefer(grain);
    if (last < 1 || grain[last - 1] != whole_axis || grain[last] == whole_axis ||
        plan->lends(box).granted) {
      return plan->read(box, scratch);
    }
    Strided memory = scratch.take(plan->element(), box);
    memory.stride[last - 1] = plan->element().size;
    memory.stride[last] = box.extent[last - 1] * plan->element().size;
    const Scratch::Scope scope(scratch);
    plan->fill(box, memory, scratch);
    return memory;
  }
};

/// Sums products over the last axes of an index space: `matmul`, `einsum` and `conv2d` alike.
///
/// An operand that has to be computed or packed is so a tile at a time, and scratch stays bounded.
/// Tiles depend on shapes and strides alone.
class ProductPlan final : public Plan {
 public:
  /// `addend`, if there is one, is memory to which the product is added.
  ProductPlan(std::span<const Index> shape, std::span<const Index> depth, ProductOperand left,
              ProductOperand right, Plan* addend, const ProductKernels& kernels, const void* factor,
              Scratch& scratch)
      : Plan(shape, left.plan->element(), static_cast<double>(product(depth)) / 4 + 1),
        depth_(depth),
        operands_{left, right},
        axes_{left.varies(), right.varies(), all_axes(rank())},
        larger_(left.plan->size() >= right.plan->size() ? Contraction::left : Contraction::right),
        addend_(addend),
        kernels_(kernels),
        factor_(factor) {
    mark_as(Family::product);
    axes_.whole = {size_on(whole(), axes_.rows()), size_on(whole(), axes_.columns()),
                   product(depth)};
    if (depth.size() > 1 && larger_ == Contraction::right)
      axes_.thin = thin_axis(whole(), axes_, kernels);
    // Each tile of the result would compute the smaller operand again. So that is stored, unless
    // the result is smaller still, and can be one tile.
    Plan*& smaller = operands_[1 - larger_].plan;
    if (smaller->role() == Role::other &&
        (smaller->size() <= tuning::task_box || smaller->size() < size())) {
      smaller = &scratch.make<Stage>(*smaller, Identity());
    }
    for (const ProductOperand& operand : operands_) adopt(*operand.plan, operand.aligned());
    if (addend != nullptr) adopt(*addend, rank());
  }

  /// Sets how many leading axes blocks of rows may cut, without making the matrices inefficiently
  /// small.
  void divide(Stage& stage) const {
    const Box all(shape());
    for (int& axis = stage.divisible = 0; axis < rank() && size() > 0; ++axis) {
      const bool is_row = contains(axes_.rows(), axis);
      if (!is_row && !contains(axes_.columns(), axis)) continue;
      if (axis == rank() - 1 || operands_[is_row ? 1 : 0].plan->role() == Role::other) return;
      const AxisSet later = (is_row ? axes_.rows() : axes_.columns()) & ~all_axes(axis + 1);
      if (size_on(all, later) >= tuning::product_enough_rows) continue;
      const Index width = is_row ? axes_.whole.columns : axes_.whole.rows,
                  depth = axes_.whole.depth;
      if (std::max(width, depth) <= tuning::product_short_row) continue;
      if (width <= tuning::few_rows) {
        stage.least_rows = ceil_div(4 * tuning::task_box / depth + 1, size_on(all, later));
        continue;
      }
      // The longer the sums, the less a pass over the result matters beside packing.
      const Index least =
          ceil_div(std::max(tuning::product_block_rows, std::min(width, depth) / 96 * 48),
                   size_on(all, later));
      if (product(shape().first(axis + 1)) < 2 * tuning::tasks_per_thread * least) return;
      stage.least_rows = least;
    }
  }

  /// `box` with all of the depth, unless it has axes for a part of that already.
  Box space_of(Box box) const {
    for (const Index extent : depth_.subspan(box.rank - rank())) {
      box.offset[box.rank] = 0;
      box.extent[box.rank++] = extent;
    }
    return box;
  }

  /// Whether a box may have axes for any part of the depth.
  bool divides_depth() const { return addend_ == nullptr && kernels_.scales == nullptr; }

  void ask(const Box& box, Request request) const override {
    for (const ProductOperand& each : operands_) request(*each.plan, each.part(space_of(box)));
    if (addend_ != nullptr) request(*addend_, box);
  }

  void fill(const Box& box, const Strided& out, Scratch& scratch) const override {
    const Scratch::Scope scope(scratch);
    if (addend_ != nullptr) {
      const Strided held = addend_->read(box, scratch);
      if (held.data != out.data) copy(box, out, held);
    }
    const Box space = space_of(box);
    bool in_place = is_stored(0, space) && is_stored(1, space);
    if (in_place) {
      auto memories = memories_of(space, out, scratch);
      Contraction all(space, axes_, memories, kernels_);
      in_place = all.in_place(larger_) && all.in_place(Contraction::out);
      if (in_place && axes_.whole.depth <= tuning::product_leaf)
        return all.run(factor_, addend_ != nullptr, scratch);
    }
    const Box tile = tile_of(space, in_place);
    Dims whole_depth = tile.extent;
    std::copy(depth_.begin(), depth_.end(), whole_depth.begin() + rank());
    const Tiling tiles(space, whole_depth);
    share_out(tiles.size(), work_in(box), scratch, [&](Index i, Scratch& own) {
      const Slices slices{Tiling(tiles[i], tile.extent), only(tiles[i], axes_.out),
                          tuning::product_leaf / size_on(tile, ~axes_.out & all_axes(space.rank))};
      sum_slices(slices, 0, slices.all.size(), out.within(space, tiles[i]), addend_ != nullptr,
                 own);
    });
  }

  /// Makes known some memory that the kernels read by themselves.
  void also_read(TablePlan& table) { adopt(table, 0); }

  void add(const Box& box, const Strided& to, const Strided& dense) const {
    Strided operands[] = {to, dense};
    Nest nest(box, operands);
    nest.merge_axes();
    if (nest.rank == 0) nest.insert_axis(0);
    Tile row{};
    row.columns = nest.extent[nest.rank - 1], row.out_column = operands[0].stride[nest.rank - 1];
    row.accumulates = true;
    nest.walk(nest.rank - 1, [&] {
      row.out = operands[0].data, row.right = operands[1].data;
      kernels_.add(row);
    });
  }

  const char* name() const override { return "product"; }

  void prefer(Dims& /*grain*/) const override {}

 private:
  /// One tile of the result, cut along the depth.
  struct Slices {
    Tiling all;
    Box result;
    /// How many of them are added in order.
    Index per_leaf;
  };

  [[gnu::noinline]] bool is_stored(int side, const Box& space) const {
    const ProductOperand& operand = operands_[side];
    return operand.plan->role() != Role::other || operand.plan->lends(operand.part(space)).granted;
  }

  [[gnu::noinline]] std::array<Strided, 3> memories_of(const Box& space, const Strided& out,
                                                       Scratch& scratch) const {
    return {operands_[0].read(space, scratch), operands_[1].read(space, scratch), out};
  }

  /// Tiles compute each element of an operand once.
  [[gnu::noinline]] Box tile_of(const Box& space, bool in_place) const {
    const AxisSet own = larger_ == Contraction::left ? axes_.rows() : axes_.columns();
    const AxisSet other = (axes_.rows() | axes_.columns()) & ~own;
    Box tile = space;
    const auto limit = [&](AxisSet axes, Index count) __attribute__((noinline)) {
      const Dims extent = tile_extents(only(space, axes), Dims{}, std::max<Index>(count, 1));
      for (const int axis : Below(space.rank)) {
        if (contains(axes, axis)) tile.extent[axis] = extent[axis];
      }
    };
    const Index width = size_on(space, other),
                depth = std::min(axes_.whole.depth, tuning::product_leaf);
    const Index longest = std::max(width, depth);
    const Index least =
        in_place ? std::max(tuning::product_in_place_tile, 16 * tuning::task_box / width)
        : width <= tuning::few_rows && depth_.size() == 1
            ? 8
            : std::clamp(2 * width, tuning::least_product_tile, tuning::most_product_tile);
    // Thin products fill the lanes together, so a tile has a short part of each.
    const Index thin_room = 2 * tuning::task_box;
    if (is_stored(1 - larger_, space))
      limit(own, axes_.thin >= 0 && !in_place
                     ? std::min(thin_room / longest, tuning::task_box / kernels_.lanes)
                     : std::max(least, tuning::task_box / longest));
    const Index height = size_on(tile, own);
    // Several axes of depth are usually those of windows, which take far less room than their size.
    const Index fitting = 2 * tuning::task_box / height / tuning::product_run * tuning::product_run;
    const bool whole_leaf =
        in_place ||
        (depth_.size() > 1 && (width > tuning::few_rows || height <= tuning::windowed_tile));
    limit(~axes_.out & all_axes(space.rank),
          whole_leaf ? tuning::product_leaf
                     : std::clamp(fitting, tuning::product_run, tuning::product_leaf));
    const Index each = std::max(height, width) * longest;
    limit(axes_.out & ~(own | other), axes_.thin >= 0 && each <= thin_room
                                          ? round_up(tuning::task_box / each + 1, kernels_.lanes)
                                          : tuning::task_box / each);
    return tile;
  }

  /// Sums `count` slices into `out`, in a tree that depends on their number alone.
  [[gnu::noinline]] void sum_slices(const Slices& slices, Index first, Index count,
                                    const Strided& out, bool accumulates, Scratch& scratch) const {
    const Index leaves = ceil_div(count, slices.per_leaf);
    if (leaves == 1) {
      for (Index k = 0; k < count; ++k) {
        const Scratch::Scope scope(scratch);
        const Box slice = slices.all[first + k];
        auto memories = memories_of(slice, out, scratch);
        const bool adds = accumulates || k > 0;
        if (axes_.thin < 0 || !Lanewise(slice, axes_, memories, kernels_)
                                   .try_run(factor_, adds, !is_stored(1, slice), scratch))
          Contraction(slice, axes_, memories, kernels_).run(factor_, adds, scratch);
      }
      return;
    }
    const Scratch::Scope scope(scratch);
    const Index parts = std::min(leaves, tuning::product_branches), size = slices.result.size();
    const double work = work_in(slices.result) * static_cast<double>(count) /
                        static_cast<double>(slices.all.size());
    // Threads take branches if there is room for all their sums, and else blocks of each.
    const Index together = size <= tuning::task_box && threads_across(parts, work) > 1 ? parts : 1;
    std::byte* const room = scratch.take(together * size * element().size);
    const auto branch = [&](Index i) {
      Strided memory = Strided::dense(room + i * size * element().size, element(), slices.result);
      std::fill(memory.stride.begin() + rank(), memory.stride.end(), 0);
      return memory;
    };
    for (Index done = 0; done < parts; done += together) {
      parallel_for(together, work, scratch, [&](Index i, Scratch& own) {
        const Index part = done + i, begin = part_start(leaves, parts, part) * slices.per_leaf;
        const Index end = std::min(count, part_start(leaves, parts, part + 1) * slices.per_leaf);
        sum_slices(slices, first + begin, end - begin, part == 0 ? out : branch(i),
                   part == 0 && accumulates, own);
      });
      for (Index i = done == 0 ? 1 : 0; i < together; ++i) add(slices.result, out, branch(i));
    }
  }

  std::span<const Index> depth_;
  std::array<ProductOperand, 2> operands_;
  ProductAxes axes_;
  Contraction::Array larger_;
  const Plan* addend_;
  const ProductKernels& kernels_;
  const void* factor_;
};

WEFT_ENGINE Stage& product_plan(std::span<const Index> shape, std::span<const Index> depth,
                                ProductOperand left, ProductOperand right, Plan* addend,
                                const ProductKernels& kernels, const void* factor,
                                const Identity& identity, Scratch& scratch) {
  auto& plan =
      scratch.make<ProductPlan>(shape, depth, left, right, addend, kernels, factor, scratch);
  auto& stage = scratch.make<Stage>(plan, identity, 0);
  plan.divide(stage);
  return stage;
}

}  // namespace weft::inline WEFT_TARGET::detail
