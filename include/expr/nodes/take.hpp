#pragma once

#include <expr/nodes/points.hpp>
#include <expr/nodes/statement/put.hpp>

namespace weft::inline WEFT_TARGET::detail {

/// Indices before they were widened.
template <class N>
WEFT_INLINE const N& unconverted(const N& indices) {
  return indices;
}

template <int R, Leaf N>
requires std::integral<ValueOf<N>> &&
    (!is_positions<N>)WEFT_INLINE const N& unconverted(const Map<Index, R, Unchanged, N>& indices) {
  return child(indices);
}

template <class N>
inline constexpr bool is_reshaped_memory = false;
template <class T, int Own, int R>
inline constexpr bool is_reshaped_memory<Reshape<Memory<T, Own>, R>> = true;

/// The elements of `Table` at the `Index` values of `Indices`.
template <int R, class Table, class Indices>
struct Take {
  using value_type = ValueOf<Table>;
  static constexpr int rank = R;
  static constexpr bool puts = WritableNode<Table>;
  static constexpr bool copies = true;
  static constexpr bool stores = has_elements<Table> && needs_of<Indices>().direct;

  Shape<R> shape;
  Indexing how;
  Children<Table, Indices> children;
  Identity identity;

  WEFT_INLINE Take(const Shape<R>& extents, const Indexing& indexing,
                   Children<Table, Indices>&& inputs, Identity original = {})
      : shape(copy_of(extents)), how(indexing), children(std::move(inputs)), identity(original) {}
  WEFT_INLINE_VALUE(Take);

  template <class OtherTable, class OtherIndices>
  Take<R, OtherTable, OtherIndices> with(OtherTable first, OtherIndices second) const {
    return {shape, how, {std::move(first), std::move(second)}, identity};
  }

  WEFT_INLINE const Table& table() const { return child<0>(*this); }
  WEFT_INLINE const Indices& indices() const { return child<1>(*this); }

  Plan& plan(Scratch& scratch) const {
    const auto gather = [&](Plan& from, Plan& at) -> Plan& {
      return take_plan(shape, how, indexed_kernel<value_type, Direction::take>, from, at, identity,
                       scratch);
    };
    Plan& chosen = indices().plan(scratch);
    if constexpr (requires { table().plan_at({}, scratch); }) {
      // A few indices into a long list are read now, so that only their pieces need plans.
      if (table().axis == how.axis && product(shape) > 0 && !has_stage(chosen) &&
          tuning::pieces_per_index * chosen.size() < std::ssize(table().children.nodes)) {
        MemoryPlan& known = room_like(chosen, scratch);
        chosen.fill(chosen.whole(), known.memory, scratch);
        const auto places = scratch.array<Index>(known.size());
        for (Index i = 0; Index & place : places)
          place = how.resolve(load_element<Index>(known.memory.data + i++ * sizeof(Index)));
        return gather(table().plan_at(places, scratch), known);
      }
    }
    return gather(table().plan(scratch), chosen);
  }

  template <class Source>
  void put(const Source& source) const {
    Scratch scratch;
    put_plans(shape, how, indexed_kernel<value_type, Direction::put>, table().plan(scratch),
              indices().plan(scratch), source.plan(scratch), scratch);
  }

  // A gather of single elements from memory joins the loop of its user.
  using AsPoints = Points<Table, Indices>;
  static constexpr bool fusable = R > 0 &&
                                  (AsPoints::exist || (is_memory<Table> && Table::rank == 1));
  static constexpr bool in_line = fusable;
  static constexpr Needs needs = [] {
    if constexpr (fusable && AsPoints::exist) {
      return AsPoints::needs();
    } else if constexpr (fusable) {
      return needs_as_input<std::remove_cvref_t<decltype(unconverted(std::declval<Indices>()))>>;
    } else {
      return Needs{true, 0, true} + needs_as_input<Table> + needs_as_input<Indices>;
    }
  }();

  WEFT_INLINE auto formula([[maybe_unused]] auto&... frame) const requires fusable {
    if constexpr (AsPoints::exist) {
      return AsPoints{table(), indices()}.formula(frame...);
    } else {
      return Lookup<value_type, ValueOf<decltype(unconverted(indices()))>>{
          table().data,
          table().strides[0],
          {how.operation, 0, how.extent, how.wraps, how.is_signed}};
    }
  }

  WEFT_INLINE void for_each_input(auto& visit) const requires fusable {
    if constexpr (AsPoints::exist) {
      AsPoints{table(), indices()}.for_each_input(visit);
    } else {
      visit(unconverted(indices()));
      visit(TableInput<value_type>{table().data, table().shape[0], table().strides[0]});
    }
  }

  WEFT_INLINE const Shape<R>& loop_shape() const requires fusable { return shape; }

  WEFT_INLINE void write(const Memory<value_type, R>& out, Frame& frame) const requires fusable {
    write_formula(out, *this, frame);
  }

  value_type element(const Shape<R>& at, Frame& frame) const {
    return taken_at(at, indices(), frame);
  }

