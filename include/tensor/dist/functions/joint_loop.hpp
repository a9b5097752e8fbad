#pragma once

#include <tensor/dist/global/part.hpp>
#include <tensor/storage/joint_loop.hpp>

// The results of `together` in one loop on each peer, where they are formulas of whole distributed
// arrays of one shape and cut, and at most one total of such a formula.

namespace weft::inline WEFT_TARGET::detail::global {

template <class N, int R>
inline constexpr bool is_array_formula = false;
template <class T, int R>
inline constexpr bool is_array_formula<ArrayView<T, R, R>, R> = R > 0;
template <class T, int R, class F, class... Args>
inline constexpr bool is_array_formula<Map<T, R, F, Args...>, R> =
    R > 0 && (... && (is_scalar<Args> || is_array_formula<Args, R>));

template <class Result, int R>
inline constexpr bool is_array_result = false;
template <class Out, class Source, int R>
inline constexpr bool is_array_result<JointResult<Out, Source>, R> =
    is_array_formula<Out, R>&& is_array_formula<Source, R>;

template <class Result, int R>
inline constexpr bool is_total_result = false;
template <class T, Commutative Op, class Arg, int R>
requires is_array_formula<Arg, R>
inline constexpr bool is_total_result<JointResult<Memory<T, 0>, Reduce<0, Op, Arg>>, R> =
    !Positional<Op> && ReducerTraits<Op, ValueOf<Arg>>::vectorised;

/// The arrays that a joint loop reads, and then the `outputs` that it writes.
struct JointArrays {
  std::span<Plan* const> plans;
  std::size_t outputs;

  const Array& array(std::size_t i) const { return PartPlan::of(*plans[i])->array; }
  bool is_output(std::size_t i) const { return i + outputs >= plans.size(); }

  /// Whether all are whole arrays of one shape that are cut on the same axes, and none is written
  /// twice. That does not depend on the peers.
  bool suit_one_loop() const {
    for (std::size_t i = 0; i < plans.size(); ++i) {
      const PartPlan* part = PartPlan::of(*plans[i]);
      if (part == nullptr || !part->is_plain() || part->array.cut != array(0).cut ||
          !std::ranges::equal(part->shape(), plans[0]->shape()))
        return false;
      for (std::size_t earlier = plans.size() - outputs; earlier < i; ++earlier) {
        if (&array(earlier) == &part->array) return false;
      }
    }
    return plans[0]->size() > 0;
  }

  bool lie_together() const {
    return std::ranges::all_of(plans, [&](const Plan* plan) { return lies_with(*plan, array(0)); });
  }

  /// Runs `loop` on a slab, or on whole rows. Unless it `stores`, the outputs go nowhere.
  template <class Loop>
  auto run(const Loop& loop, int cost, const Box& box, bool stores, Scratch& scratch) const {
    const Scratch::Scope scope(scratch);
    JointOperand<1> lines[Loop::operands];
    for (const int i : Below(Loop::operands)) {
      const ErasedElement& element = plans[i]->element();
      std::byte* const data = is_output(i) && !stores ? scratch.take(box.size() * element.size)
                                                      : plans[i]->read(box, scratch).data;
      lines[i] = {data, element.size, {element.size}, {}};
    }
    return run_in_pieces<1>(loop, lines, {box.size()}, 1, box.size(), cost);
  }
};

/// The total of a joint loop over arrays that are cut on their first axis. Its logical blocks are
/// always folded by that loop, so its bits do not depend on which of them can be stored on the way.
template <class Loop>
class JointSummation final : public Summation {
 public:
  using State = decltype(std::declval<Loop>().run(nullptr, 0));

  JointSummation(const Loop& loop, int cost, const JointArrays& arrays, bool stores,
                 FunctionRef<void(const State&)> use)
      : Summation(arrays.plans[0]->whole(), all_axes(arrays.plans[0]->rank()),
                  cost * static_cast<double>(arrays.plans[0]->size())),
        loop_(loop),
        cost_(cost),
        arrays_(arrays),
        use_(use) {
    writes = stores;
  }

  void needs(const Box& box, Plan::Request visit) const override {
    for (const Plan* input : arrays_.plans.first(arrays_.plans.size() - arrays_.outputs))
      visit(*input, box);
  }

  /// Writes the rows of a slab that belong to blocks which reach beyond it.
  void write_ends(const Box& slab, Scratch& scratch) const {
    const Box cells = blocks().cells_of(slab);
    for (Index cell = cells.offset[0]; cell < cells.end(0);
         cell += std::max<Index>(cells.extent[0] - 1, 1)) {
      const Box block = blocks().elements_of(cells.clipped(0, cell, cell + 1));
      if (!holds(slab, block)) arrays_.run(loop_, cost_, block.within(slab), true, scratch);
    }
  }

 private:
  static State state_at(const std::byte* bytes) {
    return dist::MessageReader(bytes, sizeof(State)).get<State>();
  }

