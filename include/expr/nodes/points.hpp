#pragma once

#include <expr/kernels/point_lookup.hpp>
#include <expr/nodes/reshape.hpp>
#include <expr/ops/arithmetic.hpp>

namespace weft::inline WEFT_TARGET::detail {

/// Turns an index into one that is in range and counted from the front, times `stride`.
struct ResolveIndex {
  IndexedAxis along;
  Index stride;

  Index operator()(Index index) const { return along.resolve(index) * stride; }
};

template <int R, class N>
using Resolved = ElementMap<Index, R, ResolveIndex, N>;

/// `indices` as `Index` values that are checked when they are evaluated.
template <class N>
auto resolved(N indices, const IndexedAxis& along, Index stride = 1) {
  auto wide = convert_node<Index>(read_only(std::move(indices)));
  return Resolved<N::rank, decltype(wide)>{wide.shape, {along, stride}, {std::move(wide)}};
}

/// `a(i, j)` gathers from `a`, made into a vector, at the sum of a `Resolved` for each axis. If `a`
/// is memory, this takes such a gather apart again, so that it can join the loop of its user.
template <class Table, class Sum>
struct Points {
  static constexpr bool exist = false;
};

template <class T, int Axes, int R, int Own, class First, class Rest>
struct Points<Reshape<Memory<T, Axes>, 1>, Map<Index, R, op::Add, Resolved<Own, First>, Rest>> {
  static constexpr bool exist = true;

  const Reshape<Memory<T, Axes>, 1>& vector;
  const Map<Index, R, op::Add, Resolved<Own, First>, Rest>& sum;

  static constexpr Needs needs() { return needs(IntsBelow<Axes>()); }
  WEFT_INLINE auto formula(auto&... frame) const { return formula_of(IntsBelow<Axes>(), frame...); }

  WEFT_INLINE void for_each_input(auto& visit) const {
    unrolled<Axes>([&]<class Axis>(Axis /*axis*/) WEFT_INLINE_LAMBDA {
      for_each_operand<fuses<Axis::value>>(child(term<Axis::value>(sum)), visit);
    });
    // The table counts as all that lies between its ends.
    const AddressRange range = child(vector).region().range();
    // NOLINTNEXTLINE(performance-no-int-to-ptr): never dereferenced
    const auto* const lowest = reinterpret_cast<const T*>(range.begin);
    const Index bytes = greater(static_cast<Index>(range.end - range.begin), 0);
    visit(TableInput<std::remove_const_t<T>>{lowest, bytes / Index{sizeof(T)}, 1});
  }

 private:
  /// The `Resolved` of one axis.
  template <int Axis, class N>
  WEFT_INLINE static const auto& term(const N& terms) {
    if constexpr (!Fusable<N>) {
      return terms;
    } else if constexpr (Axis == 0) {
      return child<0>(terms);
    } else {
      return term<Axis - 1>(child<1>(terms));
    }
  }

  template <int Axis>
  using IndicesOn = std::remove_cvref_t<decltype(child(term<Axis>(sum)))>;
  template <int Axis>
  static constexpr bool fuses = FusesInto<IndicesOn<Axis>, R, false>;

  template <int... Axis>
  static constexpr Needs needs(Ints<Axis...> /*axes*/) {
    return (Needs() + ... +
            (fuses<Axis> ? needs_of<IndicesOn<Axis>>() : needs_as_input<IndicesOn<Axis>>));
  }

  template <int... Axis>
  WEFT_INLINE auto formula_of(Ints<Axis...> /*axes*/, auto&... frame) const {
    return PointLookup<std::remove_const_t<T>,
                       decltype(operand_formula<fuses<Axis>>(child(term<Axis>(sum)), frame...))...>{
        child(vector).data,
        child(vector).strides,
        {term<Axis>(sum).f.along...},
        {{{operand_formula<fuses<Axis>>(child(term<Axis>(sum)), frame...)}...}}};
  }
};

}  // namespace weft::inline WEFT_TARGET::detail
