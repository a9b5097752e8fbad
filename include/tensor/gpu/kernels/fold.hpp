#pragma once

#include <tensor/gpu/kernels/team.hpp>
#include <tensor/gpu/memory.hpp>

// A reduction of any axes. The elements of each result are cut into parts, and a team folds each.
// If there are several, further launches merge their states, thousands at a time.

namespace weft::inline WEFT_TARGET::detail::device {

/// Where the teams of one launch leave their states: as results if each has only one part.
template <class Reducer, int R>
struct Outcome {
  using State = typename Reducer::State;
  using Result = typename Reducer::Result;

  Reducer reducer;
  /// The results, with an axis of extent 1 for each that is reduced, and their row-major strides.
  MemoryReader<Result, R> results;
  Shape<R> numbering;
  /// The elements in each result.
  Index count;
  Index parts = 1;
  State* states = nullptr;

  /// Takes room for the states of `size` results, which lasts as long as what is returned.
  Owner cut_into(Index each, Index size) {
    parts = each;
    if (parts == 1) return {};
    auto room = new_memory<std::byte>("reduce", Shape<3>{{size, parts, sizeof(State)}});
    states = reinterpret_cast<State*>(room.data);
    return std::move(room.owner);
  }

  WEFT_KERNEL void put(const Point<R>& at, Index part, const State& state) const {
    if (parts == 1) return results.write(at, 1, Group<Result, 1>{{reducer.finish(state, count)}});
    states[offset_of(at, numbering) * parts + part] = state;
  }
};

/// The part, and the result or group of results, that a thread's team works on. `spacing` teams
/// lie interleaved, so that neighbouring threads can take neighbouring results.
struct Teams {
  int size, spacing;
  /// The items in a part, and the blocks that it takes to fold one part of every result.
  Index span;
  Divisor blocks;

  static Teams of(int size, int spacing, Index span, Index results) {
    return {size, spacing, span, Divisor::of(ceil_div(results, limits.block / size))};
  }

  Index threads(Index parts) const {
    return parts * static_cast<Index>(blocks.value) * limits.block;
  }

  WEFT_KERNEL Team team() const { return Team::of_this_thread(size, spacing); }
  WEFT_KERNEL Index part() const { return blocks.quotient(Thread::block()); }
  WEFT_KERNEL Index result() const {
    const Index block = Thread::block() - part() * static_cast<Index>(blocks.value);
    const int own = Thread::number();
    return block * (Thread::in_block() / size) + own / (size * spacing) * spacing + own % spacing;
  }

  /// Where this part ends, in a list of `count` items.
  WEFT_KERNEL Index end(Index count) const {
    return (part() + 1) * span < count ? (part() + 1) * span : count;
  }
};

/// The first launch. If the last axis is kept, a thread goes `Across` rows with a state for each
/// element of a group; else along them, with one.
template <bool Across, class Reducer, class Inputs, int R>
struct FoldJob {
  static constexpr int lanes = std::min(fold_lanes<Inputs>, Across ? 4 : 8);

  Outcome<Reducer, R> outcome;
  Inputs inputs;
  Space<R> kept, reduced;
  /// The row-major strides of the reduced axes.
  Shape<R> positions;
  Teams teams;

  WEFT_KERNEL void run() const {
    const Reducer& reducer = outcome.reducer;
    const Team team = teams.team();
    const bool idle = teams.result() >= kept.size;
    const Point<R> result = kept.at(idle ? 0 : teams.result());
    const Index first = teams.part() * teams.span, end = idle ? 0 : teams.end(reduced.size);
    if constexpr (Across) {
      const int count = kept.count_at(result, lanes);
      const Share share = Share::of<Reducer::commutative>(team, first, end);
      typename Reducer::Fold folds[lanes];
      const auto take = [&](Index item, bool starts) {
        const Point<R> at = combined(result, reduced.at(item));
        inputs.template pass<lanes>(at, count, nullptr, [&](const auto&... groups) {
          WEFT_UNROLL
          for (int lane = 0; lane < lanes; ++lane) {
            if (lane < count) folds[lane].take(reducer, starts, item, groups.items[lane]...);
          }
        });
      };
      reducer.in_runs(share, 1, take, [&] {
        WEFT_UNROLL
        for (int lane = 0; lane < lanes; ++lane) {
          if (lane < count) folds[lane].end_run(reducer);
        }
      });
      WEFT_UNROLL
      for (int lane = 0; lane < lanes; ++lane) {
        const int busy = lane < count ? share.busy : 0;
        const auto state = reducer.merge_team(folds[lane].total, team, busy);
        if (team.member == 0 && busy > 0)
          outcome.put(moved(result, R - 1, lane), teams.part(), state);
      }
    } else {
      const auto state = reducer.template fold_along<lanes>(
          inputs, nullptr, team, first, end, [&](Index item, const auto& visit) {
            const Point<R> at = reduced.at(item);
            visit(combined(result, at), reduced.count_at(at, lanes), offset_of(at, positions));
          });
      if (team.member == 0 && !idle) outcome.put(result, teams.part(), state);
    }
  }
};

/// A later launch: it merges the `count` states that the one before left for each result.
template <class Reducer, int R>
struct MergeJob {
  Outcome<Reducer, R> outcome;
  const typename Reducer::State* states;
  Index count;
  Space<R> results;
  Teams teams;

