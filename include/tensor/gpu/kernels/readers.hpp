#pragma once

#include <expr/kernels/formula.hpp>
#include <tensor/gpu/kernels/space.hpp>

// A reader is a node as a kernel sees it: copied by its bytes, and owning nothing. Each has
//   value_type, rank
//   width
//     the bytes of its widest element that comes from memory, which sets the size of groups;
//   read<W>(at, count, slots)
//     the `count` elements, at most `W`, that start at `at` and lie along the last axis. On an axis
//     of extent 1 any index counts as 0, which broadcasts. `slots` is for the terms of rows.hpp;
//   flat_axes(shape)
//     for a loop over `shape`: on how many last axes an index may run on beyond the last one's end,
//     into the next row, so that they can be `flattened`.
// One that can be written also has `write<W>(at, count, group)`.

namespace weft::inline WEFT_TARGET::detail::device {

/// What one thread moves at once. A whole one at an aligned address takes one instruction.
template <class T, int W>
struct alignas(std::min<std::size_t>(sizeof(T) * W, 16)) Group {
  T items[W];
};

/// The elements in a group of 16 bytes.
template <int... Widths>
inline constexpr int group_size = 16 / largest(1, Widths...);

/// The shared memory of the threads that work on one row.
using Slots = std::byte*;

template <int W, class T>
WEFT_KERNEL Group<T, W> copies(const T& value) {
  Group<T, W> group;
  WEFT_UNROLL
  for (int lane = 0; lane < W; ++lane) group.items[lane] = value;
  return group;
}

template <class T, int W>
WEFT_KERNEL bool is_whole_group(const T* first, Index step, int count) {
  return W > 1 && count == W && step == 1 &&
         reinterpret_cast<std::uintptr_t>(first) % alignof(Group<T, W>) == 0;
}

template <int W, class T>
WEFT_KERNEL Group<T, W> load_group(const T* first, Index step, int count) {
  if (is_whole_group<T, W>(first, step, count)) return *reinterpret_cast<const Group<T, W>*>(first);
  Group<T, W> group = copies<W>(*first);
  if (step == 0) return group;
  WEFT_UNROLL
  for (int lane = 1; lane < W; ++lane) {
    if (lane < count) group.items[lane] = first[lane * step];
  }
  return group;
}

template <int W, class T>
WEFT_KERNEL void store_group(T* first, Index step, int count, const Group<T, W>& group) {
  if (is_whole_group<T, W>(first, step, count)) {
    *reinterpret_cast<Group<T, W>*>(first) = group;
    return;
  }
  WEFT_UNROLL
  for (int lane = 0; lane < W; ++lane) {
    if (lane < count) first[lane * step] = group.items[lane];
  }
}

/// The `W` elements from `first` on, cut from the two aligned groups that they lie in. `first` is
/// element `skew` of the earlier one.
template <int W, class T>
WEFT_KERNEL Group<T, W> load_between(const T* first, int skew) {
  const auto* const pair = reinterpret_cast<const Group<T, W>*>(first - skew);
  Group<T, W> low = pair[0], high = pair[1];
  // A subscript that is known only at run time would move the groups out of the registers.
  WEFT_UNROLL
  for (int by = W / 2; by > 0; by /= 2) {
    if ((skew & by) == 0) continue;
    WEFT_UNROLL
    for (int lane = 0; lane < W; ++lane)
      low.items[lane] = (lane + by < W ? low : high).items[(lane + by) % W];
    WEFT_UNROLL
    for (int lane = 0; lane + by < W; ++lane) high.items[lane] = high.items[lane + by];
  }
  return low;
}

/// Strides that are 0 on each axis of extent 1.
template <int R>
struct Steps {
  Shape<R> strides;

  static Steps of(const Shape<R>& shape, Shape<R> strides) {
    for (int axis = 0; axis != R; ++axis) strides[axis] *= shape[axis] == 1 ? 0 : 1;
    return {strides};
  }

  WEFT_KERNEL Index last() const { return index_on(strides, R - 1); }

  int flat_axes(std::span<const Index> shape) const {
    const auto stride = [&](int back) { return back < R ? strides.data()[R - 1 - back] : 0; };
    int axes = 0;
    for (Index run = 1; axes < std::ssize(shape); run *= shape.rbegin()[axes++]) {
      if (shape.rbegin()[axes] != 1 && stride(axes) != run * stride(0)) break;
    }
    return axes;
  }
};

template <class T, int R, int Width = sizeof(T)>
struct MemoryReader : Steps<R> {
  using value_type = T;
  static constexpr int rank = R, width = Width;

  T* data;
  /// The last `run_axes` axes make runs of `run` elements without a gap. A load may take in more
  /// than it was asked for, but never leaves its run.
  int run_axes = 0;
  Index run = 0;

  static MemoryReader of(const auto& memory) {
    MemoryReader made{Steps<R>::of(memory.shape, memory.strides), const_cast<T*>(memory.data)};
    if (R > 0 && made.strides.data()[R - 1] == 1) {
      made.run_axes = made.flat_axes(memory.shape);
      made.run = product(std::span<const Index>(memory.shape).last(made.run_axes));
    }
    return made;
  }

