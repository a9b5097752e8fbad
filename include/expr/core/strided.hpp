#pragma once

#include <expr/core/box.hpp>

namespace weft::inline WEFT_TARGET::detail {

/// Untyped code does not track constness; nodes see to it that only writable memory is written.
WEFT_INLINE std::byte* bytes_at(const void* data) {
  return static_cast<std::byte*>(const_cast<void*>(data));
}

/// `data + elements`, which may lie outside the memory: the first element of an empty slice, or
/// index 0 of an array of which only some rows exist.
template <class T>
WEFT_INLINE T* moved_by(T* data, Index elements) {
  // NOLINTNEXTLINE(performance-no-int-to-ptr)
  return reinterpret_cast<T*>(reinterpret_cast<std::uintptr_t>(data) + elements * sizeof(T));
}

/// Two axes of a copy, with strides in bytes.
struct CopyBlock {
  std::byte* to;
  const std::byte* from;
  Index rows, columns;
  Index to_row, to_column;
  Index from_row, from_column;
};

/// All that untyped code knows of an element type: its size, and the routine that moves it.
struct ErasedElement {
  Index size;
  void (*copy)(const CopyBlock&);
};

/// Memory for the elements of some box: the first one's address, and strides in bytes.
struct Strided {
  std::byte* data = nullptr;
  const ErasedElement* element = nullptr;
  Dims stride{};
  /// Part of memory too large to stay in cache: stores may bypass it, and loads gain from
  /// prefetching.
  bool streamed = false;

  /// Row-major memory at `data` for the extents of `box`.
  static Strided dense(void* data, const ErasedElement& element, const Box& box) {
    Strided memory{static_cast<std::byte*>(data), &element};
    Index stride = element.size;
    for (int axis = box.rank - 1; axis >= 0; --axis) {
      memory.stride[axis] = stride;
      stride *= box.extent[axis];
    }
    return memory;
  }

  /// The bytes from the first element of `whole` to the first of `part`.
  Index distance(const Box& whole, const Box& part) const {
    Index bytes = 0;
    for (const int axis : Below(part.rank)) {
      bytes += (part.offset[axis] - whole.offset[axis]) * stride[axis];
    }
    return bytes;
  }

  /// The memory of `part`, given that this is the memory of `whole`.
  WEFT_OUT_OF_LINE Strided within(const Box& whole, const Box& part) const {
    Strided memory = *this;
    memory.data += distance(whole, part);
    return memory;
  }
};

/// An operand that is never read, and that is not positions either.
inline constexpr ErasedElement erased_table{1, nullptr};

/// Positions travel as memory that is never read: an element's "address" is its value plus a bias.
/// Boxes, slices and merged axes then work on them as they do on any strides.
inline constexpr ErasedElement erased_position{0, nullptr};
inline constexpr Index position_bias = Index{1} << 62;

WEFT_INLINE std::byte* position_address(Index value) {
  // NOLINTNEXTLINE(performance-no-int-to-ptr): never dereferenced
  return reinterpret_cast<std::byte*>(position_bias + value);
}

WEFT_INLINE Index position_value(const std::byte* address) {
  return reinterpret_cast<Index>(address) - position_bias;
}

}  // namespace weft::inline WEFT_TARGET::detail
