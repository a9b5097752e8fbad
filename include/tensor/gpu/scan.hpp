#pragma once

#include <tensor/gpu/stages.hpp>

#include <thrust/iterator/counting_iterator.h>
#include <thrust/iterator/tabulate_output_iterator.h>
#include <thrust/iterator/transform_iterator.h>
#include <cub/device/device_scan.cuh>

// CUB scans one list. All the lines of a scan are laid end to end in it, and an item that starts a
// line forgets those before it.

namespace weft::inline WEFT_TARGET::detail::device {

/// CUB is called twice: without room, to learn how much it needs, and then with that.
void call_cub(const char* doing, const auto& call) {
  std::size_t bytes = 0;
  check(call(nullptr, bytes), doing);
  const auto room = new_memory<std::byte>(doing, Shape<1>{{static_cast<Index>(bytes) + 1}});
  check(call(room.data, bytes), doing);
}

/// From the number of an item to its line, and to its place in that.
template <int R>
struct ScanLines {
  Space<R> starts;
  Divisor length;
  ScanOrder order;

  WEFT_KERNEL Index place(Index item) const {
    return item - length.quotient(item) * static_cast<Index>(length.value);
  }
  WEFT_KERNEL Index index(Index place, Index extent) const {
    return order.reverse ? extent - 1 - place : place;
  }
  WEFT_KERNEL Point<R> at(Index item, Index own) const {
    return moved(starts.at(length.quotient(item)), order.axis, own);
  }
};

template <class Reducer>
struct ScanMerge {
  struct Item {
    typename Reducer::State state;
    bool starts_line;
  };

  Reducer reducer;

  WEFT_KERNEL Item operator()(const Item& a, const Item& b) const {
    return b.starts_line ? b : Item{reducer.merge(a.state, b.state), a.starts_line};
  }
};

template <class Reducer, class Inputs, int R>
struct ScanInput {
  Reducer reducer;
  Inputs inputs;
  ScanLines<R> lines;
  Index extent;

  WEFT_KERNEL typename ScanMerge<Reducer>::Item operator()(Index item) const {
    typename ScanMerge<Reducer>::Item made{{}, lines.place(item) == 0};
    const Index index = lines.index(lines.place(item), extent);
    inputs.template pass<1>(lines.at(item, index), 1, nullptr, [&](const auto&... groups) {
      made.state = reducer.start(index, groups.items[0]...);
    });
    return made;
  }
};

template <class Reducer, int R>
struct ScanOutput {
  using Result = typename Reducer::Result;

  Reducer reducer;
  MemoryReader<Result, R> results;
  ScanLines<R> lines;
  Index extent, shift;

  WEFT_KERNEL void operator()(Index item, const typename ScanMerge<Reducer>::Item& scanned) const {
    const Index place = lines.place(item);
    results.write(lines.at(item, lines.index(place + shift, extent)), 1,
                  Group<Result, 1>{{reducer.finish(scanned.state, place + 1)}});
  }
};

template <class T, int R, bool Shifted, class Op, class... Args>
void compute(const GpuMemory<T, R>& out, const Scan<Shifted, Op, Args...>& node,
             Statement& statement) {
  using Own = Reducer<Op, ValueOf<Args>...>;
  const Own reducer{node.op};
  const int axis = node.order.axis;
  const Index extent = node.shape[axis];
  GpuMemory<T, R> firsts = out;
  firsts.shape[axis] = 1;
  if (node.order.reverse) firsts.data += (extent - 1) * out.strides[axis];
  if constexpr (Shifted) fill_as_empty(firsts, reducer);

  const ScanLines<R> lines{Space<R>::of(firsts.shape), Divisor::of(extent - Shifted), node.order};
  const Index count = lines.starts.size * (extent - Shifted);
  if (count == 0) return;
  Launch launch;
  auto inputs = operands<R>(node.children, Site<-1>{statement, launch});
  const auto from = thrust::make_transform_iterator(
      thrust::counting_iterator<Index>(0),
      ScanInput<Own, decltype(inputs), R>{reducer, inputs, lines, node.source[axis]});
  const auto to = thrust::make_tabulate_output_iterator(
      ScanOutput<Own, R>{reducer, MemoryReader<T, R>::of(out), lines, extent, Shifted});
  call_cub("run a scan", [&](void* room, std::size_t& bytes) {
    return cub::DeviceScan::InclusiveScan(room, bytes, from, to, ScanMerge<Own>{reducer}, count,
                                          current_queue()->handle());
  });
}

}  // namespace weft::inline WEFT_TARGET::detail::device
