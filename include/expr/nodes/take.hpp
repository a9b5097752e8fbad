#pragma once

#include <expr/nodes/put.hpp>

namespace weft::detail {

/// The elements of `Table` at the `Index` values of `Indices`.
template <int R, class Table, class Indices>
struct Take {
  using value_type = ValueOf<Table>;
  static constexpr int rank = R;
  static constexpr bool puts = WritableNode<Table>;
  static constexpr bool copies = true;

  Shape<R> shape;
  Indexing how;
  Tuple<Table, Indices> children;
  Identity identity{};

  template <class OtherTable, class OtherIndices>
  Take<R, OtherTable, OtherIndices> with(OtherTable first, OtherIndices second) const {
    return {shape, how, {{std::move(first)}, {std::move(second)}}, identity};
  }

  const Table& table() const { return child<0>(*this); }
  const Indices& indices() const { return child<1>(*this); }

  Plan& plan(Scratch& scratch) const {
    return take_plan(shape, how, indexed_kernel<value_type, Direction::take>, table().plan(scratch),
                     indices().plan(scratch), identity, scratch);
  }

  template <class Source>
  void put(const Source& source) const {
    Scratch scratch;
    put_plans(shape, how, indexed_kernel<value_type, Direction::put>, table().plan(scratch),
              indices().plan(scratch), source.plan(scratch), scratch);
  }
};

/// Writes the shape of a gather to `result`.
[[gnu::noinline]] inline void take_shape(const Indexing& how, std::span<const Index> table,
                                         std::span<const Index> indices, std::span<Index> result) {
  for (Index& extent : result) extent = 1;
  for (int own = 0; own < std::ssize(table); ++own) {
    if (own != how.axis) result[how.result_axis(own)] = table[own];
  }
  const std::span<Index> shared = result.subspan(how.first, indices.size());
  broadcast_with(shared, indices);
  if (std::any_of(shared.begin(), shared.end(), [](Index extent) { return extent < 0; })) {
    fail<ShapeError>(how.operation, ": shapes ", table, " and ", indices,
                     " cannot be broadcast together outside axis ", how.axis);
  }
  check_shape(how.operation, result, 1);
  if (how.extent == 0 && product(result) > 0) {
    fail<IndexError>(how.operation, ": axis ", how.axis, " of shape ", table, " has no elements");
  }
}

/// Turns an index into one that is in range and counted from the front, times `stride`.
struct ResolveIndex {
  IndexedAxis along;
  Index stride;

  Index operator()(Index index) const { return along.resolve(index) * stride; }
};

/// `indices` as `Index` values that are checked when they are evaluated.
template <class N>
auto resolved(N indices, const IndexedAxis& along, Index stride = 1) {
  auto wide = convert_node<Index>(read_only(std::move(indices)));
  return ElementMap<Index, N::rank, ResolveIndex, decltype(wide)>{
      wide.shape, {along, stride}, {{std::move(wide)}}};
}

/// A gather on one axis. With `Along`, the indices have an axis for each axis of the table.
template <bool Along, class Table, class Indices>
auto make_take(const char* operation, Table table, Indices indices, Index given) {
  static_assert(kind_of<ValueOf<Indices>> == Kind::integer, "weft: indices must be integers");
  static_assert(Table::rank > 0, "weft: a rank-0 expression has no axis to index");
  static_assert(!Along || Indices::rank == Table::rank,
                "weft: the indices must have the same rank as the expression");
  constexpr int span = Along ? 1 : Indices::rank;
  const int axis = wrap_axis(operation, given, Table::rank);
  const Indexing how{
      {operation, axis, table.shape.data()[axis], std::is_signed_v<ValueOf<Indices>>},
      span,
      Along ? 0 : axis};
  constexpr int rank = largest(0, Table::rank - 1 + span);
  Shape<rank> shape{};
  take_shape(how, table.shape, indices.shape, shape);
  auto wide = convert_node<Index>(read_only(std::move(indices)));
  return Take<rank, Table, decltype(wide)>{shape, how, {{std::move(table)}, {std::move(wide)}}};
}

}  // namespace weft::detail
