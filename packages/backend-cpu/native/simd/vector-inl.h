// What all vector kernels share. Included once per instruction set, hence the toggling guard.

#if defined(HAFT_SIMD_VECTOR_INL_H_) == defined(HWY_TARGET_TOGGLE)
#ifdef HAFT_SIMD_VECTOR_INL_H_
#undef HAFT_SIMD_VECTOR_INL_H_
#else
#define HAFT_SIMD_VECTOR_INL_H_
#endif

#include <hwy/highway.h>

#include <cstdint>
#include <limits>

HWY_BEFORE_NAMESPACE();
namespace haft::simd::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

using Floats = hn::ScalableTag<float>;
using OneFloat = hn::CappedTag<float, 1>;
using FloatVector = hn::Vec<Floats>;

// The build leaves out the targets whose vectors have no fixed size.
constexpr int64_t kLanes = hn::MaxLanes(Floats());
constexpr float kInfinity = std::numeric_limits<float>::infinity();

// Calls `body(d, i)` for whole vectors, and then for single lanes, so that nothing past `count` is touched.
template <class Body>
HWY_INLINE void ForEachVector(int64_t count, const Body& body, int64_t first = 0) {
  int64_t i = first;
  for (; i + kLanes <= count; i += kLanes) body(Floats(), i);
#pragma GCC unroll 1
  for (; i < count; i++) body(OneFloat(), i);
}

// The same, for a body so cheap that the loop around it would take as long.
template <class Body>
HWY_INLINE void ForEachVectorUnrolled(int64_t count, const Body& body) {
  int64_t first = 0;
  for (; first + 4 * kLanes <= count; first += 4 * kLanes) {
#pragma GCC unroll 4
    for (int64_t j = 0; j < 4; j++) body(Floats(), first + j * kLanes);
  }
  ForEachVector(count, body, first);
}

struct Sum {
  static constexpr float kIdentity = 0;
  template <class V>
  static HWY_INLINE V Apply(V a, V b) {
    return hn::Add(a, b);
  }
};

struct Product {
  static constexpr float kIdentity = 1;
  template <class V>
  static HWY_INLINE V Apply(V a, V b) {
    return hn::Mul(a, b);
  }
};

// The processors' own maximum and minimum disagree about NaN. Here it always wins.
struct Maximum {
  static constexpr float kIdentity = -kInfinity;
  template <class V>
  static HWY_INLINE V Apply(V a, V b) {
    return hn::IfThenElse(hn::Or(hn::Gt(a, b), hn::IsNaN(a)), a, b);
  }
};

struct Minimum {
  static constexpr float kIdentity = kInfinity;
  template <class V>
  static HWY_INLINE V Apply(V a, V b) {
    return hn::IfThenElse(hn::Or(hn::Lt(a, b), hn::IsNaN(a)), a, b);
  }
};

// Combines the lanes of `v` pairwise.
template <class Combine>
HWY_INLINE float FoldLanes(FloatVector v) {
  const OneFloat d;
  HWY_ALIGN float lanes[kLanes];
  hn::Store(v, Floats(), lanes);
  for (int64_t half = kLanes / 2; half > 0; half /= 2) {
    for (int64_t i = 0; i < half; i++) {
      lanes[i] = hn::GetLane(Combine::Apply(hn::Set(d, lanes[i]), hn::Set(d, lanes[i + half])));
    }
  }
  return lanes[0];
}

}  // namespace haft::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
