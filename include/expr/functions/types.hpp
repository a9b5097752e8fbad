#pragma once

#include <expr/core/promotion.hpp>
#include <expr/nodes/node.hpp>

#include <limits>

namespace weft::inline WEFT_TARGET {
namespace detail {

template <class X>
struct ElementType {
  using type = X;
};
template <Expression X>
struct ElementType<X> {
  using type = ValueOf<X>;
};

template <class X>
using ElementTypeOf = typename ElementType<std::remove_cvref_t<X>>::type;

}  // namespace detail

// NOLINTBEGIN(readability-identifier-naming): the Array API standard's names

/// The common type of some element types or expression types, by NumPy 2's rules.
template <class... Xs>
using result_type = detail::Promote<detail::ElementTypeOf<Xs>...>;

/// Whether promotion leads from `From` to `To`, which is NumPy's "safe" cast.
template <class From, Element To>
inline constexpr bool can_cast = std::same_as<result_type<From, To>, To>;

/// The limits of a floating-point type, or of a complex type's parts.
template <class X>
requires detail::Inexact<detail::ElementTypeOf<X>>
struct finfo {
  using dtype = detail::RealOf<detail::ElementTypeOf<X>>;
  static constexpr int bits = 8 * sizeof(dtype);
  static constexpr dtype eps = std::numeric_limits<dtype>::epsilon();
  static constexpr dtype max = std::numeric_limits<dtype>::max();
  static constexpr dtype min = std::numeric_limits<dtype>::lowest();
  static constexpr dtype smallest_normal = std::numeric_limits<dtype>::min();
};

/// The limits of an integer type.
template <class X>
requires detail::Integer<detail::ElementTypeOf<X>>
struct iinfo {
  using dtype = detail::ElementTypeOf<X>;
  static constexpr int bits = 8 * sizeof(dtype);
  static constexpr dtype max = std::numeric_limits<dtype>::max();
  static constexpr dtype min = std::numeric_limits<dtype>::min();
};

/// Sets of element types, one bit for each of the five kinds.
enum class dtype_kind {
  boolean = 1,
  signed_integer = 2,
  unsigned_integer = 4,
  real_floating = 8,
  complex_floating = 16,
  integral = signed_integer | unsigned_integer,
  numeric = integral | real_floating | complex_floating,
};

// NOLINTEND(readability-identifier-naming)

/// Whether an element type, or an expression type's, is of this kind.
template <class X>
constexpr bool isdtype(dtype_kind kind) {
  using T = detail::ElementTypeOf<X>;
  const dtype_kind own = Complex<T>              ? dtype_kind::complex_floating
                         : detail::Inexact<T>    ? dtype_kind::real_floating
                         : std::same_as<T, bool> ? dtype_kind::boolean
                         : std::is_signed_v<T>   ? dtype_kind::signed_integer
                                                 : dtype_kind::unsigned_integer;
  return (static_cast<int>(own) & static_cast<int>(kind)) != 0;
}

}  // namespace weft::inline WEFT_TARGET
