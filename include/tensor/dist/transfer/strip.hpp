#pragma once

#include <expr/core/box.hpp>
#include <expr/core/function_ref.hpp>

#include <algorithm>
#include <vector>

namespace weft::detail::dist {

/// Calls `visit(part, position)` for the few boxes that make up the elements of `box` from `begin`
/// up to `end` in row-major order. `position` is that of the part's first element.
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

/// A box of an operand, and where it goes: to one slot of the output, moved along one axis.
struct Piece {
  Box box;
  int from_slot = 0;
  int to_slot = 0;
  Index shift = 0;
};

/// Pieces laid end to end, so that messages of one size can carry any mix of shapes.
class Strip {
 public:
  void add(const Piece& piece) {
    if (piece.box.size() == 0) return;
    ends_.push_back(size() + piece.box.size());
    pieces_.push_back(piece);
  }

  Index size() const { return ends_.empty() ? 0 : ends_.back(); }

  /// Calls `visit(piece, part, position)` for the boxes that hold `count` elements from `first`
  /// on. `position` counts from `first`.
  void for_each(Index first, Index count,
                FunctionRef<void(const Piece&, const Box&, Index)> visit) const {
    auto i = std::upper_bound(ends_.begin(), ends_.end(), first) - ends_.begin();
    for (Index at = first; at < first + count; at = ends_[i++]) {
      const Piece& piece = pieces_[i];
      const Index start = ends_[i] - piece.box.size();
      for_each_run(
          piece.box, at - start, std::min(ends_[i], first + count) - start,
          [&](const Box& part, Index position) { visit(piece, part, start + position - first); });
    }
  }

 private:
  std::vector<Piece> pieces_;
  std::vector<Index> ends_;
};

}  // namespace weft::detail::dist
