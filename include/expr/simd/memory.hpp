#pragma once

#include <expr/simd/convert.hpp>

#include <cstring>

namespace weft::inline WEFT_TARGET::simd {

/// How many lanes a load or store covers: all of them, ...
struct Whole {};
/// ... all of them, bypassing the cache; the address must be a multiple of the batch's size, ...
struct Streamed {};
/// ... or the first `count`, touching no byte beyond; a load sets the others to zero.
struct Partial {
  Index count;
};

/// The same for a store that is soon read. It has no mask, for which a load would have to wait.
struct InPieces : Partial {};

/// Whether a store that skips some lanes has a mask and is about as quick as a plain one, as with
/// AVX-512. If not, a partial store goes in pieces.
inline constexpr bool masks_stores = register_bytes == 64;

#if defined(__AVX512BW__)
inline __mmask64 first_bytes(Index bytes) { return ~std::uint64_t{0} >> (64 - bytes); }
#elif defined(__AVX2__)
inline __m256i first_words(Index bytes) {
  return __m256i(Vector<int, 8>{0, 4, 8, 12, 16, 20, 24, 28} < static_cast<int>(bytes));
}
#endif

/// Copies 1 to `Most` bytes in two overlapping moves, which is much quicker than a call of
/// `memcpy`.
template <int Most>
void copy_few(void* to, const void* from, Index bytes) {
  constexpr int chunk = (Most + 1) / 2;
  // Saying so keeps GCC from warning of an overflow.
  if (bytes < 1 || bytes > Most) __builtin_unreachable();
  if (chunk == 1 || bytes >= chunk) {
    std::memcpy(to, from, chunk);
    std::memcpy(static_cast<char*>(to) + bytes - chunk,
                static_cast<const char*>(from) + bytes - chunk, chunk);
  } else if constexpr (chunk > 1) {
    copy_few<chunk>(to, from, bytes);
  }
}

template <class V>
V load_vector(const void* from, Whole /*lanes*/) {
  V v;
  std::memcpy(&v, from, sizeof v);
  return v;
}

template <class V>
V load_vector(const void* from, Partial lanes) {
  using T = LaneOf<V>;
  using Full [[maybe_unused]] = Vector<T, register_bytes / sizeof(T)>;
  const Index bytes = lanes.count * Index{sizeof(T)};
#if defined(__AVX512BW__)
  if constexpr (sizeof(V) <= register_bytes) {
    return extract<lanes_in<V>>(Full(_mm512_maskz_loadu_epi8(first_bytes(bytes), from)));
  }
#elif defined(__AVX2__)
  if constexpr (sizeof(T) >= 4 && sizeof(V) <= 32 && register_bytes == 32) {
    return extract<lanes_in<V>>(
        Full(_mm256_maskload_epi32(static_cast<const int*>(from), first_words(bytes))));
  }
#endif
  if (bytes == sizeof(V)) return load_vector<V>(from, Whole{});
  V v{};
  copy_few<sizeof v>(&v, from, bytes);
  return v;
}

template <class V>
void store_vector(void* to, V v, Whole /*lanes*/) {
  std::memcpy(to, &v, sizeof v);
}

template <class V>
void store_vector(void* to, V v, InPieces lanes) {
  constexpr int half = lanes_in<V> / 2;
  if (lanes.count == lanes_in<V>) return store_vector(to, v, Whole{});
  if constexpr (half == 1) {
    // nvcc cannot make a vector of one lane.
    const LaneOf<V> first = v[0];
    std::memcpy(to, &first, sizeof first);
  } else if constexpr (half > 1) {
    auto rest = extract<half>(v);
    if (lanes.count > half) {
      store_vector(to, rest, Whole{});
      rest = extract<half, half>(v), lanes.count -= half;
      to = static_cast<std::byte*>(to) + sizeof rest;
    }
    store_vector(to, rest, lanes);
  }
}

/// AVX2 has a masked store too, but it takes 20 cycles or more on many processors.
template <class V>
void store_vector(void* to, V v, Partial lanes) {
  const Index bytes = lanes.count * Index{sizeof(LaneOf<V>)};
#if defined(__AVX512BW__)
  if constexpr (sizeof(V) <= register_bytes) {
    const auto full = extract<register_bytes / sizeof(LaneOf<V>)>(v);
    _mm512_mask_storeu_epi8(to, first_bytes(bytes), __m512i(full));
    return;
  }
#endif
  if constexpr (sizeof(LaneOf<V>) >= 4) {
    store_vector(to, v, InPieces{lanes});
  } else if (bytes == sizeof v) {
    store_vector(to, v, Whole{});
  } else {
    copy_few<sizeof v>(to, &v, bytes);
  }
}

template <class V>
void store_vector(void* to, V v, Streamed /*lanes*/) {
#ifdef __SSE2__
  if constexpr (sizeof(V) == 16) {
    return _mm_stream_si128(static_cast<__m128i*>(to), __m128i(v));
  }
#endif
#ifdef __AVX__
  if constexpr (sizeof(V) == 32) {
    return _mm256_stream_si256(static_cast<__m256i*>(to), __m256i(v));
  }
#endif
#ifdef __AVX512F__
  if constexpr (sizeof(V) == 64) {
    return _mm512_stream_si512(static_cast<__m512i*>(to), __m512i(v));
  }
#endif
  store_vector(to, v, Whole{});
}

/// A load and a store that stay vectors of `T`. GCC makes a short `memcpy` into a move of integers,
/// and would take single lanes of that through its integer registers.
template <int N, class T>
WEFT_INLINE Vector<T, N> load_typed(const T* from) {
  // NOLINTNEXTLINE(modernize-use-using): GCC drops the attribute from a dependent alias
  typedef T Unaligned __attribute__((vector_size(sizeof(T) * N), aligned(alignof(T))));
  return *reinterpret_cast<const Unaligned*>(from);
}

template <class T, class V>
WEFT_INLINE void store_typed(T* to, V v) {
  // NOLINTNEXTLINE(modernize-use-using)
  typedef T Unaligned __attribute__((vector_size(sizeof(V)), aligned(alignof(T))));
  *reinterpret_cast<Unaligned*>(to) = v;
}

/// Orders streamed stores before whatever this thread does next.
inline void finish_streaming() {
#ifdef __SSE2__
  _mm_sfence();
#endif
}

/// How elements of type `T` move between memory and a batch. Element types with a batch of their
/// own specialise it.
template <class T>
struct LoadStore {
  template <int N>
  static Batch<T, N> load(const void* from, auto lanes) {
    return Batch<T, N>(load_vector<typename Batch<T, N>::Lanes>(from, lanes));
  }
  template <int N>
  static void store(void* to, Batch<T, N> x, auto lanes) {
    store_vector(to, x.lanes, lanes);
  }
};

template <>
struct LoadStore<bool> {
  template <int N>
  static Mask<1, N> load(const void* from, auto lanes) {
    return convert<bool>(LoadStore<std::int8_t>::load<N>(from, lanes));
  }
  template <int Bytes, int N>
  static void store(void* to, Mask<Bytes, N> x, auto lanes) {
    store_vector(to, -resize<1>(x).lanes, lanes);
  }
};

template <class T, int N, class Lanes = Whole>
BatchOf<T, N> load(const void* from, Lanes lanes = {}) {
  return LoadStore<T>::template load<N>(from, lanes);
}

template <AnyBatch B, class Lanes = Whole>
void store(void* to, B x, Lanes lanes = {}) {
  LoadStore<typename B::value_type>::store(to, x, lanes);
}

}  // namespace weft::inline WEFT_TARGET::simd
