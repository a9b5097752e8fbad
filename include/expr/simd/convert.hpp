#pragma once

#include <expr/simd/convert_lanes.hpp>
#include <expr/simd/one_lane.hpp>

namespace weft::inline WEFT_TARGET::simd {

/// The same truth values in lanes of `Bytes` bytes.
template <int Bytes, int From, int N>
WEFT_DEVICE Mask<Bytes, N> resize(Mask<From, N> mask) {
  if constexpr (N == 1) {
    return Mask<Bytes, N>(mask[0]);
  } else {
    return Mask<Bytes, N>(convert_fitting<detail::SignedOfSize<Bytes>>(mask.lanes));
  }
}

/// `a` where the mask is true, else `b`.
template <int Bytes, class T, int N>
WEFT_DEVICE Batch<T, N> select(Mask<Bytes, N> mask, Batch<T, N> a, Batch<T, N> b) {
  const auto chosen = resize<sizeof(T)>(mask).lanes;
#if defined(__SSE2__) && !defined(__SSE4_2__)
  return b ^ ((a ^ b) & reinterpret<T>(Batch<detail::SignedOfSize<sizeof(T)>, N>(chosen)));
#else
  return Batch<T, N>(chosen < 0 ? a.lanes : b.lanes);
#endif
}

template <int Bytes, int Other, int N>
WEFT_DEVICE Mask<Other, N> select(Mask<Bytes, N> mask, Mask<Other, N> a, Mask<Other, N> b) {
  const auto chosen = resize<Other>(mask);
  return (chosen & a) | (~chosen & b);
}

/// How lanes of `From` become lanes of `To`. Element types with a batch of their own specialise it.
template <class To, class From>
struct Conversion {
  template <int N>
  WEFT_DEVICE static Batch<To, N> apply(Batch<From, N> x) {
    return Batch<To, N>(convert_lanes<To>(x.lanes));
  }
};

/// A batch or mask as elements of type `U`.
template <class U, AnyBatch B>
WEFT_DEVICE auto convert(B x) {
  using T = typename B::value_type;
  if constexpr (std::same_as<T, U>) {
    return x;
  } else if constexpr (std::same_as<U, bool>) {
    const auto computed = convert<detail::Computed<T>>(x);
    return computed != decltype(computed)(detail::Computed<T>{});
  } else if constexpr (std::same_as<T, bool>) {
    using Result = Batch<U, B::size>;
    return select(x, Result(static_cast<U>(1)), Result(static_cast<U>(0)));
  } else {
    return Conversion<U, T>::apply(x);
  }
}

/// `x` as a batch or mask of exactly the type `Target`.
template <AnyBatch Target, AnyBatch B>
WEFT_DEVICE Target convert_to(B x) {
  if constexpr (std::same_as<typename Target::value_type, bool>) {
    return resize<sizeof(typename Target::Lanes) / Target::size>(convert<bool>(x));
  } else {
    return convert<typename Target::value_type>(x);
  }
}

}  // namespace weft::inline WEFT_TARGET::simd
