#pragma once

#include <tensor/linalg/products.hpp>
#include <tensor/storage/fixed.hpp>

// Products of vectors and matrices whose extents are known.

namespace weft::inline WEFT_TARGET {
namespace detail {

template <class E, int Least, int Most>
concept FixedOfRank = AllFixed<E> && rank_of<E>
>= Least&& rank_of<E> <= Most;

/// Beyond this, unrolled code is long and the general kernel is quicker.
template <class A, class B>
concept SmallFactors = FixedOfRank<A, 1, 2> && FixedOfRank<B, 1, 2> &&
    (OwnNode<A>::size <= tuning::held_factor && OwnNode<B>::size <= tuning::held_factor);

/// `e` as a `Fixed` of `T`. One that is so already is not copied, since an element is broadcast
/// more quickly from memory than from a register.
template <class T, class E>
WEFT_INLINE decltype(auto) as_fixed(const E& e) {
  if constexpr (std::same_as<E, typename OwnNode<E>::template As<T>::Value>) {
    return e;
  } else {
    return cast<T>(e);
  }
}

/// The rows of `a` times the matrix `b`, with the extents of `H`.
template <class H, class A, class B>
WEFT_INLINE auto rows_times(const A& a, const B& b) {
  constexpr Index depth = OwnNode<A>::columns;
  typename H::Value result(NoValues{});
  // Several rows repay putting those of `b` into registers.
  constexpr bool by_one = H::rank == 1;
  H::Chunks::template generate<by_one>(result.data(), [&]<class C>(Index row,
                                                                   C chunk) WEFT_INLINE_LAMBDA {
    using Batch = simd::BatchOf<ValueOf<H>, C::lanes>;
    const auto left = [&](Index k) WEFT_INLINE_LAMBDA { return Batch(a.data()[row * depth + k]); };
    Batch total = op::Multiply()(left(0), chunk.load(b.data()));
    for_each_below<depth, 1>([&](Index k) WEFT_INLINE_LAMBDA {
      const Batch right = chunk.load(b.data() + k * H::columns);
      if constexpr (std::floating_point<ValueOf<H>>) {
        total = simd::mul_add(left(k), right, total);
      } else {
        total = op::Add()(total, op::Multiply()(left(k), right));
      }
    });
    return total;
  });
  return result;
}

template <class A, class B>
WEFT_INLINE auto matmul_held(const A& a, const B& b) {
  using T = ValueOf<A>;
  constexpr Index rows = OwnNode<A>::shape[0], columns = OwnNode<B>::columns;
  constexpr bool fit = OwnNode<A>::columns == OwnNode<B>::shape[0];
  static_assert(fit, "weft: matmul needs as many columns on the left as rows on the right");
  if constexpr (!fit) {
    return a;
  } else if constexpr (A::rank == 1 && B::rank == 1) {
    return cast<T>(sum(a * b));
  } else if constexpr (B::rank == 1) {
    return rows_times<Held<T, rows>>(b, transpose_held<2>(a.node()));
  } else if constexpr (A::rank == 1) {
    return rows_times<Held<T, columns>>(a, b);
  } else {
    return rows_times<Held<T, rows, columns>>(a, b);
  }
}

}  // namespace detail

template <class T = void, Expression A, Expression B>
requires detail::SmallFactors<A, B> WEFT_INLINE auto matmul(A&& a, B&& b) {
  using Result = std::conditional_t<std::is_void_v<T>, detail::Common<A, B>, T>;
  using detail::as_fixed;
  using Summed = detail::Computed<Result>;
  return cast<Result>(detail::matmul_held(as_fixed<Summed>(as_fixed<Result>(a)),
                                          as_fixed<Summed>(as_fixed<Result>(b))));
}

template <Expression E>
requires detail::FixedOfRank<E, 2, 2> WEFT_INLINE auto trace(E&& e, Index offset = 0) {
  using N = detail::OwnNode<E>;
  using T = detail::ValueOf<E>;
  const N node = e.node();
  return sum(detail::tabulated<detail::Held<T, N::shape[0]>>([&](Index row) WEFT_INLINE_LAMBDA {
    const bool exists = offset >= -row && offset < N::columns - row;
    return exists ? node.elements[row * (N::columns + 1) + offset] : T{};
  }));
}

}  // namespace weft::inline WEFT_TARGET
