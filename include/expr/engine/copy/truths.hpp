#pragma once

#include <expr/core/tuning.hpp>

#include <array>
#include <bit>
#include <cstring>
#include <span>

namespace weft::inline WEFT_TARGET::detail {

/// Whether the bool at `mask[i]` is true, as bit `i`, for the first eight.
inline unsigned truth_bits(const bool* mask) {
  constexpr std::uint64_t gathers =
      std::endian::native == std::endian::little ? 0x0102040810204080 : 0x8040201008040201;
  std::uint64_t bytes = 0;
  std::memcpy(&bytes, mask, sizeof bytes);
  return static_cast<unsigned>((bytes & 0x0101010101010101) * gathers >> 56);
}

/// The set bits of four, and how many they are.
struct Nibble {
  std::array<Index, 4> places;
  Index count;
};

inline constexpr auto nibbles = [] {
  std::array<Nibble, 16> all{};
  for (int bits = 0; bits < 16; ++bits) {
    for (int place = 0; place < 4; ++place) {
      if ((bits >> place & 1) != 0) all[bits].places[all[bits].count++] = place;
    }
  }
  return all;
}();

WEFT_ENGINE Index count_true(std::span<const bool> mask) {
  // A block's count fits in a byte, so its loop vectorises without widening.
  constexpr std::size_t block = 128;
  const auto* bytes = reinterpret_cast<const unsigned char*>(mask.data());
  Index count = 0;
  std::size_t i = 0;
  for (; i + block <= mask.size(); i += block) {
    unsigned char some = 0;
    for (std::size_t j = 0; j < block; ++j) some += bytes[i + j] == 1 ? 1 : 0;
    count += some;
  }
  for (; i + 8 <= mask.size(); opaque_add(i, 8)) count += std::popcount(truth_bits(&mask[i]));
  for (; i < mask.size(); opaque_add(i, 1)) count += bytes[i] == 1 ? 1 : 0;
  return count;
}

/// Writes the position of each true element; `out` has room for exactly those. The main loop writes
/// four at a time and keeps some, because a branch on a mask is mispredicted half the time.
WEFT_ENGINE void find_true(std::span<const bool> mask, std::span<Index> out) {
  Index found = 0;
  Index i = 0;
  const auto keep = [&](const Nibble& nibble, Index first) {
    const auto [a, b, c, d] = nibble.places;
    const Index four[] = {first + a, first + b, first + c, first + d};
    std::memcpy(&out[found], four, sizeof four);
    found += nibble.count;
  };
  // With eight still to find, eight are still to be read.
  for (const bool sparse = out.size() < mask.size() / 64; !sparse && found + 8 <= std::ssize(out);
       i += 8) {
    const unsigned bits = truth_bits(&mask[i]);
    keep(nibbles[bits & 15], i);
    keep(nibbles[bits >> 4], i + 4);
  }
  for (; found < std::ssize(out); ++i) {
    if (const Index left = std::ssize(mask) - i; left > tuning::held_mask)
      i = static_cast<const bool*>(std::memchr(&mask[i], 1, left)) - mask.data();
    out[found] = i;
    found += mask[i] ? 1 : 0;
  }
}

}  // namespace weft::inline WEFT_TARGET::detail
