#pragma once

#include <expr/plans/scan_carry.hpp>

namespace weft::detail {

/// The last lane of the first half of each block of `2 * Half` lanes.
template <int Half>
constexpr int end_of_first_half(int lane) {
  return lane / (2 * Half) * (2 * Half) + Half - 1;
}

template <int Half, int Lanes>
constexpr int second_halves_from_other(int lane) {
  return lane + ((lane & Half) != 0 ? Lanes : 0);
}

/// The two loops that scan inputs of `Ts` with `Op`, in states of `Scalars`.
template <class Scalars, class Op, class... Ts>
class ScanLoops {
  using Steps = BasicStepper<simd::register_bytes, Scalars, Op, Ts...>;
  using Carry = ScanCarry<Steps, Scalars, Op>;
  using State = typename Steps::State;
  using Result = typename Steps::Result;
  using Operands = Cursor<1 + sizeof...(Ts)>;
  static constexpr int lanes = Steps::lanes;

 public:
  static constexpr ScanKernel along() { return {scan_along, Carry::bytes, lanes}; }
  static constexpr ScanKernel across() { return {scan_across, Carry::bytes, lanes}; }

 private:
  /// Scans with neighbouring positions in the lanes.
  [[gnu::flatten]] static void scan_along(const void* op, const Stream* operands,
                                          const ScanTile& given) {
    // With 8 batches in a run, a float sum is rounded at most 4 + 7 + 2 times: within 1e-6.
    constexpr Index run = !Carry::has_runs ? whole_axis : lanes * (Carry::compensated ? 8 : 32);
    const Steps steps{Callable<Op>(*static_cast<const Op*>(op))};
    const ScanTile tile = given;
    const Index end = tile.first + tile.count;
    for (Index line = 0; line < tile.lines; ++line) {
      Operands at = row(operands, line);
      const bool streams = can_stream(tile, at);
      const Carry carry(tile, std::min(line, tile.carries - 1));
      if (tile.first == 0) carry.clear();
      State total = tile.first > 0 ? carry.open_run() : State();
      std::size_t position = tile.first;
      const auto batch = [&](auto some) {
        const auto first = static_cast<Index>(position);
        const Index runs = Carry::has_runs ? position / run : 0;
        const bool opens = (Carry::has_runs ? position % run : position) == 0;
        const auto index = Steps::indices(tile.origin + first * tile.direction, tile.direction);
        State state =
            with_elements([&](auto... xs) { return steps.start(index, xs...); }, at, some);
        if (!scan_extremes(steps, carry, opens, total, state)) [[likely]] {
          state = scan_lanes(steps, state);
          const State last = shuffled<end_of_first_half<lanes>>(state, state);
          state = carry.before(steps, runs, opens ? state : steps.merge(total, state));
          total = opens ? last : steps.merge(total, last);
        }
        position += lanes;
        if (Carry::has_runs && position % run == 0) carry.add(steps, runs, total);
        if (streams) prefetch_far(at.at[1]);
        store(at, finish_rising(steps, state, first + 1), some, streams);
      };
      for (Index left = tile.count / lanes; left > 0; --left) batch(simd::Whole{});
      if (tile.count % lanes > 0) batch(simd::Partial{end % lanes});
      carry.keep_open(total);
    }
  }

  /// Scans with neighbouring lines in the lanes, a carry for each batch of them.
  [[gnu::flatten]] static void scan_across(const void* op, const Stream* operands,
                                           const ScanTile& given) {
    // A sum takes each term straight into its carry, and so overflows only as index order does.
    constexpr Index run = !Carry::has_runs ? whole_axis : Carry::compensated ? 1 : 32;
    const Steps steps{Callable<Op>(*static_cast<const Op*>(op))};
    const ScanTile tile = given;
    for (Index i = 0; tile.first == 0 && i < tile.carries; ++i) Carry(tile, i).clear();
    for (Index position = tile.first; position < tile.first + tile.count; ++position) {
      Operands at = row(operands, position - tile.first);
      const bool streams = can_stream(tile, at);
      const Index runs = Carry::has_runs ? position / run : 0;
      const bool opens = (Carry::has_runs ? position % run : position) == 0;
      const auto index = Steps::indices(tile.origin + position * tile.direction);
      const auto batch = [&](const Carry& carry, auto some) {
        const auto next = [&](auto... xs) {
          if (opens) return steps.start(index, xs...);
          // A step may take it that indices rise, and in a reversed scan they fall.
          if (Positional<Op>) return steps.merge(carry.open_run(), steps.start(index, xs...));
          return steps.step(carry.open_run(), index, xs...);
        };
        const State total = with_elements(next, at, some);
        const State state = carry.before(steps, runs, total);
        if (Carry::has_runs && (position + 1) % run == 0) {
          carry.add(steps, runs, total);
        } else {
          carry.keep_open(total);
        }
        store(at, steps.finish(state, position + 1), some, streams);
      };
      const Index whole = tile.lines / lanes;
      for (Index i = 0; i < whole; ++i) batch(Carry(tile, i), simd::Whole{});
      if (whole < tile.carries) batch(Carry(tile, whole), simd::Partial{tile.lines % lanes});
    }
  }

