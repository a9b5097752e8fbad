#pragma once

#include <expr/core/merge_tree.hpp>
#include <tensor/dist/transfer/strip.hpp>

#include <bit>
#include <span>

namespace weft::inline WEFT_TARGET::detail::dist {

/// A reducer with its types taken out. It works on arrays of `count` states, laid out as it likes.
class Combiner {
 public:
  struct Traits {
    Word name;
    Word result_name;
    const ErasedElement* result;
    Index state_bytes;
    int inputs;
    bool starts_as_is;    // a value is its own state
    bool finishes_as_is;  // a state is its own result
    bool may_throw;
  };

  /// Room is made for a multiple of 8 states, which keeps the next array aligned.
  static constexpr Index padded(Index count) { return (count + 7) / 8 * 8; }
  Index bytes(Index count) const { return padded(count) * traits.state_bytes; }

  /// `values` holds an array for each input. `position` is the id of their part.
  virtual void start(std::byte* states, const std::byte* const* values, Index count,
                     Index position) const = 0;
  /// `into` may be `left` or `right`.
  virtual void merge(std::byte* into, const std::byte* left, const std::byte* right,
                     Index count) const = 0;
  /// Returns the results: in `room`, or the states themselves.
  virtual const std::byte* finish(std::byte* room, const std::byte* states, Index count,
                                  Index parts) const = 0;

  /// The states of `tree`. `part(first, room)` gives those of each subtree that `is_part`, in
  /// `room` or elsewhere. Results wait on a stack, with an array for each level of the tree, of
  /// which `spare` is the lowest. Only the last merge writes to `into`, so that may hold some
  /// parts.
  const std::byte* merge_parts(Subtree tree, Index count, std::byte* spare, std::byte* into,
                               Scratch& scratch, const auto& part, const auto& is_part) const {
    if (is_part(tree)) return part(tree.first, into);
    const Scratch::Scope scope(scratch);
    const Index size = round_up(bytes(count), cache_line);
    std::byte* const above = scratch.take(std::bit_width(tree.count - 1ULL) * size);
    const auto room = [=](Index level) { return level == 0 ? spare : above + (level - 1) * size; };
    Index height = 0;
    using Merged = std::pair<Index, const std::byte*>;  // the first leaf, and the states
    const auto push = [&height, room, part](Index first) {
      return Merged(first, part(first, room(height++)));
    };
    const auto pop = [=, this, &height, middle = tree.right().first](Merged left, Merged right) {
      std::byte* both = right.first == middle ? into : room(--height - 1);
      merge(both, left.second, right.second, count);
      return Merged(left.first, both);
    };
    return merge_tree(tree, push, pop, is_part).second;
  }

  /// The states of a stretch of some slots, whose parts have these `ids`: in `into`, or lent by an
  /// operand. Each part's values are rounded to memory first, so the bits cannot depend on which
  /// parts meet on one peer.
  const std::byte* merge_slots(std::span<Plan*> plans, std::span<const int> ids, Subtree slots,
                               const Stretch& stretch, std::byte* into, Scratch& scratch) const {
    const auto states_of = [&, plans](Index slot, std::byte* room) -> const std::byte* {
      if (traits.starts_as_is) return stretch.read(&plans[slot], room, scratch);
      start_from(plans.subspan(slot * traits.inputs, traits.inputs), stretch, ids[slot], room,
                 scratch);
      return room;
    };
    return merge_parts(slots, stretch.count, into, into, scratch, states_of, IsLeaf());
  }

  Traits traits;

 protected:
  explicit Combiner(const Traits& given) : traits(given) {}
  ~Combiner() = default;

 private:
  void start_from(std::span<Plan*> inputs, const Stretch& stretch, Index id, std::byte* states,
                  Scratch& scratch) const {
    const Scratch::Scope scope(scratch);
    const auto values = scratch.array<const std::byte*>(inputs.size());
    for (std::size_t i = 0; i < inputs.size(); ++i)
      values[i] = stretch.read(&inputs[i], scratch.take(stretch.count * inputs[i]->element().size),
                               scratch);
    start(states, values.data(), stretch.count, id);
  }
};

/// The shape that all of `plans` share. `member` and `ids` name their parts in the error.
inline std::span<const Index> equal_shape(const char* operation, std::span<Plan* const> plans,
                                          const char* member, std::span<const int> ids) {
  const std::span<const Index> first = plans[0]->shape();
  for (std::size_t i = 1; i < plans.size(); ++i) {
    if (same_extents(first, plans[i]->shape())) continue;
    fail<ShapeError>(operation, ": shapes differ: ", first, " on ", member, ids[0], ", but ",
                     plans[i]->shape(), " on ", member, ids[i * ids.size() / plans.size()]);
  }
  return first;
}

}  // namespace weft::inline WEFT_TARGET::detail::dist
