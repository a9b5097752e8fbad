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
concept SuitOneLoop = (0 + ... + is_plain_total<Results, R>) <= 1 &&
                      sizeof...(Results) >= 2 && R != 0 &&
                      (... && (is_plain_array<Results, R> || is_plain_total<Results, R>));

// The two kinds of loop. `run` takes a line of at most `longest` elements and gives what it has to
// say about them, `merge` does so for two lines, and `finish` ends the statement.

template <class T, class Formula>
struct JointMap {
  static constexpr int inputs = Formula::inputs, lanes = simd::register_bytes / Formula::width,
                       cost = Formula::cost + inputs + 1;
  static constexpr Index longest = tuning::task_box;

  Formula formula;

  WEFT_INLINE bool run(InlineLines<inputs> in, std::byte* out, Index count) const {
    return run_line<T>(formula, in, out, sizeof(T), count), true;
  }
  WEFT_INLINE void run_alone(InlineLines<inputs> in, std::byte* out, Index count) const {
    run(in.copy(), out, count);
  }
  static bool merge(bool /*a*/, bool /*b*/) { return true; }
  static void finish(bool /*state*/, std::byte* /*out*/, Index /*count*/) {}
};

template <class Traits, class Op, class Bound>
struct JointFold {
  static constexpr int inputs = Bound::inputs, lanes = Bound::lanes,
                       cost = Bound::cost - tuning::unrolled_cost + inputs;
  static constexpr Index longest = merged_runs<Bound> * Bound::run * Bound::lanes;

  Bound folding;

  WEFT_INLINE auto run(InlineLines<inputs> in, std::byte* /*out*/, Index count) const {
    return line_state<Traits, Op>(folding, in, count);
  }
  /// The same for a line that is all of the statement.
  WEFT_INLINE void run_alone(InlineLines<inputs> in, std::byte* out, Index count) const {
    store_element(out, fold_line<Traits, Op>(folding, in, count));
  }
  auto merge(const auto& a, const auto& b) const { return folding.merge(a, b); }
  WEFT_INLINE void finish(const auto& state, std::byte* out, Index count) const {
    store_element(out, line_result<Traits>(folding, state, count));
  }
};

/// The formula of an array, or the one that a total folds.
template <class N>
WEFT_INLINE const auto& looped(const N& source) {
  if constexpr (N::rank == 0) {
    return child(source);
  } else {
    return source;
  }
}

/// Results that suit one loop, of which only the first may be a total.
template <class Out, class Source, class... Rest>
struct JointResults {
  JointResult<Out, Source> first;
  Tuple<Rest...> rest;

  static constexpr bool folds = Out::rank == 0;
  static constexpr int others = sizeof...(Rest);

  WEFT_INLINE const auto& shape() const { return looped(first.source).shape; }

  /// Whether all the arrays have that shape, and it is not empty.
  WEFT_INLINE bool have_one_shape() const {
    return usually(product(shape()) > 0 && (folds || same_shape(first.out.shape, shape()))) &&
           rest.apply([&](const Rest&... each) WEFT_INLINE_LAMBDA {
             return (... && usually(each.source.shape == shape() && each.out.shape == shape()));
           });
  }

  /// Calls `visit` with each node that the loop reads, and then with each destination but the
  /// first.
  WEFT_INLINE void for_each_input(auto& visit) const {
    const auto read = [&]<class N>(const N& node)
                          WEFT_INLINE_LAMBDA { for_each_operand<Fusable<N>>(node, visit); };
    read(looped(first.source));
    rest.apply([&](const Rest&... each) WEFT_INLINE_LAMBDA {
      (read(each.source), ...);
      (visit(each.out), ...);
    });
  }

