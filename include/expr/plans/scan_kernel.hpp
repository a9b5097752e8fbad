#pragma once

#include <expr/engine/fold/stepper.hpp>
#include <expr/plans/scan.hpp>

namespace weft::detail {

/// One track of a `ScanCarry`: a binary counter of runs. Where bit `level` of the count is set, it
/// holds the total of `2^level` runs, and the total of those and all before them.
template <class State>
class ScanTrack {
 public:
  ScanTrack(ScanCarry carry, Index track)
      : slots_(reinterpret_cast<State*>(carry.slots) + track), tracks_(carry.tracks) {}

  State* open() const { return slots_; }
  State* total(int level) const { return slots_ + (1 + 2 * level) * tracks_; }

  /// The state of the first `runs` runs, which are all that it holds.
  State* prefix(Index runs) const { return total(__builtin_ctzll(runs)) + tracks_; }

  /// Adds the total of `2^level` more runs.
  void push(const auto& stepper, Index runs, State more, int level = 0) const {
    for (; (runs >> level & 1) != 0; ++level) more = stepper.merge(*total(level), more);
    const Index earlier = runs >> level << level;
    new (total(level)) State(more);
    new (total(level) + tracks_) State(earlier > 0 ? stepper.merge(*prefix(earlier), more) : more);
  }

 private:
  State* slots_;
  Index tracks_;
};

/// The last lane of the first half of each block of `2 * Half` lanes.
template <int Half>
constexpr int end_of_first_half(int lane) {
  return lane / (2 * Half) * (2 * Half) + Half - 1;
}

template <int Half, int Lanes>
constexpr int second_halves_from_other(int lane) {
  return lane + ((lane & Half) != 0 ? Lanes : 0);
}

template <int Lane>
constexpr int only_lane(int /*lane*/) {
  return Lane;
}

/// What the two kernels share. `Steps` scans a run, and `Carried` merges runs.
template <class Steps, class Carried, class Op, class... Ts>
struct ScanLoop {
  using State = typename Steps::State;
  using Result = typename Steps::Result;
  using Track = ScanTrack<typename Carried::State>;
  using At = Cursor<1 + sizeof...(Ts)>;

  static Callable<Op> held(const void* op) { return Callable<Op>(*static_cast<const Op*>(op)); }

  static At row(const Stream* operands, Index number, bool writes) {
    At at(operands, 0, number);
    at.column = {writes ? Index{sizeof(Result)} : 0, sizeof(Ts)...};
    return at;
  }

  static State with_elements(const auto& f, const At& at, auto some) {
    return [&]<int... I>(std::integer_sequence<int, I...>) {
      return f(Steps::template load<Ts>(at.at[1 + I], some)...);
    }
    (std::make_integer_sequence<int, sizeof...(Ts)>());
  }

  static bool can_stream(const ScanTile& tile, const At& at) {
    constexpr Index bytes = Steps::lanes * sizeof(Result);
    return tile.streamed && bytes >= 16 && reinterpret_cast<Index>(at.at[0]) % bytes == 0;
  }

  static void append(const void* op, ScanCarry to, Index runs, ScanCarry from, int level) {
    for (Index i = 0; i < to.tracks; ++i) {
      Track(to, i).push(Carried{held(op)}, runs, *Track(from, i).total(level), level);
    }
  }
};

/// Scans with neighbouring positions in the lanes.
template <class Op, class... Ts>
class ScanAlong {
  using Traits = ReducerTraits<Op, Ts...>;
  /// A sum of floats fills its lanes with floats, in short runs. Only the carry is wide.
  static constexpr bool narrow = std::same_as<typename Traits::Run, float> &&
                                 std::same_as<typename Traits::Result, float> &&
                                 std::same_as<typename Traits::Stored, double>;
  using Steps = BasicStepper<simd::register_bytes,
                             std::conditional_t<narrow, float, typename Traits::Stored>, Op, Ts...>;
  using Carried = SingleStepper<Op, Ts...>;
  using Loop = ScanLoop<Steps, Carried, Op, Ts...>;
  using State = typename Steps::State;
  static constexpr int lanes = Steps::lanes;
  /// With 8 batches a float is rounded at most 4 + 7 + 2 times, which is within 1e-6.
  static constexpr Index run = lanes * (narrow ? 8 : 32);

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

  /// Merges into each lane all the lanes before it. Blocks double, so no identity is needed.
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

  /// Finishes lanes that hold `count`, `count + 1`, ... elements.
  static auto finish_rising(const Steps& steps, const State& state, Index count) {
    auto results = steps.finish(state, count);
    if constexpr (lanes > 1 && requires(const Op& op) { op.finish(state, count); }) {
      typename Steps::Result each[lanes];
      for (int i = 0; i < lanes; ++i) each[i] = steps.finish(state, count + i)[i];
      results = simd::load<typename Steps::Result, lanes>(each);
    }
    return results;
  }

