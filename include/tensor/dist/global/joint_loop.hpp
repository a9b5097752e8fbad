#pragma once

#include <tensor/dist/global/aligned.hpp>
#include <tensor/storage/joint_loop.hpp>

// The results of a statement in one loop on each peer, where they are formulas of whole distributed
// arrays of one shape and cut, and at most one total of such a formula.

namespace weft::inline WEFT_TARGET::detail::global {

/// A serial result that suits one loop exactly when this one does on a slab.
template <class Out, class Source>
struct OnSlab {
  using type = void;
};
template <class Out, class Source>
requires is_array_formula<Out, Out::rank> && is_array_formula<Source, Out::rank>
struct OnSlab<Out, Source> {
  using Slab = Memory<ValueOf<Out>, Out::rank>;
  using type = JointResult<Slab, Slab>;
};
template <class T, class Op, class Arg>
requires is_array_formula<Arg, Arg::rank>
struct OnSlab<Memory<T, 0>, Reduce<0, Op, Arg>> {
  using type = JointResult<Memory<T, 0>, Reduce<0, Op, Memory<ValueOf<Arg>, Arg::rank>>>;
};

/// The loop of a total that stores nothing on its way. It takes several batches in a turn, or a
/// maximum would wait for each of its steps.
template <class Traits, class Op, class Bound>
struct LoneFold : JointFold<Traits, Op, Bound> {
  static constexpr int cost = Bound::cost + Bound::inputs;
};

/// The loop of some results, for `size` elements of each array.
template <class Results>
WEFT_INLINE auto loop_of(const Results& results, [[maybe_unused]] Index size) {
  if constexpr (Results::others > 0) {
    return results.loop(size);
  } else {
    const auto& total = results.first.source;
    using Arg = std::remove_cvref_t<decltype(child(total))>;
    using Op = decltype(total.op);
    const auto formula = operand_formula<Fusable<Arg>>(child(total));
    using Bound =
        ElementFolding<Op, Arguments<std::remove_const_t<decltype(formula)>>, ValueOf<Arg>>;
    return LoneFold<ReducerTraits<Op, ValueOf<Arg>>, Op, Bound>{
        {{{{Callable<Op>(total.op)}}, {{{formula}}}}}};
  }
}

/// Runs a joint loop on `count` elements. `data(i)` is the first of them in array `i`.
template <class Loop>
auto run_joint(const Loop& loop, const LoopArrays& arrays, Index count, const auto& data) {
  Stream lines[1 + Loop::inputs]{};
  for (const int i : Below(arrays.all.size()))
    lines[(i + 1) % (1 + Loop::inputs)] = {data(i), 0, 0, arrays.all[i]->element->size};
  return run_in_pieces(loop, lines, 1, count);
}

/// The total of a joint loop over arrays that are cut on their first axis. Its logical blocks are
/// always folded by that loop, so its bits do not depend on which of them can be stored on the way.
template <class Loop>
class JointSummation final : public Summation {
 public:
  using State = decltype(run_in_pieces(std::declval<Loop>(), nullptr, 0, 0));

  /// `plans` are those of the arrays.
  JointSummation(const Loop& loop, const LoopArrays& arrays, std::span<Plan* const> plans,
                 FunctionRef<void(const State&)> use)
      : Summation(plans[0]->whole(), all_axes(plans[0]->rank()),
                  Loop::cost * static_cast<double>(plans[0]->size())),
        loop_(loop),
        arrays_(arrays),
        plans_(plans),
        use_(use) {
    writes = arrays.outputs > 0 && arrays.lie_together();
  }

  void needs(const Box& box, Plan::Request visit) const override {
    for (const Plan* input : plans_.first(plans_.size() - arrays_.outputs)) visit(*input, box);
  }

  /// Writes the rows of a slab that belong to blocks which reach beyond it.
  void write_ends(const Box& slab, Scratch& scratch) const {
    const Box cells = blocks().cells_of(slab);
    for (Index cell = cells.offset[0]; cell < cells.end(0);
         cell += std::max<Index>(cells.extent[0] - 1, 1)) {
      const Box block = blocks().elements_of(cells.clipped(0, cell, cell + 1));
      if (!holds(slab, block)) run_on(block.within(slab), true, scratch);
    }
  }

 private:
  static State state_at(const std::byte* bytes) {
    return dist::MessageReader(bytes, sizeof(State)).get<State>();
  }

