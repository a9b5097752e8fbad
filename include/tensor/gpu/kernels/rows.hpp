#pragma once

#include <tensor/gpu/kernels/team.hpp>

// A formula whose reductions all go along the last axis is one launch, with a team for each row.
// Each reduction and `cache` is a term, which the team computes into a slot of shared memory before
// anything reads it. A row that several terms read comes from the GPU's cache after the first time.

namespace weft::inline WEFT_TARGET::detail::device {

/// A row of a formula, and the team that works on it. The last teams of a launch may be `idle`.
template <int Lead>
struct Row {
  /// Its index on the leading axes, and 0.
  Point<Lead + 1> start;
  Team team;
  Slots slots;
  bool idle;

  /// Calls `visit(point, count)` for this member's groups in a row of `length`. The row's first
  /// group is `skew` elements short.
  template <int W>
  WEFT_KERNEL void for_each_group(Index length, int skew, const auto& visit) const {
    if (idle) return;
    for (Index at = team.member * W - skew; at < length; at += team.size * W) {
      const Index first = at < 0 ? 0 : at, end = at + W < length ? at + W : length;
      visit(moved(start, Lead, first), static_cast<int>(end - first));
    }
  }
};

/// Computes the terms of a reader for a row, each after those that it reads.
template <class Reader, int Lead>
WEFT_KERNEL void compute_terms([[maybe_unused]] const Reader& reader,
                               [[maybe_unused]] const Row<Lead>& row) {
  if constexpr (requires { reader.slot; }) {
    if (!reader.slot.is_first) return;
    compute_terms(reader.inputs, row);
    reader.compute(row);
    Thread::meet(row.team.size);
  } else if constexpr (requires { reader.readers; }) {
    [&]<int... I, class... Each>(const IndexedTuple<Ints<I...>, Each...>& all) {
      (compute_terms(member<I>(all), row), ...);
    }
    (reader.readers);
  }
}

/// Where a term lies among a team's slots. Of its copies in a formula only the first computes it.
struct TermSlot {
  int offset;
  bool is_first;

  template <class T>
  WEFT_KERNEL T* in(Slots slots) const {
    return reinterpret_cast<T*>(slots + offset);
  }
};

template <int R, class Reducer, class Inputs>
struct ReducedTerm {
  using value_type = typename Reducer::Result;
  static constexpr int rank = R, width = Inputs::width, lanes = fold_lanes<Inputs>;

  Inputs inputs;
  Reducer reducer;
  Index length;
  TermSlot slot;

  template <int Lead>
  WEFT_KERNEL void compute(const Row<Lead>& row) const {
    const Index groups = row.idle ? 0 : (length + lanes - 1) / lanes;
    const auto state = reducer.template fold_along<lanes>(
        inputs, row.slots, row.team, 0, groups, [&](Index item, const auto& visit) {
          const Index at = item * lanes;
          visit(moved(row.start, Lead, at),
                length - at < lanes ? static_cast<int>(length - at) : lanes, at);
        });
    if (row.team.member == 0 && !row.idle)
      *slot.in<value_type>(row.slots) = reducer.finish(state, length);
  }

  template <int W>
  WEFT_KERNEL Group<value_type, W> read(const Point<R>& /*at*/, int /*count*/, Slots slots) const {
    return copies<W>(*slot.in<value_type>(slots));
  }
};

template <class Input>
struct CachedTerm {
  using value_type = typename Input::value_type;
  static constexpr int rank = Input::rank, width = Input::width;
  static constexpr int lanes = group_size<sizeof(value_type), width>;

  Input inputs;
  Index length;
  TermSlot slot;

  WEFT_KERNEL void compute(const Row<rank - 1>& row) const {
    row.template for_each_group<lanes>(length, 0, [&](const Point<rank>& at, int count) {
      store_group(slot.in<value_type>(row.slots) + at[rank - 1], 1, count,
                  inputs.template read<lanes>(at, count, row.slots));
    });
  }

  template <int W>
  WEFT_KERNEL Group<value_type, W> read(const Point<rank>& at, int count, Slots slots) const {
    const Index step = length == 1 ? 0 : 1;
    return load_group<W>(slot.in<value_type>(slots) + at[rank - 1] * step, step, count);
  }
};

/// What the terms of a formula need.
struct RowNeeds {
  /// The slots of one team, and the room in which the teams of a block merge states.
  Index slot_bytes = 0, exchange_bytes = 0;
  /// The elements and the groups in the longest row.
  Index length = 0, groups = 0;
  /// A smaller team would give its members chains that are too long.
  Index least_team = 1;

  Index shared_bytes(int team) const { return exchange_bytes + limits.block / team * slot_bytes; }

  /// The size of team for that many rows, or 0 if one launch will not do.
  int team_for(Index rows) const {
    if (rows < limits.few_rows && length > limits.long_row) return 0;
    int team = Team::size_along(groups);
    while (team <= limits.block && (team < least_team || shared_bytes(team) > limits.shared_bytes))
      team *= 2;
    return team <= limits.block ? team : 0;
  }
};

/// The result has a row for each row of the terms or, if its rank is `Lead`, one element.
template <int Lead, class Out, class In>
struct RowJob {
  static constexpr int lanes = group_size<sizeof(typename Out::value_type), In::width>;

  Out out;
  In in;
  Space<Lead + 1> rows;
  Index length;
  int team_size, slot_bytes, exchange_bytes;
  /// As in `MapJob`.
  bool skews = false;

  WEFT_KERNEL void run() const {
    const int shift = __ffs(team_size) - 1;
    const Index number = Thread::in_grid() >> shift;
    const bool idle = number >= rows.size;
    const Row<Lead> row{
        rows.at(idle ? 0 : number), Team::of_this_thread(team_size),
        Thread::shared() + exchange_bytes + (Thread::number() >> shift) * slot_bytes, idle};
    compute_terms(in, row);
    if constexpr (Out::rank > Lead) {
      const int skew = skews ? out.template skew<lanes>(row.start) : 0;
      row.template for_each_group<lanes>(length, skew, [&](const Point<Lead + 1>& at, int count) {
        out.write(at, count, in.template read<lanes>(at, count, row.slots));
      });
    } else if (row.team.member == 0 && !idle) {
      Point<Lead> at{};
      WEFT_UNROLL
      for (int axis = 0; axis != Lead; ++axis) at[axis] = row.start[axis];
      out.write(at, 1, in.template read<1>(at, 1, row.slots));
    }
  }
};

template <int Lead, class Out, class In>
void launch_rows(const Out& out, const In& in, const Shape<Out::rank>& shape, const RowNeeds& needs,
                 int team) {
  Shape<Lead + 1> starts{};
  std::copy_n(shape.begin(), Lead, starts.begin());
  starts[Lead] = 1;
  const auto rows = Space<Lead + 1>::of(starts);
  RowJob<Lead, Out, In> job{out,
                            in,
                            rows,
                            Out::rank > Lead ? shape.data()[Lead] : 1,
                            team,
                            static_cast<int>(needs.slot_bytes),
                            static_cast<int>(needs.exchange_bytes)};
  if constexpr (Out::rank > Lead) job.skews = out.gains_by_skew(shape, job.lanes);
  launch(job, rows.size * team, needs.shared_bytes(team));
}

}  // namespace weft::inline WEFT_TARGET::detail::device
