// The inner loops of float32 products of a matrix and a vector.

#pragma once

#include <cstdint>

namespace haft::simd {

struct MatrixVectorLoops {
  // out[i] = Σ matrix[i * stride + k] * vector[k], for i < count.
  void (*dot_rows)(float* out, const float* matrix, const float* vector, int64_t count, int64_t depth, int64_t stride);
  // out[i] = Σ matrix[k * stride + i] * vector[k], for i < count.
  void (*mix_rows)(float* out, const float* matrix, const float* vector, int64_t count, int64_t depth, int64_t stride);
};

MatrixVectorLoops FindMatrixVectorLoops();

}  // namespace haft::simd
