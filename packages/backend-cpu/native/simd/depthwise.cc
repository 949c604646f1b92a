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
    // Short rows come with so many channels that their next outputs would not fit the cache.
    const bool fetches_outputs = run.outputs > 2 * kDepthwisePixels && first + kDepthwisePixels < run.outputs;
    const float* next_outputs = fetches_outputs ? starts[0] + kDepthwisePixels * run.channels : nullptr;
    // Only the last lines are new to the cache, as the row of outputs above has read the others.
    const float* next_inputs[kStride];
    for (int i = 0; i < kStride; i++) {
      const int64_t line = std::max<int64_t>(run.lines - 1 - i, 0);
      const float* inner = run.pixels[line * run.line_length + first * kStride + kTaps - 1];
      next_inputs[i] = inner + kDepthwisePixels * kStride * run.channels;
    }
    ForEachChannelVector(run.channels, [&](auto d, int64_t channel) HAFT_IN_PLACE {
      // The channel loop jumps about too much for the processor's own prefetching, so the next pixels are fetched here.
      constexpr int64_t kShare = kDepthwisePixels * hn::MaxLanes(decltype(d)());
      for (int i = 0; i < kStride; i++)
        PrefetchFloats<kShare * kStride>(next_inputs[i] + channel * kDepthwisePixels * kStride);
      if (next_outputs != nullptr) PrefetchFloats<kShare>(next_outputs + channel * kDepthwisePixels);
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
