#pragma once

#include <expr/engine/copy/packing.hpp>
#include <expr/engine/threads.hpp>
#include <expr/simd/arithmetic.hpp>
#include <expr/simd/partition.hpp>

#include <bit>

namespace weft::inline WEFT_TARGET::detail {

/// Sorts many short lines of unsigned keys at once, one in each lane, with no branch on a key.
template <class Key>
class SortingNetwork {
 public:
  static constexpr int lanes = simd::register_bytes / sizeof(Key);
  /// With fewer lanes, the extra comparisons of a network do not pay.
  static constexpr bool exists = lanes >= 4;
  static constexpr Index longest =
      (simd::partitions<Key> && simd::register_bytes == 64 ? tuning::wide_network_per_lane
                                                           : tuning::network_per_lane) *
      lanes;

  /// The longer the lines, the more lanes they must fill to beat sorting them one by one.
  static bool suits(Index count, Index length) {
    const bool slow_alone = !simd::partitions<Key> && length <= tuning::long_network;
    return length <= longest && (slow_alone ? 4 * count >= lanes : 2 * count > lanes);
  }

  /// How many lines to take at once: whole batches, that about fill the first-level cache.
  static Index lines_together(Index length) {
    return lanes * std::max<Index>(1, tuning::first_level_tile / simd::register_bytes / length);
  }

  /// Sorts each of `count` lines that follow one another.
  [[gnu::noinline]] static void sort(Key* keys, Index count, Index length, Scratch& scratch) {
    const Index most = lines_together(length);
    const double work = 16 * static_cast<double>(count * length);
    parallel_for(ceil_div(count, most), work, scratch, [&](Index i, Scratch& own) {
      const Index lines = std::min(most, count - i * most);
      const Index pitch = round_up(lines, lanes) * size;
      std::byte* const by_line = bytes_at(keys + i * most * length);
      std::byte* const by_place = own.take(length * pitch);
      if (lines % lanes != 0) std::memset(by_place, 0, length * pitch);
      erased<Key>.copy({by_place, by_line, length, lines, pitch, size, size, length * size});
      merge_exchange(by_place, length, pitch);
      erased<Key>.copy({by_line, by_place, lines, length, length * size, size, size, pitch});
    });
  }

 private:
  static constexpr Index size = sizeof(Key);

  /// Batcher's network for any number of rows: algorithm 5.2.2M in Knuth's "The Art of Computer
  /// Programming", with his names.
  static void merge_exchange(std::byte* rows, Index n, Index pitch) {
    const auto top = static_cast<Index>(std::bit_ceil(static_cast<std::size_t>(n)) / 2);
    for (Index p = top; p > 0; p /= 2) {
      for (Index q = top, r = 0, d = p; d > 0; d = q - p, q /= 2, r = p) {
        exchange(rows + r * pitch, (n - d - r) * pitch, p * pitch, d * pitch);
      }
    }
  }

  /// Orders every other `run` of the first `bytes` against what lies `distance` further on.
  static void exchange(std::byte* rows, Index bytes, Index run, Index distance) {
    for (Index at = 0, end = run; at < bytes;) {
      const auto a = simd::load<Key, lanes>(rows + at);
      const auto b = simd::load<Key, lanes>(rows + at + distance);
      simd::store(rows + at, simd::smaller(a, b));
      simd::store(rows + at + distance, simd::larger(a, b));
      at += simd::register_bytes;
      if (at == end) at += run, end += 2 * run;
    }
  }
};

}  // namespace weft::inline WEFT_TARGET::detail
