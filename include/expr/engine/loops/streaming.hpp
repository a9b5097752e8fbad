#pragma once

#include <expr/core/strided.hpp>
#include <expr/core/tuning.hpp>
#include <expr/kernels/kernel.hpp>

namespace weft::inline WEFT_TARGET::detail {

inline Index bytes_between(const Stream& a, const Stream& b) {
  return magnitude(reinterpret_cast<Index>(a.data) - reinterpret_cast<Index>(b.data));
}

/// Picks the input to prefetch, if only one comes from main memory: one stream leaves bandwidth
/// unused. Shifted views of one array, as in a stencil, count as one. It fetches the next block of
/// rows, which arrives while other loops work on this one.
inline void choose_prefetch(std::span<const Strided> inputs, const Stream* streams, Loops& loops) {
  constexpr Index furthest = tuning::furthest_prefetch;
  const Stream* lone = nullptr;
  for (const int i : Below(inputs.size())) {
    if (!inputs[i].streamed) continue;
    if (lone == nullptr) lone = &streams[i];
    if (bytes_between(streams[i], *lone) > furthest) return;
  }
  if (lone == nullptr) return;
  const Index length = loops.columns * lone->column;
  const Index pitch = loops.rows > 1 ? lone->row : length;
  if (length == 0 || pitch < length) return;
  // The processor cannot guess where the next of a tile's short rows starts.
  const bool tile = pitch > length + length / 8;
  if (tile && length > tuning::self_prefetched_bytes) return;
  loops.prefetched = lone;
  loops.ahead = tile ? pitch * ceil_div(tuning::tile_prefetch, length)
                     : std::min(loops.rows * pitch, furthest);
}

/// The processor runs too few turns of a long formula ahead to fetch several operands in time. This
/// lists those from main memory, of shifted views only the foremost, and returns their number.
inline int list_far_inputs(std::span<const Strided> inputs, const Stream* streams, Stream* far) {
  int count = 0;
  for (const int i : Below(inputs.size())) {
    if (!inputs[i].streamed || streams[i].column == 0) continue;
    int same = 0;
    while (same < count && bytes_between(streams[i], far[same]) > 2 * tuning::furthest_prefetch)
      ++same;
    if (same == tuning::most_prefetched) continue;
    if (same == count || streams[i].data > far[same].data) far[same] = streams[i];
    count = std::max(count, same + 1);
  }
  return count;
}

/// Whether some input lies a few rows from the prefetched one, as in a stencil.
inline bool rereads_rows(std::span<const Stream> inputs, const Stream& prefetched) {
  bool found = false;
  for (const Stream& input : inputs) {
    const Index distance = bytes_between(input, prefetched);
    found |= 2 * distance >= prefetched.row && distance <= 4 * prefetched.row;
  }
  return found;
}

/// Runs a kernel whose operands may be in main memory. It may move `streams`.
inline void run_streaming(const Kernel& kernel, std::span<const Strided> operands,
                          std::span<Stream> streams, Loops loops) {
  const auto inputs = streams.subspan(kernel.outputs);
  choose_prefetch(operands.subspan(kernel.outputs), inputs.data(), loops);
  const Stream* const far = loops.prefetched;
  Stream fetched[tuning::most_prefetched]{};
  if (far != nullptr) {
    fetched[0] = *far;
    loops.prefetched = fetched;
  } else if (kernel.kind == Kernel::elementwise && !kernel.cheap &&
             list_far_inputs(operands.subspan(kernel.outputs), inputs.data(), fetched) > 1) {
    loops.prefetched = fetched;
    loops.ahead = tuning::self_prefetched_bytes;
  }
  if (!loops.streamed || far == nullptr || loops.rows < tuning::least_strip_rows ||
      !rereads_rows(inputs, *far)) {
    return kernel.run(kernel.context, streams.data(), loops);
  }
  // A stencil reads each row three times. Rows of 16 KiB would have left the first-level cache by
  // then, so it runs down strips of 8 KiB.
  const Index width = tuning::strip_bytes / far->column;
  loops.ahead = 4 * far->row;
  for (Index left = loops.columns; left > 0; left -= loops.columns) {
    // A streamed row must be long, so a short rest joins the strip before it.
    loops.columns = left - width <= width / 2 ? left : width;
    kernel.run(kernel.context, streams.data(), loops);
    for (Stream& stream : streams) stream.data += loops.columns * stream.column;
    fetched[0] = *far;
  }
}

}  // namespace weft::inline WEFT_TARGET::detail
