#pragma once

#include <expr/functions/elementwise/comparison.hpp>
#include <expr/functions/elementwise/parts.hpp>

#include <bit>
#include <vector>

namespace weft::inline WEFT_TARGET::detail {

/// So many additions in a row to one `T` stay within the accuracy that sums promise. It is a
/// power of two.
template <class T>
inline constexpr int safe_additions = sizeof(RealOf<T>) == 8   ? 64
                                      : sizeof(RealOf<T>) == 4 ? 16
                                                               : 1;

/// What rounding took from `sum`, which is `a + b`: Knuth's two-sum. NaN if `sum` is not finite.
auto rounded_away(auto a, auto b, auto sum) {
  const auto b_part = sum - a;
  return (a - (sum - b_part)) + (b - b_part);
}

/// A sum with the total of its rounding errors put back.
struct Corrected {
  auto operator()(auto sum, auto errors) const { return where(isfinite(sum), sum + errors, sum); }
};

/// Tells whether some place is named too often. Its size follows the number of updates, so places
/// may share a counter, and it then errs towards yes.
class Crowding {
 public:
  Crowding(Index places, Index updates, int most)
      : bits_(std::bit_width(static_cast<std::uint64_t>(std::min(places, 4 * updates)))),
        counts_(std::size_t{1} << bits_),
        shares_(places > std::ssize(counts_)),
        most_(most) {}

  /// Counts the place `given(i)` for each `i` below `count`.
  [[gnu::noinline]] void count(Index count, const auto& given) {
    std::uint8_t* const counts = counts_.data();
    const Index bits = bits_, mask = std::ssize(counts_) - 1;
    // A copy that the stores of bytes cannot alias.
    const auto place = given;
    // The bits of every count that a place had before an update. `most_` is a power of two, so they
    // reach it only if one of the counts did.
    int bits_seen = 0;
    const auto count_at = [&](auto counter) {
#pragma GCC unroll 4
      for (Index i = 0; i < count; ++i) bits_seen |= counts[counter(place(i))]++;
    };
    if (shares_) {
      count_at([=](Index at) { return (at + (at >> bits)) & mask; });
    } else {
      count_at([](Index at) { return at; });
    }
    found_ |= bits_seen >= most_;
  }

  bool found() const { return found_; }

 private:
  Index bits_;
  std::vector<std::uint8_t> counts_;
  bool shares_;
  int most_;
  bool found_ = false;
};

}  // namespace weft::inline WEFT_TARGET::detail
