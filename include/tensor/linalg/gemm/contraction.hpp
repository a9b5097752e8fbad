#pragma once

#include <tensor/linalg/gemm/blocks.hpp>
#include <tensor/linalg/gemm/stacks.hpp>

#include <bit>

namespace weft::inline WEFT_TARGET::detail {

/// A product is a sum over an index space whose first axes are the result's and whose others, the
/// depth, are summed. These are the axes of that space along which each array varies.
struct ProductAxes {
  AxisSet left, right, out;
  /// The sizes of the three groups below, in all of the product.
  GemmShape whole{};
  /// An axis of many thin products, like the channels of a depthwise convolution; or -1.
  int thin = -1;

  AxisSet rows() const { return out & left & ~right; }
  AxisSet columns() const { return out & right & ~left; }
  AxisSet depth() const { return (left | right) & ~out; }
};

/// `box` with one index on each axis but `axes`.
[[gnu::noinline]] inline Box only(Box box, AxisSet axes) {
  for (const int axis : Below(box.rank)) {
    if (!contains(axes, axis)) box.extent[axis] = 1;
  }
  return box;
}

[[gnu::noinline]] inline Index size_on(const Box& box, AxisSet axes) {
  Index size = 1;
  for (; axes != 0; axes &= axes - 1) size *= box.extent[std::countr_zero(axes)];
  return size;
}

/// Where each index of some axes lies in `memory`, in row-major order.
[[gnu::noinline]] inline const Index* offsets_on(const Box& box, AxisSet axes,
                                                 const Strided& memory, Scratch& scratch) {
  const auto table = scratch.array<Index>(size_on(box, axes));
  table[0] = 0;
  Index known = 1;
  for (int axis = box.rank - 1; axis >= 0; --axis) {
    if (!contains(axes, axis)) continue;
    const Index stride = memory.stride[axis], all = known * box.extent[axis];
    for (Index i = known; i < all; opaque_add(i, 1)) table[i] = table[i - known] + stride;
    known = all;
  }
  return table.data();
}

/// Dense scratch for `box`, in which the first of `groups` of axes is innermost.
[[gnu::noinline]] inline Strided room_by_groups(const Box& box,
                                                std::initializer_list<AxisSet> groups,
                                                const ErasedElement& element, Scratch& scratch) {
  Index stride = element.size;
  Strided room{scratch.take(box.size() * stride), &element};
  for (const AxisSet group : groups) {
    for (int axis = box.rank - 1; axis >= 0; --axis) {
      if (contains(group, axis))
        room.stride[axis] = std::exchange(stride, stride * box.extent[axis]);
    }
  }
  return room;
}

/// A product of strided memories as a loop of matrix products. Each group of axes becomes one axis
/// of a matrix. If an operand's strides do not allow that, as with the windows of an image, it is
/// read through tables of offsets; any other such array goes through scratch.
class Contraction {
 public:
  enum Array { left, right, out };

  /// The memories have a stride for each axis of `space`.
  Contraction(const Box& space, const ProductAxes& axes, std::span<Strided, 3> memories,
              const ProductKernels& kernels)
      : space_(space), memories_(memories), kernels_(kernels), whole_(axes.whole) {
    AxisSet moving = 0;
    for (const int axis : Below(space.rank)) moving |= AxisSet{space.extent[axis] > 1} << axis;
    const AxisSet depth = axes.depth() & moving;
    const AxisSet rows = matrix_axes(axes.rows() & moving, memories[left], depth);
    AxisSet columns = matrix_axes(axes.columns() & moving, memories[right], depth);
    by_lines_ = suits_lines(columns, depth);
    if (by_lines_) columns = 1U << last(columns);
    forms_ = {{{axes.left | depth, rows, depth},
               {axes.right | depth, depth, columns},
               {axes.out, rows, columns}}};
    loops_ = axes.out & moving & ~(rows | columns);
    for (const int array : Below(3)) {
      forms_[array].in_place = is_matrix(memories[array], forms_[array].down, forms_[array].across);
    }
  }

  /// Whether the kernels take this array as it is.
  bool in_place(Array array) const { return forms_[array].in_place; }

