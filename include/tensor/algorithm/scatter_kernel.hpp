#pragma once

#include <expr/engine/copy/indexed.hpp>
#include <expr/engine/loops/nest.hpp>
#include <expr/engine/threads.hpp>
#include <expr/kernels/states.hpp>
#include <expr/ops/arithmetic.hpp>
#include <tensor/algorithm/rounding.hpp>

namespace weft::inline WEFT_TARGET::detail {

/// The two innermost loops of a scatter. `out` does not move along the scattered axis, whose stride
/// is `step`.
struct ScatterRows {
  Stream out, indices, values;
  Index rows, columns, step;
  IndexedAxis along;
  /// The bytes from an element of `out` to the sum of its rounding errors, for `AddExactly`.
  Index errors;

  /// An index of the first row, counted from the front.
  template <class I>
  [[gnu::always_inline]] Index index(Index column) const {
    return along.resolve(
        static_cast<Index>(load_element<I>(indices.data + column * indices.column)));
  }

  /// Where that update goes.
  template <class I>
  [[gnu::always_inline]] std::byte* target(Index column) const {
    return out.data + column * out.column + index<I>(column) * step;
  }

  /// Calls `visit(rest)` with the rows from each one on.
  [[gnu::always_inline]] void for_each_row(const auto& visit) const {
    for (ScatterRows rest = *this; rest.rows > 0; --rest.rows) {
      visit(rest);
      rest.out.data += rest.out.row;
      rest.indices.data += rest.indices.row;
      rest.values.data += rest.values.row;
    }
  }
};

/// Adds, and keeps what rounding takes away.
struct AddExactly : op::Add {};

/// `out = F(out, value)` at each index, in order.
template <class F, class Out, class I, class T>
[[gnu::flatten]] void scatter_rows(const ScatterRows& rows) {
  using C = Computed<Out>;
  constexpr int lanes = simd::register_bytes / simd::lane_bytes<Out>;
  constexpr int few = 16 / simd::lane_bytes<Out>;
  using OneValue = simd::BatchOf<T, few>;
  using OneOut = simd::BatchOf<Out, few>;
  const Index errors = rows.errors;
  const auto update = [&](std::byte* to, auto value, auto load, auto store) {
    const auto old = simd::convert<C>(load(to));
    const auto result = F()(old, simd::convert<C>(value));
    store(to, simd::convert<Out>(result));
    if constexpr (std::same_as<F, AddExactly>) {
      store(to + errors, load(to + errors) + rounded_away(old, value, result));
    }
  };
  const auto update_one = [&](std::byte* to, const std::byte* value) {
    update(
        to, OneValue(load_element<T>(value)),
        [](const std::byte* at) { return OneOut(load_element<Out>(at)); },
        [](std::byte* at, auto x) { store_element<Out>(at, x[0]); });
  };
  if (rows.indices.column != 0 || rows.out.column != sizeof(Out) ||
      rows.values.column != sizeof(T)) {
    return rows.for_each_row([&](const ScatterRows& row) {
      for (Index i = 0; i < row.columns; ++i)
        update_one(row.target<I>(i), row.values.data + i * row.values.column);
    });
  }
  // Each row has one index and is contiguous. Its end goes in ever smaller batches, 7 as 4 + 2 + 1,
  // since a masked store would hold up the load of a neighbouring row.
  const auto update_row = [&](const ScatterRows& row, Index columns) {
    std::byte* to = row.target<I>(0);
    const std::byte* from = row.values.data;
    const auto update_next = [&]<int N>(Ints<N> /*count*/) {
      if constexpr (N == 1) {
        update_one(to, from);
      } else {
        update(
            to, simd::load<T, N>(from), [](const std::byte* at) { return simd::load<Out, N>(at); },
            [](std::byte* at, auto x) { simd::store(at, x); });
      }
      to += N * sizeof(Out), from += N * sizeof(T);
    };
    for (Index left = columns; left >= lanes; left -= lanes) update_next(Ints<lanes>());
    unrolled<std::countr_zero(unsigned{lanes})>([&]<class K>(K /*halvings*/) {
      constexpr int count = lanes / 2 >> K::value;
      if ((columns & count) != 0) update_next(Ints<count>());
    });
  };
  // Most of a narrow row's time is the wait for its target, and a loop without those tests has
  // twice as many rows under way.
  const auto update_rows = [&](auto columns) {
    constexpr Index ahead = tuning::scatter_rows_ahead;
    const Index least =
        rows.along.extent * magnitude(rows.step) > tuning::far_scatter_bytes ? ahead : INT64_MAX;
    rows.for_each_row([&](const ScatterRows& row) {
      if (row.rows > least) {
        const auto later =
            static_cast<std::uint64_t>(load_element<I>(row.indices.data + ahead * row.indices.row));
        __builtin_prefetch(moved_by(row.out.data, later * row.step), 1);
      }
      update_row(row, columns);
    });
  };
  if (rows.columns == 2) return update_rows(std::integral_constant<Index, 2>());
  if (rows.columns == 3) return update_rows(std::integral_constant<Index, 3>());
  if (rows.columns == 4) return update_rows(std::integral_constant<Index, 4>());
  update_rows(rows.columns);
}

/// A scatter with its types erased: `out`, the indices and the values over the values' box.
struct Scatter {
  Box box;
  int axis;
  IndexedAxis along;
  Strided out, indices, values;
  Index errors = 0;

