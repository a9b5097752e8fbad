#pragma once

#include <expr/functions/reductions.hpp>
#include <tensor/dist/reduce/combiner.hpp>
#include <tensor/dist/reduce/zipped.hpp>

namespace weft::detail::dist {

template <class Op, class... Ops>
inline constexpr bool is_any_of = (std::same_as<Op, Ops> || ...);

template <class Op, class X>
concept HasStart = HasInit<Op> || requires(Op op, X x) {
  op.start(x);
};

/// Whether a reducer does nothing but merge. `finish` may only be tried on `X` if that is its
/// state.
template <class Op, class X, bool IsState>
concept IsPlainMerge = IsState && !requires(Op op, X x) {
  op.finish(x);
}
&&!requires(Op op, X x) { op.finish(x, Index{}); };

/// The reducer `Op` on elements of `T`, with results of type `Out`. An array of states is one array
/// for each of their planes. With `More` inputs, values are the records of a `ZippedPlan`.
template <class Op, class T, class Out, class... More>
class CombinerOf final : public Combiner {
  using Engine = ReducerTraits<Op, T, More...>;
  static_assert(check_assignable<Out, typename Engine::Result>());

  static constexpr bool is_arithmetic = is_any_of<Op, op::Sum, op::Prod>;
  static constexpr bool is_basic = is_arithmetic || is_any_of<Op, op::Min, op::Max>;
  static constexpr bool is_built_in =
      is_basic || is_any_of<Op, op::Mean, op::Var, op::Stddev, op::Any, op::All,
                            op::ArgExtreme<true>, op::ArgExtreme<false>>;

  /// Wider states would double the traffic for nothing: integers wrap alike at any width, and a sum
  /// over a binary tree is accurate in the type that it has.
  using State =
      std::conditional_t<is_arithmetic && Integer<Out>, Out,
                         std::conditional_t<std::same_as<Op, op::Sum> && Inexact<T>,
                                            Computed<Promote<T, Out>>, typename Engine::Stored>>;

  static constexpr int lanes =
      simd::register_bytes / largest(state_width<State>, simd::lane_bytes<T>,
                                     simd::lane_bytes<More>..., simd::lane_bytes<Out>, width_of<Op>,
                                     Positional<Op> ? 8 : 1);

  template <int... I>
  static constexpr Index bytes_before(int plane, std::integer_sequence<int, I...> /*planes*/) {
    return (0 + ... + (I < plane ? Index{sizeof(PlaneOf<I, State>)} : 0));
  }
  static constexpr Index bytes_before(int plane) {
    return bytes_before(plane, PlaneNumbers<State>());
  }

  using Probe = std::conditional_t<Engine::vectorised, simd::BatchOf<T, simd::probe_lanes>, T>;
  static constexpr bool is_own_state() {
    if constexpr (sizeof...(More) == 0)
      return std::same_as<State, T> && (is_basic || !HasStart<Op, Probe>);
    return false;
  }
  static constexpr bool starts_as_is = is_own_state();
  static constexpr bool finishes_as_is =
      std::same_as<State, Out> && (is_basic || IsPlainMerge<Op, Probe, starts_as_is>);

 public:
  explicit CombinerOf(Op op)
      : Combiner({name_of<Op>(), type_name<Out>(), bytes_before(plane_count<State>), sizeof(Out),
                  starts_as_is, finishes_as_is, !is_built_in}),
        op_(std::move(op)) {}

