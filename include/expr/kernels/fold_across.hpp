#pragma once

#include <expr/core/tuning.hpp>
#include <expr/kernels/states.hpp>

namespace weft::inline WEFT_TARGET::detail {

/// A few rows that are folded together, and the columns that they have in common.
struct Sweep {
  Index first_row, row_step, rows;
  Index left, right;
  /// Whether it starts a run, and whether its rows come from main memory.
  bool opens, is_far;
};

/// The most rows in a sweep. Memory gives its full speed only to a few streams that go straight on.
inline constexpr int sweep_rows = 8;

/// Folds a sweep into one state for each batch of columns.
template <class Folding>
[[gnu::flatten, gnu::noinline]] void fold_sweep(const Folding& given, const Stream* inputs,
                                                Index group, const Sweep& sweep,
                                                StateOf<Folding>* state) {
  constexpr int lanes = Folding::lanes;
  const Folding folding = given;
  // The caller has just stored these fields one by one, and a wider load of them would have to wait
  // until all earlier stores had reached the cache.
  const Index first_row = sweep.first_row, rows = sweep.rows, right = sweep.right;
  const bool opens = sweep.opens, is_far = sweep.is_far;
  const Cursor<Folding::inputs> in(inputs, group, first_row);
  const auto down = row_strides<Folding::inputs>(inputs, sweep.row_step);
  const auto first = [&](const auto& elements) {
    const auto index = folding.index(first_row);
    return opens ? folding.start(elements, 0, index) : folding.step(*state, elements, 0, index);
  };
  const auto row_by_row = [&](auto reach) {
    auto below = in;
    auto own = first(folding.read(below, reach));
#pragma GCC unroll 1
    for (int i = 1; i < rows; ++i) {
      below.advance(down);
      own = folding.step(own, folding.read(below, reach), 0, folding.index(first_row + i));
    }
    *state++ = own;
  };
  Index column = sweep.left;
  // Only a cheap formula gets loops for whole batches. A costly one hides the cost of masks, and
  // would take long to compile three times.
  if constexpr (lanes > 1 && Folding::cost <= tuning::unrolled_cost &&
                plane_count<StateOf<Folding>> <= 4) {
    for (; rows == sweep_rows && column <= right - lanes; column += lanes) {
      if (gains_from_prefetch<Folding> && is_far) [[unlikely]] {
        const std::byte* next = in.at[0] + column * in.column[0] + tuning::sweep_prefetch;
        for (int i = 0; i < sweep_rows; ++i, next += down[0]) __builtin_prefetch(next);
      }
      const auto elements = folding.read(in, Down<sweep_rows, Folding::inputs>{column, down});
      if constexpr (StartsFour<Folding>) {
        static_assert(sweep_rows == 8);
        const auto own =
            folding.merge(folding.start_four(elements, 0), folding.start_four(elements, 4));
        *state = opens ? own : folding.merge(*state, own);
        ++state;
      } else {
        auto own = first(elements);
#pragma GCC unroll 8
        for (int i = 1; i < sweep_rows; ++i) {
          own = folding.step(own, elements, i, folding.index(first_row + i));
        }
        *state++ = own;
      }
    }
    for (; column <= right - lanes; column += lanes) row_by_row(Along<1>{column});
  }
  for (; column < right; column += lanes) {
    row_by_row(Part{column, {std::min<Index>(lanes, right - column)}});
  }
}

/// Widens the states of a run, and merges them with those of the runs before it, if any.
/// `positions` is the operand that a positional reducer reads.
template <class States, class State>
[[gnu::flatten, gnu::noinline]] void close_run(const States& given, const State* state,
                                               const Stream* outputs, const Stream* positions,
                                               Index group, const Sweep& sweep, bool merges) {
  constexpr int lanes = States::lanes;
  constexpr int wide = States::wide_lanes;
  const States states = given;
  const Cursor<plane_count<State>> out(outputs, group, 0);
  const Index right = sweep.right;
  Stream origin{};
  if constexpr (States::positional)
    origin = {positions->data + group * positions->group, 0, positions->row, positions->column};
  const auto close = [&]<int Lane>(Ints<Lane> /*first*/, Index column, auto some) {
    auto total = States::template placed<Lane>(*state, origin, column);
    if (merges)
      total = states.reducing().merge(load_state<decltype(total)>(out, column + Lane, some), total);
    store_state(out, column + Lane, total, some);
  };
  Index column = sweep.left;
  if constexpr (plane_count<State> <= 2) {
    for (; column <= right - lanes; column += lanes, ++state) {
      unrolled<lanes / wide>(
          [&]<class I>(I /*part*/) { close(Ints<I::value * wide>(), column, simd::Whole{}); });
    }
  }
  for (; column < right; column += lanes, ++state) {
    unrolled<lanes / wide>([&]<class I>(I /*part*/) {
      const Index left = right - column - I::value * wide;
      if (left > 0)
        close(Ints<I::value * wide>(), column, simd::Partial{std::min<Index>(left, wide)});
    });
  }
}

/// Stores states that are results already.
template <class State>
[[gnu::noinline]] void store_results(const State* state, std::byte* to, Index count) {
  for (; count >= State::size; count -= State::size, to += State::size * sizeof(ElementOf<State>)) {
    simd::store(to, *state++);
  }
  if (count > 0) simd::store(to, *state, simd::Partial{count});
}

/// The most rows that are folded in the narrow types of a run, such as floats, before their states
/// are widened and merged with the others.
template <class Folding>
inline constexpr Index rows_in_run = round_up(Folding::run / 2, sweep_rows);

/// Folds the rows of each group into one row of states, with one state in each lane. If `Final`,
/// the rows are a single run, and its states are the results.
template <class Folding, bool Final = false>
void fold_across(const void* context, const Stream* operands, const Loops& loops) {
  using State = StateOf<Folding>;
  constexpr int most_batches = largest(
      1, (Final ? tuning::final_states_bytes : tuning::waiting_states_bytes) / sizeof(State));
  constexpr Index sweeps_in_run = rows_in_run<Folding> / sweep_rows;
  const auto& folding = *static_cast<const Folding*>(context);
  const Stream* const inputs = operands + plane_count<State>;
  const Index sweeps = ceil_div(loops.rows, sweep_rows);
  // If order is free, 80 rows are swept as 0, 10, ..., 70, then 1, 11, ..., 71, and so on. Each of
  // the 8 streams then goes straight on through memory, which the processor prefetches.
  const Index spread = Folding::commutative && !Folding::positional ? loops.rows / sweep_rows : 0;
  Unset<State, most_batches> states;
  for (Index group = 0; group < loops.groups; ++group) {
    for (Index left = 0; left < loops.columns; left += most_batches * Folding::lanes) {
      const Index right = std::min(loops.columns, left + most_batches * Folding::lanes);
      for (Index i = 0; i < sweeps; ++i) {
        const Sweep sweep{i < spread ? i : i * sweep_rows,
                          i < spread ? spread : 1,
                          std::min<Index>(sweep_rows, loops.rows - i * sweep_rows),
                          left,
                          right,
                          i % sweeps_in_run == 0,
                          loops.prefetched != nullptr};
        fold_sweep(folding, inputs, group, sweep, states.items);
        if ((i + 1) % sweeps_in_run != 0 && i + 1 < sweeps) continue;
        if constexpr (Final) {
          const Stream& out = operands[0];
          store_results(states.items, out.data + group * out.group + left * out.column,
                        right - left);
        } else {
          close_run(folding.states(), states.items, operands, inputs + Folding::inputs - 1, group,
                    sweep, i >= sweeps_in_run);
        }
      }
    }
  }
}

}  // namespace weft::inline WEFT_TARGET::detail
