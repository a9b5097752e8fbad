#pragma once

#include <tensor/algorithm/keys.hpp>
#include <tensor/algorithm/lines.hpp>

#include <algorithm>

namespace weft::inline WEFT_TARGET {

/// The direction of a sort. Either way equal elements keep their order, and NaN comes last.
enum class Order { ascending, descending };

inline constexpr Order ascending = Order::ascending;
inline constexpr Order descending = Order::descending;

namespace detail {

/// An unsigned number that rises with `x`'s place in a sort.
template <class T>
WEFT_DEVICE UnsignedOfSize<sizeof(T)> sort_key(T x, Order order) {
  using Key = UnsignedOfSize<sizeof(T)>;
  constexpr Key sign = Key{1} << (8 * sizeof(T) - 1);
  const Key flip = order == descending ? Key(~Key{0}) : 0;
  if constexpr (std::floating_point<T>) {
    const auto bits = std::bit_cast<Key>(x);
    const Key negative = 0 - (bits >> (8 * sizeof(T) - 1));
    const Key key = sign + (((bits & ~sign) ^ negative) - negative);
    // A test of the bits for NaN lets loops over this be vectorised.
    constexpr auto infinity = std::bit_cast<Key>(std::numeric_limits<T>::infinity());
    return (key ^ flip) | (0 - Key{(bits & ~sign) > infinity});
  } else {
    return static_cast<Key>(x) ^ (std::is_signed_v<T> ? sign : 0) ^ flip;
  }
}

/// The element with that key. Of zeros and NaNs, which share their keys, it gives just some zero or
/// NaN.
template <class T>
T from_sort_key(UnsignedOfSize<sizeof(T)> key, Order order) {
  using Key = decltype(key);
  constexpr Key sign = Key{1} << (8 * sizeof(T) - 1);
  const Key rising = order == descending ? Key(~key) : key;
  if constexpr (std::floating_point<T>) {
    const Key bits = rising >= sign ? rising - sign : (sign - rising) | sign;
    return std::bit_cast<T>(key == ~Key{0} ? key : bits);
  } else {
    return static_cast<T>(rising ^ (std::is_signed_v<T> ? sign : 0));
  }
}

/// Whether other floats have the key of `x`, as both zeros have and all NaNs.
template <class T>
bool shares_key(T x) {
  return sort_key(x, ascending) == sort_key(T{}, ascending) || is_nan(x);
}

/// Replaces each `From` by the `To` of the same size that `f` makes of it.
template <class From, class To>
To* convert_in_place(From* data, Index size, const auto& f) {
  std::byte* const bytes = bytes_at(data);
  vector_loop(size, [=](Index i) {
    From before;
    std::memcpy(&before, bytes + i * sizeof before, sizeof before);
    const To after = f(before);
    std::memcpy(bytes + i * sizeof after, &after, sizeof after);
  });
  return reinterpret_cast<To*>(bytes);
}

/// The keys take the place of their elements, and then give it back. If that would lose the bits
/// of a zero or a NaN, all of those are first set aside, in their order.
template <class T>
void sort_lines(T* data, Index count, Index length, Order order, Scratch& scratch) {
  using Key = UnsignedOfSize<sizeof(T)>;
  const Index size = count * length;
  const auto key_of = [order](T x) { return sort_key(x, order); };
  const auto element_of = [order](Key key) { return from_sort_key<T>(key, order); };
  T* aside = nullptr;
  if constexpr (std::floating_point<T>) {
    Key lost = 0;
    vector_loop(size, [&](Index i) {
      const auto bits = std::bit_cast<Key>(data[i]);
      lost |= Key{bits == std::bit_cast<Key>(-T{0})} | Key{key_of(data[i]) == ~Key{0}};
    });
    if (lost != 0) {
      aside = scratch.array<T>(std::count_if(data, data + size, shares_key<T>)).data();
      std::copy_if(data, data + size, aside, shares_key<T>);
    }
  }
  Key* const keys = convert_in_place<T, Key>(data, size, key_of);
  KeySort<Key>::sort(keys, count, length, scratch);
  convert_in_place<Key, T>(keys, size, element_of);
  for (T* line = data; aside != nullptr && line != data + size; line += length) {
    const auto first_with = [&](Key key) {
      return std::partition_point(line, line + length, [&](T x) { return key_of(x) < key; });
    };
    T* const zeros = first_with(key_of(T{}));
    T* const zeros_end = first_with(static_cast<Key>(key_of(T{}) + 1));
    T* const nans = first_with(static_cast<Key>(~Key{0}));
    T* const end = aside + (zeros_end - zeros) + (line + length - nans);
    std::partition_copy(aside, end, nans, zeros, is_nan<T>);
    aside = end;
  }
}

/// Orders the places in some lines. An entry is a key and then an index, so no two are equal and
/// any sort is stable. If that is more than 64 bits, the key's last ones wait until they are
/// needed.
template <class T>
class Ranking {
 public:
  using Entry = std::uint64_t;

