#pragma once

#include <expr/engine/copy/copy.hpp>
#include <tensor/linalg/gemm.hpp>

#include <bit>

namespace weft::inline WEFT_TARGET::detail {

/// A product is a sum over an index space whose first axes are the result's and whose others, the
/// depth, are summed. These are the axes of that space along which each array varies.
struct ProductAxes {
  AxisSet left, right, out;

  AxisSet rows() const { return out & left & ~right; }
  AxisSet columns() const { return out & right & ~left; }
  AxisSet depth() const { return (left | right) & ~out; }
};

/// `box` with one index on each axis but `axes`.
inline Box only(Box box, AxisSet axes) {
  for (int axis = 0; axis < box.rank; ++axis) {
    if (!contains(axes, axis)) box.extent[axis] = 1;
  }
  return box;
}

inline Index size_on(const Box& box, AxisSet axes) {
  Index size = 1;
  for (; axes != 0; axes &= axes - 1) size *= box.extent[std::countr_zero(axes)];
  return size;
}

/// A product of strided memories as a loop of matrix products. Each group of axes becomes one axis
/// of a matrix, and an array whose strides do not allow that goes through scratch.
class Contraction {
 public:
  /// With this many rows, a product's packing is a small part of its time.
  static constexpr Index enough_rows = 128;

  enum Array { left, right, out };

  /// The memories have a stride for each axis of `space`.
  Contraction(const Box& space, const ProductAxes& axes, std::span<Strided, 3> memories)
      : space_(space), memories_(memories), size_(memories[out].element->size) {
    AxisSet moving = 0;
    for (int axis = 0; axis < space.rank; ++axis) moving |= AxisSet{space.extent[axis] > 1} << axis;
    const AxisSet depth = axes.depth() & moving;
    const AxisSet rows = matrix_axes(axes.rows() & moving, memories[left], depth);
    const AxisSet columns = matrix_axes(axes.columns() & moving, memories[right], depth);
    forms_ = {{{axes.left | depth, rows, depth},
               {axes.right | depth, depth, columns},
               {axes.out, rows, columns}}};
    loops_ = axes.out & moving & ~(rows | columns);
    for (const Array array : {left, right, out}) {
      forms_[array].in_place = is_matrix(memories[array], forms_[array].down, forms_[array].across);
    }
  }

  /// Whether the kernels take this array where it is.
  bool in_place(Array array) const { return forms_[array].in_place; }

  /// Writes the product, times `*factor`, to `out`, or adds it.
  void run(const GemmKernels& kernels, const void* factor, bool accumulates, Scratch& scratch) {
    if (!in_place(left)) pack(left, true, scratch);
    if (!in_place(right)) pack(right, true, scratch);
    if (in_place(out)) return multiply(kernels, factor, accumulates, scratch);
    const Strided destination = memories_[out];
    pack(out, accumulates, scratch);
    multiply(kernels, factor, accumulates, scratch);
    copy(only(space_, forms_[out].varies), destination, memories_[out]);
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
  AxisSet even_tail(AxisSet axes, const Strided& memory) const {
    AxisSet tail = 0;
    for (Index axis = last(axes), next = 0; axes != tail; axis = last(axes & ~tail)) {
      if (tail != 0 && memory.stride[axis] != next) break;
      next = memory.stride[axis] * space_.extent[axis];
      tail |= 1U << axis;
    }
    return tail;
  }

  MatrixMemory matrix(const Strided& memory, AxisSet down, AxisSet across) const {
    return MatrixMemory::of(memory.data, size_on(space_, down), size_on(space_, across),
                            memory.stride[last(down)], memory.stride[last(across)], size_);
  }

  MatrixMemory matrix(Array array) const {
    return matrix(memories_[array], forms_[array].down, forms_[array].across);
  }

  bool is_matrix(const Strided& memory, AxisSet down, AxisSet across) const {
    return even_tail(down, memory) == down && even_tail(across, memory) == across &&
           matrix(memory, down, across).is_regular(size_);
  }

  /// Those of the result's axes in `group` that go into one matrix. The others become loops, where
  /// that saves a copy and leaves enough rows.
  AxisSet matrix_axes(AxisSet group, const Strided& operand, AxisSet depth) const {
    if (std::popcount(group) <= 1) return group;
    const AxisSet in_out = even_tail(group, memories_[out]);
    const AxisSet in_both = even_tail(in_out, operand);
    if (size_on(space_, in_both) >= enough_rows && is_matrix(operand, in_both, depth)) {
      return in_both;
    }
    // Each turn of a loop packs the other operand again, which can cost more than copying the
    // result.
    return size_on(space_, in_out) >= std::max(enough_rows, size_on(space_, depth)) ? in_out
                                                                                    : group;
  }

  /// How well a copy from `memory` goes if `axes` are innermost.
  double appeal(const Strided& memory, AxisSet axes) const {
    if (axes == 0) return 0;
    const auto step = static_cast<double>(magnitude(memory.stride[last(axes)]));
    return static_cast<double>(std::min<Index>(size_on(space_, even_tail(axes, memory)), 64)) /
           std::max(step, 1.0);
  }

  void pack(Array array, bool with_values, Scratch& scratch) {
    const Form& form = forms_[array];
    Strided& memory = memories_[array];
    const bool by_rows = appeal(memory, form.across) >= appeal(memory, form.down);
    const Box box = only(space_, form.varies);
    Strided packed{scratch.take(box.size() * size_), memory.element};
    Index stride = size_;
    for (const AxisSet group : {by_rows ? form.across : form.down,
                                by_rows ? form.down : form.across, loops_ & form.varies}) {
      for (int axis = space_.rank - 1; axis >= 0; --axis) {
        if (contains(group, axis)) {
          packed.stride[axis] = std::exchange(stride, stride * space_.extent[axis]);
        }
      }
    }
    if (with_values) copy(box, packed, memory);
    memory = packed;
  }

  void multiply(const GemmKernels& kernels, const void* factor, bool accumulates,
                Scratch& scratch) {
    Gemm gemm{matrix(left), matrix(right), matrix(out), factor, accumulates};
    if (gemm.needs_transposing(size_)) {
      gemm = gemm.transposed();
      std::swap(memories_[left], memories_[right]);
    }
    const GemmKernel& kernel = kernels.choose(gemm);
    if (loops_ == 0) return run_gemm(kernel, gemm, scratch);
    const Box loops = only(space_, loops_);
    // A call costs about as much as this many products.
    const double each = gemm.work() + 512;
    const auto per_task = static_cast<Index>(tuning::parallel_work / 4 / each) + 1;
    const Tiling tasks(loops, tile_extents(loops, Dims{}, per_task));
    share_out(tasks.size(), each * static_cast<double>(loops.size()), scratch,
              [&](Index i, Scratch& own) { run_loops(loops, tasks[i], kernel, gemm, own); });
  }

  void run_loops(const Box& loops, const Box& part, const GemmKernel& kernel, Gemm gemm,
                 Scratch& scratch) const {
    Strided walked[] = {memories_[left].within(loops, part), memories_[right].within(loops, part),
                        memories_[out].within(loops, part)};
    Nest nest(part, walked);
    nest.merge_axes();
    nest.walk(nest.rank, [&] {
      gemm.left.data = walked[left].data;
      gemm.right.data = walked[right].data;
      gemm.out.data = walked[out].data;
      run_gemm(kernel, gemm, scratch);
    });
  }

  const Box& space_;
  std::span<Strided, 3> memories_;
  Index size_;
  std::array<Form, 3> forms_;
  AxisSet loops_;
};

}  // namespace weft::inline WEFT_TARGET::detail
