#pragma once

#include <expr/functions/axes.hpp>
#include <expr/functions/elementwise/arithmetic.hpp>
#include <expr/functions/elementwise/comparison.hpp>

namespace weft::inline WEFT_TARGET {
namespace detail {

using OnDiagonal = op::Compare<false, true, false>;
using OnOrBelow = op::Compare<true, true, false>;
using OnOrAbove = op::Compare<false, true, true>;

/// Compares heights above a diagonal with 0, to choose between elements of type `T`. As floats they
/// keep their signs and give a mask that suits floats; narrowing one takes four instructions.
template <class T, class Side>
struct CompareHeights {
  template <class B>
  WEFT_DEVICE auto operator()(B heights) const {
    constexpr bool narrows = B::size > 1 && simd::lane_bytes<T> <= 4 && !simd::has_few_conversions;
    using Number = std::conditional_t<narrows, float, Index>;
    return Side()(simd::convert<Number>(heights), simd::Batch<Number, B::size>(Number{0}));
  }
};

/// Whether each element of the last two axes is on that `Side` of the diagonal `above` the main
/// one.
template <class T, class Side, int R>
WEFT_INLINE auto lies(const Shape<R>& shape, Index above) {
  static_assert(R >= 2, "weft: tril and triu need at least two axes");
  const Shape<2> plane{{shape.end()[-2], shape.end()[-1]}};
  const Index first = -std::clamp(above, -plane[0], plane[1]);
  return Exp(make_map<bool>("diagonal", CompareHeights<T, Side>(),
                            positions(plane, Shape<2>{{-1, 1}}, first)));
}

}  // namespace detail

/// The diagonal that lies `above` the main one in the plane of two axes. Those axes go, and the
/// diagonal's comes last. It is writable if `e` is.
template <Expression E>
auto diagonal(E&& e, detail::Integral above = 0, detail::Integral row_axis = 0,
              detail::Integral column_axis = 1) {
  constexpr int rank = detail::rank_of<E>;
  static_assert(rank >= 2, "weft: diagonal needs at least two axes");
  const auto plane =
      detail::axis_set("diagonal", Shape<2>{{row_axis.value, column_axis.value}}, rank);
  const int row = detail::wrap_axis("diagonal", row_axis.value, rank);
  const int column = detail::wrap_axis("diagonal", column_axis.value, rank);
  const Index offset = std::clamp(above.value, -e.shape()[row], e.shape()[column]);
  constexpr int last = detail::largest(rank - 2, 0);
  auto how = detail::changing_axes<last + 1>(e.shape(), plane, 1U << last);
  how.first[row] = std::max<Index>(-offset, 0);
  how.first[column] = std::max<Index>(offset, 0);
  how.axes[last] = {row, 1, column};
  how.shape[last] =
      std::min(e.shape()[row] - how.first[row], e.shape()[column] - how.first[column]);
  return detail::restrided(std::forward<E>(e), how);
}

/// Of a matrix, its diagonal; of a vector, the square matrix with that diagonal and zeros
/// elsewhere.
template <Expression E>
auto diag(E&& e) {
  static_assert(detail::rank_of<E> == 1 || detail::rank_of<E> == 2,
                "weft: diag takes a vector or a matrix");
  if constexpr (detail::rank_of<E> == 1) {
    const Shape<2> shape{{e.size(), e.size()}};
    return where(detail::lies<detail::ValueOf<E>, detail::OnDiagonal>(shape, 0),
                 expand_dims(std::forward<E>(e), 1), false);
  } else {
    return diagonal(std::forward<E>(e));
  }
}

/// The lower triangle of each matrix: zeros beyond the diagonal that lies `above` the main one.
template <Expression E>
auto tril(E&& e, detail::Integral above = 0) {
  return where(detail::lies<detail::ValueOf<E>, detail::OnOrBelow>(e.shape(), above.value),
               std::forward<E>(e), false);
}

/// The upper triangle of each matrix: zeros below the diagonal that lies `above` the main one.
template <Expression E>
auto triu(E&& e, detail::Integral above = 0) {
  return where(detail::lies<detail::ValueOf<E>, detail::OnOrAbove>(e.shape(), above.value),
               std::forward<E>(e), false);
}

}  // namespace weft::inline WEFT_TARGET
