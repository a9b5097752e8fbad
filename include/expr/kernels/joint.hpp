#pragma once

#include <expr/core/allocation.hpp>
#include <expr/kernels/formula.hpp>
#include <expr/kernels/states.hpp>

namespace weft::inline WEFT_TARGET::detail {

/// Gives the values of `Own`, and stores those of `Others` to its last operands. It computes all
/// before it stores any, so a result may replace an operand of another.
template <bool IsLongFold, class Own, class... Others>
struct Storing {
  using All = Arguments<Own, Others...>;
  static constexpr int inputs = All::inputs + sizeof...(Others);
  static constexpr int width = All::width;
  /// With this many streams, one batch a turn is faster from memory than four. So a long fold
  /// takes it for a costly formula.
  static constexpr int cost = All::cost + (IsLongFold ? tuning::unrolled_cost : 0);

  All all;
  /// Whether the operands are too large for the cache, and are prefetched.
  bool is_far;

  template <int N, int First, int... B>
  WEFT_INLINE auto at(const auto& cursor, const auto& reach, Ints<B...> batches) const {
    if (std::same_as<decltype(reach), const Along<1>&> && is_far &&
        (reach.column & (cache_line / width - 1)) < N) [[unlikely]] {
      // Hidden from GCC, which would keep each product in a register, also while this is skipped.
      Index column = reach.column;
      asm volatile("" : "+r"(column));
      unrolled<All::inputs>([&]<class I>(I /*input*/) WEFT_INLINE_LAMBDA {
        constexpr int operand = First + I::value;
        __builtin_prefetch(cursor.at[operand] + column * cursor.column[operand] +
                           tuning::self_prefetched_bytes);
      });
    }
    const auto store = [&](std::byte* line, const auto& values) WEFT_INLINE_LAMBDA {
      using T = ElementOf<std::remove_cvref_t<decltype(values.items[0])>>;
      if constexpr (std::same_as<decltype(reach), const OneElement&>) {
        store_element<T>(line, values.items[0][0]);
      } else {
        (simd::store(line + (reach.column + B * N) * Index{sizeof(T)}, values.items[B],
                     reach.lanes),
         ...);
      }
    };
    const auto store_others = [&](const auto& own, const auto&... others) WEFT_INLINE_LAMBDA {
      int operand = First + All::inputs;
      (store(cursor.at[operand++], others), ...);
      return own;
    };
    return all.template pass<N, First>(store_others, cursor, reach, batches);
  }
};

}  // namespace weft::inline WEFT_TARGET::detail
