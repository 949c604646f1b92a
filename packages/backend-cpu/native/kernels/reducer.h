#pragma once

#include <cstdint>

#include "base/dtype.h"
#include "base/primitive.h"

namespace haft {

// The two ways to reduce a matrix. They add up in order, so callers keep `length` short where accuracy matters.
struct Reducer {
  // out[i] combines x[i * length + j] over j < length, for i < count.
  void (*rows)(void* out, const void* x, int64_t count, int64_t length);
  // out[i] combines x[j * stride + i] over j < length, for i < count.
  void (*columns)(void* out, const void* x, int64_t count, int64_t length, int64_t stride);
  // The longest row that it sums accurately.
  int64_t row_chunk;
};

// Throws unless `combine` is a reduction and `dtype` is real.
Reducer FindReducer(Primitive combine, DType dtype);

}  // namespace haft
