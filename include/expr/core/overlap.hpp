#pragma once

#include <expr/core/shape.hpp>
#include <expr/core/tuning.hpp>

#include <numeric>

namespace weft::inline WEFT_TARGET::detail {

/// The lowest address of some memory, and the one after its last byte.
struct AddressRange {
  std::uintptr_t begin, end;

  WEFT_INLINE bool meets(const AddressRange& other) const {
    return begin < other.end && other.begin < end;
  }
};

/// The bytes that some strided memory occupies. It points at the shape and the strides.
struct Region {
  const void* data;
  /// The bytes in an element, and in one unit of the strides.
  Index size, unit;
  std::span<const Index> shape;
  const Index* strides;

  WEFT_INLINE int rank() const { return static_cast<int>(shape.size()); }
  WEFT_INLINE Index stride(int axis) const { return strides[axis] * unit; }

  /// Without elements it means nothing, and may end before it begins.
  WEFT_INLINE AddressRange range() const {
    const auto first = reinterpret_cast<std::uintptr_t>(data);
    AddressRange all{first, first + size};
    for_each_axis(rank(), [&](int axis) WEFT_INLINE_LAMBDA {
      // The sign of a stride is often a constant, where that of the reach is not.
      const Index reach = (shape[axis] - 1) * stride(axis);
      all.begin += stride(axis) < 0 ? reach : 0;
      all.end += stride(axis) < 0 ? 0 : reach;
    });
    return all;
  }

  /// Whether every index names the same bytes in both.
  WEFT_INLINE bool same_as(const Region& other) const {
    if (data != other.data || size != other.size || rank() != other.rank()) return false;
    bool same = true;
    for_each_axis(rank(), [&](int axis) WEFT_INLINE_LAMBDA {
      same &= shape[axis] == other.shape[axis] &&
              (shape[axis] == 1 || stride(axis) == other.stride(axis));
    });
    return same;
  }

  /// Whether two indices may name one element, as with a stride of 0.
  WEFT_INLINE bool may_repeat() const {
    bool repeats = false;
    for_each_axis(rank(), [&](int axis) WEFT_INLINE_LAMBDA {
      // A step on this axis must clear all that the axes with smaller steps cover.
      Index inside = size;
      for_each_axis(rank(), [&](int other) WEFT_INLINE_LAMBDA {
        if (other == axis || magnitude(stride(other)) > magnitude(stride(axis))) return;
        inside += (shape[other] - 1) * magnitude(stride(other));
      });
      repeats |= shape[axis] > 1 && magnitude(stride(axis)) < inside;
    });
    return repeats;
  }
};

/// Asks whether a sum of bounded multiples of strides can fall in an interval. That is NP-hard in
/// general, but the strides of real views nest, and the search ends after a few steps.
class StrideSum {
 public:
  void add(const Region& region) {
    for (const int axis : Below(region.rank())) {
      const Term term{magnitude(region.stride(axis)), region.shape[axis] - 1};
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
  WEFT_OUT_OF_LINE bool may_reach(Index low, Index high, int from = 0) {
    Index reach = 0;
    for (int i = from; i < count_; ++i) reach += terms_[i].stride * terms_[i].most;
    if (high < 0 || low > reach) return false;
    if (low <= 0 || --patience_ < 0) return true;
    const auto [stride, most] = terms_[from];
    const Index least = ceil_div(std::max<Index>(0, low - (reach - stride * most)), stride);
    Index times = std::min(most, high / stride);
    if (times > least + 1 && !has_multiple_in(low, high, from)) return false;
    for (; times >= least; --times) {
      if (may_reach(low - times * stride, high - times * stride, from + 1)) return true;
    }
    return false;
  }

 private:
  struct Term {
    Index stride, most;
  };

  /// Every sum is a multiple of the strides' common divisor: steps of 8 and 12 never reach 6.
  bool has_multiple_in(Index low, Index high, int from) const {
    Index divisor = 0;
    for (int i = from; i < count_; ++i) divisor = std::gcd(divisor, terms_[i].stride);
    return high / divisor * divisor >= low;
  }

  std::array<Term, 2 * max_rank> terms_;
  int count_ = 0;
  int patience_ = tuning::overlap_steps;
};

/// Whether two regions may have a byte in common. Two columns of one matrix have none.
WEFT_ENGINE bool may_overlap(const Region& a, const Region& b) {
  const AddressRange first = a.range(), second = b.range();
  if (!first.meets(second) || a.size * product(a.shape) == 0 || b.size * product(b.shape) == 0) {
    return false;
  }
  // Count up from the start of `a` and down from the end of `b`, until the two meet.
  StrideSum sum;
  sum.add(a);
  sum.add(b);
  const auto gap = static_cast<Index>(second.end - first.begin);
  return sum.may_reach(gap - a.size - b.size + 1, gap - 1);
}

}  // namespace weft::inline WEFT_TARGET::detail
