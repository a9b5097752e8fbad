#pragma once

#include <expr/engine/loops/inputs.hpp>

namespace weft::inline WEFT_TARGET::detail {

/// Applies an elementwise kernel to its inputs.
class MapPlan final : public Plan {
 public:
  MapPlan(std::span<const Index> shape, const ErasedElement& element, const Kernel& kernel,
          int cost, std::span<Plan* const> inputs)
      : Plan(shape, element, cost), kernel_(kernel), inputs_(shape, inputs) {
    for (Plan* input : inputs) adopt(*input, input->rank() == rank() ? rank() : 0);
    if (!kernel.cheap && size() >= tuning::task_box) mark_far_inputs();
  }

  [[gnu::noinline]] void fill(const Box& box, const Strided& out, Scratch& scratch) const override {
    const Scratch::Scope scope(scratch);
    const Loan loan = inputs_.lends(box, (kernel_.cheap ? 1 : 2) * tuning::least_cut_row);
    if (loan.granted) {
      const auto operands = inputs_.read(box, scratch, 1);
      operands[0] = out;
      run_elementwise(kernel_, box, operands, scratch);
    } else if (loan.has_cut()) {
      fill(loan.before(box), out, scratch);
      fill(loan.after(box), out.within(box, loan.after(box)), scratch);
    } else {
      Dims grain{};
      prefer(grain);
      const Index budget = box.size() > tuning::task_box ? tuning::task_box : tuning::input_box;
      const Tiling tiles(box, tile_extents(box, grain, budget));
      for (Index i = 0; i < tiles.size(); ++i) fill(tiles[i], out.within(box, tiles[i]), scratch);
    }
  }

  void prefer(Dims& grain) const override { inputs_.prefer(grain); }

  void ask(const Box& box, Request request) const override { inputs_.ask(box, request); }

  const char* name() const override { return "loop"; }

 private:
  /// Operands that would each fit the cache may not fit it together, and are then prefetched.
  [[gnu::noinline]] void mark_far_inputs() const {
    const auto range_of = [](const Plan* plan) {
      const bool is_large = plan->role() == Role::memory && plan->size() >= tuning::task_box &&
                            plan->element().size > 0;
      return is_large ? static_cast<const MemoryPlan*>(plan)->region().range() : AddressRange{};
    };
    double bytes = static_cast<double>(size()) * static_cast<double>(element().size);
    for (auto input = inputs_.begin(); input != inputs_.end(); ++input) {
      const AddressRange own = range_of(*input);
      const auto meets = [&](const Plan* earlier) { return own.meets(range_of(earlier)); };
      if (std::none_of(inputs_.begin(), input, meets))
        bytes += static_cast<double>(own.end - own.begin);
    }
    if (bytes < 2 * tuning::streamed_bytes) return;
    for (Plan* input : inputs_) {
      if (range_of(input).end != 0) static_cast<MemoryPlan*>(input)->memory.streamed = true;
    }
  }

  Kernel kernel_;
  Inputs inputs_;
};

WEFT_ENGINE Plan& map_plan(std::span<const Index> shape, const ErasedElement& element,
                           const Kernel& kernel, int cost, std::span<Plan*> inputs,
                           Scratch& scratch) {
  return scratch.make<MapPlan>(shape, element, kernel, cost, inputs);
}

}  // namespace weft::inline WEFT_TARGET::detail
