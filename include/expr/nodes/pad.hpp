#pragma once

#include <expr/nodes/elementwise.hpp>
#include <expr/nodes/statement/by_slices.hpp>
#include <expr/plans/pad.hpp>

namespace weft::inline WEFT_TARGET {
namespace detail {

/// Writes a slice of a padded node. On the axes before `Axis` it is one run, and `steps` has the
/// node's own indices.
template <int Axis = 0, class N, class T, int R>
[[gnu::noinline, gnu::flatten]] void write_padded(const Memory<T, R>& out, const N& node,
                                                  const IndexSteps<R>& steps,
                                                  const Shape<R>& before, pad_mode mode, T value,
                                                  Frame& frame) {
  const PaddedAxis padded{node.shape[Axis], before[Axis], mode};
  const Index count = out.shape[Axis];
  const Index period =
      count / 2 >= padded.period() && !out.region().may_repeat() ? padded.period() : count;
  for (Index at = 0, length = 0; at < period; at += length) {
    IndexSteps<R> own{copy_of(steps.first), copy_of(steps.step)};
    own.first[Axis] = steps.at(Axis, at);
    const PaddedAxis::Run run = padded.run_at(own.first[Axis]);
    length = own.count_below(Axis, period - at, run.end);
    own.first[Axis] = run.source;
    own.step[Axis] *= run.step;
    const auto part = part_of(out, Axis, at, length);
    if (mode == pad_mode::constant && run.number != 0) {
      copy_directly(part, Memory<const T, 0>({}, {}, &value), true);
    } else if constexpr (Axis + 1 < R) {
      write_padded<Axis + 1>(part, node, own, before, mode, value, frame);
    } else {
      write_slice_of(node, own, part, frame);
    }
  }
  // Each copy doubles the periods of a tiling.
  for (Index at = period; at < count; at *= 2)
    write_slice_of(out, IndexSteps<R>::all(), part_of(out, Axis, at, lesser(at, count - at)),
                   frame);
}

/// The same for all of some padded memory.
template <class T, int R>
WEFT_INLINE void write_padded(const Memory<T, R>& out, const Memory<const T, R>& in,
                              const Shape<R>& before, pad_mode mode, T value) {
  Frame unused(nullptr, nullptr);
  if (product(out.shape) > 0)
    write_padded(out, in, IndexSteps<R>::all(), before, mode, value, unused);
}

/// A window on `Child` continued beyond its ends. It is writable if it shows each element once.
template <class Child>
struct Pad {
  using value_type = ValueOf<Child>;
  static constexpr int rank = Child::rank;
  static constexpr bool writable = WritableNode<Child>;
  static constexpr bool copies = true;
  static constexpr bool in_line = true;

  Shape<rank> shape;
  /// The index of the child's first element.
  Shape<rank> before;
  pad_mode mode;
  value_type value;
  Children<Child> children;

  WEFT_INLINE Pad(const Shape<rank>& extents, const Shape<rank>& start, pad_mode how,
                  value_type filling, Children<Child>&& source)
      : shape(copy_of(extents)),
        before(copy_of(start)),
        mode(how),
        value(filling),
        children(std::move(source)) {}
  WEFT_INLINE_VALUE(Pad);

  template <class Other>
  Pad<Other> with(Other other) const {
    return {shape, before, mode, value, {std::move(other)}};
  }

  Plan& plan(Scratch& scratch) const {
    return pad_plan(shape, before.data(), mode, &value, child(*this).plan(scratch), scratch);
  }

  ElementOrValue<value_type, writable> element(Shape<rank> at, Frame& frame) const {
    for (int axis = 0; axis < rank; ++axis) {
      const auto run = PaddedAxis{child(*this).shape[axis], before[axis], mode}.run_at(at[axis]);
      if constexpr (!writable) {
        if (mode == pad_mode::constant && run.number != 0) return value;
      }
      at[axis] = run.source;
    }
    return element_at(child(*this), at, frame);
  }

  WEFT_INLINE void write(const Memory<value_type, rank>& out, Frame& frame) const {
    const auto in = detail::lend(child(*this), frame);
    if constexpr (rank == 0) {
      *out.data = *in.data;
    } else {
      write_padded(for_call(out), for_call(in), copy_of(before), mode, value);
    }
  }

