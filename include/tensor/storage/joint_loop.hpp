#pragma once

#include <expr/core/merge_tree.hpp>
#include <expr/kernels/joint.hpp>
#include <expr/nodes/reduce.hpp>
#include <tensor/storage/in_turn.hpp>

// The results of `together` in one loop, where they are formulas of one shape and at most one total
// of such a formula, as in `zip(x + a * p, r - a * q, sum(square(r - a * q)))`. It is the ordinary
// loop of the first result, over a `Storing` formula that writes the others on the way.

namespace weft::inline WEFT_TARGET::detail {

/// A formula of rank `R` that needs nothing to be computed before it.
template <class N, int R>
concept PlainFormula = N::rank == R && (is_memory<N> || Fusable<N>)&&needs_of<N>().direct &&
                       (needs_of<N>().values == 0);

template <class Result, int R>
inline constexpr bool is_plain_array = false;
template <class T, int R, PlainFormula<R> Source>
inline constexpr bool is_plain_array<JointResult<Memory<T, R>, Source>, R> = true;

/// A reduction of all of such a formula to one number, in any order.
template <class Result, int R>
inline constexpr bool is_plain_total = false;
template <class T, Commutative Op, int R, PlainFormula<R> Arg>
inline constexpr bool is_plain_total<JointResult<Memory<T, 0>, Reduce<0, Op, Arg>>, R> =
    !Positional<Op> && ReducerTraits<Op, ValueOf<Arg>>::vectorised;

template <int R, class... Results>
concept SuitOneLoop = R >
0 && sizeof...(Results) > 1 && (0 + ... + is_plain_total<Results, R>) <= 1 &&
    (... && (is_plain_array<Results, R> || is_plain_total<Results, R>));

// The two kinds of loop. `run` takes a line of at most `longest` elements and gives what it has to
// say about them, `merge` does so for two lines, and `finish` ends the statement.

template <class T, class Formula>
struct JointMap {
  static constexpr int inputs = Formula::inputs;
  static constexpr Index longest = tuning::task_box;

  Formula formula;

  WEFT_INLINE bool run(InlineLines<inputs> in, std::byte* out, Index count) const {
    return run_line<T>(formula, in, out, sizeof(T), count), true;
  }
  static bool merge(bool /*a*/, bool /*b*/) { return true; }
  static void finish(bool /*state*/, std::byte* /*out*/, Index /*count*/) {}
};

template <class Traits, class Op, class Bound>
struct JointFold {
  static constexpr int inputs = Bound::inputs;
  static constexpr Index longest = merged_runs<Bound> * Bound::run * Bound::lanes;

  Bound folding;

