#pragma once

#include <expr/direct/fold.hpp>
#include <expr/direct/fold_masked.hpp>
#include <expr/direct/fold_rows.hpp>
#include <expr/engine/schedule/stage.hpp>
#include <expr/nodes/elementwise.hpp>
#include <expr/plans/serial_reduce.hpp>

namespace weft::inline WEFT_TARGET::detail {

template <class Op>
constexpr const char* name_of() {
  if constexpr (requires { Op::name; }) return Op::name;
  return "reduce";
}

/// A formula that reads nothing, like a scalar, would leave the fold no operand to follow.
template <class Arg, int Rank>
concept FusesIntoFold = FusesInto<Arg, Rank, true> &&
    (decltype(std::declval<Arg>().formula())::inputs > 0);

template <class T>
inline constexpr bool is_plain_number = std::is_arithmetic_v<T> && sizeof(T) >= 4;

/// `Op` folded over some axes of its broadcast inputs. Maps among the inputs fuse into its loop.
template <int R, class Op, class... Args>
struct Reduce {
  using Traits = ReducerTraits<Op, ValueOf<Args>...>;
  using value_type = typename Traits::Result;
  static constexpr int rank = R;
  static constexpr int source_rank = largest(Args::rank...);
  static constexpr bool summary = true;
  static constexpr bool in_line = R == 1 && source_rank == 2;
  static_assert(Element<value_type>, "weft: a reducer's finish must return a number");

  Shape<R> shape;
  Shape<source_rank> source;
  AxisSet axes;
  /// The elements in each result.
  Index count;
  Op op;
  Children<Args...> children;
  Identity identity;

  WEFT_INLINE Reduce(const Shape<R>& extents, const Shape<source_rank>& folded, AxisSet reduced,
                     Index each, Op reducer, Children<Args...>&& inputs, Identity original = {})
      : shape(copy_of(extents)),
        source(copy_of(folded)),
        axes(reduced),
        count(each),
        op(std::move(reducer)),
        children(std::move(inputs)),
        identity(original) {}
  WEFT_INLINE_VALUE(Reduce);

  template <class... Others>
  Reduce<R, Op, Others...> with(Others... others) const {
    return {shape, source, axes, count, op, {std::move(others)...}, identity};
  }

  Plan& plan(Scratch& scratch) const {
    if constexpr (HasEmptyResult<Op>) {
      if (count == 0)
        return constant_plan(shape, scratch.make<value_type>(empty_result()), scratch);
    }
    const auto plans = scratch.array<Plan*>(Sources::inputs);
    PlanCollector collect{scratch, plans.data()};
    for_each_input(collect);
    const Inputs inputs = reduced_inputs(source, axes, Positional<Op>, plans, scratch);
    if constexpr (is_plain_state<typename Traits::Stored>) {
      return reduce_plan(shape, erased<value_type>,
                         {&planned_reducer<ValueOf<Args>...>(op, sources(), count, scratch), 1},
                         Sources::cost + cost_of<Op>, inputs, axes, identity, scratch);
    } else {
      using Steps = SingleStepper<Op, ValueOf<Args>...>;
      return scratch.make<Stage>(
          scratch.make<SerialReducePlan<Steps>>(shape, Steps{Callable<Op>(op)}, inputs, axes),
          identity);
    }
  }

  template <class Arg>
  static constexpr bool fuses = Traits::vectorised&& FusesIntoFold<Arg, source_rank>;
  static constexpr Needs needs =
      (Needs() + ... + (fuses<Args> ? needs_of<Args>() : needs_as_input<Args>));

  WEFT_INLINE const Shape<source_rank>& loop_shape() const { return source; }
  static constexpr int loop_inputs() { return Sources::inputs; }
  static constexpr int loop_cost() { return Sources::cost + Sources::inputs + cost_of<Op>; }

  /// Whether small inputs get a loop of their own, beside the kernels.
  static constexpr bool is_cheap() {
    return Traits::vectorised && loop_cost() <= tuning::inline_cost;
  }
  /// Whether a fold of all elements gets one, on a line. A matrix without gaps counts as that.
  static constexpr bool folds_line() {
    if constexpr (source_rank == 1) return is_cheap() || (Traits::vectorised && Commutative<Op>);
    return R == 0 && source_rank > 1 && is_cheap() && !reads_positions<Sources>;
  }
  /// Whether a few short rows do.
  static constexpr bool folds_rows() {
    return is_cheap() && Commutative<Op> && plane_count<typename Traits::Stored> <= 2 &&
           (... && is_plain_number<ValueOf<Args>>);
  }

