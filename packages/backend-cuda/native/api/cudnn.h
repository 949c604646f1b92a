// The convolutions of cuDNN 9.

#pragma once

#include <cstddef>

#include "api/driver.h"
#include "api/library.h"

namespace haft::cuda {

using DnnHandle = struct DnnObject*;
using TensorHandle = struct TensorObject*;
using FilterHandle = struct FilterObject*;
using ConvHandle = struct ConvObject*;

// The layout of all three of cuDNN's `AlgoPerf` structs.
struct AlgorithmRating {
  int algo;
  int status;
  float time;
  size_t memory;
  int determinism;
  int mathType;
  int reserved[3];
};

#define HAFT_CUDNN_CONSTANTS(X)                                                      \
  X(kDnnBadParam, CUDNN_STATUS_BAD_PARAM, 2000)                                      \
  X(kDnnNotSupported, CUDNN_STATUS_NOT_SUPPORTED, 3000)                              \
  X(kDnnInternalError, CUDNN_STATUS_INTERNAL_ERROR, 4000)                            \
  X(kDnnAllocFailed, CUDNN_STATUS_INTERNAL_ERROR_DEVICE_ALLOCATION_FAILED, 4004)     \
  X(kDnnFloat32, CUDNN_DATA_FLOAT, 0)                                                \
  X(kDnnFloat64, CUDNN_DATA_DOUBLE, 1)                                               \
  X(kDnnFloat16, CUDNN_DATA_HALF, 2)                                                 \
  X(kDnnBfloat16, CUDNN_DATA_BFLOAT16, 9)                                            \
  X(kDnnChannelsLast, CUDNN_TENSOR_NHWC, 1)                                          \
  X(kDnnCorrelation, CUDNN_CROSS_CORRELATION, 1)                                     \
  X(kDnnDefaultMath, CUDNN_DEFAULT_MATH, 0)                                          \
  X(kDnnTensorMath, CUDNN_TENSOR_OP_MATH, 1)                                         \
  X(kDnnFmaMath, CUDNN_FMA_MATH, 3)                                                  \
  X(kDnnForwardGemm, CUDNN_CONVOLUTION_FWD_ALGO_IMPLICIT_GEMM, 0)                    \
  X(kDnnForwardPrecomputedGemm, CUDNN_CONVOLUTION_FWD_ALGO_IMPLICIT_PRECOMP_GEMM, 1) \
  X(kDnnForwardCount, CUDNN_CONVOLUTION_FWD_ALGO_COUNT, 8)                           \
  X(kDnnData0, CUDNN_CONVOLUTION_BWD_DATA_ALGO_0, 0)                                 \
  X(kDnnData1, CUDNN_CONVOLUTION_BWD_DATA_ALGO_1, 1)                                 \
  X(kDnnDataCount, CUDNN_CONVOLUTION_BWD_DATA_ALGO_COUNT, 6)                         \
  X(kDnnFilter0, CUDNN_CONVOLUTION_BWD_FILTER_ALGO_0, 0)                             \
  X(kDnnFilter1, CUDNN_CONVOLUTION_BWD_FILTER_ALGO_1, 1)                             \
  X(kDnnFilter3, CUDNN_CONVOLUTION_BWD_FILTER_ALGO_3, 3)                             \
  X(kDnnFilterCount, CUDNN_CONVOLUTION_BWD_FILTER_ALGO_COUNT, 7)

#define HAFT_CUDNN_FUNCTIONS(X)                                                                                        \
  X(cudnnCreate, cudnnCreate, DnnHandle*)                                                                              \
  X(cudnnDestroy, cudnnDestroy, DnnHandle)                                                                             \
  X(cudnnSetStream, cudnnSetStream, DnnHandle, StreamHandle)                                                           \
  X(cudnnCreateTensorDescriptor, cudnnCreateTensorDescriptor, TensorHandle*)                                           \
  X(cudnnDestroyTensorDescriptor, cudnnDestroyTensorDescriptor, TensorHandle)                                          \
  X(cudnnSetTensorNdDescriptor, cudnnSetTensorNdDescriptor, TensorHandle, int, int, const int*, const int*)            \
  X(cudnnCreateFilterDescriptor, cudnnCreateFilterDescriptor, FilterHandle*)                                           \
  X(cudnnDestroyFilterDescriptor, cudnnDestroyFilterDescriptor, FilterHandle)                                          \
  X(cudnnSetFilterNdDescriptor, cudnnSetFilterNdDescriptor, FilterHandle, int, int, int, const int*)                   \
  X(cudnnCreateConvolutionDescriptor, cudnnCreateConvolutionDescriptor, ConvHandle*)                                   \
  X(cudnnDestroyConvolutionDescriptor, cudnnDestroyConvolutionDescriptor, ConvHandle)                                  \
  X(cudnnSetConvolutionNdDescriptor, cudnnSetConvolutionNdDescriptor, ConvHandle, int, const int*, const int*,         \
    const int*, int, int)                                                                                              \
  X(cudnnSetConvolutionGroupCount, cudnnSetConvolutionGroupCount, ConvHandle, int)                                     \
  X(cudnnSetConvolutionMathType, cudnnSetConvolutionMathType, ConvHandle, int)                                         \
  X(cudnnGetConvolutionForwardAlgorithm_v7, cudnnGetConvolutionForwardAlgorithm_v7, DnnHandle, TensorHandle,           \
    FilterHandle, ConvHandle, TensorHandle, int, int*, AlgorithmRating*)                                               \
  X(cudnnGetConvolutionBackwardDataAlgorithm_v7, cudnnGetConvolutionBackwardDataAlgorithm_v7, DnnHandle, FilterHandle, \
    TensorHandle, ConvHandle, TensorHandle, int, int*, AlgorithmRating*)                                               \
  X(cudnnGetConvolutionBackwardFilterAlgorithm_v7, cudnnGetConvolutionBackwardFilterAlgorithm_v7, DnnHandle,           \
    TensorHandle, TensorHandle, ConvHandle, FilterHandle, int, int*, AlgorithmRating*)                                 \
  X(cudnnGetConvolutionForwardWorkspaceSize, cudnnGetConvolutionForwardWorkspaceSize, DnnHandle, TensorHandle,         \
    FilterHandle, ConvHandle, TensorHandle, int, size_t*)                                                              \
  X(cudnnGetConvolutionBackwardDataWorkspaceSize, cudnnGetConvolutionBackwardDataWorkspaceSize, DnnHandle,             \
    FilterHandle, TensorHandle, ConvHandle, TensorHandle, int, size_t*)                                                \
  X(cudnnGetConvolutionBackwardFilterWorkspaceSize, cudnnGetConvolutionBackwardFilterWorkspaceSize, DnnHandle,         \
    TensorHandle, TensorHandle, ConvHandle, FilterHandle, int, size_t*)                                                \
  X(cudnnConvolutionForward, cudnnConvolutionForward, DnnHandle, const void*, TensorHandle, const void*, FilterHandle, \
    const void*, ConvHandle, int, void*, size_t, const void*, TensorHandle, void*)                                     \
  X(cudnnConvolutionBackwardData, cudnnConvolutionBackwardData, DnnHandle, const void*, FilterHandle, const void*,     \
    TensorHandle, const void*, ConvHandle, int, void*, size_t, const void*, TensorHandle, void*)                       \
  X(cudnnConvolutionBackwardFilter, cudnnConvolutionBackwardFilter, DnnHandle, const void*, TensorHandle, const void*, \
    TensorHandle, const void*, ConvHandle, int, void*, size_t, const void*, FilterHandle, void*)

HAFT_CUDNN_CONSTANTS(HAFT_DECLARE_CONSTANT)

class Cudnn : public Bound<Cudnn> {
 public:
  using Bound::Bound;

  static bool IsOutOfMemory(int status) { return status == kDnnAllocFailed; }

  // Whether cuDNN declines a problem, which it does under either of two groups of statuses.
  static bool IsRefusal(int status) { return status >= kDnnBadParam && status < kDnnInternalError; }

  const char* (*const Describe)(int) = Find<const char*(int)>("cudnnGetErrorString");

  HAFT_CUDNN_FUNCTIONS(HAFT_DECLARE_FUNCTION)
};

}  // namespace haft::cuda