  bool goes_by_elements() const
      requires(!fusable && FollowsIndex<Table> && has_elements<Table> && has_elements<Indices>) {
    const Index size = product(shape);
    return size <= tuning::followed_elements &&
           product(table().shape) > tuning::followed_cost * size;
  }

  /// Any other moves single elements, which is as fast as plans only for a list.
  WEFT_INLINE bool suits_direct() const {
    return fusable || ((R <= 1 || product(shape) <= tuning::elements_per_call / 2) &&
                       (Leaf<Table> || product(table().shape) <= tuning::elements_per_call));
  }

  void write(const Memory<value_type, R>& out, Frame& frame) const {
    if constexpr (requires { goes_by_elements(); }) {
      if (goes_by_elements()) return write_by_elements(*this, out, frame);
    }
    for_each_taken(out, lend(table(), frame), lend(indices(), frame),
                   [](value_type& listed, const value_type& element) { listed = element; });
  }

  /// A bad index leaves the table untouched, and the table may hold the indices.
  void store(const Memory<const value_type, R>& values, Frame& frame) const {
    const auto places = stored(indices(), frame);
    for (const Index index : std::span(places.data, product(places.shape))) how.resolve(index);
    const auto store_in = [&](const Memory<value_type, Table::rank>& memory) {
      for_each_taken(values, memory, places,
                     [](const value_type& listed, value_type& element) { element = listed; });
    };
    if constexpr (is_memory<Table>) {
      store_in(table());
    } else {
      if constexpr (is_reshaped_memory<Table>) {
        if (child(table()).is_dense())
          return store_in({table().shape, dense_strides(table().shape), child(table()).data});
      }
      for_each_index(shape, [&](const Shape<R>& at) {
        taken_at(at, places, frame) = element_at(values, at, frame);
      });
    }
  }

 private:
  /// The element of the table that index `at` of the result shows, if `places` are the indices.
  ElementOrValue<value_type, puts> taken_at(const Shape<R>& at, const auto& places,
                                            Frame& frame) const {
    const Index index =
        how.resolve(broadcast_element(places, at, frame, Table::rank > 1 ? how.first : 0));
    Shape<Table::rank> own{};
    for_each_axis<Table::rank>([&](int axis) WEFT_INLINE_LAMBDA {
      own[axis] = Table::rank == 1 || axis == how.axis ? index
                  : table().shape[axis] == 1           ? 0
                                                       : at.data()[how.result_axis(axis)];
    });
    return element_at(table(), own, frame);
  }

  /// Calls `visit` with each element of `list`, in row-major order, and its element of the table.
  void for_each_taken(const auto& list, const auto& from, const auto& places,
                      const auto& visit) const {
    Shape<R> across{};
    for_each_axis<Table::rank>([&](int own) WEFT_INLINE_LAMBDA {
      if (Table::rank > 1 && own != how.axis && from.shape[own] != 1)
        across.data()[how.result_axis(own)] = from.strides[own];
    });
    const Index step = from.strides[Table::rank > 1 ? how.axis : 0];
    const IndexedAxis along = how;
    const std::array strides{list.strides, across,
                             stretched_strides<R>(places, Table::rank > 1 ? how.first : 0)};
    for_each_offset(shape, strides,
                    [&, to = list.data, table = from.data, chosen = places.data](const auto& at) {
                      visit(to[at[0]], table[at[1] + along.resolve(chosen[at[2]]) * step]);
                    });
  }
};

/// Writes the shape of a gather to `result`.
inline void take_shape(const Indexing& how, std::span<const Index> table,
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

/// A gather on one axis. With `Along`, the indices have an axis for each axis of the table.
template <bool Along, class Table, class Indices>
WEFT_INLINE auto make_take(const char* operation, Table table, Indices indices, Index given) {
  static_assert(kind_of<ValueOf<Indices>> == Kind::integer, "weft: indices must be integers");
  static_assert(Table::rank > 0, "weft: a rank-0 expression has no axis to index");
  static_assert(!Along || Indices::rank == Table::rank,
                "weft: the indices must have the same rank as the expression");
  constexpr int span = Along ? 1 : Indices::rank;
  const int axis = wrap_axis(operation, given, Table::rank);
  Indexing how{{operation, axis, table.shape.data()[axis], std::is_signed_v<ValueOf<Indices>>},
               span,
               Along ? 0 : axis};
  constexpr int rank = largest(0, Table::rank - 1 + span);
  Shape<rank> shape{};
  if constexpr (Table::rank == 1) {
    shape = indices.shape;
    if (how.extent == 0 && product(shape) > 0)
      fail<IndexError>(operation, ": axis 0 of shape (0,) has no elements");
  } else {
    take_shape(how, table.shape, indices.shape, shape);
  }
  auto wide = convert_node<Index>(read_only(std::move(indices)));
  return Take<rank, Table, decltype(wide)>{shape, how, {std::move(table), std::move(wide)}};
}

}  // namespace weft::inline WEFT_TARGET::detail
