// Pooling and depthwise convolution on float32, with a channel in each lane.

#include "simd/windows.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "simd/windows.cc"
#include <hwy/foreach_target.h>  // Recompiles this file per instruction set; must precede highway.h.
#include <hwy/highway.h>

#include "simd/vector-inl.h"

HWY_BEFORE_NAMESPACE();
namespace haft::simd::HWY_NAMESPACE {

namespace {

// Calls `body(d, input, output)` for each vector of channels of each pixel. A tap's offset is added to `input`.
template <class Body>
HWY_INLINE void ForEachWindow(int64_t channels, const WindowRun& run, const Body& body) {
  for (int64_t pixel = 0; pixel < run.pixels; pixel++) {
    const int64_t input = pixel * run.step;
    const int64_t output = run.output + pixel * channels;
    ForEachVector(channels, [&](auto d, int64_t c) HWY_ATTR { body(d, input + c, output + c); });
  }
}

template <class D>
HWY_INLINE void AddTo(D d, float* sums, hn::Vec<D> addend) {
  hn::StoreU(hn::Add(hn::LoadU(d, sums), addend), d, sums);
}

// The offsets of a run's taps. With a count that is known here, they stay in registers and their loops unroll.
template <int64_t kCount>
class FixedTaps {
 public:
  HWY_INLINE explicit FixedTaps(const WindowRun& run) {
    for (int64_t t = 0; t < kCount; t++) offsets_[t] = run.taps[t].input;
  }
  static constexpr int64_t size() { return kCount; }
  HWY_INLINE int64_t operator[](int64_t t) const { return offsets_[t]; }

 private:
  int64_t offsets_[kCount];
};

class AnyTaps {
 public:
  HWY_INLINE explicit AnyTaps(const WindowRun& run) : taps_(run.taps), count_(run.tap_count) {}
  HWY_INLINE int64_t size() const { return count_; }
  HWY_INLINE int64_t operator[](int64_t t) const { return taps_[t].input; }