  /// Whether it can be a term of a row formula.
  static constexpr bool folds_each_row = (... && (Args::rank > 0 && !Summary<Args>));

  /// Writes the first stream, which is padded to whole batches, with the folds of some rows.
  WEFT_INLINE void write_each_row(const Stream* streams, const ErasedElement* const* elements,
                                  Index rows) const {
    if constexpr (Traits::vectorised && Commutative<Op>) {
      using Interleaved = InterleavedFold<Op, Sources, ValueOf<Args>...>;
      if (usually(Interleaved::suits(rows, count)))
        return Interleaved::write(Callable<Op>(op), sources(), streams, rows, count, true);
    }
    fold_rows_by_kernel<ValueOf<Args>...>(Callable<Op>(op), sources(), streams, elements, rows,
                                          count);
  }

  WEFT_INLINE value_type compute(Frame& frame) const requires(R == 0 && folds_line()) {
    return fold_all(frame);
  }

  WEFT_INLINE void write(const Memory<value_type, R>& out, Frame& frame) const {
    if constexpr (folds_line()) {
      if (R == 0 || axes != 0) return void(*out.data = fold_all(frame));
    }
    if constexpr (source_rank > 1 && reads_positions<Sources>) {
      if (product(source) <= tuning::elements_per_call) return write_unfused(out, frame);
    }
    if constexpr (R > 0 || !folds_line()) write_folds(out, frame);
  }

  template <class Visit>
  WEFT_INLINE void for_each_input(Visit& visit) const {
    children.for_each([&]<class Arg>(const Arg& node) WEFT_INLINE_LAMBDA {
      if constexpr (fuses<Arg>) {
        node.for_each_input(visit);
      } else {
        visit(node);
      }
    });
  }

 private:
  template <class Arg>
  WEFT_INLINE static auto formula_of(const Arg& node, auto&... frame) {
    if constexpr (fuses<Arg> || (Arg::rank == 0 && sizeof...(frame) > 0)) {
      return operand_formula<fuses<Arg>>(node, frame...);
    } else {
      return LoadAs<ValueOf<Arg>, Traits::vectorised>();
    }
  }

  using Sources = Arguments<decltype(formula_of(std::declval<Args>()))...>;

  WEFT_INLINE auto sources(auto&... frame) const {
    return children.apply([&](const Args&... nodes) WEFT_INLINE_LAMBDA {
      return Arguments<decltype(formula_of(nodes, frame...))...>{
          {{formula_of(nodes, frame...)}...}};
    });
  }

  value_type empty_result() const {
    return SingleStepper<Op, ValueOf<Args>...>(Callable<Op>(op)).empty_result();
  }

  WEFT_INLINE value_type fold_all(Frame& frame) const {
    auto formulas = sources(frame);
    using Formulas = decltype(formulas);
    using Bound = ElementFolding<Op, Formulas, ValueOf<Args>...>;
    constexpr int operand_count = 1 + Formulas::inputs;
    LoopOperand<source_rank> operands[operand_count];
    operands[0].set(Memory<value_type, 0>({}, {}, nullptr));
    ArrayCollector<source_rank> collect{{operands + 1, frame}};
    for_each_input(collect);
    InlineLines in = as_lines<Bound::inputs>(operands, source, IntsBelow<Formulas::inputs>());
    if constexpr (is_cheap()) {
      if (usually(suits_fold_line<Bound>(in, count)))
        return fold_line<Traits, Op>(Bound{{{Callable<Op>(op)}}, formulas}, in, count);
    } else {
      using Masked = MaskedFold<Traits, Op, Formulas>;
      if (usually(Masked::suits_line(in, count))) return Masked(op, formulas).of_line(in, count);
    }
    if constexpr (HasEmptyResult<Op>) {
      if (count == 0) return empty_result();
    }
    value_type result{};
    OperandCopies<source_rank, operand_count> copies(operands);
    copies.operands[0].data = bytes_at(&result);
    if constexpr (source_rank > 1 && folds_rows()) {
      if (MaskedFold<Traits, Op, Formulas>(op, formulas)
              .write_total(copy_of(source), copies.operands))
        return result;
    }
    fold_operands<source_rank, ValueOf<Args>...>(Callable<Op>(op), Formulas(formulas), count,
                                                 all_axes(source_rank), copy_of(source),
                                                 copies.operands);
    return result;
  }

