#pragma once

#include <expr/plans/pad.hpp>
#include <expr/plans/restride.hpp>
#include <expr/plans/take.hpp>
#include <tensor/gpu/kernels/readers.hpp>
#include <tensor/gpu/stream.hpp>

// A structural node only says where its elements are. Its route has
//   follow(at, count, visit)
//     which calls `visit(child, point)` if the `count` elements from `at` on are those of one child
//     from one point on, and else returns false. One element always is;
//   flat_axes(shape), for its own shape.

namespace weft::inline WEFT_TARGET::detail::device {

/// The reader of a route. A group that crosses a seam is taken apart, and any other stays whole.
template <class T, int R, class Route>
struct RouteReader {
  using value_type = T;
  static constexpr int rank = R, width = Route::width;

  Shape<R> shape;
  Route route;

  int flat_axes(std::span<const Index> loop) const {
    if (std::ssize(loop) < R || !std::equal(shape.begin(), shape.end(), loop.end() - R)) return 1;
    return R == 0 || shape.data()[R - 1] == 1 ? 1
                                              : std::clamp(route.flat_axes(shape), 1, R + (R == 0));
  }

  template <int W>
  WEFT_KERNEL Group<T, W> read(Point<R> at, int count, Slots /*slots*/) const {
    Group<T, W> group{};
    const auto take = [&]<class Child>(const Child& child, const Point<Child::rank>& point) {
      group = child.template read<W>(point, count, nullptr);
    };
    const bool stretched = R == 0 || index_on(shape, R - 1) == 1;
    at = unstretched(at);
    if constexpr (W == 1) {
      route.follow(at, 1, take);
    } else if (stretched || !route.follow(at, count, take)) {
      WEFT_DO_NOT_UNROLL
      for (int lane = 0; lane < (stretched ? 1 : count); ++lane) {
        const T element = read<1>(moved(at, R - 1, lane), 1, nullptr).items[0];
        WEFT_UNROLL
        for (int i = 0; i < W; ++i) group.items[i] = i >= lane ? element : group.items[i];
      }
    }
    return group;
  }

  template <int W>
  WEFT_KERNEL void write(const Point<R>& at, int count, const Group<T, W>& group) const {
    const auto put = [&]<class Child>(const Child& child, const Point<Child::rank>& point) {
      // A pad is writable only if it has no constant part.
      if constexpr (!std::same_as<Child, ConstantReader<T>>) child.write(point, count, group);
    };
    if constexpr (W == 1) {
      route.follow(at, 1, put);
    } else if (!route.follow(at, count, put)) {
      WEFT_UNROLL
      for (int lane = 0; lane < W; ++lane) {
        if (lane < count) write(moved(at, R - 1, lane), 1, Group<T, 1>{{group.items[lane]}});
      }
    }
  }

 private:
  WEFT_KERNEL Point<R> unstretched(Point<R> at) const {
    WEFT_UNROLL
    for (int axis = 0; axis != R; ++axis) at[axis] = shape[axis] == 1 ? 0 : at[axis];
    return at;
  }
};

template <int R, class Child>
struct RestrideRoute {
  static constexpr int width = Child::width;

  Child child;
  InlineArray<AxisStep, R> axes;
  Point<Child::rank> first;

  static int flat_axes(const Shape<R>& /*shape*/) { return 1; }

  WEFT_KERNEL bool follow(const Point<R>& at, int count, const auto& visit) const {
    Point<Child::rank> point = first;
    WEFT_UNROLL
    for (int axis = 0; axis != R; ++axis) {
      const AxisStep along = axes[axis];
      point = moved(point, along.axis, at[axis] * along.step);
      point = moved(point, along.twin, at[axis] * along.step);
      const bool in_line = along.axis == Child::rank - 1 && along.step == 1 && along.twin < 0;
      if (axis == R - 1 && count > 1 && !in_line) return false;
    }
    visit(child, point);
    return true;
  }
};

template <int R, class Child>
struct ReshapeRoute {
  static constexpr int width = Child::width;

  Child child;
  Shape<R> strides;
  Space<Child::rank> source;

  static int flat_axes(const Shape<R>& /*shape*/) { return R; }

  WEFT_KERNEL bool follow(const Point<R>& at, int count, const auto& visit) const {
    const auto point = source.at(offset_of(at, strides));
    if (source.count_at(point, count) < count) return false;
    visit(child, point);
    return true;
  }
};

template <int R, class Child>
struct PadRoute {
  static constexpr int width = Child::width;

