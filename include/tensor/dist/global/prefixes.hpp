#pragma once

#include <expr/kernels/cursor.hpp>
#include <expr/plans/scan.hpp>
#include <tensor/algorithm/rounding.hpp>

#include <cmath>

namespace weft::inline WEFT_TARGET::detail::global {

/// The arithmetic that joins running sums of blocks. A prefix is the sum of the earlier blocks for
/// each of `lines`, and then for each what that has rounded away.
///
/// A prefix grows by the very additions that give a block's last result, as a `ScanCarry` does. So
/// a sum never falls at a seam, and its error does not grow with the number of blocks.
struct Prefixes {
  /// Makes the `next` prefix from a block's, which is null for the first, and its `totals`; false
  /// if it is not finite.
  bool (*advance)(std::byte* next, const std::byte* prefix, const std::byte* totals, Index lines);
  /// Adds a prefix to `rows` rows, whose `width` columns are its lines from `first` on.
  void (*add)(std::byte* values, Index rows, Index width, const std::byte* prefix, Index first,
              Index lines);

  /// Null unless `plan` is a sum of a type that has them.
  static const Prefixes* of(const ScanPlan& plan) {
    const bool is_wide = plan.element().size == 8;
    if (plan.sums() == ScanSums::reals) return is_wide ? typed<double>() : typed<float>();
    return plan.sums() == ScanSums::integers && is_wide ? typed<std::uint64_t>() : nullptr;
  }

 private:
  template <class T>
  static bool advance_as(std::byte* next, const std::byte* prefix, const std::byte* totals,
                         Index lines) {
    const T* const old = reinterpret_cast<const T*>(prefix);
    T* const grown = reinterpret_cast<T*>(next);
    bool finite = true;
    for (Index i = 0; i < lines; ++i) {
      const T total = old != nullptr ? old[i] : -T{},
              error = old != nullptr ? old[lines + i] : -T{};
      const T more = error + load_element<T>(totals + i * sizeof(T));
      grown[i] = total + more;
      // The two negations turn an error of +0 into -0, the only zero whose addition changes no sum.
      grown[lines + i] = -(T{} - rounded_away(total, more, grown[i]));
      finite = finite && std::isfinite(grown[lines + i]);
    }
    return finite;
  }

  template <class T>
  static void add_as(std::byte* values, Index rows, Index width, const std::byte* prefix,
                     Index first, Index lines) {
    T* __restrict at = reinterpret_cast<T*>(values);
    const T *total = reinterpret_cast<const T*>(prefix) + first, *error = total + lines;
    if (width == 1) {
      for (Index i = 0; i < rows; ++i) at[i] = *total + (*error + at[i]);
      return;
    }
    for (Index row = 0; row < rows; ++row, at += width) {
      for (Index i = 0; i < width; ++i) at[i] = total[i] + (error[i] + at[i]);
    }
  }

  template <class T>
  static const Prefixes* typed() {
    static constexpr Prefixes functions{advance_as<T>, add_as<T>};
    return &functions;
  }
};

}  // namespace weft::inline WEFT_TARGET::detail::global
