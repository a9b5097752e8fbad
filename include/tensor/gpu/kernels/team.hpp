#pragma once

#include <expr/kernels/stepper.hpp>
#include <expr/nodes/node.hpp>
#include <tensor/gpu/kernels/launch.hpp>
#include <tensor/gpu/kernels/readers.hpp>

#include <bit>

// How some threads of a block, a team, fold a list of elements. Each member folds its share, and
// their states meet in a binary tree. No atomics take part, so every run gives the same bits.

namespace weft::inline WEFT_TARGET::detail::device {

struct Team {
  /// A power of two, and this thread's place below it.
  int size, member;
  /// How many threads apart the members are.
  int spacing;

  WEFT_KERNEL static Team of_this_thread(int size, int spacing = 1) {
    return {size, Thread::number() >> (__ffs(spacing) - 1) & (size - 1), spacing};
  }

  /// The team for `count` items, of which each member should take about `each`.
  static int size_for(Index count, Index each, int most = limits.block) {
    const auto wanted = static_cast<unsigned>(std::min<Index>(ceil_div(count, each), most));
    return static_cast<int>(std::bit_ceil(wanted));
  }

  /// The same for groups that lie end to end, of which 8 make one line of the cache.
  static int size_along(Index groups) {
    return std::max(size_for(groups, 8), size_for(std::min<Index>(groups, 8), 1));
  }
};

/// One member's items: from `first`, `step` apart, up to `end`. The first `busy` members have any.
struct Share {
  Index first, step, end;
  int busy;

  /// Members take turns if they may, since neighbours then read neighbouring memory.
  template <bool InAnyOrder>
  WEFT_KERNEL static Share of(const Team& team, Index first, Index end) {
    const Index count = end > first ? end - first : 0;
    if (InAnyOrder || count <= team.size) {
      return {first + team.member, team.size, end,
              count < team.size ? static_cast<int>(count) : team.size};
    }
    const Index each = ceil_div(count, team.size), own = first + team.member * each;
    return {own, 1, own + each < end ? own + each : end, static_cast<int>(ceil_div(count, each))};
  }
};

/// What a kernel needs to report a bad weight: nothing, for most reducers.
template <class Op>
struct WeightCheck {
  WEFT_KERNEL static bool passes(const auto& /*state*/) { return true; }
};

template <class Op>
requires requires { Op::refuse; }
struct WeightCheck<Op> {
  Fault* fault = current_queue()->fault();
  Fault::Refusal refusal{Op::refuse, Op::name};

  WEFT_KERNEL bool passes(const auto& state) const {
    const double least = Op::least_weight(state)[0];
    if (least >= 0) return true;
    if (fault->claim()) {
      fault->refusal = refusal;
      fault->weight = least;
    }
    return false;
  }
};

/// A reducer for inputs of `Ts`, on one lane.
template <class Op, class... Ts>
struct Reducer {
  using Adapter = Stepper<1, Op, Ts...>;
  using State = typename Adapter::State;
  using Result = typename Adapter::Result;
  static constexpr bool commutative = Commutative<Op>;
  static_assert(check_callable<Op>());
  static_assert(is_plain_state<typename Adapter::Traits::Stored> && sizeof(State) <= 128,
                "weft: on a GPU, a reducer's state owns no memory and takes at most 128 bytes");

  Op op;
  int chain = std::min(limits.chain, run_of<Op>);
  WeightCheck<Op> weights{};

  WEFT_KERNEL Adapter adapter() const { return Adapter(Callable<Op>(op)); }
  WEFT_KERNEL State merge(const State& a, const State& b) const { return adapter().merge(a, b); }

  WEFT_KERNEL State start(Index position, const Ts&... xs) const {
    if (never<Op>) require_device_code(State{}, Adapter::in_every_lane(xs)...);
    return adapter().start(one_lane(position), Adapter::in_every_lane(xs)...);
  }

  WEFT_KERNEL Result finish(const State& state, Index count) const {
    if (!weights.passes(state)) return {};
    return Adapter::first_lane(adapter().finish(state, count));
  }

