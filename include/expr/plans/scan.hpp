#pragma once

#include <expr/engine/loops/inputs.hpp>
#include <expr/engine/threads.hpp>

namespace weft::detail {

// A scan merges a few batches in a row, a run. Whole runs meet in a binary tree, so rounding grows
// with the logarithm of the length, and threads can take whole subtrees.

/// What a scan remembers of the runs so far. A track is a line or, across lines, a batch of them.
/// Each has a slot for its open run, and two for each level of the tree.
struct ScanCarry {
  std::byte* slots;
  Index tracks;
};

/// Some positions of some lines.
struct ScanTile {
  Index lines, first, count;
  /// Position `p` is index `origin + p * direction` of the inputs.
  Index origin, direction;
  ScanCarry carry;
  /// Without `writes` a kernel only updates the carry.
  bool writes, streamed;
};

struct ScanKernel {
  /// The first operand is the output.
  void (*scan)(const void* reducer, const Stream* operands, const ScanTile& tile);
  /// Adds to `to`, which holds `runs` runs, the `2^level` runs of `from`.
  void (*append)(const void* reducer, ScanCarry to, Index runs, ScanCarry from, int level);
  Index lanes, run, state_bytes;
};

/// A reducer's scans, with the types erased.
struct ScanKernels {
  /// `along` takes contiguous positions, from the start of a run; `across` takes contiguous lines.
  /// A state that owns memory has only `along`, with one endless run and no `append`.
  ScanKernel along, across;
  const void* reducer;
};

struct ScanOrder {
  int axis;
  bool reverse = false;
  /// If not null, the first result; the others then move up by one.
  const void* initial = nullptr;
};

/// Scans one axis of its inputs, which have one shape. Its boxes span that axis.
/// The order of the merges depends on the shape alone.
class ScanPlan final : public Plan {
 public:
  ScanPlan(std::span<const Index> shape, const ErasedElement& element, const ScanKernels& kernels,
           int cost, std::span<Plan* const> inputs, const ScanOrder& order)
      : Plan(shape, element, cost),
        reducer_(kernels.reducer),
        inputs_(inputs),
        order_(order),
        axis_(order.axis),
        length_(shape[axis_] - (order.initial != nullptr ? 1 : 0)),
        inner_(product(shape.subspan(axis_ + 1))),
        along_(goes_along(kernels)),
        kernel_(along_ ? kernels.along : kernels.across) {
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
    const bool few = kernel_.append != nullptr && groups.size() < threads_for(work);
    parallel_for(groups.size(), few ? 0 : work, scratch, [&](Index i, Scratch& own) {
      Box group = groups[i];
      const Strided part = out.within(lines, group);
      group.extent[axis_] = length_;
      if (few) return scan_on_threads(group, part, work, own);
      scan(inputs_, group, &part, new_carry(group, own), 0, own);
    });
  }

  const char* name() const override { return "scan"; }

 private:
  /// Whether positions fill the lanes better than lines do.
  bool goes_along(const ScanKernels& kernels) const {
    if (kernels.across.scan == nullptr) return true;
    return inner_ < std::max<Index>(kernels.across.lanes, 2) &&
           (length_ >= kernels.along.lanes || size() < kernels.across.lanes * length_);
  }

  Index lines_in(const Box& box) const { return box.size() / box.extent[axis_]; }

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
    const Index filling = buffered_box / length_;
    Index most = std::max({filling, inner_, Index{contiguous ? 1 : 16}});
    if (!along_ && inner_ >= 4 * kernel_.lanes)
      most = contiguous ? std::min<Index>(inner_, 128) : inner_;
    if (!along_ && inner_ < 4 * kernel_.lanes) most = std::max(most, 4 * kernel_.lanes);
    return tile_extents(lines, Dims{}, std::min<Index>(most, 1024));
  }

  Index carry_bytes(Index tracks) const {
    const Index levels = std::bit_width(static_cast<std::uint64_t>(length_ / kernel_.run));
    return tracks * (1 + 2 * levels) * kernel_.state_bytes;
  }

  ScanCarry new_carry(const Box& group, Scratch& scratch) const {
    const Index tracks = ceil_div(lines_in(group), along_ ? 1 : kernel_.lanes);
    return {scratch.take(carry_bytes(tracks)), tracks};
  }

