#pragma once

#include <expr/core/tuning.hpp>
#include <expr/kernels/formula.hpp>
#include <expr/kernels/states.hpp>

namespace weft::inline WEFT_TARGET::detail {

/// Gives the values of `Own`, and stores those of `Others` to its last operands. It computes all
/// before it stores any, so a result may replace an operand of another.
template <bool Folded, class Own, class... Others>
struct Storing {
  using All = Arguments<Own, Others...>;
  static constexpr int inputs = All::inputs + sizeof...(Others);
  static constexpr int width = All::width;
  /// With this many streams, one batch a turn is faster from memory than four, and no slower in
  /// cache. So a fold takes it for a long formula.
  static constexpr int cost = All::cost + (Folded ? tuning::unrolled_cost : 0);

  All all;
  /// Whether the operands are too large for the cache, and are prefetched.
  bool is_far;

  template <int N, int First>
  WEFT_INLINE auto at(const auto& cursor, const auto& reach, Ints<0> batch) const {
    if (std::same_as<decltype(reach), const Along<1>&> && is_far) [[unlikely]] {
      // Hidden from GCC, which would keep each product in a register, also while this is skipped.
      Index column = reach.column;
      asm volatile("" : "+r"(column));
      unrolled<All::inputs>([&]<class I>(I /*input*/) WEFT_INLINE_LAMBDA {
        constexpr int operand = First + I::value;
        __builtin_prefetch(cursor.at[operand] + column * cursor.column[operand] +
                           tuning::self_prefetched_bytes);
      });
    }
    const auto store = [&]<class B>(std::byte* line, const B& values) WEFT_INLINE_LAMBDA {
      if constexpr (std::same_as<decltype(reach), const OneElement&>) {
        store_element<ElementOf<B>>(line, values[0]);
      } else {
        simd::store(line + reach.column * Index{sizeof(ElementOf<B>)}, values, reach.lanes);
      }
    };
    const auto store_others = [&](const auto& own, const auto&... others) WEFT_INLINE_LAMBDA {
      int operand = First + All::inputs;
      (store(cursor.at[operand++], others.items[0]), ...);
      return own;
    };
    return all.template pass<N, First>(store_others, cursor, reach, batch);
  }
};

}  // namespace weft::inline WEFT_TARGET::detail
