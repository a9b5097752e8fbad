#pragma once

#include <expr/nodes/elementwise.hpp>
#include <expr/ops/arithmetic.hpp>
#include <tensor/storage/fixed.hpp>

namespace weft::inline WEFT_TARGET {
namespace detail {

/// Component `k` of a cross product, where `a(i)` and `b(i)` give batches of component `i`.
WEFT_INLINE WEFT_DEVICE auto cross_component(const auto& a, const auto& b, Index k) {
  const Index i = (k + 1) % 3, j = (k + 2) % 3;
  return a(i) * b(j) - a(j) * b(i);
}

template <class T>
WEFT_INLINE Fixed<T, 3> cross_of(const T* a, Index a_step, const T* b, Index b_step) {
  Fixed<T, 3> result(NoValues{});
  Held<T, 3>::Chunks::generate(result.data(), [&](Index /*row*/, auto chunk) WEFT_INLINE_LAMBDA {
    // Each further lane of a chunk holds the next component.
    const auto from = [chunk](const T* first, Index step) WEFT_INLINE_LAMBDA {
      return [=](Index i) WEFT_INLINE_LAMBDA {
        return chunk.template made_of<T>(
            [&](Index lane) WEFT_INLINE_LAMBDA { return first[(i + lane) % 3 * step]; });
      };
    };
    return cross_component(from(a, a_step), from(b, b_step), chunk.column);
  });
  return result;
}

/// Cross products along one axis of two plans of its own shape.
template <class T>
class CrossPlan final : public Plan {
 public:
  CrossPlan(std::span<const Index> shape, int axis, Plan& a, Plan& b)
      : Plan(shape, erased<T>, 3), a_(a), b_(b), axis_(axis) {
    adopt(a, axis);
    adopt(b, axis);
  }

  const char* name() const override { return "cross"; }

  void prefer(Dims& grain) const override { grain[axis_] = std::max<Index>(grain[axis_], 3); }

  void fill(const Box& box, const Strided& out, Scratch& scratch) const override {
    Dims grain{};
    prefer(grain);
    const Tiling tiles(box, tile_extents(box, grain, tuning::buffered_box));
    for (Index i = 0; i < tiles.size(); ++i)
      fill_tile(tiles[i], out.within(box, tiles[i]), scratch);
  }

 private:
  /// Vectors at even steps: the bytes from one to the next, and from one component to the next.
  struct Line {
    std::byte* data;
    Index step, component;

    std::byte* at(Index i, Index k) const { return data + i * step + k * component; }
  };

  void fill_tile(const Box& box, const Strided& out, Scratch& scratch) const {
    const Scratch::Scope scope(scratch);
    Box whole = box;
    whole.offset[axis_] = 0;
    whole.extent[axis_] = 3;
    const Strided a = a_.read(whole, scratch), b = b_.read(whole, scratch);
    const bool is_cut = box.extent[axis_] < 3;
    const Strided to = is_cut ? scratch.take(element(), whole) : out;
    const int along = axis_ == rank() - 1 ? rank() - 2 : rank() - 1;
    Dims extents;
    extents.fill(1);
    extents[axis_] = 3;
    const Index count = along < 0 ? 1 : extents[along] = whole.extent[along];
    const Tiling lines(whole, extents);
    for (Index i = 0; i < lines.size(); ++i) {
      const auto line = [&, part = lines[i]](const Strided& memory) {
        return Line{memory.data + memory.distance(whole, part),
                    along < 0 ? 0 : memory.stride[along], memory.stride[axis_]};
      };
      fill_line(count, line(to), line(a), line(b));
    }
    if (is_cut) copy(box, out, to.within(whole, box));
  }

  static void fill_line(Index count, Line out, Line a, Line b) {
    constexpr Index size = sizeof(T);
    constexpr int lanes = simd::register_bytes / simd::lane_bytes<T>;
    Index i = 0;
    for (; out.step == size && a.step == size && b.step == size && i + lanes <= count; i += lanes) {
      const auto u = [&](Index k) { return simd::load<T, lanes>(a.at(i, k)); };
      const auto v = [&](Index k) { return simd::load<T, lanes>(b.at(i, k)); };
      const std::array all{cross_component(u, v, 0), cross_component(u, v, 1),
                           cross_component(u, v, 2)};
      for_each_below<3>([&](Index k) { simd::store(out.at(i, k), all[k]); });
    }
    for (const Index a_step = a.component / size, b_step = b.component / size; i < count; ++i) {
      const auto one = cross_of(reinterpret_cast<const T*>(a.at(i, 0)), a_step,
                                reinterpret_cast<const T*>(b.at(i, 0)), b_step);
      for_each_below<3>([&](Index k) { store_element(out.at(i, k), one.data()[k]); });
    }
  }

