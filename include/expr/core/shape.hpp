#pragma once

#include <expr/core/error.hpp>

#include <array>
#include <iosfwd>
#include <utility>

namespace weft {  // for all targets

/// The extents of an expression of rank `R`: an array that also prints as NumPy's shapes do.
template <int R>
struct Shape : std::array<Index, R> {
  static_assert(R <= max_rank, "weft: an expression can have at most 12 axes");

  // The array's own functions are not always inlined, and a shape then stays in memory.
  WEFT_SHARED_INLINE constexpr Index* data() {
    return __builtin_is_constant_evaluated() ? std::array<Index, R>::data()
                                             : reinterpret_cast<Index*>(this);
  }
  WEFT_SHARED_INLINE constexpr const Index* data() const {
    return __builtin_is_constant_evaluated() ? std::array<Index, R>::data()
                                             : reinterpret_cast<const Index*>(this);
  }
  WEFT_SHARED_INLINE constexpr Index& operator[](std::size_t axis) { return data()[axis]; }
  WEFT_SHARED_INLINE constexpr const Index& operator[](std::size_t axis) const {
    return data()[axis];
  }

  // The array's own comparison calls memcmp, which takes longer than a small assignment.
  WEFT_SHARED_INLINE friend constexpr bool operator==(const Shape& a, const Shape& b) {
    bool same = true;
#pragma GCC unroll 16
    for (int axis = 0; axis < R; ++axis) same &= a[axis] == b[axis];
    return same;
  }

  template <class Traits>
  WEFT_PER_TARGET friend auto& operator<<(std::basic_ostream<char, Traits>& out,
                                          const Shape& shape) {
    return out << detail::message(shape);
  }
};

}  // namespace weft

