#pragma once

#include <tensor/gpu/kernels/map.hpp>
#include <tensor/gpu/lowering.hpp>

// The last launch of a formula, which writes memory.

namespace weft::inline WEFT_TARGET::detail::device {

template <class T, int R>
void copy_memory(const GpuMemory<T, R>& to, const GpuMemory<T, R>& from, int across = -1) {
  launch_map(MemoryReader<T, R>::of(to), MemoryReader<T, R>::of(from), to.shape, across);
}

/// Calls `run(writer)` for `out` or, if that would be a hazard, for a temporary that is then
/// copied.
template <class T, int R>
void write_safely(const GpuMemory<T, R>& out, const Launch& launch, const auto& run) {
  const auto target = launch.is_hazard ? new_memory<T>("assign", out.shape) : out;
  out.use(true);
  run(MemoryReader<T, R>::of(target));
  if (launch.is_hazard) copy_memory(out, target, launch.across);
}

/// Launches each stage, and then one kernel for all the rest. `source` is broadcast.
template <class T, int R, class Source>
void write_elements(const GpuMemory<T, R>& out, const Source& source, Statement& statement) {
  const Region written = out.region();
  Launch launch(written);
  const auto in = reader(source, Site<-1>{statement, launch});
  write_safely(out, launch,
               [&](const auto& writer) { launch_map(writer, in, out.shape, launch.across); });
}

/// Launches one kernel that takes the reductions too, or returns false if their axes or the length
/// of the rows forbid that.
template <class T, int R, class Source>
bool write_rows(const GpuMemory<T, R>& out, const Source& source, Statement& statement) {
  constexpr int lead = lead_of<Source>;
  if (out.shape != source.shape) return false;
  const Region written = out.region();
  Launch launch(written);
  const auto in = reader(source, Site<lead>{statement, launch});
  const int team = launch.rows.team_for(product(written.shape.first(lead)));
  if (!launch.suits_rows || team == 0) return false;
  write_safely(out, launch, [&](const auto& writer) {
    launch_rows<lead>(writer, in, out.shape, launch.rows, team);
  });
  return true;
}

/// A lone reduction needs no terms. One of a formula that has some saves their temporaries.
template <class N>
inline constexpr bool gains_by_rows = lead_of<N> >= 0;
template <int R, class Op, class... Args>
inline constexpr bool gains_by_rows<Reduce<R, Op, Args...>> =
    lead_of<Reduce<R, Op, Args...>> >= 0 &&
    (... || (lead_of<Args> == lead_of<Reduce<R, Op, Args...>>));

/// Writes `source`, broadcast, to memory that has elements.
template <class T, int R, class Source>
void write(const GpuMemory<T, R>& out, const Source& source, Statement& statement) {
  if constexpr (Source::rank == R && gains_by_rows<Source>) {
    if (write_rows(out, source, statement)) return;
  }
  if constexpr (Source::rank == R && Computable<Source>) {
    if (out.shape == source.shape && out.is_dense() && !may_meet(out, source)) {
      out.use(true);
      return compute(out, source, statement);
    }
  }
  write_elements(out, source, statement);
}

/// The elements of a node in memory: its own, if it is memory.
template <class N>
GpuMemory<ValueOf<N>, N::rank> in_memory(const N& node, Statement& statement) {
  if constexpr (GpuLeaf<N>) {
    node.use(false);
    return {node.shape, node.strides, const_cast<ValueOf<N>*>(node.data)};
  } else {
    return statement.stage(node, [&](const auto& out) { write(out, node, statement); });
  }
}

}  // namespace weft::inline WEFT_TARGET::detail::device
