#pragma once

#include <expr/core/promotion.hpp>
#include <expr/kernels/reducer_traits.hpp>

namespace weft::inline WEFT_TARGET::detail {

/// The one adapter through which folds, scans, groups and peers drive a reducer. It runs `Lanes`
/// independent states side by side, with the planes of `Scalars`; a reducer that is not
/// `Vectorised` has one, of plain scalars. An `index` argument is null unless `Op` is positional.
template <class Op, class Scalars, int Lanes, bool Vectorised>
struct ReducerLanes {
  static constexpr bool vectorised = Vectorised;
  static constexpr int lanes = Lanes;

  /// `scalars` in every lane.
  WEFT_DEVICE static auto spread(const Scalars& scalars) {
    if constexpr (vectorised) {
      return batches_of<lanes>(scalars);
    } else {
      return scalars;
    }
  }

  using State = decltype(spread(std::declval<Scalars>()));

  /// The first lane of a state or a result.
  template <class Any>
  WEFT_DEVICE static auto first_lane(const Any& state) {
    if constexpr (vectorised) {
      return each_plane<Any>([&]<class I>(I /*plane*/) { return plane<I::value>(state)[0]; });
    } else {
      return state;
    }
  }

  template <class T>
  WEFT_DEVICE static auto in_every_lane(const T& element) {
    if constexpr (vectorised) {
      return simd::BatchOf<T, lanes>(element);
    } else {
      return element;
    }
  }

  template <class T>
  static auto load(const void* from, [[maybe_unused]] auto some) {
    if constexpr (vectorised) {
      return simd::load<T, lanes>(from, some);
    } else {
      return load_element<T>(static_cast<const std::byte*>(from));
    }
  }

  static void store(void* to, const auto& result, [[maybe_unused]] auto some) {
    if constexpr (vectorised) {
      simd::store(to, result, some);
    } else {
      store_element(static_cast<std::byte*>(to), result);
    }
  }

  /// The indices `first`, `first + step`, ..., one in each lane.
  template <class I = Index>
  static auto indices([[maybe_unused]] Index first, [[maybe_unused]] Index step = 0) {
    if constexpr (Positional<Op>) {
      using Indices = simd::Batch<I, lanes>;
      return Indices(static_cast<I>(first)) +
             simd::lane_numbers<I, lanes>() * Indices(static_cast<I>(step));
    } else {
      return nullptr;
    }
  }

  Callable<Op> op;

  /// The state of one element, in whatever types the reducer gives it.
  [[gnu::always_inline]] WEFT_DEVICE auto own_start([[maybe_unused]] auto index, auto... xs) const {
    if constexpr (Positional<Op>) {
      return reducing().start(xs..., index);
    } else {
      return reducing().start(xs...);
    }
  }

  WEFT_DEVICE State start(auto index, auto... xs) const {
    return state_as<State>(own_start(index, xs...));
  }

  template <class Given>
  [[gnu::always_inline]] WEFT_DEVICE auto step(Given&& state, [[maybe_unused]] auto index,
                                               auto... xs) const {
    if constexpr (Positional<Op>) {
      return reducing().step(by_value(std::forward<Given>(state)), xs..., index);
    } else {
      return reducing().step(by_value(std::forward<Given>(state)), xs...);
    }
  }

  template <class Given>
  WEFT_DEVICE auto merge(Given&& a, const std::remove_cvref_t<Given>& b) const {
    if constexpr (vectorised) {
      return reducing().merge(by_value(a), by_value(b));
    } else {
      return reducing().merge(by_value(std::forward<Given>(a)), b);
    }
  }

  /// Batches are copied plane by plane. Without AVX-512, GCC would copy a tuple to the stack in
  /// halves of a batch, for which the loads must then wait.
  template <class Given, class Any = std::remove_cvref_t<Given>>
  [[gnu::always_inline]] WEFT_DEVICE static Any by_value(Given&& state) {
    if constexpr (vectorised && is_tuple<Any>) {
      return each_plane<Any>([&]<class I>(I /*plane*/) { return plane<I::value>(state); });
    } else {
      return std::forward<Given>(state);
    }
  }

  WEFT_INLINE WEFT_DEVICE Reducing<Op> reducing() const { return {*op}; }
};

/// How many lanes of a reducer fit in `Bytes`. Narrow elements shuffle well only within 16 bytes.
template <int Bytes, class Scalars, class Op, class... Ts>
inline constexpr int stepper_lanes =
    ReducerTraits<Op, Ts...>::vectorised
        ? std::clamp(Bytes / largest(state_width<Scalars>,
                                     simd::lane_bytes<typename ReducerTraits<Op, Ts...>::Result>,
                                     simd::lane_bytes<Ts>..., width_of<Op>),
                     1, 16)
        : 1;

/// The adapter for inputs of `Ts`, which also knows the result. A plane takes at most `Bytes`.
template <int Bytes, class Scalars, class Op, class... Ts>
struct BasicStepper : ReducerLanes<Op, Scalars, stepper_lanes<Bytes, Scalars, Op, Ts...>,
                                   ReducerTraits<Op, Ts...>::vectorised> {
  using Traits = ReducerTraits<Op, Ts...>;
  using Result = typename Traits::Result;
  using typename BasicStepper::ReducerLanes::State;
  static constexpr int inputs = sizeof...(Ts);

  WEFT_DEVICE explicit BasicStepper(const Callable<Op>& reducer)
      : BasicStepper::ReducerLanes{reducer} {}

  /// Adds element `i` of some arrays, one for each input, to a scalar state of `seen` elements.
  void take(State& state, Index seen, const std::byte* const* arrays, Index i) const {
    [&]<int... I>(Ints<I...>) {
      state = seen == 0 ? this->start(nullptr, load_element<Ts>(arrays[I] + i * sizeof(Ts))...)
                        : this->step(std::move(state), nullptr,
                                     load_element<Ts>(arrays[I] + i * sizeof(Ts))...);
    }
    (IntsBelow<inputs>());
  }

  WEFT_DEVICE auto finish(const State& state, Index count) const {
    if constexpr (Traits::vectorised) {
      return as_batch<Result, BasicStepper::lanes>(this->reducing().finish(state, count));
    } else {
      return static_cast<Result>(this->reducing().finish(state, count));
    }
  }

  WEFT_DEVICE Result empty_result() const requires HasEmptyResult<Op> {
    if constexpr (HasInit<Op>) {
      return this->first_lane(finish(this->spread(state_as<Scalars>((*this->op).init())), 0));
    } else {
      return scalar_as<Result>((*this->op).empty);
    }
  }
};

/// A stepper whose states have the wide types that memory holds.
template <int Bytes, class Op, class... Ts>
using Stepper = BasicStepper<Bytes, typename ReducerTraits<Op, Ts...>::Stored, Op, Ts...>;

/// A stepper for one state at a time: every lane holds the same, in the narrowest register.
template <class Op, class... Ts>
using SingleStepper = Stepper<16, Op, Ts...>;

}  // namespace weft::inline WEFT_TARGET::detail
