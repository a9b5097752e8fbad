#pragma once

#include <expr/simd/floating.hpp>

namespace weft::inline WEFT_TARGET::simd::maths {

/// A list of constants for float, and another for double.
template <int Floats, int Doubles>
struct Constants {
  float floats[Floats];
  double doubles[Doubles];

  template <class T>
  constexpr const auto& of() const {
    if constexpr (sizeof(T) == 4) {
      return floats;
    } else {
      return doubles;
    }
  }
};

/// The constant that suits `T`.
template <class T>
constexpr T either(double for_float, double for_double) {
  return static_cast<T>(sizeof(T) == 4 ? for_float : for_double);
}

/// Horner's rule over every `Step`th coefficient from number `First` on.
template <int First, int Step, class T, int N, std::size_t Count>
[[gnu::always_inline]] WEFT_DEVICE inline Batch<T, N> horner(Batch<T, N> x,
                                                             const T (&coefficients)[Count]) {
  const Batch<T, N> first(coefficients[First]);
  if constexpr (First + Step >= Count) {
    return first;
  } else {
    return mul_add(horner<First + Step, Step>(x, coefficients), x, first);
  }
}

/// A long polynomial runs as two chains, its even and its odd terms, to halve the latency.
template <class T, int N, int Floats, int Doubles>
[[gnu::always_inline]] WEFT_DEVICE inline Batch<T, N> polynomial(
    Batch<T, N> x, const Constants<Floats, Doubles>& series) {
  const auto& coefficients = series.template of<T>();
  if constexpr ((sizeof(T) == 4 ? Floats : Doubles) < 7) {
    return horner<0, 1>(x, coefficients);
  } else {
    const auto square = x * x;
    const auto rest =
        mul_add(horner<2, 2>(square, coefficients), x, horner<1, 2>(square, coefficients));
    return mul_add(rest, x, Batch<T, N>(coefficients[0]));
  }
}

/// `x + x^3 P(x^2)`.
template <class T, int N>
[[gnu::always_inline]] WEFT_DEVICE inline Batch<T, N> odd_polynomial(Batch<T, N> x,
                                                                     const auto& series) {
  const auto square = x * x;
  return mul_add(x * square, polynomial(square, series), x);
}

}  // namespace weft::inline WEFT_TARGET::simd::maths
