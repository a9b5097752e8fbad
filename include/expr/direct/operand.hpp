#pragma once

#include <expr/core/tuple.hpp>
#include <expr/engine/copy/packing.hpp>
#include <expr/engine/plan.hpp>
#include <expr/kernels/kernel.hpp>

namespace weft::inline WEFT_TARGET::detail {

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
  bool is_table;
  Index table_extent, table_stride;

  // An operand is set in place, number by number. A copy of the whole would keep it out of
  // registers, and its wide loads would wait for the narrow stores before them.

  /// Becomes memory with strides in `unit`s. Missing leading axes get extent 1.
  template <int Own>
  WEFT_INLINE void set(const void* first, const ErasedElement& type, const Shape<Own>& extents,
                       const Shape<Own>& strides, Index unit, bool fresh) {
    set_kind(first, type, fresh);
    may_repeat = fresh || Own == 0;
    [&]<int... Axis>(Ints<Axis...>) WEFT_INLINE_LAMBDA {
      ((shape.data()[Axis] = Axis < R - Own ? 1 : extents.data()[Axis - (R - Own)]), ...);
      ((stride.data()[Axis] = Axis < R - Own ? 0 : strides.data()[Axis - (R - Own)] * unit), ...);
    }
    (IntsBelow<R>());
  }

  /// Becomes anything with the members of a `Memory`.
  template <class N>
  WEFT_INLINE void set(const N& memory, bool fresh = false) {
    using T = typename N::value_type;
    set(memory.data, erased<T>, memory.shape, memory.strides, sizeof(T), fresh);
  }

  /// Becomes a whole vector. It is what `set` would do, in less code.
  WEFT_INLINE void set_line(const void* first, const ErasedElement& type, Index extent, Index bytes,
                            bool fresh) requires(R == 1) {
    set_kind(first, type, fresh);
    may_repeat = fresh;
    shape.data()[0] = extent;
    stride.data()[0] = bytes;
  }

  /// Becomes a line of an operand of any rank.
  template <int Own>
  WEFT_INLINE void set_line_of(const LoopOperand<Own>& whole, Index extent, Index bytes) {
    set_line(whole.data, *whole.element, extent, bytes, whole.is_fresh);
    may_repeat = whole.may_repeat;
    if (whole.is_table) set_table(whole.table_extent, whole.table_stride);
  }

  /// Becomes all of such an operand; false unless that has these extents, and is row-major without
  /// gaps.
  template <int Own>
  WEFT_INLINE bool set_dense(const LoopOperand<Own>& whole, const Shape<Own>& extents) {
    const Index size = whole.element->size;
    set_line_of(whole, product(extents), whole.is_table ? 0 : size);
    may_repeat = false;
    bool is_dense = size > 0;
    Index bytes = size;
    for_each_axis<Own>([&](int outward) WEFT_INLINE_LAMBDA {
      const int axis = Own - 1 - outward;
      is_dense = is_dense && whole.shape[axis] == extents[axis] && whole.stride[axis] == bytes;
      bytes *= extents[axis];
    });
    return whole.is_table || usually(is_dense);
  }

  WEFT_INLINE void set_table(Index extent, Index bytes) {
    is_table = true;
    may_repeat = false;
    table_extent = extent;
    table_stride = bytes;
  }

  /// Its stride in a loop, which is 0 where it is broadcast.
  WEFT_INLINE Index step(int axis) const {
    return shape.data()[axis] == 1 ? 0 : stride.data()[axis];
  }

  WEFT_INLINE Region region() const { return {data, element->size, 1, shape, stride.data()}; }
  Region table() const { return {data, element->size, 1, {&table_extent, 1}, &table_stride}; }

  /// Whether writing `out` in any order may change an element of this before it is read.
  WEFT_INLINE bool is_endangered_by(const LoopOperand& out, const AddressRange& written) const {
    return !is_fresh && (is_table || region().range().meets(written)) &&
           is_changed_early(out.region());
  }

