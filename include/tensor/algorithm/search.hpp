#pragma once

#include <tensor/algorithm/lines.hpp>

namespace weft::inline WEFT_TARGET {

/// Where `searchsorted` puts a value among those equal to it.
enum class Side { left, right };

namespace detail {

/// Binary searches of a table that is in `sort`'s order.
template <class T>
struct SortedTable {
  const T* data;
  Index size, stride = 1;

  /// Writes how many entries come before each value.
  void search(const auto* values, Index count, Side side, Index* places) const {
    Index numbers = size;
    if constexpr (std::floating_point<T>) {
      const T nan = std::numeric_limits<T>::quiet_NaN();
      if (size > 0 && is_nan(data[(size - 1) * stride])) {
        search<1>(&nan, &numbers, [](T entry, T /*x*/) { return !is_nan(entry); });
      }
    }
    const auto search_all = [&](auto before) {
      constexpr int together = tuning::searches_in_step;
      Index i = 0;
      for (; i + together <= count; i += together) search<together>(values + i, places + i, before);
      for (; i < count; ++i) search<1>(values + i, places + i, before);
    };
    if (side == Side::left) {
      search_all([](T entry, T x) { return entry < x; });
    } else {
      search_all([](T entry, T x) { return entry <= x; });
    }
    for (Index i = 0; std::floating_point<T> && i < count; ++i) {
      if (is_nan(values[i])) places[i] = side == Side::left ? numbers : size;
    }
  }

 private:
  /// Searches go in step and without branches, so that they wait for memory together.
  template <int N>
  void search(const auto* values, Index* places, auto before) const {
    Index low[N] = {};
    for (Index left = size; left > 0; left /= 2) {
      const T* middle = data + left / 2 * stride;
      const Index skipped = (left + 1) / 2;
#pragma GCC unroll 8
      for (int i = 0; i < N; ++i) {
        low[i] += skipped & -static_cast<Index>(before(middle[low[i] * stride], values[i]));
      }
    }
    std::copy_n(low, N, places);
  }
};

/// The type in which elements of two operands are compared.
template <class A, class B>
using OrderedTogether = Ordered<Scalar<Common<A, B>>>;

}  // namespace detail

/// For each of `values`, the index at which it could be put into `sorted` and keep that in order.
/// An expression gives a tensor, and a number an index.
template <Expression Sorted, Operand Values>
auto searchsorted(const Sorted& sorted, const Values& values, Side side = Side::left) {
  static_assert(Sorted::rank == 1, "weft: searchsorted searches an expression of rank 1");
  using Entry = detail::ValueOf<Sorted>;
  using Value = detail::ValueOf<decltype(detail::operand_node(values))>;
  // Beside uint64 a signed type promotes to double, which would round.
  constexpr bool mixed = detail::Integer<Entry> && detail::Integer<Value> &&
                         !std::integral<detail::Common<Sorted, Values>>;
  using T =
      std::conditional_t<mixed, op::Sum::Wide<Entry>, detail::OrderedTogether<Sorted, Values>>;
  const auto memory = detail::in_memory<T>(sorted);
  const detail::SortedTable<T> table{memory.data, memory.shape[0], memory.strides[0]};
  if constexpr (Expression<Values>) {
    auto places = empty<Index>(values.shape());
    const auto reader = detail::reading_as<T>(values);
    detail::Parts(places.size(), 0)
        .for_each([&](Index, Index first, Index count, detail::Scratch& scratch) {
          const T* some = reader.read(first, count, scratch);
          Index* found = places.data() + first;
          table.search(some, count, side, found);
          for (Index i = 0; mixed && i < count; ++i) {
            if (static_cast<Index>(some[i]) < 0)
              found[i] = std::is_signed_v<Value> ? 0 : table.size;
          }
        });
    return places;
  } else {
    if constexpr (detail::Integer<T> && detail::Integer<Values>) {
      if (!detail::holds<T>(values)) return values > 0 ? table.size : 0;
    }
    const auto value = static_cast<T>(static_cast<detail::Common<Sorted, Values>>(values));
    Index place = 0;
    table.search(&value, 1, side, &place);
    return place;
  }
}

}  // namespace weft::inline WEFT_TARGET
