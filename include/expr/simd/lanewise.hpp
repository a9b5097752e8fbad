#pragma once

#include <expr/simd/complex.hpp>
#include <expr/simd/half.hpp>

namespace weft::inline WEFT_TARGET::simd {

/// The scalar function `f` of each lane: the slow path for rare arguments.
template <class F, class T, int N, class... Rest>
[[gnu::noinline]] Batch<T, N> each_lane(F f, Batch<T, N> x, Rest... rest) {
  T results[N];
  for (int lane = 0; lane < N; ++lane) results[lane] = static_cast<T>(f(x[lane], rest[lane]...));
  return load<T, N>(results);
}

template <class F, class T, class... Rest>
WEFT_DEVICE Batch<T, 1> each_lane(F f, Batch<T, 1> x, Rest... rest) {
  return Batch<T, 1>(static_cast<T>(f(x[0], rest[0]...)));
}

/// `usual`, but with the scalar function `f` of `xs` in the lanes that are `rare`. The other lanes
/// keep their bits, so that no result depends on its neighbours.
template <class M, class B, class F, class... Xs>
WEFT_DEVICE B except_where(M rare, B usual, F f, Xs... xs) {
  if (!any_lane(rare)) [[likely]]
    return usual;
  const auto mend = [f](auto kept, bool mended, auto... x) { return mended ? f(x...) : kept; };
  return each_lane(mend, usual, rare, xs...);
}

/// `f` of some batches, computed in the wider type `Wide`, a register at a time.
template <class Wide, class F, class T, int N, class... Rest>
WEFT_DEVICE Batch<T, N> widened(F f, Batch<T, N> x, Rest... rest) {
  if constexpr (N * sizeof(Wide) > register_bytes) {
    const auto low = widened<Wide>(f, part<N / 2, 0>(x), part<N / 2, 0>(rest)...);
    const auto high = widened<Wide>(f, part<N / 2, N / 2>(x), part<N / 2, N / 2>(rest)...);
    return Batch<T, N>(join(low.lanes, high.lanes));
  } else {
    return convert<T>(f(convert<Wide>(x), convert<Wide>(rest)...));
  }
}

}  // namespace weft::inline WEFT_TARGET::simd
