#pragma once

#include <expr/core/strided.hpp>
#include <expr/core/tuple.hpp>
#include <expr/kernels/cursor.hpp>
#include <expr/simd/memory.hpp>
#include <expr/simd/transpose.hpp>

namespace weft::inline WEFT_TARGET::detail {

// A formula is a run of elementwise nodes with the shapes taken out: a tree of `Apply` over `Load`,
// `Position` and `Constant`. It is all that a kernel's type depends on, so expressions that differ
// only in rank or in what their leaves are share their machine code. Each formula gives
//   inputs, width, cost
//     how many operands it reads, its widest lane, and its work per element;
//   at<N, First>(cursor, reach, batches)
//     a bundle of its values, `N` lanes each, where its operands start at number `First`.

/// The address of batch `I`, for each `I` in turn. `address` moves on after every second one,
/// unseen by GCC, which would keep each multiple of a stride in a register until it ran out.
template <int I>
[[gnu::always_inline]] inline const std::byte* step_on(const std::byte*& address, Index bytes) {
  if (I % 2 == 0 && I > 0) {
    address += 2 * bytes;
    if (!__builtin_constant_p(bytes)) asm("" : "+r"(address));
  }
  return address + I % 2 * bytes;
}

template <class B>
WEFT_INLINE B backwards(B batch) {
  using simd::shuffle;  // A complex batch brings its own.
  return shuffle<B::size, simd::mirrored<B::size>>(batch, batch);
}

/// `Repeats` is a guess at whether the operand is constant along a row.
template <class T, bool Repeats = false>
struct Load {
  static constexpr int inputs = 1;
  static constexpr int width = simd::lane_bytes<T>;
  static constexpr int cost = 0;

  template <int N, int First, int... I>
  [[gnu::always_inline]] Bundle<simd::BatchOf<T, N>, sizeof...(I)> at(
      const auto& cursor, const auto& reach, Ints<I...> /*batches*/) const {
    const std::byte* from = cursor.at[First];
    if (std::same_as<decltype(reach), const OneElement&> ||
        __builtin_expect_with_probability(cursor.repeats(First), Repeats, 0.7)) {
      return {{simd::BatchOf<T, N>(load_element<T>(step_on<I>(from, reach.step(First, 0))))...}};
    }
    if constexpr (requires { cursor.reverses(First); } &&
                  !std::same_as<decltype(reach), const Part&>) {
      if (__builtin_expect(cursor.reverses(First), false)) {
        from -= (reach.column + N - 1) * Index{sizeof(T)};
        return {{backwards(simd::load<T, N>(from - I * N * sizeof(T)))...}};
      }
    }
    from += reach.column * Index{sizeof(T)};
    return {{simd::load<T, N>(step_on<I>(from, reach.step(First, N * sizeof(T))), reach.lanes)...}};
  }
};

/// Reads an operand of `erased_position`.
struct Position {
  static constexpr int inputs = 1;
  static constexpr int width = sizeof(Index);
  static constexpr int cost = 1;

  template <int N, int First, int... I>
  [[gnu::always_inline]] Bundle<simd::Batch<Index, N>, sizeof...(I)> at(
      const auto& cursor, const auto& reach, Ints<I...> /*batches*/) const {
    using Indices = simd::Batch<Index, N>;
    const Index stride = cursor.column[First];
    const Index first = position_value(cursor.at[First]) + reach.column * stride;
    const Indices lanes = simd::lane_numbers<Index, N>() * Indices(stride);
    return {{Indices(first + I * reach.step(First, N * stride)) + lanes...}};
  }
};

template <class T>
struct Constant {
  static constexpr int inputs = 0;
  static constexpr int width = simd::lane_bytes<T>;
  static constexpr int cost = 0;

  T value;

  template <int N, int First, int... I>
  [[gnu::always_inline]] Bundle<simd::BatchOf<T, N>, sizeof...(I)> at(
      const auto& /*cursor*/, const auto& /*reach*/, Ints<I...> /*batches*/) const {
    return {{(void(I), simd::BatchOf<T, N>(value))...}};
  }
};

/// Several formulas side by side, as the arguments of a function.
template <class... Formulas>
struct Arguments {
  static constexpr int inputs = (0 + ... + Formulas::inputs);
  static constexpr int width = largest(Formulas::width...);
  static constexpr int cost = (0 + ... + Formulas::cost);