  /// Whether some rows of a loop over `shape` start within a group of `lanes`, and are long enough
  /// to be worth one more.
  bool gains_by_skew(const Shape<R>& shape, int lanes) const {
    bool skewed = reinterpret_cast<std::uintptr_t>(data) % (lanes * sizeof(T)) != 0;
    for (int axis = 0; axis < R - 1; ++axis)
      skewed |= shape[axis] > 1 && this->strides[axis] % lanes != 0;
    return skewed && run > 0 && shape.back() >= 3 * lanes;
  }

  /// Which element of an aligned group of `W` lies at `at`; 0 if its row cannot have such groups.
  template <int W>
  WEFT_KERNEL int skew(const Point<R>& at) const {
    const auto address = reinterpret_cast<std::uintptr_t>(data + offset_of(at, this->strides));
    const bool has_groups = sizeof(Group<T, W>) <= 16 && run > 0 && address % sizeof(T) == 0;
    return has_groups ? static_cast<int>(address / sizeof(T) % W) : 0;
  }

  /// Whether the elements from `at` on lie in two aligned groups, which are both within its run.
  template <int W>
  WEFT_KERNEL bool lies_between(const Point<R>& at) const {
    if (skew<W>(at) == 0) return false;
    Index start = -skew<W>(at);
    WEFT_UNROLL
    for (int axis = 0; axis != R; ++axis)
      start += axis < R - run_axes ? 0 : at[axis] * this->strides[axis];
    return start >= 0 && start + 2 * W <= run;
  }

  template <int W>
  WEFT_KERNEL Group<T, W> read(const Point<R>& at, int count, Slots /*slots*/) const {
    const T* const first = data + offset_of(at, this->strides);
    // Of two elements, each load would fetch only one that is wanted.
    if constexpr (W > 2) {
      if (lies_between<W>(at)) return load_between<W>(first, skew<W>(at));
    }
    return load_group<W>(first, this->last(), count);
  }

  template <int W>
  WEFT_KERNEL void write(const Point<R>& at, int count, const Group<T, W>& group) const {
    store_group(data + offset_of(at, this->strides), this->last(), count, group);
  }
};

template <int R>
struct PositionReader : Steps<R> {
  using value_type = Index;
  static constexpr int rank = R, width = 1;

  Index first;

  template <int W>
  WEFT_KERNEL Group<Index, W> read(const Point<R>& at, int /*count*/, Slots /*slots*/) const {
    Group<Index, W> group = copies<W>(first + offset_of(at, this->strides));
    WEFT_UNROLL
    for (int lane = 1; lane < W; ++lane) group.items[lane] += lane * this->last();
    return group;
  }
};

template <class T>
struct ConstantReader {
  using value_type = T;
  static constexpr int rank = 0, width = 1;

  T value;

  static int flat_axes(std::span<const Index> /*shape*/) { return max_rank; }

  template <int W>
  WEFT_KERNEL Group<T, W> read(const Point<0>& /*at*/, int /*count*/, Slots /*slots*/) const {
    return copies<W>(value);
  }
};

/// Readers side by side, broadcast to rank `R`.
template <int R, class... Readers>
struct Operands {
  static constexpr int width = largest(Readers::width...);

  Tuple<Readers...> readers;

  int flat_axes(std::span<const Index> shape) const {
    return readers.apply([&](const auto&... each) { return std::min({each.flat_axes(shape)...}); });
  }

  /// Calls `use` with a group of each.
  template <int W, class Use>
  WEFT_KERNEL void pass(const Point<R>& at, int count, Slots slots, const Use& use) const {
    pass<W>(at, count, slots, use, IntsBelow<sizeof...(Readers)>());
  }

  template <int W, class Use, int... I>
  WEFT_KERNEL void pass(const Point<R>& at, int count, Slots slots, const Use& use,
                        Ints<I...> /*each*/) const {
    use(member<I>(readers).template read<W>(trailing<Readers::rank>(at), count, slots)...);
  }
};

template <class T>
WEFT_KERNEL simd::BatchOf<T, 1> one_lane(const T& element) {
  return simd::BatchOf<T, 1>(element);
}

/// `F` of its operands, which it takes as batches of one lane if `OnBatches`, else as numbers.
template <class T, int R, class F, bool OnBatches, class... Readers>
struct MapReader : Operands<R, Readers...> {
  using value_type = T;
  static constexpr int rank = R;
  static_assert(check_callable<F>());

  F f;

  template <int W>
  WEFT_KERNEL Group<T, W> read(const Point<R>& at, int count, Slots slots) const {
    Group<T, W> group{};
    this->template pass<W>(at, count, slots, [&](const auto&... operands) {
      WEFT_UNROLL
      for (int lane = 0; lane < W; ++lane) {
        if constexpr (OnBatches) {
          group.items[lane] = as_batch<T, 1>(f(one_lane(operands.items[lane])...))[0];
        } else if (lane < count) {
          group.items[lane] = f(operands.items[lane]...);
        }
      }
    });
    return group;
  }
};

}  // namespace weft::inline WEFT_TARGET::detail::device
