#pragma once

#include <expr/functions/diagonals.hpp>
#include <expr/functions/elementwise/parts.hpp>

#include <cmath>
#include <tuple>

namespace weft::inline WEFT_TARGET {
namespace op {

/// `start + index * step` in type `T`, a 64-bit integer or double.
template <class T>
struct Progression {
  T start, step;

  WEFT_DEVICE auto operator()(auto index) const {
    const auto count = simd::convert<T>(index);
    return decltype(count)(start) + count * decltype(count)(step);
  }
};

/// A progression times `scale`, whose element number `last` is exactly `stop`.
struct Spacing {
  Progression<double> progression;
  double scale;
  Index last;
  double stop;

  template <class I>
  WEFT_DEVICE auto operator()(I index) const {
    using Doubles = simd::Batch<double, I::size>;
    Doubles values = progression(index);
    if (scale != 1) [[unlikely]]
      values = values * Doubles(scale);
    return simd::select(index == I(last), Doubles(stop), values);
  }
};

}  // namespace op

namespace detail {

/// `f` of 0, 1, 2, ...
template <class T, class F>
auto sequence(const char* operation, Index count, F f) {
  const Shape<1> shape{{count}};
  check_shape(operation, shape, 4);
  return Exp(make_map<T>(operation, f, positions(shape, Shape<1>{{1}})));
}

/// Holds every signed and unsigned element, and the difference of any two.
__extension__ using Int128 = __int128;

/// The length of a range of integers, all of which `T` must hold.
template <class T>
Index whole_count(Int128 start, Int128 stop, Int128 step) {
  if (step > 0 ? stop <= start : stop >= start) return 0;
  const Int128 steps = (stop - start - (step > 0 ? 1 : -1)) / step;
  for (const Int128 end : {start, start + steps * step}) {
    if (end != static_cast<T>(end))
      fail<Error>("arange: ", static_cast<double>(end), " does not fit in ", type_name<T>());
  }
  return static_cast<Index>(std::min<Int128>(steps + 1, INT64_MAX));
}

/// As in NumPy, this divides in the arguments' own type `T`: 0.3f / 0.1f is 3 there, but a little
/// more in double.
template <class T>
Index real_count(double start, double stop, double step) {
  double steps = static_cast<T>(stop - start) / static_cast<T>(step);
  if (!std::isfinite(steps)) steps = (stop - start) / step;
  if (!(steps < 0x1p62))
    fail<ShapeError>("arange: cannot step from ", start, " to ", stop, " by ", step);
  // Beside a huge step the quotient is 0, yet `start` belongs to the range.
  if (step > 0 ? stop <= start : stop >= start) return 0;
  return static_cast<Index>(std::max(std::ceil(steps), 1.0));
}

/// A floating-point argument keeps its type in a promotion, and an integer takes the others'.
template <class T>
using WeakIfIntegral = std::conditional_t<std::integral<T>, Weak<T>, T>;

}  // namespace detail

/// `start`, `start + step`, ... up to but not including `stop`; lazy. Without `T`, integers give
/// `std::int64_t` and anything else double.
template <class T = void, Element Start, Element Stop, Element Step = int>
auto arange(Start start, Stop stop, Step step = 1) {
  constexpr bool whole = std::integral<Start> && std::integral<Stop> && std::integral<Step>;
  using Whole =
      std::conditional_t<std::is_unsigned_v<T> && !std::same_as<T, bool>, std::uint64_t, Index>;
  using Exact = std::conditional_t<whole, Whole, double>;
  if (step == 0) detail::fail<Error>("arange: the step cannot be 0");
  Index count = 0;
  if constexpr (whole) {
    count = detail::whole_count<Exact>(start, stop, step);
  } else {
    using detail::WeakIfIntegral;
    using Own = detail::Promote<WeakIfIntegral<Start>, WeakIfIntegral<Stop>, WeakIfIntegral<Step>>;
    count = detail::real_count<Own>(start, stop, step);
  }
  // An infinite step is never taken, and would make NaN of the first element.
  const op::Progression<Exact> f{static_cast<Exact>(start),
                                 count > 1 ? static_cast<Exact>(step) : 0};
  return detail::sequence<std::conditional_t<std::is_void_v<T>, Exact, T>>("arange", count, f);
}

template <class T = void, Element Stop>
auto arange(Stop stop) {
  return arange<T>(0, stop);
}

/// `count` evenly spaced numbers from `start` to `stop`, or to just before it; lazy. Integers
/// are rounded down.
template <Element T = double>
auto linspace(double start, double stop, detail::Integral count = 50, bool endpoint = true) {
  const Index steps = count.value - (endpoint ? 1 : 0);
  // A power of two keeps the span from overflowing, and the step from losing digits to underflow.
  const double size = std::abs(start) + std::abs(stop);
  const double scale = size < 0x1p-900 ? 0x1p-200 : std::isinf(size) ? 4 : 1;
  const double step = steps > 0 ? (stop / scale - start / scale) / static_cast<double>(steps) : 0;
  const op::Spacing spacing{{start / scale, step}, scale, steps > 0 ? steps : -1, stop};
  if constexpr (detail::Integer<T>) {
    return cast<T>(floor(detail::sequence<double>("linspace", count.value, spacing)));
  } else {
    return detail::sequence<T>("linspace", count.value, spacing);
  }
}

/// Ones on a diagonal, `above` the main one, and zeros elsewhere; lazy.
template <Element T = double>
auto eye(detail::Integral rows, detail::Integral columns, detail::Integral above = 0) {
  const Shape<2> shape{{rows.value, columns.value}};
  detail::check_shape("eye", shape, 4);
  return cast<T>(detail::lies<T, detail::OnDiagonal>(shape, above.value));
}

template <Element T = double>
auto eye(detail::Integral size) {
  return eye<T>(size, size);
}

/// `f(i, j, ...)` of the `std::int64_t` indices of each element; lazy. As in `map`, a generic
/// callable gets batches.
template <std::size_t R, class F>
auto from_function(const std::array<Index, R>& extents, F f) {
  static_assert(R > 0, "weft: from_function needs at least one axis");
  const Shape<R> shape{extents};
  detail::check_shape("from_function", shape, 4);
  const auto index_on = [&](int axis) {
    Shape<R> strides{};
    strides[axis] = 1;
    return detail::positions(shape, strides);
  };
  return [&]<int... Axis>(std::integer_sequence<int, Axis...>) {
    return detail::map_nodes(std::move(f), index_on(Axis)...);
  }
  (std::make_integer_sequence<int, R>());
}

template <std::size_t R, class F>
auto from_function(const detail::Braced<R>& extents, F f) {
  return from_function(detail::to_shape(extents), std::move(f));
}

/// The order of a grid's axes: with `xy` the first two are exchanged, as a plot wants them.
enum class grid_order { xy, ij };  // NOLINT(readability-identifier-naming): reads like a namespace

/// A tuple of read-only expressions, one for each vector, that give its value at each point of the
/// grid that the vectors span. Nothing is copied.
template <Expression... Es>
auto meshgrid(grid_order order, Es&&... vectors) {
  constexpr int rank = sizeof...(Es);
  static_assert((... && (detail::rank_of<Es> == 1)), "weft: meshgrid takes expressions of rank 1");
  const int exchanged = order == grid_order::xy && rank > 1 ? 1 : 0;
  Shape<rank> shape{{vectors.size()...}};
  std::swap(shape[0], shape[exchanged]);
  detail::check_shape("meshgrid", shape, 1);
  int count = 0;
  const auto spread = [&](auto node) {
    detail::Restriding<rank, 1> how{shape};
    how.axes[count <= exchanged ? exchanged - count : count].axis = 0;
    ++count;
    return Exp(detail::restride(std::move(node), how));
  };
  // Braces, because they evaluate from left to right.
  return std::tuple<decltype(spread(detail::operand_node(std::forward<Es>(vectors))))...>{
      spread(detail::operand_node(std::forward<Es>(vectors)))...};
}

template <Expression... Es>
auto meshgrid(Es&&... vectors) {
  return meshgrid(grid_order::xy, std::forward<Es>(vectors)...);
}

}  // namespace weft::inline WEFT_TARGET