  Child child;
  Shape<R> extents, before;
  pad_mode mode;
  ConstantReader<typename Child::value_type> constant;
  /// The axes from this one on are the child's own.
  int unpadded;

  int flat_axes(const Shape<R>& /*shape*/) const {
    return std::min(R - unpadded, child.flat_axes(extents));
  }

  WEFT_KERNEL bool follow(Point<R> at, int count, const auto& visit) const {
    bool outside = false;
    WEFT_UNROLL
    for (int axis = 0; axis != R; ++axis) {
      if (axis >= unpadded) continue;
      const auto run = PaddedAxis{extents[axis], before[axis], mode}.run_at(at[axis]);
      outside |= mode == pad_mode::constant && run.number != 0;
      const bool in_line = run.step == 1 && at[axis] + count <= run.end;
      if (axis == R - 1 && count > 1 && !in_line) return false;
      at[axis] = run.source;
    }
    outside ? visit(constant, Point<0>{}) : visit(child, at);
    return true;
  }
};

/// Whether a group lies on one side of the index `seam` on `axis`.
template <int R>
WEFT_KERNEL bool stays_before(Index seam, int axis, const Point<R>& at, int count) {
  return axis < R - 1 || at[R - 1] + count <= seam;
}

template <int R, class... Pieces>
struct ConcatRoute {
  static constexpr int width = largest(Pieces::width...);

  Tuple<Pieces...> pieces;
  int axis;
  /// Where each piece starts, and where the last one ends.
  std::array<Index, sizeof...(Pieces) + 1> seams;

  int flat_axes(Shape<R> shape) const {
    shape[axis] = 1;
    return pieces.apply([&](const auto&... each) {
      return std::min({R - 1 - axis, each.flat_axes(shape)...});
    });
  }

  template <int I = 0>
  WEFT_KERNEL bool follow(const Point<R>& at, int count, const auto& visit) const {
    if constexpr (I + 1 < sizeof...(Pieces)) {
      if (index_on(at, axis) >= seams[I + 1]) return follow<I + 1>(at, count, visit);
    }
    if (!stays_before(seams[I + 1], axis, at, count)) return false;
    visit(member<I>(pieces), moved(at, axis, -seams[I]));
    return true;
  }
};

/// The same for any number of pieces, whose readers and seams lie in the GPU's memory.
template <int R, class Piece>
struct ListRoute {
  static constexpr int width = Piece::width;

  const Piece* pieces;
  const Index* seams;
  Index size;
  int axis, flat;

  int flat_axes(const Shape<R>& /*shape*/) const { return flat; }

  WEFT_KERNEL bool follow(const Point<R>& at, int count, const auto& visit) const {
    Index low = 0;
    for (Index high = size; high - low > 1;) {
      const Index middle = (low + high) / 2;
      (index_on(at, axis) < seams[middle] ? high : low) = middle;
    }
    if (!stays_before(seams[low + 1], axis, at, count)) return false;
    visit(pieces[low], moved(at, axis, -seams[low]));
    return true;
  }
};

/// Gives an index counted from the front, times `stride`. For a bad one it reports, and gives 0.
struct IndexChecker {
  IndexedAxis along;
  Index stride;
  Fault* fault;

  WEFT_KERNEL Index operator()(Index index) const {
    const Index own = along.wraps && index < 0 ? index + along.extent : index;
    if (along.holds(own)) return own * stride;
    if (fault->claim()) {
      fault->along = along;
      fault->index = index;
    }
    return 0;
  }
};

template <int R, class Table, class Indices>
struct TakeRoute {
  static constexpr int width = Table::width;

  Table table;
  Indices indices;
  Indexing how;
  Fault* fault;
  /// Whether one index chooses a whole row of the table.
  bool takes_rows;

  static int flat_axes(const Shape<R>& /*shape*/) { return 1; }

  WEFT_KERNEL bool follow(const Point<R>& at, int count, const auto& visit) const {
    if (count > 1 && !takes_rows) return false;
    Point<Indices::rank> place{};
    WEFT_UNROLL
    for (int own = 0; own != Indices::rank; ++own) place[own] = index_on(at, how.first + own);
    const Index chosen =
        IndexChecker{how, 1, fault}(indices.template read<1>(place, 1, nullptr).items[0]);
    Point<Table::rank> point{};
    WEFT_UNROLL
    for (int own = 0; own != Table::rank; ++own) {
      point[own] = own == how.axis ? chosen : index_on(at, how.result_axis(own));
    }
    visit(table, point);
    return true;
  }
};

}  // namespace weft::inline WEFT_TARGET::detail::device