  /// Merges into each lane all the lanes before it, in Sklansky's order: the second half of a block
  /// takes the last state of the first half, in blocks of 2, 4, 8 and 16 lanes.
  template <int Half = 1>
  static State scan_lanes(const Steps& steps, const State& state) {
    if constexpr (Half == lanes) {
      return state;
    } else {
      const State merged = steps.merge(shuffled<end_of_first_half<Half>>(state, state), state);
      return scan_lanes<2 * Half>(steps,
                                  shuffled<second_halves_from_other<Half, lanes>>(state, merged));
    }
  }

  /// If `scan_lanes` might leave the range, scans the elements in `state` one by one instead.
  static bool scan_extremes(const Steps& steps, const Carry& carry, bool opens, State& total,
                            State& state) {
    if constexpr (Carry::has_extremes) {
      if (!Carry::is_extreme(state)) return false;
      Scalars each[lanes];
      simd::store(each, state);
      if (Carry::compensated && !opens) carry.add(steps, 0, std::exchange(total, -State{}));
      for (Scalars& x : each) {
        total = std::exchange(opens, false) ? State(x) : steps.merge(total, State(x));
        x = carry.before(steps, 0, total)[0];
        if (Carry::compensated) carry.add(steps, 0, std::exchange(total, -State{}));
      }
      state = simd::load<Scalars, lanes>(each);
    }
    return Carry::has_extremes;
  }

  /// Finishes lanes that hold `count`, `count + 1`, ... elements.
  static auto finish_rising(const Steps& steps, const State& state, Index count) {
    auto results = steps.finish(state, count);
    if constexpr (lanes > 1 && requires(const Op& op) { op.finish(state, count); }) {
      Result each[lanes];
      for (int i = 0; i < lanes; ++i) each[i] = steps.finish(state, count + i)[i];
      results = simd::load<Result, lanes>(each);
    }
    return results;
  }

  template <auto Source>
  static State shuffled(const State& a, [[maybe_unused]] const State& b) {
    if constexpr (lanes == 1) {
      return a;
    } else {
      return each_plane<State>([&]<class I>(I /*plane*/) {
        return simd::shuffle<lanes, Source>(plane<I::value>(a), plane<I::value>(b));
      });
    }
  }

  static Operands row(const Stream* operands, Index number) {
    Operands at(operands, 0, number);
    at.column = {sizeof(Result), sizeof(Ts)...};
    return at;
  }

  static State with_elements(const auto& f, const Operands& at, auto some) {
    return [&]<int... I>(std::integer_sequence<int, I...>) {
      return f(Steps::template load<Ts>(at.at[1 + I], some)...);
    }
    (std::make_integer_sequence<int, sizeof...(Ts)>());
  }

  static bool can_stream(const ScanTile& tile, const Operands& at) {
    constexpr Index bytes = lanes * sizeof(Result);
    return tile.streamed && bytes >= 16 && reinterpret_cast<Index>(at.at[0]) % bytes == 0;
  }

  /// Stores some lanes of `results`, and moves on to the next batch.
  template <class Lanes>
  static void store(Operands& at, const auto& results, Lanes some, bool streams) {
    if (std::same_as<Lanes, simd::Whole> && streams) {
      Steps::store(at.at[0], results, simd::Streamed{});
    } else {
      Steps::store(at.at[0], results, some);
    }
    at.advance(lanes);
  }
};

/// Scans whole lines, with one state on the stack.
template <class Op, class... Ts>
void scan_serially(const void* op, const Stream* operands, const ScanTile& tile) {
  using Steps = SingleStepper<Op, Ts...>;
  const Steps steps{Callable<Op>(*static_cast<const Op*>(op))};
  for (Index line = 0; line < tile.lines; ++line) {
    const Cursor<1 + sizeof...(Ts)> row(operands, 0, line);
    typename Steps::State state{};
    for (Index i = 0; i < tile.count; ++i) {
      steps.take(state, i, row.at.data() + 1, i);
      store_element(row.at[0] + i * row.column[0], steps.finish(state, i + 1));
    }
  }
}

template <class... Ts, class Op>
ScanKernels scan_kernels(const Op& op) {
  using Traits = ReducerTraits<Op, Ts...>;
  using Stored = typename Traits::Stored;
  if constexpr (is_plain_state<Stored>) {
    // Along a line, a sum of floats fills its lanes with floats: twice as many as doubles.
    constexpr bool narrow = std::derived_from<Op, op::Sum> &&
                            std::same_as<typename Traits::Run, float> &&
                            std::same_as<typename Traits::Result, float>;
    return {ScanLoops<std::conditional_t<narrow, float, Stored>, Op, Ts...>::along(),
            ScanLoops<Stored, Op, Ts...>::across(), &op};
  } else {
    return {{scan_serially<Op, Ts...>, [](Index) { return Index{0}; }, whole_axis}, {}, &op};
  }
}

}  // namespace weft::detail
