#include "simd/inspect.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "simd/inspect.cc"
#include <hwy/foreach_target.h>  // Recompiles this file per instruction set; must precede highway.h.
#include <hwy/highway.h>

#include "simd/vector-inl.h"

HWY_BEFORE_NAMESPACE();
namespace haft::simd::HWY_NAMESPACE {

namespace {

HWY_INLINE bool IsZero(FloatVector x) {
  return hn::AllTrue(Floats(), hn::Eq(x, hn::Zero(Floats())));
}

// Under a causal mask the last row is the longest, so it comes first, and the others need only be confirmed.
int64_t UsedColumns(const float* matrix, int64_t rows, int64_t columns, int64_t stride) {
  const Floats d;
  int64_t used = 0;
  for (int64_t i = rows - 1; i >= 0 && used < columns; i--) {
    const float* row = matrix + i * stride;
    FloatVector bits = hn::Zero(d);
    int64_t end = columns;
    for (; end - kLanes >= used; end -= kLanes) bits = hn::Or(bits, hn::LoadU(d, row + end - kLanes));
    if (end == used && IsZero(bits)) continue;
    end = columns;
    while (end - kLanes >= used && IsZero(hn::LoadU(d, row + end - kLanes))) end -= kLanes;
    used = end;
  }
  return used;
}

// x - x is NaN unless x is finite.
bool IsFinite(const float* matrix, int64_t rows, int64_t columns, int64_t stride) {
  const Floats d;
  FloatVector bits = hn::Zero(d);
  float rest = 0;
  for (int64_t i = 0; i < rows; i++) {
    const float* row = matrix + i * stride;
    int64_t j = 0;
    for (; j + kLanes <= columns; j += kLanes) {
      const FloatVector x = hn::LoadU(d, row + j);
      bits = hn::Or(bits, hn::Sub(x, x));
    }
    for (; j < columns; j++) rest += row[j] * 0;
  }
  return IsZero(bits) && rest == 0;
}

}  // namespace

Inspect InspectOf() {
  return {UsedColumns, IsFinite};
}

}  // namespace haft::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace haft::simd {

HWY_EXPORT(InspectOf);

Inspect FindInspect() {
  return HWY_DYNAMIC_DISPATCH(InspectOf)();
}

}  // namespace haft::simd
#endif