  /// Writes the product, times `*factor`, to `out`, or adds it.
  [[gnu::noinline]] void run(const void* factor, bool accumulates, Scratch& scratch) {
    const bool indexed = !by_lines_ && choose_indexed();
    if (!in_place(left) && !indexed) pack(left, true, scratch);
    if (!in_place(right) && !by_lines_) pack(right, true, scratch, indexed);
    const Strided destination = memories_[out];
    if (!in_place(out)) pack(out, accumulates, scratch, indexed || by_lines_);
    Gemm gemm{matrix(left),
              matrix(right),
              matrix(out),
              factor,
              accumulates,
              &kernels_,
              memories_[out].element,
              memories_[right].element};
    if (indexed) {
      gemm.left.row = gemm.left.column = 0;
      gemm.row_offsets = offsets_on(space_, forms_[left].down, memories_[left], scratch);
      gemm.depth_offsets = offsets_on(space_, forms_[left].across, memories_[left], scratch);
    }
    if (by_lines_) {
      gemm.right.row = 0;
      gemm.right_offsets = offsets_on(space_, forms_[right].down, memories_[right], scratch);
    } else if (gemm.orient(whole_)) {
      std::swap(memories_[left], memories_[right]);
    }
    multiply_all(gemm, scratch);
    if (!in_place(out)) copy(only(space_, forms_[out].varies), destination, memories_[out]);
  }

 private:
  /// The axes along which an array varies, and those that make the two axes of its matrices.
  struct Form {
    AxisSet varies, down, across;
    bool in_place = false;
  };

  /// The highest axis, or 0 if there is none.
  static int last(AxisSet axes) { return static_cast<int>(std::bit_width(axes >> 1)); }

  /// The longest tail of `axes` whose elements are evenly spaced in `memory`.
  [[gnu::noinline]] AxisSet even_tail(AxisSet axes, const Strided& memory) const {
    AxisSet tail = 0;
    for (Index axis = last(axes), next = 0; axes != tail; axis = last(axes & ~tail)) {
      if (tail != 0 && memory.stride[axis] != next) break;
      next = memory.stride[axis] * space_.extent[axis];
      tail |= 1U << axis;
    }
    return tail;
  }

  [[gnu::noinline]] MatrixMemory matrix(const Strided& memory, AxisSet down, AxisSet across) const {
    return MatrixMemory::of(memory.data, size_on(space_, down), size_on(space_, across),
                            memory.stride[last(down)], memory.stride[last(across)],
                            memory.element->size);
  }

  MatrixMemory matrix(Array array) const {
    return matrix(memories_[array], forms_[array].down, forms_[array].across);
  }

  [[gnu::noinline]] bool is_matrix(const Strided& memory, AxisSet down, AxisSet across) const {
    return even_tail(down, memory) == down && even_tail(across, memory) == across &&
           matrix(memory, down, across).is_regular(memory.element->size);
  }

  /// Whether lanes should lie along the contiguous lines of a right operand that is no matrix, such
  /// as the rows of an image. With few filters, a copy of its windows would cost more than their
  /// use.
  bool suits_lines(AxisSet columns, AxisSet depth) const {
    const int line = last(columns);
    return columns != 0 && whole_.rows <= tuning::few_rows && whole_.depth <= tuning::product_run &&
           space_.extent[line] > most_dotted_columns(kernels_) &&
           memories_[right].stride[line] == kernels_.right_size &&
           memories_[out].stride[line] == kernels_.size &&
           !is_matrix(memories_[right], depth, columns);
  }

  /// Whether an operand is read through tables, which takes it to the left. The other operand
  /// must be wide enough to fill the lanes, since those lie along it.
  bool choose_indexed() {
    if (kernels_.right_size != kernels_.size) return false;
    const Index wide = most_dotted_columns(kernels_);
    const bool left_suits = !in_place(left) && whole_.columns > wide;
    const bool right_suits = !in_place(right) && whole_.rows > wide;
    if (right_suits && (!left_suits || sparsity(right) < sparsity(left))) {
      std::swap(memories_[left], memories_[right]);
      std::swap(forms_[left], forms_[right]);
      for (Form& form : forms_) std::swap(form.down, form.across);
      std::swap(whole_.rows, whole_.columns);
    }
    return left_suits || right_suits;
  }

