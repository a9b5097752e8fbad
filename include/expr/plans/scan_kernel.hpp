#pragma once

#include <expr/kernels/states.hpp>
#include <expr/plans/scan_carry.hpp>

namespace weft::inline WEFT_TARGET::detail {

/// The last lane of the first half of each block of `2 * Half` lanes.
template <int Half>
constexpr int end_of_first_half(int lane) {
  return lane / (2 * Half) * (2 * Half) + Half - 1;
}

/// Scans a tile of inputs of `Ts` with `Op`, in states of `Scalars`. It works on one row of memory
/// at a time: a line if it goes along, or one position of every line if it goes across.
template <class Scalars, class Op, class... Ts>
class TileScan {
  using Steps = BasicStepper<simd::register_bytes, Scalars, Op, Ts...>;
  using Carry = ScanCarry<Steps, Scalars, Op>;
  using State = typename Steps::State;
  using Result = typename Steps::Result;
  static constexpr int lanes = Steps::lanes;
  /// With 8 batches in a run, a float sum is rounded at most 4 + 7 + 2 times: within 1e-6.
  static constexpr bool short_runs = Carry::compensated && std::same_as<Scalars, float>;
  /// The positions in a run. Along a line, its states must fit on the stack.
  static constexpr Index run_along = lanes * (short_runs || sizeof(State) > 1024 ? 8 : 32);
  static constexpr Index run_across = 32;

 public:
  static constexpr ScanKernel kernel_along() {
    return {scan<true>, Carry::bytes, lanes, run_along};
  }
  static constexpr ScanKernel kernel_across() {
    return {scan<false>, Carry::bytes, lanes, run_across};
  }

 private:
  TileScan(const Op& op, const Stream* operands, const ScanTile& tile)
      : steps_{Callable<Op>(op)}, tile_(tile), operands_(operands) {}

  template <bool Along>
  [[gnu::flatten]] static void scan(const void* op, const Stream* operands, const ScanTile& tile) {
    TileScan job(*static_cast<const Op*>(op), operands, tile);
    if constexpr (Along) {
      for (Index line = 0; line < job.tile_.lines; ++line) job.along(line);
    } else {
      job.across();
    }
  }

  /// Scans with neighbouring positions in the lanes.
  void along(Index line) {
    go_to_row(line);
    const Carry carry(tile_, std::min(line, tile_.carries - 1));
    if (tile_.first == 0) carry.clear();
    State total = !Carry::has_runs && tile_.first > 0 ? carry.open_run() : State();
    for (Index done = 0; done < tile_.count; done += run_along) {
      // A short run is worth a copy of the loops whose length the compiler knows.
      if (short_runs && tile_.count - done >= run_along) {
        scan_run(carry, done, run_along, total);
      } else {
        scan_run(carry, done, std::min(run_along, tile_.count - done), total);
      }
    }
    if (!Carry::has_runs) carry.open_run() = total;
  }

  /// Scans `count` elements of the row after the first `done`. `total` is the open run's state.
  void scan_run(const Carry& carry, Index done, Index count, State& total) const {
    const Index first = tile_.first + done, runs = Carry::has_runs ? first / run_along : 0;
    // The first pass writes no result, so that a scan in place can still go back to the elements.
    Unset<State, run_along / lanes> own;
    typename Carry::Extremes extremes;
    for_batches(count, [&](Index i, auto some) {
      own[i] = scan_lanes(extremes.note(start(first + i * lanes, 1, done + i * lanes, some)));
    });
    if constexpr (Carry::has_extremes) {
      if (extremes.found()) [[unlikely]]
        return scan_in_index_order(carry, done, count, total);
    }
    for_batches(count, [&](Index i, auto some) {
      const bool opens = i == 0 && (Carry::has_runs || first == 0);
      const State last = shuffled<end_of_first_half<lanes>>(own[i]);
      State state = opens ? own[i] : steps_.merge(total, own[i]);
      total = opens ? last : steps_.merge(total, last);
      if (runs > 0) state = carry.before(steps_, runs, state);
      if (streams_) prefetch_far(row_[1] + (done + i * lanes) * operands_[1].column);
      store(done + i * lanes, finish_rising(state, first + i * lanes + 1), some);
    });
    if (Carry::has_runs && count == run_along) carry.add(steps_, runs, total);
  }

  /// The same for a sum or a product, an element at a time. Each term of a sum is a run.
  void scan_in_index_order(const Carry& carry, Index done, Index count, State& total) const {
    for (Index i = done; i < done + count; ++i) {
      const State x(start(0, 0, i, simd::Partial{1})[0]);
      total = Carry::has_runs || tile_.first + i == 0 ? x : steps_.merge(total, x);
      store(i, steps_.finish(carry.before(steps_, 0, total), tile_.first + i + 1),
            simd::Partial{1});
      if (Carry::has_runs) carry.add(steps_, 0, total);
    }
  }

