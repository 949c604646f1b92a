// NVRTC 12 and 13, the run-time compiler.

#pragma once

#include <cstddef>

#include "api/library.h"

namespace haft::cuda {

using ProgramHandle = struct ProgramObject*;

#define HAFT_NVRTC_CONSTANTS(X)                      \
  X(kNvrtcOutOfMemory, NVRTC_ERROR_OUT_OF_MEMORY, 1) \
  X(kNvrtcCompilation, NVRTC_ERROR_COMPILATION, 6)

#define HAFT_NVRTC_FUNCTIONS(X)                                                                                \
  X(nvrtcVersion, nvrtcVersion, int*, int*)                                                                    \
  X(nvrtcGetNumSupportedArchs, nvrtcGetNumSupportedArchs, int*)                                                \
  X(nvrtcGetSupportedArchs, nvrtcGetSupportedArchs, int*)                                                      \
  X(nvrtcCreateProgram, nvrtcCreateProgram, ProgramHandle*, const char*, const char*, int, const char* const*, \
    const char* const*)                                                                                        \
  X(nvrtcDestroyProgram, nvrtcDestroyProgram, ProgramHandle*)                                                  \
  X(nvrtcCompileProgram, nvrtcCompileProgram, ProgramHandle, int, const char* const*)                          \
  X(nvrtcGetProgramLogSize, nvrtcGetProgramLogSize, ProgramHandle, size_t*)                                    \
  X(nvrtcGetProgramLog, nvrtcGetProgramLog, ProgramHandle, char*)                                              \
  X(nvrtcGetCUBINSize, nvrtcGetCUBINSize, ProgramHandle, size_t*)                                              \
  X(nvrtcGetCUBIN, nvrtcGetCUBIN, ProgramHandle, char*)                                                        \
  X(nvrtcGetPTXSize, nvrtcGetPTXSize, ProgramHandle, size_t*)                                                  \
  X(nvrtcGetPTX, nvrtcGetPTX, ProgramHandle, char*)

HAFT_NVRTC_CONSTANTS(HAFT_DECLARE_CONSTANT)

class Nvrtc : public Bound<Nvrtc> {
 public:
  using Bound::Bound;

  static bool IsOutOfMemory(int status) { return status == kNvrtcOutOfMemory; }

  const char* (*const Describe)(int) = Find<const char*(int)>("nvrtcGetErrorString");

  HAFT_NVRTC_FUNCTIONS(HAFT_DECLARE_FUNCTION)
};

}  // namespace haft::cuda