  Tuple<Formulas...> formulas;

  /// Calls `use` with the bundle of each formula.
  template <int N, int First>
  [[gnu::always_inline]] auto pass(const auto& use, const auto& cursor, const auto& reach,
                                   auto batches) const {
    return pass<N, First>(use, cursor, reach, batches, IntsBelow<sizeof...(Formulas)>());
  }

 private:
  template <int N, int First, int... I>
  [[gnu::always_inline]] auto pass(const auto& use, [[maybe_unused]] const auto& cursor,
                                   [[maybe_unused]] const auto& reach,
                                   [[maybe_unused]] auto batches, Ints<I...> /*formulas*/) const {
    return use(member<I>(formulas).template at<N, First + sum_of_first(I, Formulas::inputs...)>(
        cursor, reach, batches)...);
  }
};

/// A callable inside a formula. A kernel copies its formula so that the values stay in registers;
/// a callable too large for that, such as one that captured a table, stays in the expression.
template <class F>
class Callable {
 public:
  static constexpr bool copied = std::is_trivially_copyable_v<F> && sizeof(F) <= 64;

  WEFT_INLINE WEFT_DEVICE explicit Callable(const F& f) requires copied : held_(f) {}
  WEFT_INLINE WEFT_DEVICE explicit Callable(const F& f) requires(!copied) : held_(&f) {}

  WEFT_INLINE WEFT_DEVICE const F& operator*() const {
    if constexpr (copied) {
      return held_;
    } else {
      return *held_;
    }
  }

 private:
  std::conditional_t<copied, F, const F*> held_;
};

/// A functor's work per element; it may state it as `cost`.
template <class F>
inline constexpr int cost_of = 1;
template <class F>
requires requires { F::cost; }
inline constexpr int cost_of<F> = F::cost;

/// The widest lane that a functor uses inside; it may state it as `width`.
template <class F>
inline constexpr int width_of = 1;
template <class F>
requires requires { F::width; }
inline constexpr int width_of<F> = F::width;

/// `x`, a batch or a scalar, as `N` lanes of `T`.
template <class T, int N, class X>
[[gnu::always_inline]] WEFT_DEVICE inline auto as_batch(X x) {
  if constexpr (simd::AnyBatch<X>) {
    return simd::convert<T>(x);
  } else {
    return simd::BatchOf<T, N>(static_cast<T>(x));
  }
}

/// `F`, batch by batch, on bundles.
template <class T, int N, class F, int... I>
struct OnBundles {
  const F& f;

  [[gnu::always_inline]] auto operator()(const auto&... xs) const {
    return Bundle<decltype(on(0, xs...)), sizeof...(I)>{{on(I, xs...)...}};
  }
  [[gnu::always_inline]] auto on([[maybe_unused]] int i, const auto&... xs) const {
    return as_batch<T, N>(f(xs.items[i]...));
  }
};

template <class T, class F, class... Formulas>
struct Apply {
  static constexpr int inputs = Arguments<Formulas...>::inputs;
  static constexpr int width =
      largest(simd::lane_bytes<T>, width_of<F>, Arguments<Formulas...>::width);
  static constexpr int cost = cost_of<F> + Arguments<Formulas...>::cost;

  Callable<F> f;
  Arguments<Formulas...> arguments;

  template <int N, int First, int... I>
  [[gnu::always_inline]] auto at(const auto& cursor, const auto& reach, Ints<I...> batches) const {
    return arguments.template pass<N, First>(OnBundles<T, N, F, I...>{*f}, cursor, reach, batches);
  }
};

template <class Formula>
inline constexpr bool reads_positions = std::same_as<Formula, Position>;
template <class... Formulas>
inline constexpr bool reads_positions<Arguments<Formulas...>> = (... || reads_positions<Formulas>);
template <class T, class F, class... Formulas>
inline constexpr bool reads_positions<Apply<T, F, Formulas...>> = (... ||
                                                                   reads_positions<Formulas>);

/// The values of a whole formula, in batches of `N` lanes.
template <int N, class Reach>
[[gnu::always_inline]] inline auto values_of(const auto& formula, const auto& cursor,
                                             const Reach& reach) {
  return formula.template at<N, 0>(cursor, reach, IntsBelow<Reach::count>());
}

}  // namespace weft::inline WEFT_TARGET::detail
