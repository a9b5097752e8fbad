#pragma once

#include <expr/engine/copy/copy.hpp>
#include <expr/engine/scratch.hpp>
#include <expr/kernels/kernel.hpp>

namespace weft::inline WEFT_TARGET::detail {

/// Positions `first` to `first + count` of some lines. A line is what one running result runs over.
struct ScanTile {
  Index lines, first, count;
  /// Position `p` is index `origin + p * direction` of the inputs.
  Index origin, direction;
  /// Room for `carries` of the kernel's `ScanCarry`, which last from one tile to the next.
  std::byte* carry;
  Index carries;
  bool streamed;
};

struct ScanKernel {
  /// The first operand is the output.
  void (*scan)(const void* reducer, const Stream* operands, const ScanTile& tile);
  /// The bytes of one carry, for lines of some length.
  Index (*carry_bytes)(Index length);
  /// A tile starts at a multiple of `grain` positions.
  Index lanes, grain;
};

/// Whether a scan is a plain sum, whose results are integers, or floats or doubles.
enum class ScanSums { no, integers, reals };

/// A reducer's scans, with the types erased.
struct ScanKernels {
  /// `along` takes contiguous positions, and `across` contiguous lines.
  /// A state that owns memory has only `along`, whose grain is the whole axis.
  ScanKernel along, across;
  const void* reducer;
  ScanSums sums = ScanSums::no;
};

struct ScanOrder {
  int axis;
  bool reverse = false;
  /// If not null, the first result; the others then move up by one.
  const void* initial = nullptr;
};

/// Chooses the kernel for a scan of some shape, and runs it on memory of any strides.
class Scanner {
 public:
  /// The inputs have `source_length` elements on the scanned axis.
  Scanner(std::span<const Index> shape, Index source_length, const ScanKernels& kernels,
          const ScanOrder& order)
      : reducer_(kernels.reducer),
        order_(order),
        axis_(order.axis),
        length_(shape[axis_] - (order.initial != nullptr ? 1 : 0)),
        source_length_(source_length),
        inner_(product(shape.subspan(axis_ + 1))),
        along_(goes_along(kernels, product(shape))),
        kernel_(along_ ? kernels.along : kernels.across) {}

  /// Scans all of a small `box` as one tile. `operands` are the results and then the inputs, which
  /// do not overlap them; it edits both.
  void scan_all(Box& box, std::span<Strided> operands, Scratch& scratch) const {
    operands[0] = start(box, operands[0]);
    if (length_ == 0) return;
    box.extent[axis_] = source_length_;
    for (Strided& input : operands.subspan(1)) input = in_order(input, box);
    box.extent[axis_] = length_;
    const Index carries = along_ ? 1 : carries_of(box.size() / length_);
    scan_tile(box, 0, operands, scratch.take(carries * kernel_.carry_bytes(length_)), carries,
              scratch);
  }

 protected:
  /// Writes the initial result of each line, if there is one. Returns the memory of the others, by
  /// position.
  Strided start(const Box& box, const Strided& destination) const {
    Strided out = in_order(destination, box);
    if (order_.initial != nullptr) {
      copy(box.clipped(axis_, 0, 1), out, {bytes_at(order_.initial), out.element});
      out.data += out.stride[axis_];
    }
    return out;
  }

  Strided in_order(Strided memory, const Box& box) const {
    if (!order_.reverse) return memory;
    memory.data += (box.extent[axis_] - 1) * memory.stride[axis_];
    memory.stride[axis_] *= -1;
    return memory;
  }

  Index carries_of(Index lines) const { return along_ ? lines : ceil_div(lines, kernel_.lanes); }

  /// Scans a tile whose positions start at `first`. `operands` are its results and then its inputs.
  void scan_tile(const Box& tile, Index first, std::span<const Strided> operands, std::byte* carry,
                 Index carries, Scratch& scratch) const {
    const auto streams = scratch.array<Stream>(operands.size());
    const Strided& target = operands[0];
    const bool direct = as_stream(target, tile, streams[0]);
    const Strided packed = direct ? target : buffer(*target.element, tile, streams[0], scratch);
    for (int i = 1; i < std::ssize(operands); ++i) {
      const Strided& input = operands[i];
      if (as_stream(input, tile, streams[i])) continue;
      // The kernels can work in place, so one buffer serves an input and the results.
      const bool shares = !direct && i == 1 && input.element->size == target.element->size;
      if (shares) streams[i] = streams[0];
      copy(tile, shares ? packed : buffer(*input.element, tile, streams[i], scratch), input);
    }
    kernel_.scan(reducer_, streams.data(),
                 {tile.size() / tile.extent[axis_], first, tile.extent[axis_],
                  order_.reverse ? source_length_ - 1 : 0, order_.reverse ? -1 : 1, carry, carries,
                  packed.streamed});
    if (!direct) copy(tile, target, packed);
  }

  const void* reducer_;
  ScanOrder order_;
  int axis_;
  /// The positions in a line, its elements in the inputs, and the lines that lie side by side after
  /// the axis.
  Index length_, source_length_, inner_;
  bool along_;
  ScanKernel kernel_;

 private:
  /// Whether positions fill the lanes better than lines do. Short lines are better side by side.
  bool goes_along(const ScanKernels& kernels, Index size) const {
    if (kernels.across.scan == nullptr) return true;
    return inner_ < std::max<Index>(kernels.across.lanes, 2) &&
           (length_ >= 2 * kernels.along.lanes || size < kernels.across.lanes * length_);
  }

  /// False if the kernel cannot take `memory` as it lies.
  bool as_stream(const Strided& memory, const Box& tile, Stream& stream) const {
    const Index size = memory.element->size;
    Index line = size;
    for (Index axis = tile.rank - 1, inside = 1; axis >= 0; --axis) {
      if (axis == axis_ || tile.extent[axis] == 1) continue;
      if (inside == 1) line = memory.stride[axis];
      if (memory.stride[axis] != line * inside) return false;
      inside *= tile.extent[axis];
    }
    const Index position = memory.stride[axis_];
    stream = {memory.data, 0, along_ ? line : position, along_ ? position : line};
    return stream.column == size;
  }

  /// Scratch for a tile, laid out as the kernel takes it.
  Strided buffer(const ErasedElement& layout, const Box& tile, Stream& stream,
                 Scratch& scratch) const {
    Strided memory{scratch.take(tile.size() * layout.size), &layout};
    Index stride = layout.size * (along_ ? tile.extent[axis_] : 1);
    for (int axis = tile.rank - 1; axis >= 0; --axis) {
      if (axis != axis_) memory.stride[axis] = std::exchange(stride, stride * tile.extent[axis]);
    }
    memory.stride[axis_] = along_ ? layout.size : stride;
    as_stream(memory, tile, stream);
    return memory;
  }
};

/// Scans a small shape without plans. `operands` are as for `Scanner::scan_all`.
WEFT_ENGINE void scan_directly(std::span<const Index> shape, Index source_length,
                               const ScanKernels& kernels, const ScanOrder& order,
                               std::span<Strided> operands, Scratch& scratch) {
  Box box(shape);
  Scanner(shape, source_length, kernels, order).scan_all(box, operands, scratch);
}

}  // namespace weft::inline WEFT_TARGET::detail
