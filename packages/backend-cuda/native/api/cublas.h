// cuBLAS 12 and 13.

#pragma once

#include <cstddef>

#include "api/driver.h"
#include "api/library.h"

namespace haft::cuda {

using BlasHandle = struct BlasObject*;

#define HAFT_CUBLAS_CONSTANTS(X)                        \
  X(kBlasAllocFailed, CUBLAS_STATUS_ALLOC_FAILED, 3)    \
  X(kBlasAsIs, CUBLAS_OP_N, 0)                          \
  X(kBlasTransposed, CUBLAS_OP_T, 1)                    \
  X(kBlasFloat32, CUDA_R_32F, 0)                        \
  X(kBlasFloat64, CUDA_R_64F, 1)                        \
  X(kBlasFloat16, CUDA_R_16F, 2)                        \
  X(kBlasBfloat16, CUDA_R_16BF, 14)                     \
  X(kBlasCompute32, CUBLAS_COMPUTE_32F, 68)             \
  X(kBlasCompute64, CUBLAS_COMPUTE_64F, 70)             \
  X(kBlasComputeTf32, CUBLAS_COMPUTE_32F_FAST_TF32, 77) \
  X(kBlasDefaultAlgorithm, CUBLAS_GEMM_DEFAULT, -1)     \
  X(kBlasFullPrecisionSums, CUBLAS_MATH_DISALLOW_REDUCED_PRECISION_REDUCTION, 16)

#define HAFT_CUBLAS_FUNCTIONS(X)                                                                                      \
  X(cublasCreate, cublasCreate_v2, BlasHandle*)                                                                       \
  X(cublasDestroy, cublasDestroy_v2, BlasHandle)                                                                      \
  X(cublasSetStream, cublasSetStream_v2, BlasHandle, StreamHandle)                                                    \
  X(cublasSetWorkspace, cublasSetWorkspace_v2, BlasHandle, void*, size_t)                                             \
  X(cublasSetMathMode, cublasSetMathMode, BlasHandle, int)                                                            \
  X(cublasGemmEx, cublasGemmEx, BlasHandle, int, int, int, int, int, const void*, const void*, int, int, const void*, \
    int, int, const void*, void*, int, int, int, int)                                                                 \
  X(cublasGemmStridedBatchedEx, cublasGemmStridedBatchedEx, BlasHandle, int, int, int, int, int, const void*,         \
    const void*, int, int, long long, const void*, int, int, long long, const void*, void*, int, int, long long, int, \
    int, int)

HAFT_CUBLAS_CONSTANTS(HAFT_DECLARE_CONSTANT)

class Cublas : public Bound<Cublas> {
 public:
  using Bound::Bound;

  static bool IsOutOfMemory(int status) { return status == kBlasAllocFailed; }

  const char* (*const Describe)(int) = Find<const char*(int)>("cublasGetStatusName");

  HAFT_CUBLAS_FUNCTIONS(HAFT_DECLARE_FUNCTION)
};

}  // namespace haft::cuda
