#pragma once

#include <expr/engine/plan.hpp>

namespace weft::inline WEFT_TARGET {

/// What lies beyond the ends of `1 2 3`.
enum class pad_mode {  // NOLINT(readability-identifier-naming): reads like a namespace
  constant,            ///< 0 0 | 1 2 3 | 0 0
  edge,                ///< 1 1 | 1 2 3 | 3 3
  reflect,             ///< 3 2 | 1 2 3 | 2 1
  symmetric,           ///< 2 1 | 1 2 3 | 3 2
  wrap,                ///< 2 3 | 1 2 3 | 1 2
};

namespace detail {

/// One axis of a child, continued for ever both ways. The child's first element has the index
/// `before`.
struct PaddedAxis {
  /// The run with this ordinal `number` ends before `end`. The index that it was asked for takes
  /// the child's element `source`, and each next one lies `step` further.
  struct Run {
    Index number, end, source, step;
  };

  Index extent, before;
  pad_mode mode;

  WEFT_DEVICE bool repeats() const { return mode >= pad_mode::reflect && extent > 1; }

  /// The distance at which an axis repeats itself.
  Index period() const {
    if (!repeats()) return INT64_MAX;
    return mode == pad_mode::wrap ? extent : 2 * (extent - (mode == pad_mode::reflect ? 1 : 0));
  }

  WEFT_DEVICE Run run_at(Index index) const {
    const Index own = index - before;
    if (own >= 0 && own < extent) return {0, before + extent, own, 1};
    if (!repeats()) {
      return own < 0 ? Run{-1, before, 0, 0} : Run{1, INT64_MAX, extent - 1, 0};
    }
    // Runs are counted outwards from the child. A reflection leaves out the element it turns at.
    const Index skip = mode == pad_mode::reflect ? 1 : 0;
    const Index length = extent - skip;
    const Index distance = own < 0 ? -own - 1 : own - extent;
    const Index count = (distance < length ? 0 : distance / length) + 1;
    const Index into = distance - (count - 1) * length;
    const Index step = mode == pad_mode::wrap || count % 2 == 0 ? 1 : -1;
    const Index source = (own < 0) == (step < 0) ? skip + into : length - 1 - into;
    if (own < 0) return {-count, index + into + 1, source, step};
    return {count, index + length - into, source, step};
  }
};

/// A window on a child that is continued for ever in all directions: a pad, a roll or a tiling.
/// Each axis falls into runs that go forwards through the child, go backwards or stand still. A box
/// that lies in one run on every axis, a cell, is one box of the child or is constant.
class PadPlan final : public Plan {
 public:
  /// The child's first element has the index `before`. `value` is read in constant mode only.
  PadPlan(std::span<const Index> shape, const Index* before, pad_mode mode, const void* value,
          Plan& child)
      : Plan(shape, child.element(), 0),
        before_(before),
        value_(bytes_at(value)),
        child_(child),
        mode_(mode) {
    adopt(child,
          static_cast<int>(std::find_if(before, before + rank(), [](Index i) { return i != 0; }) -
                           before));
    add_work(static_cast<double>(size() - child.size()));
  }

  Loan lends(const Box& box) const override {
    Cell cell;
    if (const int axis = locate(box, cell); axis >= 0) return seam(box, axis);
    if (cell.constant) return Loan::whole();
    Loan loan = child_.lends(cell.inner);
    if (const int axis = loan.axis; axis >= 0) {
      const Index skipped = loan.at - cell.inner.offset[axis];
      loan.at = cell.step[axis] > 0 ? box.offset[axis] + skipped : box.end(axis) - skipped;
    }
    return loan;
  }

  Strided read(const Box& box, Scratch& scratch) const override {
    Cell cell;
    return locate(box, cell) < 0 ? read_cell(cell, scratch) : Plan::read(box, scratch);
  }

  void fill(const Box& box, const Strided& out, Scratch& scratch) const override {
    Cell cell;
    const int axis = locate(box, cell);
    if (axis < 0) {
      const Scratch::Scope scope(scratch);
      if (cell.constant || !cell.forwards) return copy(box, out, read_cell(cell, scratch));
      return child_.fill(cell.inner, out, scratch);
    }
    if (box.extent[axis] / 2 >= period(axis)) return fill_periods(box, axis, out, scratch);
    for (Index at = box.offset[axis]; at < box.end(axis);) {
      const Box part = box.clipped(axis, at, run_at(axis, at).end);
      fill(part, out.within(box, part), scratch);
      at = part.end(axis);
    }
  }

