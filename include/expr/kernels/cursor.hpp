#pragma once

#include <expr/kernels/kernel.hpp>
#include <expr/simd/memory.hpp>

#include <array>
#include <bit>
#include <cstring>

namespace weft::inline WEFT_TARGET::detail {

/// Where a kernel has got to in each of its operands.
template <int Count>
struct Cursor {
  std::array<std::byte*, Count> at;
  std::array<Index, Count> column;

  Cursor(const Stream* streams, Index group, Index row) {
#pragma GCC unroll 32
    for (int i = 0; i < Count; ++i) {
      at[i] = streams[i].data + group * streams[i].group + row * streams[i].row;
      column[i] = streams[i].column;
      if (i < flags) repeated_ |= unsigned{column[i] == 0} << i;
    }
  }

  void advance(Index columns) {
#pragma GCC unroll 32
    for (int i = 0; i < Count; ++i) at[i] += columns * column[i];
  }

  void advance(const std::array<Index, Count>& bytes) {
#pragma GCC unroll 32
    for (int i = 0; i < Count; ++i) at[i] += bytes[i];
  }

  /// Whether an operand is constant along the row. GCC is told that this may change, or it would
  /// compile a loop once for every combination of answers.
  bool repeats(int operand) const {
    if (operand >= flags) return column[operand] == 0;
    if (!__builtin_constant_p(repeated_)) asm("" : "+r"(repeated_));
    return (repeated_ >> operand & 1) != 0;
  }

 private:
  static constexpr int flags = 32;

  mutable unsigned repeated_ = 0;
};

/// The bytes that move each operand down `rows` rows.
template <int Count>
std::array<Index, Count> row_strides(const Stream* streams, Index rows = 1) {
  std::array<Index, Count> strides;
#pragma GCC unroll 32
  for (int i = 0; i < Count; ++i) strides[i] = rows * streams[i].row;
  return strides;
}

/// Asks for what a loop that reads from main memory will soon need.
[[gnu::always_inline]] inline void prefetch_far(const std::byte* now) {
  __builtin_prefetch(now + 8192, 0, 2);
}

template <class T>
WEFT_INLINE T load_element(const std::byte* from) {
  if constexpr (std::is_floating_point_v<T>) {
    // As bytes, GCC would load a float by way of an integer register.
    // NOLINTNEXTLINE(modernize-use-using): GCC drops the attributes from a dependent alias
    typedef T Unaligned __attribute__((aligned(1), may_alias));
    return *reinterpret_cast<const Unaligned*>(from);
  } else {
    std::array<std::byte, sizeof(T)> bytes;
    std::memcpy(bytes.data(), from, sizeof(T));
    return std::bit_cast<T>(bytes);
  }
}

template <class T>
WEFT_INLINE void store_element(std::byte* to, const T& value) {
  std::memcpy(to, &value, sizeof(T));
}

// A kernel reads several batches in one go, which spreads the cost of its loop and of the test for
// a constant operand. A reach says where they lie: the `column` of the first, and the `step` in
// bytes to each next one.

/// Batches that follow one another from some `column` on.
template <int Count, class Lanes = simd::Whole>
struct Along {
  static constexpr int count = Count;
  Index column;
  Lanes lanes{};

  WEFT_INLINE static Index step(int /*operand*/, Index batch_bytes) { return batch_bytes; }
};

/// One batch, or its first lanes.
using Part = Along<1, simd::Partial>;

/// The one element at the cursor, in every lane.
struct OneElement : Along<1> {
  WEFT_INLINE OneElement() : Along{0} {}
};

/// Batches under one another.
template <int Count, int Operands>
struct Down {
  static constexpr int count = Count;
  static constexpr simd::Whole lanes{};
  Index column;
  std::array<Index, Operands> down;

  Index step(int operand, Index /*batch_bytes*/) const { return down[operand]; }
};

/// One value for each batch of a reach.
template <class Value, int Count>
struct Bundle {
  Value items[Count];
};

}  // namespace weft::inline WEFT_TARGET::detail
