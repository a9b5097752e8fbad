#pragma once

#include <expr/kernels/stepper.hpp>
#include <expr/ops/reducers.hpp>
#include <expr/plans/scanner.hpp>
#include <expr/simd/floating.hpp>

namespace weft::inline WEFT_TARGET::detail {

/// What a scan remembers of one line, or of one in each lane. `Steps` has states of `Scalars`.
///
/// So that rounding errors do not pile up, a line is cut into runs, each scanned from its own
/// start. The carry holds the earlier runs, and is merged in front of each result. It grows only by
/// the very merges that gave a run's last result, so a sum never falls and stands still at a zero.
template <class Steps, class Scalars, class Op>
class ScanCarry {
  using State = typename Steps::State;
  using Result = typename Steps::Result;
  static constexpr bool sums = std::derived_from<Op, op::Sum> && Element<Scalars>;
  static constexpr bool multiplies = std::derived_from<Op, op::PlainProd> && Element<Scalars>;

 public:
  /// A sum with no digits to spare carries its total and what that rounded away, after Kahan.
  static constexpr bool compensated =
      sums && std::floating_point<RealOf<Scalars>> && std::same_as<Scalars, Result>;
  /// Runs gain nothing if merges are exact or have digits to spare, nor in a product, which is
  /// rounded once for each factor in any order.
  static constexpr bool has_runs = compensated || !(sums || multiplies || std::integral<Scalars> ||
                                                    std::derived_from<Op, op::Selecting>);
  /// Whether a few elements can leave the range of `Scalars`. Eight floats cannot leave a double's.
  static constexpr bool has_extremes =
      compensated || (multiplies && !std::integral<Scalars> && sizeof(Result) >= sizeof(double));

  /// Any other reducer counts its runs in base 32, and keeps one state for each digit.
  static constexpr Index base = 32;

  static Index bytes(Index length) {
    Index states = compensated ? 3 : 1;
    for (; has_runs && !compensated && length > 0; length /= base) ++states;
    return states * Index{sizeof(State)};
  }

  ScanCarry(const ScanTile& tile, Index number)
      : states_(reinterpret_cast<State*>(tile.carry) + number), stride_(tile.carries) {}

  /// Prepares for the first position of a line.
  void clear() const {
    if constexpr (compensated) error() = total() = -State{};
  }

  /// The state of the run that is under way.
  State& open_run() const { return slot(0); }

  /// The state of the first `runs` runs, which are all that were added, followed by `state`.
  State before(const Steps& steps, [[maybe_unused]] Index runs, State state) const {
    if constexpr (compensated) {
      return total() + (error() + state);
    } else {
      for (int digit = 1; runs > 0; runs /= base, ++digit) {
        if (runs % base != 0) state = steps.merge(slot(digit), state);
      }
      return state;
    }
  }

  /// Adds a finished run, which follows `runs` others.
  void add(const Steps& steps, [[maybe_unused]] Index runs, State run) const {
    if constexpr (compensated) {
      // Knuth's two-sum. An error that is 0 or NaN is kept as -0, which changes no other number.
      const State old = total(), more = error() + run, sum = old + more, taken = sum - old;
      const State excess = ((sum - taken) - old) + (taken - more);
      error() = -simd::select(excess == excess, excess, State{});  // NOLINT: false for NaN
      total() = sum;
    } else {
      for (int digit = 1;; runs /= base, ++digit) {
        run = slot(digit) = runs % base != 0 ? steps.merge(slot(digit), run) : run;
        if (runs % base != base - 1) return;
      }
    }
  }

  /// Looks for elements that must be taken in index order. Any other term is too small to push
  /// even the largest number out of range, and any 8 other factors stay in range.
  class Extremes {
   public:
    const State& note(const State& elements) {
      if constexpr (has_extremes) {
        Size size = op::largest_part(elements);
        if (multiplies)
          size = simd::select((size < Size(1 / limit)) & (size > Size{}), Size(2 * limit), size);
        largest_ = simd::at_least(largest_, size);
      }
      return elements;
    }
    bool found() const { return has_extremes && simd::any_lane(largest_ > Size(limit)); }

   private:
    using Real = std::conditional_t<has_extremes, RealOf<Scalars>, float>;
    using Size = simd::Batch<Real, has_extremes ? Steps::lanes : 4>;
    static constexpr Real limit =
        sums ? std::numeric_limits<Real>::max() * std::numeric_limits<Real>::epsilon() / 8
             : 0x1p120F;

    Size largest_{};
  };

 private:
  State& slot(int i) const { return states_[i * stride_]; }
  State& error() const { return slot(1); }
  State& total() const { return slot(2); }

  State* states_;
  Index stride_;
};

}  // namespace weft::inline WEFT_TARGET::detail
