#pragma once

#include <expr/engine/copy/packing.hpp>
#include <expr/kernels/stepper.hpp>
#include <expr/plans/reduce.hpp>

namespace weft::inline WEFT_TARGET::detail {

/// Folds the elements of each result one after another, which is all that a state that owns memory
/// allows. Threads take different results.
template <class Steps>
class SerialReducePlan final : public Plan {
 public:
  SerialReducePlan(std::span<const Index> shape, const Steps& steps, const Inputs& inputs,
                   AxisSet axes)
      : Plan(shape, erased<typename Steps::Result>), steps_(steps), inputs_(inputs), axes_(axes) {
    for (Plan* input : inputs)
      adopt(*input, input->rank() == std::ssize(inputs.shape()) ? std::countr_zero(axes) : 0);
    add_work(tuning::work_per_call * static_cast<double>(product(inputs.shape())));
  }

  const char* name() const override { return "serial reduce"; }

  void fill(const Box& box, const Strided& out, Scratch& scratch) const override {
    const auto [source, results] = before_reduction(box, out, inputs_.shape(), axes_);
    Dims one_result;
    for (const int axis : Below(source.rank))
      one_result[axis] = contains(axes_, axis) ? source.extent[axis] : 1;
    const Tiling parts(source, one_result);
    for (Index i = 0; i < parts.size(); ++i)
      store_element(results.within(source, parts[i]).data, fold(parts[i], scratch));
  }

 private:
  auto fold(const Box& box, Scratch& scratch) const {
    typename Steps::State state{};
    Index seen = 0;
    const Tiling tiles(box, tile_extents(box, Dims{}, tuning::buffered_box));
    for (Index number = 0; number < tiles.size(); ++number) {
      const Scratch::Scope scope(scratch);
      const Box tile = tiles[number];
      const std::byte* arrays[Steps::inputs];
      for (int k = 0; const Strided& input : inputs_.read(tile, scratch)) {
        const Strided packed = scratch.take(*input.element, tile);
        copy(tile, packed, input);
        arrays[k++] = packed.data;
      }
      for (Index i = 0, count = tile.size(); i < count; ++i) steps_.take(state, seen++, arrays, i);
    }
    return steps_.finish(state, seen);
  }

  Steps steps_;
  Inputs inputs_;
  AxisSet axes_;
};

}  // namespace weft::inline WEFT_TARGET::detail