  /// Positions, as in `sum(tril(a))`, cannot be packed for a fold, but a formula's values can.
  [[gnu::noinline]] void write_unfused(const Memory<value_type, R>& out, Frame& frame) const {
    Scratch scratch;
    rebuilt(*this, [&]<class Arg>(const Arg& arg) {
      if constexpr (fuses<Arg>) {
        const auto room = room_for<ValueOf<Arg>>(arg.shape, scratch);
        return arg.write(room, frame), borrowed(room);
      } else {
        return lend(arg, frame);
      }
    }).write(out, frame);
  }

  WEFT_INLINE void write_folds(const Memory<value_type, R>& out, Frame& frame) const {
    if constexpr (HasEmptyResult<Op>) {
      if (count == 0) [[unlikely]] {
        const value_type value = empty_result();
        return copy_directly(out, Memory<const value_type, 0>({}, {}, &value), true);
      }
    }
    // The results, with an axis of extent 1 for each that is reduced.
    Memory<value_type, source_rank> results({}, {}, out.data);
    int own = 0;
    for_each_axis<source_rank>([&](int axis) WEFT_INLINE_LAMBDA {
      const bool kept = R > 0 && !contains(axes, axis);
      results.shape.data()[axis] = kept ? source.data()[axis] : 1;
      results.strides.data()[axis] = kept ? out.strides.data()[own] : 0;
      own += kept || R == source_rank;
    });
    LoopOperand<source_rank> operands[1 + Sources::inputs];
    operands[0].set(results);
    OperandCollector<source_rank> collect{operands + 1, frame};
    for_each_input(collect);
    if constexpr (R > 0 && source_rank > 1 && folds_rows()) {
      constexpr IntsBelow<Sources::inputs> inputs;
      if constexpr (source_rank == 2) {
        if (axes == 1 && MaskedFold<Traits, Op, Sources>(op, sources())
                             .template write_columns<(needs.values > 0)>(source, operands, inputs))
          return;
      }
      if (axes == 1U << (source_rank - 1) &&
          InterleavedFold<Op, Sources, ValueOf<Args>...>::write_operands(op, sources(), source,
                                                                         operands, inputs))
        return;
    }
    fold_operands<source_rank, ValueOf<Args>...>(
        Callable<Op>(op), sources(), count, axes, copy_of(source),
        OperandCopies<source_rank, 1 + Sources::inputs>(operands).operands);
  }
};

/// Writes the shape of a reduction to `result`, and returns the elements in each of its results.
template <int Source, int R>
WEFT_INLINE Index reduced_shape(const char* operation, const Shape<Source>& source, AxisSet axes,
                                bool has_empty_result, Shape<R>& result) {
  Index count = 1;
  int own = 0;
  for_each_axis<Source>([&](int axis) WEFT_INLINE_LAMBDA {
    const Index extent = source.data()[axis];
    const bool kept = R > 0 && !contains(axes, axis);
    if (!kept && extent == 0 && !has_empty_result) {
      fail<ShapeError>(operation, ": axis ", axis, " of shape ", copy_of(source),
                       " has no elements");
    }
    count *= kept ? 1 : extent;
    if (kept || R == Source) result.data()[own++] = kept ? extent : 1;
  });
  return count;
}

/// The reduction of `axes`, of which `Dropped` leave the shape.
template <int Dropped, class Op, class... Args>
WEFT_INLINE auto make_reduce(Op op, AxisSet axes, Args... args) {
  constexpr int rank = largest(Args::rank...) - Dropped;
  static_assert(rank >= 0, "weft: more axes to reduce than the expression has");
  auto source = common_shape(name_of<Op>(), args...);
  Shape<largest(rank, 0)> shape{};
  const Index count = reduced_shape(name_of<Op>(), source, axes, HasEmptyResult<Op>, shape);
  return Reduce<largest(rank, 0), Op, Args...>{shape, source,        axes,
                                               count, std::move(op), {std::move(args)...}};
}

}  // namespace weft::inline WEFT_TARGET::detail
