#pragma once

#include <expr/nodes/exp.hpp>
#include <expr/nodes/fixed/assign.hpp>

// Subscripts of a `Fixed`.

namespace weft::inline WEFT_TARGET::detail {

/// A scalar, or an expression of rank 0.
template <class X>
concept SingleValue = Element<X> ||(Expression<X>&& X::rank == 0);

/// Some elements of a `Fixed`: a copy of them to read, and their `Place` to write. Only a temporary
/// is written, so that one that outlives its statement never touches the `Fixed` again.
template <class N, class Place>
class FixedPart : public Exp<N> {
 public:
  WEFT_INLINE FixedPart(N values, Place place)
      : Exp<N>(std::move(values)), place_(std::move(place)) {}
  FixedPart(const FixedPart&) = default;
  ~FixedPart() = default;

  // NOLINTBEGIN(misc-unconventional-assign-operator): the copy is out of date afterwards
  template <Assignable Source>
  WEFT_INLINE void operator=(const Source& source) && {
    std::move(*this).receive(source_node<ValueOf<N>>(source));
  }
  WEFT_INLINE void operator=(const FixedPart& source) && {
    std::move(*this).receive(source.node());
  }
  void operator=(Nested<ValueOf<N>, N::rank> values) && requires(N::rank > 0) {
    std::move(*this).receive(from_braces<ValueOf<N>, N::rank>(values));
  }
  template <Assignable Source>
  void operator=(const Source& /*source*/) const& {
    check_writable<std::conditional_t<never<Source>, void, const FixedPart&>>();
  }
  // NOLINTEND(misc-unconventional-assign-operator)

  WEFT_INLINE Place destination() && { return place_; }

  template <class Source>
  WEFT_INLINE void receive(const Source& source) && {
    if constexpr (is_held<N>) {
      const N values = held_from<N>(source);
      for_each_below<N::size>([&](Index i) WEFT_INLINE_LAMBDA {
        place_.data[offset_of<N>(i, place_.strides)] = values.elements[i];
      });
    } else {
      assign(place_, source);
    }
  }

 private:
  Place place_;
};

}  // namespace weft::inline WEFT_TARGET::detail