  const Plan &a_, &b_;
  int axis_;
};

template <class A, class B>
struct Cross {
  using value_type = ValueOf<A>;
  static constexpr int rank = largest(A::rank, B::rank);
  /// Elementwise formulas of vectors are computed in registers, and take no room in the frame.
  static constexpr bool in_line = is_plain_vector<A> && is_plain_vector<B>;
  static constexpr bool guards_itself = true;
  static constexpr Needs needs =
      in_line ? Needs() : Needs{rank == 1} + needs_as_input<A> + needs_as_input<B>;

  Shape<rank> shape;
  int axis;
  Children<A, B> children;

  WEFT_INLINE Cross(const Shape<rank>& extents, int along, Children<A, B>&& operands)
      : shape(copy_of(extents)), axis(along), children(std::move(operands)) {}
  WEFT_INLINE_VALUE(Cross);

  template <class OtherA, class OtherB>
  Cross<OtherA, OtherB> with(OtherA a, OtherB b) const {
    return {shape, axis, {std::move(a), std::move(b)}};
  }

  Plan& plan(Scratch& scratch) const {
    const auto inputs = child_plans(*this, scratch);
    for (Plan*& input : inputs) input = &broadcast_plan(*input, shape, scratch);
    return scratch.make<CrossPlan<value_type>>(shape, axis, *inputs[0], *inputs[1]);
  }

  /// All is read before anything is written, so `out` may overlap the operands.
  WEFT_INLINE void write(const Memory<value_type, 1>& out, Frame& frame) const {
    const auto elements = [&](const auto& operand) WEFT_INLINE_LAMBDA {
      if constexpr (in_line) {
        return held_from<Held<value_type, 3>>(operand);
      } else {
        return held_vector<Held<value_type, 3>>(lend(operand, frame));
      }
    };
    const auto one =
        cross_of(elements(child<0>(*this)).elements, 1, elements(child<1>(*this)).elements, 1);
    for_each_below<3>([&](Index k)
                          WEFT_INLINE_LAMBDA { out.data[k * out.strides[0]] = one.data()[k]; });
  }
};

template <class A, class B>
WEFT_INLINE auto make_cross(A a, B b, Index axis) {
  constexpr int rank = largest(A::rank, B::rank);
  const int own = wrap_axis("cross", axis, rank), from_end = rank - own;
  const auto check = [&]<class N>(const N& node) WEFT_INLINE_LAMBDA {
    if constexpr (is_held<N> && rank == 1) {
      static_assert(N::size == 3, "weft: cross takes vectors of three elements");
    }
    if (N::rank >= from_end && node.shape.end()[-from_end] == 3) return;
    fail<ShapeError>("cross: shape ", copy_of(node.shape), " does not have 3 elements on axis ",
                     axis);
  };
  check(a);
  check(b);
  if constexpr (AllHeld<A, B> && rank == 1) {
    return cross_of(a.elements, 1, b.elements, 1).node();
  } else {
    auto shape = common_shape("cross", a, b);
    return Cross<A, B>{shape, own, {std::move(a), std::move(b)}};
  }
}

}  // namespace detail

/// The cross products of vectors of three elements that lie along `axis`. Other axes broadcast.
template <Expression A, Expression B>
WEFT_INLINE auto cross(A&& a, B&& b, Index axis = -1) {
  using T = detail::Common<A, B>;
  static_assert(op::Subtract::takes<T>());
  auto node = detail::convert_node<T>(
      detail::make_cross(detail::operand_as<detail::Computed<T>>(std::forward<A>(a)),
                         detail::operand_as<detail::Computed<T>>(std::forward<B>(b)), axis));
  if constexpr (detail::is_held<decltype(node)>) {
    return Fixed<T, 3>(Exp(node));
  } else {
    return Exp(std::move(node));
  }
}

}  // namespace weft::inline WEFT_TARGET
