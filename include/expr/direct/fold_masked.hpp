#pragma once

#include <expr/direct/fold_line.hpp>
#include <expr/direct/map_line.hpp>

namespace weft::inline WEFT_TARGET::detail {

/// Folds a few contiguous batches at a time, in the wide types of the reducer's stored state. Each
/// batch is masked, so that a loop holds its formula only once.
template <class Traits, class Op, class Sources>
class MaskedFold {
  using Stored = typename Traits::Stored;
  using Result = typename Traits::Result;
  static constexpr int lanes = largest(
      1, simd::register_bytes / largest(8, Sources::width, width_of<Op>, state_width<Stored>));
  using Steps = ReducerLanes<Op, Stored, lanes, true>;
  using State = typename Steps::State;

 public:
  WEFT_INLINE MaskedFold(const Op& op, const Sources& sources)
      : steps_{Callable<Op>(op)}, sources_(sources) {}

  WEFT_INLINE static bool suits_line(const auto& in, Index count) {
    return in.exist && in.are_contiguous && !in.any_reverses() &&
           static_cast<std::uint64_t>(count - 1) < tuning::masked_fold_batches * lanes;
  }

  /// The result for `count` elements of some lines.
  WEFT_INLINE Result of_line(const auto& in, Index count) const {
    State state{};
    for (Index column = 0; column < count; opaque_add(column, lanes))
      state = along(state, in, Part{column, {lesser(lanes, count - column)}});
    const State total = merged_lanes(steps_, state, lesser(lanes, count));
    return line_result<Traits>(steps_, total, count);
  }

  /// Writes the first operand with the folds along one axis of a small matrix, if its rows are
  /// contiguous; false otherwise. All is read before any result is written, so they may overlap.
  /// Only with `Repeats` can a row be constant.
  template <bool Repeats, int... I>
  WEFT_INLINE bool write_matrix(const Shape<2>& shape, int axis, const LoopOperand<2>* operands,
                                Ints<I...> inputs) const {
    const Index count = shape[axis], folds = shape[1 - axis];
    if (folds > tuning::few_short_folds || count > tuning::short_row || count == 0) return false;
    LoopOperand<1> lines[1 + sizeof...(I)];
    ((lines[1 + I].set_line_of(operands[1 + I], operands[1 + I].shape[1], operands[1 + I].step(1)),
      lines[1 + I].may_repeat &= Repeats),
     ...);
    if (!suits_line(InlineLines<Sources::inputs>(lines, shape[1], inputs), count)) return false;
    const Stream streams[] = {
        {operands[1 + I].data, 0, operands[1 + I].step(0), operands[1 + I].step(1)}...};
    const auto write = axis == 0 ? write_folds<0, Repeats> : write_folds<1, Repeats>;
    write(MaskedFold(*this), streams, count, folds, operands[0].data, operands[0].stride[1 - axis]);
    return true;
  }

 private:
  /// Writes `folds` results of `count` elements each, `stride` bytes apart.
  template <int Axis, bool Repeats>
  [[gnu::noinline, gnu::flatten]] static void write_folds(const MaskedFold& given,
                                                          const Stream* streams, Index count,
                                                          Index folds, std::byte* out,
                                                          Index stride) {
    const MaskedFold own = given;
    const auto down = row_strides<Sources::inputs>(streams);
    alignas(cache_line) std::byte results[tuning::few_short_folds * sizeof(Result)];
    InlineLines<Sources::inputs> row(streams, 0, 0, Repeats);
    for (Index first = 0; first < folds; opaque_add(first, lanes)) {
      const Index side = lesser(lanes, folds - first);
      State state{};
      if constexpr (Axis == 0) {
        InlineLines in = row.copy();
        for (Index i = 0; i < count; opaque_add(i, 1), in.advance(down))
          state = own.after(state, i == 0, in, Part{first, {side}}, own.steps_.indices(i));
      } else {
        // A column of batches at a time, which works out each mask once.
        Unset<State, lanes + 1> rows;
        for (Index column = 0; column < count; opaque_add(column, lanes)) {
          const Part part{column, {lesser(lanes, count - column)}};
          InlineLines in = row.copy();
          State* each = rows.items;
          for (; each < rows.items + side; ++each, in.advance(down), keep_scalar())
            *each = own.along(*each, in, part);
        }
        rows[side] = state;
        for_each_axis<Sources::inputs>([&](int i)
                                           WEFT_INLINE_LAMBDA { row.at[i] += lanes * down[i]; });
        state = own.side_by_side(rows.items, side, count);
      }
      simd::store(results + first * sizeof(Result),
                  as_batch<Result, lanes>(own.steps_.reducing().finish(state, count)));
    }
    copy_line<Result>(out, stride, results, folds);
  }

  /// A state after one more batch. It starts with that batch if that `is_first`.
  WEFT_INLINE State after(const State& state, bool is_first, const auto& in, const Part& part,
                          auto index) const {
    const auto take = [&](const auto&... xs) WEFT_INLINE_LAMBDA {
      return is_first ? steps_.start(index, xs.items[0]...)
                      : steps_.step(state, index, xs.items[0]...);
    };
    return sources_.template pass<lanes, 0>(take, in, part, Ints<0>());
  }

  /// The same for the next batch of a line. Lanes beyond its end stay as they were.
  WEFT_INLINE State along(const State& state, const auto& in, const Part& part) const {
    const State next = after(state, part.column == 0, in, part, steps_.indices(part.column, 1));
    return part.column == 0 ? next : first_lanes_of(next, part.lanes.count, state);
  }

  /// The merge of the first `used` lanes of each of `count` states, one in each lane. Each level
  /// merges neighbours, and so packs two states into one: 8 states of one row become 4 of two rows.
  WEFT_INLINE State side_by_side(const State* rows, Index count, Index used) const {
    using Numbers = simd::Batch<Index, lanes>;
    State states[lanes]{};
#pragma GCC unroll 4
    for (int left = lanes / 2; left > 0; left /= 2, used = (used + 1) >> 1, rows = states) {
      const auto has_neighbour =
          (simd::lane_numbers<Index, lanes>() & Numbers(Index{left - 1})) < Numbers(used >> 1);
#pragma GCC unroll 4
      for (int i = 0; i < left; ++i) {
        if (i > 0 && i * (lanes / left) >= count) break;
        const State &a = rows[2 * i], &b = rows[2 * i + 1];
        const State even = alternate_lanes<0>(a, b);
        states[i] = select_lanes(has_neighbour, steps_.merge(even, alternate_lanes<1>(a, b)), even);
      }
    }
    return rows[0];
  }

  Steps steps_;
  Sources sources_;
};

}  // namespace weft::inline WEFT_TARGET::detail
