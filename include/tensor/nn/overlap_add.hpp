#pragma once

#include <expr/ops/arithmetic.hpp>
#include <tensor/nn/sliding.hpp>

namespace weft::inline WEFT_TARGET::detail {

/// The adjoint of `windows`: each element is the sum of the windows' elements that lie on it.
///
/// It adds one layer at a time: a set of elements that land evenly spaced, no two in one place.
/// With 3 x 3 windows there are nine, each holding the same element of every window. On an axis
/// with fewer windows than a window has elements, a layer is every element of one window instead.
class OverlapAddPlan final : public Plan {
 public:
  OverlapAddPlan(std::span<const Index> shape, std::span<const Slide> slides, const Kernel& add,
                 Plan& windows)
      : Plan(shape, windows.element()), slides_(slides), add_(add), windows_(windows) {
    adopt(windows, slides.front().axis);
    for (const Slide& slide : slides) apart_ &= (slide.size - 1) * slide.dilation < slide.stride;
  }

  void fill(const Box& box, const Strided& out, Scratch& scratch) const override {
    static constexpr std::complex<double> zero;
    copy(box, out, {bytes_at(&zero), &element()});
    Box layer = box;
    layer.rank = windows_.rank();
    add_layers(0, box, layer, {out.data, out.element, out.stride}, scratch);
  }

  const char* name() const override { return "overlap_add"; }

  /// Asks for whole images, since two parts of one would both read the windows on their border.
  void prefer(Dims& grain) const override {
    std::fill(grain.begin() + slides_.front().axis, grain.begin() + rank(), whole_axis);
  }

 private:
  /// Chooses a layer on each slide from number `next` on. `target` is where `layer` lands.
  void add_layers(std::size_t next, const Box& box, Box layer, Strided target,
                  Scratch& scratch) const {
    if (next == slides_.size()) return add(layer, target, scratch);
    const Slide& slide = slides_[next];
    struct Motion {
      int axis;
      Index step;
    };
    Motion fixed{rank() + static_cast<int>(next), slide.dilation};
    Motion moving{slide.axis, slide.stride};
    const auto count = [&](const Motion& motion) { return windows_.shape()[motion.axis]; };
    if (count(fixed) > count(moving)) std::swap(fixed, moving);
    std::byte* const origin = target.data;
    const Index unit = target.stride[slide.axis];
    target.stride[moving.axis] = count(moving) > 1 ? moving.step * unit : 0;
    layer.extent[fixed.axis] = 1;
    for (Index i = 0; i < count(fixed); ++i) {
      // Where in the box the first element of this layer would land.
      const Index first = i * fixed.step - slide.padding - box.offset[slide.axis];
      const auto before = [&](Index index) {
        return std::min(count(moving), ceil_div(std::max<Index>(index - first, 0), moving.step));
      };
      layer.offset[fixed.axis] = i;
      layer.offset[moving.axis] = before(0);
      layer.extent[moving.axis] = before(box.extent[slide.axis]) - before(0);
      if (layer.extent[moving.axis] == 0) continue;
      target.data = origin + (first + before(0) * moving.step) * unit;
      add_layers(next + 1, box, layer, target, scratch);
    }
  }

  void add(const Box& layer, const Strided& target, Scratch& scratch) const {
    const Scratch::Scope scope(scratch);
    if (apart_) return windows_.fill(layer, target, scratch);
    Strided operands[] = {target, target, windows_.read(layer, scratch)};
    run_elementwise(add_, layer, operands, scratch);
  }

  std::span<const Slide> slides_;
  Kernel add_;
  const Plan& windows_;
  bool apart_ = true;
};

template <class Child, std::size_t Count>
struct OverlapAdd {
  using value_type = ValueOf<Child>;
  static constexpr int rank = Child::rank - Count;

  Shape<rank> shape;
  Slides<Count> slides;
  Children<Child> children;

  template <class Other>
  OverlapAdd<Other, Count> with(Other other) const {
    return {shape, slides, {std::move(other)}};
  }

  Plan& plan(Scratch& scratch) const {
    using Sum = Apply<value_type, op::Add, Load<value_type>, Load<value_type>>;
    const Sum& sum = scratch.make<Sum>(Sum{Callable<op::Add>(op::Add()), {}});
    return scratch.make<OverlapAddPlan>(shape, slides, map_kernel<value_type>(sum),
                                        child(*this).plan(scratch));
  }
};

/// The image of this shape on which `e`, shaped as its `windows` are, adds up.
template <class E, int R, std::size_t Count>
auto overlap_add(E&& e, const Shape<R>& image, const Slides<Count>& slides) {
  auto child = operand_as<Computed<ValueOf<E>>>(std::forward<E>(e));
  return cast<ValueOf<E>>(
      Exp(OverlapAdd<decltype(child), Count>{image, slides, {std::move(child)}}));
}

}  // namespace weft::inline WEFT_TARGET::detail
