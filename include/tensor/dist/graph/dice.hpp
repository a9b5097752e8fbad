#pragma once

#include <tensor/dist/cal/placement.hpp>

#include <cstdint>

namespace weft::inline WEFT_TARGET::detail::dist {

/// Seeded draws that are the same with every standard library, as its distributions are not.
class Dice {
 public:
  explicit Dice(std::uint64_t seed) : seed_(hash_step(seed, 1)) {}

  /// A number from 0 to `sides - 1`.
  int roll(int sides) {
    const std::uint64_t bits = hash_step(hash_step(seed_, ++rolls_), seed_) >> 32;
    return static_cast<int>(bits * static_cast<std::uint64_t>(sides) >> 32);
  }

 private:
  std::uint64_t seed_;
  std::uint64_t rolls_ = 0;
};

}  // namespace weft::inline WEFT_TARGET::detail::dist
