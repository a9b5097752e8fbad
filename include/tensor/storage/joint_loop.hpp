#pragma once

#include <expr/core/merge_tree.hpp>
#include <expr/kernels/joint.hpp>
#include <expr/nodes/reduce.hpp>

// The results of `together` in one loop, where they are formulas of one shape and at most one total
// of such a formula, as in `zip(x + a * p, r - a * q, sum(square(r - a * q)))`.

namespace weft::inline WEFT_TARGET::detail {

/// A formula of rank `R` that needs nothing to be computed before it.
template <class N, int R>
concept PlainFormula = N::rank == R && (is_memory<N> || Fusable<N>)&&needs_of<N>().direct &&
                       (needs_of<N>().values == 0);

/// A reduction of all of such a formula to one number, in any order.
template <class N, int R>
inline constexpr bool is_plain_total = false;
template <Commutative Op, class Arg, int R>
requires PlainFormula<Arg, R>
inline constexpr bool is_plain_total<Reduce<0, Op, Arg>, R> =
    !Positional<Op> && ReducerTraits<Op, ValueOf<Arg>>::vectorised;

/// One result of `together`, and its place.
template <class Out, class Source>
struct JointResult {
  const Out& out;
  const Source& source;

  template <int R>
  static constexpr bool is_array = (is_memory<Out> && Out::rank == R && PlainFormula<Source, R>);
  template <int R>
  static constexpr bool is_total = (is_memory<Out> && Out::rank == 0 && is_plain_total<Source, R>);
};

/// An operand of a joint loop, with strides in bytes that are 0 where it is broadcast.
template <int R>
struct JointOperand {
  std::byte* data;
  Index size;
  Shape<R> stride;
  /// Empty if nothing can overlap it.
  AddressRange range;

  WEFT_INLINE void set(const LoopOperand<R>& operand) {
    data = operand.data;
    size = operand.element->size;
    for_each_axis(R, [&](int axis) WEFT_INLINE_LAMBDA { stride[axis] = operand.step(axis); });
    range = operand.is_table   ? operand.table().range()
            : operand.is_fresh ? AddressRange{}
                               : operand.region().range();
  }

