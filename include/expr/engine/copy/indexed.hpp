#pragma once

#include <expr/engine/copy/copy.hpp>
#include <expr/engine/copy/packing.hpp>
#include <expr/kernels/lookup.hpp>
#include <expr/simd/arithmetic.hpp>

namespace weft::inline WEFT_TARGET::detail {

/// A gather reads a table at some indices into a list; a scatter writes the list there.
enum class Direction { take, put };

/// The two innermost loops of a gather or scatter. The operands are the list, the table at index 0
/// and the indices; `step` is the table's stride on the indexed axis.
template <Index Size, Direction Way>
class IndexedCopy {
 public:
  /// Flattened, because in a large file GCC stops inlining, and would make a call for each index.
  [[gnu::flatten]] static void run(const Nest& nest, IndexedAxis along, Index step) {
    const int column = nest.rank - 1;
    const auto stream = [&](int i) {
      const Strided& operand = nest.operands[i];
      return Stream{operand.data, 0, operand.stride[column - 1], operand.stride[column]};
    };
    const Walk rows{{stream(0), stream(1), stream(2)},
                    nest.extent[column - 1],
                    nest.extent[column],
                    along,
                    step};
    const auto [list, table, indices] = rows.streams;
    if (indices.column == 0 && list.column == Size && table.column == Size) {
      slices<32>(rows);
    } else if (indices.column == 0 && rows.columns >= tuning::elements_per_call / 2) {
      long_slices(rows);
    } else if (indices.column == 0) {
      elements<true>(rows, list.column, table.column, 0);
    } else if (list.column == Size && table.column == 0 && indices.column == sizeof(Index)) {
      elements<false>(rows, Size, 0, sizeof(Index));
    } else {
      elements<false>(rows, list.column, table.column, indices.column);
    }
  }

 private:
  struct Walk {
    Stream streams[3];
    Index count, columns;
    IndexedAxis along;
    Index step;

    /// Calls `f(list, table, indices)` at the start of each row.
    [[gnu::always_inline]] void each(auto f) const {
      Cursor<3> cursor(streams, 0, 0);
      const auto next = row_strides<3>(streams);
      for (Index left = count; left > 0; --left, cursor.advance(next)) {
        f(cursor.at[0], cursor.at[1], cursor.at[2]);
      }
    }

    Index offset(const std::byte* index) const {
      return along.resolve(load_element<Index>(index)) * step;
    }
  };

  [[gnu::always_inline]] static void move(std::byte* list, std::byte* table, Index bytes) {
    std::memcpy(Way == Direction::take ? list : table, Way == Direction::take ? table : list,
                bytes);
  }

  /// Inlined, so that strides which the caller knows become constants.
  template <bool OneIndex>
  [[gnu::always_inline]] static void elements(const Walk rows, Index in_list, Index in_table,
                                              Index in_indices) {
    rows.each([&](std::byte* list, std::byte* table, const std::byte* indices) {
      if (OneIndex) table += rows.offset(indices);
      const auto move_one = [&](Index i) {
        const Index offset = OneIndex ? 0 : rows.offset(indices + i * in_indices);
        move(list + i * in_list, table + i * in_table + offset, Size);
      };
      // Each element waits for its index, so those are asked for early, a cache line at a time.
      constexpr int line = cache_line / sizeof(Index);
      Index i = 0;
      for (; i + line <= rows.columns; i += line) {
        if (!OneIndex) __builtin_prefetch(indices + i * in_indices + tuning::tile_prefetch);
#pragma GCC unroll 8
        for (int k = 0; k < line; ++k) move_one(i + k);
      }
      for (; i < rows.columns; ++i) move_one(i);
    });
  }

  /// Each row has one index, and is long enough to repay a call of the packing routine.
  static void long_slices(const Walk& rows) {
    rows.each([&](std::byte* list, std::byte* table, const std::byte* index) {
      Stream to{list, 0, 0, rows.streams[0].column};
      Stream from{table + rows.offset(index), 0, 0, rows.streams[1].column};
      if (Way == Direction::put) std::swap(to, from);
      copy_block<Size>({to.data, from.data, 1, rows.columns, 0, to.column, 0, from.column});
    });
  }

