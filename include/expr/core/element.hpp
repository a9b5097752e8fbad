#pragma once

#include <expr/core/fast_math.hpp>
#include <expr/core/half.hpp>

#include <complex>
#include <concepts>
#include <cstdint>
#include <type_traits>

namespace weft::inline WEFT_TARGET {

template <class T>
concept Complex = std::same_as<T, std::complex<float>> || std::same_as<T, std::complex<double>>;

/// A type that a tensor can hold.
template <class T>
concept Element = (std::integral<T> && sizeof(T) <= 8) || std::same_as<T, float> ||
                  std::same_as<T, double> || detail::ShortFloat<T> || Complex<T>;

namespace detail {

template <class T>
constexpr bool check_element() {
  static_assert(Element<T>,
                "weft: a tensor holds bool, an integer, half, bfloat16, float, double or "
                "std::complex");
  return true;
}

/// Assignment may move up this list, and never down it, without a `cast`.
enum class Kind { boolean, integer, real, complex };

template <class T>
inline constexpr Kind kind_of = std::same_as<T, bool> ? Kind::boolean
                                : std::integral<T>    ? Kind::integer
                                : Complex<T>          ? Kind::complex
                                                      : Kind::real;

template <class T>
concept Integer = (kind_of<T> == Kind::integer);

template <class T>
concept Inexact = (kind_of<T> >= Kind::real);

template <std::size_t Bytes>
using SignedOfSize = std::conditional_t<
    Bytes == 1, std::int8_t,
    std::conditional_t<Bytes == 2, std::int16_t,
                       std::conditional_t<Bytes == 4, std::int32_t, std::int64_t>>>;

template <std::size_t Bytes>
using UnsignedOfSize = std::make_unsigned_t<SignedOfSize<Bytes>>;

template <class T>
struct RealPart {
  using type = T;
};
template <class T>
struct RealPart<std::complex<T>> {
  using type = T;
};

/// `float` for `complex<float>`; any real type stays.
template <class T>
using RealOf = typename RealPart<T>::type;

/// The type in which arithmetic on `T` is done.
template <class T>
using Computed = std::conditional_t<ShortFloat<T>, float, T>;

/// NumPy's name for an element type.
template <class T>
constexpr const char* type_name() {
  constexpr int log_size = std::bit_width(sizeof(T)) - 1;
  constexpr const char* signed_names[] = {"int8", "int16", "int32", "int64"};
  constexpr const char* unsigned_names[] = {"uint8", "uint16", "uint32", "uint64"};
  if constexpr (kind_of<T> == Kind::boolean) {
    return "bool";
  } else if constexpr (Integer<T>) {
    return std::is_signed_v<T> ? signed_names[log_size] : unsigned_names[log_size];
  } else if constexpr (Complex<T>) {
    return sizeof(T) == 8 ? "complex64" : "complex128";
  } else if constexpr (std::same_as<T, bfloat16>) {
    return "bfloat16";
  } else {
    return sizeof(T) == 2 ? "float16" : sizeof(T) == 4 ? "float32" : "float64";
  }
}

}  // namespace detail
}  // namespace weft::inline WEFT_TARGET