  /// Runs the loop on whole rows. Unless it `stores`, the outputs go nowhere.
  State run_on(const Box& box, bool stores, Scratch& scratch) const {
    const Scratch::Scope scope(scratch);
    return run_joint(loop_, arrays_, box.size(), [&](int i) {
      return arrays_.is_output(i) && !stores ? scratch.take(box.size() * plans_[i]->element().size)
                                             : plans_[i]->read(box, scratch).data;
    });
  }

  Index bytes(Index /*results*/) const override { return sizeof(State); }

  void fold(const Box& box, std::byte* states, Scratch& scratch) const override {
    const bool stores = writes && arrays_.all[0]->slab_around(box) != nullptr;
    dist::MessageWriter{states}.put(run_on(box, stores, scratch));
  }
  void merge(const Box& /*box*/, std::byte* left, std::byte* right,
             Scratch& /*scratch*/) const override {
    dist::MessageWriter{left}.put<State>(loop_.merge(state_at(left), state_at(right)));
  }
  void finish(const Box& /*box*/, std::byte* states, Scratch& /*scratch*/) const override {
    use_(state_at(states));
  }

  const Loop& loop_;
  const LoopArrays& arrays_;
  std::span<Plan* const> plans_;
  FunctionRef<void(const State&)> use_;
};

void assign_in_turn(Statement& statement, const auto&... results) {
  statement.assign_together(plans_of(statement.scratch, results.out...),
                            plans_of(statement.scratch, results.source...));
}

/// False, with nothing done, if the arrays do not suit one loop. Where they lie apart, a total is
/// folded by that loop all the same, and the arrays are then written in turn.
template <class Results>
bool assign_in_one_loop(Statement& statement, const Results& results) {
  using Loop = decltype(global::loop_of(results, 0));
  constexpr int count = Loop::inputs + !Results::folds;
  const Array* all[count];
  ArrayLister list{all};
  results.for_each_input(list);
  if constexpr (!Results::folds) list(results.first.out);
  const LoopArrays arrays{all, Results::others + !Results::folds};
  if (!arrays.suit_one_loop()) return false;
  const Array& first = *all[0];
  const Loop loop = global::loop_of(results, first.share() / first.element->size);
  if constexpr (Results::folds) {
    if (first.cut != 1) return false;
    Plan* plans[count];
    for (const int i : Below(count)) {
      plans[i] = &array_plan(*all[i], statement.scratch);
      statement.admit(*plans[i]);
      open_parts(*plans[i], PartPlan::Mode::quick);
    }
    const auto use = [&](const auto& state) {
      loop.finish(state, bytes_at(results.first.out.data), results.first.source.count);
    };
    JointSummation<Loop> sum(loop, arrays, plans, use);
    sum.run(statement, 1, {plans[0], 1, &first, first.whole, first.whole.size()});
    if constexpr (Results::others == 0) {
      statement.finish(true, [] {});
    } else if (sum.writes) {
      statement.finish(true, [&] {
        for (const Slab& slab : first.slabs) sum.write_ends(slab.box, statement.scratch);
      });
    } else {
      results.rest.apply([&](const auto&... each) { global::assign_in_turn(statement, each...); });
    }
  } else {
    if (!arrays.lie_together()) return false;
    arrays.write(statement, [&](int slab, Index size) {
      run_joint(loop, arrays, size, [&](int i) { return all[i]->slabs[slab].memory.data; });
    });
  }
  return true;
}

/// The same for a statement with one result. A map runs the kernel that its plan would. A costly
/// total is left to plans, which it hardly notices, so that it is compiled only once.
template <class Out, class Source>
WEFT_INLINE bool assign_in_own_loop([[maybe_unused]] Statement& statement,
                                    [[maybe_unused]] const Out& out,
                                    [[maybe_unused]] const Source& source) {
  using Serial = typename OnSlab<Out, Source>::type;
  if constexpr (Out::rank == 0 && !std::is_void_v<Serial>) {
    if constexpr (is_plain_total<Serial, Source::source_rank> && Source::is_cheap())
      return global::assign_in_one_loop(statement,
                                        joint_results(JointResult<Out, Source>{out, source}));
  } else if constexpr (!std::is_void_v<Serial> && Fusable<Source>) {
    auto formula = source.formula();
    constexpr int count = decltype(formula)::inputs + 1;
    const Array* arrays[count];
    ArrayLister list{arrays};
    source.for_each_input(list);
    list(out);
    return map_aligned<count>(statement, arrays, map_kernel<ValueOf<Source>>(formula),
                              decltype(formula)::cost);
  }
  return false;
}

}  // namespace weft::inline WEFT_TARGET::detail::global
