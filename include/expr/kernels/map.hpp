#pragma once

#include <expr/core/allocation.hpp>
#include <expr/kernels/formula.hpp>

namespace weft::inline WEFT_TARGET::detail {

/// A short formula takes two batches a turn, or it would spend as long on its loop as on its work.
template <class Formula>
inline constexpr int batches_per_turn = Formula::cost <= tuning::paired_cost ? 2 : 1;

/// Short rows are done a column of batches at a time, which works out each mask once for many rows.
template <class T, class Formula>
[[gnu::always_inline]] inline void map_short_rows(const Formula& formula, const Stream* operands,
                                                  Index rows, Index columns) {
  constexpr int lanes = simd::register_bytes / Formula::width;
  constexpr Index together = tuning::rows_per_mask;
  const auto down = row_strides<Formula::inputs>(operands + 1);
  const Index out_down = operands[0].row;
  for (Index row = 0; row < rows; row += together) {
    for (Index column = 0; column < columns; column += lanes) {
      const Part part{column, {std::min<Index>(lanes, columns - column)}};
      Cursor<Formula::inputs> in(operands + 1, 0, row);
      std::byte* out = operands[0].data + row * out_down + column * Index{sizeof(T)};
      for ([[maybe_unused]] const int i : Below(std::min(together, rows - row))) {
        simd::store(out, values_of<lanes>(formula, in, part).items[0], part.lanes);
        in.advance(down);
        out += out_down;
      }
    }
  }
}

/// The fused loop of a formula. The ends of a row run the same vector code on part of a batch.
template <class T, class Formula, int Batches = batches_per_turn<Formula>>
[[gnu::flatten]] void map_rows(const void* context, const Stream* operands, const Loops& loops) {
  constexpr int lanes = simd::register_bytes / Formula::width;
  constexpr Index size = sizeof(T);
  const Formula formula = *static_cast<const Formula*>(context);
  const Index rows = loops.rows, columns = loops.columns;
  const bool streamed = loops.streamed;
  if constexpr (Batches > 1) {
    if (columns < tuning::least_row_batches * lanes && rows > 1)
      return map_short_rows<T>(formula, operands, rows, columns);
  }
  // A batch that straddles two cache lines takes two accesses, so a long row starts with a short
  // batch. Operands tend to lie like the first input, but streamed stores have no choice.
  const bool aligns = streamed || (Batches > 1 && simd::register_bytes > 16 &&
                                   columns * size >= tuning::long_row_bytes);
  const bool follows_input = Formula::inputs > 0 && !streamed && operands[1].column == size;
  const bool uncached = streamed || loops.prefetched != nullptr;
  Stream far = loops.prefetched != nullptr ? *loops.prefetched : Stream{bytes_at(context), 0, 0, 0};
  far.data += loops.ahead;
  const auto down = row_strides<Formula::inputs>(operands + 1);
  const Index out_down = operands[0].row;
  Cursor<Formula::inputs> in(operands + 1, 0, 0);
  std::byte* out = operands[0].data;
  const auto store = [&](Index column, const auto& values, auto how) {
    simd::store(out + column * size, values.items[0], how);
    if constexpr (sizeof values > sizeof values.items[0]) {
      simd::store(out + (column + lanes) * size, values.items[1], how);
    }
  };
  for (Index row = 0; row < rows; ++row, in.advance(down), out += out_down, far.data += far.row) {
    // The end of a row is not streamed, and waiting for its lines would hold up later stores.
    for (int line = 0; streamed && line < Batches; ++line) {
      __builtin_prefetch(out + columns * size - 1 - line * simd::register_bytes, 1);
    }
    std::byte* const guide = follows_input ? in.at.data()[0] : out;
    Index column = 0;
    for (Index stop = aligns ? (align_up(guide, cache_line) - guide) / size : 0;; stop = columns) {
      while (column < stop) {
        const Part part{column, {std::min<Index>(lanes, stop - column)}};
        store(column, values_of<lanes>(formula, in, part), part.lanes);
        column += part.lanes.count;
      }
      if (stop == columns) break;
      for (; column <= columns - Batches * lanes; column += Batches * lanes) {
        const auto values = values_of<lanes>(formula, in, Along<Batches>{column});
        if (uncached) [[unlikely]] {
          for (int i = 0; i < Batches; ++i) {
            __builtin_prefetch(far.data + column * far.column + i * simd::register_bytes, 0, 2);
          }
          if constexpr (Batches == 1) {
            // At even odds, this loop would take registers from the operands' pointers.
            const bool opens_line = (column & (cache_line / Formula::width - 1)) < lanes;
            const bool prefetches = __builtin_expect_with_probability(
                opens_line && loops.prefetched != nullptr, true, 0.05);
            for (int i = 1; prefetches && i < tuning::most_prefetched; opaque_add(i, 1)) {
              const Stream& other = loops.prefetched[i];
              if (other.column == 0) break;
              __builtin_prefetch(other.data + row * other.row + column * other.column +
                                 loops.ahead);
            }
          }
          if (streamed) [[likely]] {
            store(column, values, simd::Streamed{});
            continue;
          }
        }
        store(column, values, simd::Whole{});
      }
    }
  }
}

template <class T, class Formula>
WEFT_INLINE Kernel map_kernel(const Formula& formula) {
  return {map_rows<T, Formula>,
          &formula,
          Kernel::elementwise,
          simd::register_bytes / Formula::width,
          1,
          batches_per_turn<Formula> > 1};
}

/// The loop of a callable that takes one element at a time. It sees real elements only.
template <class T, class F, class... Ts>
void map_elements(const void* context, const Stream* operands, const Loops& loops) {
  const F& f = *static_cast<const F*>(context);
  [&]<int... I>(std::integer_sequence<int, I...>) {
    for (Index row = 0; row < loops.rows; ++row) {
      Cursor<1 + sizeof...(Ts)> cursor(operands, 0, row);
      for (Index left = loops.columns; left > 0; --left, cursor.advance(1)) {
        store_element(cursor.at[0], static_cast<T>(f(load_element<Ts>(cursor.at[1 + I])...)));
      }
    }
  }
  (std::make_integer_sequence<int, sizeof...(Ts)>());
}

template <class T, class... Ts, class F>
Kernel element_kernel(const F& f) {
  return {map_elements<T, F, Ts...>, &f, Kernel::elementwise, 1};
}

}  // namespace weft::inline WEFT_TARGET::detail
