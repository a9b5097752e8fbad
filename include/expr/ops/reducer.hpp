#pragma once

#include <expr/core/tuple.hpp>
#include <expr/simd/complex.hpp>
#include <expr/simd/convert.hpp>

#include <tuple>

namespace weft::inline WEFT_TARGET::detail {

// A reducer's state is one value or a `std::tuple` of values. Each is a plane: in memory, many
// states are one array per plane, and in registers one batch per plane.

template <class State>
inline constexpr bool is_tuple = false;
template <class... Planes>
inline constexpr bool is_tuple<std::tuple<Planes...>> = true;

template <class State>
inline constexpr int plane_count = 1;
template <class... Planes>
inline constexpr int plane_count<std::tuple<Planes...>> = sizeof...(Planes);

template <int I, class State>
WEFT_DEVICE const auto& plane(const State& state) {
  if constexpr (is_tuple<State>) {
    return std::get<I>(state);
  } else {
    return state;
  }
}

template <int I, class State>
using PlaneOf = std::remove_cvref_t<decltype(plane<I>(std::declval<State>()))>;

template <class State>
using PlaneNumbers = std::make_integer_sequence<int, plane_count<State>>;

/// A state with as many planes as `Like`, from their values.
template <class Like, class... Planes>
WEFT_DEVICE auto state_like(Planes... planes) {
  if constexpr (is_tuple<Like>) {
    return std::tuple<Planes...>(planes...);
  } else {
    return (planes, ...);
  }
}

/// A state with as many planes as `Like`, whose plane `i` is `f(i)`; `i` is a constant.
template <class Like, class F>
[[gnu::always_inline]] WEFT_DEVICE inline auto each_plane(const F& f) {
  return [&]<int... I>(std::integer_sequence<int, I...>) {
    return state_like<Like>(f(std::integral_constant<int, I>())...);
  }
  (PlaneNumbers<Like>());
}

template <class Value>
struct ElementIn {
  using type = Value;
};
template <simd::AnyBatch Value>
struct ElementIn<Value> {
  using type = typename Value::value_type;
};

/// The element type of a batch, or the type of anything else.
template <class Value>
using ElementOf = typename ElementIn<Value>::type;

/// `state` in the types of `Target`, so that a fold's state keeps one type.
template <class Target, class Given, class State = std::remove_cvref_t<Given>>
WEFT_DEVICE Target state_as(Given&& state) {
  if constexpr (std::same_as<Target, State>) {
    return std::forward<Given>(state);
  } else {
    return each_plane<Target>([&]<class I>(I /*plane*/) {
      using Plane = PlaneOf<I::value, Target>;
      if constexpr (simd::AnyBatch<PlaneOf<I::value, State>>) {
        return simd::convert_to<Plane>(plane<I::value>(state));
      } else {
        return Plane(static_cast<ElementOf<Plane>>(plane<I::value>(state)));
      }
    });
  }
}

/// `N` copies of a state of scalars.
template <int N, class State>
WEFT_DEVICE auto batches_of(const State& scalars) {
  return each_plane<State>([&]<class I>(I /*plane*/) {
    return simd::BatchOf<PlaneOf<I::value, State>, N>(plane<I::value>(scalars));
  });
}

template <class Op>
concept HasInit = requires(const Op& op) {
  op.init();
};

template <class Op, class State>
concept HasFinish = requires(const Op& op, State state) {
  op.finish(state);
}
|| requires(const Op& op, State state, Index count) { op.finish(state, count); };

// Named, since nvcc gives all of a function's parameter pack one type inside `requires { ... }`.
template <class Op, class... Xs>
concept HasStart = requires(const Op& op) {
  op.start(std::declval<Xs&>()...);
};
template <class Op, class State, class... Xs>
concept HasStep = requires(const Op& op, State& state) {
  op.step(state, std::declval<Xs&>()...);
};

/// Whether elements may be folded in any order. Unless a reducer says so, they go in index order.
template <class Op>
concept Commutative = Op::commutative;

/// Whether the reducer takes each element's index as a last argument and keeps it in its last
/// plane.
template <class Op>
concept Positional = Op::positional;

/// Fills in the parts of the reducer protocol that `Op` leaves out; see docs/reductions.md. The
/// same four calls take scalars or batches, and serve lanes, threads, scans, groups and peers.
template <class Op>
struct Reducing {
  const Op& op;

  /// The state of one element.
  template <class X, class... Rest>
  WEFT_DEVICE auto start(X x, Rest... rest) const {
    if constexpr (HasStart<Op, X, Rest...>) {
      return op.start(x, rest...);
    } else if constexpr (HasInit<Op>) {
      const auto initial = initial_state<X>();
      return state_as<std::remove_const_t<decltype(initial)>>(op.step(initial, x, rest...));
    } else {
      static_assert(sizeof...(Rest) == 0, "weft: a reducer of several inputs needs start or init");
      return x;
    }
  }

  /// States are passed on as they come: one that owns memory is moved, and a large one not copied.
  template <class Given, class State = std::remove_cvref_t<Given>, class... Xs>
  WEFT_DEVICE State step(Given&& state, Xs... xs) const {
    if constexpr (HasStep<Op, std::remove_reference_t<Given>, Xs...>) {
      return state_as<State>(op.step(std::forward<Given>(state), xs...));
    } else {
      return merge(std::forward<Given>(state), state_as<State>(start(xs...)));
    }
  }

  /// The state of `a`'s elements followed by `b`'s.
  template <class Given, class State>
  WEFT_DEVICE State merge(Given&& a, const State& b) const {
    if constexpr (requires { op.merge(a, b); }) {
      return state_as<State>(op.merge(std::forward<Given>(a), b));
    } else {
      static_assert(std::is_invocable_v<const Op&, State, State>,
                    "weft: a reducer needs merge(state, state), or is a function of two elements");
      return state_as<State>(op(a, b));
    }
  }

  /// The result for a state of `count` elements.
  template <class State>
  WEFT_DEVICE auto finish(const State& state, [[maybe_unused]] Index count) const {
    if constexpr (requires { op.finish(state, count); }) {
      return op.finish(state, count);
    } else if constexpr (requires { op.finish(state); }) {
      return op.finish(state);
    } else {
      return state;
    }
  }

 private:
  template <class X>
  WEFT_DEVICE auto initial_state() const {
    const auto scalars = op.init();
    if constexpr (simd::AnyBatch<X>) {
      return batches_of<X::size>(scalars);
    } else {
      return scalars;
    }
  }
};

template <class State>
inline constexpr bool is_numeric_state = Element<State>;
template <class... Planes>
inline constexpr bool is_numeric_state<std::tuple<Planes...>> = (Element<Planes> && ...);

/// Whether `Op` is written generically, so that it takes the batches `X...`.
template <class Op, class X, class... Rest>
constexpr bool folds_batches() {
  if constexpr (Positional<Op> || HasStart<Op, X, Rest...>) {
    return true;
  } else if constexpr (HasInit<Op>) {
    using Scalars = decltype(std::declval<const Op&>().init());
    if constexpr (is_numeric_state<Scalars>) {
      using State = decltype(batches_of<X::size>(std::declval<Scalars>()));
      return HasStep<Op, State, X, Rest...>;
    }
    return false;
  } else if constexpr (HasStart<Op, ElementOf<X>, ElementOf<Rest>...>) {
    return false;
  } else if constexpr (requires(const Op& op, X x) { op.merge(x, x); }) {
    return true;
  } else {
    return std::is_invocable_v<const Op&, X, X>;
  }
}

}  // namespace weft::inline WEFT_TARGET::detail
