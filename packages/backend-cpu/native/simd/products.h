// The inner loops of float32 matrix products and convolutions.

#pragma once

#include <cstdint>

#include "simd/finish.h"

namespace haft::simd {

// In place of a stride: the matrix lies as `pack_block` leaves it.
constexpr int64_t kPacked = 0;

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
  int64_t columns;
  int64_t depth;
  bool adds_to_c;
  // Whether the depth offsets go up by 1 within each turn.
  bool has_dense_turns = false;
  // Applied last, with the columns numbered from `first_column`.
  const Finish* finish = nullptr;
  int64_t first_column = 0;
  // What the next product will read, to be fetched into the cache meanwhile.
  const float* upcoming = nullptr;
  int64_t upcoming_size = 0;
  // Whether `b` is packed, and perhaps not in cache yet.
  bool is_b_cold = false;
};

// A matrix of `depth` rows. One of its strides is 1.
struct Panel {
  const float* data;
  int64_t depth;
  int64_t columns;
  int64_t depth_stride;
  int64_t column_stride;

  Panel Rows(int64_t first, int64_t count) const {
    return {data + first * depth_stride, count, columns, depth_stride, column_stride};
  }
};

// Rows go through the registers in tiles of this many.
constexpr int64_t kTileRows = 6;
// The inner loop takes this much of the depth in each turn.
constexpr int64_t kTurnDepth = 4;
// A deeper panel would not stay in the first-level cache.
constexpr int64_t kPanelDepth = 320;

struct Products {
  int64_t lanes;
  int64_t panel_width;
  void (*multiply)(const PanelProduct& product);
  // Copies a matrix to panels of `packed_depth` rows, one after another, from their row `first_row` on.
  // The last panel is only as many vectors wide as it needs, and is padded with zeros.
  void (*pack_block)(const Panel& block, float* packed, int64_t first_row, int64_t packed_depth);
};

Products FindProducts();

}  // namespace haft::simd
