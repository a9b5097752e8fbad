#pragma once

#include <tensor/dist/move/sharded.hpp>
#include <tensor/storage/factories.hpp>

#include <algorithm>
#include <vector>

namespace weft::inline WEFT_TARGET {

/// A matrix cut into bands of rows and bands of columns. The partitions, numbered row by row, live
/// on the vertices of a cage, and move with them. Vertices beyond the last partition hold nothing.
template <Element T>
class PartitionedMatrix {
 public:
  using value_type = T;

  /// Zeros, cut evenly into `bands[0]` by `bands[1]` partitions.
  PartitionedMatrix(const Cage& cage, const std::array<Index, 2>& shape,
                    const std::array<Index, 2>& bands)
      : PartitionedMatrix(even_cuts(shape[0], bands[0], cage), even_cuts(shape[1], bands[1], cage),
                          cage) {}

  /// Zeros, cut at the given offsets, which rise from 0 to the extent. A band may be empty.
  static PartitionedMatrix with_cuts(const Cage& cage, std::vector<Index> rows,
                                     std::vector<Index> columns) {
    return {std::move(rows), std::move(columns), cage};
  }

  /// Each vertex takes its partition of `whole`; nothing else of it is evaluated.
  template <Expression E>
  // NOLINTNEXTLINE(misc-unconventional-assign-operator)
  PartitionedMatrix& operator=(const E& whole) {
    static_assert(E::rank == 2, "weft: the expression's rank differs from the matrix's");
    if (whole.shape() != shape()) {
      detail::fail<ShapeError>("PartitionedMatrix: shape ", whole.shape(), " is not ", shape());
    }
    for (const Vertex v : cage().hosted()) {
      (*this)[v] = whole(range(rows_of(v).begin, rows_of(v).end),
                         range(columns_of(v).begin, columns_of(v).end));
    }
    return *this;
  }

  const Cage& cage() const { return parts_.cage(); }
  Shape<2> shape() const { return {{row_cuts_.back(), column_cuts_.back()}}; }
  const std::vector<Index>& row_cuts() const { return row_cuts_; }
  const std::vector<Index>& column_cuts() const { return column_cuts_; }
  Index column_bands() const { return std::ssize(column_cuts_) - 1; }

  /// The rows and the columns that `v` holds.
  Interval rows_of(Vertex v) const { return band(row_cuts_, v / column_bands()); }
  Interval columns_of(Vertex v) const { return band(column_cuts_, v % column_bands()); }

  /// The vertex that holds `row`, which is in range, in one band of columns.
  Vertex holder(Index row, Index column_band) const {
    const auto later = std::upper_bound(row_cuts_.begin(), row_cuts_.end(), row);
    return static_cast<Vertex>((later - row_cuts_.begin() - 1) * column_bands() + column_band);
  }

  /// The partition of a hosted vertex.
  View<T, 2> operator[](Vertex v) { return parts_[v]; }
  View<const T, 2> operator[](Vertex v) const { return parts_[v]; }

 private:
  PartitionedMatrix(std::vector<Index> rows, std::vector<Index> columns, const Cage& cage)
      : row_cuts_(checked(std::move(rows))),
        column_cuts_(checked(std::move(columns))),
        parts_(cage) {
    const Index count = (std::ssize(row_cuts_) - 1) * column_bands();
    if (count > cage.size()) {
      detail::fail<ShapeError>("PartitionedMatrix: ", count, " partitions need more than ",
                               cage.size(), " vertices");
    }
    for (const Vertex v : cage.hosted())
      parts_[v] = zeros<T>({rows_of(v).size(), columns_of(v).size()});
  }

  static Interval band(const std::vector<Index>& cuts, Index i) {
    return i >= 0 && i + 1 < std::ssize(cuts) ? Interval{cuts[i], cuts[i + 1]} : Interval{};
  }

  static std::vector<Index> even_cuts(Index extent, Index bands, const Cage& cage) {
    if (extent < 0 || bands < 1 || bands > cage.size()) {
      detail::fail<ShapeError>("PartitionedMatrix: cannot cut an extent of ", extent, " into ",
                               bands, " bands on ", cage.size(), " vertices");
    }
    std::vector<Index> cuts{0};
    for (Index i = 0; i < bands; ++i) cuts.push_back(block_of(extent, bands, i).end);
    return cuts;
  }

  static std::vector<Index> checked(std::vector<Index> cuts) {
    if (cuts.size() >= 2 && cuts[0] == 0 && std::is_sorted(cuts.begin(), cuts.end())) return cuts;
    detail::fail<ShapeError>("PartitionedMatrix: cuts ", cuts,
                             " must be two or more, and rise from 0");
  }

  std::vector<Index> row_cuts_, column_cuts_;
  Sharded<T, 2> parts_;
};

}  // namespace weft::inline WEFT_TARGET
