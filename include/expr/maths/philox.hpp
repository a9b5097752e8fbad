#pragma once

#include <expr/simd/integer.hpp>

namespace weft::inline WEFT_TARGET::simd {

/// 128 random bits in each lane.
template <int N>
struct RandomBits {
  Uint64s<N> first, second;
};

/// Philox4x32-10, from Salmon, Moraes, Dror and Shaw, "Parallel random numbers: as easy as 1, 2, 3"
/// (2011). The counter is `position`, then `stream`, and every pair of words has its low one first.
template <int N>
WEFT_DEVICE RandomBits<N> philox(std::uint64_t key, Uint64s<N> position, std::uint64_t stream) {
  // Each word is in the low half of a lane; the high halves hold whatever is left there.
  Uint64s<N> w0 = position, w1 = shifted_right<32>(position), w2(stream), w3(stream >> 32);
#pragma GCC unroll 10
  for (std::uint64_t round = 0; round < 10; ++round) {
    const auto left = low_halves_product(w0, Uint64s<N>(0xd2511f53));
    const auto right = low_halves_product(w2, Uint64s<N>(0xcd9e8d57));
    w0 = shifted_right<32>(right) ^ (w1 ^ Uint64s<N>(key + round * 0x9e3779b9));
    w2 = shifted_right<32>(left) ^ (w3 ^ Uint64s<N>((key >> 32) + round * 0xbb67ae85));
    w1 = right;
    w3 = left;
  }
  return {low_half(w0) | shifted_left<32>(w1), low_half(w2) | shifted_left<32>(w3)};
}

}  // namespace weft::inline WEFT_TARGET::simd