  Index bytes(Index /*results*/) const override { return sizeof(State); }

  void fold(const Box& box, std::byte* states, Scratch& scratch) const override {
    const bool stores = writes && arrays_.array(0).slab_around(box) != nullptr;
    dist::MessageWriter{states}.put(arrays_.run(loop_, cost_, box, stores, scratch));
  }
  void merge(const Box& /*box*/, std::byte* left, std::byte* right,
             Scratch& /*scratch*/) const override {
    dist::MessageWriter{left}.put<State>(loop_.merge(state_at(left), state_at(right)));
  }
  void finish(const Box& /*box*/, std::byte* states, Scratch& /*scratch*/) const override {
    use_(state_at(states));
  }

  const Loop& loop_;
  int cost_;
  const JointArrays& arrays_;
  FunctionRef<void(const State&)> use_;
};

/// Calls `run(formula, cost, arrays)` with the formula that gives `own` and stores the `results`,
/// if their arrays suit one loop; else false.
template <class Own, class... Outs, class... Sources>
bool with_joint_formula(Statement& statement, const Own& own, const auto& run,
                        JointResult<Outs, Sources>... results) {
  using Formula = Storing<decltype(operand_formula<Fusable<Own>>(own)),
                          decltype(operand_formula<Fusable<Sources>>(results.source))...>;
  Plan* plans[Formula::inputs];
  PlanCollector collect{statement.scratch, plans};
  for_each_operand<Fusable<Own>>(own, collect);
  (for_each_operand<Fusable<Sources>>(results.source, collect), ...);
  (collect(results.out), ...);
  const JointArrays arrays{plans, sizeof...(Outs)};
  if (!arrays.suit_one_loop()) return false;
  for (Plan* plan : plans) {
    statement.admit(*plan);
    open_parts(*plan, PartPlan::Mode::quick);
  }
  const Formula formula{{{{operand_formula<Fusable<Own>>(own)},
                          {operand_formula<Fusable<Sources>>(results.source)}...}},
                        arrays.array(0).share() >= tuning::streamed_bytes / Formula::inputs};
  return run(formula, Formula::All::cost + Formula::inputs, arrays);
}

template <class... Arrays>
bool assign_arrays(Statement& statement, Arrays... results) {
  const auto run = [&]<class F>(const F& formula, int cost, const JointArrays& arrays) {
    if (!arrays.lie_together()) return false;
    statement.round();
    statement.finish(true, [&] {
      for (const Slab& slab : arrays.array(0).slabs)
        arrays.run(JointMap<F>{formula}, cost, slab.box, true, statement.scratch);
    });
    return true;
  };
  return with_joint_formula(statement, Scalar<bool>{}, run, results...);
}

template <class T, class Op, class Arg, class... Arrays>
bool assign_with_total(Statement& statement, JointResult<Memory<T, 0>, Reduce<0, Op, Arg>> total,
                       Arrays... results) {
  const auto run = [&]<class F>(const F& formula, int cost, const JointArrays& arrays) {
    const Array& first = arrays.array(0);
    if (first.cut != 1) return false;
    using Loop = JointFold<ElementFolding<Op, Arguments<F>, ValueOf<Arg>>>;
    const Loop loop{{{{Callable<Op>(total.source.op)}}, {{{formula}}}}};
    const auto use = [&]<class State>(const State& state) {
      const auto result = Reducing<Op>{total.source.op}.finish(state, total.source.count);
      *total.out.data = as_batch<T, PlaneOf<0, State>::size>(result)[0];
    };
    JointSummation<Loop> sum(loop, cost, arrays, arrays.lie_together(), use);
    sum.run(statement, 1, {arrays.plans[0], 1, &first, first.whole, first.whole.size()});
    if (sum.writes) {
      statement.finish(true, [&] {
        for (const Slab& slab : first.slabs) sum.write_ends(slab.box, statement.scratch);
      });
    } else {
      statement.assign_together(plans_of(statement.scratch, results.out...),
                                plans_of(statement.scratch, results.source...));
    }
    return true;
  };
  return with_joint_formula(statement, child(total.source), run, results...);
}

/// False, with nothing done, if the results do not suit one loop. The list is turned, fewer than
/// `Turns` times, until a total is at its front.
template <int R, int Turns, class First, class... Rest>
bool assign_in_one_loop(Statement& statement, First first, Rest... rest) {
  if constexpr (Turns == 0 || sizeof...(Rest) == 0) {
    return false;
  } else if constexpr (!(... && is_array_result<Rest, R>)) {
    return global::assign_in_one_loop<R, Turns - 1>(statement, rest..., first);
  } else if constexpr (is_array_result<First, R>) {
    return global::assign_arrays(statement, first, rest...);
  } else if constexpr (is_total_result<First, R>) {
    return global::assign_with_total(statement, first, rest...);
  } else {
    return false;
  }
}

}  // namespace weft::inline WEFT_TARGET::detail::global
