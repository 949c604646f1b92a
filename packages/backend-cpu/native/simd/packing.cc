// Copies matrices into the panels that products read.

#include "simd/packing.h"

#include <algorithm>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "simd/packing.cc"
#include <hwy/foreach_target.h>  // Recompiles this file per instruction set; must precede highway.h.
#include <hwy/highway.h>

#include "simd/tile-inl.h"

HWY_BEFORE_NAMESPACE();
namespace haft::simd::HWY_NAMESPACE {

namespace {

// Packs the largest block of whole 4 × 4 squares of a panel whose columns are dense. Returns its depth.
int64_t PackSquares([[maybe_unused]] const Panel& panel, [[maybe_unused]] float* packed,
                    [[maybe_unused]] int64_t width) {
#if HWY_TARGET == HWY_SCALAR
  return 0;
#else
  const hn::FixedTag<float, 4> d;
  const int64_t stride = panel.column_stride;
  const int64_t depth = panel.depth / 4 * 4;
  for (int64_t j = 0; j + 4 <= panel.columns; j += 4) {
    const float* in = panel.data + j * stride;
    float* out = packed + j;
    for (int64_t k = 0; k < depth; k += 4, in += 4, out += 4 * width) {
      const auto first = hn::LoadU(d, in);
      const auto second = hn::LoadU(d, in + stride);
      const auto third = hn::LoadU(d, in + 2 * stride);
      const auto fourth = hn::LoadU(d, in + 3 * stride);
      const auto low_even = hn::InterleaveLower(d, first, third);
      const auto low_odd = hn::InterleaveLower(d, second, fourth);
      const auto high_even = hn::InterleaveUpper(d, first, third);
      const auto high_odd = hn::InterleaveUpper(d, second, fourth);
      hn::StoreU(hn::InterleaveLower(d, low_even, low_odd), d, out);
      hn::StoreU(hn::InterleaveUpper(d, low_even, low_odd), d, out + width);
      hn::StoreU(hn::InterleaveLower(d, high_even, high_odd), d, out + 2 * width);
      hn::StoreU(hn::InterleaveUpper(d, high_even, high_odd), d, out + 3 * width);
    }
  }
  return depth;
#endif
}

void PackPanel(const Panel panel, float* packed, int64_t width) {
  const Floats d;
  if (panel.columns % kLanes != 0) {
    const int64_t last_vector = panel.columns / kLanes * kLanes;
    for (int64_t k = 0; k < panel.depth; k++) hn::StoreU(hn::Zero(d), d, packed + k * width + last_vector);
  }
  if (panel.column_stride == 1) {
    for (int64_t k = 0; k < panel.depth; k++) {
      const float* in = panel.data + k * panel.depth_stride;
      float* out = packed + k * width;
      ForEachChannelVector(panel.columns, [=](auto part, int64_t j)
                                              HAFT_IN_PLACE { hn::StoreU(hn::LoadU(part, in + j), part, out + j); });
    }
    return;
  }
  const int64_t squared_depth = PackSquares(panel, packed, width);
  for (int64_t j = 0; j < panel.columns; j++) {
    for (int64_t k = j < panel.columns / 4 * 4 ? squared_depth : 0; k < panel.depth; k++) {
      packed[k * width + j] = panel.data[j * panel.column_stride + k];
    }
  }
}

// Reads dense rows across all whole panels, a few at a time, since memory is much faster when read in order.
void PackWholePanels(const Panel block, float* packed, int64_t packed_depth) {
  constexpr int64_t kTogether = 8;
  const Floats d;
  for (int64_t first = 0; first < block.depth; first += kTogether) {
    const int64_t end = std::min(block.depth, first + kTogether);
    for (int64_t column = 0; column + kPanelWidth <= block.columns; column += kPanelWidth) {
      for (int64_t k = first; k < end; k++) {
        const float* in = block.data + k * block.depth_stride + column;
        float* out = packed + column * packed_depth + k * kPanelWidth;
        PrefetchFloats<kPanelWidth>(in + kTogether * block.depth_stride);
        for (int64_t j = 0; j < kPanelWidth; j += kLanes) hn::StoreU(hn::LoadU(d, in + j), d, out + j);
      }
    }
  }
}

void PackBlock(const Panel& block, float* packed, int64_t first_row, int64_t packed_depth) {
  int64_t column = 0;
  if (block.column_stride == 1) {
    PackWholePanels(block, packed + first_row * kPanelWidth, packed_depth);
    column = block.columns / kPanelWidth * kPanelWidth;
  }
  for (; column < block.columns; column += kPanelWidth) {
    Panel panel = block;
    panel.data += column * block.column_stride;
    panel.columns = std::min(kPanelWidth, block.columns - column);
    const int64_t width = PackedWidth(panel.columns);
    PackPanel(panel, packed + column * packed_depth + first_row * width, width);
  }
}

}  // namespace

BlockPacker BlockPackerOf() {
  return PackBlock;
}

}  // namespace haft::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace haft::simd {

HWY_EXPORT(BlockPackerOf);

BlockPacker FindBlockPacker() {
  return HWY_DYNAMIC_DISPATCH(BlockPackerOf)();
}

}  // namespace haft::simd
#endif
