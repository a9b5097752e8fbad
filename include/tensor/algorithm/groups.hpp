#pragma once

#include <tensor/algorithm/accumulator.hpp>
#include <tensor/algorithm/elements.hpp>

namespace weft::inline WEFT_TARGET {

template <Element T>
struct IfEmpty {
  T value;
};

/// An option of grouped and segment reductions: the result where there are no elements.
template <Element T>
constexpr IfEmpty<T> if_empty(T value) {
  return {value};
}

namespace detail {

/// What the lanes of a grouped fold hold.
enum class InLanes {
  one_element,  ///< Copies of one element of a vector.
  columns,      ///< Neighbouring elements of a row.
  rows,         ///< Neighbouring elements of a segment of a vector, if their order is free.
};

/// Folds rows of inputs of `Ts` into numbered results.
template <InLanes Held, class Op, class... Ts>
class GroupedFold {
  static constexpr bool wide = Held == InLanes::columns;
  using Steps = Stepper<(Held == InLanes::one_element ? 16 : simd::register_bytes), Op, Ts...>;
  using Accumulators = std::vector<Accumulator<Steps>>;

 public:
  using Result = typename Steps::Result;
  static_assert(Element<Result>, "weft: a reducer's finish must return a number");

  GroupedFold(const char* operation, const Op& op, std::span<const Index> shape,
              const FlatReader<Ts>&... inputs)
      : operation_(operation),
        steps_{Callable<Op>(op)},
        rows_(shape[0]),
        columns_(product(shape.subspan(1))),
        inputs_(inputs...) {
    if constexpr (HasEmptyResult<Op>) take(if_empty(steps_.empty_result()));
  }

  template <class T>
  void take(IfEmpty<T> option) {
    if constexpr (check_assignable<Result, T>()) empty_ = scalar_as<Result>(option.value);
    has_empty_ = true;
  }
  void take(std::integral auto /*count*/) {}

  void by_labels(const FlatReader<Index>& labels, Index groups, Result* results) const {
    const Parts parts(rows_, groups, columns_);
    std::vector<Accumulators> states(parts.count());
    for (Accumulators& own : states) own.resize(groups * batches());
    parts.for_each([&](Index part, Index first, Index count, Scratch& scratch) {
      add_labelled(states[part].data(), labels.read(first, count, scratch),
                   read(first, count, scratch), count);
    });
    for (Index i = 0; i < groups * batches(); ++i) {
      const auto of_part = [&](Index part) { return states[part][i].take(steps_); };
      finish(merge_parts(steps_, parts.count(), of_part), i / batches(), i % batches(), results);
    }
  }

  /// A thread takes the segments that start in its share of the rows.
  void by_offsets(std::span<const Index> offsets, Result* results) const {
    const double work = 8 * static_cast<double>(rows_) * static_cast<double>(columns_);
    const Index threads = threads_for(work);
    const Index segments = std::ssize(offsets) - 1;
    const auto first_segment = [&](Index thread) -> Index {
      if (thread == threads) return segments;
      return std::lower_bound(offsets.begin(), offsets.end(), rows_ / threads * thread) -
             offsets.begin();
    };
    Scratch scratch;
    parallel_for(threads, work, scratch, [&](Index thread, Scratch& own) {
      fold_segments(offsets.data(), first_segment(thread), first_segment(thread + 1), results, own);
    });
  }

 private:
  /// Some rows of each input, from row `first` on.
  struct Chunk {
    Index first;
    std::tuple<const Ts*...> inputs;
  };

  /// The most neighbours that are folded into one state.
  static constexpr Index run_length = tuning::one_lane_run * Steps::lanes;

  Index batches() const { return wide ? ceil_div(columns_, Steps::lanes) : 1; }
  Index columns_in(Index batch) const {
    return std::min<Index>(Steps::lanes, columns_ - batch * Steps::lanes);
  }

  Chunk read(Index first, Index count, Scratch& scratch) const {
    const auto each = [&](const auto&... inputs) {
      return std::tuple(inputs.read(first * columns_, count * columns_, scratch)...);
    };
    return {first, std::apply(each, inputs_)};
  }

  template <class T>
  auto load(const T* rows, Index row, [[maybe_unused]] Index batch) const {
    if constexpr (wide) {
      return Steps::template load<T>(rows + row * columns_ + batch * Steps::lanes,
                                     simd::Partial{columns_in(batch)});
    } else {
      return Steps::in_every_lane(rows[row]);
    }
  }

