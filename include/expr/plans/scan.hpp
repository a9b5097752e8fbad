#pragma once

#include <expr/engine/loops/inputs.hpp>
#include <expr/engine/threads.hpp>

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

/// Scans one axis of its inputs, which have one shape. Its boxes span that axis.
/// One thread scans a line from end to end, so no thread waits for another or changes a bit.
class ScanPlan final : public Plan {
 public:
  ScanPlan(std::span<const Index> shape, const ErasedElement& element, const ScanKernels& kernels,
           int cost, std::span<Plan* const> inputs, const ScanOrder& order)
      : Plan(shape, element, cost),
        reducer_(kernels.reducer),
        sums_(kernels.sums),
        inputs_(inputs),
        order_(order),
        axis_(order.axis),
        length_(shape[axis_] - (order.initial != nullptr ? 1 : 0)),
        inner_(product(shape.subspan(axis_ + 1))),
        along_(goes_along(kernels)),
        kernel_(along_ ? kernels.along : kernels.across) {
    mark_as(Family::scan);
    // An inclusive scan reads each index before it writes it, so it can work in place.
    for (Plan* input : inputs) adopt(*input, order.initial != nullptr ? axis_ : rank());
  }

  void fill(const Box& box, const Strided& destination, Scratch& scratch) const override {
    Box lines = box;
    lines.extent[axis_] = 1;
    Strided out = in_order(destination, box);
    if (order_.initial != nullptr) {
      copy(lines, out, {bytes_at(order_.initial), &element()});
      out.data += out.stride[axis_];
    }
    if (length_ == 0) return;
    const Tiling groups(lines, group_extents(lines));
    const double work =
        this->work() / static_cast<double>(size()) * static_cast<double>(box.size());
    const bool ahead = lines.size() == 1 && compute_input_into(out, lines, work, scratch);
    parallel_for(groups.size(), work, scratch, [&](Index i, Scratch& own) {
      Box group = groups[i];
      const Strided part = out.within(lines, group);
      group.extent[axis_] = length_;
      scan(group, part, ahead, own);
    });
  }

  void ask(const Box& box, Request request) const override {
    Box lines = box;
    lines.offset[axis_] = 0;
    lines.extent[axis_] = inputs_[0]->shape()[axis_];
    for (const Plan* input : inputs_) request(*input, lines);
  }

  const char* name() const override { return "scan"; }

  const ScanOrder& order() const { return order_; }
  /// The positions in a line, and the multiples at which one may be broken off.
  Index length() const { return length_; }
  Index grain() const { return kernel_.grain; }
  ScanSums sums() const { return sums_; }

  /// Scans positions `first` to `end` of all lines into `out`, the memory of their results.
  /// `carry_for(bytes)` gives each group of lines what the earlier positions have left for it.
  /// If it gives null, a sum starts afresh.
  void resume(Index first, Index end, const Strided& out, FunctionRef<std::byte*(Index)> carry_for,
              Scratch& scratch) const {
    Box lines = whole();
    lines.extent[axis_] = 1;
    const Strided ordered = in_order(out, whole().clipped(axis_, first, end));
    const Tiling groups(lines, group_extents(lines));
    const auto carries = scratch.array<std::byte*>(groups.size());
    for (Index i = 0; i < groups.size(); ++i) {
      carries[i] = carry_for(ceil_div(groups[i].size(), along_ ? 1 : kernel_.lanes) *
                             kernel_.carry_bytes(length_));
    }
    parallel_for(groups.size(), work_in(whole().clipped(axis_, first, end)), scratch,
                 [&](Index i, Scratch& own) {
                   Box group = groups[i];
                   const Strided part = ordered.within(lines, group);
                   group.offset[axis_] = first;
                   group.extent[axis_] = end - first;
                   scan(group, part, false, own, carries[i]);
                 });
  }

 private:
  /// Whether positions fill the lanes better than lines do. Short lines are better side by side.
  bool goes_along(const ScanKernels& kernels) const {
    if (kernels.across.scan == nullptr) return true;
    return inner_ < std::max<Index>(kernels.across.lanes, 2) &&
           (length_ >= 2 * kernels.along.lanes || size() < kernels.across.lanes * length_);
  }

  /// The indices of the inputs at some positions.
  Box source_of(Box box) const {
    if (order_.reverse) box.offset[axis_] = inputs_[0]->shape()[axis_] - box.end(axis_);
    return box;
  }

