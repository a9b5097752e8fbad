#pragma once

#include <expr/simd/permute.hpp>

#include <array>

namespace weft::inline WEFT_TARGET::simd {

/// Whether `store_partitioned` exists for these unsigned keys.
template <class Key>
inline constexpr bool partitions = permuted_bytes > 0 && sizeof(Key) >= 4;

/// For each mask of eight lanes, a byte for each lane's number: first those in the mask, then the
/// others.
inline constexpr auto chosen_first = [] {
  std::array<std::uint64_t, 256> table{};
  for (unsigned mask = 0; mask < table.size(); ++mask) {
    int chosen = 0, others = std::popcount(mask);
    for (std::uint64_t lane = 0; lane < 8; ++lane)
      table[mask] |= lane << 8 * ((mask >> lane & 1) != 0 ? chosen++ : others++);
  }
  return table;
}();

/// Writes the keys below `pivot` from `left` on, and the others so that they end at `right`, and
/// counts the first. It may overwrite a batch's room on each side. The two rooms must be the same
/// or not overlap.
template <class Key, int N>
Index store_partitioned(Key* left, Key* right, Batch<Key, N> keys, Batch<Key, N> pivot);

#ifdef __AVX2__
template <class Key, int N>
[[gnu::always_inline]] inline Index store_partitioned(Key* left, Key* right, Batch<Key, N> keys,
                                                      Batch<Key, N> pivot) {
  unsigned below = 0;
#if defined(__AVX512F__)
  const auto v = __m512i(keys.lanes);
  if constexpr (N == 16) {
    const __mmask16 mask = _mm512_cmplt_epu32_mask(v, __m512i(pivot.lanes));
    below = mask;
    // Compressing straight to memory is very slow on some processors.
    const int others = N - std::popcount(below);
    _mm512_storeu_si512(left, _mm512_mask_compress_epi32(v, mask, v));
    _mm512_mask_storeu_epi32(right - others, static_cast<__mmask16>((1U << others) - 1),
                             _mm512_mask_compress_epi32(v, _mm512_knot(mask), v));
  } else {
    below = _mm512_cmplt_epu64_mask(v, __m512i(pivot.lanes));
    const auto order = _mm_cvtsi64_si128(static_cast<long long>(chosen_first[below]));
    const auto both =
        _mm512_maskz_permutexvar_epi64(0xff, _mm512_maskz_cvtepu8_epi64(0xff, order), v);
    _mm512_storeu_si512(left, both);
    _mm512_storeu_si512(right - N, both);
  }
  return std::popcount(below);
#else
  // A key of 64 bits is two neighbouring lanes of 32.
  below = _mm256_movemask_ps(__m256((keys < pivot).lanes));
  const auto order = _mm_cvtsi64_si128(static_cast<long long>(chosen_first[below]));
  const auto both = _mm256_permutevar8x32_epi32(__m256i(keys.lanes), _mm256_cvtepu8_epi32(order));
  store_vector(left, both, Whole{});
  store_vector(right - N, both, Whole{});
  return std::popcount(below) / (8 / N);
#endif
}
#endif

}  // namespace weft::inline WEFT_TARGET::simd