  WEFT_KERNEL void run() const {
    const Team team = teams.team();
    const Index result = teams.result(), end = result < results.size ? teams.end(count) : 0;
    const Share share = Share::of<false>(team, teams.part() * teams.span, end);
    typename Reducer::State state{};
    for (Index i = share.first; i < share.end; i += share.step) {
      const auto& next = states[result * count + i];
      state = i == share.first ? next : outcome.reducer.merge(state, next);
    }
    state = outcome.reducer.merge_team(state, team, share.busy);
    if (team.member == 0 && share.busy > 0) outcome.put(results.at(result), teams.part(), state);
  }
};

template <bool Across, class Reducer, class Inputs, int R>
void launch_folds(Outcome<Reducer, R> outcome, const Inputs& inputs, const Shape<R>& kept,
                  const Shape<R>& reduced) {
  using Job = FoldJob<Across, Reducer, Inputs, R>;
  const auto results = Space<R>::of(kept), starts = Space<R>::of(kept, Across ? Job::lanes : 1);
  const auto items = Space<R>::of(reduced, Across ? 1 : Job::lanes);
  // Shares are as long as they can be while there is work for all the GPU's threads.
  const Index longest = outcome.reducer.longest_share(Across ? 1 : Job::lanes);
  const Index share =
      std::min(std::max<Index>(starts.size * items.size / limits.threads, 8), longest);
  const int spacing = Across ? Team::size_for(starts.size, 1, std::min(limits.block, 32)) : 1;
  const int size = std::max(Team::size_for(items.size, share, limits.block / spacing),
                            Across ? 1 : Team::size_along(std::min<Index>(items.size, 8)));
  auto teams = Teams::of(size, spacing, size * share, starts.size);
  Owner room = outcome.cut_into(ceil_div(items.size, teams.span), results.size);
  const Index shared = exchange_bytes<typename Reducer::State>();
  launch(Job{outcome, inputs, starts, items, dense_strides(reduced), teams},
         teams.threads(outcome.parts), shared);

  while (outcome.parts > 1) {
    const auto* const states = outcome.states;
    const Index count = outcome.parts;
    const int members = Team::size_for(count, std::min(limits.chain, 4));
    teams = Teams::of(members, 1, Index{members} * limits.chain, results.size);
    const Owner previous =
        std::exchange(room, outcome.cut_into(ceil_div(count, teams.span), results.size));
    launch(MergeJob<Reducer, R>{outcome, states, count, results, teams},
           teams.threads(outcome.parts), shared);
  }
}

/// Folds `axes` of `inputs`, which are broadcast to `source` and have elements, into `results`.
template <class Reducer, class Inputs, int R>
void launch_fold(const Reducer& reducer, const Inputs& inputs, const Shape<R>& source, AxisSet axes,
                 const MemoryReader<typename Reducer::Result, R>& results) {
  const bool across = R > 0 && !contains(axes, largest(R - 1, 0));
  Shape<R> kept = source, reduced = source;
  int alike = 0;
  for (int axis = 0; axis != R; ++axis) {
    (contains(axes, axis) ? kept : reduced)[axis] = 1;
    alike = contains(axes, axis) == across ? 0 : alike + 1;
  }
  const int flat = std::min({alike, inputs.flat_axes(source), results.flat_axes(kept)});
  kept = flattened(kept, flat);
  reduced = flattened(reduced, flat);
  const Outcome<Reducer, R> outcome{reducer, results, dense_strides(kept), product(reduced)};
  if constexpr (R > 0) {
    if (across) return launch_folds<true>(outcome, inputs, kept, reduced);
  }
  launch_folds<false>(outcome, inputs, kept, reduced);
}

}  // namespace weft::inline WEFT_TARGET::detail::device
