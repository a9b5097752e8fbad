#pragma once

#include <expr/engine/loops/inputs.hpp>
#include <expr/engine/threads.hpp>
#include <expr/plans/scanner.hpp>

namespace weft::inline WEFT_TARGET::detail {

/// Scans one axis of its inputs, which have one shape. Its boxes span that axis.
/// One thread scans a line from end to end, so no thread waits for another or changes a bit.
class ScanPlan final : public Plan, Scanner {
 public:
  ScanPlan(std::span<const Index> shape, const ErasedElement& element, const ScanKernels& kernels,
           int cost, std::span<Plan* const> inputs, const ScanOrder& order)
      : Plan(shape, element, cost),
        Scanner(shape, inputs[0]->shape()[order.axis], kernels, order),
        sums_(kernels.sums),
        inputs_(inputs) {
    mark_as(Family::scan);
    // An inclusive scan reads each index before it writes it, so it can work in place.
    for (Plan* input : inputs) adopt(*input, order.initial != nullptr ? axis_ : rank());
  }

  void fill(const Box& box, const Strided& destination, Scratch& scratch) const override {
    Box lines = box;
    lines.extent[axis_] = 1;
    const Strided out = start(box, destination);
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
    lines.extent[axis_] = source_length_;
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
      carries[i] = carry_for(carries_of(groups[i].size()) * kernel_.carry_bytes(length_));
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
  /// The indices of the inputs at some positions.
  Box source_of(Box box) const {
    if (order_.reverse) box.offset[axis_] = source_length_ - box.end(axis_);
    return box;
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
    const Index carries = along_ && length_ <= step && carry == nullptr ? 1 : carries_of(lines);
    const Index skipped = carry == nullptr ? group.offset[axis_] : 0;
    if (carry == nullptr) carry = scratch.take(carries * kernel_.carry_bytes(length_));
    const auto operands = scratch.array<Strided>(1 + inputs_.size());
    for (Index first = group.offset[axis_]; first < group.end(axis_); first += step) {
      const Scratch::Scope scope(scratch);
      const Box tile = group.clipped(axis_, first, first + step);
      operands[0] = out.within(group, tile);
      for (const int i : Below(inputs_.size())) {
        operands[1 + i] =
            in_place ? operands[0] : in_order(inputs_[i]->read(source_of(tile), scratch), tile);
      }
      scan_tile(tile, first - skipped, operands, carry, carries, scratch);
    }
    if (out.streamed) simd::finish_streaming();
  }

  ScanSums sums_;
  std::span<Plan* const> inputs_;
};

}  // namespace weft::inline WEFT_TARGET::detail
