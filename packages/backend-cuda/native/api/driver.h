// The driver API of CUDA 12 and 13.

#pragma once

#include <cstddef>

#include "api/library.h"

namespace haft::cuda {

using Address = unsigned long long;
using ContextHandle = struct ContextObject*;
using StreamHandle = struct StreamObject*;
using EventHandle = struct EventObject*;
using ModuleHandle = struct ModuleObject*;
using KernelHandle = struct KernelObject*;
using GraphHandle = struct GraphObject*;
using GraphExecHandle = struct GraphExecObject*;

#define HAFT_DRIVER_CONSTANTS(X)                                       \
  X(kErrorOutOfMemory, CUDA_ERROR_OUT_OF_MEMORY, 2)                    \
  X(kErrorNotReady, CUDA_ERROR_NOT_READY, 600)                         \
  X(kAttributeMajor, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, 75) \
  X(kAttributeMinor, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, 76) \
  X(kStreamNonBlocking, CU_STREAM_NON_BLOCKING, 1)                     \
  X(kEventBlockingSync, CU_EVENT_BLOCKING_SYNC, 1)                     \
  X(kEventDisableTiming, CU_EVENT_DISABLE_TIMING, 2)                   \
  X(kCaptureThreadLocal, CU_STREAM_CAPTURE_MODE_THREAD_LOCAL, 1)

#define HAFT_DRIVER_FUNCTIONS(X)                                                                              \
  X(cuInit, cuInit, unsigned)                                                                                 \
  X(cuGetErrorName, cuGetErrorName, int, const char**)                                                        \
  X(cuDriverGetVersion, cuDriverGetVersion, int*)                                                             \
  X(cuDeviceGetCount, cuDeviceGetCount, int*)                                                                 \
  X(cuDeviceGet, cuDeviceGet, int*, int)                                                                      \
  X(cuDeviceGetName, cuDeviceGetName, char*, int, int)                                                        \
  X(cuDeviceGetAttribute, cuDeviceGetAttribute, int*, int, int)                                               \
  X(cuDeviceTotalMem, cuDeviceTotalMem_v2, size_t*, int)                                                      \
  X(cuDevicePrimaryCtxRetain, cuDevicePrimaryCtxRetain, ContextHandle*, int)                                  \
  X(cuDevicePrimaryCtxRelease, cuDevicePrimaryCtxRelease_v2, int)                                             \
  X(cuCtxSetCurrent, cuCtxSetCurrent, ContextHandle)                                                          \
  X(cuMemAlloc, cuMemAlloc_v2, Address*, size_t)                                                              \
  X(cuMemFree, cuMemFree_v2, Address)                                                                         \
  X(cuMemHostAlloc, cuMemHostAlloc, void**, size_t, unsigned)                                                 \
  X(cuMemFreeHost, cuMemFreeHost, void*)                                                                      \
  X(cuMemcpyHtoDAsync, cuMemcpyHtoDAsync_v2, Address, const void*, size_t, StreamHandle)                      \
  X(cuMemcpyDtoHAsync, cuMemcpyDtoHAsync_v2, void*, Address, size_t, StreamHandle)                            \
  X(cuMemcpyDtoDAsync, cuMemcpyDtoDAsync_v2, Address, Address, size_t, StreamHandle)                          \
  X(cuStreamCreate, cuStreamCreate, StreamHandle*, unsigned)                                                  \
  X(cuStreamDestroy, cuStreamDestroy_v2, StreamHandle)                                                        \
  X(cuStreamSynchronize, cuStreamSynchronize, StreamHandle)                                                   \
  X(cuStreamBeginCapture, cuStreamBeginCapture_v2, StreamHandle, int)                                         \
  X(cuStreamEndCapture, cuStreamEndCapture, StreamHandle, GraphHandle*)                                       \
  X(cuEventCreate, cuEventCreate, EventHandle*, unsigned)                                                     \
  X(cuEventDestroy, cuEventDestroy_v2, EventHandle)                                                           \
  X(cuEventRecord, cuEventRecord, EventHandle, StreamHandle)                                                  \
  X(cuEventQuery, cuEventQuery, EventHandle)                                                                  \
  X(cuEventSynchronize, cuEventSynchronize, EventHandle)                                                      \
  X(cuModuleLoadData, cuModuleLoadData, ModuleHandle*, const void*)                                           \
  X(cuModuleUnload, cuModuleUnload, ModuleHandle)                                                             \
  X(cuModuleGetFunction, cuModuleGetFunction, KernelHandle*, ModuleHandle, const char*)                       \
  X(cuLaunchKernel, cuLaunchKernel, KernelHandle, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, \
    unsigned, StreamHandle, void**, void**)                                                                   \
  X(cuGraphInstantiate, cuGraphInstantiateWithFlags, GraphExecHandle*, GraphHandle, unsigned long long)       \
  X(cuGraphLaunch, cuGraphLaunch, GraphExecHandle, StreamHandle)                                              \
  X(cuGraphDestroy, cuGraphDestroy, GraphHandle)                                                              \
  X(cuGraphExecDestroy, cuGraphExecDestroy, GraphExecHandle)

HAFT_DRIVER_CONSTANTS(HAFT_DECLARE_CONSTANT)

class Driver : public Bound<Driver> {
 public:
  using Bound::Bound;

  static bool IsOutOfMemory(int status) { return status == kErrorOutOfMemory; }

  const char* Describe(int status) const {
    const char* name = nullptr;
    return cuGetErrorName.Try(status, &name) == 0 ? name : "an unknown error";
  }

  HAFT_DRIVER_FUNCTIONS(HAFT_DECLARE_FUNCTION)
};

// cuBLAS and cuDNN take device addresses as pointers.
inline void* AsPointer(Address address) {
  return reinterpret_cast<void*>(address);  // NOLINT(performance-no-int-to-ptr)
}

}  // namespace haft::cuda
