// The transforms of Winograd's F(2 × 2, 3 × 3), with a channel in each lane.
//
// A 3 × 3 filter over a patch of 4 × 4 pixels gives 2 × 2 outputs. With both transformed to 16 points, that takes 16
// multiplications and not 36. The transforms only add, subtract and halve, and no output involves a pixel outside its
// own window, so rounding errors stay as small as those of the direct sum. Larger patches have neither property.

#pragma once

#include <array>
#include <cstdint>

#include "simd/finish.h"

namespace haft::simd {

constexpr int64_t kWinogradPoints = 16;

// The channels of each point, `stride` elements apart.
struct Points {
  float* data;
  int64_t stride;
};

struct WinogradLoops {
  // Takes the taps' channels, `tap_stride` elements apart.
  void (*from_filter)(const float* taps, int64_t tap_stride, Points points, int64_t channels);
  void (*from_patch)(const std::array<const float*, 16>& pixels, Points points, int64_t channels);
  // An output that is not wanted is given the place of the first. Returns whether all sums were finite.
  bool (*to_outputs)(Points points, const std::array<float*, 4>& outputs, int64_t channels, const Finish& finish,
                     int64_t first_channel);

  // The transposes of `to_outputs` and `from_filter`, for the filter's gradient.
  void (*from_outputs)(const std::array<const float*, 4>& outputs, Points points, int64_t channels);
  bool (*to_filter)(Points points, float* taps, int64_t tap_stride, int64_t channels);
};

WinogradLoops FindWinogradLoops();

}  // namespace haft::simd
