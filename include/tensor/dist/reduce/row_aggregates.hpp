#pragma once

#include <tensor/dist/move/partitioned_matrix.hpp>
#include <tensor/dist/move/sinks.hpp>
#include <tensor/dist/reduce/across.hpp>

#include <map>

namespace weft::inline WEFT_TARGET {
namespace detail::dist {

/// Some rows of a partitioned matrix, on which the peers have agreed.
template <class T>
class RowRequest {
 public:
  using Rows = std::vector<View<const T, 1>>;

  /// Collective. A bad or differing request throws on every peer.
  RowRequest(Word name, const PartitionedMatrix<T>& matrix, std::span<const Index> rows)
      : matrix_(matrix), rows_(rows.begin(), rows.end()) {
    const auto describe = [&](Terms& terms) {
      terms.add_hash(" with rows that hash to ", rows);
      terms.add_hash(" and cuts that hash to ", matrix.row_cuts());
      terms.add_hash(" and ", matrix.column_cuts());
    };
    agree<char>(cal(), name, describe, [&](auto& /*records*/) {
      if (rows_.empty()) fail<ShapeError>(name.text, ": no rows are named");
      for (Index& row : rows_) row = wrap_index(name.text, row, 0, matrix.shape()[0]);
    });
  }

  Cal& cal() const { return matrix_.cage().cal(); }

  /// The vertex that holds named row `i` in a band of columns, and the row's number there.
  Vertex holder(std::size_t i, Index band) const { return matrix_.holder(rows_[i], band); }
  Index local_row(std::size_t i) const { return rows_[i] - matrix_.rows_of(holder(i, 0)).begin; }

  /// Collective. The named rows within each band of columns in which this peer holds the first.
  std::map<Index, Rows> bring_together() const {
    std::map<Index, Rows> met;
    for (Index band = 0; band < bands(); ++band) {
      if (Rows rows = bring_together(band); !rows.empty()) met[band] = std::move(rows);
    }
    return met;
  }

  Index bands() const { return matrix_.column_bands(); }
  View<const T, 1> piece(std::size_t i, Index band) const {
    return matrix_[holder(i, band)](local_row(i), _);
  }

 private:
  /// Only the rows that live on another peer than the first do travel, each of them once.
  Rows bring_together(Index band) const {
    const Cage& cage = matrix_.cage();
    const Vertex home = holder(0, band);
    std::vector<Index> away;
    for (std::size_t i = 0; i < rows_.size(); ++i) {
      if (cage.host(holder(i, band)) != cage.host(home)) away.push_back(rows_[i]);
    }
    std::sort(away.begin(), away.end());
    away.erase(std::unique(away.begin(), away.end()), away.end());
    const auto place = [&](Index row) {
      return std::lower_bound(away.begin(), away.end(), row) - away.begin();
    };
    Tensor<T, 2> arrived;
    if (!away.empty()) {
      gather<0>(cage, home, arrived) = per_vertex([&](Vertex v) {
        const auto [top, bottom] = v % bands() == band ? matrix_.rows_of(v) : Interval{};
        auto own = empty<T>({place(bottom) - place(top), matrix_.columns_of(home).size()});
        for (Index k = 0; k < own.shape()[0]; ++k)
          own(k, _) = matrix_[v](away[place(top) + k] - top, _);
        return own;
      });
    }
    Rows rows;
    for (std::size_t i = 0; cage.hosts(home) && i < rows_.size(); ++i) {
      rows.push_back(cage.hosts(holder(i, band)) ? piece(i, band)
                                                 : std::as_const(arrived)(place(rows_[i]), _));
    }
    return rows;
  }

  const PartitionedMatrix<T>& matrix_;
  std::vector<Index> rows_;
};

/// Reduces what `inputs_of(rows)` gives for each band of columns.
template <class T, class F, class Op>
auto reduce_bands(const PartitionedMatrix<T>& matrix, std::span<const Index> rows,
                  const F& inputs_of, const Op& op) {
  using Rows = typename RowRequest<T>::Rows;
  const RowRequest<T> request("reduce_rows", matrix, rows);
  const auto met = request.bring_together();
  return reduce_pieces<std::invoke_result_t<const F&, const Rows&>>(
      request.cal(), "reduce_rows", op, [&](const auto& add) {
        for (const auto& [band, here] : met) add(band, inputs_of(here));
      });
}

}  // namespace detail::dist

/// Collective. Folds all the elements of the named rows, which may repeat, in that order.
/// Only states travel. No rows, or a row out of range, is an error on every peer.
template <class T, class Op>
auto reduce_rows(const PartitionedMatrix<T>& matrix, const std::vector<Index>& rows, const Op& op) {
  using namespace detail::dist;
  const RowRequest<T> request("reduce_rows", matrix, rows);
  return reduce_pieces<View<const T, 1>>(request.cal(), "reduce_rows", op, [&](const auto& add) {
    for (Index number = 0; number < std::ssize(rows) * request.bands(); ++number) {
      const Index i = number / request.bands(), band = number % request.bands();
      if (matrix.cage().hosts(request.holder(i, band))) add(number, request.piece(i, band));
    }
  });
}

/// Collective. Folds `f(block)`, an expression or a `zip`, where `block` is the named rows within
/// one band of columns. Rows travel to the first of them if they live on another peer.
template <class T, class F, class Op>
auto reduce_rows(const PartitionedMatrix<T>& matrix, const std::vector<Index>& rows, const F& f,
                 const Op& op) {
  const auto inputs_of = [&](const auto& met) { return f(stack(0, met)); };
  return detail::dist::reduce_bands(matrix, rows, inputs_of, op);
}

/// Collective. Folds the columns with each named row as one input of the reducer:
/// `reduce_zipped_rows(matrix, {0, 1}, op::vecdot)`.
template <class T, std::size_t N, class Op>
auto reduce_zipped_rows(const PartitionedMatrix<T>& matrix, const detail::Braced<N>& rows,
                        const Op& op) {
  const auto inputs_of = []<std::size_t... I>(std::index_sequence<I...>) {
    return [](const auto& met) { return zip(met[I]...); };
  }
  (std::make_index_sequence<N>());
  return detail::dist::reduce_bands(matrix, detail::to_shape(rows), inputs_of, op);
}

/// Collective. Calls `update` with views of the named rows, within each band of columns. It may
/// write to the first: `update_rows(matrix, {0, 1}, [](auto y, auto x) { y += 2 * x; })`.
template <class T, std::size_t N, class Update>
void update_rows(PartitionedMatrix<T>& matrix, const detail::Braced<N>& rows,
                 const Update& update) {
  const detail::dist::RowRequest<T> request("update_rows", matrix, detail::to_shape(rows));
  const auto met = request.bring_together();
  const auto update_all = [&]<std::size_t... I>(std::index_sequence<I...>) {
    for (const auto& [band, here] : met)
      update(matrix[request.holder(0, band)](request.local_row(0), _), here[1 + I]...);
  };
  collectively(request.cal(), [&] { update_all(std::make_index_sequence<N - 1>()); });
}

}  // namespace weft::inline WEFT_TARGET
