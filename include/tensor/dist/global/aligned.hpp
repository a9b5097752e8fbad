#pragma once

#include <expr/nodes/map.hpp>
#include <tensor/dist/global/statement.hpp>
#include <tensor/dist/transfer/workspace.hpp>

// A formula of whole arrays that lie together reads nothing from another peer, and each element in
// step. So it needs no plans: a slab of each array is one line of its loop.

namespace weft::inline WEFT_TARGET::detail::global {

template <class T, int R, int A>
struct ArrayView;

/// A view that may be a whole array of rank `R`, or a map of such views and scalars.
template <class N, int R>
inline constexpr bool is_array_formula = false;
template <class T, int R>
inline constexpr bool is_array_formula<ArrayView<T, R, R>, R> = R > 0;
template <class T, int R, class F, class... Args>
inline constexpr bool is_array_formula<Map<T, R, F, Args...>, R> =
    !(... && is_scalar<Args>)&&(... && (is_scalar<Args> || is_array_formula<Args, R>));

/// Lists the array of each view that it is given, or null for a view of a part.
struct ArrayLister {
  const Array** next;

  WEFT_INLINE void operator()(const auto& view) {
    *next++ = view.is_whole() ? &view.held() : nullptr;
  }
};

/// The arrays that a loop reads, and then the `outputs` that it writes, the first result last.
struct LoopArrays {
  std::span<const Array* const> all;
  std::size_t outputs;

  bool is_output(std::size_t i) const { return i + outputs >= all.size(); }

  /// Whether all are whole arrays of one shape that are cut on the same axes, and none is written
  /// twice. That does not depend on the peers.
  bool suit_one_loop() const {
    for (std::size_t i = 0; i < all.size(); ++i) {
      if (all[i] == nullptr || all[i]->cal != all[0]->cal || all[i]->cut != all[0]->cut ||
          !dist::same_extents(all[i]->whole.shape(), all[0]->whole.shape()))
        return false;
      for (std::size_t earlier = all.size() - outputs; earlier < i; ++earlier) {
        if (all[earlier] == all[i]) return false;
      }
    }
    return all[0]->cut != 0 && all[0]->whole.size() > 0;
  }

  bool lie_together() const {
    return std::ranges::all_of(all.subspan(1), [&](const Array* array) {
      return array == all[0] || array->is_cut_like(*all[0]);
    });
  }

  /// The whole of a statement that only writes arrays which lie together. `loop(slab, count)` runs
  /// on the `count` elements of the slabs with that number.
  void write(Statement& statement, FunctionRef<void(int, Index)> loop) const {
    if (statement.cal.size() > 1) {
      for (const Array* array : all) statement.agree_on(array->address);
      statement.round();
    }
    statement.finish(true, [&] {
      for (const int slab : Below(all[0]->slabs.size())) loop(slab, all[0]->slabs[slab].box.size());
    });
  }
};

/// Writes the last of `Count` arrays from the others through a kernel.
template <int Count>
[[gnu::noinline]] bool map_aligned(Statement& statement, const Array* const* all,
                                   const Kernel& kernel, int cost) {
  const LoopArrays arrays{{all, Count}, 1};
  if (!arrays.suit_one_loop() || !arrays.lie_together()) return false;
  arrays.write(statement, [&](int slab, Index count) {
    LoopOperand<1> lines[Count];
    for (const int i : Below(Count)) {
      const ErasedElement& element = *all[i]->element;
      lines[(i + 1) % Count].set_line(all[i]->slabs[slab].memory.data, element, count, element.size,
                                      false);
    }
    map_operands<1, Count>(&kernel, cost, lines);
  });
  return true;
}

}  // namespace weft::inline WEFT_TARGET::detail::global
