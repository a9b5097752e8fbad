#pragma once

#include <tensor/gpu/write.hpp>

// Assignment through indices or a mask. Several places of the list may name one element, and the
// last must stay. So each element of the table has a claim, which ends up as the largest number of
// any place that names it.

namespace weft::inline WEFT_TARGET::detail::device {

/// Each is a launch. Only the claims that are named are cleared, so a short list stays cheap.
enum class PutStep { clear, claim, write };

template <class T, int R, class Route, int TableRank>
struct PutJob {
  /// It leads to the table.
  Route route;
  MemoryReader<T, R> values;
  Space<R> list;
  /// One for each element of the table, in row-major order.
  unsigned long long* claims;  // NOLINT(google-runtime-int): what CUDA's atomics take
  Steps<TableRank> numbering;
  PutStep step;

  WEFT_KERNEL void run() const {
    const Index place = Thread::in_grid();
    // The earlier steps have checked every index, and a bad one leaves the table untouched.
    if (place >= list.size || (step == PutStep::write && route.fault->claimed != 0)) return;
    const Point<R> at = list.at(place);
    route.follow(at, 1, [&](const auto& table, const Point<TableRank>& point) {
      auto* const claim = claims + offset_of(point, numbering.strides);
      if (step == PutStep::clear) atomicExch(claim, 0);
      if (step == PutStep::claim) atomicMax(claim, place);
      if (step == PutStep::write && static_cast<Index>(*claim) == place)
        table.write(point, 1, values.template read<1>(at, 1, nullptr));
    });
  }
};

/// Tells every leaf of a destination that it is about to be written, and gives its reader.
template <class N>
auto writer(const N& node, Statement& statement) {
  const auto mark = [](const auto& self, const auto& each) -> void {
    if constexpr (GpuLeaf<std::remove_cvref_t<decltype(each)>>) each.use(true);
    for_each_child(each, [&](const auto& next) { self(self, next); });
  };
  mark(mark, node);
  Launch launch;
  return reader(node, Site<-1>{statement, launch});
}

/// Writes `values`, which have the list's shape and overlap nothing.
template <class T, int R, class Table, class Indices>
void put(const Take<R, Table, Indices>& list, const GpuMemory<T, R>& values, Statement& statement) {
  // The table may hold the indices.
  const auto& given = list.indices();
  const auto indices = statement.room<Index>(given.shape);
  assign(indices, given);
  Launch launch;
  const auto route = take_route(list.with(list.table(), indices), writer(list.table(), statement),
                                Site<-1>{statement, launch});
  // NOLINTNEXTLINE(google-runtime-int)
  const auto claims = statement.room<unsigned long long>(list.table().shape);
  for (const PutStep step : {PutStep::clear, PutStep::claim, PutStep::write}) {
    device::launch(
        PutJob<T, R, std::remove_const_t<decltype(route)>, Table::rank>{
            route, MemoryReader<T, R>::of(values), Space<R>::of(list.shape), claims.data,
            Steps<Table::rank>::of(claims.shape, claims.strides), step},
        product(list.shape));
  }
}

}  // namespace weft::inline WEFT_TARGET::detail::device
