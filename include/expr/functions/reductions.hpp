#pragma once

#include <expr/functions/zip.hpp>
#include <expr/nodes/fixed/reduce.hpp>
#include <expr/nodes/reduce.hpp>
#include <expr/ops/reducers.hpp>

namespace weft::inline WEFT_TARGET {

struct KeepDims {};

/// An option of every reduction: the reduced axes stay, with extent 1.
inline constexpr KeepDims keepdims;

struct Ddof {
  double value;
};

/// An option of `var` and `stddev`: the divisor is the count less `value`.
constexpr Ddof ddof(double value) { return {value}; }

namespace detail {

template <class Option>
inline constexpr int axes_in = std::integral<Option> ? 1 : -1;
template <int N>
inline constexpr int axes_in<Shape<N>> = N;
template <std::integral I, std::size_t N>
inline constexpr int axes_in<std::array<I, N>> = N;

template <class Op>
struct ReduceOptions {
  Op op;
  int rank;
  AxisSet axes = all_axes(rank);

  void take(KeepDims /*kept*/) {}
  void take(Ddof option) requires requires { op.ddof; }
  { op.ddof = option.value; }
  void take(std::integral auto axis) {
    axes = 1U << wrap_axis(name_of<Op>(), static_cast<Index>(axis), rank);
  }
  template <std::integral I, std::size_t N>
  void take(const std::array<I, N>& list) {
    std::array<Index, N> given;
    std::copy(list.begin(), list.end(), given.begin());
    axes = axis_set(name_of<Op>(), given, rank);
  }
};

template <class Option, class Op>
concept OptionOf = requires(ReduceOptions<Op> parsed, const Option& option) {
  parsed.take(option);
};

/// Binds a reducer to its options: an axis or an array of axes, `keepdims`, `ddof`. With no axis,
/// all are reduced. Call the result with the nodes to reduce.
template <class Op, class... Options>
WEFT_INLINE auto reduction(Op op, const Options&... options) {
  // nvcc takes no fold over `Options` inside the lambda.
  constexpr int lists = (0 + ... + (axes_in<Options> >= 0));
  constexpr bool known = (... && OptionOf<Options, Op>);
  constexpr bool compares =
      (... || (Operand<Options> && !std::integral<Options>)) &&
      (std::same_as<const Op, decltype(op::max)> || std::same_as<const Op, decltype(op::min)>);
  return [&options..., bound = std::move(op)]<class... Args>(Args... args) WEFT_INLINE_LAMBDA {
    constexpr int rank = largest(Args::rank...);
    static_assert(!compares,
                  "weft: max and min reduce over axes; to compare element by element, use "
                  "maximum(a, b) or minimum(a, b)");
    static_assert(compares || (known && lists <= 1),
                  "weft: a reduction takes an axis or {axes}, then keepdims and, for var and "
                  "stddev, ddof(n)");
    constexpr int named = compares ? 0 : lists == 0 ? rank : largest(axes_in<Options>...);
    ReduceOptions<Op> parsed{bound, rank};
    if constexpr (known) (parsed.take(options), ...);
    constexpr int dropped = (count_of < KeepDims, Options... >> 0 ? 0 : named);
    if constexpr (folds_at_once<dropped, Op, Args...>()) {
      return reduce_held<dropped>(parsed.op, parsed.axes, args...);
    } else {
      return Exp(make_reduce<dropped>(std::move(parsed.op), parsed.axes, std::move(args)...));
    }
  };
}

/// With `T` void, the reducer's own result type. Else the elements are converted to `T` first.
template <class T, class Op, class E, class... Options>
WEFT_INLINE auto reduce_as(Op op, E&& e, const Options&... options) {
  if constexpr (std::is_void_v<T>) {
    return with_nodes(std::forward<E>(e), reduction(std::move(op), options...));
  } else if constexpr (Positional<Op> || !Expression<E>) {
    return cast<T>(reduce_as<void>(std::move(op), std::forward<E>(e), options...));
  } else {
    return cast<T>(reduction(std::move(op), options...)(operand_as<T>(std::forward<E>(e))));
  }
}

}  // namespace detail

/// Folds `e`, an expression or a `zip`, with a reducer: one of `op::`, a function of two elements,
/// or your own. It must be associative. Then come an axis or `{axes}` (all, if left out) and
/// `keepdims`.
template <class T = void, ReducerInput E, class Op, class... Options>
WEFT_INLINE auto reduce(E&& e, Op op, const Options&... options) {
  return detail::reduce_as<T>(std::move(op), std::forward<E>(e), options...);
}

template <class T = void, ReducerInput E, class Op, std::size_t N, class... Options>
auto reduce(E&& e, Op op, const detail::Braced<N>& axes, const Options&... options) {
  return reduce<T>(std::forward<E>(e), std::move(op), detail::to_shape(axes), options...);
}

/// Defines `function(e, options...)` as `reduce(e, op::function, options...)`. Only a function
/// template takes `<T>`, deduces `{axes}` and is found through its arguments, hence the macro.
#define WEFT_REDUCTION(function)                                                          \
  template <class T = void, Expression E, class... Options>                               \
  WEFT_INLINE auto function(E&& e, const Options&... options) {                           \
    return detail::reduce_as<T>(op::function, std::forward<E>(e), options...);            \
  }                                                                                       \
  template <class T = void, Expression E, std::size_t N, class... Options>                \
  auto function(E&& e, const detail::Braced<N>& axes, const Options&... options) {        \
    return detail::reduce_as<T>(op::function, std::forward<E>(e), detail::to_shape(axes), \
                                options...);                                              \
  }

/// Integers and bools sum in 64 bits.
WEFT_REDUCTION(sum)
WEFT_REDUCTION(prod)
/// NaN if any element is. No elements is an error.
WEFT_REDUCTION(min)
WEFT_REDUCTION(max)
/// Integers give double, and no elements give NaN.
WEFT_REDUCTION(mean)
/// The population's, unless `ddof(1)` is given.
WEFT_REDUCTION(var)
WEFT_REDUCTION(stddev)
WEFT_REDUCTION(any)
WEFT_REDUCTION(all)
/// The first index of the extreme, or of the first NaN; row-major over several axes.
WEFT_REDUCTION(argmin)
WEFT_REDUCTION(argmax)

}  // namespace weft::inline WEFT_TARGET