  /// Scans with neighbouring lines in the lanes, and a carry for each batch of them.
  void across() {
    for (Index i = 0; tile_.first == 0 && i < tile_.carries; ++i) Carry(tile_, i).clear();
    bool opens = Carry::has_runs || tile_.first == 0;
    for (Index position = tile_.first; position < tile_.first + tile_.count; ++position) {
      go_to_row(position - tile_.first);
      const Index runs = Carry::has_runs ? position / run_across : 0;
      typename Carry::Extremes extremes;
      for_batches(tile_.lines, [&](Index i, auto some) {
        const Carry carry(tile_, i);
        State total = start(position, 0, i * lanes, some);
        if (!opens) total = steps_.merge(carry.open_run(), total);
        carry.open_run() = Carry::has_runs ? extremes.note(total) : total;
        store(i * lanes, steps_.finish(carry.before(steps_, runs, total), position + 1), some);
      });
      // A sum ends its run early if the next term could make the run alone overflow.
      opens = Carry::has_runs && ((position + 1) % run_across == 0 || extremes.found());
      for (Index i = 0; opens && i < tile_.carries; ++i) {
        Carry(tile_, i).add(steps_, runs, Carry(tile_, i).open_run());
      }
    }
  }

  /// Merges into each lane all the lanes before it, in Sklansky's order: the second half of a block
  /// takes the last state of the first half, in blocks of 2, 4, 8 and 16 lanes.
  template <int Half = 1>
  State scan_lanes(const State& state) const {
    if constexpr (Half == lanes) {
      return state;
    } else {
      using Number = SignedOfSize<std::min(state_width<Scalars>, 8)>;
      using Numbers = simd::Batch<Number, lanes>;
      auto second = (simd::lane_numbers<Number, lanes>() & Numbers(Half)) > Numbers{};
      // AVX-512 merges under a mask for free, but GCC turns a mask that it knows into a shuffle.
      if (sizeof(second) == 64 && Inexact<Scalars>) second.lanes = simd::opaque(second.lanes);
      const State merged = steps_.merge(shuffled<end_of_first_half<Half>>(state), state);
      return scan_lanes<2 * Half>(each_plane<State>([&]<class I>(I /*plane*/) {
        return simd::select(second, plane<I::value>(merged), plane<I::value>(state));
      }));
    }
  }

  /// Finishes lanes that hold `count`, `count + 1`, ... elements.
  auto finish_rising(const State& state, Index count) const {
    auto results = steps_.finish(state, count);
    if constexpr (lanes > 1 && requires(const Op& op) { op.finish(state, count); }) {
      Result each[lanes];
      for (int i = 0; i < lanes; ++i) each[i] = steps_.finish(state, count + i)[i];
      results = simd::load<Result, lanes>(each);
    }
    return results;
  }

  template <auto Source>
  static State shuffled(const State& state) {
    if constexpr (lanes == 1) {
      return state;
    } else {
      return each_plane<State>([&]<class I>(I /*plane*/) {
        return simd::shuffle<lanes, Source>(plane<I::value>(state), plane<I::value>(state));
      });
    }
  }

  /// Calls `f(i, some)` for each batch of `count` elements; `some` says which lanes it has.
  static void for_batches(Index count, const auto& f) {
    Index i = 0;
    for (; (i + 1) * lanes <= count; ++i) f(i, simd::Whole{});
    if (i * lanes < count) f(i, simd::Partial{count - i * lanes});
  }

  void go_to_row(Index number) {
    constexpr Index bytes = lanes * sizeof(Result);
    row_ = Cursor<1 + sizeof...(Ts)>(operands_, 0, number).at;
    streams_ = tile_.streamed && bytes >= 16 && reinterpret_cast<Index>(row_[0]) % bytes == 0;
  }

  /// The states of a batch of elements, from `offset` elements into the row. Their positions are
  /// `position`, `position + step`, and so on.
  State start(Index position, Index step, Index offset, auto some) const {
    const Index sign = tile_.direction;
    const auto index = Steps::indices(tile_.origin + position * sign, step * sign);
    return [&]<int... I>(Ints<I...>) {
      return steps_.start(index,
                          Steps::template load<Ts>(row_[1 + I] + offset * sizeof(Ts), some)...);
    }
    (IntsBelow<sizeof...(Ts)>());
  }

  void store(Index offset, const auto& results, auto some) const {
    std::byte* const to = row_[0] + offset * sizeof(Result);
    const bool streams = streams_ && std::same_as<decltype(some), simd::Whole>;
    streams ? Steps::store(to, results, simd::Streamed{}) : Steps::store(to, results, some);
  }

  const Steps steps_;
  const ScanTile tile_;
  const Stream* operands_;
  std::array<std::byte*, 1 + sizeof...(Ts)> row_{};
  bool streams_ = false;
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
    using Result = typename Traits::Result;
    constexpr ScanSums sums = !std::same_as<Op, op::Sum>    ? ScanSums::no
                              : std::floating_point<Result> ? ScanSums::reals
                              : std::integral<Result>       ? ScanSums::integers
                                                            : ScanSums::no;
    return {TileScan<std::conditional_t<narrow, float, Stored>, Op, Ts...>::kernel_along(),
            TileScan<Stored, Op, Ts...>::kernel_across(), &op, sums};
  } else {
    return {{scan_serially<Op, Ts...>, [](Index) { return Index{0}; }, 1, whole_axis}, {}, &op};
  }
}

}  // namespace weft::inline WEFT_TARGET::detail
