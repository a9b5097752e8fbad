#pragma once

#include <expr/engine/threads.hpp>
#include <expr/simd/partition.hpp>
#include <tensor/algorithm/bitonic.hpp>

#include <vector>

namespace weft::inline WEFT_TARGET::detail {

/// Sorts one line of unsigned keys in place, a register at a time, where `simd::partitions<Key>`.
template <class Key>
class Quicksort {
 public:
  static void sort(Key* keys, Index size, Scratch& scratch) {
    const Piece whole{keys, size, 2 * static_cast<int>(std::bit_width(std::size_t(size)))};
    const double work = 16 * static_cast<double>(size);
    const Index threads = threads_for(work);
    if (threads == 1) return finish(whole);

    std::vector<Piece> pieces{whole}, halves;
    for (; std::ssize(pieces) < 2 * tuning::tasks_per_thread * threads; pieces.swap(halves)) {
      halves.resize(2 * pieces.size());
      parallel_for(std::ssize(pieces), work, scratch, [&](Index i, Scratch& /*own*/) {
        std::tie(halves[2 * i], halves[2 * i + 1]) = split(pieces[i]);
      });
    }
    // Each thread takes the pieces whose middles lie in its share of the line.
    parallel_for(threads, work, scratch, [&](Index thread, Scratch& /*own*/) {
      for (const Piece& piece : pieces) {
        if ((piece.keys - keys + piece.size / 2) * threads / size == thread) finish(piece);
      }
    });
  }

 private:
  static constexpr int lanes = simd::register_bytes / sizeof(Key);
  /// The registers that a network fills: half of those that the processor has.
  static constexpr int registers = simd::register_bytes / 4;
  /// The keys that a partition reads from one end before it chooses an end again.
  static constexpr Index block = registers / 2 * lanes;
  using Keys = simd::Batch<Key, lanes>;

  struct Piece {
    Key* keys;
    Index size;
    /// When these run out, the pivots have been so poor that `std::sort` takes over.
    int splits_left;

    bool is_short() const { return size <= registers * lanes; }
  };

  static void finish(Piece piece) {
    while (!piece.is_short()) {
      if (piece.splits_left <= 0) return std::sort(piece.keys, piece.keys + piece.size);
      const auto [low, high] = split(piece);
      finish(low);
      piece = high;
    }
    if (piece.size > 1) BitonicSort<Key, registers>::sort(piece.keys, piece.size);
  }

  /// Two pieces that are left to sort; the keys of the first are the lower ones.
  static std::pair<Piece, Piece> split(Piece piece) {
    const auto [keys, size, splits] = piece;
    const Piece none{keys, 0, 0};
    if (piece.is_short()) return {none, piece};
    const Key pivot = choose_pivot(keys, size);
    const Index below = partition(keys, size, pivot);
    if (below > 0) return {{keys, below, splits - 1}, {keys + below, size - below, splits - 1}};
    // The pivot is the least key, so its copies are done once they are in front.
    const Index equal = pivot == ~Key{0} ? size : partition(keys, size, pivot + 1);
    return {none, {keys + equal, size - equal, splits - 1}};
  }

  /// The median of the lanes' medians of three batches. Each comes from its own third, at a place
  /// that follows no period of the data.
  static Key choose_pivot(const Key* keys, Index size) {
    const Index third = size / 3;
    const std::uint64_t noise = static_cast<std::uint64_t>(size) * 0x9e3779b97f4a7c15;
    const auto sample = [&](int i) {
      const auto fraction = static_cast<Index>(noise >> (56 - 8 * i) & 0xff);
      return simd::load<Key, lanes>(keys + i * third + (third - lanes) * fraction / 256);
    };
    const Keys a = sample(0), b = sample(1), c = sample(2);
    Keys medians[] = {simd::larger(simd::smaller(a, b), simd::smaller(simd::larger(a, b), c))};
    BitonicSort<Key, 1>::sort(medians);
    return medians[0][lanes / 2];
  }

  /// Moves the keys below `pivot` to the front, and counts them. A block from each end is set
  /// aside, which leaves room to write. Reading on from the end with less room keeps enough at
  /// both.
  [[gnu::noinline]] static Index partition(Key* keys, Index size, Key pivot) {
    Key aside[3 * block];
    Key *left = keys, *right = keys + size;
    Key *unread = left + block, *unread_end = right - block;
    std::memcpy(aside, left, sizeof(Key) * block);
    std::memcpy(aside + block, unread_end, sizeof(Key) * block);
    const auto place = [&, pivots = Keys(pivot)](Keys batch) {
      const Index below = simd::store_partitioned(left, right, batch, pivots);
      left += below;
      right += below - lanes;
    };
    while (unread_end - unread >= block) {
      const bool from_left = unread - left <= right - unread_end;
      const Key* const from = from_left ? unread : unread_end - block;
      unread += from_left ? block : 0;
      unread_end -= from_left ? 0 : block;
      Keys batches[block / lanes];
#pragma GCC unroll 8
      for (int i = 0; i < block / lanes; ++i) batches[i] = simd::load<Key, lanes>(from + i * lanes);
#pragma GCC unroll 8
      for (const Keys& batch : batches) place(batch);
    }
    std::memcpy(aside + 2 * block, unread, sizeof(Key) * block);
    // Single keys go first, so that the gap is always of whole batches.
    const Index gap = right - left, whole = gap - gap % lanes;
    for (Index i = whole; i < gap; ++i) {
      const Index below = aside[i] < pivot ? 1 : 0;
      *left = right[-1] = aside[i];
      left += below;
      right += below - 1;
    }
    for (Index i = 0; i < whole; i += lanes) place(simd::load<Key, lanes>(aside + i));
    return left - keys;
  }
};

}  // namespace weft::inline WEFT_TARGET::detail
