// Cuts images into the tiles of Winograd's convolution: 2 × 2 outputs over a patch of 4 × 4 inputs.

#pragma once

#include <array>

#include "kernels/packed_matrix.h"
#include "kernels/window.h"
#include "simd/winograd.h"

namespace haft {

class WinogradTiles {
 public:
  explicit WinogradTiles(const WindowGeometry& geometry)
      : height_(geometry.axes[1]),
        width_(geometry.axes[2]),
        input_channels_(geometry.input_channels),
        output_channels_(geometry.output_channels),
        rows_(CeilDiv(height_.output, 2)),
        columns_(CeilDiv(width_.output, 2)),
        count_(geometry.batch * rows_ * columns_) {}

  struct Place {
    int64_t image;
    // Of its first output.
    int64_t y;
    int64_t x;
  };

  // Counted through the whole batch.
  int64_t count() const { return count_; }

  // Calls `body(i, place)` for the tiles `first + i`.
  template <class Body>
  void ForEach(int64_t first, int64_t count, const Body& body) const {
    Place place{first / columns_ / rows_, first / columns_ % rows_ * 2, first % columns_ * 2};
    for (int64_t i = 0; i < count; i++) {
      body(i, place);
      place.x += 2;
      if (place.x >= width_.output) place = {place.image, place.y + 2, 0};
      if (place.y >= height_.output) place = {place.image + 1, 0, 0};
    }
  }

  std::array<const float*, 16> Patch(const float* images, const Place& place, const float* zeros) const {
    std::array<const float*, 16> pixels;
    for (int64_t i = 0; i < 4; i++) {
      const int64_t y = height_.InputAt(place.y, i);
      const int64_t line = (place.image * height_.input + y) * width_.input;
      for (int64_t j = 0; j < 4; j++) {
        const int64_t x = width_.InputAt(place.x, j);
        pixels[i * 4 + j] = height_.Contains(y) && width_.Contains(x) ? images + (line + x) * input_channels_ : zeros;
      }
    }
    return pixels;
  }

  // Those beyond the edge are `outside`, or the first output if that is null.
  template <class Float>
  std::array<Float*, 4> Outputs(Float* images, const Place& place, Float* outside = nullptr) const {
    Float* first = images + ((place.image * height_.output + place.y) * width_.output + place.x) * output_channels_;
    const int64_t line = width_.output * output_channels_;
    const bool is_wide = place.x + 1 < width_.output;
    const bool is_tall = place.y + 1 < height_.output;
    if (outside == nullptr) outside = first;
    return {first, is_wide ? first + output_channels_ : outside, is_tall ? first + line : outside,
            is_wide && is_tall ? first + line + output_channels_ : outside};
  }

 private:
  WindowAxis height_;
  WindowAxis width_;
  int64_t input_channels_;
  int64_t output_channels_;
  int64_t rows_;
  int64_t columns_;
  int64_t count_;
};

// The least stride of `floats` or more that is an odd number of cache lines, so that what lies so far apart does not
// compete for the same sets of the cache.
constexpr int64_t SpreadStride(int64_t floats) {
  constexpr int64_t kLine = kAlignment / kFloatBytes;
  return (CeilDiv(floats, kLine) | 1) * kLine;
}

}  // namespace haft
