#pragma once

#include <expr/simd/arithmetic.hpp>
#include <expr/simd/memory.hpp>

namespace weft::inline WEFT_TARGET::detail {

/// Sorts one short line of unsigned keys inside `Count` registers, by Batcher's bitonic network.
///
/// While it works, place `i` is in register `i % Count` and lane `i / Count`. Most steps compare
/// near places, and these then need no shuffle.
template <class Key, int Count>
class BitonicSort {
 public:
  static constexpr int lanes = simd::register_bytes / sizeof(Key);
  using Keys = simd::Batch<Key, lanes>;

  /// Sorts up to `Count * lanes` keys.
  [[gnu::noinline]] static void sort(Key* keys, Index size) {
    if constexpr (Count > 1) {
      if (size <= Count / 2 * lanes) return BitonicSort<Key, Count / 2>::sort(keys, size);
    }
    Keys v[Count];
    const Keys largest(~Key{0}), numbers = simd::lane_numbers<Key, lanes>();
#pragma GCC unroll 16
    for (Index r = 0; r < Count; ++r) {
      const Index left = size - r * lanes;
      if (r < Count / 2 || left >= lanes) {
        v[r] = simd::load<Key, lanes>(keys + r * lanes);
      } else if (left > 0) {
        v[r] = simd::select(numbers < Keys(static_cast<Key>(left)),
                            simd::load<Key, lanes>(keys + r * lanes, simd::Partial{left}), largest);
      } else {
        v[r] = largest;
      }
    }
    sort(v);
#pragma GCC unroll 16
    for (Index r = 0; r < Count; ++r) {
      const Index left = size - r * lanes;
      if (r < Count / 2 || left >= lanes) {
        simd::store(keys + r * lanes, v[r]);
      } else if (left > 0) {
        simd::store(keys + r * lanes, v[r], simd::Partial{left});
      }
    }
  }

  [[gnu::always_inline]] static void sort(Keys (&v)[Count]) {
    sort_runs<Count * lanes>(v);
    transpose<Count>(v);
  }

 private:
  template <int Run>
  [[gnu::always_inline]] static void sort_runs(Keys (&v)[Count]) {
    if constexpr (Run > 1) {
      sort_runs<Run / 2>(v);
      exchange<Run - 1>(v);
      finish_merge<Run / 4>(v);
    }
  }

  template <int Distance>
  [[gnu::always_inline]] static void finish_merge(Keys (&v)[Count]) {
    if constexpr (Distance > 0) {
      exchange<Distance>(v);
      finish_merge<Distance / 2>(v);
    }
  }

  template <int Bits>
  static constexpr int partner(int lane) {
    return lane ^ Bits;
  }

  /// Takes the second of two batches in the lanes that come after their partners.
  template <int Bits>
  static constexpr int second_if_later(int lane) {
    return lane > (lane ^ Bits) ? lanes + lane : lane;
  }

  /// Orders each place `i` against place `i ^ Bits`.
  template <int Bits>
  [[gnu::always_inline]] static void exchange(Keys (&v)[Count]) {
    constexpr int across = Bits / Count;
#pragma GCC unroll 16
    for (int r = 0; r < Count; ++r) {
      const int other = r ^ (Bits % Count);
      if (other < r) continue;
      if constexpr (across == 0) {
        const Keys low = simd::smaller(v[r], v[other]);
        v[other] = simd::larger(v[r], v[other]);
        v[r] = low;
      } else {
        const Keys facing = simd::shuffle<lanes, partner<across>>(v[other], v[other]);
        const Keys low = simd::smaller(v[r], facing), high = simd::larger(v[r], facing);
        if constexpr (Bits % Count != 0) {
          const Keys rest = simd::shuffle<lanes, second_if_later<across>>(high, low);
          v[other] = simd::shuffle<lanes, partner<across>>(rest, rest);
        }
        v[r] = simd::shuffle<lanes, second_if_later<across>>(low, high);
      }
    }
  }

  /// Puts the places in the order of memory. Each round interleaves the two halves of them.
  template <int Left>
  [[gnu::always_inline]] static void transpose(Keys (&v)[Count]) {
    if constexpr (Left > 1) {
      Keys mixed[Count];
#pragma GCC unroll 16
      for (int r = 0; r < Count / 2; ++r) {
        mixed[2 * r] = simd::shuffle<lanes, simd::interleaved<lanes, 0>>(v[r], v[r + Count / 2]);
        mixed[2 * r + 1] =
            simd::shuffle<lanes, simd::interleaved<lanes, 1>>(v[r], v[r + Count / 2]);
      }
      transpose<Left / 2>(mixed);
#pragma GCC unroll 16
      for (int r = 0; r < Count; ++r) v[r] = mixed[r];
    }
  }
};

}  // namespace weft::inline WEFT_TARGET::detail