  /// The loop for `size` elements of each operand.
  template <bool IsLong = true>
  WEFT_INLINE auto loop(Index size) const {
    auto formula = rest.apply([&](const Rest&... each) WEFT_INLINE_LAMBDA {
      return storing<IsLong>(size, formula_of(looped(first.source)), formula_of(each.source)...);
    });
    using Formula = decltype(formula);
    if constexpr (folds) {
      using Op = decltype(first.source.op);
      using Bound = ElementFolding<Op, Arguments<Formula>, ValueOf<decltype(child(first.source))>>;
      return JointFold<typename Source::Traits, Op, Bound>{
          {{{Callable<Op>(first.source.op)}}, {{{formula}}}}};
    } else {
      return JointMap<ValueOf<Out>, Formula>{formula};
    }
  }

 private:
  template <class N>
  WEFT_INLINE static auto formula_of(const N& node) {
    Frame frame(nullptr, nullptr);
    return operand_formula<Fusable<N>>(node, frame);
  }

  template <bool IsLong, class... Formulas>
  WEFT_INLINE static auto storing(Index size, const Formulas&... formulas) {
    using Formula = Storing<folds && IsLong, Formulas...>;
    // Prefetching from the last-level cache slows the loop. An operand is often named twice, so the
    // arrays are counted as two for each result.
    constexpr Index arrays = 2 * (others + !folds);
    return Formula{{{{formulas}...}}, size >= tuning::streamed_bytes / Formula::width / arrays};
  }
};

/// The list is turned until its total, if it has one, is at the front.
template <class Out, class Source, class... Outs, class... Sources>
WEFT_INLINE auto joint_results(JointResult<Out, Source> first, JointResult<Outs, Sources>... rest) {
  if constexpr ((... || (Outs::rank == 0))) {
    return joint_results(rest..., first);
  } else {
    return JointResults<Out, Source, JointResult<Outs, Sources>...>{first, {{rest}...}};
  }
}

/// Runs a joint loop over some rows, and gives its state. The first stream is the first result. The
/// pieces meet in one tree, of which threads take whole branches.
template <class Loop>
[[gnu::noinline]] auto run_in_pieces(const Loop& loop, const Stream* streams, Index rows,
                                     Index columns) {
  const Stream& out = streams[0];
  const Index in_row = ceil_div(columns, Loop::longest), pieces = rows * in_row;
  const auto run = [&](Index row, Index first) __attribute__((noinline, flatten)) {
    return Loop(loop).run({streams + 1, row, first},
                          moved_by(out.data, row * out.row + first * out.column),
                          std::min(Loop::longest, columns - first));
  };
  if (pieces == 1) return run(0, 0);
  const auto piece = [&](Index number) {
    return run(number / in_row, number % in_row * Loop::longest);
  };
  using State = decltype(piece(0));
  const auto merge = [&](const State& a, const State& b) { return loop.merge(a, b); };
  const Index in_task = ceil_div(tuning::task_box, std::min(columns, Loop::longest));
  const Index tasks = ceil_div(pieces, in_task);
  Scratch scratch;
  auto* const states = reinterpret_cast<State*>(scratch.take(tasks * Index{sizeof(State)}));
  parallel_for(tasks, Loop::cost * static_cast<double>(rows * columns), scratch,
               [&](Index task, Scratch& /*own*/) {
                 const Subtree own{task * in_task, std::min(in_task, pieces - task * in_task)};
                 new (states + task) State(merge_tree(own, piece, merge));
               });
  const auto of_task = [&](Index task) { return states[task]; };
  return merge_tree(Subtree{0, tasks}, of_task, merge);
}

/// Whether plans would let the stores of a result bypass the cache, which saves more than one loop
/// does. They do not if it is also read.
template <int Read, int R, int Count>
WEFT_INLINE bool would_stream(const TwoLoops<R, Count>& two, int own) {
  bool is_read = false;
  for_each_axis<Read>([&](int input) WEFT_INLINE_LAMBDA {
    is_read |= two.streams[1 + input].data == two.streams[own].data;
  });
  return !is_read && is_streamed(two.loops.rows * two.loops.columns, *two.operands[own].element);
}

/// The operands of a joint loop: the first result, the inputs, and the other results.
template <int R, class Results>
struct JointOperands {
  using Loop = decltype(std::declval<Results>().loop(0));
  static constexpr int count = 1 + Loop::inputs, read = Loop::inputs - Results::others;

