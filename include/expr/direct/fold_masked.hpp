#pragma once

#include <expr/direct/fold_line.hpp>
#include <expr/direct/map_line.hpp>

namespace weft::inline WEFT_TARGET::detail {

/// Folds a few contiguous batches at a time, in the wide types of the reducer's stored state. Its
/// loops are simpler than a kernel's, and need no setting up.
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
    return result_of(after_line(State{}, in, 0, count), count, count);
  }

  /// Writes the first operand with the fold of all of the others, if they are a few contiguous
  /// rows; false otherwise.
  template <int R, int Count>
  [[gnu::noinline, gnu::flatten]] bool write_total(const Shape<R>& shape,
                                                   const LoopOperand<R> (&operands)[Count]) const {
    Stream streams[Count];
    TwoLoops<R, Count> two(operands, streams);
    if (!two.join_all(shape)) return false;
    const Index rows = two.loops.rows, columns = two.loops.columns;
    InlineLines in = first_row<Sources::inputs>(two);
    if (rows == 0 || !suits_line(in, columns) ||
        rows * ceil_div(columns, lanes) > 2 * tuning::masked_fold_batches)
      return false;
    const auto down = row_strides<Sources::inputs>(streams + 1);
    State state{};
    for (Index first = 0; first < rows * columns; opaque_add(first, columns), in.advance(down))
      state = after_line(state, in, first, columns);
    store_element(operands[0].data, result_of(state, columns, rows * columns));
    return true;
  }

  /// Writes the first operand with the folds down the columns of a small matrix, if its rows are
  /// contiguous; false otherwise. All is read before any result is written, so they may overlap.
  /// Only with `Repeats` can a row be constant.
  template <bool Repeats, int... I>
  WEFT_INLINE bool write_columns(const Shape<2>& shape, const LoopOperand<2>* operands,
                                 Ints<I...> inputs) const {
    const Index count = shape[0], folds = shape[1];
    if (folds > tuning::few_short_folds || count > tuning::short_row || count == 0) return false;
    LoopOperand<1> lines[1 + sizeof...(I)];
    ((lines[1 + I].set_line_of(operands[1 + I], operands[1 + I].shape[1], operands[1 + I].step(1)),
      lines[1 + I].may_repeat &= Repeats),
     ...);
    if (!suits_line(InlineLines<Sources::inputs>(lines, folds, inputs), count)) return false;
    const Stream streams[] = {
        {operands[1 + I].data, 0, operands[1 + I].step(0), operands[1 + I].step(1)}...};
    write_folds<Repeats>(MaskedFold(*this), streams, count, folds, operands[0].data,
                         operands[0].stride[1]);
    return true;
  }

 private:
  /// Writes `folds` results of `count` elements each, `stride` bytes apart.
  template <bool Repeats>
  [[gnu::noinline, gnu::flatten]] static void write_folds(const MaskedFold& given,
                                                          const Stream* streams, Index count,
                                                          Index folds, std::byte* out,
                                                          Index stride) {
    const MaskedFold own = given;
    const auto down = row_strides<Sources::inputs>(streams);
    alignas(cache_line) std::byte results[tuning::few_short_folds * sizeof(Result)];
    const InlineLines<Sources::inputs> row(streams, 0, 0, Repeats);
    for (Index first = 0; first < folds; opaque_add(first, lanes)) {
      const Part part{first, {lesser(lanes, folds - first)}};
      State state{};
      InlineLines in = row.copy();
      for (Index i = 0; i < count; opaque_add(i, 1), in.advance(down))
        state = own.after(state, i == 0, in, part, own.steps_.indices(i));
      simd::store(results + first * sizeof(Result),
                  as_batch<Result, lanes>(own.steps_.reducing().finish(state, count)));
    }
    copy_line<Result>(out, stride, results, folds);
  }

  /// A state after one more batch. It starts with that batch if that `is_first`.
  WEFT_INLINE State after(const State& state, bool is_first, const auto& in, const auto& reach,
                          auto index) const {
    const auto take = [&](const auto&... xs) WEFT_INLINE_LAMBDA {
      return is_first ? steps_.start(index, xs.items[0]...)
                      : steps_.step(state, index, xs.items[0]...);
    };
    return sources_.template pass<lanes, 0>(take, in, reach, Ints<0>());
  }

  /// The same for the next batch of a line that has `before` elements before it. Lanes beyond its
  /// end stay as they were.
  WEFT_INLINE State after_part(const State& state, const auto& in, Index before,
                               const Part& part) const {
    const Index index = before + part.column;
    State next = after(state, index == 0, in, part, steps_.indices(index, 1));
    return index == 0 ? next : first_lanes_of(next, part.lanes.count, state);
  }

  /// The same for all of such a line.
  WEFT_INLINE State after_line(State state, const auto& in, Index before, Index count) const {
    // The masks are worked out once for the whole batches, and once for the last.
    for (Index column = 0; column < count;) {
      const simd::Partial some{lesser(lanes, count - column)};
      do {
        state = after_part(state, in, before, Part{column, some});
        opaque_add(column, lanes);
      } while (column <= count - lanes);
    }
    return state;
  }

  /// The result for `count` elements, in lines of this `length`.
  WEFT_INLINE Result result_of(const State& state, Index length, Index count) const {
    State total = merged_lanes(steps_, state, lesser(lanes, length));
    return line_result<Traits>(steps_, total, count);
  }

  Steps steps_;
  Sources sources_;
};

}  // namespace weft::inline WEFT_TARGET::detail