  Strided in_order(Strided memory, const Box& box) const {
    if (!order_.reverse) return memory;
    memory.data += (box.extent[axis_] - 1) * memory.stride[axis_];
    memory.stride[axis_] *= -1;
    return memory;
  }

  /// The lines that are scanned together: few enough for their carry to stay in cache, and enough
  /// to transpose an input that is laid out the other way.
  Dims group_extents(const Box& lines) const {
    Dims grain{};
    prefer(grain);
    const bool contiguous = grain[axis_] == whole_axis;
    Index most = std::max({tuning::buffered_box / length_, inner_, Index{contiguous ? 1 : 16}});
    if (!along_ && inner_ >= 4 * kernel_.lanes)
      most = contiguous ? std::min(inner_, tuning::transposed_scan_lines) : inner_;
    if (!along_ && inner_ < 4 * kernel_.lanes) most = std::max(most, 4 * kernel_.lanes);
    return tile_extents(lines, Dims{}, std::min(most, tuning::most_scan_lines));
  }

  /// A lone line leaves the other threads idle. If its input is worth a second pass over memory, as
  /// in `cumsum(exp(x))`, they write it where the results will go, to be scanned in place.
  bool compute_input_into(Strided out, Box line, double work, Scratch& scratch) const {
    const Plan& input = *inputs_[0];
    const bool costly = input.work() >= tuning::work_per_pass * static_cast<double>(input.size());
    const bool fits = input.element().size == element().size && out.stride[axis_] != 0;
    if (inputs_.size() > 1 || !costly || !fits || threads_for(work) == 1) return false;
    out.element = &input.element();
    line.extent[axis_] = length_;
    parallel_for(ceil_div(length_, tuning::task_box), work, scratch, [&](Index i, Scratch& own) {
      const Box part = line.clipped(axis_, i * tuning::task_box, (i + 1) * tuning::task_box);
      input.fill(source_of(part), in_order(out.within(line, part), part), own);
    });
    return true;
  }

  /// Scans a group of lines into `out`, a tile at a time. If `in_place`, `out` holds the input.
  void scan(const Box& group, const Strided& out, bool in_place, Scratch& scratch,
            std::byte* carry = nullptr) const {
    const Index lines = group.size() / group.extent[axis_];
    const Index step = round_up(ceil_div(tuning::buffered_box, lines), kernel_.grain);
    // Lines that are finished one after another can share a carry.
    const Index carries = !along_                              ? ceil_div(lines, kernel_.lanes)
                          : length_ > step || carry != nullptr ? lines
                                                               : 1;
    const Index skipped = carry == nullptr ? group.offset[axis_] : 0;
    if (carry == nullptr) carry = scratch.take(carries * kernel_.carry_bytes(length_));
    const Index origin = order_.reverse ? inputs_[0]->shape()[axis_] - 1 : 0;
    for (Index first = group.offset[axis_]; first < group.end(axis_); first += step) {
      const Scratch::Scope scope(scratch);
      const Box tile = group.clipped(axis_, first, first + step);
      const Strided target = out.within(group, tile);
      const auto streams = scratch.array<Stream>(1 + inputs_.size());
      for (const int i : Below(inputs_.size())) {
        const Strided memory =
            in_place ? target : in_order(inputs_[i]->read(source_of(tile), scratch), tile);
        if (as_stream(memory, tile, streams[1 + i])) continue;
        copy(tile, buffer(*memory.element, tile, streams[1 + i], scratch), memory);
      }
      const bool direct = as_stream(target, tile, streams[0]);
      const Strided packed = direct ? target : buffer(element(), tile, streams[0], scratch);
      kernel_.scan(reducer_, streams.data(),
                   {lines, first - skipped, tile.extent[axis_], origin, order_.reverse ? -1 : 1,
                    carry, carries, packed.streamed});
      if (!direct) copy(tile, target, packed);
    }
    if (out.streamed) simd::finish_streaming();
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

  const void* reducer_;
  ScanSums sums_;
  std::span<Plan* const> inputs_;
  ScanOrder order_;
  int axis_;
  /// The elements in a line, and the lines that lie side by side after the axis.
  Index length_, inner_;
  bool along_;
  ScanKernel kernel_;
};

}  // namespace weft::inline WEFT_TARGET::detail
