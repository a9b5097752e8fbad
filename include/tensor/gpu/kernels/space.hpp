#pragma once

#include <expr/core/shape.hpp>
#include <tensor/gpu/cuda.hpp>

// From the number of a thread to the index that it works on.

namespace weft::inline WEFT_TARGET::detail::device {

/// An index on each axis.
template <int R>
using Point = Shape<R>;

/// `at[axis]`, or 0 if there is no such axis. A subscript that is known only at run time would move
/// the point out of the registers.
template <int R>
WEFT_KERNEL Index index_on(const Point<R>& at, [[maybe_unused]] int axis) {
  Index found = 0;
  WEFT_UNROLL
  for (int own = 0; own != R; ++own) found = own == axis ? at[own] : found;
  return found;
}

/// `at`, moved along one axis if there is such an axis.
template <int R>
WEFT_KERNEL Point<R> moved(Point<R> at, [[maybe_unused]] int axis, [[maybe_unused]] Index by) {
  WEFT_UNROLL
  for (int own = 0; own != R; ++own) at[own] += own == axis ? by : 0;
  return at;
}

template <int R>
WEFT_KERNEL Point<R> combined(Point<R> a, const Point<R>& b) {
  WEFT_UNROLL
  for (int axis = 0; axis != R; ++axis) a[axis] += b[axis];
  return a;
}

template <int R>
WEFT_KERNEL Index offset_of(const Point<R>& at, const Shape<R>& strides) {
  Index offset = 0;
  WEFT_UNROLL
  for (int axis = 0; axis != R; ++axis) offset += at[axis] * strides[axis];
  return offset;
}

/// The indices of an operand of rank `Own`, which broadcasting puts on the last axes.
template <int Own, int R>
WEFT_KERNEL Point<Own> trailing([[maybe_unused]] const Point<R>& at) {
  Point<Own> own{};
  WEFT_UNROLL
  for (int axis = 0; axis != Own; ++axis) own[axis] = axis + R < Own ? 0 : at[axis + R - Own];
  return own;
}

/// `shape` with its last `axes` laid end to end on the last: (5, 4, 3) becomes (5, 1, 12).
template <int R>
Shape<R> flattened(Shape<R> shape, int axes) {
  for (int axis = std::max(R - axes, 0); axis < R - 1; ++axis) {
    shape.data()[R - 1] *= std::exchange(shape.data()[axis], 1);
  }
  return shape;
}

/// A GPU has no instruction that divides. Numbers of 32 bits are multiplied by `2^64 / divisor`,
/// rounded up, of which the high 64 bits are exactly the quotient.
struct Divisor {
  std::uint64_t value = 1, reciprocal = 0;

  static Divisor of(Index divisor) {
    const std::uint64_t positive = std::max<Index>(divisor, 1);
    return {positive, UINT64_MAX / positive + 1};
  }

  WEFT_KERNEL Index quotient(std::uint64_t n) const {
    if (value == 1) return static_cast<Index>(n);
    return static_cast<Index>((n | value) >> 32 == 0 ? __umul64hi(n, reciprocal) : n / value);
  }
};

/// The points of a shape in row-major order, `step` indices apart on each axis.
template <int R>
struct Space {
  Shape<R> shape, step;
  std::array<Divisor, R> counts;
  Index size;

  static Space of(const Shape<R>& shape, const Shape<R>& step) {
    Space space{shape, step, {}, 1};
    for (int axis = 0; axis != R; ++axis) {
      const Index count = ceil_div(shape[axis], step[axis]);
      space.counts[axis] = Divisor::of(count);
      space.size *= count;
    }
    return space;
  }

  /// The first points of groups that are `width` long on the last axis.
  static Space of(const Shape<R>& shape, Index width = 1) {
    Shape<R> step{};
    for (int axis = 0; axis != R; ++axis) step[axis] = axis == R - 1 ? width : 1;
    return of(shape, step);
  }

  WEFT_KERNEL Point<R> at([[maybe_unused]] Index number) const {
    Point<R> point{};
    WEFT_UNROLL
    for (int axis = R - 1; axis >= 0; --axis) {
      const Index rest = axis > 0 ? counts[axis].quotient(number) : 0;
      point[axis] = (number - rest * static_cast<Index>(counts[axis].value)) * step[axis];
      number = rest;
    }
    return point;
  }

  /// How many of `width` elements from `point` on lie before the end of the last axis.
  WEFT_KERNEL int count_at(const Point<R>& point, int width) const {
    const Index left = R > 0 ? index_on(shape, R - 1) - index_on(point, R - 1) : 1;
    return left < width ? static_cast<int>(left) : width;
  }
};

}  // namespace weft::inline WEFT_TARGET::detail::device