  void ask(const Box& box, Request request) const override {
    Cell cell;
    const int axis = locate(box, cell);
    if (axis < 0) return cell.constant ? void() : request(child_, cell.inner);
    const Index end = box.offset[axis] + std::min(box.extent[axis], period(axis));
    for (Index at = box.offset[axis]; at < end; at = run_at(axis, at).end) {
      ask(box.clipped(axis, at, run_at(axis, at).end), request);
    }
  }

  const char* name() const override { return "pad"; }

 private:
  using Run = PaddedAxis::Run;

  struct Cell {
    Box inner;
    Dims step;
    bool constant = false;
    bool forwards = true;
  };

  PaddedAxis padded(int axis) const { return {child_.shape()[axis], before_[axis], mode_}; }
  Index period(int axis) const { return padded(axis).period(); }
  Run run_at(int axis, Index index) const { return padded(axis).run_at(index); }

  /// Describes `box` and returns -1 if it is a cell; else gives the first axis with a seam.
  int locate(const Box& box, Cell& cell) const {
    cell.inner.rank = rank();
    int seam_axis = -1;
    for (const int axis : Below(rank())) {
      const Run run = run_at(axis, box.offset[axis]);
      if (run.end < box.end(axis)) {
        if (seam_axis < 0) seam_axis = axis;
        continue;
      }
      cell.constant = mode_ == pad_mode::constant && run.number != 0;
      if (cell.constant) return -1;
      cell.inner.offset[axis] = run.source - (run.step < 0 ? box.extent[axis] - 1 : 0);
      cell.inner.extent[axis] = run.step == 0 ? 1 : box.extent[axis];
      cell.step[axis] = run.step;
      cell.forwards &= run.step > 0;
    }
    return seam_axis;
  }

  /// A seam near the middle keeps the depth of the cuts logarithmic.
  Loan seam(const Box& box, int axis) const {
    const Run first = run_at(axis, box.offset[axis]);
    const Index parts = run_at(axis, box.end(axis) - 1).number - first.number + 1;
    const Index at =
        parts > 4 ? run_at(axis, box.offset[axis] + box.extent[axis] / 2).end : first.end;
    return Loan::after_cut(axis, at, parts);
  }

  Strided read_cell(const Cell& cell, Scratch& scratch) const {
    if (cell.constant) return {value_, &element()};
    Strided memory = child_.read(cell.inner, scratch);
    for (int axis = 0; !cell.forwards && axis < rank(); ++axis) {
      if (cell.step[axis] < 0) memory.data += (cell.inner.extent[axis] - 1) * memory.stride[axis];
      memory.stride[axis] *= cell.step[axis];
    }
    return memory;
  }

  /// Fills the first period and what is left over, and copies the others in one call.
  void fill_periods(const Box& box, int axis, const Strided& out, Scratch& scratch) const {
    const Index length = period(axis);
    const Index count = box.extent[axis] / length;
    Box first = box.clipped(axis, 0, box.offset[axis] + length);
    const Box rest = box.clipped(axis, box.offset[axis] + count * length, box.end(axis));
    fill(first, out, scratch);
    if (rest.extent[axis] > 0) fill(rest, out.within(box, rest), scratch);
    Strided from = out;
    Strided to = out;
    from.stride[rank()] = 0;
    to.stride[rank()] = length * out.stride[axis];
    to.data += to.stride[rank()];
    first.extent[first.rank++] = count - 1;
    copy(first, to, from);
  }

  const Index* before_;
  std::byte* value_;
  const Plan& child_;
  pad_mode mode_;
};

WEFT_ENGINE Plan& pad_plan(std::span<const Index> shape, const Index* before, pad_mode mode,
                           const void* value, Plan& child, Scratch& scratch) {
  return scratch.make<PadPlan>(shape, before, mode, value, child);
}

}  // namespace detail
}  // namespace weft::inline WEFT_TARGET
