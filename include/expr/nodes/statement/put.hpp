#pragma once

#include <expr/nodes/statement/assign.hpp>
#include <expr/plans/flagged.hpp>
#include <expr/plans/take.hpp>

namespace weft::inline WEFT_TARGET::detail {

/// Replaces the indices and the values by memory that writing `table` leaves alone. One assignment
/// computes both, since they may hold copies of one reduction.
inline void settle(std::array<Plan*, 2>& plans, Plan& table, Scratch& scratch) {
  Plan* const tables[] = {&table};
  Destinations written(tables, scratch);
  Plan *copies[2], *originals[2];
  std::size_t count = 0;
  for (Plan*& plan : plans) {
    if (plan->role() == Plan::Role::memory && !written.endanger_any_of(*plan, false)) continue;
    originals[count] = plan;
    plan = copies[count++] = &room_like(*plan, scratch);
  }
  assign_jointly({copies, count}, {originals, count}, scratch);
}

inline void put_in_memory(const Indexing& how, IndexedKernel kernel, const MemoryPlan& table,
                          const Plan& indices, const Plan& values, Scratch& scratch) {
  // Threads may share out the first axis if each of its indices has a part of the table to itself.
  const Index rows = how.axis > 0 ? values.shape()[0] : 0;
  const bool divisible = rows > 0 && table.shape()[0] == rows && !table.region().may_repeat();
  const Index parts = divisible ? std::min<Index>(threads_for(4 * values.work()), rows) : 1;
  parallel_for(parts, 4 * values.work(), scratch, [&](Index i, Scratch& own) {
    Box box = values.whole();
    if (divisible) box = box.clipped(0, rows * i / parts, rows * (i + 1) / parts);
    how.copy(kernel, box, values.read(box, own), table, indices, own);
  });
}

/// Writes `values`, broadcast to `shape`, where a gather would read, and nowhere else. Of two
/// values for one element the later stays. A bad index leaves the table untouched.
WEFT_ENGINE void put_plans(std::span<const Index> shape, const Indexing& how, IndexedKernel kernel,
                           Plan& table, Plan& indices, Plan& values, Scratch& scratch) {
  if (product(shape) == 0) return void(broadcast_plan(values, shape, scratch));
  std::array<Plan*, 2> settled{&indices, &values};
  settle(settled, table, scratch);
  const Plan& places = *settled[0];
  const Plan& list = broadcast_plan(*settled[1], shape, scratch);
  if (!how.valid) check_indices(how, places.whole(), places.read(places.whole(), scratch));
  if (table.role() == Plan::Role::memory) {
    return put_in_memory(how, kernel, static_cast<MemoryPlan&>(table), places, list, scratch);
  }
  // A table in pieces gets its values by way of one in memory.
  static constexpr bool chosen = true;
  const MemoryPlan& staged = room_like(table, scratch);
  const MemoryPlan flags(table.shape(), scratch.take(erased<bool>, table.whole()));
  std::memset(flags.memory.data, 0, table.size());
  put_in_memory(how, kernel, staged, places, list, scratch);
  put_in_memory(how, indexed_kernel<bool, Direction::put>, flags, places,
                constant_plan(shape, chosen, scratch), scratch);
  write_flagged(table, staged.memory, flags.memory, scratch);
}

}  // namespace weft::inline WEFT_TARGET::detail
