#pragma once

#include <tensor/dist/cal/placement.hpp>
#include <tensor/dist/transfer/strip.hpp>
#include <tensor/dist/transfer/workspace.hpp>

#include <cstring>
#include <span>

namespace weft::detail::dist {

/// A reducer with its types taken out. It works on arrays of `count` states, laid out as it likes.
class Combiner {
 public:
  struct Traits {
    Word name;
    Word result_name;
    Index state_bytes;
    Index result_bytes;
    bool starts_as_is;    // a value is its own state
    bool finishes_as_is;  // a state is its own result
    bool may_throw;
  };

  /// Room is made for a multiple of 8 states, which keeps the next array aligned.
  static constexpr Index padded(Index count) { return (count + 7) / 8 * 8; }
  Index bytes(Index count) const { return padded(count) * traits.state_bytes; }

  virtual void start(std::byte* states, const std::byte* values, Index count,
                     Index position) const = 0;
  /// `into` may be `left` or `right`.
  virtual void merge(std::byte* into, const std::byte* left, const std::byte* right,
                     Index count) const = 0;
  virtual void finish(std::byte* results, const std::byte* states, Index count,
                      Index parts) const = 0;

  /// The finished results: in scratch, or the states themselves.
  const std::byte* results_of(const std::byte* states, Index count, Index parts,
                              Scratch& scratch) const {
    if (traits.finishes_as_is) return states;
    std::byte* results = scratch.take(count * traits.result_bytes);
    finish(results, states, count, parts);
    return results;
  }

  Traits traits;

 protected:
  explicit Combiner(const Traits& given) : traits(given) {}
  ~Combiner() = default;
};

/// Some elements of every part of an operand: `count` of a strip from `first` on, or else of the
/// parts' own row-major order.
struct Slice {
  Index first = 0;
  Index count = 0;
  const Strip* strip = nullptr;

  /// Calls `visit(slot, box, shift, position)` for each of its boxes within `whole`.
  template <class Visit>
  void for_each(const Box& whole, const Visit& visit) const {
    if (strip == nullptr) {
      return for_each_run(whole, first, first + count,
                          [&](const Box& box, Index at) { visit(0, box, 0, at - first); });
    }
    strip->for_each(first, count, [&](const Piece& piece, const Box& box, Index at) {
      visit(piece.to_slot, box, piece.shift, at);
    });
  }
};

/// Folds one slice of an operand's parts along the fixed tree. Each part's values are rounded to
/// memory first, so the bits cannot depend on which parts meet on one peer.
class Folder {
 public:
  /// `positions` holds the id of the part in each slot.
  Folder(const Operand& operand, std::span<const int> positions, const Combiner& combiner,
         const Slice& slice, Scratch& scratch)
      : operand_(operand),
        positions_(positions),
        combiner_(combiner),
        slice_(slice),
        scratch_(scratch) {}

  /// The states of some slots: in `room`, or lent by an operand.
  const std::byte* fold(Subtree slots, std::byte* room) const {
    if (slots.count == 1) return start(slots.first, room);
    const std::byte* left = fold(slots.left(), room);
    const Scratch::Scope scope(scratch_);
    const std::byte* right = fold(slots.right(), scratch_.take(combiner_.bytes(slice_.count)));
    combiner_.merge(room, left, right, slice_.count);
    return room;
  }

  void fold_into(Subtree slots, std::byte* states) const {
    const std::byte* folded = fold(slots, states);
    if (folded != states) std::memcpy(states, folded, slice_.count * combiner_.traits.state_bytes);
  }

 private:
  const std::byte* start(int slot, std::byte* room) const {
    const Plan& part = *operand_.parts[slot];
    if (combiner_.traits.starts_as_is) return values(part, room);
    const Scratch::Scope scope(scratch_);
    const std::byte* read = values(part, scratch_.take(slice_.count * part.element().size));
    combiner_.start(room, read, slice_.count, positions_[slot]);
    return room;
  }

  const std::byte* values(const Plan& part, std::byte* room) const {
    const Index size = part.element().size;
    const std::byte* dense = slice_.strip == nullptr ? dense_data(part) : nullptr;
    if (dense != nullptr) return dense + slice_.first * size;
    slice_.for_each(part.whole(), [&](int, const Box& box, Index, Index at) {
      read_box(part, box, room + at * size, scratch_);
    });
    return room;
  }

  const Operand& operand_;
  std::span<const int> positions_;
  const Combiner& combiner_;
  Slice slice_;
  Scratch& scratch_;
};

/// The shape that all of `parts` share. `member` and `ids` name them in the error.
inline std::span<const Index> equal_shape(const char* operation, std::span<Plan* const> parts,
                                          const char* member, std::span<const int> ids) {
  const std::span<const Index> first = parts[0]->shape();
  for (std::size_t slot = 1; slot < parts.size(); ++slot) {
    if (same_extents(first, parts[slot]->shape())) continue;
    fail<ShapeError>(operation, ": shapes differ: ", first, " on ", member, ids[0], ", but ",
                     parts[slot]->shape(), " on ", member, ids[slot]);
  }
  return first;
}

}  // namespace weft::detail::dist