  /// Calls `f` with the index and the inputs of one batch of one row.
  auto with_row(const Chunk& chunk, Index row, Index batch, const auto& f) const {
    const auto each = [&](const auto*... rows) {
      return f(Steps::indices(chunk.first + row), load(rows, row, batch)...);
    };
    return std::apply(each, chunk.inputs);
  }

  /// Adds `count` rows of a chunk, from its row `first` on, to the accumulators of one result.
  void add(Accumulator<Steps>* to, const Chunk& chunk, Index first, Index count) const {
    if constexpr (Held == InLanes::rows) {
      for (Index i = 0; i < count; i += run_length) {
        const Index length = std::min(run_length, count - i);
        to->add_state(steps_, fold_neighbours(chunk, first + i, length, length));
      }
    } else {
      for (Index batch = 0; batch < batches(); ++batch) {
        to[batch].add(steps_, count,
                      [&](Index i, const auto& f) { return with_row(chunk, first + i, batch, f); });
      }
    }
  }

  /// The state of `count` neighbours, at least one, in the first lane. With `Padded` it reads whole
  /// batches up to `reach`, and leaves out what lies beyond `count`. No branch then depends on the
  /// count, which the processor would mispredict in most segments.
  template <bool Padded = false>
  auto fold_neighbours(const Chunk& chunk, Index first, Index count, Index reach) const {
    const auto with_batch = [&](Index i, const auto& f) {
      std::conditional_t<Padded, simd::Whole, simd::Partial> some{};
      if constexpr (!Padded) some.count = std::min<Index>(count - i, Steps::lanes);
      const auto each = [&](const auto*... rows) {
        return f(Steps::indices(chunk.first + first + i, 1),
                 Steps::template load<Ts>(rows + first + i, some)...);
      };
      return std::apply(each, chunk.inputs);
    };
    // Only a lane of one byte could not hold the difference.
    const auto lanes_from = [&](Index i) {
      return Steps::lanes < simd::register_bytes ? count - i
                                                 : std::clamp<Index>(count - i, 0, Steps::lanes);
    };
    auto state = with_batch(0, [&](auto... xs) { return steps_.start(xs...); });
    for (Index i = Steps::lanes; i < reach; opaque_add(i, Steps::lanes)) {
      const auto next = with_batch(i, [&](auto... xs) { return steps_.step(state, xs...); });
      state = first_lanes_of(next, lanes_from(i), state);
    }
    // Lane 0 takes in lane 1, then lanes 2 and 3, then 4 to 7, as far as those hold elements.
    unrolled<std::countr_zero(unsigned{Steps::lanes})>([&]<class I>(I /*round*/) {
      constexpr int distance = 1 << I::value;
      state = first_lanes_of(steps_.merge(state, partner_lanes<distance>(state)),
                             lanes_from(0) - distance, state);
    });
    return state;
  }

  [[gnu::flatten]] void add_labelled(Accumulator<Steps>* groups, const Index* labels, Chunk chunk,
                                     Index count) const {
    for (Index row = 0; row < count; ++row) {
      for (Index batch = 0; batch < batches(); ++batch) {
        with_row(chunk, row, batch, [&](auto... xs) {
          groups[labels[row] * batches() + batch].add_one(steps_, xs...);
        });
      }
    }
  }

  /// How far to read for each of `count` segments: to the end of the longest, unless most would
  /// then be padding.
  static Index common_reach(const Index* offsets, Index count) {
    Index longest = 0;
    for (Index i = 0; i < count; ++i) longest = std::max(longest, offsets[i + 1] - offsets[i]);
    const Index twice_mean = 2 * (offsets[count] - offsets[0]) / std::max<Index>(count, 1);
    const Index reach = std::min(longest, twice_mean);
    return reach <= tuning::padded_batches * Steps::lanes ? reach : 0;
  }

  /// Finishes the segments from number `segment` on that need no accumulator, and lie well before
  /// the chunk's `stop`. Returns the number of the next.
  [[gnu::noinline, gnu::flatten]] Index fold_short(Chunk chunk, const Index* offsets, Index segment,
                                                   Index stop, Index reach, Result* results) const {
    for (;; ++segment) {
      const Index row = offsets[segment], count = offsets[segment + 1] - row;
      const Index read = std::max(count, reach);
      if (count == 0 || count > run_length || row + read + Steps::lanes > stop) return segment;
      const auto state = fold_neighbours<true>(chunk, row - chunk.first, count, read);
      results[segment] = Steps::first_lane(steps_.finish(state, count));
    }
  }

