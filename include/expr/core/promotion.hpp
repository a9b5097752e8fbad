#pragma once

#include <expr/core/element.hpp>
#include <expr/core/error.hpp>

#include <limits>

namespace weft::inline WEFT_TARGET::detail {

/// Marks a C++ scalar in a promotion: its kind counts and its width does not.
template <class T>
struct Weak {};

/// The bytes of the narrowest float that holds every value of `T`, or of its real part.
template <class T>
inline constexpr std::size_t float_bytes = Inexact<T> ? sizeof(RealOf<T>) : 2 * sizeof(T);

template <std::size_t Bytes>
using FloatOfSize =
    std::conditional_t<(Bytes <= 2), half, std::conditional_t<Bytes == 4, float, double>>;

template <class A, class B>
constexpr auto promoted() {
  constexpr std::size_t bytes = float_bytes < A >> float_bytes<B> ? float_bytes<A> : float_bytes<B>;
  if constexpr (std::same_as<A, B> || std::same_as<B, bool>) {
    return A{};
  } else if constexpr (std::same_as<A, bool>) {
    return B{};
  } else if constexpr (Complex<A> || Complex<B>) {
    return std::complex<Computed<FloatOfSize<bytes>>>{};
  } else if constexpr (bytes == 2 && (std::same_as<A, bfloat16> || std::same_as<B, bfloat16>)) {
    // It holds every byte, but only float holds both it and half.
    return std::conditional_t < ShortFloat<A> && ShortFloat<B>, float, bfloat16 > {};
  } else if constexpr (Inexact<A> || Inexact<B>) {
    return FloatOfSize<bytes>{};
  } else if constexpr (std::is_signed_v<A> == std::is_signed_v<B>) {
    return std::conditional_t<(sizeof(A) >= sizeof(B)), A, B>{};
  } else if constexpr (std::is_signed_v<B>) {
    return promoted<B, A>();
  } else if constexpr (sizeof(A) > sizeof(B)) {
    return A{};
  } else {
    return std::conditional_t<sizeof(B) == 8, double, SignedOfSize<2 * sizeof(B)>>{};
  }
}

template <class Strong, class Scalar>
constexpr auto promoted_by_scalar() {
  if constexpr (kind_of<Scalar> <= kind_of<Strong>) {
    return Strong{};
  } else if constexpr (Integer<Scalar>) {
    return std::int64_t{};
  } else if constexpr (!Complex<Scalar>) {
    return double{};
  } else {
    return std::complex<std::conditional_t<Inexact<Strong>, Computed<Strong>, double>>{};
  }
}

template <class... Ts>
struct Promotion;
template <class T>
struct Promotion<T> {
  using type = T;
};
template <class T>
struct Promotion<Weak<T>> {
  using type = std::conditional_t<Integer<T> && !std::same_as<T, std::uint64_t>, std::int64_t, T>;
};
template <class A, class B, class... Rest>
struct Promotion<A, B, Rest...> : Promotion<decltype(promoted<A, B>()), Rest...> {};
template <class A, class B, class... Rest>
struct Promotion<A, Weak<B>, Rest...> : Promotion<decltype(promoted_by_scalar<A, B>()), Rest...> {};
template <class A, class B, class... Rest>
struct Promotion<Weak<A>, B, Rest...> : Promotion<B, Weak<A>, Rest...> {};
template <class A, class B, class... Rest>
struct Promotion<Weak<A>, Weak<B>, Rest...>
    : Promotion<Weak<std::conditional_t<Integer<A> && Integer<B>, std::int64_t,
                                        decltype(promoted<A, B>())>>,
                Rest...> {};

/// NumPy 2's common type.
template <class... Ts>
using Promote = typename Promotion<Ts...>::type;

/// The result type of `sqrt`, `exp` and the like. NumPy gives float16 for bytes; we give float.
template <class T>
using Floating = std::conditional_t<Inexact<T>, T, Computed<FloatOfSize<float_bytes<T>>>>;

/// The result type of a quotient or a mean.
template <class T>
using Quotient = std::conditional_t<Inexact<T>, T, double>;

/// Whether the integer type `T` holds `value`. Unlike `std::in_range`, it takes `char` and `bool`.
template <std::integral T, std::integral S>
constexpr bool holds(S value) {
  if constexpr (std::is_signed_v<S>) {
    if (value < 0) return value >= static_cast<std::int64_t>(std::numeric_limits<T>::min());
  }
  return static_cast<std::uint64_t>(value) <=
         static_cast<std::uint64_t>(std::numeric_limits<T>::max());
}

/// Throws for a bad scalar. A user's callable may meet one in a GPU kernel, which can only stop.
#ifdef __CUDA_ARCH__
__host__ __device__ void refuse_scalar(auto... /*parts*/) { __trap(); }
#else
[[noreturn]] WEFT_INLINE void refuse_scalar(auto... parts) { fail<Error>(parts...); }
#endif

/// A C++ scalar as an element. An integer that does not fit is an error, as in NumPy 2.
template <class T, class S>
constexpr T scalar_as(S value) {
  if constexpr (Integer<T> && Integer<S>) {
    if (!holds<T>(value)) refuse_scalar("the scalar ", value, " does not fit in ", type_name<T>());
  }
  if constexpr (Complex<T> && !Complex<S>) {
    return T(static_cast<RealOf<T>>(value));
  } else {
    return static_cast<T>(value);
  }
}

}  // namespace weft::inline WEFT_TARGET::detail