  [[gnu::flatten]] static void scan(const void* op, const Stream* operands, const ScanTile& given) {
    const Steps steps{Loop::held(op)};
    const ScanTile tile = given;
    const Index end = tile.first + tile.count;
    for (Index line = 0; line < tile.lines; ++line) {
      auto at = Loop::row(operands, line, tile.writes);
      const typename Loop::Track track(tile.carry, line);
      const bool streams = Loop::can_stream(tile, at);
      for (Index position = tile.first; position < end;) {
        const Index runs = position / run;
        const Index stop = std::min(end, position + run);
        const State earlier_runs = runs > 0 ? Steps::from(*track.prefix(runs)) : State();
        State total{};
        const auto batch = [&](auto some, auto how, bool opens, bool follows, bool writes) {
          const auto index =
              Steps::indices(tile.origin + position * tile.direction, tile.direction);
          const auto start = [&](auto... xs) { return steps.start(index, xs...); };
          const State own = scan_lanes(steps, Loop::with_elements(start, at, some));
          if constexpr (std::same_as<decltype(how), simd::Streamed>) prefetch_far(at.at[1]);
          const State last = shuffled<only_lane<lanes - 1>>(own, own);
          State state = opens ? own : steps.merge(total, own);
          total = opens ? last : steps.merge(total, last);
          if (follows) state = steps.merge(earlier_runs, state);
          if (writes) Steps::store(at.at[0], finish_rising(steps, state, position + 1), how);
          at.advance(lanes);
          position += lanes;
        };
        const auto batches = [&](auto how, bool follows, bool writes) {
          batch(simd::Whole{}, how, true, follows, writes);
          while (position + lanes <= stop) batch(simd::Whole{}, how, false, follows, writes);
        };
        if (position + lanes <= stop) {
          if (streams) {
            batches(simd::Streamed{}, runs > 0, true);
          } else {
            batches(simd::Whole{}, runs > 0, tile.writes);
          }
        }
        if (position < stop) {
          const simd::Partial some{stop - position};
          batch(some, some, position % run == 0, runs > 0, tile.writes);
        } else if (stop % run == 0) {
          track.push(Carried{steps.op}, runs, Carried::from(total));
        }
      }
    }
  }

 public:
  static constexpr ScanKernel kernel{scan, Loop::append, lanes, run,
                                     sizeof(typename Carried::State)};
};

/// Scans with neighbouring lines in the lanes.
template <class Op, class... Ts>
class ScanAcross {
  using Steps = Stepper<simd::register_bytes, Op, Ts...>;
  using Loop = ScanLoop<Steps, Steps, Op, Ts...>;
  using Track = typename Loop::Track;
  using State = typename Steps::State;
  static constexpr int lanes = Steps::lanes;
  static constexpr Index run = 32;

  [[gnu::flatten]] static void scan(const void* op, const Stream* operands, const ScanTile& given) {
    const Steps steps{Loop::held(op)};
    const ScanTile tile = given;
    const Track tracks(tile.carry, 0);
    for (Index position = tile.first; position < tile.first + tile.count; ++position) {
      auto at = Loop::row(operands, position - tile.first, tile.writes);
      const Index runs = position / run;
      const bool opens = position % run == 0;
      const bool streams = Loop::can_stream(tile, at);
      const auto index = Steps::indices(tile.origin + position * tile.direction);
      const State* earlier_runs = runs > 0 ? tracks.prefix(runs) : nullptr;
      Index track = 0;
      const auto batch = [&](auto some, auto how) {
        State* open = tracks.open() + track;
        const auto next = [&](auto... xs) {
          return opens ? steps.start(index, xs...) : steps.step(*open, index, xs...);
        };
        const State own = *new (open) State(Loop::with_elements(next, at, some));
        if (tile.writes) {
          const State state = runs > 0 ? steps.merge(earlier_runs[track], own) : own;
          Steps::store(at.at[0], steps.finish(state, position + 1), how);
        }
        at.advance(lanes);
        ++track;
      };
      const Index whole = tile.lines / lanes;
      while (streams && track < whole) batch(simd::Whole{}, simd::Streamed{});
      while (track < whole) batch(simd::Whole{}, simd::Whole{});
      if (const simd::Partial some{tile.lines % lanes}; some.count > 0) batch(some, some);
      for (Index i = 0; (position + 1) % run == 0 && i < track; ++i) {
        Track(tile.carry, i).push(steps, runs, tracks.open()[i]);
      }
    }
  }

 public:
  static constexpr ScanKernel kernel{scan, Loop::append, lanes, run, sizeof(State)};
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
  if constexpr (is_plain_state<typename ReducerTraits<Op, Ts...>::Stored>) {
    return {ScanAlong<Op, Ts...>::kernel, ScanAcross<Op, Ts...>::kernel, &op};
  } else {
    return {{scan_serially<Op, Ts...>, nullptr, 1, whole_axis, 0}, {}, &op};
  }
}

}  // namespace weft::detail
