#pragma once

#include <expr/direct/row_loops.hpp>
#include <expr/nodes/statement/row_check.hpp>

// A row formula is checked once. It then runs a block of rows at a time, in loops that check
// nothing, with its terms in the first-level cache.

namespace weft::inline WEFT_TARGET::detail {

/// Computes `count` rows of a row formula, from row `first` on.
template <int S>
struct RowBlock : RowShape<S> {
  Index first, count;
  Frame& frame;

  /// Writes a map or a reduction. Room of the block's own `is_padded` to whole batches.
  template <bool PerRow, class N>
  WEFT_INLINE void write(const N& node, const Stream& out, bool is_padded) {
    using T = ValueOf<N>;
    constexpr bool reads_per_row = PerRow && !FoldTerm<N>;
    Stream streams[1 + N::loop_inputs()];
    const ErasedElement* elements[1 + N::loop_inputs()];
    int filled = 0;
    const auto add = [&](const Stream& stream, const ErasedElement& element,
                         bool repeats) WEFT_INLINE_LAMBDA {
      streams[filled] = {stream.data, 0, stream.row, repeats ? 0 : stream.column};
      elements[filled++] = &element;
    };
    const auto add_input = [&]<class Input>(const Input& input) WEFT_INLINE_LAMBDA {
      add(stream_of < reads_per_row || Summary < Input >> (input),
          is_positions<Input> ? erased_position : erased<ValueOf<Input>>,
          Summary<Input> || Input::rank == 0);
    };
    add(out, erased<T>, false);
    node.for_each_input(add_input);
    if constexpr (FoldTerm<N>) {
      node.write_each_row(streams, elements, count);
    } else if constexpr (PerRow) {
      const Index written = Summary<N> && is_padded ? (count + row_lanes - 1) & -row_lanes : count;
      map_row_values<T, Summary<N>>(node.formula(), streams, written);
    } else {
      map_each_row<T>(node.formula(), streams, N::rank == S ? count : 1, this->columns(),
                      is_padded);
    }
  }

  /// These rows of a term. It is computed now, unless it is a leaf or a copy of a stage that has
  /// been. A `cache` passes its identity down.
  template <bool PerRow, class N>
  WEFT_INLINE Stream stream_of(const N& node, const Identity* identity = nullptr) {
    using T = ValueOf<N>;
    constexpr Index size = sizeof(T);
    if constexpr (Staged<N>) identity = &node.identity;
    if constexpr (is_memory<N> || is_positions<N>) {
      Index step = 1;
      if constexpr (!PerRow) this->find_step(node, step);
      if constexpr (is_memory<N>) {
        return {bytes_at(node.data + first * step), 0, step * size, size};
      } else {
        return {position_address(node.first + first * step), 0, step,
                stretched_strides<S>(node)[S - 1]};
      }
    } else if constexpr (FoldTerm<N> || MapTerm<N>) {
      constexpr Index lanes = simd::register_bytes / simd::lane_bytes<T>;
      const Index row = PerRow ? 1 : N::rank == S ? (this->columns() + lanes - 1) & -lanes : 0;
      const Index elements = (row > 0 ? count * row : this->columns()) + simd::register_bytes;
      void* const known = identity != nullptr ? frame.find<N, 1>(*identity) : nullptr;
      const Stream room{bytes_at(known != nullptr ? known : frame.add<N, 1>(elements, identity)), 0,
                        row * size, size};
      if (known == nullptr) write<PerRow>(node, room, true);
      return room;
    } else {
      return stream_of<PerRow>(child(node), identity);
    }
  }
};

template <int S, class T, int R, class Source>
WEFT_INLINE void write_row_block(const Memory<T, R>& out, const Source& source,
                                 const RowShape<S>& shape, Index first, Index count,
                                 Scratch& scratch) {
  constexpr bool per_row = !GivesRows<Source>;
  Frame::Value values[needs_as_input<Source>.values];
  Frame frame(values, &scratch);
  RowBlock<S> block{{copy_of(shape.whole)}, first, count, frame};
  const Stream to = block.template stream_of<per_row>(out);
  if constexpr (MapTerm<Source>) {
    block.template write<per_row>(source, to, false);
  } else {
    copy_line<T>(to.data, sizeof(T), block.template stream_of<true>(source).data, count);
  }
}

/// The bytes of a row in a block, were it padded to whole cache lines.
template <class T>
WEFT_INLINE Index padded_row_bytes(Index columns) {
  return (columns * Index{largest(sizeof(T), 4)} + cache_line - 1) & -cache_line;
}

template <int S, class T, int R, class Source>
[[gnu::noinline]] void write_row_blocks(const Memory<T, R>& out, const Source& source,
                                        RowShape<S> shape, int cost) {
  const auto write = [&](Index first, Index count, Scratch & own)
      __attribute__((noinline, flatten)) {
    write_row_block(out, source, shape, first, count, own);
  };
  const Index rows = shape.rows(), row_bytes = padded_row_bytes<T>(shape.columns());
  Scratch scratch;
  if (rows * row_bytes <= tuning::row_block_bytes) return write(0, rows, scratch);
  const Index in_block = round_up(ceil_div(tuning::row_block_bytes, row_bytes), row_lanes);
  parallel_for(ceil_div(rows, in_block), static_cast<double>(product(shape.whole)) * cost, scratch,
               [&](Index block, Scratch& own) {
                 write(block * in_block, lesser(in_block, rows - block * in_block), own);
               });
}

/// Runs a row formula of the destination's rank; false, with nothing done, if it does not suit.
/// With `InLine`, a single block is compiled into the statement, whose nodes stay in registers.
template <bool InLine, class T, int R, RowFormula Source>
WEFT_INLINE bool assign_by_rows(const Memory<T, R>& out, const Source& source) {
  constexpr int rank = GivesRows<Source> ? R : row_folds<Source, 0>().rank;
  const RowCheck<rank, Memory<T, R>, !GivesRows<Source>> check(out, source);
  const Index rows = check.rows(), columns = check.columns();
  // Plans share longer rows among threads, and let larger results bypass the cache.
  if (!check.fits || columns > tuning::longest_block_row || is_streamed(rows * columns, erased<T>))
    return false;
  const RowShape<rank> shape{copy_of(check.whole)};
  if constexpr (!InLine) {
    write_row_blocks(out, source, shape, check.cost);
  } else if (usually(rows * padded_row_bytes<T>(columns) <= tuning::row_block_bytes)) {
    ThreadRoom<Scratch> scratch;
    scratch.take();
    write_row_block(out, source, shape, 0, rows, *scratch.held);
  } else {
    write_row_blocks(for_call(out), Source(source), shape, check.cost);
  }
  return true;
}

}  // namespace weft::inline WEFT_TARGET::detail
