#pragma once

#include <tensor/linalg/factorizations.hpp>
#include <tensor/linalg/small_products.hpp>
#include <tensor/linalg/solve.hpp>

// `det`, `inv`, `solve` and `cholesky` of one matrix whose extents are known.

namespace weft::inline WEFT_TARGET {
namespace detail::small {

template <class N>
WEFT_INLINE auto as_view(const N& node) {
  return Exp(Memory<const ValueOf<N>, N::rank>(N::shape, N::strides, node.elements));
}

/// What `general` gives for views of the nodes.
template <class H, class... Nodes>
[[gnu::noinline, gnu::cold]] H in_general(auto general, Nodes... nodes) {
  return evaluated<H>(general(as_view(nodes)...).node());
}

/// A copy for that call, so that the original can stay in registers. Its floats are hidden, or GCC
/// would load the original in vectors to store it, and the usual case would have to take them
/// apart.
template <class N>
WEFT_INLINE N fresh_copy(const N& node) {
  N copy;
  for_each_below<N::size>([&](Index i) WEFT_INLINE_LAMBDA {
    if constexpr (std::floating_point<ValueOf<N>>) {
      copy.elements[i] = simd::opaque(node.elements[i]);
    } else {
      copy.elements[i] = node.elements[i];
    }
  });
  return copy;
}

/// Elements as doubles, to work on.
template <class N>
WEFT_INLINE auto doubles_of(const N& node) {
  std::array<double, N::size> all;
  for_each_below<N::size / N::columns>([&](Index row) WEFT_INLINE_LAMBDA {
    for_each_below<N::columns>([&](Index j) WEFT_INLINE_LAMBDA {
      all[row * N::columns + j] = static_cast<double>(node.elements[row * N::columns + j]);
    });
  });
  return all;
}

/// The `Fixed` of node type `H` that `quick(n, results, elements...)` finds for the square matrix
/// `a` and any other nodes. If it does not vouch for that, `general` is asked.
template <class H, class A, class... Others>
WEFT_INLINE auto solved(const auto& quick, auto general, const A& a, const Others&... others) {
  static_assert(A::shape[0] == A::columns, "weft: this function takes a square matrix");
  typename H::Value result(NoValues{});
  if constexpr (!Complex<ValueOf<H>> && A::columns <= most && (H::rank < 2 || H::columns <= most)) {
    double results[H::size];
    if (quick(Known<A::columns>(), results, doubles_of(a).data(), doubles_of(others).data()...))
        [[likely]] {
      H::Chunks::tabulate(result.data(), [&](Index i) WEFT_INLINE_LAMBDA {
        return static_cast<ValueOf<H>>(results[i]);
      });
      return result;
    }
  }
  result = Exp(in_general<H>(general, fresh_copy(a), fresh_copy(others)...));
  return result;
}

template <class E, class T>
using Like = typename OwnNode<E>::template As<Decomposed<T>>;

}  // namespace detail::small

template <Expression A>
requires detail::FixedOfRank<A, 2, 2> WEFT_INLINE auto det(const A& a) {
  using T = detail::Decomposed<detail::ValueOf<A>>;
  return detail::small::solved<detail::Held<T>>(
      [](auto n, double* result, double* matrix)
          WEFT_INLINE_LAMBDA { return detail::small::determinant<T>(matrix, n, *result); },
      [](const auto& matrix) { return det(matrix); }, a.node());
}

template <Expression A>
requires detail::FixedOfRank<A, 2, 2> WEFT_INLINE auto inv(const A& a) {
  using H = detail::small::Like<A, detail::ValueOf<A>>;
  return detail::small::solved<H>(
      [](auto n, double* inverse, double* matrix) WEFT_INLINE_LAMBDA {
        return detail::small::invert<detail::ValueOf<H>>(matrix, n, inverse);
      },
      [](const auto& matrix) { return inv(matrix); }, a.node());
}

template <Expression A, Expression B>
requires detail::FixedOfRank<A, 2, 2> && detail::FixedOfRank<B, 1, 2> WEFT_INLINE auto solve(
    const A& a, const B& b) {
  using H = detail::small::Like<B, detail::Common<A, B>>;
  static_assert(H::shape[0] == detail::OwnNode<A>::columns,
                "weft: the right side of solve needs as many rows as the matrix");
  return detail::small::solved<H>(
      [](auto n, double* x, double* matrix, const double* right) WEFT_INLINE_LAMBDA {
        detail::for_each_below<H::size>([&](Index i) { x[i] = right[i]; });
        double unused = 0;
        return detail::small::eliminate<detail::ValueOf<H>>(
            matrix, x, n, detail::small::Known<H::size / H::shape[0]>(), unused);
      },
      [](const auto& matrix, const auto& right) { return solve(matrix, right); }, a.node(),
      b.node());
}

template <Expression A>
requires detail::FixedOfRank<A, 2, 2> WEFT_INLINE auto cholesky(const A& a) {
  using H = detail::small::Like<A, detail::ValueOf<A>>;
  return detail::small::solved<H>(
      [](auto n, double* lower, const double* matrix)
          WEFT_INLINE_LAMBDA { return detail::small::factor(matrix, n, lower); },
      [](const auto& matrix) { return cholesky(matrix); }, a.node());
}

}  // namespace weft::inline WEFT_TARGET
