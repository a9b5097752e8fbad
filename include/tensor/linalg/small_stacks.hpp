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
[[gnu::noinline]] void gather(Lanes* to, const Matrices<T>& stack, Index first) {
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
[[gnu::noinline]] void scatter(const Matrices<T>& stack, Index first, const Lanes* from) {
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

/// Regroups each of `Count` sets of `K` vectors. Sets start `Apart` vectors from each other, and
/// the vectors of one lie `Step` apart.
template <bool Merge, int Count, int Apart, int K, int Step>
WEFT_INLINE void regroup_sets(Lanes* all) {
  for_each_below<Count>([&](Index i) WEFT_INLINE_LAMBDA {
    Lanes::Lanes set[K];
    for_each_below<K>([&](Index k)
                          WEFT_INLINE_LAMBDA { set[k] = all[i * Apart + k * Step].lanes; });
    simd::regroup<Merge>(set);
    for_each_below<K>([&](Index k)
                          WEFT_INLINE_LAMBDA { all[i * Apart + k * Step] = Lanes(set[k]); });
  });
}

/// As `gather`. Matrices of known extents that lie end to end are loaded as whole vectors, whose
/// lanes are then sorted by column and by row.
template <class T, class Rows, class Columns>
WEFT_INLINE void load(Lanes* to, const Matrices<T>& stack, Index first, Rows /*rows*/,
                      Columns /*columns*/) {
  if constexpr (SuitsCofactors<Rows>) {
    constexpr int m = Rows::value, n = Columns::value;
    if (const T* const from = stack.run_of(first, lanes)) [[likely]] {
      for_each_below<m * n>([&](Index i) WEFT_INLINE_LAMBDA {
        to[i] = simd::convert<double>(simd::load<T, lanes>(from + i * lanes));
      });
      regroup_sets<false, m, n, n, 1>(to);
      return regroup_sets<false, n, 1, m, n>(to);
    }
    Group copy;
    gather(copy, stack, first);
    for_each_below<m * n>([&](Index i) WEFT_INLINE_LAMBDA { to[i] = copy[i]; });
  } else {
    gather(to, stack, first);
  }
}

/// The reverse. It overwrites `from`.
template <class T, class Rows, class Columns>
WEFT_INLINE void store(const Matrices<T>& stack, Index first, Lanes* from, Rows /*rows*/,
                       Columns /*columns*/) {
  if constexpr (SuitsCofactors<Rows>) {
    constexpr int m = Rows::value, n = Columns::value;
    if (T* const to = stack.run_of(first, lanes)) [[likely]] {
      regroup_sets<true, n, 1, m, n>(from);
      regroup_sets<true, m, n, n, 1>(from);
      return for_each_below<m * n>([&](Index i) WEFT_INLINE_LAMBDA {
        simd::store(to + i * lanes, simd::convert<T>(from[i]));
      });
    }
    Group copy;
    for_each_below<m * n>([&](Index i) WEFT_INLINE_LAMBDA { copy[i] = from[i]; });
    scatter(stack, first, copy);
  } else {
    scatter(stack, first, from);
  }
}

/// Runs `quick` on the groups from matrix `first` to `end`, and `careful` on each matrix that it
/// does not vouch for. If `known`, up to 4 rows are given as a constant.
template <int N = 1, class T>
void run_groups(const Matrices<T>& a, bool known, Index first, Index end, const auto& quick,
                FunctionRef<void(Index)> careful) {
  if constexpr (N <= most_by_cofactors) {
    if (!known || a.rows() != N) return run_groups<N + 1>(a, known, first, end, quick, careful);
  }
  const auto n = [&] {
    if constexpr (N <= most_by_cofactors)
      return Known<N>();
    else
      return static_cast<int>(a.rows());
  }();
  for (; first < end; first += lanes) {
    Group matrices;
    load(matrices, a, first, n, n);
    const auto trusted = quick(matrices, n, first);
    if (simd::all_lanes(trusted)) [[likely]]
      continue;
    for (int lane = 0; lane < std::min<Index>(lanes, end - first); ++lane) {
      if (!trusted[lane]) careful(first + lane);
    }
  }
}

/// Fills `out` from the square matrices `a`. Small real ones go a group at a time to
/// `quick(matrices, rows, first)`, which stores its results. Any that it does not vouch for, and
/// all others, go to `careful(i)`, of which each thread has a copy.
template <class T>
void for_each_matrix(const Matrices<T>& a, const Matrices<T>& out, const auto& quick,
                     const auto& careful, bool known = true) {
  const Index rows = a.rows(), columns = rows + out.columns(), count = a.count();
  if constexpr (!Complex<T>) {
    if (rows > 0 && rows <= most && out.columns() <= most) {
      const Index groups = ceil_div(count, lanes);
      const auto run = [&](Index begin, Index end) {
        auto own = careful;
        run_groups(a, known, begin * lanes, std::min(end * lanes, count), quick,
                   [&](Index i) { own(i); });
      };
      const double work = static_cast<double>(count) * static_cast<double>(rows * rows * columns);
      return threads_for(work) > 1 ? in_runs(groups, work, run) : run(0, groups);
    }
  }
  for_matrices(count, rows, columns, [&](Index begin, Index end) {
    auto own = careful;
    for (Index i = begin; i < end; ++i) own(i);
  });
}

}  // namespace weft::inline WEFT_TARGET::detail::small
