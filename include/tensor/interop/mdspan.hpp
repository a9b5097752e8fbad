#pragma once

#include <tensor/interop/containers.hpp>

#include <tuple>

namespace weft::inline WEFT_TARGET {

/// `std::mdspan`, or any type with its `rank()`, `extent(r)`, `stride(r)` and `data_handle()`.
template <class M>
concept MdspanLike = !Expression<M> && requires(const M& m) {
  typename std::integral_constant<std::size_t, M::rank()>;
  m.extent(0);
  requires M::rank()
  == 0 || requires { m.stride(0); };
  requires std::is_pointer_v<std::remove_cvref_t<decltype(m.data_handle())>>;
};

namespace detail {

template <class Number, int R>
[[noreturn]] void fail_mdspan_size(const Shape<R>& shape) {
  fail<ShapeError>("as_mdspan: shape ", shape, " is too large for ", type_name<Number>());
}

template <class Extents, int R>
Extents extents_as(const Shape<R>& shape) {
  using Number = typename Extents::index_type;
  std::array<Number, R> extents{};
  for (int axis = 0; axis < R; ++axis) {
    const std::size_t fixed = Extents::static_extent(axis);
    if (fixed != std::dynamic_extent && static_cast<Index>(fixed) != shape[axis]) {
      fail<ShapeError>("as_mdspan: axis ", axis, " of shape ", shape, " is not ", fixed);
    }
    if (!holds<Number>(shape[axis])) fail_mdspan_size<Number>(shape);
    extents[axis] = static_cast<Number>(shape[axis]);
  }
  return Extents(extents);
}

/// A layout mapping for `layout_stride` to be converted from. Its constructor from bare strides
/// forbids (3, 2) for shape (2, 2), which is every other column of a 2 x 3 matrix.
template <class Extents, int R>
struct StridedMapping {
  using extents_type = Extents;
  using index_type = typename Extents::index_type;
  struct Policy {
    template <class Other>
    using mapping = StridedMapping<Other, R>;
  };
  using layout_type = Policy;

  /// The strides must be positive and reach no element twice, and offsets must fit `index_type`.
  StridedMapping(const Shape<R>& shape, const Shape<R>& given) : sizes(extents_as<Extents>(shape)) {
    std::array<std::pair<Index, Index>, R> axes;
    for (int axis = 0; axis < R; ++axis) {
      const bool moves = shape[axis] > 1 && product(shape) > 0;
      axes[axis] = moves ? std::pair(given[axis], shape[axis]) : std::pair<Index, Index>(1, 1);
      strides[axis] = static_cast<index_type>(axes[axis].first);
    }
    std::sort(axes.begin(), axes.end());
    span = product(shape) > 0 ? 1 : 0;
    for (const auto& [stride, extent] : axes) {
      if (stride <= 0) fail<ShapeError>("as_mdspan: strides ", given, " are not all positive");
      if (extent > 1 && stride < span)
        fail<ShapeError>("as_mdspan: strides ", given, " interleave the axes of shape ", shape);
      span += (extent - 1) * stride;
    }
    if (!holds<index_type>(span)) fail_mdspan_size<index_type>(shape);
  }

  static constexpr bool is_always_unique() { return true; }
  static constexpr bool is_always_strided() { return true; }
  static constexpr bool is_always_exhaustive() { return false; }
  const Extents& extents() const { return sizes; }
  index_type stride(std::size_t axis) const { return strides[axis]; }
  index_type required_span_size() const { return static_cast<index_type>(span); }
  index_type operator()(auto... index) const {
    [[maybe_unused]] std::size_t axis = 0;
    index_type offset = 0;
    ((offset += static_cast<index_type>(index) * strides[axis++]), ...);
    return offset;
  }

  Extents sizes;
  std::array<index_type, R> strides{};
  Index span;
};

template <class Mapping, int R>
Mapping mapping_as(const Shape<R>& shape, const Shape<R>& strides) {
  using Extents = typename Mapping::extents_type;
  const StridedMapping<Extents, R> ours(shape, strides);
  if constexpr (std::constructible_from<Mapping, decltype(ours)>) {
    return Mapping(ours);
  } else if constexpr (std::constructible_from<Mapping, Extents, decltype(ours.strides)>) {
    return Mapping(ours.sizes, ours.strides);
  } else {
    const Mapping mapping(ours.sizes);
    if constexpr (R > 0) {
      for (int axis = 0; axis < R && product(shape) > 0; ++axis) {
        if (shape[axis] == 1 || mapping.stride(axis) == ours.stride(axis)) continue;
        fail<ShapeError>("as_mdspan: this layout cannot have strides ", strides, " for shape ",
                         shape, "; use layout_stride");
      }
    }
    return mapping;
  }
}

}  // namespace detail

/// Borrows the elements of an mdspan.
template <MdspanLike M>
auto view(const M& m) {
  auto* data = m.data_handle();
  if constexpr (requires { typename M::reference; }) {
    static_assert(std::same_as<typename M::reference, decltype(*data)>,
                  "weft: an mdspan whose accessor computes its elements cannot be viewed");
  }
  if constexpr (requires { m.is_strided(); }) {
    if (!m.is_strided()) detail::fail<ShapeError>("view: the mdspan's layout is not strided");
  }
  constexpr int rank = M::rank();
  Shape<rank> shape{};
  Shape<rank> strides{};
  if constexpr (rank > 0) {
    for (int axis = 0; axis < rank; ++axis) {
      shape[axis] = static_cast<Index>(m.extent(axis));
      strides[axis] = static_cast<Index>(m.stride(axis));
    }
  }
  if constexpr (requires { m.mapping(); }) {
    // A layout need not put its first element at offset 0.
    if (detail::product(shape) > 0) data += std::apply(m.mapping(), std::array<Index, rank>{});
  }
  return view(data, shape, strides);
}

/// An mdspan of type `M` that borrows the elements of a tensor or view. Throws `ShapeError` if its
/// extents, layout or index type cannot describe them.
template <class M, Expression E>
M as_mdspan(E&& e) {
  static_assert(M::rank() == detail::rank_of<E>, "weft: the mdspan's rank differs from the view's");
  const auto memory = detail::borrowed_memory_of("as_mdspan", std::forward<E>(e));
  return M(memory.data, detail::mapping_as<typename M::mapping_type>(memory.shape, memory.strides));
}

}  // namespace weft::inline WEFT_TARGET