  /// Scans the positions of `box` into `out`, if there is one. The carry begins at position `base`.
  void scan(std::span<Plan* const> inputs, const Box& box, const Strided* out, ScanCarry carry,
            Index base, Scratch& scratch) const {
    const Index lines = lines_in(box);
    const Index step = round_up(ceil_div(buffered_box, lines), along_ ? kernel_.run : 16);
    const Index direction = order_.reverse ? -1 : 1;
    const Index origin = (order_.reverse ? inputs[0]->shape()[axis_] - 1 : 0) + base * direction;
    for (Index first = box.offset[axis_]; first < box.end(axis_); first += step) {
      const Scratch::Scope scope(scratch);
      const Box tile = box.clipped(axis_, first, first + step);
      const auto streams = scratch.array<Stream>(1 + inputs.size());
      for (const int i : Below(inputs.size())) {
        const Strided memory = in_order(inputs[i]->read(source_of(tile), scratch), tile);
        if (as_stream(memory, tile, streams[1 + i])) continue;
        copy(tile, buffer(*memory.element, tile, streams[1 + i], scratch), memory);
      }
      streams[0] = {};
      const Strided target = out != nullptr ? out->within(box, tile) : Strided{};
      const bool direct = out == nullptr || as_stream(target, tile, streams[0]);
      const Strided packed = direct ? target : buffer(element(), tile, streams[0], scratch);
      kernel_.scan(reducer_, streams.data(),
                   {lines, first - base, tile.extent[axis_], origin, direction, carry,
                    out != nullptr, packed.streamed});
      if (!direct) copy(tile, target, packed);
    }
    if (out != nullptr && out->streamed) simd::finish_streaming();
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

  /// In each round a thread totals one subtree, and scans it while it is still in its cache.
  void scan_on_threads(const Box& group, const Strided& out, double work, Scratch& scratch) const {
    const int level = static_cast<int>(
        std::bit_width(static_cast<std::uint64_t>(2 * task_box / (kernel_.run * lines_in(group)))));
    const Index piece = kernel_.run << level;
    const Index threads = threads_for(work);
    const ScanCarry all = new_carry(group, scratch);
    for (Index begin = 0; begin < length_; begin += threads * piece) {
      const Scratch::Scope scope(scratch);
      const Box round = group.clipped(axis_, begin, begin + threads * piece);
      const auto part = [&](Index i) {
        return round.clipped(axis_, begin + i * piece, begin + (i + 1) * piece);
      };
      const Index count = ceil_div(round.extent[axis_], piece);
      const auto inputs = room_for_computed(source_of(round), scratch);
      const auto carries = scratch.array<ScanCarry>(2 * count);
      for (ScanCarry& carry : carries) carry = new_carry(group, scratch);
      parallel_for(count, work, scratch, [&](Index i, Scratch& own) {
        const Box source = source_of(part(i));
        for (const int k : Below(inputs.size())) {
          if (inputs[k] != inputs_[k]) inputs_[k]->fill(source, inputs[k]->read(source, own), own);
        }
        scan(inputs, part(i), nullptr, carries[count + i], begin + i * piece, own);
      });
      for (Index i = 0; i < count; ++i) {
        std::memcpy(carries[i].slots, all.slots, carry_bytes(all.tracks));
        if (part(i).extent[axis_] < piece) break;
        kernel_.append(reducer_, all, (begin + i * piece) / kernel_.run, carries[count + i], level);
      }
      parallel_for(count, work, scratch, [&](Index i, Scratch& own) {
        const Strided target = out.within(group, part(i));
        scan(inputs, part(i), &target, carries[i], 0, own);
      });
    }
  }

  /// The inputs, with unset memory for `box` in place of those that must be computed.
  std::span<Plan*> room_for_computed(const Box& box, Scratch& scratch) const {
    const auto plans = scratch.array<Plan*>(inputs_.size());
    for (const int i : Below(plans.size())) {
      Plan& input = *(plans[i] = inputs_[i]);
      if (input.lends(box).granted) continue;
      const Strided room = scratch.take(input.element(), box);
      plans[i] = &scratch.make<MemoryPlan>(input.shape(), room.within(box, input.whole()));
    }
    return plans;
  }

  const void* reducer_;
  std::span<Plan* const> inputs_;
  ScanOrder order_;
  int axis_;
  Index length_, inner_;
  bool along_;
  ScanKernel kernel_;
};

}  // namespace weft::detail
