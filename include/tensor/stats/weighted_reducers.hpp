#pragma once

#include <expr/simd/floating.hpp>
#include <tensor/algorithm/elements.hpp>

namespace weft::inline WEFT_TARGET::op {

/// What the reducers of (value, other, weight) records share. A state starts with the total weight
/// and the least weight, which `finish` checks. A record of weight 0 is absent, even if it is NaN.
struct Weighing {
  static constexpr bool commutative = true;
  static constexpr double empty = std::numeric_limits<double>::quiet_NaN();

  template <class T>
  using Wide = double;

  /// The batch in which a run of such inputs is folded.
  template <class X, class... Rest>
  using RunBatch =
      simd::Batch<detail::Computed<detail::Quotient<
                      detail::Promote<typename X::value_type, typename Rest::value_type...>>>,
                  X::size>;

  /// A GPU's kernel cannot throw, so it looks at this before `finish`, and the host calls `refuse`.
  WEFT_DEVICE static auto least_weight(const auto& state) {
    return simd::smaller(std::get<1>(state), std::get<0>(state));
  }
  static constexpr auto refuse = detail::fail_weight;

 protected:
  /// `x` as a `B`, or `absent` where its weight is not positive.
  template <class B>
  WEFT_DEVICE static B present(auto x, B weight, B absent = B{}) {
    static_assert(!Complex<typename B::value_type>, "weft: weighted statistics take real numbers");
    // `opaque` keeps the compiler from merging the load and the choice into a masked load, which
    // some processors do not prefetch for.
    const B value(simd::opaque(simd::convert_to<B>(x).lanes));
    return simd::select(weight > B{}, value, absent);
  }

  template <class B, class... Rest>
  WEFT_DEVICE static B checked_weight([[maybe_unused]] const char* name,
                                      const std::tuple<B, Rest...>& state) {
#ifndef __CUDA_ARCH__
    const B least = least_weight(state);
    if (!simd::all_lanes(least >= B{})) {
      for (int lane = 0; lane < B::size; ++lane) {
        if (!(least[lane] >= 0)) refuse(name, least[lane]);
      }
    }
#endif
    return std::get<0>(state);
  }

  template <class B>
  WEFT_DEVICE static B less_ddof(B weight, double ddof) {
    return simd::larger(weight - B(static_cast<typename B::value_type>(ddof)), B{});
  }

  /// 0, or NaN if `x` is not finite: an infinite value leaves no deviation defined.
  template <class B>
  WEFT_DEVICE static B nan_unless_finite(B x) {
    return x - x;  // NOLINT(misc-redundant-expression)
  }

  /// Quicker than `simd::smaller`. It may drop a NaN, which the total weight keeps.
  template <class B>
  WEFT_DEVICE static B lesser(B a, B b) {
    return simd::select(a < b, a, b);
  }

  /// How the means of two sets of records move when the sets are joined.
  template <class B>
  struct Joining {
    typename B::Mask b_is_heavier;
    /// `between` is `a * b / (a + b)`. If the means differ by `gap`, joining the sets adds
    /// `between * gap * gap` to the sum of squared deviations.
    B weight, lighter_share, between;

    WEFT_DEVICE Joining(B a, B b) : b_is_heavier(a < b), weight(a + b) {
      lighter_share = lesser(a, b) / simd::select(weight > B{}, weight, B(1));
      between = simd::select(b_is_heavier, b, a) * lighter_share;
    }

    /// The shares of the first set and of the second.
    WEFT_DEVICE B share_a() const {
      return simd::select(b_is_heavier, lighter_share, B(1) - lighter_share);
    }
    WEFT_DEVICE B share_b() const {
      return simd::select(b_is_heavier, B(1) - lighter_share, lighter_share);
    }

    struct Mean {
      B centre, offset, gap;
    };

    /// A mean is a centre plus an offset. The centre is a value of the heavier set, so no digits
    /// are lost to a large mean, or to a light outlier. Gives the new two, and the old means' gap.
    WEFT_DEVICE Mean mean(B centre_a, B offset_a, B centre_b, B offset_b) const {
      const B gap = (centre_b - centre_a) - (offset_a - offset_b);
      const B step = lighter_share * gap;
      return {simd::select(b_is_heavier, centre_b, centre_a),
              simd::select(b_is_heavier, offset_b - step, offset_a + step), gap};
    }
  };
};

/// The sum of value times weight.
struct WeightedSum : Weighing {
  static constexpr const char* name = "sum";
  static constexpr double empty = 0;

