#pragma once

#include <expr/nodes/map.hpp>
#include <expr/ops/arithmetic.hpp>
#include <expr/plans/diff.hpp>

namespace weft::inline WEFT_TARGET::detail {

template <class Child>
struct Diff {
  using value_type = ValueOf<Child>;
  static constexpr int rank = Child::rank;

  Shape<rank> shape;
  int axis;
  Children<Child> children;

  template <class Other>
  Diff<Other> with(Other other) const {
    return {shape, axis, {std::move(other)}};
  }

  Plan& plan(Scratch& scratch) const {
    return diff_plan(shape, axis,
                     map_kernel<value_type>(scratch.make<decltype(difference())>(difference())),
                     child(*this).plan(scratch), scratch);
  }

  /// A higher order goes through scratch, whole.
  bool suits_direct() const {
    return order() == 1 || product(child(*this).shape) <= tuning::elements_per_call;
  }

  /// A block of rows reads one row beyond itself, which only memory has at hand.
  static constexpr bool takes_any_size = is_memory<Child>;

  void write(const Memory<value_type, rank>& out, Frame& frame) const {
    auto in = lend(child(*this), frame);
    if (order() == 0) return copy_directly(out, in);
    const Scratch::Scope scope(frame.scratch());
    const auto room = order() > 1 ? room_for<value_type>(in.shape, frame.scratch()) : out;
    for (Index left = order(); left > 0; --left) {
      const auto to = left > 1 ? part_of(room, axis, 0, in.shape[axis] - 1) : out;
      subtract_once(to, in);
      in = borrowed(to);
    }
  }

  [[gnu::noinline]] value_type element(Shape<rank> at, Frame& frame) const {
    // The frame's scratch could not be given back, since a stage below may take room in it.
    Scratch scratch;
    const auto line = scratch.array<value_type>(order() + 1);
    for (value_type& next : line) next = element_at(child(*this), at, frame), ++at[axis];
    for (Index left = order(); left > 0; --left) {
      for (Index i = 0; i < left; ++i)
        line[i] = subtracted<Scalar<value_type>>({line[i + 1]}, {line[i]}).compute(frame);
    }
    return line[0];
  }

  /// The same elements, if the order is 1.
  auto of_slices() const requires is_memory<Child> {
    Child later = child(*this), earlier = later;
    later.shape = earlier.shape = shape;
    later.data = moved_by(later.data, later.strides[axis]);
    return subtracted(std::move(later), std::move(earlier));
  }

 private:
  Index order() const { return child(*this).shape[axis] - shape[axis]; }

  void subtract_once(const Memory<value_type, rank>& out,
                     const Memory<const value_type, rank>& in) const {
    LoopOperand<rank> operands[3];
    operands[0].set(out);
    operands[1].set(part_of(in, axis, 1, out.shape[axis]));
    operands[2].set(part_of(in, axis, 0, out.shape[axis]));
    map_formula<value_type, OwnLoops{rank == 1, false}>(difference(), operands);
  }

  template <class N>
  static auto subtracted(N later, N earlier) {
    using Operator =
        std::conditional_t<std::same_as<value_type, bool>, std::bit_xor<>, op::Subtract>;
    return make_map<value_type>("diff", Operator(),
                                convert_node<Computed<value_type>>(std::move(later)),
                                convert_node<Computed<value_type>>(std::move(earlier)));
  }

  static auto difference() { return subtracted<Memory<const value_type, 0>>({}, {}).formula(); }
};

}  // namespace weft::inline WEFT_TARGET::detail