  [[gnu::noinline]] bool is_changed_early(const Region& out) const {
    if (is_table) return may_overlap(table(), out);
    return region().same_as(out) ? out.may_repeat() : may_overlap(region(), out);
  }

  /// Sets `memory` to the same, for code that takes its rank at run time.
  WEFT_INLINE void get(Strided& memory) const {
    memory.data = data;
    memory.element = element;
    for_each_axis<R>([&](int axis) WEFT_INLINE_LAMBDA { memory.stride[axis] = step(axis); });
  }

  [[gnu::noinline]] Plan& plan(Scratch& scratch) const {
    Strided memory{data, element};
    if (is_table) {
      memory.stride[0] = table_stride;
      return scratch.make<TablePlan>(scratch.make<MemoryPlan>(table().shape, memory));
    }
    std::copy(stride.begin(), stride.end(), memory.stride.begin());
    memory.streamed = is_streamed(product(shape), *element);
    return scratch.make<MemoryPlan>(shape, memory);
  }

 private:
  WEFT_INLINE void set_kind(const void* first, const ErasedElement& type, bool fresh) {
    data = bytes_at(first);
    element = &type;
    is_fresh = fresh;
    is_table = false;
    table_extent = table_stride = 0;
  }
};

/// Copies of some operands, for a function that is not inlined. No address of the originals reaches
/// it, so they can stay in registers.
template <int R, int Count>
struct OperandCopies {
  LoopOperand<R> operands[Count];

  WEFT_INLINE explicit OperandCopies(const LoopOperand<R>* originals) {
    for_each_axis<Count>([&](int i) WEFT_INLINE_LAMBDA {
      const LoopOperand<R>& own = originals[i];
      operands[i].set(own.data, *own.element, own.shape, own.stride, 1, own.is_fresh);
      // GCC would pair the numbers in vectors, and do so before the branch that leads here.
      for_each_axis<R>([&](int axis) WEFT_INLINE_LAMBDA {
        Index& extent = operands[i].shape.data()[axis];
        if (!__builtin_constant_p(extent)) extent = singly(extent);
      });
      operands[i].may_repeat = own.may_repeat;
      if (own.is_table) operands[i].set_table(own.table_extent, own.table_stride);
    });
  }
};

/// Two loops that walk some operands as a kernel does, made of whichever axes can be joined.
template <int R, int Count>
struct TwoLoops {
  const LoopOperand<R>* operands;
  Stream* streams;
  Loops loops{1, 1, 1};

  WEFT_INLINE TwoLoops(const LoopOperand<R>* walked, Stream* room)
      : operands(walked), streams(room) {
    for_each_axis<Count>([&](int i) WEFT_INLINE_LAMBDA {
      streams[i].data = operands[i].data;
      streams[i].group = streams[i].row = streams[i].column = 0;
    });
  }

  /// Puts an axis outside the columns, or outside the rows, if every operand walks the two as one.
  WEFT_INLINE bool join_columns(int axis, Index extent) {
    return join(loops.columns, &Stream::column, axis, extent);
  }
  WEFT_INLINE bool join_rows(int axis, Index extent) {
    return join(loops.rows, &Stream::row, axis, extent);
  }

  /// Makes the last axes of a shape the columns and the others the rows, if they join so.
  WEFT_INLINE bool join_all(const Shape<R>& shape) {
    streams[0].column = operands[0].element->size;
    bool joins = true;
    for_each_axis<R>([&](int outward) WEFT_INLINE_LAMBDA {
      const int axis = R - 1 - outward;
      const Index extent = shape.data()[axis];
      joins = joins && ((loops.rows == 1 && join_columns(axis, extent)) || join_rows(axis, extent));
    });
    return joins;
  }

  /// Whether no stride is negative, which the next two take for granted.
  WEFT_INLINE bool goes_forward() const {
    bool forward = true;
    for_each_axis<Count>([&](int i) WEFT_INLINE_LAMBDA {
      forward = forward && usually(streams[i].row >= 0) && usually(streams[i].column >= 0);
    });
    return forward;
  }

