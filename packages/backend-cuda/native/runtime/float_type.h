#pragma once

#include <array>
#include <cstddef>

#include "api/cublas.h"
#include "api/cudnn.h"

namespace haft::cuda {

// An element type of products and convolutions, with each library's code for it.
struct FloatType {
  size_t size;
  int blas;
  int dnn;

  // The libraries scale by numbers of the type that they compute in.
  const void* one() const { return size == sizeof(double) ? static_cast<const void*>(&kDoubles[1]) : &kFloats[1]; }
  const void* zero() const { return size == sizeof(double) ? static_cast<const void*>(&kDoubles[0]) : &kFloats[0]; }

  static constexpr std::array<float, 2> kFloats = {0, 1};
  static constexpr std::array<double, 2> kDoubles = {0, 1};
};

// In the order of FLOAT_TYPES in src/runtime/addon.ts.
inline constexpr std::array<FloatType, 4> kFloatTypes = {{
    {4, kBlasFloat32, kDnnFloat32},
    {8, kBlasFloat64, kDnnFloat64},
    {2, kBlasFloat16, kDnnFloat16},
    {2, kBlasBfloat16, kDnnBfloat16},
}};

}  // namespace haft::cuda
