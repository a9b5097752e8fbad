#pragma once

#include <expr/functions/reductions.hpp>
#include <expr/functions/reshape.hpp>
#include <expr/nodes/concat.hpp>
#include <expr/nodes/scan.hpp>

namespace weft::inline WEFT_TARGET {

/// An option of scans: each result leaves out its own element, so the first is that of no elements.
inline constexpr struct Exclusive {
} exclusive;

/// An option of scans: the result for no elements comes first, and the axis grows by one.
inline constexpr struct IncludeInitial {
} include_initial;

/// An option of scans: they run from the last element to the first.
inline constexpr struct Reversed {
} reversed;

namespace detail {

template <class Option>
concept ScanOption = std::integral<Option> || std::same_as<Option, Exclusive> ||
    std::same_as<Option, IncludeInitial> || std::same_as<Option, Reversed>;

template <class Option>
Index axis_in([[maybe_unused]] Option option) {
  if constexpr (std::integral<Option>) return static_cast<Index>(option);
  return 0;
}

/// `node`, broadcast to `shape`, as one row.
template <class N, int R>
auto flat_node(N node, const Shape<R>& shape) {
  const auto how = broadcasting(node.shape, shape);
  return reshape(Exp(restride(std::move(node), how)), {-1}).node();
}

template <bool Shifted, class Op, class... Args>
WEFT_INLINE auto make_scan(const char* operation, Op op, Index axis, bool reverse, bool grows,
                           Args... args) {
  constexpr int rank = largest(Args::rank...);
  static_assert(rank > 0, "weft: an expression of rank 0 has no axis to scan");
  const ScanOrder order{wrap_axis(operation, axis, rank), reverse};
  const auto source = common_shape(operation, args...);
  auto shape = source;
  if (grows) {
    shape[order.axis] = add_extents(operation, shape[order.axis], 1);
    check_shape(operation, shape, 1);
  }
  return Exp(Scan<Shifted, Op, Args...>{shape, source, order, std::move(op), {std::move(args)...}});
}

/// Binds a reducer to the options of a scan. Call the result with the nodes to scan.
template <class Op, class... Options>
WEFT_INLINE auto scanning(const char* operation, Op op, Options... options) {
  constexpr int axes = (0 + ... + std::integral<Options>);
  constexpr bool grows = count_of < IncludeInitial, Options... >> 0;
  constexpr int shifts = count_of<Exclusive, Options...> + count_of<IncludeInitial, Options...>;
  static_assert((... && ScanOption<Options>)&&axes <= 1 && shifts <= 1,
                "weft: a scan takes one axis, then exclusive or include_initial, and reversed");
  static_assert(shifts == 0 || HasEmptyResult<Op>,
                "weft: an exclusive scan needs a reducer with a result for no elements");
  const Index axis = (Index{0} + ... + axis_in(options));
  constexpr bool shifted = shifts > 0 && HasEmptyResult<Op>;
  constexpr bool reverse = count_of < Reversed, Options... >> 0;
  return [=]<class... Args>(Args... args) WEFT_INLINE_LAMBDA {
    if constexpr (largest(Args::rank...) != 1 && axes == 0) {
      const auto source = common_shape(operation, args...);
      return make_scan<shifted>(operation, op, axis, reverse, grows,
                                flat_node(std::move(args), source)...);
    } else {
      return make_scan<shifted>(operation, op, axis, reverse, grows, std::move(args)...);
    }
  };
}

/// `Op` with results of type `T`, which spares a scan a second pass to convert them.
template <class T, class Op>
struct Giving : Op {
  template <class>
  using Result = T;
};

/// With `T` void, the reducer's own result type. Else the elements are converted to `T` first.
template <class T, class Op, class E, class... Options>
WEFT_INLINE auto scan_as(const char* operation, Op op, E&& e, Options... options) {
  if constexpr (std::is_void_v<T>) {
    return scanning(operation, op, options...)(operand_node(std::forward<E>(e)));
  } else if constexpr (std::same_as<T, typename Op::template Result<T>>) {
    return scanning(operation, op, options...)(operand_as<T>(std::forward<E>(e)));
  } else {
    return scanning(operation, Giving<T, Op>{op}, options...)(operand_as<T>(std::forward<E>(e)));
  }
}

}  // namespace detail

/// The running results of a reducer along an axis or, with none, along the flattened elements.
/// `inputs` is an expression or a `zip`. Options: `exclusive` or `include_initial`, and `reversed`.
template <ReducerInput Inputs, class Op, class... Options>
WEFT_INLINE auto scan(Inputs&& inputs, Op op, Options... options) {
  // A scan keeps a product in range by itself, and more cheaply than `op::prod` can.
  using Reducer = std::conditional_t<std::same_as<Op, op::Prod>, op::PlainProd, Op>;
  return detail::with_nodes(std::forward<Inputs>(inputs),
                            detail::scanning<Reducer>("scan", std::move(op), options...));
}

/// Running sums, with the options of `scan`. Integers sum in 64 bits, unless `T` is given.
template <class T = void, Expression E, class... Options>
WEFT_INLINE auto cumsum(E&& e, Options... options) {
  return detail::scan_as<T>("cumsum", op::sum, std::forward<E>(e), options...);
}

/// Running products, with the options of `scan`.
template <class T = void, Expression E, class... Options>
WEFT_INLINE auto cumprod(E&& e, Options... options) {
  return detail::scan_as<T>("cumprod", op::PlainProd(), std::forward<E>(e), options...);
}

/// The Array API's name for `cumsum`.
template <class T = void, Expression E, class... Options>
auto cumulative_sum(E&& e, Options... options) {
  return cumsum<T>(std::forward<E>(e), options...);
}

/// The Array API's name for `cumprod`.
template <class T = void, Expression E, class... Options>
auto cumulative_prod(E&& e, Options... options) {
  return cumprod<T>(std::forward<E>(e), options...);
}

/// The `n + 1` offsets of `n` counts: `init`, `init + counts(0)`, and so on. Integers give
/// `std::int64_t`, or `std::uint64_t` if `init` is one.
template <Expression E, Element Init = int>
auto partial_sum(E&& counts, Init init = 0) {
  using namespace detail;
  static_assert(rank_of<E> == 1, "weft: partial_sum takes counts of rank 1");
  using T =
      std::conditional_t<Inexact<Init>, Promote<ValueOf<E>, Init>,
                         std::conditional_t<Inexact<ValueOf<E>>, ValueOf<E>, Promote<Weak<Init>>>>;
  const auto first = Exp(flat_node(Scalar<T>{scalar_as<T>(init)}, Shape<0>{}));
  return cumsum(concat<0>(first, cast<T>(std::forward<E>(counts))));
}

}  // namespace weft::inline WEFT_TARGET