  /// A chunk holds whole segments, or a whole number of runs of one that is longer. So the runs of
  /// a segment do not depend on where a thread starts.
  [[gnu::flatten]] void fold_segments(const Index* offsets, Index segment, Index end,
                                      Result* results, Scratch& scratch) const {
    Accumulators states(batches());
    for (Index row = offsets[segment]; segment < end;) {
      const Scratch::Scope scope(scratch);
      const Index limit = row + ceil_div(tuning::buffered_box, columns_);
      const Index last =
          std::upper_bound(offsets + segment, offsets + end + 1, limit) - offsets - 1;
      const Index stop = last > segment ? offsets[last] : limit;
      const Chunk chunk = stop > row ? read(row, stop - row, scratch) : Chunk{row, {}};
      [[maybe_unused]] const Index reach =
          Held == InLanes::rows ? common_reach(offsets + segment, last - segment) : 0;
      for (; segment < last; row = offsets[++segment]) {
        if constexpr (Held == InLanes::rows) {
          // The last segment of a chunk ends at its `stop`, so one is always left.
          if (row == offsets[segment]) {
            segment = fold_short(chunk, offsets, segment, stop, reach, results);
            row = offsets[segment];
          }
        }
        const Index next = offsets[segment + 1];
        add(states.data(), chunk, row - chunk.first, next - row);
        for (Index batch = 0; batch < batches(); ++batch) {
          finish({states[batch].take(steps_).state, next - offsets[segment]}, segment, batch,
                 results);
        }
      }
      if (stop > row) add(states.data(), chunk, row - chunk.first, stop - row);
      row = stop;
    }
  }

  void finish(const CountedState<Steps>& all, Index number, Index batch, Result* results) const {
    Result* to = results + number * columns_ + batch * Steps::lanes;
    if (all.count == 0) {
      if (!has_empty_) {
        fail<ShapeError>(operation_, ": number ", number, " has no elements, and so no ",
                         name_of<Op>(), "; add if_empty(value)");
      }
      std::fill_n(to, columns_in(batch), empty_);
    } else if constexpr (wide) {
      Steps::store(to, steps_.finish(all.state, all.count), simd::Partial{columns_in(batch)});
    } else {
      *to = Steps::first_lane(steps_.finish(all.state, all.count));
    }
  }

