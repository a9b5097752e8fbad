#pragma once

#include <expr/simd/memory.hpp>

namespace weft::inline WEFT_TARGET::simd {

#if defined(__AVX512VBMI__)
/// The bytes in the smallest unit that a `Permutation` moves, or 0 if the processor has none.
inline constexpr int permuted_bytes = 1;
#elif defined(__AVX2__)
inline constexpr int permuted_bytes = 4;
#else
inline constexpr int permuted_bytes = 0;
#endif

/// Collects words from some places in a few registers' worth of memory into one register, and
/// stores that. It does so for many groups of rows, and touches no byte outside them.
template <int Bytes>
class Permutation;

#ifdef __AVX2__
template <int Bytes>
class Permutation {
 public:
  static constexpr int most_loads = 16;
  /// The groups that are done at once; there must be at least so many.
  static constexpr int batch = 8;

  /// One load and one shuffle. Bit `i` of a mask stands for word `i`.
  struct Load {
    const std::byte* from;
    Index row_bytes;
    std::uint64_t read, written;
  };

  /// Word `to` of the store is word `from` of the load that supplies it.
  void route(Index to, Index from) { sources_[to] = static_cast<Word>(from); }

  void add(const Load& load) {
    loads_[count_++] = load;
    written_ |= load.written;
  }

  /// Moves `rows` rows, `group` at a time, reading `shift` bytes on from where the loads point.
  /// Without `masks_stores`, the rows that are written must have no gaps.
  void apply(std::byte* to, Index row_bytes, Index rows, Index group, Index shift) const {
    const Register sources = load_vector<Register>(sources_, Whole{});
    const Lanes written = lanes(written_);
    const Index last = rows - batch * group;
    const Index to_step = group * row_bytes;
    for (Index first = 0;; first = std::min(first + batch * group, last)) {
      Register words[batch]{};
      for (int i = 0; i < count_; ++i) {
        const Load& load = loads_[i];
        const Lanes read = lanes(load.read), supplied = lanes(load.written);
        const std::byte* from = load.from + shift + first * load.row_bytes;
        const Index step = group * load.row_bytes;
#pragma GCC unroll 8
        for (int k = 0; k < batch; ++k, from += step) {
          __builtin_prefetch(from + 4096);
          words[k] = merged(words[k], supplied, sources, read, from);
          // Without this, GCC holds each of `words` in two registers.
          words[k] = opaque(words[k]);
        }
      }
      std::byte* at = to + first * row_bytes;
      const bool overwritten = (last - first) * row_bytes >= register_bytes;
#pragma GCC unroll 8
      for (int k = 0; k < batch; ++k, at += to_step) store(at, written, words[k], overwritten);
      if (first == last) return;
    }
  }

 private:
  using Word = detail::SignedOfSize<Bytes>;
  using Register = Vector<std::conditional_t<Bytes == 4, int, char>, register_bytes / Bytes>;

#if defined(__AVX512F__)
  using Lanes = std::conditional_t<Bytes == 4, __mmask16, std::uint64_t>;

  static Lanes lanes(std::uint64_t bits) { return static_cast<Lanes>(bits); }

  static Register merged(Register into, Lanes supplied, Register sources, Lanes read,
                         const void* from) {
    if constexpr (Bytes == 4) {
      return Register(_mm512_mask_permutexvar_epi32(__m512i(into), supplied, __m512i(sources),
                                                    _mm512_maskz_loadu_epi32(read, from)));
    } else {
      return Register(_mm512_mask_permutexvar_epi8(__m512i(into), supplied, __m512i(sources),
                                                   _mm512_maskz_loadu_epi8(read, from)));
    }
  }

  static void store(void* to, Lanes written, Register words, bool /*overwritten*/) {
    if constexpr (Bytes == 4) {
      _mm512_mask_storeu_epi32(to, written, __m512i(words));
    } else {
      _mm512_mask_storeu_epi8(to, written, __m512i(words));
    }
  }
#else
  using Lanes = __m256i;

  /// Only the top bit of each word counts.
  static Lanes lanes(std::uint64_t bits) {
    return _mm256_sllv_epi32(_mm256_set1_epi32(static_cast<int>(bits)),
                             _mm256_setr_epi32(31, 30, 29, 28, 27, 26, 25, 24));
  }

  static Register merged(Register into, Lanes supplied, Register sources, Lanes read,
                         const void* from) {
    const __m256 words = _mm256_maskload_ps(static_cast<const float*>(from), read);
    return Register(_mm256_blendv_ps(
        __m256(into), _mm256_permutevar8x32_ps(words, __m256i(sources)), __m256(supplied)));
  }

  /// A masked store is slow on some processors. A plain one writes too much, which does no harm if
  /// later rows will have `overwritten` the excess.
  static void store(void* to, Lanes written, Register words, bool overwritten) {
    if (overwritten) return store_vector(to, words, Whole{});
    _mm256_maskstore_epi32(static_cast<int*>(to), written, __m256i(words));
  }
#endif

  Word sources_[register_bytes / Bytes]{};
  Load loads_[most_loads];
  int count_ = 0;
  std::uint64_t written_ = 0;
};
#endif

}  // namespace weft::inline WEFT_TARGET::simd
