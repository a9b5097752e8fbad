#pragma once

#include <expr/direct/inline_lines.hpp>
#include <expr/kernels/fold_along.hpp>
#include <expr/kernels/folding.hpp>

namespace weft::inline WEFT_TARGET::detail {

/// Takes the elements of some lines one at a time, at any strides, into states of `Stored`.
template <class Stored, class Op, class Sources, int Inputs>
class ElementFold {
 public:
  static constexpr int lanes = 16 / largest(Sources::width, width_of<Op>, state_width<Stored>);
  using State = typename ReducerLanes<Op, Stored, lanes, true>::State;

  WEFT_INLINE ElementFold(const Callable<Op>& op, const Sources& sources,
                          const InlineLines<Inputs>& lines)
      : steps_{op}, sources_(sources), lines_(lines.copy()) {}

  /// Takes over the state of the first `done` elements, which is in the first lane.
  template <class Wide>
  WEFT_INLINE State resume(const Wide& state, Index done) {
    lines_.advance(index_ = done);
    return state_as<State>(each_plane<Wide>([&]<class I>(I /*plane*/) WEFT_INLINE_LAMBDA {
      return simd::part<lanes, 0>(plane<I::value>(state));
    }));
  }

  /// The state of all but a few of `count` elements. Short runs keep the chain of roundings short.
  WEFT_INLINE State most(Index count) {
    State total{};
    do {
      const bool is_first = index_ == 0;
      const State state = run(lesser(count - index_, tuning::one_lane_run));
      total = usually(is_first) ? state : steps_.merge(total, state);
    } while (!usually(count - index_ < 2));
    return total;
  }

  /// Adds the elements that are left of `count`.
  WEFT_INLINE State rest(State total, Index count) {
#pragma GCC unroll 1
    for (Index i = index_; i < count; ++i) total = step(total);
    return total;
  }

  WEFT_INLINE State start() {
    return next([&](const auto&... xs) WEFT_INLINE_LAMBDA {
      return steps_.start(steps_.indices(index_), xs.items[0]...);
    });
  }

 private:
  /// If order is free, two states take turns, so that a step need not wait for the one before. They
  /// leave an odd last element.
  WEFT_INLINE State run(Index length) {
    State state = start();
    if constexpr (Commutative<Op>) {
      State other = start();
#pragma GCC unroll 1
      for (Index left = length - 2; left > 1; left -= 2) {
        state = step(state);
        other = step(other);
      }
      return steps_.merge(state, other);
    } else {
      return rest(state, index_ + length - 1);
    }
  }

  WEFT_INLINE State step(const State& state) {
    return next([&](const auto&... xs) WEFT_INLINE_LAMBDA {
      return steps_.step(state, steps_.indices(index_), xs.items[0]...);
    });
  }

  WEFT_INLINE State next(const auto& use) {
    const State state = sources_.template pass<lanes, 0>(use, lines_, OneElement(), Ints<0>());
    lines_.advance(1);
    ++index_;
    keep_scalar();
    return state;
  }

  ReducerLanes<Op, Stored, lanes, true> steps_;
  Sources sources_;
  InlineLines<Inputs> lines_;
  Index index_ = 0;
};

/// Whether a state is one plain batch that is quick to widen, unlike a sum of floats, and the
/// formula is short enough to compile four times.
template <class Bound>
concept FoldsByFours = !Bound::positional && (plane_count<StateOf<Bound>> == 1) &&
                       (Bound::wide_lanes == Bound::lanes) && (Bound::run >= 4) &&
                       (Bound::cost <= tuning::unrolled_cost);

/// The wide state of whole batches. Four meet in a tree before they join it, so one state hides the
/// latency, and a short line has nothing to set up.
template <FoldsByFours Bound>
WEFT_INLINE auto fold_by_fours(const Bound& folding, const auto& in, Index count) {
  constexpr Index lanes = Bound::lanes;
  const auto one = [&](Index column) WEFT_INLINE_LAMBDA {
    return folding.all_widened(folding.start(folding.read(in, Along<1>{column}), 0, nullptr));
  };
  auto total = one(0);
  const Index ones = (count - lanes) & (3 * lanes);
  Index column = lanes;
#pragma GCC unroll 1
  for (; column <= ones; column += lanes) total = folding.merge(total, one(column));
#pragma GCC unroll 1
  for (column = ones + lanes; column < count; column += 4 * lanes) {
    const auto four = folding.read(in, Along<4>{column});
    const auto two = [&](int i) WEFT_INLINE_LAMBDA {
      return folding.step(folding.start(four, i, nullptr), four, i + 1, nullptr);
    };
    total = folding.merge(total, folding.all_widened(folding.merge(two(0), two(2))));
  }
  return total;
}

/// Whether `fold_line` takes these inputs, and the kernels would not do better.
template <class Bound>
WEFT_INLINE bool suits_fold_line(const InlineLines<Bound::inputs>& in, Index count) {
  // By fours, half as many batches make a chain of 64 merges, which is still accurate.
  constexpr Index accurate = merged_runs<Bound> * Bound::run / (FoldsByFours<Bound> ? 2 : 1);
  constexpr Index batches = std::min(tuning::inline_fold, accurate);
  const Index most = Bound::commutative && in.are_contiguous ? batches * Bound::lanes
                     : in.are_far                            ? tuning::one_lane_fold
                                                             : lesser(tuning::one_lane_fold,
                                                                      tuning::one_lane_work / (Bound::cost + Bound::inputs));
  return in.exist && static_cast<std::uint64_t>(count - 1) < static_cast<std::uint64_t>(most);
}

/// The state of `count` elements of some lines, in its first lane. A line that is one of many to
/// be merged must not go `ByFours`, whose longer chain leaves no room for more roundings.
template <class Traits, class Op, bool ByFours = false, class Bound>
WEFT_INLINE auto line_state(const Bound& folding, const InlineLines<Bound::inputs>& in,
                            Index count) {
  ElementFold<typename Traits::Stored, Op, decltype(folding.sources), Bound::inputs> elements(
      folding.op, folding.sources, in);
  typename decltype(elements)::State total{};
  if (Bound::commutative && in.are_contiguous && count >= Bound::lanes) {
    // The last few go singly: in a recurrence they have just been stored, and a batch would wait.
    if constexpr (Bound::commutative) {
      const Index whole = count & -Index{Bound::lanes};
      if constexpr (ByFours) {
        total = elements.resume(merged_lanes(folding, fold_by_fours(folding, in, whole)), whole);
      } else if constexpr (Bound::positional) {
        auto state = merged_lanes(folding, fold_row<false>(folding, in, whole, false));
        total = elements.resume(folding.template widened<0>(state), whole);
      } else {
        total = elements.resume(merged_lanes(folding, fold_row<false>(folding, in, whole, false)),
                                whole);
      }
    }
  } else if (count < tuning::one_chain_fold) {
    total = elements.start();
  } else {
    total = elements.most(count);
  }
  return elements.rest(total, count);
}

template <class Traits, class State>
WEFT_INLINE auto line_result(const auto& folding, const State& state, Index count) {
  return as_batch<typename Traits::Result, PlaneOf<0, State>::size>(
      folding.reducing().finish(state, count))[0];
}

/// The result for such elements, from a loop that is compiled into the statement.
template <class Traits, class Op, class Bound>
WEFT_INLINE auto fold_line(const Bound& folding, const InlineLines<Bound::inputs>& in,
                           Index count) {
  auto state = line_state<Traits, Op, FoldsByFours<Bound>>(folding, in, count);
  return line_result<Traits>(folding, state, count);
}

}  // namespace weft::inline WEFT_TARGET::detail