  void write_slice(const IndexSteps<rank>& steps, const Memory<value_type, rank>& out,
                   Frame& frame) const requires(rank > 0) {
    if constexpr (is_memory<Child>) {
      // Whole pads share this code.
      write_padded(out, borrowed(child(*this)), steps, before, mode, value, frame);
    } else {
      write_padded(out, child(*this), steps, before, mode, value, frame);
    }
  }
};

/// A pad that wraps, and has the shape of its child.
template <class Child>
struct Roll : Pad<Child> {
  static constexpr bool is_rolled_vector = is_memory<Child> && Child::rank == 1;

  static constexpr bool stores = Stores<Child>;

  WEFT_INLINE Roll(const Shape<Child::rank>& extents, Child&& source)
      : Pad<Child>(extents, {}, pad_mode::wrap, {}, {std::move(source)}) {}
  WEFT_INLINE_VALUE(Roll);

  /// The child gets the values rolled back.
  void store(const Memory<const ValueOf<Child>, Child::rank>& values, Frame& frame) const {
    const auto room = room_for<ValueOf<Child>>(this->shape, frame.scratch());
    auto back = this->before;
    for (Index& shift : back) shift = -shift;
    write_padded(room, values, back, pad_mode::wrap, {});
    store_directly(child(*this), borrowed(room), frame);
  }

  /// The index at which it shows the first element of a vector.
  WEFT_INLINE Index seam() const {
    return this->before[0] + (this->before[0] < 0 ? this->shape[0] : 0);
  }
};

/// The elements to add before and after one axis.
using Margins = std::array<Index, 2>;

/// Lengthens `shape`, and sets `before`. A single pair of margins serves every axis.
WEFT_ENGINE void pad_shape(std::span<const Margins> widths, pad_mode mode, std::span<Index> shape,
                           std::span<Index> before) {
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    const Margins& margins = widths[widths.size() == 1 ? 0 : axis];
    if (margins[0] < 0 || margins[1] < 0) {
      fail<ShapeError>("pad: widths ", margins, " on axis ", axis, " are negative");
    }
    const Index added = add_extents("pad", margins[0], margins[1]);
    if (shape[axis] == 0 && added > 0 && mode != pad_mode::constant) {
      fail<ShapeError>("pad: axis ", axis, " is empty, so only constant mode can extend it");
    }
    before[axis] = margins[0];
    shape[axis] = add_extents("pad", shape[axis], added);
  }
  check_shape("pad", shape, 2);
}

}  // namespace detail

/// `e` with elements added at both ends of each axis: `{{before, after}, ...}` of them. In constant
/// mode they are `value`. It is read-only.
template <Expression E, std::size_t N, Element S = bool>
auto pad(E&& e, const std::array<std::array<Index, 2>, N>& widths,
         pad_mode mode = pad_mode::constant, S value = {}) {
  using T = detail::ValueOf<E>;
  static_assert(N == 1 || N == detail::rank_of<E>,
                "weft: pad needs one pair of widths, or one pair for each axis");
  detail::check_assignable<T, S>();
  auto child = detail::operand_node(std::forward<E>(e));
  const auto shape = child.shape;
  detail::Pad<decltype(child)> node{
      shape, {}, mode, detail::scalar_as<T>(value), {std::move(child)}};
  detail::pad_shape(widths, mode, node.shape, node.before);
  return Exp(std::move(node));
}

template <Expression E, std::size_t N, Element S = bool>
auto pad(E&& e, const detail::Braced<2> (&widths)[N], pad_mode mode = pad_mode::constant,
         S value = {}) {
  std::array<detail::Margins, N> pairs{};
  for (std::size_t axis = 0; axis < N; ++axis) pairs[axis] = detail::to_shape(widths[axis]);
  return pad(std::forward<E>(e), pairs, mode, value);
}

/// The same `{before, after}` on every axis.
template <Expression E, std::size_t N, Element S = bool>
requires(N == 2) auto pad(E&& e, const detail::Braced<N>& widths,
                          pad_mode mode = pad_mode::constant, S value = {}) {
  return pad(std::forward<E>(e), std::array<detail::Margins, 1>{detail::to_shape(widths)}, mode,
             value);
}

/// The same width on every side.
template <Expression E, Element S = bool>
auto pad(E&& e, std::integral auto width, pad_mode mode = pad_mode::constant, S value = {}) {
  return pad(std::forward<E>(e), {width, width}, mode, value);
}

}  // namespace weft::inline WEFT_TARGET
