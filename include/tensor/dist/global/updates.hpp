#pragma once

#include <expr/nodes/take.hpp>
#include <tensor/dist/global/part.hpp>

// Writing rows of a distributed array that indices name.

namespace weft::inline WEFT_TARGET::detail::global {

/// Sends each row of `values` to the peer that holds the row of `table` at its index. That peer
/// gets `apply(array, indices in its slab, values)`, in their global order. A bad index writes
/// nothing.
inline void route_updates(Statement& statement, const IndexedAxis& how, Plan& table, Plan& indices,
                          Plan& values,
                          FunctionRef<void(const Array&, std::span<Index>, std::byte*)> apply) {
  Cal& cal = statement.cal;
  Scratch& scratch = statement.scratch;
  const Array &rows = statement.evenly(table, 1), &places = statement.evenly(indices, 1),
              &given = statement.evenly(values, 1);
  const Index row_bytes = table.whole().size_from(1) * table.element().size,
              entry_bytes = Index{sizeof(Index)} + row_bytes;
  const Index count = places.slabs.empty() ? 0 : places.slabs[0].box.size();
  const auto row_of = [&](Index i) {
    return how.resolve(load_element<Index>(places.slabs[0].memory.data + i * sizeof(Index)));
  };
  std::vector<Index> counts(cal.size());
  for (Index i = 0; i < count; ++i) ++counts[rows.part_at(0, row_of(i))];
  std::vector<Message> runs;
  std::vector<dist::MessageWriter> writers;
  for (const Index entries : counts) runs.push_back(cal.allocate(entries * entry_bytes));
  for (Message& run : runs) writers.push_back({run.data()});
  for (Index i = 0; i < count && row_bytes > 0; ++i) {
    const Index row = row_of(i), host = rows.part_at(0, row);
    writers[host].put(row - rows.seams[0][host]);
    writers[host].put(given.slabs[0].memory.data + i * row_bytes, row_bytes);
  }
  const Index arrived = statement.all_to_all(runs) / entry_bytes;
  const auto own = scratch.array<Index>(arrived);
  dist::MessageWriter out{scratch.take(arrived * row_bytes)};
  std::byte* const first = out.at;
  for (Index* next = own.data(); const Message& run : std::exchange(runs, {})) {
    for (dist::MessageReader in(run); in.more(); out.put(in.skip(row_bytes), row_bytes))
      *next++ = in.get<Index>();
  }
  if (arrived > 0 && row_bytes > 0) apply(rows, own, first);
  // Whether `table` has been written in place is the same on every peer.
  const PartPlan* part = PartPlan::of(table);
  part != nullptr&& & part->array == &rows ? void(statement.round())
                                           : statement.assign(table, array_plan(rows, scratch));
}

/// The same for nodes. `apply` gets memory: this peer's rows, the indices and the values.
template <class Table, class Indices, class Values>
void update_rows_at(const IndexedAxis& how, const Table& table, const Indices& indices,
                    const Values& values, const auto& apply) {
  using T = ValueOf<Table>;
  Statement statement(cal_of(table), signature<Table, Indices, Values, decltype(apply)>(), true);
  statement.run([&] {
    if (how.axis != 0)
      fail<Error>(how.operation,
                  ": indices can choose only along axis 0 of a distributed destination");
    Shape<Table::rank> shape = table.shape;
    shape[0] = indices.shape[0];
    Plan &to = statement.open(table), &at = statement.open(indices);
    Plan& from = broadcast_plan(statement.open(values), shape, statement.scratch);
    route_updates(statement, how, to, at, from,
                  [&](const Array& rows, std::span<Index> own, std::byte* data) {
                    Shape<Table::rank> sent = shape;
                    sent[0] = std::ssize(own);
                    apply(own_part<T, Table::rank>(rows).node(),
                          Memory<const Index, 1>({sent[0]}, {1}, own.data()),
                          Memory<const T, Table::rank>(sent, dense_strides(sent),
                                                       reinterpret_cast<const T*>(data)));
                  });
  });
}

/// `table(indices) = source`.
template <class Destination, class Source>
void put_distributed(const Destination& destination, const Source& source) {
  using Table = std::remove_cvref_t<decltype(destination.table())>;
  constexpr bool by_rows = DistributedLeaf<Table> && rank_of<decltype(destination.indices())> == 1;
  static_assert(by_rows,
                "weft: a distributed statement can write at indices only with one vector of them, "
                "to a distributed array");
  if constexpr (by_rows) {
    update_rows_at(destination.how, destination.table(), destination.indices(), source,
                   [](const auto& own, const auto& at, const auto& values) {
                     assign(make_take<false>("subscript", own, at, 0), values);
                   });
  }
}

}  // namespace weft::inline WEFT_TARGET::detail::global
