// Compiles only if what the addon declares agrees with NVIDIA's headers, for each library whose header is at hand.

#include <cstddef>
#include <string_view>
#include <type_traits>

#include "api/cublas.h"
#include "api/cudnn.h"
#include "api/driver.h"
#include "api/nvrtc.h"

// The addon's name for one of NVIDIA's types. An enum is an int to it.
template <class T>
struct Own {
  using Type = std::conditional_t<std::is_enum_v<T>, int, T>;
};

template <class T>
struct Own<const T> {
  using Type = const typename Own<T>::Type;
};

template <class T>
struct Own<T*> {
  using Type = typename Own<T>::Type*;
};

template <class Result, class... Parameters>
struct Own<Result(Parameters...)> {
  using Type = typename Own<Result>::Type(typename Own<Parameters>::Type...);
};

#define SAME_TYPE(theirs, ours)    \
  template <>                      \
  struct Own<theirs> {             \
    using Type = haft::cuda::ours; \
  };

template <class Signature, class Function>
constexpr bool Has(Function* /*function*/) {
  return std::is_same_v<typename Own<Function>::Type, Signature>;
}

#define QUOTE(name) #name
#define CHECK_FUNCTION(name, symbol, ...) \
  static_assert(std::string_view(QUOTE(name)) == #symbol && Has<int(__VA_ARGS__)>(&(symbol)), #symbol " differs");
#define CHECK_CONSTANT(name, nvidia_name, value) static_assert(static_cast<int>(nvidia_name) == haft::cuda::name);

#if __has_include(<cuda.h>)
#include <cuda.h>
#pragma message "checked: driver"
SAME_TYPE(CUcontext, ContextHandle)
SAME_TYPE(CUstream, StreamHandle)
SAME_TYPE(CUevent, EventHandle)
SAME_TYPE(CUmodule, ModuleHandle)
SAME_TYPE(CUfunction, KernelHandle)
SAME_TYPE(CUgraph, GraphHandle)
SAME_TYPE(CUgraphExec, GraphExecHandle)
namespace haft::cuda {
HAFT_DRIVER_CONSTANTS(CHECK_CONSTANT)
HAFT_DRIVER_FUNCTIONS(CHECK_FUNCTION)
}  // namespace haft::cuda
#endif

#if __has_include(<nvrtc.h>)
#include <nvrtc.h>
#pragma message "checked: nvrtc"
SAME_TYPE(nvrtcProgram, ProgramHandle)
namespace haft::cuda {
HAFT_NVRTC_CONSTANTS(CHECK_CONSTANT)
HAFT_NVRTC_FUNCTIONS(CHECK_FUNCTION)
static_assert(Has<const char*(int)>(&nvrtcGetErrorString));
}  // namespace haft::cuda
#endif

#if __has_include(<cublas_v2.h>)
#include <cublas_v2.h>
#pragma message "checked: cublas"
SAME_TYPE(cublasHandle_t, BlasHandle)
namespace haft::cuda {
// The header also has C++ overloads of these two, which take a data type where the C functions take a compute type.
constexpr cublasStatus_t (*kGemm)(cublasHandle_t, cublasOperation_t, cublasOperation_t, int, int, int, const void*,
                                  const void*, cudaDataType, int, const void*, cudaDataType, int, const void*, void*,
                                  cudaDataType, int, cublasComputeType_t, cublasGemmAlgo_t) = ::cublasGemmEx;
constexpr cublasStatus_t (*kBatchedGemm)(cublasHandle_t, cublasOperation_t, cublasOperation_t, int, int, int,
                                         const void*, const void*, cudaDataType, int, long long, const void*,
                                         cudaDataType, int, long long, const void*, void*, cudaDataType, int, long long,
                                         int, cublasComputeType_t, cublasGemmAlgo_t) = ::cublasGemmStridedBatchedEx;
constexpr auto& cublasGemmEx = *kGemm;
constexpr auto& cublasGemmStridedBatchedEx = *kBatchedGemm;

HAFT_CUBLAS_CONSTANTS(CHECK_CONSTANT)
HAFT_CUBLAS_FUNCTIONS(CHECK_FUNCTION)
static_assert(Has<const char*(int)>(&cublasGetStatusName));
}  // namespace haft::cuda
#endif

#if __has_include(<cudnn.h>)
#include <cudnn.h>
#endif
#if CUDNN_MAJOR == 9
#pragma message "checked: cudnn"
SAME_TYPE(cudnnHandle_t, DnnHandle)
SAME_TYPE(cudnnTensorDescriptor_t, TensorHandle)
SAME_TYPE(cudnnFilterDescriptor_t, FilterHandle)
SAME_TYPE(cudnnConvolutionDescriptor_t, ConvHandle)
SAME_TYPE(cudnnConvolutionFwdAlgoPerf_t, AlgorithmRating)
SAME_TYPE(cudnnConvolutionBwdDataAlgoPerf_t, AlgorithmRating)
SAME_TYPE(cudnnConvolutionBwdFilterAlgoPerf_t, AlgorithmRating)
namespace haft::cuda {
HAFT_CUDNN_CONSTANTS(CHECK_CONSTANT)
HAFT_CUDNN_FUNCTIONS(CHECK_FUNCTION)
static_assert(Has<const char*(int)>(&cudnnGetErrorString));

template <class Theirs>
constexpr bool kIsRating = sizeof(Theirs) == sizeof(AlgorithmRating) &&
                           offsetof(Theirs, algo) == offsetof(AlgorithmRating, algo) &&
                           offsetof(Theirs, status) == offsetof(AlgorithmRating, status) &&
                           offsetof(Theirs, mathType) == offsetof(AlgorithmRating, mathType);
static_assert(kIsRating<cudnnConvolutionFwdAlgoPerf_t>);
static_assert(kIsRating<cudnnConvolutionBwdDataAlgoPerf_t>);
static_assert(kIsRating<cudnnConvolutionBwdFilterAlgoPerf_t>);
}  // namespace haft::cuda
#endif
