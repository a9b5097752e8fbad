#pragma once

#include <expr/simd/transpose.hpp>
#include <tensor/linalg/matrices.hpp>
#include <tensor/linalg/small.hpp>

// Small matrices of a stack run side by side, one in each lane of a batch.

namespace weft::inline WEFT_TARGET::detail::small {

inline constexpr int lanes = simd::register_bytes / sizeof(double);
using Lanes = simd::Batch<double, lanes>;

/// One matrix for each lane. Its elements are moved a square at a time, so they take whole squares.
using Group = Lanes[most * most];

/// Reads the matrices from number `first` on. If there are too few, the last one repeats.
template <class T>
void load(Lanes* to, const Matrices<T>& stack, Index first) {
  const T* from[lanes];
  const Index size = stack.rows() * stack.columns(), last = stack.count() - 1;
  for (int lane = 0; lane < lanes; ++lane) from[lane] = stack.data(std::min(first + lane, last));
  for (Index k = 0; k < size; k += lanes) {
    const simd::Partial some{std::min<Index>(lanes, size - k)};
    Lanes::Lanes square[lanes];
    for_each_below<lanes>([&](Index lane) {
      square[lane] = simd::convert<double>(simd::load<T, lanes>(from[lane] + k, some)).lanes;
    });
    simd::transpose(square);
    for_each_below<lanes>([&](Index i) { to[k + i] = Lanes(square[i]); });
  }
}

template <class T>
void store(const Matrices<T>& stack, Index first, const Lanes* from) {
  T* to[lanes];
  const Index size = stack.rows() * stack.columns(), last = stack.count() - 1;
  for (int lane = 0; lane < lanes; ++lane) to[lane] = stack.data(std::min(first + lane, last));
  for (Index k = 0; k < size; k += lanes) {
    const simd::Partial some{std::min<Index>(lanes, size - k)};
    Lanes::Lanes square[lanes];
    for_each_below<lanes>(
        [&](Index i) { square[i] = from[k + std::min(i, some.count - 1)].lanes; });
    simd::transpose(square);
    for_each_below<lanes>([&](Index lane) {
      simd::store(to[lane] + k, simd::convert<T>(Lanes(square[lane])), some);
    });
  }
}

/// Calls `run(n)`, with `n` as a constant if cofactors would be used.
template <int N = 1>
auto with_size(int n, const auto& run) {
  if constexpr (N > most_by_cofactors) {
    return run(n);
  } else {
    return n == N ? run(Known<N>()) : with_size<N + 1>(n, run);
  }
}

/// Fills `out` from the square matrices `a`. Small real ones go to `quick(matrices, first,
/// results)` a group at a time. Any that it does not vouch for, and all others, go to `careful(i)`,
/// of which each thread has a copy.
template <class T>
void for_each_matrix(const Matrices<T>& a, const Matrices<T>& out, const auto& quick,
                     const auto& careful) {
  const bool is_small = !Complex<T> && a.rows() > 0 && a.rows() <= most && out.columns() <= most;
  const Index each = is_small ? lanes : 1, count = a.count();
  const auto run = [&](Index begin, Index end) {
    auto own = careful;
    for (Index first = begin * each; first < end * each; first += each) {
      Lanes::Mask trusted(false);
      if constexpr (!Complex<T>) {
        if (is_small) {
          Group matrices, results;
          load(matrices, a, first);
          trusted = quick(matrices, first, results);
          store(out, first, results);
          if (simd::all_lanes(trusted)) continue;
        }
      }
      for (int lane = 0; lane < std::min(each, count - first); ++lane) {
        if (!trusted[lane]) own(first + lane);
      }
    }
  };
  for_matrices(ceil_div(count, each), a.rows(), a.rows() + out.columns(), run);
}

}  // namespace weft::inline WEFT_TARGET::detail::small
