#pragma once

#include <expr/engine/copy/packing.hpp>
#include <expr/engine/plan.hpp>
#include <expr/kernels/kernel.hpp>

namespace weft::detail {

/// The rows of a statement that are being computed: `extent[a]` indices from `first[a]` on, on each
/// of the first `axes` axes. With no axes, it is all of the statement.
struct Rows {
  int axes = 0;
  const Index *first = nullptr, *extent = nullptr;

  /// The part of a shape that lies in these rows. An axis of extent 1 is broadcast, and stays.
  Index first_on(int axis, Index whole) const {
    return axis < axes && whole != 1 ? first[axis] : 0;
  }
  Index extent_on(int axis, Index whole) const {
    return axis < axes && whole != 1 ? extent[axis] : whole;
  }
};

/// Memory that a loop of rank `R` reads or writes, with its type erased. Strides are in bytes.
template <int R>
struct LoopOperand {
  std::byte* data;
  const ErasedElement* element;
  Shape<R> shape, stride;
  /// Whether the statement has just computed it, so that it overlaps nothing.
  bool is_fresh;
  /// Whether a loop should be ready for it to be constant. A view seldom is, and a test in the loop
  /// for each would cost more than that case gains.
  bool may_repeat;
  /// Whether it stands for a table, which has this many elements from `data` on, this many bytes
  /// apart.
  bool is_table = false;
  Index table_extent = 0, table_stride = 0;

  /// The part in `rows` of memory with strides in `unit`s. Missing leading axes get extent 1.
  template <int Own>
  WEFT_INLINE static LoopOperand of(const void* data, const ErasedElement& element,
                                    const Shape<Own>& shape, const Shape<Own>& strides, Index unit,
                                    const Rows& rows, bool is_fresh) {
    LoopOperand operand{bytes_at(data), &element, {}, {}, is_fresh, is_fresh || Own == 0};
    for_each_axis(R, [&](int axis) WEFT_INLINE_LAMBDA {
      const int own = axis - (R - Own);
      const Index whole = own < 0 ? 1 : shape.data()[own];
      operand.shape.data()[axis] = rows.extent_on(axis, whole);
      operand.stride.data()[axis] = own < 0 ? 0 : strides.data()[own] * unit;
      operand.data += rows.first_on(axis, whole) * operand.stride.data()[axis];
    });
    return operand;
  }

  /// A copy that is made number by number, so that the original can stay in registers.
  WEFT_INLINE LoopOperand copied() const {
    LoopOperand copy{data,       element,  {},           {},          is_fresh,
                     may_repeat, is_table, table_extent, table_stride};
    for_each_axis(R, [&](int axis) WEFT_INLINE_LAMBDA {
      copy.shape.data()[axis] = shape.data()[axis];
      copy.stride.data()[axis] = stride.data()[axis];
    });
    return copy;
  }

  /// Its stride in a loop, which is 0 where it is broadcast.
  Index step(int axis) const { return shape.data()[axis] == 1 ? 0 : stride.data()[axis]; }

  WEFT_INLINE Region region() const { return {data, element->size, 1, shape, stride.data()}; }
  Region table() const { return {data, element->size, 1, {&table_extent, 1}, &table_stride}; }

  /// Whether writing `out` in any order may change an element of this before it is read.
  WEFT_INLINE bool is_endangered_by(const LoopOperand& out) const {
    const Region own = region(), written = out.region();
    if (is_table) return may_overlap(table(), written);
    if (is_fresh || !own.range().meets(written.range())) return false;
    return own.same_as(written) ? written.may_repeat() : may_overlap(own, written);
  }

  Plan& plan(Scratch& scratch) const {
    Strided memory{data, element};
    if (is_table) {
      memory.stride[0] = table_stride;
      return scratch.make<TablePlan>(scratch.make<MemoryPlan>(table().shape, memory));
    }
    std::copy(stride.begin(), stride.end(), memory.stride.begin());
    memory.streamed = is_streamed(product(shape), *element);
    return scratch.make<MemoryPlan>(shape, memory);
  }
};

/// Two loops that walk some operands as a kernel does, made of whichever axes can be joined.
class TwoLoops {
 public:
  explicit TwoLoops(std::span<Stream> streams) : streams_(streams) {}

  Loops loops{1, 1, 1};

  /// Puts an axis outside the columns, or outside the rows, if every operand walks the two as one.
  template <int R>
  bool join_columns(const LoopOperand<R>* operands, int axis, Index extent) {
    return join(loops.columns, &Stream::column, operands, axis, extent);
  }

  template <int R>
  bool join_rows(const LoopOperand<R>* operands, int axis, Index extent) {
    return join(loops.rows, &Stream::row, operands, axis, extent);
  }

  void exchange() {
    std::swap(loops.rows, loops.columns);
    for (Stream& stream : streams_) std::swap(stream.row, stream.column);
  }

  /// The copy from one stream to another.
  CopyBlock block(const Stream& to, const Stream& from) const {
    return {to.data, from.data, loops.rows, loops.columns,
            to.row,  to.column, from.row,   from.column};
  }

  /// Room in scratch with contiguous rows.
  Stream room(Index size, Scratch& scratch) const {
    return {scratch.take(loops.rows * loops.columns * size), 0, loops.columns * size, size};
  }

  /// Replaces an input by a copy with contiguous rows. A row that repeats is copied once.
  void pack(Stream& input, const ErasedElement& element, Scratch& scratch) const {
    TwoLoops part = *this;
    if (input.row == 0) part.loops.rows = 1;
    if (input.column == 0) part.loops.columns = 1;
    const Stream packed = part.room(element.size, scratch);
    element.copy(part.block(packed, input));
    input = {packed.data, 0, input.row != 0 ? packed.row : 0, input.column != 0 ? element.size : 0};
  }

 private:
  template <int R>
  WEFT_INLINE bool join(Index& length, Index Stream::*step, const LoopOperand<R>* operands,
                        int axis, Index extent) {
    if (extent == 1) return true;
    for (const int i : Below(streams_.size())) {
      if (length == 1) streams_[i].*step = operands[i].step(axis);
      if (operands[i].step(axis) != streams_[i].*step * length) return false;
    }
    length *= extent;
    return true;
  }

  std::span<Stream> streams_;
};

}  // namespace weft::detail
