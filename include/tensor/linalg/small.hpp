#pragma once

#include <expr/nodes/fixed/chunks.hpp>
#include <expr/simd/arithmetic.hpp>
#include <expr/simd/floating.hpp>

#include <cmath>

// Determinants, inverses, solutions and Cholesky factors of small row-major matrices. A number `X`
// is a double, or a batch of doubles with one matrix in each lane; both give the same bits.
//
// Nothing is scaled here. Instead each function returns whether its result can be trusted, and a
// matrix that is nearly singular, badly scaled or not finite is left to the general routines. `T`
// is the type of the elements and the results.

namespace weft::inline WEFT_TARGET::detail::small {

using simd::absolute, simd::any_lane, simd::mul_add, simd::select, simd::square_root;

WEFT_INLINE double absolute(double x) { return std::abs(x); }
WEFT_INLINE double square_root(double x) { return std::sqrt(x); }
WEFT_INLINE bool any_lane(bool truth) { return truth; }
WEFT_INLINE double select(bool truth, double a, double b) { return truth ? a : b; }
WEFT_INLINE double mul_add(double a, double b, double c) {
  return simd::has_fma ? std::fma(a, b, c) : a * b + c;
}

/// The most rows and right sides; and the most rows for which cofactors beat elimination.
inline constexpr int most = 8, most_by_cofactors = 4;

/// How much of a sum may cancel before the general routines take over, for results of type `T`.
/// Floats are computed as doubles, and so have digits to spare.
template <class T>
inline constexpr double tolerated = sizeof(T) == sizeof(float) ? 0x1p-18 : 0x1p-10;

/// An extent that is known, so that loops up to it are unrolled.
template <int N>
using Known = std::integral_constant<int, N>;

template <class End>
WEFT_INLINE void from_to(int first, End end, const auto& visit) {
  if constexpr (std::integral<End>) {
    for (int i = first; i < end; opaque_add(i, 1)) visit(i);
  } else {
    for_each_below<End::value>([&](Index i) WEFT_INLINE_LAMBDA {
      if (i >= first) visit(static_cast<int>(i));
    });
  }
}

/// The sum of the magnitudes, which is NaN if any element is.
template <class X>
WEFT_INLINE X size_of(const X* a, auto rows, auto columns) {
  X total(0.0);
  from_to(0, rows, [&](int i) WEFT_INLINE_LAMBDA {
    X own = absolute(a[i * columns]);
    from_to(1, columns,
            [&](int j) WEFT_INLINE_LAMBDA { own = own + absolute(a[i * columns + j]); });
    total = i == 0 ? own : total + own;
  });
  return total;
}

/// Whether products of up to eight numbers of about this size stay far from the ends of the range.
template <class X>
WEFT_INLINE auto is_ordinary(X size) {
  return (size > X(0x1p-100)) & (size < X(0x1p100));
}

/// The determinant of some rows and columns, given as bits. With `Bound` every term counts as
/// positive, as does what underflow may lose, and the determinant's error is a few epsilon of that.
template <int N, unsigned Rows, unsigned Columns, bool Bound = false, class X>
WEFT_INLINE X minor_of(const X* a) {
  constexpr int count = std::popcount(Rows);
  // A row whose neighbour is missing goes first, so that all share the minors of two pairs of rows.
  constexpr unsigned alone = Rows & ~((Rows & 0b0101U) << 1 | (Rows & 0b1010U) >> 1);
  constexpr int row = count == 0 ? 0 : std::countr_zero(alone != 0 ? alone : Rows);
  X total(count == 0 ? 1.0 : 0x1p-1022);
  unrolled<N>([&]<class J>(J /*column*/) WEFT_INLINE_LAMBDA {
    constexpr unsigned bit = 1U << J::value;
    if constexpr ((Columns & bit) != 0) {
      constexpr int place = std::popcount(Columns & (bit - 1));
      constexpr bool is_odd = (place + std::popcount(Rows & ((1U << row) - 1))) % 2 == 1;
      const X element = a[row * N + J::value];
      const X factor = Bound ? absolute(element) : is_odd ? -element : element;
      if constexpr (count == 1) {
        total = factor;
      } else {
        const X rest = minor_of<N, Rows & ~(1U << row), Columns & ~bit, Bound>(a);
        total = place == 0 && !Bound ? factor * rest : mul_add(factor, rest, total);
      }
    }
  });
  return total;
}

/// Gaussian elimination with row exchanges. It overwrites `a`, and replaces the `m` columns of `b`
/// by the solutions.
template <class T, class X>
WEFT_INLINE auto eliminate(X* a, X* b, auto n, auto m, X& determinant) {
  const X size = size_of(a, n, n), least = size * X(tolerated<T> / 8);
  auto trusted = is_ordinary(size);
  from_to(0, m, [&](int j) WEFT_INLINE_LAMBDA {
    X own(0.0);
    from_to(0, n, [&](int i) WEFT_INLINE_LAMBDA { own = own + absolute(b[i * m + j]); });
    trusted = trusted & (is_ordinary(own) | (own == X(0.0)));
  });
  const auto in_rows = [&](int i, int k, int first, const auto& change) WEFT_INLINE_LAMBDA {
    from_to(first, n, [&](int j) WEFT_INLINE_LAMBDA { change(a[i * n + j], a[k * n + j]); });
    from_to(0, m, [&](int j) WEFT_INLINE_LAMBDA { change(b[i * m + j], b[k * m + j]); });
  };
  determinant = X(1.0);
  from_to(0, n, [&](int k) WEFT_INLINE_LAMBDA {
    from_to(k + 1, n, [&](int i) WEFT_INLINE_LAMBDA {
      const auto is_larger = absolute(a[i * n + k]) > absolute(a[k * n + k]);
      if (!any_lane(is_larger)) return;
      determinant = select(is_larger, -determinant, determinant);
      in_rows(i, k, k, [&](X& x, X& y) WEFT_INLINE_LAMBDA {
        const X lower = x;
        x = select(is_larger, y, lower);
        y = select(is_larger, lower, y);
      });
    });
    const X pivot = a[k * n + k];
    trusted = trusted & (absolute(pivot) > least);
    determinant = determinant * pivot;
    from_to(k + 1, n, [&](int i) WEFT_INLINE_LAMBDA {
      const X factor = -a[i * n + k] / pivot;
      in_rows(i, k, k + 1, [&](X& x, X& y) WEFT_INLINE_LAMBDA { x = mul_add(factor, y, x); });
    });
  });
  from_to(0, n, [&](int back) WEFT_INLINE_LAMBDA {
    const int i = n - 1 - back;
    from_to(0, m, [&](int j) WEFT_INLINE_LAMBDA {
      X rest = b[i * m + j];
      from_to(i + 1, n,
              [&](int k) WEFT_INLINE_LAMBDA { rest = mul_add(-a[i * n + k], b[k * m + j], rest); });
      b[i * m + j] = rest / a[i * n + i];
    });
  });
  return trusted;
}

template <class Size>
concept SuitsCofactors = Size::value <= most_by_cofactors;

/// These may overwrite `a`.
template <class T, class X, class Size>
WEFT_INLINE auto determinant(X* a, Size n, X& result) {
  if constexpr (SuitsCofactors<Size>) {
    constexpr unsigned all = (1U << Size::value) - 1;
    result = minor_of<Size::value, all, all>(a);
    return absolute(result) > minor_of<Size::value, all, all, true>(a) * X(tolerated<T>);
  } else {
    return eliminate<T>(a, a, n, Known<0>(), result);
  }
}

template <class T, class X, class Size>
WEFT_INLINE auto invert(X* a, Size n, X* inverse) {
  X whole;
  if constexpr (SuitsCofactors<Size>) {
    constexpr int rows = Size::value;
    constexpr unsigned all = (1U << rows) - 1;
    auto trusted = determinant<T>(a, n, whole);
    const X scale = X(1.0) / whole;
    unrolled<rows * rows>([&]<class K>(K /*place*/) WEFT_INLINE_LAMBDA {
      constexpr int i = K::value / rows, j = K::value % rows;
      inverse[K::value] = minor_of<rows, all & ~(1U << j), all & ~(1U << i)>(a) *
                          ((i + j) % 2 == 0 ? scale : -scale);
    });
    // No product of four floats comes near the ends of a double's range.
    if constexpr (sizeof(T) > sizeof(float)) {
      const X size = size_of(a, n, n);
      const auto is_large = absolute(whole) > X(0x1p-400);
      trusted = trusted & (size < X(0x1p100)) & is_large;
    }
    return trusted;
  } else {
    from_to(0, n, [&](int i) WEFT_INLINE_LAMBDA {
      from_to(0, n, [&](int j) WEFT_INLINE_LAMBDA { inverse[i * n + j] = X(i == j ? 1.0 : 0.0); });
    });
    return eliminate<T>(a, inverse, n, n, whole);
  }
}

/// The lower Cholesky factor, from the lower triangle of `a`.
template <class X>
WEFT_INLINE auto factor(const X* a, auto n, X* lower) {
  auto trusted = is_ordinary(X(1.0));
  from_to(0, n, [&](int j) WEFT_INLINE_LAMBDA {
    from_to(j, n, [&](int i) WEFT_INLINE_LAMBDA {
      X rest = a[i * n + j];
      from_to(0, n, [&](int k) WEFT_INLINE_LAMBDA {
        if (k < j) rest = mul_add(-lower[i * n + k], lower[j * n + k], rest);
      });
      lower[j * n + i] = X(0.0);
      lower[i * n + j] = i == j ? square_root(absolute(rest)) : rest / lower[j * n + j];
      if (i == j) trusted = trusted & is_ordinary(rest) & (rest > a[j * n + j] * X(0x1p-40));
    });
  });
  return trusted;
}

}  // namespace weft::inline WEFT_TARGET::detail::small
