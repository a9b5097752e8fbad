#pragma once

#include <expr/kernels/fold_along.hpp>
#include <expr/kernels/folding.hpp>

namespace weft::inline WEFT_TARGET::detail {

// A joint loop computes several formulas in one pass over a contiguous line. It gives
//   longest                 the most elements in a line;
//   run(streams, count)     what it has to say about a line, which may be nothing;
//   merge(a, b)             the same for two lines.

/// Gives the values of `Own`, and stores those of `Others` to its last operands. It computes all
/// before it stores any, so a result may replace an operand of another.
template <class Own, class... Others>
struct Storing {
  using All = Arguments<Own, Others...>;
  static constexpr int inputs = All::inputs + sizeof...(Others);
  static constexpr int width = All::width;
  /// With this many streams, one batch a turn is faster from memory than four, and no slower in
  /// cache. So it counts as a long formula.
  static constexpr int cost = All::cost + tuning::unrolled_cost;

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

/// The loop of a `Storing` formula whose own values are not wanted.
template <class Formula>
struct JointMap {
  static constexpr int operands = Formula::inputs;
  static constexpr Index longest = tuning::task_box;

  Formula formula;

  [[gnu::noinline, gnu::flatten]] bool run(const Stream* streams, Index count) const {
    constexpr int lanes = simd::register_bytes / Formula::width;
    const Formula own = formula;
    Cursor<operands> in(streams, 0, 0);
    Index column = 0;
    for (; column <= count - lanes; column += lanes) values_of<lanes>(own, in, Along<1>{column});
    if (count - column >= tuning::one_lane_tail) {
      values_of<lanes>(own, in, Part{column, {count - column}});
    } else {
      for (in.advance(column); column < count; opaque_add(column, 1), in.advance(1)) {
        values_of<lanes>(own, in, OneElement());
      }
    }
    return true;
  }

  static bool merge(bool /*a*/, bool /*b*/) { return true; }
};

/// The loop of a folding over a `Storing` formula. A line's state is in the first lane.
template <class Folding>
struct JointFold {
  static constexpr int operands = Folding::inputs;
  static constexpr Index longest = merged_runs<Folding> * Folding::run * Folding::lanes;

  Folding folding;

  [[gnu::noinline, gnu::flatten]] auto run(const Stream* streams, Index count) const {
    const Folding own = folding;
    Cursor<operands> in(streams, 0, 0);
    if (count >= Folding::lanes) return merged_lanes(own, fold_row(own, in, count, false));
    StateOf<Folding> state{};
    for (Index i = 0; i < count; opaque_add(i, 1), in.advance(1)) {
      const auto element = own.read(in, OneElement());
      state = i == 0 ? own.start(element, 0, nullptr) : own.step(state, element, 0, nullptr);
    }
    return own.template widened<0>(state);
  }

  auto merge(const auto& a, const auto& b) const { return folding.merge(a, b); }
};

}  // namespace weft::inline WEFT_TARGET::detail
