#pragma once

#include <expr/core/error.hpp>

// The tests define WEFT_CUDA_STAND_IN, and bring a cuda_runtime.h that runs kernels on host
// threads.
#if !defined(__CUDACC_RELAXED_CONSTEXPR__) && !defined(WEFT_CUDA_STAND_IN)
#error "weft: <tensor/gpu.hpp> needs nvcc -std=c++20 --expt-relaxed-constexpr --extended-lambda"
#endif

// CUB and cuBLAS would bring a global `half`, which clashes with Weft's. It is still `__half`.
#ifndef CUDA_NO_HALF
#define CUDA_NO_HALF
// That hides this name too, which Eigen needs.
using half2 = struct __half2;
#endif

#include <cuda_runtime.h>

// For a call of a host function from a `__host__ __device__` one, nvcc only warns, and then
// compiles the kernel without the call.
#ifdef __CUDACC__
#pragma nv_diag_error 20011
#endif

/// For the code of kernels. Its groups and indices stay in registers only if all of it is inlined.
#define WEFT_KERNEL __device__ __forceinline__

#ifdef __CUDA_ARCH__
#define WEFT_UNROLL _Pragma("unroll")
#define WEFT_DO_NOT_UNROLL _Pragma("unroll 1")
#else
#define WEFT_UNROLL
#define WEFT_DO_NOT_UNROLL
#endif

namespace weft::inline WEFT_TARGET::detail::device {

/// Throws for anything but success. `doing` completes "gpu: cannot ...".
void check(cudaError_t status, const auto&... doing) {
  if (status == cudaSuccess) return;
  // CUDA would report the same failure again, to whoever asks next.
  (void)cudaGetLastError();
  const bool absent = status == cudaErrorNoDevice || status == cudaErrorInsufficientDriver;
  if (absent) fail<Error>("gpu: there is no usable GPU: ", cudaGetErrorString(status));
  fail<Error>("gpu: cannot ", message(doing...), ": ", cudaGetErrorString(status));
}

/// The host sees no signature in a lambda that is `__device__` alone, and would take it for another
/// function than the kernel does.
template <class F>
constexpr bool check_callable() {
#ifdef __CUDACC__
  static_assert(!__nv_is_extended_device_lambda_closure_type(F),
                "weft: mark a lambda __host__ __device__, and not only __device__");
#endif
  return true;
}

/// How work is cut up. Nothing here follows the model of GPU, so neither do the bits of a sum.
/// The tests shrink these, to reach every path with small tensors.
struct Limits {
  /// The threads in a block: a power of two, and at least a warp.
  int block = 256;
  /// What a block may use without asking for more.
  Index shared_bytes = 48 << 10;
  /// About as many threads as a large GPU runs at once.
  Index threads = 1 << 18;
  /// A state takes this many elements in a run, and then this many runs, before it is merged in a
  /// tree. That bounds the error of a sum.
  int chain = 16;
  /// Fewer rows than `few_rows` leave most of a GPU idle, which matters once they are `long_row`.
  Index few_rows = 128, long_row = 1 << 14;
};

inline Limits limits;

}  // namespace weft::inline WEFT_TARGET::detail::device