  /// The bytes that an operand spans, for each of its elements. It is least for windows.
  [[gnu::noinline]] double sparsity(Array array) const {
    const AxisSet axes = forms_[array].down | forms_[array].across;
    Index span = 0;
    for (const int axis : Below(space_.rank)) {
      if (contains(axes, axis))
        span += (space_.extent[axis] - 1) * magnitude(memories_[array].stride[axis]);
    }
    return static_cast<double>(span) / static_cast<double>(size_on(space_, axes));
  }

  /// Those of the result's axes in `group` that go into one matrix. The others become loops, where
  /// that saves a copy and leaves enough rows.
  [[gnu::noinline]] AxisSet matrix_axes(AxisSet group, const Strided& operand,
                                        AxisSet depth) const {
    if (std::popcount(group) <= 1) return group;
    const AxisSet in_out = even_tail(group, memories_[out]);
    const AxisSet in_both = even_tail(in_out, operand);
    if (size_on(space_, in_both) >= tuning::product_enough_rows &&
        is_matrix(operand, in_both, depth)) {
      return in_both;
    }
    // Each turn of a loop packs the other operand again, which can cost more than copying the
    // result.
    return size_on(space_, in_out) >= std::max(tuning::product_enough_rows, size_on(space_, depth))
               ? in_out
               : group;
  }

  /// How well a copy from `memory` goes if `axes` are innermost.
  [[gnu::noinline]] double appeal(const Strided& memory, AxisSet axes) const {
    if (axes == 0) return 0;
    const auto step = static_cast<double>(magnitude(memory.stride[last(axes)]));
    return static_cast<double>(
               std::min(size_on(space_, even_tail(axes, memory)), tuning::long_copy_run)) /
           std::max(step, 1.0);
  }

  [[gnu::noinline]] void pack(Array array, bool with_values, Scratch& scratch,
                              bool by_rows = false) {
    const Form& form = forms_[array];
    Strided& memory = memories_[array];
    by_rows = by_rows || appeal(memory, form.across) >= appeal(memory, form.down);
    const Box box = only(space_, form.varies);
    const Strided packed = room_by_groups(box,
                                          {by_rows ? form.across : form.down,
                                           by_rows ? form.down : form.across, loops_ & form.varies},
                                          *memory.element, scratch);
    if (with_values) copy(box, packed, memory);
    memory = packed;
  }

  void multiply_all(const Gemm& gemm, Scratch& scratch) const {
    if (loops_ == 0) return multiply(gemm, scratch);
    const Box loops = only(space_, loops_);
    // A call costs about this much work.
    const double each = gemm.work() + 32;
    const auto per_task = static_cast<Index>(tuning::parallel_work / 4 / each) + 1;
    const Tiling tasks(loops, tile_extents(loops, Dims{}, per_task));
    share_out(tasks.size(), each * static_cast<double>(loops.size()), scratch,
              [&](Index i, Scratch& own) { run_loops(loops, tasks[i], gemm, own); });
  }

  void run_loops(const Box& loops, const Box& part, Gemm gemm, Scratch& scratch) const {
    Strided walked[] = {memories_[left].within(loops, part), memories_[right].within(loops, part),
                        memories_[out].within(loops, part)};
    Nest nest(part, walked);
    nest.merge_axes();
    if (nest.rank == 0) nest.insert_axis(0);
    const int inner = nest.rank - 1;
    const Index count = nest.extent[inner];
    const std::array steps{walked[left].stride[inner], walked[right].stride[inner],
                           walked[out].stride[inner]};
    const bool is_short = threads_for(gemm.work()) == 1;
    nest.walk(inner, [&] {
      gemm.left.data = walked[left].data, gemm.right.data = walked[right].data,
      gemm.out.data = walked[out].data;
      if (suits_lanes(gemm, count)) return multiply_in_lanes(gemm, count, steps, scratch);
      if (is_short && runs_in_place(gemm)) return multiply_in_place(gemm, count, steps);
      for (Index i = 0; i < count; ++i) {
        multiply(gemm, scratch);
        gemm.left.data += steps[left], gemm.right.data += steps[right], gemm.out.data += steps[out];
      }
    });
  }

  const Box& space_;
  std::span<Strided, 3> memories_;
  const ProductKernels& kernels_;
  GemmShape whole_;
  std::array<Form, 3> forms_;
  AxisSet loops_;
  bool by_lines_;
};

}  // namespace weft::inline WEFT_TARGET::detail