  WEFT_INLINE auto run(InlineLines<inputs> in, std::byte* /*out*/, Index count) const {
    return line_state<Traits, Op>(folding, in, count);
  }
  auto merge(const auto& a, const auto& b) const { return folding.merge(a, b); }
  WEFT_INLINE void finish(const auto& state, std::byte* out, Index count) const {
    store_element(out, line_result<Traits>(folding, state, count));
  }
};

/// The loop of a formula, given what the first result is made of.
template <class T, class Source, class Formula>
WEFT_INLINE auto joint_loop(const Source& /*array*/, const Formula& formula) {
  return JointMap<T, Formula>{formula};
}

template <class T, class Op, class Arg, class Formula>
WEFT_INLINE auto joint_loop(const Reduce<0, Op, Arg>& total, const Formula& formula) {
  using Bound = ElementFolding<Op, Arguments<Formula>, ValueOf<Arg>>;
  return JointFold<ReducerTraits<Op, ValueOf<Arg>>, Op, Bound>{
      {{{Callable<Op>(total.op)}}, {{{formula}}}}};
}

/// Runs a joint loop over rows, of which `in` is the first and `streams` has the strides. The
/// pieces meet in one tree, of which threads take whole branches.
template <class Loop>
[[gnu::noinline]] void run_in_pieces(const Loop& loop, const InlineLines<Loop::inputs>& in,
                                     const std::array<Stream, 1 + Loop::inputs>& streams,
                                     Index rows, Index columns, int cost) {
  const Stream& out = streams[0];
  const Index in_row = ceil_div(columns, Loop::longest), pieces = rows * in_row;
  const auto run = [&](Index row, Index first) __attribute__((noinline, flatten)) {
    InlineLines own = in.forward_copy();
    own.advance(first);
    for_each_axis(Loop::inputs, [&](int i) { own.at[i] += row * streams[1 + i].row; });
    return Loop(loop).run(own.copy(), out.data + row * out.row + first * out.column,
                          std::min(Loop::longest, columns - first));
  };
  if (pieces == 1) return loop.finish(run(0, 0), out.data, columns);
  const auto piece = [&](Index number) {
    return run(number / in_row, number % in_row * Loop::longest);
  };
  using State = decltype(piece(0));
  const auto merge = [&](const State& a, const State& b) { return loop.merge(a, b); };
  const Index in_task = ceil_div(tuning::task_box, std::min(columns, Loop::longest));
  const Index tasks = ceil_div(pieces, in_task);
  Scratch scratch;
  auto* const states = reinterpret_cast<State*>(scratch.take(tasks * Index{sizeof(State)}));
  parallel_for(tasks, cost * static_cast<double>(rows * columns), scratch,
               [&](Index task, Scratch& /*own*/) {
                 const Subtree own{task * in_task, std::min(in_task, pieces - task * in_task)};
                 new (states + task) State(merge_tree(own, piece, merge));
               });
  const auto of_task = [&](Index task) { return states[task]; };
  loop.finish(merge_tree(Subtree{0, tasks}, of_task, merge), out.data, rows * columns);
}

/// Whether one loop may write operand `Own`. The operands are the first result, `Read` inputs, and
/// the other results.
template <int Own, int Read, int R, int Count>
WEFT_INLINE bool may_write(const TwoLoops<R, Count>& two) {
  const ErasedElement& element = *two.operands[Own].element;
  bool fits = two.streams[Own].column == element.size && two.has_distinct_rows(Own),
       is_read = false;
  for_each_axis(Count, [&](int other) WEFT_INLINE_LAMBDA {
    const bool is_input = other > 0 && other <= Read;
    if (other == Own || (!is_input && other > Own)) return;
    const bool is_same = two.streams[other].data == two.streams[Own].data;
    fits = fits && usually(two.spares(Own, other)) && usually(is_input || !is_same);
    is_read = is_read || is_same;
  });
  // Plans let large stores bypass the cache, which saves more than one loop does.
  return usually(fits) &&
         (usually(!is_streamed(two.loops.rows * two.loops.columns, element)) || is_read);
}

/// Writes results of rank `R` in one loop; false, with nothing done, if their shapes, strides or
/// overlap do not allow it.
template <int R, class Out, class Source, class... Outs, class... Sources>
WEFT_INLINE bool assign_in_one_loop(JointResult<Out, Source> first,
                                    JointResult<Outs, Sources>... rest) {
  if constexpr ((... || (Outs::rank == 0))) {
    // The list is turned until the total is at its front.
    return assign_in_one_loop<R>(rest..., first);
  } else {
    constexpr bool folds = Out::rank == 0;
    const auto& own = [&]() WEFT_INLINE_LAMBDA -> const auto& {
      if constexpr (folds) {
        return child(first.source);
      } else {
        return first.source;
      }
    }
    ();
    using Own = std::remove_cvref_t<decltype(own)>;
    const Shape<R>& shape = own.shape;
    if (!usually(product(shape) > 0 && (folds || same_shape(first.out.shape, shape))) ||
        !(... && usually(rest.source.shape == shape && rest.out.shape == shape)))
      return false;

    using Formula = Storing<folds, decltype(operand_formula<Fusable<Own>>(own)),
                            decltype(operand_formula<Fusable<Sources>>(rest.source))...>;
    constexpr int read = Formula::All::inputs, count = 1 + Formula::inputs;
    Frame frame(nullptr, nullptr);
    LoopOperand<R> operands[count];
    const Rows all;
    OperandCollector<R> collect{operands, all, frame};
    collect(first.out);
    for_each_operand<Fusable<Own>>(own, collect);
    (for_each_operand<Fusable<Sources>>(rest.source, collect), ...);
    (collect(rest.out), ...);

    Stream streams[count];
    TwoLoops<R, count> two(operands, streams);
    if (!two.join_all(shape) || !two.goes_forward()) return false;
    const Index rows = two.loops.rows, columns = two.loops.columns;
    InlineLines in = first_row<Formula::inputs>(two);
    bool fits = usually(in.are_contiguous) &&
                usually(rows == 1 || columns >= tuning::least_joint_row) &&
                (folds || may_write<0, read>(two));
    unrolled<sizeof...(Outs)>([&]<class I>(I /*result*/) WEFT_INLINE_LAMBDA {
      fits = fits && may_write<1 + read + I::value, read>(two);
    });
    if (!usually(fits)) return false;

    const auto loop_for = [&](bool is_far) WEFT_INLINE_LAMBDA {
      return joint_loop<ValueOf<Out>>(
          first.source, Formula{{{{operand_formula<Fusable<Own>>(own)},
                                  {operand_formula<Fusable<Sources>>(rest.source)}...}},
                                is_far});
    };
    if (R == 1 && usually(columns <= inline_line_bytes / Formula::width)) {
      const auto loop = loop_for(false);
      loop.finish(loop.run(in.copy(), streams[0].data, columns), streams[0].data, columns);
    } else {
      run_in_pieces(loop_for(rows * columns >= tuning::streamed_bytes / Formula::width / count),
                    in.copy(), two.stream_copies(), rows, columns, Formula::All::cost + count);
    }
    return true;
  }
}

}  // namespace weft::inline WEFT_TARGET::detail
