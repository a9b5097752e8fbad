#pragma once

#include <expr/core/function_ref.hpp>
#include <expr/engine/plan.hpp>

#include <numeric>

namespace weft::detail {

/// The lowest address of some strided memory, and the one after its last byte.
struct AddressRange {
  std::uintptr_t begin, end;

  AddressRange(const void* data, Index size, std::span<const Index> shape, const Index* strides,
               Index unit = 1)
      : begin(reinterpret_cast<std::uintptr_t>(data)), end(begin + size) {
    for (const int axis : Below(shape.size())) {
      const Index reach = (shape[axis] - 1) * strides[axis] * unit;
      (reach < 0 ? begin : end) += reach;
    }
  }

  explicit AddressRange(const MemoryPlan& plan)
      : AddressRange(plan.memory.data, plan.element().size, plan.shape(),
                     plan.memory.stride.data()) {}

  bool meets(const AddressRange& other) const { return begin < other.end && other.begin < end; }
};

/// Asks whether a sum of bounded multiples of strides can fall in an interval. That is NP-hard in
/// general, but the strides of real views nest, and the search ends after a few steps.
class StrideSum {
 public:
  void add(const MemoryPlan& plan) {
    for (const int axis : Below(plan.rank())) {
      const Term term{magnitude(plan.memory.stride[axis]), plan.shape()[axis] - 1};
      if (term.stride == 0 || term.most == 0) continue;
      int at = 0;
      while (at < count_ && terms_[at].stride > term.stride) ++at;
      if (at < count_ && terms_[at].stride == term.stride) {
        terms_[at].most += term.most;
        continue;
      }
      for (int i = count_++; i > at; --i) terms_[i] = terms_[i - 1];
      terms_[at] = term;
    }
  }

  /// True also if the search takes too long to say.
  [[gnu::noinline]] bool may_reach(Index low, Index high, int from = 0) {
    Index reach = 0;
    Index divisor = 0;
    for (int i = from; i < count_; ++i) {
      reach += terms_[i].stride * terms_[i].most;
      divisor = std::gcd(divisor, terms_[i].stride);
    }
    if (high < 0 || low > reach) return false;
    if (low <= 0 || --patience_ < 0) return true;
    if (high / divisor * divisor < low) return false;
    const auto [stride, most] = terms_[from];
    const Index least = ceil_div(std::max<Index>(0, low - (reach - stride * most)), stride);
    for (Index times = std::min(most, high / stride); times >= least; --times) {
      if (may_reach(low - times * stride, high - times * stride, from + 1)) return true;
    }
    return false;
  }

 private:
  struct Term {
    Index stride, most;
  };
  std::array<Term, 2 * max_rank> terms_;
  int count_ = 0;
  int patience_ = 4096;
};

/// Whether two memories may have a byte in common. Two columns of one matrix have none.
[[gnu::noinline]] inline bool may_overlap(const MemoryPlan& a, const MemoryPlan& b) {
  if (a.element().size == 0 || b.element().size == 0) return false;
  const AddressRange first(a);
  const AddressRange second(b);
  if (!first.meets(second) || a.size() == 0 || b.size() == 0) return false;
  // Count up from the start of `a` and down from the end of `b`, until the two meet.
  StrideSum sum;
  sum.add(a);
  sum.add(b);
  const auto gap = static_cast<Index>(second.end - first.begin);
  return sum.may_reach(gap - a.element().size - b.element().size + 1, gap - 1);
}

/// Whether two indices may name one element, as with a stride of 0.
inline bool may_repeat(const MemoryPlan& plan) {
  const auto stride = [&](int axis) { return magnitude(plan.memory.stride[axis]); };
  for (const int axis : Below(plan.rank())) {
    Index inside = plan.element().size;
    for (const int other : Below(plan.rank())) {
      if (other != axis && stride(other) <= stride(axis)) {
        inside += (plan.shape()[other] - 1) * stride(other);
      }
    }
    if (plan.shape()[axis] > 1 && stride(axis) < inside) return true;
  }
  return false;
}

/// Whether `other` is memory too, and every index names the same bytes in both.
inline bool same_elements(const MemoryPlan& a, const Plan& other) {
  if (other.role() != Plan::Role::memory) return false;
  const auto& b = static_cast<const MemoryPlan&>(other);
  bool same = a.memory.data == b.memory.data && a.element().size == b.element().size &&
              a.rank() == b.rank();
  for (int axis = 0; same && axis < a.rank(); ++axis) {
    same = a.shape()[axis] == b.shape()[axis] &&
           (a.shape()[axis] == 1 || a.memory.stride[axis] == b.memory.stride[axis]);
  }
  return same;
}

/// Calls `visit` for all the memory that a plan reads.
[[gnu::noinline]] inline void for_each_memory(Plan& plan, FunctionRef<void(MemoryPlan&)> visit) {
  if (plan.role() == Plan::Role::memory) visit(static_cast<MemoryPlan&>(plan));
  plan.for_each_child([&](Plan& child, int /*shared*/) { for_each_memory(child, visit); });
}

/// The memory that a destination writes, sorted so that a list of many pieces is searched quickly.
class Footprint {
 public:
  Footprint(Plan& destination, Scratch& scratch) {
    std::size_t count = 0;
    for_each_memory(destination, [&](MemoryPlan& /*piece*/) { ++count; });
    pieces_ = scratch.array<Piece>(count);
    count = 0;
    for_each_memory(destination, [&](MemoryPlan& piece) {
      if (piece.size() > 0) pieces_[count++] = {&piece, AddressRange(piece)};
    });
    pieces_ = pieces_.first(count);
    if (count > 1) {
      std::qsort(pieces_.data(), count, sizeof(Piece), [](const void* a, const void* b) {
        const auto begin = [](const void* p) { return static_cast<const Piece*>(p)->range.begin; };
        return begin(a) < begin(b) ? -1 : begin(a) > begin(b) ? 1 : 0;
      });
    }
    for (std::size_t i = 1; i < count; ++i) {
      pieces_[i].range.end = std::max(pieces_[i].range.end, pieces_[i - 1].range.end);
    }
  }

  bool touches(const MemoryPlan& memory) const { return touches(memory, pieces_); }

  /// Whether some element may be written twice.
  bool repeats() const {
    for (const int i : Below(pieces_.size())) {
      if (may_repeat(*pieces_[i].plan) || touches(*pieces_[i].plan, pieces_.first(i))) return true;
    }
    return false;
  }

 private:
  struct Piece {
    const MemoryPlan* plan;
    /// Its end is the furthest of this piece and all before it.
    AddressRange range;
  };

  static bool touches(const MemoryPlan& memory, std::span<const Piece> pieces) {
    const AddressRange range(memory);
    const Piece* piece = std::partition_point(
        pieces.data(), pieces.data() + pieces.size(),
        [&](const Piece& candidate) { return candidate.range.end <= range.begin; });
    // Thousands of interleaved pieces would take quadratic time; assuming the worst costs a copy.
    int patience = 64;
    for (; piece != pieces.data() + pieces.size() && piece->range.begin < range.end; ++piece) {
      if (--patience < 0 || may_overlap(*piece->plan, memory)) return true;
    }
    return false;
  }

  std::span<Piece> pieces_;
};

}  // namespace weft::detail