  template <class X, class W, class B = RunBatch<X, W>>
  WEFT_DEVICE auto start(X x, auto /*other*/, W w) const {
    const B weight = simd::convert_to<B>(w);
    return std::tuple{weight, weight, weight * present(x, weight)};
  }
  WEFT_DEVICE auto merge(const auto& a, const auto& b) const {
    return std::tuple{std::get<0>(a) + std::get<0>(b), lesser(std::get<1>(a), std::get<1>(b)),
                      std::get<2>(a) + std::get<2>(b)};
  }
  WEFT_DEVICE auto finish(auto state) const {
    checked_weight(name, state);
    return std::get<2>(state);
  }
};

struct TotalWeight : WeightedSum {
  static constexpr const char* name = "total_weight";

  WEFT_DEVICE auto finish(auto state) const { return checked_weight(name, state); }
};

struct WeightedMean : WeightedSum {
  static constexpr const char* name = "mean";
  static constexpr double empty = Weighing::empty;

  WEFT_DEVICE auto finish(auto state) const {
    return std::get<2>(state) / checked_weight(name, state);
  }
};

/// The extreme value among the records that have weight, or NaN if none has.
template <bool Largest>
struct WeightedExtreme : Weighing {
  static constexpr const char* name = Largest ? "max" : "min";

  template <class X, class W, class B = RunBatch<X, W>>
  WEFT_DEVICE auto start(X x, auto /*other*/, W w) const {
    const B weight = simd::convert_to<B>(w);
    return std::tuple{weight, weight, present(x, weight, B(Largest ? -INFINITY : INFINITY))};
  }
  WEFT_DEVICE auto merge(const auto& a, const auto& b) const {
    const auto x = std::get<2>(a), y = std::get<2>(b);
    return std::tuple{std::get<0>(a) + std::get<0>(b), lesser(std::get<1>(a), std::get<1>(b)),
                      Largest ? simd::larger(x, y) : simd::smaller(x, y)};
  }
  template <class B>
  WEFT_DEVICE B finish(std::tuple<B, B, B> state) const {
    return present(std::get<2>(state), checked_weight(name, state), B(NAN));
  }
};

/// A central moment of at most `Most`, in one pass, by the updates of Pébay (2008). After the two
/// weights come the mean's centre and offset, and then plane `2 + p` sums the deviations' `p`th
/// powers.
template <int Most>
struct WeightedMoment : Weighing {
  static constexpr const char* name = "moment";
  static constexpr int cost = 3 * Most;
  static constexpr int run = 128;

  int order = Most;

  template <class X, class W, class B = RunBatch<X, W>>
  WEFT_DEVICE auto start(X x, auto /*other*/, W w) const {
    const B weight = simd::convert_to<B>(w), value = present(x, weight);
    return [&]<int... Power>(std::integer_sequence<int, Power...>) {
      return std::tuple{weight, weight, value, B{}, (void(Power), nan_unless_finite(value))...};
    }
    (std::make_integer_sequence<int, Most - 1>());
  }
  template <class X>
  WEFT_DEVICE auto start(X x) const {
    return start(x, x, RunBatch<X>(1));
  }

  template <class State>
  WEFT_DEVICE State step(const State& state, auto... inputs) const {
    return joined<true>(state, detail::state_as<State>(start(inputs...)));
  }
  template <class State>
  WEFT_DEVICE State merge(const State& a, const State& b) const {
    return joined<false>(a, b);
  }

  template <class B, class... Rest>
  WEFT_DEVICE B finish(std::tuple<B, Rest...> state) const {
    const B weight = checked_weight(name, state);
    B total = order == 0 ? weight : nan_unless_finite(std::get<2>(state));
    detail::unrolled<Most - 1>([&]<class I>(I /*plane*/) {
      if (order == I::value + 2) total = std::get<I::value + 4>(state);
    });
    return (total + nan_unless_finite(std::get<3>(state))) / weight;
  }

 private:
  static constexpr int choose(int n, int k) { return k == 0 ? 1 : choose(n - 1, k - 1) * n / k; }

