#pragma once

#include <tensor/gpu/kernels/launch.hpp>
#include <tensor/gpu/kernels/readers.hpp>

namespace weft::inline WEFT_TARGET::detail::device {

/// Each thread reads one group and writes it.
///
/// Neighbours take neighbouring groups, unless an operand is transposed. Then they take tiles of 32
/// indices on the axis along which that operand is contiguous, by 4 groups. A warp of floats thus
/// covers 8 by 16 elements, and uses all of each 32 bytes that it fetches, whichever way they lie.
template <class Out, class In>
struct MapJob {
  static constexpr int rank = Out::rank;
  static constexpr int lanes = group_size<sizeof(typename Out::value_type), In::width>;
  static constexpr bool can_skew = rank > 0 && requires(Out own) { own.run; };
  static constexpr int tile_rows = 32, tile_groups = 4;

  Out out;
  In in;
  Space<rank> space;
  /// The other axis of the tiles, or -1.
  int across;
  /// Whether each row's first group is cut short, so that the others are written whole.
  bool skews = false;

  WEFT_KERNEL void run() const {
    const Index thread = Thread::in_grid();
    const Index number = across < 0 ? thread : thread / (tile_rows * tile_groups);
    if (number >= space.size) return;
    Point<rank> at = space.at(number);
    if (across >= 0) {
      at = moved(at, rank - 1, thread % tile_groups * lanes);
      at = moved(at, across, thread / tile_groups % tile_rows);
      if (index_on(at, across) >= index_on(space.shape, across)) return;
    }
    int count = lanes;
    if constexpr (can_skew) {
      const int skew = skews ? out.template skew<lanes>(at) : 0;
      const bool is_first = at[rank - 1] == 0;
      count -= is_first ? skew : 0;
      at[rank - 1] -= is_first ? 0 : skew;
    }
    count = space.count_at(at, count);
    if (count <= 0) return;
    out.write(at, count, in.template read<lanes>(trailing<In::rank>(at), count, nullptr));
  }
};

/// Writes `in`, broadcast to `shape`, to `out`.
template <class Out, class In>
void launch_map(const Out& out, const In& in, Shape<Out::rank> shape, int across = -1) {
  using Job = MapJob<Out, In>;
  using Points = Space<Out::rank>;
  if (across < 0) {
    shape = flattened(shape, std::min(out.flat_axes(shape), in.flat_axes(shape)));
    bool skews = false;
    if constexpr (Job::can_skew) skews = out.gains_by_skew(shape, Job::lanes);
    auto longer = shape;
    if (skews) longer.data()[Job::rank - 1] += Job::lanes - 1;
    auto groups = Points::of(longer, Job::lanes);
    groups.shape = shape;
    return launch(Job{out, in, groups, across, skews}, groups.size);
  }
  auto step = Points::of(shape, Job::lanes * Job::tile_groups).step;
  step.data()[across] = Job::tile_rows;
  const auto tiles = Points::of(shape, step);
  launch(Job{out, in, tiles, across}, tiles.size * Job::tile_rows * Job::tile_groups);
}

}  // namespace weft::inline WEFT_TARGET::detail::device
