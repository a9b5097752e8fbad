#pragma once

#include <expr/functions/reductions.hpp>
#include <tensor/dist/global/distributed.hpp>

// The row aggregates of a `PartitionedMatrix`, which on a `Distributed` are ordinary statements.

namespace weft::inline WEFT_TARGET {

/// Collective. Folds `f(block)`, an expression or a `zip`, where `block` is the named rows.
template <class T, class F, class Op>
auto reduce_rows(const Distributed<T, 2>& matrix, const std::vector<Index>& rows, const F& f,
                 const Op& op) {
  if (rows.empty()) detail::fail<ShapeError>("reduce_rows: no rows are named");
  std::vector<decltype(matrix(0, _))> named;
  named.reserve(rows.size());
  for (const Index row : rows) named.push_back(matrix(row, _));
  return reduce(f(stack(0, named)), op).item();
}

/// Collective. Folds all the elements of the named rows, which may repeat, in that order.
template <class T, class Op>
auto reduce_rows(const Distributed<T, 2>& matrix, const std::vector<Index>& rows, const Op& op) {
  return reduce_rows(
      matrix, rows, [](auto block) { return block; }, op);
}

/// Collective. Folds the columns with each named row as one input of the reducer.
template <class T, std::size_t N, class Op>
auto reduce_zipped_rows(const Distributed<T, 2>& matrix, const detail::Braced<N>& rows,
                        const Op& op) {
  return [&]<std::size_t... I>(std::index_sequence<I...>) {
    return reduce(zip(matrix(rows[I].value, _)...), op).item();
  }
  (std::make_index_sequence<N>());
}

/// Collective. Calls `update` with views of the named rows, of which it may write to the first.
template <class T, std::size_t N, class Update>
void update_rows(Distributed<T, 2>& matrix, const detail::Braced<N>& rows, const Update& update) {
  [&]<std::size_t... I>(std::index_sequence<I...>) {
    update(matrix(rows[0].value, _), std::as_const(matrix)(rows[1 + I].value, _)...);
  }
  (std::make_index_sequence<N - 1>());
}

}  // namespace weft::inline WEFT_TARGET
