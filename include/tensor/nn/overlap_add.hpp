#pragma once

#include <expr/ops/arithmetic.hpp>
#include <tensor/nn/sliding.hpp>

namespace weft::inline WEFT_TARGET::detail {

/// Whether no element lies in two windows, so that none need be added.
inline bool are_apart(std::span<const Slide> slides) {
  return std::all_of(slides.begin(), slides.end(), [](const Slide& slide) {
    return (slide.size - 1) * slide.dilation < slide.stride;
  });
}

/// The adjoint of `windows`: each element is the sum of the windows' elements that lie on it.
///
/// It adds one layer at a time: a set of elements that land evenly spaced, no two in one place.
/// With 3 x 3 windows there are nine, each holding the same element of every window. On an axis
/// with fewer windows than a window has elements, a layer is every element of one window instead.
class OverlapAddPlan final : public Plan {
 public:
  OverlapAddPlan(std::span<const Index> shape, std::span<const Slide> slides, const Kernel& add,
                 Plan& windows)
      : Plan(shape, windows.element()),
        slides_(slides),
        add_(add),
        windows_(windows),
        apart_(are_apart(slides)) {
    adopt(windows, slides.front().axis);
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
  bool apart_;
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

  bool suits_direct() const {
    bool suits = product(child(*this).shape) <= tuning::added_singly;
    for (const Slide& slide : slides) suits = suits && slide.padding <= shape[slide.axis];
    return suits;
  }

  /// Adds single elements, layer by layer as the plan does, into an image that has its padding.
  Memory<const value_type, rank> lend(Frame& frame) const {
    auto in = detail::lend(child(*this), frame);
    Shape<rank> padded = shape;
    for (const Slide& slide : slides) padded[slide.axis] += 2 * slide.padding;
    const auto room = room_for<value_type>(padded, frame.scratch());
    std::fill_n(room.data, product(padded), value_type());
    Memory<const value_type, rank> image(shape, room.strides, room.data);
    Shape<Child::rank> lands{};
    std::copy(room.strides.begin(), room.strides.end(), lands.begin());
    for (int own = rank; const Slide& slide : slides) {
      const Index unit = room.strides[slide.axis];
      image.data = moved_by(image.data, slide.padding * unit);
      // A step that is never taken may be of any size.
      lands[slide.axis] = in.shape[slide.axis] > 1 ? slide.stride * unit : 0;
      lands[own] = slide.size > 1 ? slide.dilation * unit : 0;
      if (slide.size > in.shape[slide.axis]) {
        for (auto* each : {&in.shape, &in.strides, &lands})
          std::swap((*each)[own], (*each)[slide.axis]);
      }
      ++own;
    }
    for (auto* each : {&in.shape, &in.strides, &lands})
      std::rotate(each->begin(), each->begin() + rank, each->end());
    const bool copies = are_apart(slides);
    for_each_offset(
        in.shape, std::array{lands, in.strides}, [&](const auto& at) WEFT_INLINE_LAMBDA {
          using Term = Scalar<value_type>;
          value_type& sum = room.data[at[0]];
          const value_type term = in.data[at[1]];
          sum = copies
                    ? term
                    : make_map<value_type>("add", op::Add(), Term{sum}, Term{term}).compute(frame);
        });
    return image;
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
