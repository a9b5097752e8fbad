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

  /// Runs `loop` on a slab, or on whole rows. Unless it `stores`, the outputs go nowhere. A fold
  /// finishes into `total`, and any other loop writes the last of the arrays itself.
  template <class Loop>
  void run(const Loop& loop, int cost, const Box& box, bool stores, std::byte* total,
           Scratch& scratch) const {
    const Scratch::Scope scope(scratch);
    const Index count = box.size();
    LoopOperand<1> lines[1 + Loop::inputs];
    std::array<Stream, 1 + Loop::inputs> streams{{{total, 0, 0, 0}}};
    for (const int i : Below(plans.size())) {
      const ErasedElement& element = plans[i]->element();
      std::byte* const data = is_output(i) && !stores ? scratch.take(count * element.size)
                                                      : plans[i]->read(box, scratch).data;
      if (i < Loop::inputs) lines[1 + i].set_line(data, element, count, element.size, false);
      if (i == Loop::inputs) streams[0] = {data, 0, 0, element.size};
    }
    run_in_pieces(loop, InlineLines<Loop::inputs>(lines, count, IntsBelow<Loop::inputs>()), streams,
                  1, count, cost);
  }
};

/// The total of a joint loop over arrays that are cut on their first axis. Its logical blocks are
/// always folded by that loop, so its bits do not depend on which of them can be stored on the way.
template <class Loop>
class JointSummation final : public Summation {
 public:
  JointSummation(const Loop& loop, int cost, const JointArrays& arrays, std::byte* total)
      : Summation(arrays.plans[0]->whole(), all_axes(arrays.plans[0]->rank()),
                  cost * static_cast<double>(arrays.plans[0]->size())),
        loop_{loop},
        cost_(cost),
        arrays_(arrays),
        total_(total) {
    writes = arrays.lie_together();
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
      if (!holds(slab, block))
        arrays_.run(loop_, cost_, block.within(slab), true, scratch.take(sizeof(State)), scratch);
    }
  }

 private:
  using State =
      decltype(std::declval<Loop>().run(std::declval<InlineLines<Loop::inputs>>(), nullptr, 0));

  /// It leaves the state of a block, to be merged with others.
  struct Unfinished : Loop {
    static void finish(const State& state, std::byte* out, Index /*count*/) {
      dist::MessageWriter{out}.put(state);
    }
  };

  static State state_at(const std::byte* bytes) {
    return dist::MessageReader(bytes, sizeof(State)).get<State>();
  }

  Index bytes(Index /*results*/) const override { return sizeof(State); }

  void fold(const Box& box, std::byte* states, Scratch& scratch) const override {
    const bool stores = writes && arrays_.array(0).slab_around(box) != nullptr;
    arrays_.run(loop_, cost_, box, stores, states, scratch);
  }
  void merge(const Box& /*box*/, std::byte* left, std::byte* right,
             Scratch& /*scratch*/) const override {
    dist::MessageWriter{left}.put<State>(loop_.merge(state_at(left), state_at(right)));
  }
  void finish(const Box& /*box*/, std::byte* states, Scratch& /*scratch*/) const override {
    loop_.Loop::finish(state_at(states), total_, space.size());
  }

  Unfinished loop_;
  int cost_;
  const JointArrays& arrays_;
  std::byte* total_;
};

template <int R, class... Results>
inline constexpr bool suit_loop_on_peers = sizeof...(Results) > 1 &&
                                           (0 + ... + is_total_result<Results, R>) <= 1 &&
                                           (... && (is_array_result<Results, R> ||
                                                    is_total_result<Results, R>));

/// Writes results that `suit_loop_on_peers`; false, with nothing done, if their arrays do not.
template <class Out, class Source, class... Outs, class... Sources>
bool assign_in_loop_on_peers(Statement& statement, JointResult<Out, Source> first,
                             JointResult<Outs, Sources>... rest) {
  if constexpr ((... || (Outs::rank == 0))) {
    // The list is turned until the total is at its front.
    return assign_in_loop_on_peers(statement, rest..., first);
  } else {
    constexpr bool folds = Out::rank == 0;
    const auto& own = [&]() -> const auto& {
      if constexpr (folds) {
        return child(first.source);
      } else {
        return first.source;
      }
    }
    ();
    constexpr bool is_fused = Fusable<std::remove_cvref_t<decltype(own)>>;
    using Formula = Storing<folds, decltype(operand_formula<is_fused>(own)),
                            decltype(operand_formula<Fusable<Sources>>(rest.source))...>;
    constexpr int cost = Formula::All::cost + Formula::inputs;
    Scratch& scratch = statement.scratch;
    Plan* plans[Formula::inputs + (folds ? 0 : 1)];
    PlanCollector collect{scratch, plans};
    for_each_operand<is_fused>(own, collect);
    (for_each_operand<Fusable<Sources>>(rest.source, collect), ...);
    (collect(rest.out), ...);
    if constexpr (!folds) collect(first.out);
    const JointArrays arrays{plans, std::size(plans) - Formula::All::inputs};
    if (!arrays.suit_one_loop() || !(folds ? arrays.array(0).cut == 1 : arrays.lie_together()))
      return false;
    for (Plan* plan : plans) {
      statement.admit(*plan);
      open_parts(*plan, PartPlan::Mode::quick);
    }
    const Array& like = arrays.array(0);
    const auto loop = joint_loop<ValueOf<Out>>(
        first.source, Formula{{{{operand_formula<is_fused>(own)},
                                {operand_formula<Fusable<Sources>>(rest.source)}...}},
                              like.share() >= tuning::streamed_bytes / std::ssize(plans)});
    if constexpr (folds) {
      JointSummation sum(loop, cost, arrays, bytes_at(first.out.data));
      sum.run(statement, 1, {plans[0], 1, &like, like.whole, like.whole.size()});
      if (sum.writes) {
        statement.finish(true, [&] {
          for (const Slab& slab : like.slabs) sum.write_ends(slab.box, scratch);
        });
      } else {
        statement.assign_together(plans_of(scratch, rest.out...),
                                  plans_of(scratch, rest.source...));
      }
    } else {
      statement.round();
      statement.finish(true, [&] {
        for (const Slab& slab : like.slabs)
          arrays.run(loop, cost, slab.box, true, nullptr, scratch);
      });
    }
    return true;
  }
}

}  // namespace weft::inline WEFT_TARGET::detail::global