  WEFT_INLINE bool same_as(const JointOperand& other) const {
    return range.begin == other.range.begin && range.end == other.range.end &&
           stride == other.stride;
  }
};

/// Runs a joint loop over `lines` of `columns` elements, which lie on the leading axes of `shape`.
/// The pieces meet in one tree, of which threads take whole branches.
template <int R, class Loop>
[[gnu::noinline]] auto run_in_pieces(const Loop& loop, const JointOperand<R>* operands,
                                     const Shape<R>& shape, Index lines, Index columns, int cost) {
  const Index in_line = ceil_div(columns, Loop::longest), pieces = lines * in_line;
  const auto piece = [&](Index number) {
    const Index first = number % in_line * Loop::longest;
    Shape<R> index{};
    index[R - 1] = first;
    for (Index axis = R - 2, line = number / in_line; axis >= 0; line /= shape[axis--]) {
      index[axis] = line % shape[axis];
    }
    Stream streams[Loop::operands];
    for (const int i : Below(Loop::operands)) {
      streams[i] = {operands[i].data, 0, 0, operands[i].stride[R - 1]};
      for (int axis = 0; axis < R; ++axis)
        streams[i].data += index[axis] * operands[i].stride[axis];
    }
    return loop.run(streams, std::min(Loop::longest, columns - first));
  };
  using State = decltype(piece(0));
  const auto merge = [&](const State& a, const State& b) { return loop.merge(a, b); };
  const Index in_task = ceil_div(tuning::task_box, std::min(columns, Loop::longest));
  const Index tasks = ceil_div(pieces, in_task);
  Scratch scratch;
  auto* const states = reinterpret_cast<State*>(scratch.take(tasks * Index{sizeof(State)}));
  parallel_for(tasks, cost * static_cast<double>(lines * columns), scratch,
               [&](Index task, Scratch& /*own*/) {
                 const Subtree own{task * in_task, std::min(in_task, pieces - task * in_task)};
                 new (states + task) State(merge_tree(own, piece, merge));
               });
  return merge_tree(
      Subtree{0, tasks}, [&](Index task) { return states[task]; }, merge);
}

/// Runs a joint loop whose last `Outputs` operands are written, and passes its result to `use`.
/// False, with nothing done, if the operands' strides or their overlap do not allow it.
template <int Outputs, int R, class Loop>
WEFT_INLINE bool run_jointly(const Loop& loop, int cost, const Shape<R>& shape,
                             const LoopOperand<R>* given, const AddressRange& total,
                             const auto& use) {
  constexpr int count = Loop::operands, inputs = count - Outputs;
  const Index size = product(shape);
  JointOperand<R> operands[count];
  bool fits = size > 0, joins = true;
  unrolled<count>([&]<class I>(I /*operand*/) WEFT_INLINE_LAMBDA {
    JointOperand<R>& own = operands[I::value];
    own.set(given[I::value]);
    const Index step = own.stride[R - 1];
    fits &= step == own.size || (I::value < inputs && (step == 0 || own.size == 0));
    for (Index axis = R - 1, expected = step; axis > 0; --axis) {
      expected *= shape[axis];
      joins &= shape[axis - 1] == 1 || own.stride[axis - 1] == expected;
    }
    if constexpr (I::value >= inputs) {
      bool is_read = false;
      unrolled<I::value>([&]<class J>(J /*earlier*/) WEFT_INLINE_LAMBDA {
        if (!own.range.meets(operands[J::value].range)) return;
        is_read = true;
        fits &= J::value < inputs && own.same_as(operands[J::value]);
      });
      // Plans let large stores bypass the cache, which saves more than one loop does.
      fits &= !own.range.meets(total) &&
              (is_read || !is_streamed(size, *given[I::value].element)) &&
              (R == 1 || !given[I::value].region().may_repeat());
    }
  });
  if (!fits || (!joins && shape[R - 1] < tuning::least_joint_row)) return false;
  if (joins && size <= Loop::longest && is_serial(size, cost)) {
    Stream streams[count];
    unrolled<count>([&]<class I>(I /*operand*/) WEFT_INLINE_LAMBDA {
      streams[I::value] = {operands[I::value].data, 0, 0, operands[I::value].stride[R - 1]};
    });
    use(loop.run(streams, size));
  } else {
    JointOperand<R> copies[count];
    unrolled<count>([&]<class I>(I /*operand*/)
                        WEFT_INLINE_LAMBDA { copies[I::value].set(given[I::value]); });
    const Index columns = joins ? size : shape[R - 1];
    use(run_in_pieces(loop, copies, shape, size / columns, columns, cost));
  }
  return true;
}

/// Writes `arrays` in the loop that `loop_of` makes of a `Storing` formula with the values of
/// `own`. No array may meet the memory of the `total`.
template <int R, class Own, class... Outs, class... Sources>
WEFT_INLINE bool store_beside(const Own& own, const Shape<R>& shape, const AddressRange& total,
                              const auto& loop_of, const auto& use,
                              JointResult<Outs, Sources>... arrays) {
  if (!(... && (arrays.source.shape == shape && arrays.out.shape == shape))) return false;
  using Formula = Storing<decltype(operand_formula<Fusable<Own>>(own)),
                          decltype(operand_formula<Fusable<Sources>>(arrays.source))...>;
  const Formula formula{
      {{{operand_formula<Fusable<Own>>(own)},
        {operand_formula<Fusable<Sources>>(arrays.source)}...}},
      product(shape) >= tuning::streamed_bytes / Formula::width / Formula::inputs};
  Frame frame(nullptr, nullptr);
  LoopOperand<R> operands[Formula::inputs];
  const Rows all;
  OperandCollector<R> collect{operands, all, frame};
  for_each_operand<Fusable<Own>>(own, collect);
  (for_each_operand<Fusable<Sources>>(arrays.source, collect), ...);
  (collect(arrays.out), ...);
  return run_jointly<sizeof...(Outs)>(loop_of(formula), Formula::All::cost + Formula::inputs, shape,
                                      operands, total, use);
}

template <int R, class... Arrays>
[[gnu::noinline, gnu::flatten]] bool assign_arrays(Arrays... arrays) {
  const Shape<R>& shape = std::get<0>(std::tie(arrays.out.shape...));
  return store_beside(
      Scalar<bool>{}, shape, {}, []<class F>(const F& formula) { return JointMap<F>{formula}; },
      [](bool /*nothing*/) {}, arrays...);
}

template <class T, class Op, class Arg, class... Arrays>
[[gnu::noinline, gnu::flatten]] bool assign_with_total(
    JointResult<Memory<T, 0>, Reduce<0, Op, Arg>> total, Arrays... arrays) {
  const auto loop_of = [&]<class F>(const F& formula) {
    using Bound = ElementFolding<Op, Arguments<F>, ValueOf<Arg>>;
    return JointFold<Bound>{{{{Callable<Op>(total.source.op)}}, {{{formula}}}}};
  };
  const auto finish = [&]<class State>(const State& state) {
    const auto result = Reducing<Op>{total.source.op}.finish(state, total.source.count);
    *total.out.data = as_batch<T, PlaneOf<0, State>::size>(result)[0];
  };
  return store_beside(child(total.source), total.source.source, total.out.region().range(), loop_of,
                      finish, arrays...);
}

/// Writes results of rank `R` in one loop; false, with nothing done, if they do not suit one. The
/// list is turned, fewer than `Turns` times, until a total is at its front.
template <int R, int Turns, class First, class... Rest>
WEFT_INLINE bool assign_in_one_loop(First first, Rest... rest) {
  if constexpr (R == 0 || Turns == 0 || sizeof...(Rest) == 0) {
    return false;
  } else if constexpr (!(... && Rest::template is_array<R>)) {
    return assign_in_one_loop<R, Turns - 1>(rest..., first);
  } else if constexpr (First::template is_array<R>) {
    return assign_arrays<R>(first, rest...);
  } else if constexpr (First::template is_total<R>) {
    return assign_with_total(first, rest...);
  } else {
    return false;
  }
}

}  // namespace weft::inline WEFT_TARGET::detail
