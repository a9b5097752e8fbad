#pragma once

#include <expr/engine/copy/copy.hpp>
#include <expr/engine/loops/streaming.hpp>
#include <expr/engine/scratch.hpp>
#include <expr/simd/memory.hpp>

namespace weft::inline WEFT_TARGET::detail {

/// Runs a kernel over a nest with any strides. An operand whose rows the kernel cannot take is
/// packed into scratch, a tile at a time, so that no layout leaves the vector path.
class Driver {
 public:
  Driver(const Kernel& kernel, const Nest& nest, Scratch& scratch)
      : kernel_(kernel),
        nest_(nest),
        scratch_(scratch),
        scope_(scratch),
        streams_(scratch.array<Stream>(nest.operands.size())),
        first_(first_joined_axis()) {}

  [[gnu::noinline]] void run() {
    bool packs = false;
    for (const int i : Below(nest_.operands.size())) packs |= needs_packing(i);
    if (packs) {
      run_packed();
    } else {
      call(nest_);
    }
  }

 private:
  int inner() const { return nest_.rank - 1; }

  /// Rows shorter than a batch are joined, from this axis on, into one long row: 1000 rows of 3 are
  /// packed and run as one row of 3000.
  int first_joined_axis() const {
    int first = inner();
    if (kernel_.kind != Kernel::elementwise || nest_.has_positions()) return first;
    for (Index length = nest_.extent[first]; first > 0 && length < kernel_.lanes;) {
      if (nest_.extent[first - 1] == 1) break;
      length *= nest_.extent[--first];
    }
    return first;
  }

  bool is_output(std::size_t i) const { return i < static_cast<std::size_t>(kernel_.outputs); }

  bool needs_packing(std::size_t i) const {
    const Strided& operand = nest_.operands[i];
    Index expected = operand.element->size;
    if (expected == 0 || kernel_.lanes == 1) return false;
    if (is_output(i) && kernel_.kind == Kernel::along) return false;
    bool dense = true;
    bool constant = !is_output(i);
    for (int axis = inner(); axis >= first_; expected *= nest_.extent[axis--]) {
      dense &= operand.stride[axis] == expected || nest_.extent[axis] == 1;
      constant &= operand.stride[axis] == 0;
    }
    return !dense && !constant;
  }

  /// The extents of the copy of an operand that a tile needs.
  Box packed_box(std::size_t i, Box tile) const {
    for (const int axis : Below(first_)) {
      if (nest_.operands[i].stride[axis] == 0) tile.extent[axis] = 1;
    }
    return tile;
  }

  /// The scratch of one operand. It remembers what it holds, since an operand that is broadcast is
  /// the same for many tiles.
  struct Buffer {
    bool used;
    std::byte* data;
    const std::byte* source;
    Index elements;
  };

  /// The largest tile whose packed operands fit the budget. It cuts no axis that the kernel folds,
  /// and none along which all packed operands repeat, since that would make no buffer smaller.
  [[gnu::noinline]] Dims choose_tile(std::span<const Buffer> buffers) const {
    Box tile = nest_.box();
    Box divisible = tile;
    Dims grain{};
    const int folded = kernel_.kind == Kernel::across ? inner() - 1 : inner();
    for (const int axis : Below(tile.rank)) {
      bool varies = false;
      for (const int i : Below(buffers.size())) {
        if (!buffers[i].used) continue;
        const Index stride = magnitude(nest_.operands[i].stride[axis]);
        varies |= stride != 0 || axis == first_;
        if (stride == nest_.operands[i].element->size) grain[axis] = whole_axis;
      }
      if (!varies || axis > first_ || (axis == folded && kernel_.kind != Kernel::elementwise)) {
        divisible.extent[axis] = 1;
      }
    }
    // A transpose gets a larger tile, so that both its reads and its writes are long runs.
    const bool transposes = std::count(grain.begin(), grain.begin() + first_, whole_axis) > 0;
    const bool wide =
        transposes && kernel_.kind == Kernel::elementwise &&
        std::min(tile.extent[first_], tile.size() / tile.extent[first_]) >= tuning::wide_transpose;
    const Index most = wide ? tuning::transposed_bytes : tuning::packed_bytes;
    grain[first_] = whole_axis;
    for (Index budget = divisible.size(); budget > 1;) {
      Index bytes = 0;
      for (const int i : Below(buffers.size())) {
        if (!buffers[i].used) continue;
        bytes += packed_box(i, tile).size() * nest_.operands[i].element->size;
      }
      if (bytes <= most) break;
      budget = std::max<Index>(1, budget / ceil_div(bytes, most));
      const Dims smaller = tile_extents(divisible, grain, budget);
      for (const int axis : Below(tile.rank)) {
        if (divisible.extent[axis] > 1) tile.extent[axis] = smaller[axis];
      }
    }
    return tile.extent;
  }