namespace weft::inline WEFT_TARGET {
namespace detail {

/// An integer of any type in a braced list, where `Index` would refuse a `size_t` as narrowing.
struct Integral {
  Index value;
  // NOLINTNEXTLINE(google-explicit-constructor)
  WEFT_INLINE constexpr Integral(std::integral auto number) : value(static_cast<Index>(number)) {}
};

/// A parameter that takes `{2, 3}` and deduces its length.
template <std::size_t N>
using Braced = Integral[N];

template <std::size_t N>
constexpr Shape<N> to_shape(const Braced<N>& list) {
  Shape<N> shape{};
  for (std::size_t axis = 0; axis < N; ++axis) shape[axis] = list[axis].value;
  return shape;
}

/// A copy that is made number by number. GCC keeps a shape that is copied whole in memory, where a
/// wide load of it must wait for the narrow stores before.
template <int R>
WEFT_INLINE constexpr Shape<R> copy_of(const Shape<R>& shape) {
  return [&]<int... Axis>(std::integer_sequence<int, Axis...>) WEFT_INLINE_LAMBDA {
    return Shape<R>{{shape[Axis]...}};
  }
  (std::make_integer_sequence<int, R>());
}

/// The element count of a shape that `check_shape` has passed.
inline Index product(std::span<const Index> extents) {
  Index size = 1;
  for (const int axis : Below(extents.size())) size *= extents[axis];
  return size;
}

template <int R>
WEFT_INLINE constexpr Index product(const Shape<R>& shape) {
  Index size = 1;
#pragma GCC unroll 16
  for (int axis = 0; axis < R; ++axis) size *= shape[axis];
  return size;
}

/// Refuses a negative extent, and a shape whose bytes would not fit in an `Index`.
inline void check_shape(const char* operation, std::span<const Index> shape, Index element_bytes) {
  Index bytes = element_bytes;
  for (const Index extent : shape) {
    if (extent < 0) fail<ShapeError>(operation, ": shape ", shape, " has a negative extent");
    if (extent > 0 && __builtin_mul_overflow(bytes, extent, &bytes)) {
      fail<ShapeError>(operation, ": shape ", shape, " has too many elements");
    }
  }
}

/// `a + b` for two extents, checked.
inline Index add_extents(const char* operation, Index a, Index b) {
  Index sum = 0;
  if (__builtin_add_overflow(a, b, &sum)) {
    fail<ShapeError>(operation, ": an extent of ", a, " + ", b, " is too large");
  }
  return sum;
}

/// Row-major strides, in elements.
template <int R>
WEFT_INLINE constexpr Shape<R> dense_strides(const Shape<R>& shape) {
  Shape<R> strides{};
  Index stride = 1;
  for (int axis = R - 1; axis >= 0; --axis) {
    strides[axis] = stride;
    stride *= shape[axis];
  }
  return strides;
}

/// Where the element with index `at` lies.
template <int R>
WEFT_INLINE Index offset_of(const Shape<R>& at, const Shape<R>& strides) {
  Index offset = 0;
  for_each_axis<R>([&](int axis)
                       WEFT_INLINE_LAMBDA { offset += at.data()[axis] * strides.data()[axis]; });
  return offset;
}

/// Calls `visit(at)` for each index of a shape, in row-major order.
template <int Axis = 0, int R>
WEFT_INLINE void for_each_index(const Shape<R>& shape, const auto& visit, Shape<R> at = {}) {
  if constexpr (Axis == R) {
    visit(at);
  } else {
    for (; at[Axis] < shape[Axis]; opaque_add(at[Axis], 1))
      for_each_index<Axis + 1>(shape, visit, copy_of(at));
  }
}

/// Widens `shape`, in place, to take `other` by NumPy's broadcasting rule.
inline void broadcast_with(std::span<Index> shape, std::span<const Index> other) {
  const std::span<Index> tail = shape.last(other.size());
  for (std::size_t axis = 0; axis < other.size(); ++axis) {
    if (tail[axis] == 1) {
      tail[axis] = other[axis];
    } else if (other[axis] != 1 && other[axis] != tail[axis]) {
      tail[axis] = -1;
    }
  }
}

template <int R, int Other>
WEFT_INLINE bool same_shape(const Shape<R>& a, const Shape<Other>& b) {
  if constexpr (R == Other) return a == b;
  return false;
}

/// Whether `from` can be stretched to `to`. Extra leading axes of extent 1 are allowed.
inline bool broadcasts_to(std::span<const Index> from, std::span<const Index> to) {
  for (std::size_t back = 1; back <= from.size(); ++back) {
    const Index extent = from[from.size() - back];
    if (extent != 1 && (back > to.size() || extent != to[to.size() - back])) return false;
  }
  return true;
}

/// The common shape of an operation's operands, written to `result`.
WEFT_ENGINE void broadcast_shapes(const char* operation, std::span<Index> result,
                                  std::span<const std::span<const Index>> shapes) {
  for (Index& extent : result) extent = 1;
  for (std::size_t i = 0; i < shapes.size(); ++i) {
    broadcast_with(result, shapes[i]);
    for (std::size_t back = 1; back <= shapes[i].size(); ++back) {
      if (result[result.size() - back] >= 0) continue;
      std::size_t other = 0;
      while (shapes[other].size() < back || shapes[other][shapes[other].size() - back] == 1)
        ++other;
      fail<ShapeError>(operation, ": shapes ", shapes[other], " and ", shapes[i],
                       " cannot be broadcast together");
    }
  }
  check_shape(operation, result, 1);
}

/// An axis counted from the front, given one that may count from the back.
WEFT_INLINE int wrap_axis(const char* operation, Index axis, int rank) {
  if (axis < -rank || axis >= rank) {
    fail<ShapeError>(operation, ": axis ", axis, " is out of range for rank ", rank);
  }
  return static_cast<int>(axis < 0 ? axis + rank : axis);
}

/// A set of axes, one bit each.
using AxisSet = unsigned;

WEFT_INLINE constexpr bool contains(AxisSet axes, int axis) { return ((axes >> axis) & 1U) != 0; }

WEFT_INLINE constexpr AxisSet all_axes(int rank) { return (1U << rank) - 1; }

inline AxisSet axis_set(const char* operation, std::span<const Index> axes, int rank) {
  AxisSet set = 0;
  for (const Index given : axes) {
    const int axis = wrap_axis(operation, given, rank);
    if (contains(set, axis)) fail<ShapeError>(operation, ": axes ", axes, " repeat axis ", axis);
    set |= 1U << axis;
  }
  return set;
}

[[noreturn, gnu::cold, gnu::noinline]] inline void fail_index(const char* operation, Index index,
                                                              int axis, Index extent) {
  fail<IndexError>(operation, ": index ", index, " is out of range for axis ", axis, " of extent ",
                   extent);
}

/// An index counted from the front, given one that may count from the back.
template <std::integral I>
WEFT_INLINE Index wrap_index(const char* operation, I given, int axis, Index extent) {
  const auto index = static_cast<Index>(given);
  if (__builtin_expect(static_cast<std::uint64_t>(index) < static_cast<std::uint64_t>(extent),
                       true))
    return index;
  const Index wrapped = std::is_signed_v<I> && index < 0 ? index + extent : index;
  if (wrapped < 0 || wrapped >= extent) fail_index(operation, index, axis, extent);
  return wrapped;
}

}  // namespace detail
}  // namespace weft::inline WEFT_TARGET

template <int R>
struct std::tuple_size<weft::Shape<R>> : std::integral_constant<std::size_t, R> {};

template <std::size_t I, int R>
struct std::tuple_element<I, weft::Shape<R>> {
  using type = weft::Index;
};