  /// Never runs. The adapter is `constexpr`, and from there nvcc would silently drop a call of a
  /// function that only the host has. From here it refuses one.
  template <class Any, class... Xs>
  WEFT_KERNEL void require_device_code([[maybe_unused]] Any state,
                                       [[maybe_unused]] Xs... xs) const {
    [[maybe_unused]] const State wide{};
    if constexpr (HasInit<Op>) op.init();
    if constexpr (HasStart<Op, Xs...>) op.start(xs...);
    if constexpr (HasStep<Op, Any, Xs...>) op.step(state, xs...);
    if constexpr (requires { op.finish(wide); }) op.finish(wide);
    if constexpr (requires { op.finish(wide, Index{}); }) op.finish(wide, Index{});
    if constexpr (requires { op.merge(wide, wide); }) {
      op.merge(wide, wide);
    } else {
      op(wide, wide);
    }
  }

  /// The state of a whole team, for its first member.
  WEFT_KERNEL State merge_team(State state, const Team& team, int busy) const {
    for (int apart = 1; apart < team.size; apart *= 2) {
      const State later = Thread::from_later(state, apart * team.spacing);
      if ((team.member & (2 * apart - 1)) == 0 && team.member + apart < busy)
        state = merge(state, later);
    }
    return state;
  }

  /// One thread's fold. As on the CPU, short runs keep the reducer's own types, and are then merged
  /// in wide ones.
  struct Fold {
    using Run = decltype(std::declval<Adapter>().own_start(
        simd::Batch<Index, 1>(), Adapter::in_every_lane(std::declval<Ts>())...));

    Run run{};
    State total{};
    bool has_total = false;

    WEFT_KERNEL void take(const Reducer& reducer, bool starts, Index position, const Ts&... xs) {
      const Adapter steps = reducer.adapter();
      if (never<Op>) reducer.require_device_code(run, Adapter::in_every_lane(xs)...);
      if (starts) {
        run = steps.own_start(one_lane(position), Adapter::in_every_lane(xs)...);
      } else {
        run = steps.step(run, one_lane(position), Adapter::in_every_lane(xs)...);
      }
    }

    WEFT_KERNEL void end_run(const Reducer& reducer) {
      const State wide = state_as<State>(run);
      total = has_total ? reducer.merge(total, wide) : wide;
      has_total = true;
    }
  };

  /// Calls `take(item, starts)` for each item of a share, and `end_run()` after every few.
  WEFT_KERNEL void in_runs(const Share& share, int lanes, const auto& take,
                           const auto& end_run) const {
    int taken = 0;
    for (Index item = share.first; item < share.end; item += share.step) {
      take(item, taken == 0);
      taken += lanes;
      if (taken + lanes > chain || item + share.step >= share.end) {
        end_run();
        taken = 0;
      }
    }
  }

  /// The state of groups of `W` elements, for the team's first member. `find(item, visit)` calls
  /// `visit(point, count, position)` for the group with that number.
  template <int W>
  WEFT_KERNEL State fold_along(const auto& inputs, Slots slots, const Team& team, Index first,
                               Index end, const auto& find) const {
    const Share share = Share::of<commutative>(team, first, end);
    Fold fold;
    const auto take = [&](Index item, bool starts) {
      find(item, [&](const auto& at, int count, Index position) {
        inputs.template pass<W>(at, count, slots, [&](const auto&... groups) {
          WEFT_UNROLL
          for (int lane = 0; lane < W; ++lane) {
            if (lane < count)
              fold.take(*this, starts && lane == 0, position + lane, groups.items[lane]...);
          }
        });
      });
    };
    in_runs(share, W, take, [&] { fold.end_run(*this); });
    return merge_team(fold.total, team, share.busy);
  }

  /// The most groups of `lanes` elements that one member may take.
  Index longest_share(int lanes) const { return Index{limits.chain} * std::max(chain / lanes, 1); }
};

/// The elements that a fold reads at once.
template <class Inputs>
inline constexpr int fold_lanes = std::min(group_size<Inputs::width>, 8);

}  // namespace weft::inline WEFT_TARGET::detail::device