  void run_packed() {
    const std::size_t count = nest_.operands.size();
    const auto buffers = scratch_.array<Buffer>(count);
    const auto operands = scratch_.array<Strided>(count);
    for (const int i : Below(count)) buffers[i] = {needs_packing(i), nullptr, nullptr, 0};
    const Box whole = nest_.box();
    const Tiling tiles(whole, choose_tile(buffers));
    for (Index number = 0; number < tiles.size(); ++number) {
      const Box tile = tiles[number];
      for (const int i : Below(count)) {
        operands[i] = nest_.operands[i];
        operands[i].data += nest_.operands[i].distance(whole, tile);
        if (buffers[i].used) pack(i, buffers[i], tile, operands[i]);
      }
      call(Nest(tile, operands));
      for (std::size_t i = 0; is_output(i); ++i) {
        if (!buffers[i].used) continue;
        copy(packed_box(i, tile), nest_.operands[i].within(whole, tile), operands[i]);
      }
    }
  }

  /// Points `operand` at its buffer, and fills that unless it holds the same elements already.
  [[gnu::noinline]] void pack(std::size_t i, Buffer& buffer, const Box& tile, Strided& operand) {
    const Box box = packed_box(i, tile);
    const Index size = operand.element->size;
    Box room = box;
    // A transpose writes down the columns. Rows of 512 bytes would put a column in 8 of the cache's
    // 64 sets, so they get one more line.
    if (first_ == inner() && box.extent[first_] * size % 512 == 0 &&
        magnitude(operand.stride[first_]) >= cache_line) {
      room.extent[first_] += cache_line / size;
    }
    // No later tile is larger than the first, but its rows may be padded, by at most an eighth.
    if (buffer.data == nullptr) buffer.data = scratch_.take(box.size() * size / 8 * 9 + cache_line);
    Strided packed = Strided::dense(buffer.data, *operand.element, room);
    // The last tile may be smaller and yet start at the same address, if the operand is a view of
    // overlapping windows. So only a copy of the first tile's size is used again.
    const Index elements = box.size();
    if (buffer.elements == 0) buffer.elements = elements;
    if (!is_output(i) && (buffer.source != operand.data || buffer.elements != elements)) {
      copy(box, packed, operand);
      buffer.source = buffer.elements == elements ? operand.data : nullptr;
    }
    for (const int axis : Below(first_)) {
      if (box.extent[axis] == 1) packed.stride[axis] = 0;
    }

    operand = packed;
  }

  /// Runs the kernel on operands that it can take as they lie.
  void call(const Nest& nest) const {
    const int row = first_ - 1;
    const int group = kernel_.kind == Kernel::across ? row - 1 : -1;
    const auto on = [](const Dims& values, int axis, Index none) {
      return axis >= 0 ? values[axis] : none;
    };
    Index columns = 1;
    for (int axis = first_; axis < nest.rank; ++axis) columns *= nest.extent[axis];
    Loops loops{on(nest.extent, group, 1), on(nest.extent, row, 1), columns, false};
    // Packing may have made all rows of a tile follow one another.
    bool joins = kernel_.kind == Kernel::elementwise && row >= 0;
    for (const Strided& operand : nest.operands) {
      joins = joins && operand.stride[row] == columns * operand.stride[inner()];
    }
    if (joins) loops.columns *= std::exchange(loops.rows, 1);
    const Index size = nest.operands[0].element->size;
    bool streamed = nest.operands[0].streamed && kernel_.kind == Kernel::elementwise &&
                    kernel_.lanes * size >= 16 && columns * size >= tuning::long_row_bytes;
    loops.streamed = streamed && reinterpret_cast<Index>(nest.operands[0].data) % size == 0;
    nest.walk(std::max(0, row - (kernel_.kind == Kernel::across ? 1 : 0)), [&] {
      for (const int i : Below(streams_.size())) {
        const Strided& operand = nest.operands[i];
        streams_[i] = {operand.data, on(operand.stride, group, 0), on(operand.stride, row, 0),
                       operand.stride[inner()]};
      }
      run_streaming(kernel_, nest.operands, streams_, loops);
    });
    if (streamed) simd::finish_streaming();
  }