  const char* operation_;
  Steps steps_;
  Index rows_, columns_;
  std::tuple<const FlatReader<Ts>&...> inputs_;
  Result empty_{};
  bool has_empty_ = false;
};

/// Makes a tensor of `count(shape)` rows of results, and has `fold(grouped, results)` write them.
template <bool Segments, class Inputs, class Op>
auto reduce_rows(const char* operation, const Inputs& inputs, const Op& op, const auto& count,
                 const auto& fold, auto... options) {
  return with_nodes(inputs, [&]<class... Nodes>(const Nodes&... nodes) {
    constexpr int rank = largest(Nodes::rank...);
    static_assert(rank > 0, "weft: an expression of rank 0 has no rows to group");
    constexpr bool along =
        Segments && Commutative<Op> && ReducerTraits<Op, ValueOf<Nodes>...>::vectorised;
    constexpr InLanes held = rank > 1 ? InLanes::columns
                             : along  ? InLanes::rows
                                      : InLanes::one_element;
    using Grouped = GroupedFold<held, Op, ValueOf<Nodes>...>;
    const auto shape = common_shape(operation, nodes...);
    auto extents = shape;
    extents[0] = count(shape);
    auto results = empty<typename Grouped::Result>(extents);
    const auto run = [&](const FlatReader<ValueOf<Nodes>>&... readers) {
      Grouped grouped(operation, op, shape, readers...);
      (grouped.take(options), ...);
      fold(grouped, results.data());
    };
    if (results.size() == 0) return results;
    // A single input needs no broadcast, which would take a gather out of its formula's loop.
    if constexpr (sizeof...(Nodes) == 1) {
      run(reading(nodes)...);
    } else {
      run(reading(nodes, shape)...);
    }
    return results;
  });
}

/// The number of groups: `given`, or with `!has_given` as many as the labels need.
inline Index group_count(const char* operation, const FlatReader<Index>& labels,
                         std::span<const Index> shape, bool has_given, Index given) {
  if (labels.size() != shape[0]) {
    fail<ShapeError>(operation, ": ", labels.size(), " labels cannot group the rows of shape ",
                     shape);
  }
  if (given < 0) fail<ShapeError>(operation, ": there cannot be ", given, " groups");
  const Index needed = label_count(operation, labels);
  if (has_given && needed > given) {
    fail<IndexError>(operation, ": label ", needed - 1, " is out of range for ", given, " groups");
  }
  return has_given ? given : needed;
}

inline Index segment_count(const char* operation, std::span<const Index> offsets, Index rows) {
  if (offsets.empty() || offsets.front() != 0 || offsets.back() != rows) {
    fail<IndexError>(operation, ": offsets must start at 0 and end at the number of rows, ", rows);
  }
  const auto fall = std::is_sorted_until(offsets.begin(), offsets.end());
  if (fall != offsets.end()) fail<IndexError>(operation, ": offset ", *fall, " follows ", fall[-1]);
  return std::ssize(offsets) - 1;
}

}  // namespace detail

/// Row `g` of the result folds, in order, the rows of `inputs` (an expression or a `zip`) whose
/// label is `g`. Options: the number of groups, else as many as the labels need, and `if_empty`.
template <ReducerInput Inputs, Expression Labels, class Op, class... Options>
auto reduce_groups(const Inputs& inputs, const Labels& labels, const Op& op, Options... options) {
  static_assert(Labels::rank == 1, "weft: reduce_groups takes labels of rank 1, one for each row");
  const auto reader = detail::reading_labels(labels);
  Index groups = (Index{0} + ... + detail::axis_in(options));
  const auto count = [&](std::span<const Index> shape) {
    return groups = detail::group_count("reduce_groups", reader, shape,
                                        (... || std::integral<Options>), groups);
  };
  const auto fold = [&](const auto& grouped, auto* results) {
    grouped.by_labels(reader, groups, results);
  };
  return detail::reduce_rows<false>("reduce_groups", inputs, op, count, fold, options...);
}

/// Row `i` of the result folds rows `offsets(i)` up to `offsets(i + 1)` of `inputs`. The offsets
/// are like those of `partial_sum` and `run_length_encode`: from 0 to the number of rows.
template <ReducerInput Inputs, Expression Offsets, class Op, class... Empty>
auto reduce_segments(const Inputs& inputs, const Offsets& offsets, const Op& op,
                     IfEmpty<Empty>... options) {
  static_assert(Offsets::rank == 1 && detail::Integer<detail::ValueOf<Offsets>>,
                "weft: segment offsets must be integers of rank 1");
  const auto memory = detail::in_dense_memory<Index>(offsets);
  const std::span<const Index> list(memory.data, memory.shape[0]);
  const auto count = [&](std::span<const Index> shape) {
    return detail::segment_count("reduce_segments", list, shape[0]);
  };
  const auto fold = [&](const auto& grouped, auto* results) { grouped.by_offsets(list, results); };
  return detail::reduce_rows<true>("reduce_segments", inputs, op, count, fold, options...);
}

/// `reduce_segments` with `op::sum`, and likewise the next three.
template <Expression E, Expression Offsets, class... Empty>
auto segment_sum(const E& e, const Offsets& offsets, IfEmpty<Empty>... options) {
  return reduce_segments(e, offsets, op::sum, options...);
}

template <Expression E, Expression Offsets, class... Empty>
auto segment_mean(const E& e, const Offsets& offsets, IfEmpty<Empty>... options) {
  return reduce_segments(e, offsets, op::mean, options...);
}

template <Expression E, Expression Offsets, class... Empty>
auto segment_min(const E& e, const Offsets& offsets, IfEmpty<Empty>... options) {
  return reduce_segments(e, offsets, op::min, options...);
}

template <Expression E, Expression Offsets, class... Empty>
auto segment_max(const E& e, const Offsets& offsets, IfEmpty<Empty>... options) {
  return reduce_segments(e, offsets, op::max, options...);
}

}  // namespace weft::inline WEFT_TARGET
