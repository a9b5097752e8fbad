#pragma once

#include <expr/functions/reductions.hpp>
#include <expr/ops/parts.hpp>

namespace weft::inline WEFT_TARGET {
namespace op {

struct IsClose : Predicate {
  static constexpr const char* name = "isclose";
  static constexpr int cost = 6;
  template <class T>
  using Argument = detail::Quotient<T>;

  double rtol, atol;
  bool equal_nan;

  WEFT_DEVICE auto operator()(auto a, auto b) const {
    const auto gap = Abs()(a - b), size = Abs()(b);
    using B = std::remove_const_t<decltype(size)>;
    const auto near = (gap <= B(atol) + B(rtol) * size) & IsFinite()(b);
    const Special<NotANumber> is_nan;
    return near | (a == b) | (is_nan(a) & is_nan(b) & typename B::Mask(equal_nan));
  }
};

}  // namespace op

/// Whether `abs(a - b) <= atol + rtol * abs(b)`. An infinity is close only to itself.
template <class A, class B>
requires Operands<A, B> WEFT_DEVICE auto isclose(A&& a, B&& b, double rtol = 1e-5,
                                                 double atol = 1e-8, bool equal_nan = false) {
  return detail::elementwise(op::IsClose{{}, rtol, atol, equal_nan}, std::forward<A>(a),
                             std::forward<B>(b));
}

/// Whether `isclose` holds everywhere; computed at once.
template <class A, class B>
requires Operands<A, B>
bool allclose(A&& a, B&& b, double rtol = 1e-5, double atol = 1e-8, bool equal_nan = false) {
  return all(isclose(std::forward<A>(a), std::forward<B>(b), rtol, atol, equal_nan)).item();
}

}  // namespace weft::inline WEFT_TARGET
