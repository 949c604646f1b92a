// A product is computed in tiles of sums that stay in registers while a panel of `b` streams from the cache.

#include "simd/products.h"

#include <algorithm>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "simd/products.cc"
#include <hwy/foreach_target.h>  // Recompiles this file per instruction set; must precede highway.h.
#include <hwy/highway.h>

#include "simd/vector-inl.h"

HWY_BEFORE_NAMESPACE();
namespace haft::simd::HWY_NAMESPACE {

namespace {

// A tile takes three quarters of the vector registers: AVX-512 and NEON have 32, the others 16.
constexpr int kPanelVectors = kLanes >= 16 || HWY_ARCH_ARM_A64 ? 4 : 2;
constexpr int64_t kPanelWidth = kPanelVectors * kLanes;
// From this depth on, a tile takes long enough to fetch its part of the result meanwhile.
constexpr int64_t kPrefetchDepth = 32;

HWY_NOINLINE void StorePartialTile(const PanelProduct& product, const float* tile, float* c, int64_t rows) {
  for (int64_t i = 0; i < rows; i++) {
    const float* sums = tile + i * kPanelWidth;
    float* out = c + i * product.c_stride;
    ForEachVector(product.columns, [&](auto d, int64_t j) HWY_ATTR {
      const auto sum = hn::LoadU(d, sums + j);
      hn::StoreU(product.adds_to_c ? hn::Add(sum, hn::LoadU(d, out + j)) : sum, d, out + j);
    });
  }
}

// Every loop over the tile is unrolled, or its sums would live in memory.
template <int kRows, int kVectors>
HWY_INLINE void MultiplyTile(const PanelProduct& product, int64_t first_row, int64_t rows) {
  const Floats d;
  const float* a[kRows];
  FloatVector sums[kRows][kVectors];
#pragma GCC unroll 8
  for (int i = 0; i < kRows; i++) {
    a[i] = product.a + product.row_offsets[first_row + std::min<int64_t>(i, rows - 1)];
#pragma GCC unroll 4
    for (int j = 0; j < kVectors; j++) sums[i][j] = hn::Zero(d);
  }

  float* c = product.c + first_row * product.c_stride;
  if (product.depth >= kPrefetchDepth) {
    for (int64_t i = 0; i < rows; i++) __builtin_prefetch(c + i * product.c_stride, 1);
  }

  const float* b = product.b;
  const int64_t b_stride = product.b_stride;
  const int64_t* end = product.depth_offsets + product.depth;
#pragma GCC unroll 2
  for (const int64_t* offset = product.depth_offsets; offset != end; offset++, b += b_stride) {
    FloatVector row[kVectors];
#pragma GCC unroll 4
    for (int j = 0; j < kVectors; j++) row[j] = hn::LoadU(d, b + j * kLanes);
#pragma GCC unroll 8
    for (int i = 0; i < kRows; i++) {
      const FloatVector scale = hn::Set(d, a[i][*offset]);
#pragma GCC unroll 4
      for (int j = 0; j < kVectors; j++) sums[i][j] = hn::MulAdd(scale, row[j], sums[i][j]);
    }
  }

  HWY_ALIGN float partial[kRows * kPanelWidth];
  const bool is_whole = rows == kRows && product.columns == kVectors * kLanes;
  const bool adds = is_whole && product.adds_to_c;
  float* out = is_whole ? c : partial;
  const int64_t out_stride = is_whole ? product.c_stride : kPanelWidth;
#pragma GCC unroll 8
  for (int i = 0; i < kRows; i++, out += out_stride) {
#pragma GCC unroll 4
    for (int j = 0; j < kVectors; j++) {
      hn::StoreU(adds ? hn::Add(sums[i][j], hn::LoadU(d, out + j * kLanes)) : sums[i][j], d, out + j * kLanes);
    }
  }
  if (!is_whole) StorePartialTile(product, partial, c, rows);
}

template <int kVectors>
void Multiply(const PanelProduct& product) {
  if constexpr (kVectors > 1) {
    if (product.columns <= (kVectors - 1) * kLanes) return Multiply<kVectors - 1>(product);
  }
  int64_t row = 0;
  // Eight rows left go as two tiles of four, because a tile of two has too few sums to keep the processor busy.
  for (; product.rows - row > 4 && product.rows - row != 8; row += kTileRows) {
    MultiplyTile<kTileRows, kVectors>(product, row, std::min(kTileRows, product.rows - row));
  }
  for (; row < product.rows; row += 4)
    MultiplyTile<4, kVectors>(product, row, std::min<int64_t>(4, product.rows - row));
}

// Packs the largest block of whole 4 × 4 squares of a panel whose columns are dense. Returns its depth.
int64_t PackSquares([[maybe_unused]] const Panel& panel, [[maybe_unused]] float* packed) {
#if HWY_TARGET == HWY_SCALAR
  return 0;
#else
  const hn::FixedTag<float, 4> d;
  const int64_t stride = panel.column_stride;
  const int64_t depth = panel.depth / 4 * 4;
  for (int64_t j = 0; j + 4 <= panel.columns; j += 4) {
    const float* in = panel.data + j * stride;
    float* out = packed + j;
    for (int64_t k = 0; k < depth; k += 4, in += 4, out += 4 * kPanelWidth) {
      const auto first = hn::LoadU(d, in);
      const auto second = hn::LoadU(d, in + stride);
      const auto third = hn::LoadU(d, in + 2 * stride);
      const auto fourth = hn::LoadU(d, in + 3 * stride);
      const auto low_even = hn::InterleaveLower(d, first, third);
      const auto low_odd = hn::InterleaveLower(d, second, fourth);
      const auto high_even = hn::InterleaveUpper(d, first, third);
      const auto high_odd = hn::InterleaveUpper(d, second, fourth);
      hn::StoreU(hn::InterleaveLower(d, low_even, low_odd), d, out);
      hn::StoreU(hn::InterleaveUpper(d, low_even, low_odd), d, out + kPanelWidth);
      hn::StoreU(hn::InterleaveLower(d, high_even, high_odd), d, out + 2 * kPanelWidth);
      hn::StoreU(hn::InterleaveUpper(d, high_even, high_odd), d, out + 3 * kPanelWidth);
    }
  }
  return depth;
#endif
}

void Pack(const Panel& shared, float* packed) {
  const Panel panel = shared;
  const Floats d;
  if (panel.columns % kLanes != 0) {
    const int64_t last_vector = panel.columns / kLanes * kLanes;
    for (int64_t k = 0; k < panel.depth; k++) hn::StoreU(hn::Zero(d), d, packed + k * kPanelWidth + last_vector);
  }
  if (panel.column_stride == 1) {
    for (int64_t k = 0; k < panel.depth; k++) {
      const float* in = panel.data + k * panel.depth_stride;
      float* out = packed + k * kPanelWidth;
      if (panel.columns == kPanelWidth) {
        for (int64_t j = 0; j < kPanelWidth; j += kLanes) hn::StoreU(hn::LoadU(d, in + j), d, out + j);
      } else {
        std::copy_n(in, panel.columns, out);
      }
    }
    return;
  }
  const int64_t squared_depth = PackSquares(panel, packed);
  for (int64_t j = 0; j < panel.columns; j++) {
    for (int64_t k = j < panel.columns / 4 * 4 ? squared_depth : 0; k < panel.depth; k++) {
      packed[k * kPanelWidth + j] = panel.data[j * panel.column_stride + k];
    }
  }
}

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

Products ProductsOf() {
  return {kLanes, kPanelWidth, Multiply<kPanelVectors>, Pack, DotRows, MixRows};
}

}  // namespace haft::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace haft::simd {

HWY_EXPORT(ProductsOf);

Products FindProducts() {
  return HWY_DYNAMIC_DISPATCH(ProductsOf)();
}

}  // namespace haft::simd
#endif
