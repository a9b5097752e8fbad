#pragma once

#include <expr/nodes/elementwise.hpp>
#include <expr/ops/arithmetic.hpp>

namespace weft::inline WEFT_TARGET {
namespace op {

/// A comparison is the set of outcomes for which it is true. With a NaN only `!=` is.
template <bool Less, bool Equal, bool Greater>
struct Compare : std::conditional_t<Less == Greater, Predicate, OnOrdered<Predicate>> {
  static constexpr const char* name = "compare";

  template <class B>
  WEFT_DEVICE auto operator()(B a, B b) const requires(!Truth<B>) {
    if constexpr (Less == Greater) {
      return Equal ? a == b : a != b;
    } else if constexpr (Less) {
      return Equal ? a <= b : a < b;
    } else {
      return Equal ? a >= b : a > b;
    }
  }

  template <Truth M>
  WEFT_DEVICE auto operator()(M a, Truth auto other) const {
    const M b = simd::convert_to<M>(other);
    return (M(Less) & ~a & b) | (M(Equal) & ~(a ^ b)) | (M(Greater) & a & ~b);
  }

  /// No integer type holds both operands, and a double would round them.
  template <int N>
  WEFT_DEVICE auto operator()(simd::Batch<std::int64_t, N> a,
                              simd::Batch<std::uint64_t, N> b) const {
    const auto negative = a < decltype(a)(std::int64_t{0});
    const auto plain = (*this)(simd::convert<std::uint64_t>(a), b);
    return Less ? negative | plain : ~negative & plain;
  }
  template <int N>
  WEFT_DEVICE auto operator()(simd::Batch<std::uint64_t, N> a,
                              simd::Batch<std::int64_t, N> b) const {
    return Compare<Greater, Equal, Less>()(b, a);
  }
};

/// An integer against a C++ integer that its type may not hold, as in `bytes < 300`.
template <class Comparison, class T>
struct CompareToScalar {
  T scalar;
  /// Whether it lies beyond every `T`, and whether the comparison is then true.
  bool beyond, answer_beyond;

  template <class B>
  WEFT_DEVICE auto operator()(B x) const {
    using Mask = typename B::Mask;
    return (Comparison()(x, B(scalar)) & Mask(!beyond)) | Mask(answer_beyond);
  }
};

}  // namespace op

namespace detail {

template <bool Less, bool Equal, bool Greater, class A, class B>
WEFT_INLINE WEFT_DEVICE auto compare(A&& a, B&& b) {
  using Comparison = op::Compare<Less, Equal, Greater>;
  using Right = std::remove_cvref_t<B>;
  constexpr int lanes = batch_lanes<A, B>;
  if constexpr (Element<std::remove_cvref_t<A>>) {
    return compare<Greater, Equal, Less>(std::forward<B>(b), a);
  } else if constexpr (Element<Right> && Integer<ValueOf<A>> && Integer<Right>) {
    using T = ValueOf<A>;
    const bool beyond = !holds<T>(b);
    const op::CompareToScalar<Comparison, T> f{static_cast<T>(b), beyond,
                                               beyond && (b > 0 ? Less : Greater)};
    return apply_to<bool>("compare", f, operand_as<T, lanes>(std::forward<A>(a)));
  } else if constexpr (Integer<Common<A>> && Integer<Common<B>> && !Integer<Common<A, B>>) {
    using L = std::conditional_t<std::is_signed_v<ValueOf<A>>, std::int64_t, std::uint64_t>;
    using R = std::conditional_t<std::is_signed_v<ValueOf<B>>, std::int64_t, std::uint64_t>;
    return apply_to<bool>("compare", Comparison(), operand_as<L, lanes>(std::forward<A>(a)),
                          operand_as<R, lanes>(std::forward<B>(b)));
  } else {
    return elementwise(Comparison(), std::forward<A>(a), std::forward<B>(b));
  }
}

}  // namespace detail

/// Defines `a symbol b` and `function(a, b)`, which are true for these outcomes.
#define WEFT_COMPARISON(symbol, function, ...)                                   \
  template <class A, class B>                                                    \
  requires Operands<A, B> WEFT_DEVICE auto operator symbol(A&& a, B&& b) {       \
    return detail::compare<__VA_ARGS__>(std::forward<A>(a), std::forward<B>(b)); \
  }                                                                              \
  template <class A, class B>                                                    \
  requires Operands<A, B> WEFT_DEVICE auto function(A&& a, B&& b) {              \
    return std::forward<A>(a) symbol std::forward<B>(b);                         \
  }

WEFT_COMPARISON(==, equal, false, true, false)
WEFT_COMPARISON(!=, not_equal, true, false, true)
WEFT_COMPARISON(<, less, true, false, false)
WEFT_COMPARISON(<=, less_equal, true, true, false)
WEFT_COMPARISON(>, greater, false, false, true)
WEFT_COMPARISON(>=, greater_equal, false, true, true)

#undef WEFT_COMPARISON

}  // namespace weft::inline WEFT_TARGET