  const Kernel& kernel_;
  const Nest& nest_;
  Scratch& scratch_;
  Scratch::Scope scope_;
  std::span<Stream> streams_;
  int first_;
};

/// Makes innermost the axis that leaves the fewest bytes to pack. With two transposed inputs, it
/// is cheaper to compute in their order and transpose the result.
inline void follow_majority(Nest& nest) {
  const auto unpacked_bytes = [&](int axis) {
    Index bytes = 0;
    for (const Strided& operand : nest.operands) {
      const Index size = operand.element->size;
      if (operand.stride[axis] == size || operand.stride[axis] == 0) bytes += size;
    }
    return bytes;
  };
  const int inner = nest.rank - 1;
  for (int axis = inner - 1; axis >= 0; --axis) {
    if (nest.extent[axis] >= tuning::least_cut_row &&
        unpacked_bytes(axis) > unpacked_bytes(inner)) {
      return nest.move_axis(axis, inner);
    }
  }
}

/// Column numbers that run 0 1 2 0 1 2 have no stride, so short rows with positions cannot be
/// joined. The longest loop goes innermost instead: `eye(1000, 3)` runs as 3 rows of 1000.
inline void lengthen_rows(Nest& nest, int lanes) {
  const int inner = nest.rank - 1;
  const int longest = nest.longest_axis(nest.rank);
  if (2 * nest.extent[inner] <= lanes && nest.extent[longest] >= lanes && nest.has_positions()) {
    nest.move_axis(longest, inner);
  }
}

/// Most nests are rows that a kernel takes as they lie, in cache. This gives their streams and
/// loops, at a fraction of the cost of a `Driver`, and false for any other nest.
inline bool as_rows(const Nest& nest, std::span<Stream> streams, Loops& loops) {
  if (nest.rank > 2) return false;
  loops = {1, nest.rank == 2 ? nest.extent[0] : 1, nest.rank > 0 ? nest.extent[nest.rank - 1] : 1};
  Stream* next = streams.data();
  for (const Strided& operand : nest.operands) {
    const Index size = operand.element->size;
    const Index column = nest.rank > 0 ? operand.stride[nest.rank - 1] : size;
    if (operand.streamed || (column != size && column != 0 && size != 0)) return false;
    *next++ = {operand.data, 0, nest.rank == 2 ? operand.stride[0] : 0, column};
  }
  return true;
}

/// Whether a map should take these rows as they lie; the first stream is its output. Many rows
/// shorter than a batch are better joined, unless the formula is so cheap that idle lanes cost less
/// than packing. Rows of the output that overlap must be written in the driver's order.
inline bool suits_map(const Kernel& kernel, std::span<const Stream> streams, const Loops& loops) {
  const Stream& out = streams[0];
  if (out.column == 0) return false;
  if (loops.rows == 1) return true;
  if (magnitude(out.row) < loops.columns * out.column) return false;
  if (loops.columns >= kernel.lanes || loops.rows <= tuning::unpacked_rows) return true;
  if (!kernel.cheap || !simd::masks_stores) return false;
  if (magnitude(out.row) >= simd::register_bytes) return true;
  // A load waits for a store that it overlaps, even if only in lanes that are masked out.
  for (const Stream& in : streams.subspan(1)) {
    if (in.data == out.data) return false;
  }
  return 2 * loops.columns >= kernel.lanes;
}

/// Runs an elementwise kernel over `box`. The first operand is its output.
[[gnu::noinline]] inline void run_elementwise(const Kernel& kernel, const Box& box,
                                              std::span<Strided> operands, Scratch& scratch) {
  const Scratch::Scope scope(scratch);
  Nest nest(box, operands);
  nest.merge_axes();
  const auto streams = scratch.array<Stream>(operands.size());
  if (Loops loops; as_rows(nest, streams, loops) && suits_map(kernel, streams, loops)) {
    return kernel.run(kernel.context, streams.data(), loops);
  }
  nest.simplify(1);
  follow_majority(nest);
  lengthen_rows(nest, kernel.lanes);
  Driver(kernel, nest, scratch).run();
}

}  // namespace weft::inline WEFT_TARGET::detail