  void start(std::byte* states, const std::byte* values, Index count,
             [[maybe_unused]] Index position) const override {
    if constexpr (sizeof...(More) > 0) {
      each(count, [&](Index at, auto some) {
        using Target = decltype(load_state(states, count, at, some));
        const auto state = [&]<int... I>(std::integer_sequence<int, I...>) {
          return reducing().start(load_field<T>(values, 0, at, count),
                                  load_field<More>(values, 1 + I, at, count)...);
        }
        (std::make_integer_sequence<int, sizeof...(More)>());
        store_state(states, count, at, some, state_as<Target>(state));
      });
    } else if constexpr (!starts_as_is) {
      each(count, [&](Index at, auto some) {
        const auto x = load<T>(values, at, some);
        using Target = decltype(load_state(states, count, at, some));
        if constexpr (Positional<Op>) {
          const simd::Batch<Index, lanes> index(position);
          store_state(states, count, at, some, state_as<Target>(reducing().start(x, index)));
        } else {
          store_state(states, count, at, some, state_as<Target>(reducing().start(x)));
        }
      });
    }
  }

  void merge(std::byte* into, const std::byte* left, const std::byte* right,
             Index count) const override {
    each(count, [=, this](Index at, auto some) {
      store_state(
          into, count, at, some,
          reducing().merge(load_state(left, count, at, some), load_state(right, count, at, some)));
    });
  }

  void finish(std::byte* results, const std::byte* states, Index count,
              Index parts) const override {
    if constexpr (!finishes_as_is) {
      using Result = std::conditional_t<is_arithmetic, Out, typename Engine::Result>;
      each(count, [&](Index at, auto some) {
        const auto result = reducing().finish(load_state(states, count, at, some), parts);
        if constexpr (Engine::vectorised) {
          store<Out>(results, at, some, simd::convert<Out>(as_batch<Result, lanes>(result)));
        } else {
          store<Out>(results, at, some, static_cast<Out>(static_cast<Result>(result)));
        }
      });
    }
  }

 private:
  Reducing<Op> reducing() const { return {op_}; }

  /// Calls `step(at, some)` for each batch, or for each element if the reducer takes no batches.
  template <class Step>
  [[gnu::flatten]] static void each(Index count, const Step step) {
    constexpr Index width = Engine::vectorised ? lanes : 1;
    Index at = 0;
    for (; at + width <= count; at += width) step(at, simd::Whole{});
    if constexpr (width > 1) {
      if (at < count) step(at, simd::Partial{count - at});
    }
  }

  template <class U>
  static auto load(const std::byte* array, Index at, [[maybe_unused]] auto some) {
    if constexpr (Engine::vectorised) {
      return simd::load<U, lanes>(array + at * Index{sizeof(U)}, some);
    } else {
      return load_element<U>(array + at * Index{sizeof(U)});
    }
  }

  template <class U>
  static auto load_field(const std::byte* records, int field, Index at, Index count) {
    constexpr Index width = Engine::vectorised ? lanes : 1;
    U each_lane[width] = {};
    for (Index i = 0; i < std::min(width, count - at); ++i) {
      each_lane[i] = load_element<U>(records + ((at + i) * (1 + sizeof...(More)) + field) *
                                                   field_bytes<T, More...>);
    }
    return load<U>(reinterpret_cast<const std::byte*>(each_lane), 0, simd::Whole{});
  }

  template <class U>
  static void store(std::byte* array, Index at, [[maybe_unused]] auto some, const auto& value) {
    if constexpr (Engine::vectorised) {
      simd::store(array + at * Index{sizeof(U)}, value, some);
    } else {
      store_element<U>(array + at * Index{sizeof(U)}, value);
    }
  }

  static auto load_state(const std::byte* states, Index count, Index at, auto some) {
    return each_plane<State>([&]<class I>(I /*plane*/) {
      return load<PlaneOf<I::value, State>>(states + padded(count) * bytes_before(I::value), at,
                                            some);
    });
  }

  static void store_state(std::byte* states, Index count, Index at, auto some, const auto& state) {
    unrolled<plane_count<State>>([&]<class I>(I /*plane*/) {
      store<PlaneOf<I::value, State>>(states + padded(count) * bytes_before(I::value), at, some,
                                      plane<I::value>(state));
    });
  }

  Op op_;
};

}  // namespace weft::detail::dist
