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

template <int R, class... Results>
concept SuitOneLoop = sizeof...(Results) > 1 && (0 + ... + is_total_result<Results, R>) <= 1 &&
                      (... && (is_array_result<Results, R> || is_total_result<Results, R>));

/// The arrays that a joint loop reads, and then the `outputs` that it writes, the first result
/// last.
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
  auto run(const Loop& loop, const Box& box, bool stores, Scratch& scratch) const {
    const Scratch::Scope scope(scratch);
    constexpr int count = 1 + Loop::inputs;
    Stream lines[count]{};
    for (const int i : Below(plans.size())) {
      const ErasedElement& element = plans[i]->element();
      std::byte* const data = is_output(i) && !stores ? scratch.take(box.size() * element.size)
                                                      : plans[i]->read(box, scratch).data;
      lines[(i + 1) % count] = {data, 0, 0, element.size};
    }
    return run_in_pieces(loop, lines, 1, box.size());
  }
};

/// The total of a joint loop over arrays that are cut on their first axis. Its logical blocks are
/// always folded by that loop, so its bits do not depend on which of them can be stored on the way.
template <class Loop>
class JointSummation final : public Summation {
 public:
  using State = decltype(run_in_pieces(std::declval<Loop>(), nullptr, 0, 0));

  JointSummation(const Loop& loop, const JointArrays& arrays, bool stores,
                 FunctionRef<void(const State&)> use)
      : Summation(arrays.plans[0]->whole(), all_axes(arrays.plans[0]->rank()),
                  Loop::cost * static_cast<double>(arrays.plans[0]->size())),
        loop_(loop),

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
      if (!holds(slab, block)) arrays_.run(loop_, block.within(slab), true, scratch);
    }
  }

 private:
  static State state_at(const std::byte* bytes) {
    return dist::MessageReader(bytes, sizeof(State)).get<State>();
  }

  Index bytes(Index /*results*/) const override { return sizeof(State); }

  void fold(const Box& box, std::byte* states, Scratch& scratch) const override {
    const bool stores = writes && arrays_.array(0).slab_around(box) != nullptr;
    dist::MessageWriter{states}.put(arrays_.run(loop_, box, stores, scratch));
  }
  void merge(const Box& /*box*/, std::byte* left, std::byte* right,
             Scratch& /*scratch*/) const override {
    dist::MessageWriter{left}.put<State>(loop_.merge(state_at(left), state_at(right)));
  }
  void finish(const Box& /*box*/, std::byte* states, Scratch& /*scratch*/) const override {
    use_(state_at(states));
  }

  const Loop& loop_;

  const JointArrays& arrays_;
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
  using Loop = decltype(results.loop(0));
  Plan* plans[Loop::inputs + !Results::folds];
  PlanCollector collect{statement.scratch, plans};
  results.for_each_input(collect);
  if constexpr (!Results::folds) collect(results.first.out);
  const JointArrays arrays{plans, Results::others + !Results::folds};
  if (!arrays.suit_one_loop()) return false;
  for (Plan* plan : plans) {
    statement.admit(*plan);
    open_parts(*plan, PartPlan::Mode::quick);
  }
  const Array& first = arrays.array(0);
  const Loop loop = results.loop(first.share() / plans[0]->element().size);
  if constexpr (Results::folds) {
    if (first.cut != 1) return false;
    const auto use = [&](const auto& state) {
      loop.finish(state, bytes_at(results.first.out.data), results.first.source.count);
    };
    JointSummation<Loop> sum(loop, arrays, arrays.lie_together(), use);
    sum.run(statement, 1, {arrays.plans[0], 1, &first, first.whole, first.whole.size()});
    if (sum.writes) {
      statement.finish(true, [&] {
        for (const Slab& slab : first.slabs) sum.write_ends(slab.box, statement.scratch);
      });
    } else {
      results.rest.apply([&](const auto&... each) { global::assign_in_turn(statement, each...); });
    }
  } else {
    if (!arrays.lie_together()) return false;
    statement.round();
    statement.finish(true, [&] {
      for (const Slab& slab : first.slabs) arrays.run(loop, slab.box, true, statement.scratch);
    });
  }
  return true;
}

}  // namespace weft::inline WEFT_TARGET::detail::global
