#pragma once

#include <expr/simd/memory.hpp>

namespace weft::inline WEFT_TARGET::simd {

/// Copies the elements of `Size` bytes whose flag is set, and neither reads nor writes the others
/// of `to`. The steps are in bytes.
template <int Size>
void copy_flagged(std::byte* to, Index to_step, const std::byte* from, Index from_step,
                  const std::byte* flags, Index flag_step, Index count) {
  Index i = 0;
#if defined(__AVX512BW__)
  if (Size <= 8 && to_step == Size && flag_step == 1 && (from_step == 0 || from_step == Size)) {
    std::byte copies[64];
    for (int at = 0; at < 64; at += Size) std::memcpy(copies + at, from, Size);
    const std::byte* source = from_step == 0 ? copies : from;
    for (; i + 64 <= count; i += 64) {
      const __m512i some = _mm512_loadu_si512(flags + i);
      const std::uint64_t set = _mm512_test_epi8_mask(some, some);
      for (int lane = 0; set != 0 && lane < 64; lane += 64 / Size) {
        const __m512i x = _mm512_loadu_si512(source + (i + lane) * from_step);
        std::byte* const at = to + (i + lane) * Size;
        if constexpr (Size == 1) _mm512_mask_storeu_epi8(at, set, x);
        if constexpr (Size == 2) _mm512_mask_storeu_epi16(at, set >> lane, x);
        if constexpr (Size == 4) _mm512_mask_storeu_epi32(at, set >> lane, x);
        if constexpr (Size == 8) _mm512_mask_storeu_epi64(at, set >> lane, x);
      }
    }
  }
#endif
  // Elements without a flag are copied here, since a branch would often be mispredicted.
  std::byte unwanted[Size];
#pragma GCC unroll 4
  for (; i < count; ++i) {
    std::byte* const targets[] = {unwanted, to + i * to_step};
    std::memcpy(targets[flags[i * flag_step] != std::byte{0}], from + i * from_step, Size);
  }
}

}  // namespace weft::inline WEFT_TARGET::simd
