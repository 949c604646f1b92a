#include "simd/depthwise.h"

#include <algorithm>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "simd/depthwise.cc"
#include <hwy/foreach_target.h>  // Recompiles this file per instruction set; must precede highway.h.
#include <hwy/highway.h>

#include "simd/tile-inl.h"

HWY_BEFORE_NAMESPACE();
namespace haft::simd::HWY_NAMESPACE {

namespace {

// Each input is loaded once for all the windows that it lies in.
template <int kTaps, int kStride, class D>
HWY_INLINE void AddLine(D d, Tile<D, kDepthwisePixels, 1>& tile, const float* const* pixels, int64_t channel,
                        const float* filter, int64_t channels) {
  hn::Vec<D> weights[kTaps];
#pragma GCC unroll 8
  for (int t = 0; t < kTaps; t++) weights[t] = hn::LoadU(d, filter + t * channels);
#pragma GCC unroll 32
  for (int x = 0; x < (kDepthwisePixels - 1) * kStride + kTaps; x++) {
    const auto input = hn::LoadU(d, pixels[x] + channel);
#pragma GCC unroll 8
    for (int t = 0; t < kTaps; t++) {
      const int output = (x - t) / kStride;
      if (x < t || (x - t) % kStride != 0 || output >= kDepthwisePixels) continue;
      AddProductTo(tile.sums[output][0], input, weights[t]);
    }
  }
}

template <int kTaps, int kStride>
void Depthwise(const DepthwiseRun& shared) {
  const DepthwiseRun run = shared;
  for (int64_t first = 0; first < run.outputs; first += kDepthwisePixels) {
    float* starts[kDepthwisePixels];
    for (int i = 0; i < kDepthwisePixels; i++)
      starts[i] = run.result + std::min(first + i, run.outputs - 1) * run.channels;
    ForEachChannelVector(run.channels, [&](auto d, int64_t channel) HAFT_IN_PLACE {
      Tile<decltype(d), kDepthwisePixels, 1> tile;
      tile.Clear();
      for (int64_t line = 0; line < run.lines; line++) {
        AddLine<kTaps, kStride>(d, tile, run.pixels + line * run.line_length + first * kStride, channel,
                                run.filter + line * kTaps * run.channels + channel, run.channels);
      }
      const auto out = [&](int i) HAFT_IN_PLACE { return starts[i] + channel; };
      tile.Apply(*run.finish, out, channel);
      tile.Store(out);
    });
  }
}

}  // namespace

DepthwiseLoop DepthwiseLoopOf(int64_t taps, int64_t stride) {
  if (stride == 1 && taps == 1) return Depthwise<1, 1>;
  if (stride == 1 && taps == 3) return Depthwise<3, 1>;
  if (stride == 2 && taps == 3) return Depthwise<3, 2>;
  if (stride == 1 && taps == 5) return Depthwise<5, 1>;
  if (stride == 1 && taps == 7) return Depthwise<7, 1>;
  return nullptr;
}

}  // namespace haft::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace haft::simd {

HWY_EXPORT(DepthwiseLoopOf);

DepthwiseLoop FindDepthwiseLoop(int64_t taps, int64_t stride) {
  return HWY_DYNAMIC_DISPATCH(DepthwiseLoopOf)(taps, stride);
}

}  // namespace haft::simd
#endif
