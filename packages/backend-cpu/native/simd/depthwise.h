// The inner loop of a float32 depthwise convolution, with a channel in each lane.

#pragma once

#include <cstdint>

#include "simd/finish.h"

namespace haft::simd {

// Outputs go through the registers this many at a time.
constexpr int64_t kDepthwisePixels = 7;

// Neighbouring outputs. Their windows are cut into lines of neighbouring taps, and tap `t` of line `l` of output `o`
// reads `pixels[l * line_length + o * stride + t]`. There are entries for a whole number of kDepthwisePixels.
struct DepthwiseRun {
  const float* const* pixels;
  int64_t lines;
  int64_t line_length;
  const float* filter;
  int64_t channels;
  float* result;
  int64_t outputs;
  const Finish* finish;
};

using DepthwiseLoop = void (*)(const DepthwiseRun& run);

// The loop for lines of `taps`, or null. There is always one for a single tap and a stride of 1.
DepthwiseLoop FindDepthwiseLoop(int64_t taps, int64_t stride);

}  // namespace haft::simd
