#pragma once

#include <expr/core/element.hpp>
#include <expr/core/fast_math.hpp>
#include <expr/core/index.hpp>

#include <algorithm>
#include <utility>
#include <xsimd/xsimd.hpp>

namespace weft::inline WEFT_TARGET::simd {

/// The bytes in one register of the architecture that xsimd chose.
inline constexpr int register_bytes = sizeof(xsimd::batch<float>);

/// How many such registers there are.
#if defined(__AVX512F__) || defined(__aarch64__)
inline constexpr int registers = 32;
#else
inline constexpr int registers = 16;
#endif

template <class T, int N>
struct VectorOf {
  // NOLINTNEXTLINE(modernize-use-using): GCC drops the attribute from a dependent alias
  typedef T type __attribute__((vector_size(sizeof(T) * N)));
};

/// The default constructor of a batch of vectors. nvcc also translates the CPU's lambdas and
/// `constexpr` functions for the GPU, only to drop them, and fails if one holds a vector constant.
#ifdef __CUDA_ARCH__
#define WEFT_VECTOR_DEFAULT(Name) \
  Name() {}
#else
#define WEFT_VECTOR_DEFAULT(Name) Name() = default
#endif

/// A GPU has no vector types, so a batch of one lane holds a plain number.
template <class V>
concept OneLane = std::is_arithmetic_v<V>;

/// The compiler's vector of `N` lanes. At full width it is the register inside an xsimd batch.
template <class T, int N>
using Vector = typename VectorOf<T, N>::type;

template <class V>
using LaneOf = std::remove_cvref_t<decltype(std::declval<V>()[0])>;

template <class V>
inline constexpr int lanes_in = sizeof(V) / sizeof(LaneOf<V>);
template <OneLane V>
inline constexpr int lanes_in<V> = 1;

template <auto Source, class V, int... I>
auto shuffle(V a, V b, std::integer_sequence<int, I...> /*lanes*/) {
#ifdef __CUDACC__
  // nvcc loses the `...` in the builtin. The host's compiler finds the shuffle in this too.
  constexpr int n = lanes_in<V>;
  return Vector<LaneOf<V>, sizeof...(I)>{(Source(I) < n ? a : b)[Source(I) % n]...};
#else
  return __builtin_shufflevector(a, b, Source(I)...);
#endif
}

/// A vector of `N` lanes whose lane `i` is lane `Source(i)` of `a` followed by `b`.
template <int N, auto Source, class V>
requires(!std::is_class_v<V>) auto shuffle(V a, V b) {
  return shuffle<Source>(a, b, std::make_integer_sequence<int, N>());
}

template <int First, int Period>
constexpr int counting_from(int lane) {
  return First + lane % Period;
}

/// Lanes of two vectors of `N` by turns, from their first or second halves.
template <int N, int Half>
constexpr int interleaved(int lane) {
  return Half * N / 2 + lane / 2 + lane % 2 * N;
}

/// `N` lanes of `v` from lane `First` on; they repeat if there are too few.
template <int N, int First = 0, class V>
Vector<LaneOf<V>, N> extract(V v) {
  if constexpr (N == lanes_in<V>) {
    return v;
  } else if constexpr (N > 2 * lanes_in<V> && sizeof(V) >= 16) {
    // GCC doubles a vector in registers, but widens it further by way of the stack.
    return extract<N>(extract<2 * lanes_in<V>, First>(v));
  } else {
    return shuffle<N, counting_from<First, lanes_in<V>>>(v, v);
  }
}

template <class V>
auto join(V low, V high) {
  return shuffle<2 * lanes_in<V>, counting_from<0, 2 * lanes_in<V>>>(low, high);
}

/// An operand of `asm` that is read and written in such a register.
#if defined(__x86_64__)
#define WEFT_VECTOR_REGISTER "+v"
#elif defined(__aarch64__)
#define WEFT_VECTOR_REGISTER "+w"
#else
#define WEFT_VECTOR_REGISTER "+m"
#endif

/// Hides how `v` was computed. A product passes through here so that the compiler cannot fuse it
/// into an add in one copy of a loop and not in another, which would make bits depend on position.
template <class V>
V opaque(V v) {
  if constexpr (sizeof(V) < 16) {
    return extract<lanes_in<V>>(opaque(extract<16 / sizeof(LaneOf<V>)>(v)));
  } else if constexpr (sizeof(V) <= register_bytes) {
    asm("" : WEFT_VECTOR_REGISTER(v));
  } else {
    asm("" : "+m"(v));
  }
  return v;
}

template <OneLane V>
WEFT_DEVICE V opaque(V v) {
#ifndef __CUDA_ARCH__
  if constexpr (std::floating_point<V>) {
    asm("" : WEFT_VECTOR_REGISTER(v));
  } else {
    asm("" : "+r"(v));
  }
#endif
  return v;
}

/// `a / b`, by the division instruction. Under fast-math flags x86 compilers would multiply by an
/// estimate of `1 / b`, or share one among several quotients. That gives NaN for `3 / 0`, and 0 for
/// `1e38f / 1e38f`.
template <class V>
V quotient(V a, V b) {
#ifdef __x86_64__
  if constexpr (detail::may_reassociate && sizeof(V) < 16) {
    return extract<lanes_in<V>>(
        quotient(extract<16 / sizeof(a[0])>(a), extract<16 / sizeof(a[0])>(b)));
  } else if constexpr (detail::may_reassociate && sizeof(V) <= register_bytes) {
    // The compiler may still turn `x / 2` into a product, and move `1 / y` out of a loop.
    if (!__FINITE_MATH_ONLY__ && (__builtin_constant_p(a[0]) || __builtin_constant_p(b[0])))
      return a / b;
#ifdef __AVX__
    if constexpr (sizeof(a[0]) == 4) asm("vdivps %1, %0, %0" : "+v"(a) : "v"(b));
    if constexpr (sizeof(a[0]) == 8) asm("vdivpd %1, %0, %0" : "+v"(a) : "v"(b));
#else
    if constexpr (sizeof(a[0]) == 4) asm("divps %1, %0" : "+x"(a) : "x"(b));
    if constexpr (sizeof(a[0]) == 8) asm("divpd %1, %0" : "+x"(a) : "x"(b));
#endif
    return a;
  }
#endif
  return a / b;
}

}  // namespace weft::inline WEFT_TARGET::simd