  Ranking(const T* data, Index count, Index length, Order order, Scratch& scratch)
      : data_(data),
        entries_(scratch.array<Entry>(count * length)),
        length_(length),
        order_(order),
        index_bits_(std::bit_width(static_cast<Entry>(length - 1))) {
    Entry* const entries = entries_.data();
    const Index size = count * length;
    Entry low = ~Entry{0}, high = 0;
    for (Index i = 0; i < size; ++i) {
      const Entry key = entries[i] = sort_key(data[i], order);
      low = std::min(low, key), high = std::max(high, key);
    }
    const int up = index_bits_, down = std::max(0, up - std::countl_zero(high - low));
    for (Entry* line = entries; line != entries + size; line += length) {
      for (Index i = 0; i < length; ++i) line[i] = (line[i] - low) >> down << up | i;
    }
    exact_ = down == 0;
  }

  /// Writes the indices of each line's first `wanted` elements in sorted order.
  void write(Index* indices, Index wanted, Scratch& scratch) const {
    const Index size = std::ssize(entries_), length = length_;
    KeySort<Entry>::sort(entries_.data(), size / length, length, scratch);
    const Entry mask = (Entry{1} << index_bits_) - 1;
    for (Index at = 0; at < size; at += length, indices += wanted) {
      Entry* const line = entries_.data() + at;
      const auto before = [mask, values = data_ + at, order = order_](Entry a, Entry b) {
        return std::pair(sort_key(values[a & mask], order), a) <
               std::pair(sort_key(values[b & mask], order), b);
      };
      if (!exact_) settle_ties(line, line + length, mask, before);
      for (Index i = 0; i < wanted; ++i) indices[i] = static_cast<Index>(line[i] & mask);
    }
  }

 private:
  static void settle_ties(Entry* first, Entry* last, Entry mask, const auto& before) {
    const auto tie = [mask](Entry a, Entry b) { return (a ^ b) <= mask; };
    while ((first = std::adjacent_find(first, last, tie)) != last) {
      Entry* const end =
          std::find_if(first, last, [&](Entry other) { return !tie(*first, other); });
      if (!std::is_sorted(first, end, before)) std::sort(first, end, before);
      first = end;
    }
  }

  const T* data_;
  std::span<Entry> entries_;
  Index length_;
  Order order_;
  int index_bits_;
  bool exact_ = true;
};

/// False only if no element of a `top_block` comes before `x` in a sort.
template <class T>
bool may_precede(const T* block, T x, Order order) {
  using Lane = std::conditional_t<std::same_as<T, bool>, std::uint8_t, T>;
  constexpr int lanes = simd::register_bytes / sizeof(T);
  const auto all_follow = [&](auto follows) {
    const simd::Batch<Lane, lanes> bound(x);
    auto all = follows(simd::load<Lane, lanes>(bytes_at(block)), bound);
    for (Index i = lanes; i < tuning::top_block; i += lanes)
      all = all & follows(simd::load<Lane, lanes>(bytes_at(block + i)), bound);
    return simd::all_lanes(all);
  };
  return order == ascending ? !all_follow(std::greater_equal()) : !all_follow(std::less_equal());
}

/// The indices of the first few elements of a line in sorted order, from a heap of the best so far.
template <class T>
void rank_few(std::span<const T> line, Order order, Index* indices, Index wanted,
              Scratch& scratch) {
  using Key = UnsignedOfSize<sizeof(T)>;
  struct Entry {
    Key key;
    Index index;

    bool operator<(const Entry& other) const {
      return key < other.key || (key == other.key && index < other.index);
    }
  };
  const auto best = scratch.array<Entry>(wanted);
  for (Index i = 0; i < wanted; ++i) best[i] = {sort_key(line[i], order), i};
  std::make_heap(best.begin(), best.end());
  constexpr Index block = tuning::top_block;
  for (Index first = wanted; first < std::ssize(line); first += block) {
    const Index end = std::min<Index>(first + block, std::ssize(line));
    if (end - first == block && !may_precede(&line[first], line[best[0].index], order)) continue;
    for (Index i = first; i < end; ++i) {
      const Key key = sort_key(line[i], order);
      if (key >= best[0].key) continue;
      std::pop_heap(best.begin(), best.end());
      best.back() = {key, i};
      std::push_heap(best.begin(), best.end());
    }
  }
  std::sort_heap(best.begin(), best.end());
  for (const Entry& entry : best) *indices++ = entry.index;
}

template <class T, int R>
Tensor<Index, R> rank_lines(Lines<const T, R>& lines, Order order, Index wanted) {
  auto indices = lines.template results<Index>(wanted);
  if (wanted == 0) return indices;
  const Index length = lines.length();
  if (wanted < length / 64) {
    lines.for_each([&](Index i, std::span<const T> line, Scratch& scratch) {
      rank_few<T>(line, order, indices.data() + i * wanted, wanted, scratch);
    });
    return indices;
  }
  lines.for_each_block(KeySort<std::uint64_t>::lines_together(length), [&](Index first, Index count,
                                                                           Scratch& scratch) {
    Ranking<T>(lines.rows().data() + first * length, count, length, order, scratch)
        .write(indices.data() + first * wanted, wanted, scratch);
  });
  return indices;
}

}  // namespace detail
}  // namespace weft::inline WEFT_TARGET
