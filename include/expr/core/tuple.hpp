#pragma once

#include <expr/core/index.hpp>

#include <utility>

namespace weft::inline WEFT_TARGET::detail {

template <int... I>
using Ints = std::integer_sequence<int, I...>;
template <int Count>
using IntsBelow = std::make_integer_sequence<int, Count>;

template <int I, class T>
struct Slot {
  WEFT_INLINE ~Slot() = default;

  T value;
};

template <class Indices, class... Ts>
struct IndexedTuple;

template <int... I, class... Ts>
struct IndexedTuple<std::integer_sequence<int, I...>, Ts...> : Slot<I, Ts>... {
  WEFT_INLINE ~IndexedTuple() = default;

  /// Calls `f` with all the members.
  template <class F>
  WEFT_INLINE decltype(auto) apply(F&& f) const {
    return f(this->Slot<I, Ts>::value...);
  }
};

/// An aggregate of the given members, written `Tuple<A, B>{{a}, {b}}`. Formulas nest one
/// in every term, and `std::tuple` would take several times as long to compile.
template <class... Ts>
using Tuple = IndexedTuple<std::make_integer_sequence<int, sizeof...(Ts)>, Ts...>;

template <int I, class T>
WEFT_INLINE constexpr const T& member(const Slot<I, T>& slot) {
  return slot.value;
}

template <class... Ts>
constexpr int largest(Ts... values) {
  int most = 0;
  ((most = static_cast<int>(values) > most ? static_cast<int>(values) : most), ...);
  return most;
}

/// The sum of the first `count` values.
template <class... Ts>
constexpr int sum_of_first([[maybe_unused]] int count, Ts... values) {
  int total = 0;
  ((total += count-- > 0 ? static_cast<int>(values) : 0), ...);
  return total;
}

}  // namespace weft::inline WEFT_TARGET::detail
