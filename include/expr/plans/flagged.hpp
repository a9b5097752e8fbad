#pragma once

#include <expr/engine/schedule/destinations.hpp>
#include <expr/simd/masked_copy.hpp>

namespace weft::inline WEFT_TARGET::detail {

/// Fills only the elements whose flag is set, so it must write its destination directly.
class FlaggedPlan final : public Plan {
 public:
  FlaggedPlan(std::span<const Index> shape, const Strided& values, const Strided& flags)
      : Plan(shape, *values.element, 3), values_(values), flags_(flags) {}

  void fill(const Box& box, const Strided& out, Scratch& /*scratch*/) const override {
    static constexpr std::array by_size{simd::copy_flagged<1>, simd::copy_flagged<2>,
                                        simd::copy_flagged<4>, simd::copy_flagged<8>,
                                        simd::copy_flagged<16>};
    const auto copy_row = by_size[std::countr_zero(static_cast<unsigned>(element().size))];
    Strided walked[] = {out, values_, flags_};
    for (int axis = 0; axis < box.rank; ++axis) {
      for (const int i : {1, 2}) walked[i].data += box.offset[axis] * walked[i].stride[axis];
    }
    Nest nest(box, walked);
    nest.simplify(2);
    const int last = nest.rank - 1;
    if (nest.extent[last] < tuning::short_loop && nest.extent[last - 1] > tuning::short_loop)
      nest.swap_axes(last - 1, last);
    nest.walk(last, [&] {
      const auto& [to, from, flags] = walked;
      copy_row(to.data, to.stride[last], from.data, from.stride[last], flags.data,
               flags.stride[last], nest.extent[last]);
    });
  }

  bool skips_elements() const override { return true; }

 private:
  Strided values_, flags_;
};

/// Writes `values` where `flags` are true; neither overlaps `destination`. Its other elements are
/// left untouched, since another thread may be writing them.
WEFT_ENGINE void write_flagged(Plan& destination, const Strided& values, const Strided& flags,
                               Scratch& scratch) {
  if (destination.size() == 0) return;
  const FlaggedPlan source(destination.shape(), values, flags);
  Plan* const written[] = {&destination};
  const bool threaded = threads_for(source.work()) > 1 && !Destinations(written, scratch).repeats();
  transfer_in_tasks(source, destination, source.whole(), threaded, scratch);
}

}  // namespace weft::inline WEFT_TARGET::detail
