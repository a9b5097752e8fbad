#pragma once

#include <expr/core/promotion.hpp>

namespace weft::inline WEFT_TARGET::op {

// Bases for elementwise functors. Given the operands' common type, `Argument` is the type that they
// are converted to, and `Result` the element type of the expression. `takes` refuses
// the argument types that have no meaning.

/// Like `+`: the common type in and out.
struct Promoting {
  template <class T>
  using Argument = T;
  template <class T>
  using Result = T;
  template <class T>
  static constexpr bool takes() {
    return true;
  }
};

/// Like `%`: bools become `int8`.
struct Numeric : Promoting {
  template <class T>
  using Argument = std::conditional_t<std::same_as<T, bool>, std::int8_t, T>;
};

/// Like `sqrt`: integers become floats first.
struct Floating : Promoting {
  template <class T>
  using Argument = detail::Floating<T>;
};

/// Like `abs`: a complex number gives a real one.
struct Measuring : Promoting {
  template <class T>
  using Result = detail::RealOf<T>;
};

/// Like `<`: gives bool.
struct Predicate : Promoting {
  template <class T>
  using Result = bool;
};

/// `Base`, for anything but complex numbers.
template <class Base>
struct OnReals : Base {
  template <class T>
  static constexpr bool takes() {
    static_assert(!Complex<T>, "weft: this function takes real numbers, not complex ones");
    return !Complex<T>;
  }
};

/// `Base`, for anything that has an order.
template <class Base>
struct OnOrdered : Base {
  template <class T>
  static constexpr bool takes() {
    static_assert(!Complex<T>, "weft: complex numbers have no order; compare abs(z) or real(z)");
    return !Complex<T>;
  }
};

/// `Base`, for integers and bools.
template <class Base>
struct OnBits : Base {
  template <class T>
  static constexpr bool takes() {
    static_assert(std::is_integral_v<T>, "weft: bitwise operations take integers or bools");
    return std::integral<T>;
  }
};

/// `Base`, for anything but bools.
template <class Base>
struct OnNumbers : Base {
  template <class T>
  static constexpr bool takes() {
    static_assert(!std::same_as<T, bool>,
                  "weft: bools cannot be negated or subtracted; use !, ^ or cast<T>(...)");
    return !std::same_as<T, bool>;
  }
};

}  // namespace weft::inline WEFT_TARGET::op
