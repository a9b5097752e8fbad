#pragma once

#include <expr/core/promotion.hpp>
#include <expr/engine/fold/erased_reducer.hpp>

namespace weft::detail {

/// Whether a reducer has a result for no elements.
template <class Op>
concept HasEmptyResult = HasInit<Op> || requires(const Op& op) {
  op.empty;
};

/// Whether states can be kept as bytes in scratch, unlike one that owns memory.
template <class State>
inline constexpr bool is_plain_state = std::is_trivially_copyable_v<State>;
template <class... Planes>
inline constexpr bool is_plain_state<std::tuple<Planes...>> = (is_plain_state<Planes> && ...);

/// A reducer on inputs of `Ts` whose states always have the types of `Scalars`: the form that
/// scans, groups and peers use. A state is `lanes` independent ones, in at most `Bytes` per plane.
template <int Bytes, class Scalars, class Op, class... Ts>
struct BasicStepper {
  using Traits = ReducerTraits<Op, Ts...>;
  using Result = typename Traits::Result;
  static constexpr bool vectorised = Traits::vectorised;
  static constexpr int inputs = sizeof...(Ts);
  /// Narrow elements shuffle well only within 16 bytes.
  static constexpr int lanes =
      vectorised ? std::clamp(Bytes / largest(state_width<Scalars>, simd::lane_bytes<Result>,
                                              simd::lane_bytes<Ts>..., width_of<Op>),
                              1, 16)
                 : 1;

  /// `scalars` in every lane.
  static auto spread(const Scalars& scalars) {
    if constexpr (vectorised) {
      return batches_of<lanes>(scalars);
    } else {
      return scalars;
    }
  }

  using State = decltype(spread(std::declval<Scalars>()));

  /// The first lane of a state or a result.
  template <class Lanes>
  static auto first_lane(const Lanes& state) {
    if constexpr (vectorised) {
      return each_plane<Lanes>([&]<class I>(I /*plane*/) { return plane<I::value>(state)[0]; });
    } else {
      return state;
    }
  }

  /// The first lane of another stepper's state, in every lane.
  template <class Other>
  static State from(const Other& state) {
    return spread(state_as<Scalars>(first_lane(state)));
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

  /// The indices `first`, `first + step`, ..., if the reducer asks for them.
  static auto indices([[maybe_unused]] Index first, [[maybe_unused]] Index step = 0) {
    if constexpr (Positional<Op>) {
      using Indices = simd::Batch<Index, lanes>;
      return Indices(first) + simd::lane_numbers<Index, lanes>() * Indices(step);
    } else {
      return nullptr;
    }
  }

  Callable<Op> op;

  State start([[maybe_unused]] auto index, auto... xs) const {
    if constexpr (Positional<Op>) {
      return state_as<State>(reducing().start(xs..., index));
    } else {
      return state_as<State>(reducing().start(xs...));
    }
  }

  State step(State state, [[maybe_unused]] auto index, auto... xs) const {
    if constexpr (Positional<Op>) {
      return reducing().step(std::move(state), xs..., index);
    } else {
      return reducing().step(std::move(state), xs...);
    }
  }

  /// Adds element `i` of some arrays, one for each input, to a scalar state of `seen` elements.
  void take(State& state, Index seen, const std::byte* const* arrays, Index i) const {
    [&]<int... I>(std::integer_sequence<int, I...>) {
      state = seen == 0 ? start(nullptr, load_element<Ts>(arrays[I] + i * sizeof(Ts))...)
                        : step(std::move(state), nullptr,
                               load_element<Ts>(arrays[I] + i * sizeof(Ts))...);
    }
    (std::make_integer_sequence<int, inputs>());
  }

  State merge(State a, const State& b) const { return reducing().merge(std::move(a), b); }

  auto finish(const State& state, Index count) const {
    if constexpr (vectorised) {
      return as_batch<Result, lanes>(reducing().finish(state, count));
    } else {
      return static_cast<Result>(reducing().finish(state, count));
    }
  }

  Result empty_result() const requires HasEmptyResult<Op> {
    if constexpr (HasInit<Op>) {
      return first_lane(finish(spread(state_as<Scalars>((*op).init())), 0));
    } else {
      return scalar_as<Result>((*op).empty);
    }
  }

 private:
  Reducing<Op> reducing() const { return {*op}; }
};

/// A stepper whose states have the wide types that memory holds.
template <int Bytes, class Op, class... Ts>
using Stepper = BasicStepper<Bytes, typename ReducerTraits<Op, Ts...>::Stored, Op, Ts...>;

/// A stepper for one state at a time: every lane holds the same, in the narrowest register.
template <class Op, class... Ts>
using SingleStepper = Stepper<16, Op, Ts...>;

}  // namespace weft::detail
