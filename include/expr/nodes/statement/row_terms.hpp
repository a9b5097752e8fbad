#pragma once

#include <expr/nodes/map.hpp>
#include <expr/nodes/restride.hpp>
#include <expr/nodes/statement/survey.hpp>

// A row formula is made of maps, caches and reductions along the last axis, as a softmax is. Each
// of its terms has either whole rows or, if it is `PerRow`, one value for each row. This file tells
// from the types whether a node may be such a formula.

namespace weft::inline WEFT_TARGET::detail {

template <class N>
concept FoldTerm = N::folds_each_row;

template <class N>
concept MapTerm = is_map<N> && Fusable<N>;

template <class N>
concept CacheTerm = Staged<N> && PassesOn<N>;

/// Values of rows that may have gained or lost an axis, as in `mean(x, 1)(_, newaxis)`.
template <class N>
inline constexpr bool is_restrided_term = false;
template <class Child, int R>
inline constexpr bool is_restrided_term<Restride<Child, R>> = Summary<Child>;

/// The reductions in a tree of terms, and the rank of what they fold. `count` is negative if the
/// tree holds anything else.
struct RowFolds {
  int count = 0, rank = 0;

  constexpr RowFolds operator+(const RowFolds& other) const {
    const bool agree = count == 0 || other.count == 0 || rank == other.rank;
    return {count >= 0 && other.count >= 0 && agree ? count + other.count : -1,
            largest(rank, other.rank)};
  }
};

/// `Whole` is the rank of the loop that reads `N`, or 0 if that loop is over the values of rows.
template <class N, int Whole>
constexpr RowFolds row_folds();

template <int Whole, class Indices, class... Nodes>
constexpr RowFolds row_folds_of_all(const IndexedChildren<Indices, Nodes...>* /*nodes*/) {
  return (RowFolds() + ... + row_folds<Nodes, Whole>());
}

template <class N, int Whole>
constexpr RowFolds row_folds() {
  constexpr RowFolds no_term{-1};
  if constexpr (is_scalar<N>) {
    return {};
  } else if constexpr (is_memory<N> || is_positions<N>) {
    return Whole > 0 || (is_memory<N> && N::rank > 0) ? RowFolds() : no_term;
  } else if constexpr (Whole > 0 && Summary<N>) {
    // Without `keepdims` the values would be broadcast along the rows, unless there is only one.
    const RowFolds folds = row_folds<N, 0>();
    return folds.rank == Whole && (N::rank == Whole || Whole == 1) ? folds : no_term;
  } else if constexpr (FoldTerm<N>) {
    return RowFolds{1, N::source_rank} +
           row_folds_of_all<N::source_rank>(static_cast<const decltype(N::children)*>(nullptr));
  } else if constexpr ((MapTerm<N> && (Whole == 0 || N::rank == Whole || N::rank == 1)) ||
                       (CacheTerm<N> && N::rank > 0 && (Whole == 0 || N::rank == Whole)) ||
                       is_restrided_term<N>) {
    return row_folds_of_all<Whole>(static_cast<const decltype(N::children)*>(nullptr));
  } else {
    return no_term;
  }
}

/// A formula that gives whole rows, as `x - mean(x, 1, keepdims)` does.
template <class N>
concept GivesRows = MapTerm<N> && !Summary<N> && N::rank > 0 && (row_folds<N, N::rank>().count > 0);

/// That, or one that gives a value for each row from several reductions, as `logsumexp(x, 1)` does.
/// A formula that needs no room has all its terms in registers as it is.
template <class N>
concept RowFormula = needs_of<N>()
.room && (GivesRows<N> || row_folds<N, 0>().count > 1);

}  // namespace weft::inline WEFT_TARGET::detail