  LoopOperand<R> all[count];

  /// Calls `visit(i)` for each operand that the loop writes. A total is stored after it.
  WEFT_INLINE static void for_each_written(const auto& visit) {
    for_each_axis<count>([&](int i) WEFT_INLINE_LAMBDA {
      if (i > read || (i == 0 && !Results::folds)) visit(i);
    });
  }

  /// Whether each of those `spares(own, input)` every input, and `avoids(own, other)` every other
  /// result.
  WEFT_INLINE static bool are_safe(const auto& spares, const auto& avoids) {
    bool safe = true;
    for_each_written([&](int own) WEFT_INLINE_LAMBDA {
      for_each_axis<count>([&](int other) WEFT_INLINE_LAMBDA {
        if (other > 0 && other <= read) {
          safe = safe && usually(spares(own, other));
        } else if (other < own) {
          safe = safe && usually(avoids(own, other));
        }
      });
    });
    return safe;
  }

  WEFT_INLINE explicit JointOperands(const Results& results) {
    Frame frame(nullptr, nullptr);
    all[0].set(results.first.out);
    ArrayCollector<R> collect{{all + 1, frame}};
    results.for_each_input(collect);
  }
};

/// Writes results of rank `R` and one shape in one loop; false, with nothing done, if their strides
/// or overlap do not allow it.
template <int R, class Results>
WEFT_INLINE bool assign_in_one_loop(const Results& results) {
  using Operands = JointOperands<R, Results>;
  Operands operands(results);
  Stream streams[Operands::count];
  TwoLoops<R, Operands::count> two(operands.all, streams);
  if (!two.join_all(results.shape()) || !two.goes_forward()) return false;
  const Index rows = two.loops.rows, columns = two.loops.columns, size = rows * columns;
  bool fits = first_row<Operands::count - 1>(two, false).are_contiguous &&
              (rows == 1 || columns >= tuning::least_joint_row);
  Operands::for_each_written([&](int own) WEFT_INLINE_LAMBDA {
    fits = fits && streams[own].column == operands.all[own].element->size &&
           two.has_distinct_rows(own) && !would_stream<Operands::read>(two, own);
  });
  const auto spared = [&](int own, int other) WEFT_INLINE_LAMBDA { return two.spares(own, other); };
  const auto avoided = [&](int own, int other) WEFT_INLINE_LAMBDA {
    return spared(own, other) && streams[other].data != streams[own].data;
  };
  if (!fits || !Operands::are_safe(spared, avoided)) return false;
  const auto loop = results.loop(size);
  loop.finish(run_in_pieces(loop, streams, rows, columns), streams[0].data, size);
  return true;
}

enum class JointOutcome { done, has_gaps, refused };

/// The same for a few elements without gaps, in a loop that is compiled into the statement.
template <int R, class Results>
WEFT_INLINE JointOutcome assign_in_joint_line(const Results& results) {
  using Operands = JointOperands<R, Results>;
  constexpr int count = Operands::count;
  Operands operands(results);
  LoopOperand<1> lines[count];
  if constexpr (Results::folds) lines[0].set_line_of(operands.all[0], 1, 0);
  if (!usually(set_dense_lines<Results::folds>(lines, operands.all, results.shape())))
    return JointOutcome::has_gaps;

  const Index size = product(results.shape());
  const auto spared = [&](int own, int other)
                          WEFT_INLINE_LAMBDA { return spares(lines[own], lines[other]); };
  const auto avoided = [&](int own, int other) WEFT_INLINE_LAMBDA {
    return !lines[own].region().range().meets(lines[other].region().range());
  };
  if (!usually(size <= tuning::inline_bytes / simd::register_bytes * Operands::Loop::lanes &&
               Operands::are_safe(spared, avoided)))
    return JointOutcome::refused;
  auto loop = results.template loop<false>(0);
  InlineLines<count - 1> in(lines, size, IntsBelow<count - 1>());
  loop.run_alone(in.copy(), lines[0].data, size);
  return JointOutcome::done;
}

}  // namespace weft::inline WEFT_TARGET::detail
