// Arithmetic on counts, offsets and strides.

#pragma once

#include <cstdint>
#include <vector>

#include "base/error.h"

namespace haft {

using Shape = std::vector<int64_t>;

constexpr int64_t kKiB = 1024;
constexpr int64_t kMiB = 1024 * kKiB;
// A cache line, and the widest vector.
constexpr int64_t kAlignment = 64;
// No validated size is larger, so a few of them can be added up without overflow.
constexpr int64_t kMaxSize = int64_t{1} << 56;

constexpr int64_t CeilDiv(int64_t count, int64_t divisor) {
  return (count + divisor - 1) / divisor;
}

constexpr int64_t RoundUp(int64_t count, int64_t multiple) {
  return CeilDiv(count, multiple) * multiple;
}

inline int64_t CheckedProduct(int64_t a, int64_t b) {
  int64_t product = 0;
  const bool overflows = __builtin_mul_overflow(a, b, &product);
  Require(!overflows && product <= kMaxSize && product >= -kMaxSize, "sizes that fit in memory");
  return product;
}

inline int64_t ElementCount(const Shape& shape) {
  for (const int64_t size : shape) {
    if (size == 0) return 0;
  }
  int64_t count = 1;
  for (const int64_t size : shape) count = CheckedProduct(count, size);
  return count;
}

}  // namespace haft
