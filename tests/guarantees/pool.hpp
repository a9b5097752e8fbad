#pragma once

#include <array>
#include <memory>

#include "dice.hpp"
#include "fenced.hpp"
#include "kernels.hpp"

namespace weft::test {

using plain::Int;
using plain::Ints;

/// What a pool holds at an offset before anything is assigned.
inline Int initial_value(Kind kind, Int offset) {
  std::uint64_t bits = (offset + 1) * 0x9e3779b97f4a7c15;
  bits = ((bits ^ (bits >> 29)) * 0xbf58476d1ce4e5b9) >> 32;
  const auto value = static_cast<Int>(bits);
  return kind < float_kind ? element_kind(kind).wrap(value) : value % 101 - 50;
}

/// One array of each type. All operands and destinations lie in these, so they often overlap.
class Pools {
 public:
  using Bytes = std::vector<std::byte>;

  /// Each array starts `shift` elements after a guard page. Floats are divided by `by`.
  Pools(Int elements, int by, int shift) : capacity(elements), divisor(by), shift_(shift) {}

  std::byte* data(Kind kind) { return pool(kind).memory.begin() + shift_ * size(kind); }
  const Bytes& initial(Kind kind) { return pool(kind).initial; }

  /// What an array holds now. It gets its initial values back.
  Bytes collect(Kind kind) {
    Bytes now(data(kind), data(kind) + capacity * size(kind));
    std::memcpy(data(kind), initial(kind).data(), now.size());
    return now;
  }

  const Int capacity;
  const int divisor;
  /// If set, it gives the plan that stands for the memory of a leaf.
  std::function<detail::Plan&(detail::MemoryPlan&, detail::Scratch&)> stand_in;

 private:
  struct Pool {
    explicit Pool(Int bytes) : memory(bytes) {}
    Fenced memory;
    Bytes initial;
  };

  static Int size(Kind kind) { return element_kind(kind).layout->size; }

  Pool& pool(Kind kind) {
    if (pools_[kind]) return *pools_[kind];
    pools_[kind] = std::make_unique<Pool>((capacity + shift_) * size(kind));
    for (Int i = 0; i < capacity; ++i) {
      element_kind(kind).store(data(kind) + i * size(kind), initial_value(kind, i), divisor);
    }
    pools_[kind]->initial.assign(data(kind), data(kind) + capacity * size(kind));
    return *pools_[kind];
  }

  int shift_;
  std::array<std::unique_ptr<Pool>, kind_count> pools_;
};

/// Where a view lies in a pool, in elements.
struct Place {
  Ints shape, strides;
  Int first = 0;

  /// The lowest and the highest offset, counted from the first element.
  std::pair<Int, Int> reach() const {
    std::pair<Int, Int> ends;
    for (std::size_t axis = 0; axis < shape.size(); ++axis) {
      const Int far = std::max<Int>(shape[axis] - 1, 0) * strides[axis];
      (far < 0 ? ends.first : ends.second) += far;
    }
    return ends;
  }
  bool fits(Int capacity) const {
    return first + reach().first >= 0 && first + reach().second < capacity;
  }
};

/// Any strides, often against a guard page, and often on or just beside an `earlier` place.
inline Place random_place(plain::Dice& dice, const Ints& shape, Int capacity,
                          const std::vector<Place>& earlier) {
  for (;;) {
    Place place{shape, Ints(shape.size())};
    const Place* other = earlier.empty() || dice.one_in(2) ? nullptr
                         : dice.one_in(2)                  ? &earlier[0]
                                                           : &earlier[dice.below(earlier.size())];
    const bool odd = dice.one_in(2);
    const Ints order = dice.order(shape.size(), 3);
    Int stride = 1;
    for (auto i = shape.size(); i-- > 0;) {
      const Int step = odd ? dice.among({1, 1, 1, 1, 1, 1, 1, 1, -1, -1, 2, 2, 3, -2, 5, 0}) : 1;
      place.strides[order[i]] = stride * step;
      stride *= std::max<Int>(shape[order[i]] * std::abs(step), 1);
      if (odd && dice.one_in(4)) stride = std::max<Int>(1, stride + dice.among({-1, 1, 1, 3}));
    }
    if (other != nullptr && other->shape.size() == shape.size() && !dice.one_in(4)) {
      place.strides = other->strides;
    }
    const auto [low, high] = place.reach();
    if (high - low >= capacity) continue;
    const Int last = capacity - 1 - high;
    place.first = other != nullptr ? other->first + dice.among({0, 0, 0, 0, 0, 1, -1, 2, -17, 64})
                                   : dice.among({-low, last, dice.between(-low, last)});
    if (place.fits(capacity)) return place;
  }
}

}  // namespace weft::test
