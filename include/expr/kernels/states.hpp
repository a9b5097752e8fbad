#pragma once

#include <expr/kernels/formula.hpp>
#include <expr/ops/reducer.hpp>

namespace weft::inline WEFT_TARGET::detail {

// The kernels take a folding: a reducer bound to where its elements come from. It gives
//   lanes, wide_lanes, inputs, run          its sizes;
//   read(cursor, reach)                     the elements of some batches;
//   start, step                             the reducer's, on one batch of those;
//   reducing()                              for merges;
//   widened<Part>(state, ...)               some lanes of a state in the types that memory holds.

template <class Folding>
using StateOf = decltype(std::declval<const Folding&>().start(
    std::declval<const Folding&>().read(std::declval<Cursor<Folding::inputs>>(), Part{0}), 0,
    Folding::index(0)));

/// A bare sum has so little to compute that the processor loads far enough ahead by itself.
template <class Folding>
inline constexpr bool gains_from_prefetch =
    Folding::inputs - Folding::positional == 1 && Folding::cost > 1;

template <class Folding>
concept StartsFour = requires(const Folding& folding, Cursor<Folding::inputs> cursor) {
  folding.start_four(folding.read(cursor, Part{0}), 0);
};

/// Calls `f(i)` for each `i` below `Count`; `i` is a constant.
template <int Count, class F>
[[gnu::always_inline]] WEFT_DEVICE inline void unrolled(const F& f) {
  [&]<int... I>(std::integer_sequence<int, I...>) WEFT_INLINE_LAMBDA {
    (f(std::integral_constant<int, I>()), ...);
  }
  (std::make_integer_sequence<int, Count>());
}

/// An array whose elements are assigned before they are read; a `std::tuple` would zero itself.
template <class T, int Count>
union Unset {
  T items[Count];

  // NOLINTNEXTLINE(modernize-use-equals-default): the default one would be deleted
  Unset() {}
  T& operator[](Index i) { return items[i]; }
};

/// The lanes of a state that a mask chooses, and the other lanes of `rest`.
template <class State>
[[gnu::always_inline]] inline State select_lanes(auto chosen, const State& state,
                                                 const State& rest) {
  return each_plane<State>([&]<class I>(I /*plane*/) {
    return simd::select(chosen, plane<I::value>(state), plane<I::value>(rest));
  });
}

/// A state whose lane `i` is lane `Source(i)` of `a` followed by `b`.
template <auto Source, class State>
[[gnu::always_inline]] inline State shuffled_lanes(const State& a, const State& b) {
  return each_plane<State>([&]<class I>(I /*plane*/) WEFT_INLINE_LAMBDA {
    return simd::shuffle<PlaneOf<I::value, State>::size, Source>(plane<I::value>(a),
                                                                 plane<I::value>(b));
  });
}

/// The first `count` lanes of a state, and the other lanes of `rest`.
template <class State>
[[gnu::always_inline]] inline State first_lanes_of(const State& state, Index count,
                                                   const State& rest) {
  constexpr int lanes = PlaneOf<0, State>::size;
  using Lane = SignedOfSize<std::min(simd::register_bytes / lanes, 8)>;
  const auto first =
      simd::lane_numbers<Lane, lanes>() < simd::Batch<Lane, lanes>(static_cast<Lane>(count));
  return select_lanes(first, state, rest);
}

/// Where one plane of the state at `column` lies. Only a kernel of one lane takes any stride.
template <int I, class State>
std::byte* plane_address(const auto& cursor, Index column) {
  using Plane = PlaneOf<I, State>;
  return cursor.at[I] +
         column * (simd::AnyBatch<Plane> ? Index{sizeof(ElementOf<Plane>)} : cursor.column[I]);
}

template <class State>
State load_state(const auto& cursor, Index column, auto lanes) {
  return each_plane<State>([&]<class I>(I /*plane*/) {
    using Plane = PlaneOf<I::value, State>;
    const std::byte* from = plane_address<I::value, State>(cursor, column);
    if constexpr (simd::AnyBatch<Plane>) {
      return simd::convert_to<Plane>(simd::load<ElementOf<Plane>, Plane::size>(from, lanes));
    } else {
      return load_element<Plane>(from);
    }
  });
}

template <class State>
WEFT_INLINE void store_state(const auto& cursor, Index column, const State& state, auto lanes) {
  unrolled<plane_count<State>>([&]<class I>(I /*plane*/) WEFT_INLINE_LAMBDA {
    std::byte* to = plane_address<I::value, State>(cursor, column);
    if constexpr (simd::AnyBatch<PlaneOf<I::value, State>>) {
      simd::store(to, plane<I::value>(state), lanes);
    } else {
      store_element(to, plane<I::value>(state));
    }
  });
}

}  // namespace weft::inline WEFT_TARGET::detail