  /// Threads divide the other axes, so each element gets its updates in index order.
  void run(FunctionRef<void(const ScatterRows&)> kernel, bool threaded) const {
    if (box.size() == 0) return;
    const double work = threaded ? 4 * static_cast<double>(box.size()) : 0;
    Box lines = box;
    lines.extent[axis] = 1;
    Dims tile = tile_extents(
        lines, Dims{},
        std::max(tuning::least_scattered_lines, ceil_div(lines.size(), threads_for(work))));
    tile[axis] = box.extent[axis];
    const Tiling tiles(box, tile);
    Scratch scratch;
    parallel_for(tiles.size(), work, scratch, [&](Index i, Scratch& /*own*/) {
      Strided walked[] = {values.within(box, tiles[i]), indices.within(box, tiles[i]),
                          out.within(box, tiles[i])};
      walked[2].stride[axis] = 0;
      Nest nest(tiles[i], walked);
      nest.merge_axes();
      while (nest.rank < 2) nest.insert_axis(0);
      const int row = nest.rank - 2, last = row + 1;
      // A few columns with an index each make too short a loop.
      if (nest.extent[last] < tuning::least_scattered_columns && nest.extent[row] > 1 &&
          walked[1].stride[last] != 0)
        nest.swap_axes(row, last);
      const auto stream = [&](int k) {
        return Stream{walked[k].data, 0, walked[k].stride[row], walked[k].stride[last]};
      };
      nest.walk(row, [&] {
        kernel({stream(2), stream(1), stream(0), nest.extent[row], nest.extent[last],
                out.stride[axis], along, errors});
      });
    });
  }

  /// Throws for an index that is out of range.
  template <class I>
  void check() const {
    if (box.size() > 0) check_indices<I>(along, box, indices);
  }

  /// The same, and tells whether some element may get more than `most` updates.
  template <class I>
  bool check_crowding(int most) const {
    if (box.extent[axis] <= most || box.size() == 0) return check<I>(), false;
    // Lines that share their indices are alike, so one stands for all.
    Scatter numbered = *this;
    numbered.out = {position_address(0), &erased_position};
    numbered.out.stride[axis] = 1;
    Index places = along.extent;
    for (int other = 0; other < box.rank; ++other) {
      if (other == axis) continue;
      if (indices.stride[other] == 0) numbered.box.extent[other] = 1;
      numbered.out.stride[other] = std::exchange(places, places * numbered.box.extent[other]);
    }
    Crowding crowding(places, numbered.box.size(), most);
    numbered.run(
        [&](const ScatterRows& rows) {
          rows.for_each_row([&](const ScatterRows& row) {
            if (row.out.column != 0) {
              return crowding.count(row.columns,
                                    [row](Index i) { return position_value(row.target<I>(i)); });
            }
            // The usual case, a row along the scattered axis, takes half the instructions.
            crowding.count(row.columns, [row](Index i) {
              return position_value(row.out.data) + row.index<I>(i);
            });
          });
        },
        false);
    return crowding.found();
  }
};

}  // namespace weft::inline WEFT_TARGET::detail