  /// The sum of `P`th powers about a mean that lies `shift` below the state's own.
  template <int P, bool IsOneRecord, class B>
  WEFT_DEVICE static B shifted(const auto& state, B shift) {
    B total = std::get<0>(state) * shift;
    detail::unrolled<P - 1>([&]<class I>(I /*power*/) {
      constexpr int power = I::value + 2;
      if constexpr (IsOneRecord) {
        total = total * shift;
      } else {
        constexpr typename B::value_type ways = choose(P, power);
        const B own = std::get<2 + power>(state);
        total = simd::mul_add(total, shift, power == P ? own : B(ways) * own);
      }
    });
    return total;
  }

  template <bool IsOneRecord, class State>
  WEFT_DEVICE static State joined(const State& a, const State& b) {
    const Joining join(std::get<0>(a), std::get<0>(b));
    const auto joint_mean =
        join.mean(std::get<2>(a), std::get<3>(a), std::get<2>(b), std::get<3>(b));
    using B = detail::PlaneOf<0, State>;
    const B gap = joint_mean.gap;
    return detail::each_plane<State>([&]<class I>(I /*plane*/) {
      if constexpr (I::value == 0) {
        return join.weight;
      } else if constexpr (I::value == 1) {
        return lesser(std::get<1>(a), std::get<1>(b));
      } else if constexpr (I::value < 4) {
        return I::value == 2 ? joint_mean.centre : joint_mean.offset;
      } else if constexpr (I::value == 4) {
        const B squares = IsOneRecord ? std::get<4>(a) : std::get<4>(a) + std::get<4>(b);
        return simd::mul_add(join.between * gap, gap, squares);
      } else {
        return shifted<I::value - 2, false>(a, -(join.share_b() * gap)) +
               shifted<I::value - 2, IsOneRecord>(b, join.share_a() * gap);
      }
    });
  }
};

struct WeightedVar : WeightedMoment<2> {
  static constexpr const char* name = "var";

  /// The divisor is the total weight less this.
  double ddof = 0;

  WEFT_DEVICE auto finish(auto state) const {
    return (std::get<4>(state) + nan_unless_finite(std::get<3>(state))) /
           less_ddof(checked_weight(name, state), ddof);
  }
};

struct WeightedStddev : WeightedVar {
  static constexpr const char* name = "stddev";

  WEFT_DEVICE auto finish(auto state) const {
    return simd::square_root(WeightedVar::finish(state));
  }
};

/// After the two weights come the two means, and the sum of the products of the deviations.
struct WeightedCov : Weighing {
  static constexpr const char* name = "cov";
  static constexpr int cost = 8;
  static constexpr int run = 128;

  double ddof = 1;

  template <class X, class Y, class W, class B = RunBatch<X, Y, W>>
  WEFT_DEVICE auto start(X value, Y other, W w) const {
    const B weight = simd::convert_to<B>(w);
    const B x = present(value, weight), y = present(other, weight);
    const B none = nan_unless_finite(x) + nan_unless_finite(y);
    return std::tuple{weight, weight, x, B{}, y, B{}, none};
  }

  template <class State>
  WEFT_DEVICE State step(const State& state, auto... inputs) const {
    return joined(state, detail::state_as<State>(start(inputs...)), std::get<6>(state));
  }
  WEFT_DEVICE auto merge(const auto& a, const auto& b) const {
    return joined(a, b, std::get<6>(a) + std::get<6>(b));
  }

  WEFT_DEVICE auto finish(auto state) const {
    const auto none = nan_unless_finite(std::get<3>(state) + std::get<5>(state));
    return (std::get<6>(state) + none) / less_ddof(checked_weight(name, state), ddof);
  }

 private:
  template <class State, class B>
  WEFT_DEVICE static State joined(const State& a, const State& b, B products) {
    using std::get;
    const Joining join(get<0>(a), get<0>(b));
    const auto x = join.mean(get<2>(a), get<3>(a), get<2>(b), get<3>(b));
    const auto y = join.mean(get<4>(a), get<5>(a), get<4>(b), get<5>(b));
    return {join.weight,
            lesser(get<1>(a), get<1>(b)),
            x.centre,
            x.offset,
            y.centre,
            y.offset,
            simd::mul_add(join.between * x.gap, y.gap, products)};
  }
};

}  // namespace weft::inline WEFT_TARGET::op
