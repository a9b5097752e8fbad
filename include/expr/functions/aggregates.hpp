#pragma once

#include <expr/functions/elementwise/comparison.hpp>
#include <expr/functions/reductions.hpp>
#include <expr/ops/nan_reducers.hpp>
#include <expr/ops/norm_reducers.hpp>

namespace weft::inline WEFT_TARGET {

/// The sum, the largest and the least of the magnitudes, as in BLAS. NumPy's `amax` is our `max`.
WEFT_REDUCTION(asum)
WEFT_REDUCTION(amax)
WEFT_REDUCTION(amin)
WEFT_REDUCTION(count_nonzero)
/// The Euclidean norm. It overflows or underflows only if the result does.
WEFT_REDUCTION(vector_norm)
/// These leave out NaN. If nothing is left, the sum is 0 and the others are NaN.
WEFT_REDUCTION(nansum)
WEFT_REDUCTION(nanmean)
WEFT_REDUCTION(nanmin)
WEFT_REDUCTION(nanmax)

/// The sum of `conj(a) * b` along `axis`, on which they must be equally long. Other axes broadcast.
template <Expression A, Expression B>
auto vecdot(A&& a, B&& b, Index axis = -1) {
  using T = detail::Common<A, B>;
  constexpr int rank = detail::largest(detail::rank_of<A>, detail::rank_of<B>);
  const int from_end = rank - detail::wrap_axis("vecdot", axis, rank);
  if (from_end > std::min(detail::rank_of<A>, detail::rank_of<B>) ||
      a.shape().end()[-from_end] != b.shape().end()[-from_end]) {
    detail::fail<ShapeError>("vecdot: shapes ", a.shape(), " and ", b.shape(), " differ on axis ",
                             axis);
  }
  return detail::reduction(op::vecdot, axis)(detail::operand_as<T>(std::forward<A>(a)),
                                             detail::operand_as<T>(std::forward<B>(b)));
}

namespace detail {

struct SameElement {
  bool equal_nan;

  WEFT_DEVICE auto operator()(auto x, auto y) const {
    const auto same = x == y;
    using Mask = std::remove_const_t<decltype(same)>;
    // NOLINTNEXTLINE(misc-redundant-expression): true for NaN
    return same |
           (Mask(equal_nan) & simd::convert_to<Mask>(x != x) & simd::convert_to<Mask>(y != y));
  }
};

}  // namespace detail

/// Whether the shapes and all the elements are equal. NaN equals NaN only with `equal_nan`.
template <Expression A, Expression B>
bool array_equal(const A& a, const B& b, bool equal_nan = false) {
  if constexpr (A::rank == B::rank) {
    if (a.shape() != b.shape()) return false;
    return all(map(detail::SameElement{equal_nan}, a, b)).item();
  } else {
    return false;
  }
}

}  // namespace weft::inline WEFT_TARGET
