// Questions about the values of a float32 matrix whose rows are dense and `stride` apart.

#pragma once

#include <cstdint>

namespace haft::simd {

struct Inspect {
  // A number of columns after which there are only zeros. It may be up to a vector more than the least such number.
  int64_t (*used_columns)(const float* matrix, int64_t rows, int64_t columns, int64_t stride);
  bool (*is_finite)(const float* matrix, int64_t rows, int64_t columns, int64_t stride);
};

Inspect FindInspect();

}  // namespace haft::simd
