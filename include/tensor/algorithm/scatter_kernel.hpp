#pragma once

#include <expr/engine/loops/nest.hpp>
#include <expr/engine/threads.hpp>
#include <expr/ops/arithmetic.hpp>
#include <tensor/algorithm/rounding.hpp>

namespace weft::inline WEFT_TARGET::detail {

/// One row of a scatter. `out` does not move along the scattered axis, whose stride is `step`.
struct ScatterRow {
  Stream out, indices, values;
  Index count, extent, step;
  /// The bytes from an element of `out` to the sum of its rounding errors, for `AddExactly`.
  Index errors;

  /// Where update `i` goes. The indices have been checked.
  template <class I>
  [[gnu::always_inline]] std::byte* target(Index i) const {
    const auto index = static_cast<Index>(load_element<I>(indices.data + i * indices.column));
    return out.data + i * out.column + (index < 0 ? index + extent : index) * step;
  }
};

/// Adds, and keeps what rounding takes away.
struct AddExactly : op::Add {};

/// `out = F(out, value)` at each index, in order.
template <class F, class Out, class I, class T>
[[gnu::flatten]] void scatter_row(const ScatterRow& given) {
  using C = Computed<Out>;
  constexpr int lanes = simd::register_bytes / simd::lane_bytes<Out>;
  constexpr int few = 16 / simd::lane_bytes<Out>;
  const ScatterRow row = given;
  const auto update = [&](std::byte* to, auto value, auto load, auto store) {
    const auto old = simd::convert<C>(load(to));
    const auto result = F()(old, simd::convert<C>(value));
    store(to, simd::convert<Out>(result));
    if constexpr (std::same_as<F, AddExactly>) {
      store(to + row.errors, load(to + row.errors) + rounded_away(old, value, result));
    }
  };
  Index i = 0;
  if (row.indices.column == 0 && row.out.column == sizeof(Out) && row.values.column == sizeof(T)) {
    for (std::byte* to = row.target<I>(0); i + lanes <= row.count;
         i += lanes, to += lanes * sizeof(Out)) {
      update(
          to, simd::load<T, lanes>(row.values.data + i * sizeof(T)),
          [](const std::byte* at) { return simd::load<Out, lanes>(at); },
          [](std::byte* at, auto x) { simd::store(at, x); });
    }
  }
  for (; i < row.count; ++i) {
    update(
        row.target<I>(i),
        simd::BatchOf<T, few>(load_element<T>(row.values.data + i * row.values.column)),
        [](const std::byte* at) { return simd::BatchOf<Out, few>(load_element<Out>(at)); },
        [](std::byte* at, auto x) { store_element<Out>(at, x[0]); });
  }
}

/// A scatter with its types erased: `out`, the indices and the values over the values' box.
struct Scatter {
  Box box;
  int axis;
  Index extent;
  Strided out, indices, values;
  Index errors = 0;

  /// Threads divide the other axes, so each element gets its updates in index order.
  void run(FunctionRef<void(const ScatterRow&)> row, bool threaded) const {
    if (box.size() == 0) return;
    const double work = threaded ? 4 * static_cast<double>(box.size()) : 0;
    Box lines = box;
    lines.extent[axis] = 1;
    Dims tile = tile_extents(lines, Dims{},
                             std::max<Index>(256, ceil_div(lines.size(), threads_for(work))));
    tile[axis] = box.extent[axis];
    const Tiling tiles(box, tile);
    Scratch scratch;
    parallel_for(tiles.size(), work, scratch, [&](Index i, Scratch& /*own*/) {
      Strided walked[] = {values.within(box, tiles[i]), indices.within(box, tiles[i]),
                          out.within(box, tiles[i])};
      walked[2].stride[axis] = 0;
      Nest nest(tiles[i], walked);
      nest.merge_axes();
      if (nest.rank == 0) nest.insert_axis(0);
      const int last = nest.rank - 1;
      if (last > 0 && nest.extent[last] < 4) nest.swap_axes(last - 1, last);
      const auto stream = [&](int k) {
        return Stream{walked[k].data, 0, 0, walked[k].stride[last]};
      };
      nest.walk(last, [&] {
        row({stream(2), stream(1), stream(0), nest.extent[last], extent, out.stride[axis], errors});
      });
    });
  }

  /// Whether some element may get more than `most` updates.
  template <class I>
  bool is_crowded(int most) const {
    if (box.extent[axis] <= most || box.size() == 0) return false;
    // Lines that share their indices are alike, so one stands for all.
    Scatter numbered = *this;
    numbered.out = {position_address(0), &erased_position};
    numbered.out.stride[axis] = 1;
    Index places = extent;
    for (int other = 0; other < box.rank; ++other) {
      if (other == axis) continue;
      if (indices.stride[other] == 0) numbered.box.extent[other] = 1;
      numbered.out.stride[other] = std::exchange(places, places * numbered.box.extent[other]);
    }
    Crowding crowding(places, numbered.box.size(), most);
    numbered.run(
        [&](const ScatterRow& row) {
          crowding.count(row.count, [row](Index i) { return position_value(row.target<I>(i)); });
        },
        false);
    return crowding.found();
  }
};

}  // namespace weft::inline WEFT_TARGET::detail
