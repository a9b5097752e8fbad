#pragma once

#include <tensor/algorithm/network.hpp>
#include <tensor/algorithm/quicksort.hpp>

#include <algorithm>
#include <numeric>

namespace weft::inline WEFT_TARGET::detail {

/// Sorts lines of unsigned keys. Short lines go side by side through a network. A long one goes to
/// `Quicksort` where registers can be partitioned. Elsewhere, and for keys of one or two bytes, it
/// is dealt into buckets by value until these are short; `std::sort` takes whatever suits neither.
template <class Key>
class KeySort {
 public:
  /// The number of lines of this length that are best sorted in one call.
  static Index lines_together(Index length) {
    if constexpr (Network::exists) {
      if (length <= Network::longest) return Network::lines_together(length);
    }
    return 1;
  }

  [[gnu::noinline]] static void sort(Key* keys, Index count, Index length, Scratch& scratch) {
    if constexpr (Network::exists) {
      if (Network::suits(count, length)) {
        return Network::sort(keys, count, length, scratch);
      }
    }
    for (Key* line = keys; line != keys + count * length; line += length) {
      if constexpr (simd::partitions<Key>) {
        Quicksort<Key>::sort(line, length, scratch);
      } else {
        sort_line(line, length, scratch);
      }
    }
  }

 private:
  using Network = SortingNetwork<Key>;
  static constexpr Index bucket = tuning::sort_bucket;

  static void sort_line(Key* keys, Index size, Scratch& scratch) {
    if (size <= 4 * bucket) return std::sort(keys, keys + size);
    const Scratch::Scope scope(scratch);
    if (deal(keys, scratch.array<Key>(size).data(), size, 0, scratch)) return;
    // Every bucket lies within one of these windows, and no key leaves its bucket.
    if constexpr (Network::exists) {
      constexpr Index window = 2 * bucket;
      Network::sort(keys, size / window, window, scratch);
      Network::sort(keys + bucket, (size - bucket) / window, window, scratch);
      std::sort(keys + size - window, keys + size);
    }
  }

  /// Puts the keys in order, except within runs of at most `bucket` that a network is to finish.
  /// True if there are none.
  static bool deal(Key* keys, Key* spare, Index size, int depth, Scratch& scratch) {
    Key low = keys[0], high = keys[0];
    for (Index i = 0; i < size; ++i) low = std::min(low, keys[i]), high = std::max(high, keys[i]);
    if (low == high) return true;
    const Index fitting = size > tuning::task_box ? tuning::uncached_buckets : tuning::most_buckets;
    const auto most = static_cast<unsigned>(std::min(size / 4, fitting));
    int shift = 0;
    while (static_cast<Key>((high - low) >> shift) >= most) ++shift;
    const auto place = [=](Key key) {
      return static_cast<std::size_t>(static_cast<Key>(key - low) >> shift);
    };
    const Scratch::Scope scope(scratch);
    const auto ends = scratch.array<Index>(place(high) + 1);
    std::fill(ends.begin(), ends.end(), 0);
    for (Index i = 0; i < size; ++i) ++ends[place(keys[i])];
    if (shift == 0) {
      for (const Index count : ends) keys = std::fill_n(keys, count, low++);
      return true;
    }
    std::exclusive_scan(ends.begin(), ends.end(), ends.begin(), Index{0});
    for (Index i = 0; i < size; ++i) spare[ends[place(keys[i])]++] = keys[i];
    std::copy_n(spare, size, keys);
    deal_further(keys, spare, ends, depth + 1, scratch);
    return false;
  }

  static void deal_further(Key* keys, Key* spare, std::span<const Index> ends, int depth,
                           Scratch& scratch) {
    // Each part takes the buckets that end within its share of the keys.
    const Index size = ends.back();
    const double work = 32 * static_cast<double>(size);
    const Index parts = threads_for(work);
    parallel_for(parts, work, scratch, [&](Index part, Scratch& own) {
      auto end = std::upper_bound(ends.begin(), ends.end(), size * part / parts);
      const auto last = std::upper_bound(end, ends.end(), size * (part + 1) / parts);
      for (Index first = end == ends.begin() ? 0 : end[-1]; end != last; first = *end++) {
        const Index count = *end - first;
        if (count > bucket && depth < tuning::deepest_deal) {
          deal(keys + first, spare + first, count, depth, own);
        } else if (count > (Network::exists ? bucket : 1)) {
          std::sort(keys + first, keys + *end);
        }
      }
    });
  }
};

}  // namespace weft::inline WEFT_TARGET::detail
