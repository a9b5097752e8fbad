#pragma once

// Stands in for cuBLAS: the one product that Weft calls, as its manual defines it.

#include <cuda_runtime.h>

#include <algorithm>
#include <complex>

// NOLINTBEGIN: these are cuBLAS's names

enum cublasStatus_t { CUBLAS_STATUS_SUCCESS, CUBLAS_STATUS_INVALID_VALUE };
enum cublasOperation_t { CUBLAS_OP_N, CUBLAS_OP_T };
enum cudaDataType { CUDA_R_32F, CUDA_R_64F, CUDA_C_32F, CUDA_C_64F };
enum { CUBLAS_COMPUTE_32F, CUBLAS_COMPUTE_64F, CUBLAS_GEMM_DEFAULT };

struct cublasContext {};
using cublasHandle_t = cublasContext*;

inline const char* cublasGetStatusString(cublasStatus_t) { return "an invalid value"; }
inline cublasStatus_t cublasCreate(cublasHandle_t* made) {
  return *made = new cublasContext, CUBLAS_STATUS_SUCCESS;
}
inline cublasStatus_t cublasDestroy(cublasHandle_t handle) {
  return delete handle, CUBLAS_STATUS_SUCCESS;
}
inline cublasStatus_t cublasSetStream(cublasHandle_t, cudaStream_t) {
  return CUBLAS_STATUS_SUCCESS;
}

inline cublasStatus_t cublasGemmStridedBatchedEx_64(
    cublasHandle_t, cublasOperation_t op_a, cublasOperation_t op_b, std::int64_t m, std::int64_t n,
    std::int64_t k, const void* alpha, const void* a, cudaDataType type, std::int64_t lda,
    std::int64_t stride_a, const void* b, cudaDataType, std::int64_t ldb, std::int64_t stride_b,
    const void* beta, void* c, cudaDataType, std::int64_t ldc, std::int64_t stride_c,
    std::int64_t batches, int, int) {
  const bool plain_a = op_a == CUBLAS_OP_N, plain_b = op_b == CUBLAS_OP_N;
  if (lda < (plain_a ? m : k) || ldb < (plain_b ? k : n) || ldc < m)
    return CUBLAS_STATUS_INVALID_VALUE;
  const auto multiply = [&]<class T>(T zero) {
    const auto at = [](const void* data, std::int64_t i) { return static_cast<const T*>(data)[i]; };
    for (std::int64_t e = 0; e < batches * m * n; ++e) {
      const std::int64_t batch = e / (m * n), i = e % m, j = e / m % n;
      T sum = zero;
      for (std::int64_t p = 0; p < k; ++p) {
        sum += at(a, batch * stride_a + (plain_a ? i + p * lda : p + i * lda)) *
               at(b, batch * stride_b + (plain_b ? p + j * ldb : j + p * ldb));
      }
      T& out = static_cast<T*>(c)[batch * stride_c + i + j * ldc];
      out = at(alpha, 0) * sum + (at(beta, 0) == zero ? zero : at(beta, 0) * out);
    }
  };
  if (type == CUDA_R_32F) multiply(0.0F);
  if (type == CUDA_R_64F) multiply(0.0);
  if (type == CUDA_C_32F) multiply(std::complex<float>());
  if (type == CUDA_C_64F) multiply(std::complex<double>());
  return CUBLAS_STATUS_SUCCESS;
}

// NOLINTEND
