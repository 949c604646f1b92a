// The inner loops of float32 matrix products and convolutions.

#pragma once

#include <cstdint>

namespace haft::simd {

// c[i, j] = Σ a[row_offsets[i] + depth_offsets[k]] * b[k, j], over k < depth.
//
// The two tables let `a` be a matrix in either order, or the overlapping windows of an image, without a copy.
struct PanelProduct {
  const float* a;
  const int64_t* row_offsets;
  const int64_t* depth_offsets;
  // Each row can be read up to a whole number of vectors.
  const float* b;
  int64_t b_stride;
  float* c;
  int64_t c_stride;
  int64_t rows;
  // At most `panel_width`.
  int64_t columns;
  int64_t depth;
  bool adds_to_c;
};

// A matrix of `depth` rows and at most `panel_width` columns. One of its strides is 1.
struct Panel {
  const float* data;
  int64_t depth;
  int64_t columns;
  int64_t depth_stride;
  int64_t column_stride;
};

// Rows go through the registers in tiles of this many.
constexpr int64_t kTileRows = 6;
// A deeper panel would not stay in the first-level cache.
constexpr int64_t kPanelDepth = 320;

struct Products {
  int64_t lanes;
  int64_t panel_width;
  void (*multiply)(const PanelProduct& product);
  // Copies a panel to rows of `panel_width`, padded with zeros to whole vectors.
  void (*pack)(const Panel& panel, float* packed);
  // out[i] = Σ matrix[i * stride + k] * vector[k], for i < count.
  void (*dot_rows)(float* out, const float* matrix, const float* vector, int64_t count, int64_t depth, int64_t stride);
  // out[i] = Σ matrix[k * stride + i] * vector[k], for i < count.
  void (*mix_rows)(float* out, const float* matrix, const float* vector, int64_t count, int64_t depth, int64_t stride);
};

Products FindProducts();

}  // namespace haft::simd