 private:
  const Tap* taps_;
  int64_t count_;
};

// As ForEachWindow, and passes the taps too. Nearly all pools are 2 × 2 or 3 × 3.
template <class Body>
HWY_INLINE void ForEachPool(int64_t channels, const WindowRun& run, const Body& body) {
  const auto with = [&](const auto taps) HWY_ATTR {
    ForEachWindow(channels, run, [&](auto d, int64_t input, int64_t output) HWY_ATTR { body(d, taps, input, output); });
  };
  if (run.tap_count == 4) return with(FixedTaps<4>(run));
  if (run.tap_count == 9) return with(FixedTaps<9>(run));
  with(AnyTaps(run));
}

template <class Combine, class D, class Taps>
HWY_INLINE hn::Vec<D> CombineTaps(D d, const float* x, const Taps& taps) {
  auto total = taps.size() == 0 ? hn::Set(d, Combine::kIdentity) : hn::LoadU(d, x + taps[0]);
  for (int64_t t = 1; t < taps.size(); t++) total = Combine::Apply(total, hn::LoadU(d, x + taps[t]));
  return total;
}

// These copy the run: the compiler cannot know that their stores leave it alone.

void MaxPool(const WindowGeometry& geometry, const WindowRun& shared, void* y, const void* x, const void* /*b*/) {
  const WindowRun run = shared;
  ForEachPool(geometry.input_channels, run, [=](auto d, const auto& taps, int64_t input, int64_t output) HWY_ATTR {
    hn::StoreU(CombineTaps<Maximum>(d, static_cast<const float*>(x) + input, taps), d, static_cast<float*>(y) + output);
  });
}

template <bool kAdds>
void MaxPoolGrad(const WindowGeometry& geometry, const WindowRun& shared, void* dx, const void* x, const void* dy) {
  const WindowRun run = shared;
  ForEachPool(geometry.input_channels, run, [=](auto d, const auto& taps, int64_t input, int64_t output) HWY_ATTR {
    const float* window = static_cast<const float*>(x) + input;
    const auto maximum = CombineTaps<Maximum>(d, window, taps);
    // The first winner takes the gradient, and leaves zero for any that tie with it.
    auto unclaimed = hn::LoadU(d, static_cast<const float*>(dy) + output);
    for (int64_t t = 0; t < taps.size(); t++) {
      const auto value = hn::LoadU(d, window + taps[t]);
      const auto wins = hn::Or(hn::Eq(value, maximum), hn::IsNaN(value));
      const auto share = hn::IfThenElseZero(wins, unclaimed);
      float* sum = static_cast<float*>(dx) + input + taps[t];
      hn::StoreU(kAdds ? hn::Add(hn::LoadU(d, sum), share) : share, d, sum);
      unclaimed = hn::IfThenZeroElse(wins, unclaimed);
    }
  });
}

void AvgPool(const WindowGeometry& geometry, const WindowRun& shared, void* y, const void* x, const void* /*b*/) {
  const WindowRun run = shared;
  const auto count = static_cast<float>(run.tap_count);
  ForEachPool(geometry.input_channels, run, [=](auto d, const auto& taps, int64_t input, int64_t output) HWY_ATTR {
    const auto sum = CombineTaps<Sum>(d, static_cast<const float*>(x) + input, taps);
    hn::StoreU(hn::Div(sum, hn::Set(d, count)), d, static_cast<float*>(y) + output);
  });
}

void AvgPoolGrad(const WindowGeometry& geometry, const WindowRun& shared, void* dx, const void* dy, const void* /*b*/) {
  const WindowRun run = shared;
  const auto count = static_cast<float>(run.tap_count);
  ForEachWindow(geometry.input_channels, run, [&](auto d, int64_t input, int64_t output) HWY_ATTR {
    const auto share = hn::Div(hn::LoadU(d, static_cast<const float*>(dy) + output), hn::Set(d, count));
    for (int64_t t = 0; t < run.tap_count; t++) AddTo(d, static_cast<float*>(dx) + input + run.taps[t].input, share);
  });
}

// Several pixels share each load of the filter, and their sums do not wait for each other.
template <int kPixels>
HWY_INLINE void DepthwisePixels(int64_t channels, const WindowRun& run, float* y, const float* x, const float* filter) {
  ForEachVector(channels, [&](auto d, int64_t c) HWY_ATTR {
    hn::Vec<decltype(d)> sums[kPixels];
    for (auto& sum : sums) sum = hn::Zero(d);
    for (int64_t t = 0; t < run.tap_count; t++) {
      const auto weight = hn::LoadU(d, filter + run.taps[t].index * channels + c);
      const float* first = x + run.taps[t].input + c;
      for (int p = 0; p < kPixels; p++) sums[p] = hn::MulAdd(hn::LoadU(d, first + p * run.step), weight, sums[p]);
    }
    for (int p = 0; p < kPixels; p++) hn::StoreU(sums[p], d, y + p * channels + c);
  });
}

void Depthwise(const WindowGeometry& geometry, const WindowRun& shared, void* y, const void* x, const void* filter) {
  constexpr int kTogether = 4;
  const WindowRun run = shared;
  const int64_t channels = geometry.input_channels;
  for (int64_t pixel = 0; pixel < run.pixels;) {
    float* output = static_cast<float*>(y) + run.output + pixel * channels;
    const float* input = static_cast<const float*>(x) + pixel * run.step;
    if (pixel + kTogether <= run.pixels) {
      DepthwisePixels<kTogether>(channels, run, output, input, static_cast<const float*>(filter));
      pixel += kTogether;
    } else {
      DepthwisePixels<1>(channels, run, output, input, static_cast<const float*>(filter));
      pixel++;
    }
  }
}

void DepthwiseInputGrad(const WindowGeometry& geometry, const WindowRun& shared, void* dx, const void* dy,
                        const void* filter) {
  const WindowRun run = shared;
  const int64_t channels = geometry.input_channels;
  for (int64_t t = 0; t < run.tap_count; t++) {
    const float* weights = static_cast<const float*>(filter) + run.taps[t].index * channels;
    for (int64_t pixel = 0; pixel < run.pixels; pixel++) {
      const float* upstream = static_cast<const float*>(dy) + run.output + pixel * channels;
      float* sums = static_cast<float*>(dx) + run.taps[t].input + pixel * run.step;
      ForEachVector(channels, [&](auto d, int64_t c) HWY_ATTR {
        const auto sum = hn::MulAdd(hn::LoadU(d, upstream + c), hn::LoadU(d, weights + c), hn::LoadU(d, sums + c));
        hn::StoreU(sum, d, sums + c);
      });
    }
  }
}

void DepthwiseFilterGrad(const WindowGeometry& geometry, const WindowRun& shared, void* dfilter, const void* x,
                         const void* dy) {
  const WindowRun run = shared;
  const int64_t channels = geometry.input_channels;
  const float* upstream = static_cast<const float*>(dy) + run.output;
  for (int64_t t = 0; t < run.tap_count; t++) {
    const float* input = static_cast<const float*>(x) + run.taps[t].input;
    float* sums = static_cast<float*>(dfilter) + run.taps[t].index * channels;
    ForEachVector(channels, [&](auto d, int64_t c) HWY_ATTR {
      auto sum = hn::Zero(d);
      for (int64_t pixel = 0; pixel < run.pixels; pixel++) {
        sum =
            hn::MulAdd(hn::LoadU(d, input + pixel * run.step + c), hn::LoadU(d, upstream + pixel * channels + c), sum);
      }
      AddTo(d, sums + c, sum);
    });
  }
}

}  // namespace

WindowFunction TiledMaxPoolGradOf() {
  return MaxPoolGrad<false>;
}

WindowFunction WindowOf(Primitive primitive) {
  switch (primitive) {
    case Primitive::kMaxPool:
      return MaxPool;
    case Primitive::kMaxPoolGrad:
      return MaxPoolGrad<true>;
    case Primitive::kAvgPool:
      return AvgPool;
    case Primitive::kAvgPoolGrad:
      return AvgPoolGrad;
    case Primitive::kConv:
      return Depthwise;
    case Primitive::kConvInputGrad:
      return DepthwiseInputGrad;
    case Primitive::kConvFilterGrad:
      return DepthwiseFilterGrad;
    default:
      return nullptr;
  }
}

}  // namespace haft::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace haft::simd {

HWY_EXPORT(WindowOf);
HWY_EXPORT(TiledMaxPoolGradOf);

WindowFunction FindTiledMaxPoolGrad() {
  return HWY_DYNAMIC_DISPATCH(TiledMaxPoolGradOf)();
}

WindowFunction FindChannelwiseWindow(Primitive primitive) {
  return HWY_DYNAMIC_DISPATCH(WindowOf)(primitive);
}

}  // namespace haft::simd
#endif
