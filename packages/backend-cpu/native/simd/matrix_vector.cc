#include "simd/matrix_vector.h"

#include <algorithm>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "simd/matrix_vector.cc"
#include <hwy/foreach_target.h>  // Recompiles this file per instruction set; must precede highway.h.
#include <hwy/highway.h>

#include "simd/vector-inl.h"

HWY_BEFORE_NAMESPACE();
namespace haft::simd::HWY_NAMESPACE {

namespace {

// Long sums go in blocks, which keeps their rounding error small.
float Dot(const float* x, const float* y, int64_t depth) {
  constexpr int64_t kStep = 4 * kLanes;
  const Floats d;
  const int64_t whole = depth / kStep * kStep;
  double total = 0;
  for (int64_t k = 0; k < whole;) {
    FloatVector sums[4] = {hn::Zero(d), hn::Zero(d), hn::Zero(d), hn::Zero(d)};
    for (const int64_t end = std::min(whole, k + 64 * kStep); k < end; k += kStep) {
      for (int64_t j = 0; j < 4; j++) {
        sums[j] = hn::MulAdd(hn::LoadU(d, x + k + j * kLanes), hn::LoadU(d, y + k + j * kLanes), sums[j]);
      }
    }
    total += hn::GetLane(hn::SumOfLanes(d, hn::Add(hn::Add(sums[0], sums[1]), hn::Add(sums[2], sums[3]))));
  }
  float rest = 0;
  for (int64_t k = whole; k < depth; k++) rest += x[k] * y[k];
  return static_cast<float>(total + rest);
}

void DotRows(float* out, const float* matrix, const float* vector, int64_t count, int64_t depth, int64_t stride) {
  for (int64_t i = 0; i < count; i++) out[i] = Dot(matrix + i * stride, vector, depth);
}

template <int kRows>
HWY_INLINE void AddScaledRows(float* sums, const float* rows, const float* scales, int64_t count, int64_t stride) {
  float scale[kRows];
  std::copy_n(scales, kRows, scale);
  ForEachVector(count, [&](auto d, int64_t i) HWY_ATTR {
    // The processor's own prefetching starts afresh on each row, which is too short for it.
    for (int k = 0; k < kRows; k++) __builtin_prefetch(rows + (kRows + k) * stride + i, 0, 2);
    auto sum = hn::Mul(hn::Set(d, scale[0]), hn::LoadU(d, rows + i));
    for (int k = 1; k < kRows; k++) sum = hn::MulAdd(hn::Set(d, scale[k]), hn::LoadU(d, rows + k * stride + i), sum);
    hn::StoreU(hn::Add(sum, hn::LoadU(d, sums + i)), d, sums + i);
  });
}

void MixRows(float* out, const float* matrix, const float* vector, int64_t count, int64_t depth, int64_t stride) {
  constexpr int64_t kBlock = 1024;
  constexpr int kTogether = 8;
  HWY_ALIGN float sums[kBlock];
  std::fill_n(out, count, 0.0F);
  for (int64_t first = 0; first < count; first += kBlock) {
    const int64_t width = std::min(kBlock, count - first);
    for (int64_t k = 0; k < depth;) {
      const int64_t end = std::min(depth, k + kBlock);
      std::fill_n(sums, width, 0.0F);
      for (; k + kTogether <= end; k += kTogether) {
        AddScaledRows<kTogether>(sums, matrix + k * stride + first, vector + k, width, stride);
      }
      for (; k < end; k++) AddScaledRows<1>(sums, matrix + k * stride + first, vector + k, width, stride);
      for (int64_t i = 0; i < width; i++) out[first + i] += sums[i];
    }
  }
}

}  // namespace

MatrixVectorLoops MatrixVectorLoopsOf() {
  return {DotRows, MixRows};
}

}  // namespace haft::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace haft::simd {

HWY_EXPORT(MatrixVectorLoopsOf);

MatrixVectorLoops FindMatrixVectorLoops() {
  return HWY_DYNAMIC_DISPATCH(MatrixVectorLoopsOf)();
}

}  // namespace haft::simd
#endif
