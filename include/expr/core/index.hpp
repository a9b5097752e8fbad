#pragma once

#include <expr/core/target.hpp>

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <type_traits>
#include <utility>

/// For the functions that a small statement is built and run with. Only when all of them are
/// inlined do its nodes live in registers, and its checks meet the constants that make most of them
/// vanish. Without an optimiser that would only make huge functions.
#if defined(__OPTIMIZE__) || defined(__CUDACC__)
#define WEFT_INLINE [[gnu::always_inline]] inline
#else
#define WEFT_INLINE inline
#endif
/// The same in the types that all targets share, where no copy may be left for the linker to pick.
#define WEFT_SHARED_INLINE [[gnu::always_inline]] inline
#define WEFT_INLINE_LAMBDA __attribute__((always_inline))

/// For long functions. Left to itself, GCC would compile several copies, each for some constants.
#ifdef __clang__
#define WEFT_OUT_OF_LINE [[gnu::noinline]]
#else
#define WEFT_OUT_OF_LINE [[gnu::noinline, gnu::noclone]]
#endif

/// For the functions by which typed code enters untyped code. They are templates only so that
/// tensor/storage/engine.hpp can leave them for another file to compile.
#define WEFT_ENGINE       \
  template <class = void> \
  WEFT_OUT_OF_LINE

/// `WEFT_DEVICE` marks a function that GPU kernels may call, and `WEFT_DEVICE_TABLE` a constant
/// array that they may read. nvcc refuses vector types in a `__host__ __device__` function even if
/// only the CPU gives it any, but compiles a `constexpr` one for the GPU just where that calls it.
/// Whatever such a function calls must be marked too: nvcc does not check, so .ci/gpu.sh does.
/// It is therefore for Weft's own code alone; a user writes `__host__ __device__`.
#ifdef __CUDACC__
#define WEFT_DEVICE constexpr
#else
#define WEFT_DEVICE
#endif
#ifdef __CUDA_ARCH__
#define WEFT_DEVICE_TABLE __device__ constexpr
#else
#define WEFT_DEVICE_TABLE inline constexpr
#endif

namespace weft::inline WEFT_TARGET {

/// Extents, indices and strides: signed and 64 bits wide.
using Index = std::int64_t;

/// The most axes that an expression may have.
inline constexpr int max_rank = 12;

namespace detail {

/// The quotient rounded up, for `a >= 0` and `b > 0`.
constexpr Index ceil_div(Index a, Index b) { return a == 0 ? 0 : (a - 1) / b + 1; }

constexpr Index round_up(Index a, Index multiple) { return ceil_div(a, multiple) * multiple; }

/// Where part `i` starts if `length` indices are cut into `parts` runs, the longer ones first.
constexpr Index part_start(Index length, Index parts, Index i) {
  return i * (length / parts) + (i < length % parts ? i : length % parts);
}

/// `counter += step`, hidden from the compiler, which then neither unrolls nor vectorises the loop.
template <class I>
[[gnu::always_inline]] inline void opaque_add(I& counter, std::type_identity_t<I> step) {
  I next = counter + step;
  asm("" : "+r"(next));
  counter = next;
}

/// `x`, in a register of its own. GCC would load several numbers as one vector, which must wait
/// until the stores of all of them have reached the cache.
template <class X>
WEFT_INLINE X singly(X x) {
  asm("" : "+r"(x));
  return x;
}

/// A test that nearly always passes. GCC takes any other for a toss of a coin, so after ten of them
/// it compiles what follows as if that never ran.
WEFT_INLINE constexpr bool usually(bool passes) { return __builtin_expect(passes, true); }

/// Keeps the compiler from vectorising the loop that it stands in.
[[gnu::always_inline]] inline void keep_scalar() { asm volatile("" : :); }

/// The numbers from 0 up to a count that is nearly always small, such as a rank. They are hidden
/// from GCC, which would vectorise or unroll the loop for a dozen turns: slow to compile and to
/// start.
class Below {
 public:
  struct Iterator {
    int number;

    int operator*() const { return number; }
    bool operator!=(int end) const { return number < end; }
    void operator++() {
      ++number;
      asm("" : "+r"(number));
    }
  };

  explicit Below(std::integral auto count) : count_(static_cast<int>(count)) {}
  static Iterator begin() { return {0}; }
  int end() const { return count_; }

 private:
  int count_;
};

template <int... Axis>
WEFT_INLINE void visit_each([[maybe_unused]] const auto& visit,
                            std::integer_sequence<int, Axis...> /*axes*/) {
  (visit(Axis), ...);
}

/// Calls `visit(axis)` for each axis, without a loop.
template <int Rank>
WEFT_INLINE void for_each_axis(const auto& visit) {
  visit_each(visit, std::make_integer_sequence<int, Rank>());
}

/// The same, without a loop if inlining has made the rank a constant.
[[gnu::always_inline]] inline void for_each_axis(int rank, const auto& visit) {
  if (__builtin_constant_p(rank)) {
#pragma GCC unroll 16
    for (int axis = 0; axis < rank; ++axis) visit(axis);
  } else {
    for (const int axis : Below(rank)) visit(axis);
  }
}

/// Calls `step(i)` below `count`. At -O2, GCC vectorises only a loop that it knows to be of whole
/// vectors.
[[gnu::always_inline]] inline void vector_loop(Index count, auto step) {
  const Index whole = count & -64;
  for (Index i = 0; i < whole; ++i) step(i);
  for (Index i = whole; i < count; ++i) step(i);
}

WEFT_INLINE constexpr Index magnitude(Index a) { return a < 0 ? -a : a; }

// `std::min`, `std::max` and `std::array` for a small statement, where those would stay calls for
// too long.

WEFT_INLINE constexpr Index lesser(Index a, Index b) { return b < a ? b : a; }
WEFT_INLINE constexpr Index greater(Index a, Index b) { return a < b ? b : a; }

template <class T, int Count>
struct InlineArray {
  T items[Count > 0 ? Count : 1];

  WEFT_INLINE constexpr T& operator[](Index i) { return items[i]; }
  WEFT_INLINE constexpr const T& operator[](Index i) const { return items[i]; }
  WEFT_INLINE constexpr T* data() { return items; }
  WEFT_INLINE constexpr const T* data() const { return items; }
};

}  // namespace detail
}  // namespace weft::inline WEFT_TARGET