  /// Whether each row of an operand starts after the one before has ended.
  WEFT_INLINE bool has_distinct_rows(int i) const {
    return loops.rows == 1 || streams[i].row >= loops.columns * streams[i].column;
  }

  /// Whether one operand is the very same as another that is written, or lies apart from it.
  WEFT_INLINE bool spares(int written, int other) const {
    const Stream &out = streams[written], &in = streams[other];
    if (operands[other].is_table) return !operands[other].table().range().meets(range_of(written));
    if (operands[other].is_fresh || !range_of(other).meets(range_of(written))) return true;
    return usually((in.data == out.data) & (in.row == out.row) & (in.column == out.column) &
                   (operands[other].element->size == operands[written].element->size));
  }

  /// Inlined, its wide loads would be made on every path, and wait for the stores before them.
  [[gnu::noinline]] void exchange() {
    std::swap(loops.rows, loops.columns);
    for_each_axis<Count>([&](int i)
                             WEFT_INLINE_LAMBDA { std::swap(streams[i].row, streams[i].column); });
  }

  /// Whether a batch of an input, in the direction of `step`, takes more than one load.
  WEFT_INLINE bool is_strided(int i, Index Stream::*step = &Stream::column) const {
    const Index size = operands[i].element->size;
    return streams[i].*step != size && streams[i].*step != 0 && size != 0;
  }

 private:
  WEFT_INLINE AddressRange range_of(int i) const {
    const auto first = reinterpret_cast<std::uintptr_t>(streams[i].data);
    return {first, first + (loops.rows - 1) * streams[i].row +
                       (loops.columns - 1) * streams[i].column + operands[i].element->size};
  }

  WEFT_INLINE bool join(Index& length, Index Stream::*step, int axis, Index extent) {
    if (!usually(extent != 1)) return true;
    bool joins = true;
    for_each_axis<Count>([&](int i) WEFT_INLINE_LAMBDA {
      if (length == 1) streams[i].*step = operands[i].step(axis);
      joins = joins && operands[i].step(axis) == streams[i].*step * length;
    });
    if (joins) length *= extent;
    return joins;
  }
};

inline void copy_stream(const Stream& to, const Stream& from, const Loops& loops,
                        const ErasedElement& element) {
  element.copy(
      {to.data, from.data, loops.rows, loops.columns, to.row, to.column, from.row, from.column});
}

/// Replaces an input by a copy with contiguous rows, unless that takes more than `room` bytes, of
/// which it takes its share. A row or column that repeats is copied once.
WEFT_ENGINE bool pack(Stream& input, const Loops& loops, const ErasedElement& element, Index& room,
                      Scratch& scratch) {
  const Loops part{1, input.row != 0 ? loops.rows : 1, input.column != 0 ? loops.columns : 1};
  const Index row = part.columns * element.size;
  if ((room -= part.rows * row) < 0) return false;
  std::byte* const packed = scratch.take(part.rows * row);
  copy_stream({packed, 0, row, element.size}, input, part, element);
  input.data = packed;
  if (input.row != 0) input.row = row;
  if (input.column != 0) input.column = element.size;
  return true;
}

/// Whether `count` elements of this cost are too little work for threads.
WEFT_INLINE bool is_serial(Index count, int cost) {
  constexpr auto work = static_cast<Index>(tuning::parallel_work);
  return count < work && count * cost < work;
}

/// The plans of some operands.
template <int R>
std::span<Plan*> operand_plans(std::span<const LoopOperand<R>> operands, Scratch& scratch) {
  const auto plans = scratch.array<Plan*>(operands.size());
  for (const int i : Below(operands.size())) plans[i] = &operands[i].plan(scratch);
  return plans;
}

}  // namespace weft::inline WEFT_TARGET::detail
