#pragma once

#include <expr/direct/run_line.hpp>

// The loops of a row formula. Unlike a kernel, they know from the formula's type which operands
// have one value for each row, and keep that in a register. The first stream is the output.

namespace weft::inline WEFT_TARGET::detail {

/// The values of this many rows are computed at once. No fold gives fewer at a time, so a load of
/// them never has to wait for two stores.
inline constexpr int row_lanes = simd::register_bytes / 8;

/// An operand that has been read for the whole of a row.
template <class T>
struct RowConstant : Constant<T> {
  static constexpr int inputs = 1;
};

/// Where some contiguous rows have got to.
template <int Count>
struct RowCursor {
  InlineArray<std::byte*, Count> at;
  InlineArray<Index, Count> column, down;

  WEFT_INLINE explicit RowCursor(const Stream* streams) {
    for_each_axis<Count>([&](int i) WEFT_INLINE_LAMBDA {
      at[i] = streams[i].data, column[i] = streams[i].column, down[i] = streams[i].row;
    });
  }

  WEFT_INLINE static bool repeats(int /*input*/) { return false; }

  WEFT_INLINE void advance(Index rows) {
    for_each_axis<Count>([&](int i) WEFT_INLINE_LAMBDA { at[i] += rows * down[i]; });
  }

  /// A copy that is some rows further on. It is made number by number, and so stays in registers.
  WEFT_INLINE RowCursor below(Index rows) const {
    Stream streams[Count + 1];
    for_each_axis<Count>([&](int i) WEFT_INLINE_LAMBDA {
      streams[i] = {at[i] + rows * down[i], 0, down[i], column[i]};
    });
    return RowCursor(streams);
  }

  /// A formula whose operands start at number `First`, for this row alone.
  template <int First, class Formula>
  WEFT_INLINE Formula bound(const Formula& formula) const {
    return formula;
  }
  template <int First, class T>
  WEFT_INLINE RowConstant<T> bound(const Load<T, true>& /*formula*/) const {
    return {{load_element<T>(at[First])}};
  }
  template <int First, class... Formulas>
  WEFT_INLINE auto bound(const Arguments<Formulas...>& all) const {
    return bound<First>(all, IntsBelow<sizeof...(Formulas)>());
  }
  template <int First, class T, class F, class... Formulas>
  WEFT_INLINE auto bound(const Apply<T, F, Formulas...>& formula) const {
    return [&]<class... Bound>(const Arguments<Bound...>& arguments) WEFT_INLINE_LAMBDA {
      return Apply<T, F, Bound...>{formula.f, arguments};
    }(bound<First>(formula.arguments));
  }

 private:
  template <int First, class... Formulas, int... I>
  WEFT_INLINE auto bound(const Arguments<Formulas...>& all, Ints<I...> /*each*/) const {
    return Arguments<decltype(bound<0>(member<I>(all.formulas)))...>{
        {{bound<First + sum_of_first(I, Formulas::inputs...)>(member<I>(all.formulas))}...}};
  }
};

/// Writes some rows of a formula. If the output `is_padded`, each row ends with a whole batch,
/// which a later load need not wait for.
template <class T, class Formula>
[[gnu::noinline, gnu::flatten]] void map_each_row(Formula formula, const Stream* streams,
                                                  Index rows, Index columns, bool is_padded) {
  constexpr Index lanes = simd::register_bytes / Formula::width;
  const Index whole = columns & -lanes, down = streams[0].row;
  const Part tail{whole, {columns - whole}};
  const simd::Partial stored{is_padded ? lanes : columns - whole};
  RowCursor<Formula::inputs> in(streams + 1);
  std::byte* out = streams[0].data;
  do {
    const auto own = in.template bound<0>(formula);
    write_batches<T>(own, in, out, whole);
    if (whole < columns)
      simd::store(out + whole * sizeof(T), values_of<lanes>(own, in, tail).items[0], stored);
    in.advance(1);
    out += down;
    opaque_add(rows, -1);
  } while (rows > 0);
}

/// Writes a formula of `count` values of rows. Inputs that `ArePadded` are read in whole batches.
template <class T, bool ArePadded, class Formula>
[[gnu::noinline, gnu::flatten]] void map_row_values(Formula formula, const Stream* streams,
                                                    Index count) {
  const RowCursor<Formula::inputs> in(streams + 1);
  for (Index first = 0; first < count; opaque_add(first, row_lanes)) {
    const simd::Partial some{lesser(row_lanes, count - first)};
    std::conditional_t<ArePadded, Along<1>, Part> reach{first};
    if constexpr (!ArePadded) reach.lanes = some;
    simd::store(streams[0].data + first * sizeof(T),
                values_of<row_lanes>(formula, in, reach).items[0], some);
  }
}

}  // namespace weft::inline WEFT_TARGET::detail
