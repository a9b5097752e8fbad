#pragma once

#include <expr/ops/arithmetic.hpp>
#include <tensor/gpu/lowering.hpp>

// Nodes each of whose elements is made of a few others. Their routes work the element out, and lead
// to it as a constant, so they join the launch of the formula around them.

namespace weft::inline WEFT_TARGET::detail {

template <class A, class B>
struct Cross;
WEFT_INLINE WEFT_DEVICE auto cross_component(const auto& a, const auto& b, Index k);
template <class Child, std::size_t Count>
struct OverlapAdd;

namespace device {

template <class Reader, int R>
WEFT_KERNEL auto lane_at(const Reader& reader, const Point<R>& at) {
  return one_lane(reader.template read<1>(trailing<Reader::rank>(at), 1, nullptr).items[0]);
}

/// The route to `element(at)`.
template <int R, class Element>
struct ComputedRoute {
  static constexpr int width = Element::width;

  Element element;

  static int flat_axes(const Shape<R>& /*shape*/) { return 1; }

  WEFT_KERNEL bool follow(const Point<R>& at, int count, const auto& visit) const {
    if (count > 1) return false;
    const auto value = element(at)[0];
    visit(ConstantReader<std::remove_const_t<decltype(value)>>{value}, Point<0>{});
    return true;
  }
};

template <class N, class Element>
auto computed(const N& node, const Element& element) {
  return routed(node, ComputedRoute<N::rank, Element>{element});
}

template <class A, class B>
struct CrossElement {
  static constexpr int width = largest(A::width, B::width);

  A a;
  B b;
  int axis;

  template <int R>
  WEFT_KERNEL auto operator()(const Point<R>& at) const {
    const Index own = index_on(at, axis);
    return cross_component([&](Index i) { return lane_at(a, moved(at, axis, i - own)); },
                           [&](Index i) { return lane_at(b, moved(at, axis, i - own)); }, own);
  }
};

template <class A, class B, int Lead>
auto reader_of(const Cross<A, B>& node, const Site<Lead>& site) {
  return computed(node, CrossElement<ReaderOf<A>, ReaderOf<B>>{
                            reader(child<0>(node), site.routed()),
                            reader(child<1>(node), site.routed()), node.axis});
}

/// The sum of the windows' elements that lie on one element of an image.
template <class Windows, int Count>
struct OverlapSum {
  using Sum = simd::BatchOf<typename Windows::value_type, 1>;
  static constexpr int width = Windows::width, rank = Windows::rank - Count;

  /// A `Slide`. A window covers `reach` indices beyond its first.
  struct Motion {
    int axis;
    Index places, padding, reach;
    Divisor stride, dilation;
  };

  Windows windows;
  std::array<Motion, Count> motions;

  WEFT_KERNEL Sum operator()(const Point<rank>& at) const {
    Point<Windows::rank> point{};
    WEFT_UNROLL
    for (int axis = 0; axis != rank; ++axis) point[axis] = at[axis];
    return sum_from<0>(point);
  }

  /// Tries each place of slide `I` whose window covers the element, and then the later slides.
  template <int I>
  WEFT_KERNEL Sum sum_from(const Point<Windows::rank>& at) const {
    if constexpr (I == Count) {
      return lane_at(windows, at);
    } else {
      const Motion& motion = motions[I];
      const Index own = index_on(at, motion.axis), padded = own + motion.padding;
      const Index last = motion.stride.quotient(padded);
      Sum total{};
      WEFT_DO_NOT_UNROLL
      for (Index place = last < motion.places ? last : motion.places - 1; place >= 0; --place) {
        const Index within = padded - place * static_cast<Index>(motion.stride.value);
        if (within > motion.reach) break;
        auto next = moved(at, motion.axis, place - own);
        next[rank + I] = motion.dilation.quotient(within);
        if (next[rank + I] * static_cast<Index>(motion.dilation.value) == within)
          total = op::Add()(total, sum_from<I + 1>(next));
      }
      return total;
    }
  }
};

template <class Child, std::size_t Count, int Lead>
auto reader_of(const OverlapAdd<Child, Count>& node, const Site<Lead>& site) {
  OverlapSum<ReaderOf<Child>, Count> sum{reader(child(node), site.routed()), {}};
  for (std::size_t i = 0; i < Count; ++i) {
    const auto& slide = node.slides[i];
    sum.motions[i] = {slide.axis,
                      child(node).shape[slide.axis],
                      slide.padding,
                      (slide.size - 1) * slide.dilation,
                      Divisor::of(slide.stride),
                      Divisor::of(slide.dilation)};
  }
  return computed(node, sum);
}

}  // namespace device
}  // namespace weft::inline WEFT_TARGET::detail
