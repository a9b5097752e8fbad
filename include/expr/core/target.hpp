#pragma once

// The linker keeps one copy of each inline function, so a file built for any processor could end up
// calling a copy that was built for AVX-512. To prevent that, all of Weft's code lives in the
// inline namespace WEFT_TARGET, whose name tells the flags apart: `sse2_00000000`,
// `avx2_FE000000_omp`.

// nvcc would remark on the pragmas and attributes that it only hands on to the host's compiler.
#ifdef __CUDACC__
#pragma nv_diag_suppress 1675, 2189, 2648
#endif

// 1 if the macro is defined as 1, else 0.
#define WEFT_BIT(macro) WEFT_BIT_OF(macro)
#define WEFT_BIT_OF(value) WEFT_SECOND(WEFT_COMMA_IF_##value 1, 0, ~)
#define WEFT_COMMA_IF_1 ~,
#define WEFT_SECOND(...) WEFT_SECOND_OF(__VA_ARGS__)
#define WEFT_SECOND_OF(first, second, ...) second

#define WEFT_JOIN(...) WEFT_JOINED(__VA_ARGS__)
#define WEFT_JOINED(a, b, c, d, e) a##b##c##d##e
#define WEFT_QUOTE(name) WEFT_QUOTED(name)
#define WEFT_QUOTED(name) #name

// Four macros as one hexadecimal digit, which keeps the name short in error messages.
#define WEFT_DIGIT(a, b, c, d) \
  WEFT_JOIN(WEFT_HEX_, WEFT_BIT(a), WEFT_BIT(b), WEFT_BIT(c), WEFT_BIT(d))
#define WEFT_HEX_0000 0
#define WEFT_HEX_0001 1
#define WEFT_HEX_0010 2
#define WEFT_HEX_0011 3
#define WEFT_HEX_0100 4
#define WEFT_HEX_0101 5
#define WEFT_HEX_0110 6
#define WEFT_HEX_0111 7
#define WEFT_HEX_1000 8
#define WEFT_HEX_1001 9
#define WEFT_HEX_1010 A
#define WEFT_HEX_1011 B
#define WEFT_HEX_1100 C
#define WEFT_HEX_1101 D
#define WEFT_HEX_1110 E
#define WEFT_HEX_1111 F

// On x86 each of these includes the ones below it.
#if defined(__AVX512F__)
#define WEFT_VECTORS avx512_
#elif defined(__AVX2__)
#define WEFT_VECTORS avx2_
#elif defined(__AVX__)
#define WEFT_VECTORS avx_
#elif defined(__SSE4_2__)
#define WEFT_VECTORS sse42_
#elif defined(__SSE4_1__)
#define WEFT_VECTORS sse41_
#elif defined(__SSSE3__)
#define WEFT_VECTORS ssse3_
#elif defined(__SSE3__)
#define WEFT_VECTORS sse3_
#elif defined(__SSE2__)
#define WEFT_VECTORS sse2_
#else
#define WEFT_VECTORS cpu_
#endif

// The other instructions that a compiler uses unasked.
#ifdef __aarch64__
#define WEFT_EXTENSIONS                                                                         \
  WEFT_JOIN(WEFT_DIGIT(__ARM_FEATURE_SVE, __ARM_FEATURE_SVE2, __ARM_FEATURE_ATOMICS,            \
                       __ARM_FEATURE_RCPC),                                                     \
            WEFT_DIGIT(__ARM_FEATURE_DOTPROD, __ARM_FEATURE_MATMUL_INT8, __ARM_FEATURE_COMPLEX, \
                       __ARM_FEATURE_SHA3),                                                     \
            WEFT_DIGIT(__ARM_FEATURE_FP16_VECTOR_ARITHMETIC, __ARM_FEATURE_BF16,                \
                       __ARM_FEATURE_MOPS, __ARM_FEATURE_CSSC),                                 \
            , )
#else
#define WEFT_EXTENSIONS                                                                    \
  WEFT_JOIN(WEFT_DIGIT(__POPCNT__, __LZCNT__, __BMI__, __BMI2__),                          \
            WEFT_DIGIT(__FMA__, __F16C__, __MOVBE__, __GFNI__),                            \
            WEFT_DIGIT(__AVX512VL__, __AVX512BW__, __AVX512DQ__, __AVX512CD__),            \
            WEFT_DIGIT(__AVX512VBMI__, __AVX512VBMI2__, __AVX512VNNI__, __AVX512BITALG__), \
            WEFT_RARER_EXTENSIONS)
#define WEFT_RARER_EXTENSIONS                                                                \
  WEFT_JOIN(WEFT_DIGIT(__AVX512VPOPCNTDQ__, __AVX512IFMA__, __AVX512BF16__, __AVX512FP16__), \
            WEFT_DIGIT(__AVXVNNI__, __AVXVNNIINT8__, __AVX10_2__, __APX_F__),                \
            WEFT_DIGIT(__SSE4A__, __FMA4__, __XOP__, __TBM__), , )
#endif

#define WEFT_ARITHMETIC \
  WEFT_DIGIT(__FAST_MATH__, __ASSOCIATIVE_MATH__, __RECIPROCAL_MATH__, __FINITE_MATH_ONLY__)

#ifdef _OPENMP
#define WEFT_THREADS _omp
#else
#define WEFT_THREADS
#endif

#define WEFT_TARGET WEFT_JOIN(WEFT_VECTORS, WEFT_EXTENSIONS, WEFT_ARITHMETIC, WEFT_THREADS, )

/// The few types that pass between such files (`Tensor`, views, `Shape`, `half`, the errors) stand
/// outside that namespace. Each of their functions is either `WEFT_INLINE` or marked with this,
/// which puts the target into its own name.
#define WEFT_PER_TARGET __attribute__((abi_tag(WEFT_QUOTE(WEFT_TARGET))))

/// The internals of those types, and state that a process must have once.
namespace weft::any_target {}

namespace weft::inline WEFT_TARGET::detail {
using namespace any_target;
}

namespace weft::any_target {
using namespace detail;
}