  /// Each row has one index and is contiguous. A short one is one move of `Chunk`, or two that
  /// overlap.
  template <Index Chunk>
  static void slices(const Walk rows) {
    const Index bytes = rows.columns * Size;
    if constexpr (Chunk > Size) {
      if (bytes < Chunk) return slices<Chunk / 2>(rows);
    }
    if (bytes == Chunk) {
      return rows.each([&](std::byte* list, std::byte* table, const std::byte* index) {
        move(list, table + rows.offset(index), Chunk);
      });
    }
    rows.each([&](std::byte* list, std::byte* table, const std::byte* index) {
      table += rows.offset(index);
      if (Chunk == 32 && bytes > 2 * Chunk) return move(list, table, bytes);
      move(list, table, Chunk);
      move(list + bytes - Chunk, table + bytes - Chunk, Chunk);
    });
  }
};

using IndexedKernel = void (*)(const Nest&, IndexedAxis, Index);

template <class T, Direction Way>
inline constexpr IndexedKernel indexed_kernel = IndexedCopy<sizeof(T), Way>::run;

/// Gathers or scatters over the extents of `box`. Those that may name one element of the table go
/// in row-major order.
WEFT_ENGINE void copy_indexed(IndexedKernel kernel, const Box& box, const Strided& list,
                              const Strided& table, const Strided& indices,
                              const IndexedAxis& along, Index step) {
  Strided operands[] = {list, table, indices};
  Nest nest(box, operands);
  nest.merge_axes();
  if (std::count(operands[1].stride.begin(), operands[1].stride.begin() + nest.rank, 0) <= 1) {
    nest.simplify(2);
    // A few columns with an index each make too short a loop.
    const int column = nest.rank - 1;
    if (nest.extent[column] < tuning::short_loop && nest.extent[column - 1] > tuning::short_loop &&
        operands[2].stride[column] != 0) {
      nest.swap_axes(column - 1, column);
    }
  }
  while (nest.rank < 2) nest.insert_axis(0);
  nest.walk(nest.rank - 2, [&] { kernel(nest, along, step); });
}

/// The least and the largest of some numbers, which are not none; NaN if any is.
template <class T>
std::pair<T, T> extremes(const T* x, Index count) {
  using Values = simd::Batch<T, simd::register_bytes / sizeof(T)>;
  Values low(x[0]), high(x[0]);
  const auto take = [&](Values least, Values most) {
    low = simd::smaller(least, low), high = simd::larger(most, high);
  };
  Index i = 0;
  for (; i + Values::size <= count; i += Values::size) {
    const Values some = simd::load<T, Values::size>(x + i);
    take(some, some);
  }
  for (; i < count; ++i) take(Values(x[i]), Values(x[i]));
  for (int lane = 1; lane < Values::size; ++lane) take(Values(low[lane]), Values(high[lane]));
  return {low[0], high[0]};
}

/// Throws for the first bad index that it meets in `box`. The indices have type `I`.
template <class I = Index>
[[gnu::noinline]] void check_indices(const IndexedAxis& along, Box box, Strided indices) {
  for (int axis = 0; axis < box.rank; ++axis) {
    if (indices.stride[axis] == 0) box.extent[axis] = 1;
  }
  Nest nest(box, {&indices, 1});
  nest.simplify(1);
  const int last = nest.rank - 1;
  nest.walk(last, [&] {
    if (indices.stride[last] == sizeof(I) && nest.extent[last] >= tuning::least_cut_row) {
      const auto [low, high] =
          extremes(reinterpret_cast<const I*>(indices.data), nest.extent[last]);
      if (along.holds(static_cast<Index>(low)) && along.holds(static_cast<Index>(high))) return;
    }
    for (Index i = 0; i < nest.extent[last]; ++i) {
      along.resolve(static_cast<Index>(load_element<I>(indices.data + i * indices.stride[last])));
    }
  });
}

}  // namespace weft::inline WEFT_TARGET::detail
