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

/// The rows of `a` times the matrix `b`, with the extents of `H`.
template <class H, class A, class B>
WEFT_INLINE auto rows_times(const A& a, const B& b) {
  typename H::Value result(NoValues{});
  H::Chunks::generate(result.data(), [&]<class C>(Index row, C chunk) WEFT_INLINE_LAMBDA {
    using Batch = simd::BatchOf<ValueOf<H>, C::lanes>;
    const auto left = [&](Index k)
                          WEFT_INLINE_LAMBDA { return Batch(a.elements[row * A::columns + k]); };
    Batch total = op::Multiply()(left(0), chunk.load(b.elements));
    for_each_below<A::columns, 1>([&](Index k) WEFT_INLINE_LAMBDA {
      const Batch right = chunk.load(b.elements + k * B::columns);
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
  constexpr bool fit = A::columns == B::shape[0];
  static_assert(fit, "weft: matmul needs as many columns on the left as rows on the right");
  if constexpr (!fit) {
    return Exp(a);
  } else if constexpr (A::rank == 1 && B::rank == 1) {
    return cast<T>(sum(Exp(a) * Exp(b)));
  } else if constexpr (B::rank == 1) {
    return rows_times<Held<T, A::shape[0]>>(b, transpose_held<2>(a).node());
  } else if constexpr (A::rank == 1) {
    return rows_times<Held<T, B::columns>>(a, b);
  } else {
    return rows_times<Held<T, A::shape[0], B::columns>>(a, b);
  }
}

}  // namespace detail

template <class T = void, Expression A, Expression B>
requires detail::SmallFactors<A, B> WEFT_INLINE auto matmul(A&& a, B&& b) {
  using Result = std::conditional_t<std::is_void_v<T>, detail::Common<A, B>, T>;
  using Summed = detail::Computed<Result>;
  return cast<Result>(detail::matmul_held(detail::convert_node<Summed>(cast<Result>(a).node()),
                                          detail::convert_node<Summed>(cast<Result>(b).node())));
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
