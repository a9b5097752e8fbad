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
  Kernel kernel_;
  Inputs inputs_;
};

WEFT_ENGINE Plan& map_plan(std::span<const Index> shape, const ErasedElement& element,
                           const Kernel& kernel, int cost, std::span<Plan*> inputs,
                           Scratch& scratch) {
  return scratch.make<MapPlan>(shape, element, kernel, cost, inputs);
}

}  // namespace weft::inline WEFT_TARGET::detail
