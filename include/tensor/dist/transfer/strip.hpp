#pragma once

#include <expr/core/function_ref.hpp>
#include <tensor/dist/transfer/workspace.hpp>

#include <algorithm>
#include <cstring>
#include <vector>

namespace weft::inline WEFT_TARGET::detail::dist {

/// Calls `visit(part, position)` for the few boxes that make up the elements of `box` from `begin`
/// up to `end` in row-major order. `position` is that of the part's first element. Elements 2 up to
/// 13 of a 4 by 5 box are the end of row 0, all of row 1, and the start of row 2.
inline void for_each_run(Box box, Index begin, Index end,
                         FunctionRef<void(const Box&, Index)> visit) {
  if (begin == 0 && end == box.size()) return visit(box, 0);
  const Box whole = box;
  while (begin < end) {
    Index rest = begin;
    bool cut = false;
    for (int axis = 0; axis < whole.rank; ++axis) {
      const Index inner = whole.size_from(axis + 1);
      const Index index = rest / inner;
      rest %= inner;
      box.offset[axis] = whole.offset[axis] + index;
      const Index rows =
          rest == 0 ? std::min((end - begin) / inner, whole.extent[axis] - index) : 0;
      box.extent[axis] = cut ? whole.extent[axis] : std::max<Index>(rows, 1);
      cut |= rows > 0;
    }
    visit(box, begin);
    begin += box.size();
  }
}

/// A box of an operand, and where it goes: to one slot of the output, `shift` further along `axis`.
struct Shipment {
  Box box;
  int from_slot = 0;
  int to_slot = 0;
  int axis = 0;
  Index shift = 0;
};

/// The elements of some shipments laid end to end, so that chunks of one size can carry any mix of
/// shapes. Two boxes of 3 and 10 elements make a strip of 13.
struct Strip {
  std::vector<Shipment> shipments;
  std::vector<Index> ends;

  void add(const Shipment& shipment) {
    if (shipment.box.size() == 0) return;
    ends.push_back(size() + shipment.box.size());
    shipments.push_back(shipment);
  }

  Index size() const { return ends.empty() ? 0 : ends.back(); }
};

/// What one message carries: `count` elements from `first` on, of a strip or, without one, of a
/// whole operand in row-major order.
struct Stretch {
  Index first = 0;
  Index count = 0;
  const Strip* strip = nullptr;

  /// Calls `visit(shipment, box, position)` for the boxes that hold it. `position` counts from
  /// `first`. `whole` is the operand, which is needed only without a strip.
  void for_each(const Plan* whole,
                FunctionRef<void(const Shipment&, const Box&, Index)> visit) const {
    const auto walk = [&](const Shipment& shipment, Index start) {
      const Index end = std::min(shipment.box.size(), first + count - start);
      for_each_run(shipment.box, std::max<Index>(first - start, 0), end,
                   [&](const Box& box, Index at) { visit(shipment, box, start + at - first); });
      return start + end;
    };
    if (strip == nullptr) return void(walk({whole->whole()}, 0));
    auto i = std::ranges::upper_bound(strip->ends, first) - strip->ends.begin();
    for (Index start = i == 0 ? 0 : strip->ends[i - 1]; start < first + count;)
      start = walk(strip->shipments[i++], start);
  }

  /// Its elements side by side: where they already are so, or else in `room`. `plans` holds the
  /// operand of each slot.
  const std::byte* read(Plan* const* plans, std::byte* room, Scratch& scratch) const {
    const std::byte* dense = strip == nullptr ? dense_data(*plans[0]) : nullptr;
    if (dense != nullptr) return dense + first * plans[0]->element().size;
    for_each(plans[0], [&](const Shipment& shipment, const Box& box, Index at) {
      const Plan& plan = *plans[shipment.from_slot];
      read_box(plan, box, room + at * plan.element().size, scratch);
    });
    return room;
  }
};

/// Puts `size` bytes at `to`, unless they are there already.
inline void place_at(std::byte* to, const std::byte* bytes, Index size) {
  if (bytes != to) std::memcpy(to, bytes, size);
}

}  // namespace weft::inline WEFT_TARGET::detail::dist
