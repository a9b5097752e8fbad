#pragma once

#include <expr/engine/schedule/write.hpp>

namespace weft::inline WEFT_TARGET::detail {

/// Sorts anything that starts with an `AddressRange`. `std::sort` would take longer to compile.
template <class T>
void sort_by_address(std::span<T> items) {
  if (items.size() < 2) return;
  std::qsort(items.data(), items.size(), sizeof(T), [](const void* a, const void* b) {
    const auto begin = [](const void* item) {
      return static_cast<const AddressRange*>(item)->begin;
    };
    return begin(a) < begin(b) ? -1 : begin(a) > begin(b) ? 1 : 0;
  });
}

/// The memory that some plans are about to write, and the one rule for what that endangers.
class Destinations {
 public:
  Destinations(std::span<Plan* const> plans, Scratch& scratch) : plans_(plans) {
    std::size_t count = 0;
    for_each_piece([&](MemoryPlan& /*piece*/) { ++count; });
    pieces_ = scratch.array<Piece>(count);
    count = 0;
    for_each_piece([&](MemoryPlan& piece) {
      if (piece.size() > 0) pieces_[count++] = {piece.region().range(), &piece};
    });
    pieces_ = pieces_.first(count);
    sort_by_address(pieces_);
    for (const int i : Below(count)) {
      const Region region = pieces_[i].plan->region();
      repeats_ = repeats_ || region.may_repeat() || touches(region, pieces_.first(i));
      if (i > 0) pieces_[i].range.end = std::max(pieces_[i].range.end, pieces_[i - 1].range.end);
    }
  }

  /// Whether some element may be written twice. It errs towards yes.
  bool repeats() const { return repeats_; }

  /// Whether writing may change `memory` before it has been read. Memory that is read `in_step`,
  /// each index before the same index is written, is safe if it is one of the destinations.
  [[gnu::noinline]] bool endanger(const MemoryPlan& memory, bool in_step) {
    if (!touches(memory.region(), pieces_)) return false;
    // What has just been read is in cache already, so its stores must not bypass that.
    if (!std::exchange(are_read_, true)) {
      for_each_piece([](MemoryPlan& piece) { piece.memory.streamed = false; });
    }
    return !in_step || repeats_ ||
           std::none_of(plans_.begin(), plans_.end(),
                        [&](const Plan* plan) { return memory.same_as(*plan); });
  }

  /// The same for all that a prepared plan has yet to read.
  bool endanger_any_of(Plan& plan, bool in_step) {
    bool found = false;
    for_each_leaf(plan, plan.rank(), [&](Plan& leaf, int shared) {
      found = found || (leaf.role() == Plan::Role::memory &&
                        endanger(static_cast<MemoryPlan&>(leaf), in_step && shared == plan.rank()));
    });
    return found;
  }

  /// Whether two elements do overlap. It is exact, but sorts the address of each.
  [[gnu::noinline]] bool share_a_byte(Scratch& scratch) const {
    const Scratch::Scope scope(scratch);
    Index count = 0;
    for (const Plan* plan : plans_) count += plan->size();
    const auto elements = scratch.array<AddressRange>(count);
    AddressRange* next = elements.data();
    for (const Plan* plan : plans_) list_elements(*plan, plan->whole(), next, scratch);
    sort_by_address(elements);
    for (Index i = 1; i < count; ++i) {
      if (elements[i].meets(elements[i - 1])) return true;
    }
    return false;
  }

 private:
  struct Piece {
    /// Its end is the furthest of this piece and all before it, so that ends are sorted too.
    AddressRange range;
    const MemoryPlan* plan;
  };

  static void list_elements(const Plan& plan, const Box& box, AddressRange*& next,
                            Scratch& scratch) {
    if (const Loan loan = plan.lends(box); !loan.granted) {
      list_elements(plan, loan.before(box), next, scratch);
      return list_elements(plan, loan.after(box), next, scratch);
    }
    Strided walked = plan.read(box, scratch);
    Nest(box, {&walked, 1}).walk(box.rank, [&] {
      const auto begin = reinterpret_cast<std::uintptr_t>(walked.data);
      *next++ = {begin, begin + plan.element().size};
    });
  }

  void for_each_piece(FunctionRef<void(MemoryPlan&)> visit) const {
    for (Plan* plan : plans_) {
      for_each_leaf(*plan, 0, [&](Plan& leaf, int /*shared*/) {
        if (leaf.role() == Plan::Role::memory) visit(static_cast<MemoryPlan&>(leaf));
      });
    }
  }

  [[gnu::noinline]] static bool touches(const Region& region, std::span<const Piece> pieces) {
    const AddressRange range = region.range();
    const Piece* piece = std::partition_point(
        pieces.data(), pieces.data() + pieces.size(),
        [&](const Piece& candidate) { return candidate.range.end <= range.begin; });
    int patience = tuning::overlap_pieces;
    for (; piece != pieces.data() + pieces.size() && piece->range.begin < range.end; ++piece) {
      if (--patience < 0 || may_overlap(piece->plan->region(), region)) return true;
    }
    return false;
  }

  std::span<Plan* const> plans_;
  std::span<Piece> pieces_;
  bool repeats_ = false;
  bool are_read_ = false;
};

}  // namespace weft::inline WEFT_TARGET::detail
