#pragma once

#include <expr/direct/inline_lines.hpp>

namespace weft::inline WEFT_TARGET::detail {

// The three kinds of step along a line whose results start at `to`.

/// The first `count` columns, which are whole batches.
template <class T, class Formula>
WEFT_INLINE void write_batches(const Formula& formula, const auto& in, std::byte* to, Index count) {
  constexpr int lanes = simd::register_bytes / Formula::width;
#pragma GCC unroll 1
  for (Index column = 0; column < count; column += lanes)
    simd::store(to + column * sizeof(T), values_of<lanes>(formula, in, Along<1>{column}).items[0]);
}

/// The columns from `first` up to `end`, which are less than a batch.
template <class T, class Formula>
WEFT_INLINE void write_partly(const Formula& formula, const auto& in, std::byte* to, Index first,
                              Index end) {
  const Part part{first, {end - first}};
  simd::store(to + first * sizeof(T),
              values_of<simd::register_bytes / Formula::width>(formula, in, part).items[0],
              part.lanes);
}

/// The same one at a time, at any strides.
template <class T, class Formula>
WEFT_INLINE void write_singly(const Formula& formula, const auto& in, std::byte* to, Index stride,
                              Index first, Index end) {
  constexpr int few = 16 / Formula::width;
#pragma GCC unroll 1
  for (Index column = first; column < end; ++column, keep_scalar()) {
    store_element<T>(to + column * stride,
                     values_of<few>(formula, in.from(column), OneElement()).items[0][0]);
  }
}

/// Writes `count` values of a formula, `stride` bytes apart.
template <class T, class Formula>
WEFT_INLINE void run_line(const Formula& formula, const InlineLines<Formula::inputs>& in,
                          std::byte* to, Index stride, Index count) {
  constexpr Index lanes = simd::register_bytes / Formula::width;
  constexpr Index masked = Formula::cost >= tuning::masked_tail_cost ? 2 : tuning::one_lane_tail;
  Index done = 0;
  if (in.are_contiguous && stride == sizeof(T)) {
    write_batches<T>(formula, in, to, done = count & -lanes);
    if constexpr (lanes > masked) {
      if (count - done >= masked && !in.any_reverses())
        return write_partly<T>(formula, in, to, done, count);
    }
  }
  write_singly<T>(formula, in, to, stride, done, count);
}

/// Copies a few contiguous elements to other memory, `stride` bytes apart. `memcpy` would end with
/// stores that overlap, for which the next load must wait.
template <class T>
[[gnu::noinline, gnu::flatten]] void copy_line(void* to, Index stride, const void* from,
                                               Index count) {
  constexpr int lanes = simd::register_bytes / Load<T>::width, turn = 4 * lanes;
  LoopOperand<1> lines[2];
  lines[1].set_line(from, erased<T>, count, sizeof(T), false);
  InlineLines<1> in(lines, count, Ints<0>());
  std::byte* out = bytes_at(to);
  for (; stride == sizeof(T) && count >= turn; opaque_add(count, -turn), in.advance(turn)) {
    for (const auto& batch : values_of<lanes>(Load<T>(), in, Along<4>{0}).items)
      simd::store(std::exchange(out, out + lanes * sizeof(T)), batch);
  }
  run_line<T>(Load<T>(), in, out, stride, count);
}

/// The results of a line that overlaps its inputs.
struct SpareLine {
  alignas(cache_line) std::byte bytes[tuning::inline_bytes];
};

}  // namespace weft::inline WEFT_TARGET::detail
