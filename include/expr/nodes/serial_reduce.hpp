#pragma once

#include <expr/nodes/reduce.hpp>

namespace weft::inline WEFT_TARGET::detail {

/// Folds the elements of each result one after another, which is all that a state that owns memory
/// allows. Threads take different results.
class SerialReducePlan final : public Plan {
 public:
  /// Takes `count` elements of each input, contiguous.
  using Visit = FunctionRef<void(const std::byte* const* inputs, Index count)>;
  /// Calls a `Visit` for all the elements of one result, in order.
  using Elements = FunctionRef<void(Visit)>;
  using Folder = void (*)(const void* reducer, Elements elements, std::byte* result);

  SerialReducePlan(std::span<const Index> shape, const ErasedElement& element, Folder folder,
                   const void* reducer, std::span<Plan*> inputs, AxisSet axes)
      : Plan(shape, element), folder_(folder), reducer_(reducer), inputs_(inputs), axes_(axes) {
    for (Plan* input : inputs) adopt(*input, std::countr_zero(axes));
    add_work(32 * static_cast<double>(inputs[0]->size()));
  }

  const char* name() const override { return "reduce"; }

  void fill(const Box& box, const Strided& out, Scratch& scratch) const override {
    Dims ones;
    ones.fill(1);
    const Tiling results(box, ones);
    for (Index i = 0; i < results.size(); ++i) {
      const Box result = results[i];
      Box source = inputs_[0]->whole();
      for (int axis = 0, own = 0; axis < source.rank; ++axis) {
        if (!contains(axes_, axis))
          source = source.clipped(axis, result.offset[own], result.end(own));
        if (!contains(axes_, axis) || rank() == source.rank) ++own;
      }
      folder_(
          reducer_, [&](Visit visit) { read_in_order(source, visit, scratch); },
          out.within(box, result).data);
    }
  }

 private:
  void read_in_order(const Box& box, Visit visit, Scratch& scratch) const {
    const Tiling tiles(box, tile_extents(box, Dims{}, tuning::buffered_box));
    for (Index i = 0; i < tiles.size(); ++i) {
      const Scratch::Scope scope(scratch);
      const auto data = scratch.array<const std::byte*>(inputs_.size());
      for (std::size_t k = 0; k < data.size(); ++k) {
        const Strided memory = scratch.take(inputs_[k]->element(), tiles[i]);
        inputs_[k]->fill(tiles[i], memory, scratch);
        data[k] = memory.data;
      }
      visit(data.data(), tiles[i].size());
    }
  }

  Folder folder_;
  const void* reducer_;
  std::span<Plan*> inputs_;
  AxisSet axes_;
};

/// A reduction whose state is not plain bytes.
template <int R, class Op, class... Args>
struct SerialReduce {
  using Steps = SingleStepper<Op, ValueOf<Args>...>;
  using value_type = typename Steps::Result;
  static constexpr int rank = R;
  static constexpr bool summary = true;

  Shape<R> shape;
  Reduce<R, Op, Args...> job;

  Plan& plan(Scratch& scratch) const {
    if constexpr (HasEmptyResult<Op>) {
      if (job.count == 0) {
        return constant_plan(
            shape, scratch.make<value_type>(Steps{Callable<Op>(job.op)}.empty_result()), scratch);
      }
    }
    const auto inputs =
        job.children.apply([&](const Args&... nodes) { return plans_of(scratch, nodes...); });
    for (Plan*& input : inputs) input = &broadcast_plan(*input, job.source, scratch);
    auto& plan =
        scratch.make<SerialReducePlan>(shape, erased<value_type>, fold, &job.op, inputs, job.axes);
    return scratch.make<Stage>(plan, job.identity);
  }

 private:
  static void fold(const void* op, SerialReducePlan::Elements elements, std::byte* result) {
    const Steps steps{Callable<Op>(*static_cast<const Op*>(op))};
    typename Steps::State state{};
    Index seen = 0;
    elements([&](const std::byte* const* inputs, Index count) {
      for (Index i = 0; i < count; ++i) steps.take(state, seen++, inputs, i);
    });
    store_element(result, steps.finish(state, seen));
  }
};

/// The node that can fold this reduction's states.
template <int R, class Op, class... Args>
WEFT_INLINE auto foldable(Reduce<R, Op, Args...> job) {
  if constexpr (is_plain_state<typename Reduce<R, Op, Args...>::Traits::Stored>) {
    return job;
  } else {
    return SerialReduce<R, Op, Args...>{job.shape, std::move(job)};
  }
}

}  // namespace weft::inline WEFT_TARGET::detail
