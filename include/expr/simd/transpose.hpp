#pragma once

#include <expr/simd/memory.hpp>

namespace weft::inline WEFT_TARGET::simd {

/// Lanes of two vectors of `N` by turns, within each block of `Block`: from the first or the second
/// halves of the blocks.
template <int N, int Block, int Half>
constexpr int interleaved_in_blocks(int lane) {
  return lane - lane % Block + Half * Block / 2 + lane % Block / 2 + lane % 2 * N;
}

/// The even or the odd blocks of two vectors.
template <int Block, int Odd>
constexpr int deinterleaved_blocks(int lane) {
  return (2 * (lane / Block) + Odd) * Block + lane % Block;
}

/// The even or the odd blocks of two vectors of `N`, by turns. With blocks of one lane, (a b c d)
/// and (e f g h) give (a e c g) or (b f d h).
template <int N, int Block, int Odd>
constexpr int paired_blocks(int lane) {
  return (lane & ~Block) + Odd * Block + ((lane & Block) != 0 ? N : 0);
}

/// Interleaves the lanes of `K` vectors, a power of two, within blocks of `Block` lanes. With one
/// block, (a b c d) (e f g h) becomes (a e b f) (c g d h).
template <int K, int Block, class V>
[[gnu::always_inline]] inline void interleave(V* v) {
  constexpr int n = lanes_in<V>;
#pragma GCC unroll 4
  for (int round = 1; round < K; round *= 2) {
    V next[K];
#pragma GCC unroll 8
    for (Index i = 0; i < K / 2; ++i) {
      next[2 * i] = shuffle<n, interleaved_in_blocks<n, Block, 0>>(v[i], v[i + K / 2]);
      next[2 * i + 1] = shuffle<n, interleaved_in_blocks<n, Block, 1>>(v[i], v[i + K / 2]);
    }
#pragma GCC unroll 16
    for (Index i = 0; i < K; ++i) v[i] = next[i];
  }
}

/// The reverse, for whole blocks: of `K` vectors that lie `Step` apart, vector `i` gets blocks `i`,
/// `i + K`, `i + 2K`, ... of them all. So (a b c d) (e f g h) becomes (a c e g) (b d f h).
template <int K, int Block, int Step = 1, class V>
[[gnu::always_inline]] inline void deinterleave(V* v) {
  constexpr int n = lanes_in<V>;
#pragma GCC unroll 4
  for (int round = 1; round < K; round *= 2) {
    V next[K];
#pragma GCC unroll 8
    for (Index i = 0; i < K / 2; ++i) {
      next[i] = shuffle<n, deinterleaved_blocks<Block, 0>>(v[2 * i * Step], v[(2 * i + 1) * Step]);
      next[i + K / 2] =
          shuffle<n, deinterleaved_blocks<Block, 1>>(v[2 * i * Step], v[(2 * i + 1) * Step]);
    }
#pragma GCC unroll 16
    for (Index i = 0; i < K; ++i) v[i * Step] = next[i];
  }
}

/// Transposes a square of vectors in registers: first its blocks of 16 bytes, then the lanes within
/// them. Those two kinds of shuffle are the quickest, and need no vector of indices.
template <class V, int N>
[[gnu::always_inline]] inline void transpose(V (&rows)[N]) {
  constexpr int block = std::min<int>(N, 16 / sizeof(LaneOf<V>));
  if constexpr (block < N) {
#pragma GCC unroll 8
    for (int i = 0; i < block; ++i) deinterleave<N / block, block, block>(rows + i);
  }
#pragma GCC unroll 4
  for (int i = 0; i < N; i += block) interleave<block, block>(rows + i);
}

/// Four RGB pixels lie in three vectors as RGBR, GBRG and BRGB, so each lane has each channel once.
/// Blending them gathers the reds as R0 R3 R2 R1. `in_order` sorts those, and `in_place` undoes it.
template <int N, int Channel>
constexpr int in_order(int lane) {
  return (3 * lane + Channel) % N;
}
template <int N, int Channel>
constexpr int in_place(int lane) {
  while (lane % 3 != Channel) lane += N;
  return lane / 3;
}

/// A blend: the second vector's lanes where `First + lane` is a multiple of 3.
template <int N, int First>
constexpr int every_third(int lane) {
  return (First + lane) % 3 == 0 ? N + lane : lane;
}

/// Turns `K` vectors of interleaved channels into one vector for each, or the reverse if `Merge`.
template <bool Merge, class V, int K>
[[gnu::always_inline]] inline void regroup(V (&v)[K]) {
  constexpr int n = lanes_in<V>;
  if constexpr (K != 3) {
    if constexpr (Merge)
      return interleave<K, n>(v);
    else
      return deinterleave<K, 1>(v);
  } else {
    [&]<int... I>(std::integer_sequence<int, I...>) {
      if constexpr (Merge) {
        const V c[] = {shuffle<n, in_place<n, I>>(v[I], v[I])...};
        ((v[I] = shuffle<n, every_third<n, (I * n + 1) % 3>>(
              shuffle<n, every_third<n, (I * n + 2) % 3>>(c[0], c[1]), c[2])),
         ...);
      } else {
        const V c[] = {shuffle<n, every_third<n, (2 * n + 3 - I) % 3>>(
            shuffle<n, every_third<n, (n + 3 - I) % 3>>(v[0], v[1]), v[2])...};
        ((v[I] = shuffle<n, in_order<n, I>>(c[I], c[I])), ...);
      }
    }
    (std::make_integer_sequence<int, 3>());
  }
}

template <int N>
constexpr int mirrored(int lane) {
  return N - 1 - lane;
}

template <class V>
V reversed(V v) {
  return shuffle<lanes_in<V>, mirrored<lanes_in<V>>>(v, v);
}

}  // namespace weft::inline WEFT_TARGET::simd
