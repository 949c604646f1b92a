#include "simd/winograd.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "simd/winograd.cc"
#include <hwy/foreach_target.h>  // Recompiles this file per instruction set; must precede highway.h.
#include <hwy/highway.h>

#include "simd/tile-inl.h"

HWY_BEFORE_NAMESPACE();
namespace haft::simd::HWY_NAMESPACE {

namespace {

// The transforms along one axis.

struct FromFilterLine {
  static constexpr int kFrom = 3;
  static constexpr int kTo = 4;
  template <class D, class V>
  static HWY_INLINE void Apply(D d, const V (&g)[kFrom], V (&u)[kTo]) {
    const V ends = hn::Add(g[0], g[2]);
    u[0] = g[0];
    u[1] = hn::Mul(hn::Add(ends, g[1]), hn::Set(d, 0.5F));
    u[2] = hn::Mul(hn::Sub(ends, g[1]), hn::Set(d, 0.5F));
    u[3] = g[2];
  }
};

struct FromPatchLine {
  static constexpr int kFrom = 4;
  static constexpr int kTo = 4;
  template <class D, class V>
  static HWY_INLINE void Apply(D /*d*/, const V (&x)[kFrom], V (&v)[kTo]) {
    v[0] = hn::Sub(x[0], x[2]);
    v[1] = hn::Add(x[1], x[2]);
    v[2] = hn::Sub(x[2], x[1]);
    v[3] = hn::Sub(x[3], x[1]);
  }
};

struct ToOutputsLine {
  static constexpr int kFrom = 4;
  static constexpr int kTo = 2;
  template <class D, class V>
  static HWY_INLINE void Apply(D /*d*/, const V (&m)[kFrom], V (&y)[kTo]) {
    y[0] = hn::Add(m[0], hn::Add(m[1], m[2]));
    y[1] = hn::Add(m[3], hn::Sub(m[1], m[2]));
  }
};

struct FromOutputsLine {
  static constexpr int kFrom = 2;
  static constexpr int kTo = 4;
  template <class D, class V>
  static HWY_INLINE void Apply(D /*d*/, const V (&y)[kFrom], V (&m)[kTo]) {
    m[0] = y[0];
    m[1] = hn::Add(y[0], y[1]);
    m[2] = hn::Sub(y[0], y[1]);
    m[3] = y[1];
  }
};

struct ToFilterLine {
  static constexpr int kFrom = 4;
  static constexpr int kTo = 3;
  template <class D, class V>
  static HWY_INLINE void Apply(D d, const V (&u)[kFrom], V (&g)[kTo]) {
    const V middle = hn::Mul(hn::Add(u[1], u[2]), hn::Set(d, 0.5F));
    g[0] = hn::Add(u[0], middle);
    g[1] = hn::Mul(hn::Sub(u[1], u[2]), hn::Set(d, 0.5F));
    g[2] = hn::Add(u[3], middle);
  }
};

// Transforms a square along both axes. `source(i)` and `sink(i, vector)` count through it row by row.
template <class Line, class D, class Source, class Sink>
HWY_INLINE void Transform(D d, const Source& source, const Sink& sink) {
  using V = hn::Vec<D>;
  V rows[Line::kFrom][Line::kTo];
#pragma GCC unroll 4
  for (int y = 0; y < Line::kFrom; y++) {
    V row[Line::kFrom];
#pragma GCC unroll 4
    for (int x = 0; x < Line::kFrom; x++) row[x] = hn::LoadU(d, source(y * Line::kFrom + x));
    Line::Apply(d, row, rows[y]);
  }
#pragma GCC unroll 4
  for (int x = 0; x < Line::kTo; x++) {
    V column[Line::kFrom];
    V transformed[Line::kTo];
#pragma GCC unroll 4
    for (int y = 0; y < Line::kFrom; y++) column[y] = rows[y][x];
    Line::Apply(d, column, transformed);
#pragma GCC unroll 4
    for (int y = 0; y < Line::kTo; y++) sink(y * Line::kTo + x, transformed[y]);
  }
}

template <class Line, class Source>
HWY_INLINE void ToPoints(const Source& source, Points points, int64_t channels) {
  ForEachChannelVector(channels, [&](auto d, int64_t c) HAFT_IN_PLACE {
    Transform<Line>(
        d, [&](int i) HAFT_IN_PLACE { return source(i) + c; },
        [&](int i, auto point) HAFT_IN_PLACE { hn::StoreU(point, d, points.data + i * points.stride + c); });
  });
}

// Returns whether all that it gave to `sink` was finite.
template <class Line, class D, class Sink>
HWY_INLINE bool FromPoints(D d, Points points, int64_t channel, const Sink& sink) {
  auto total = hn::Zero(d);
  Transform<Line>(
      d, [&](int i) HAFT_IN_PLACE { return points.data + i * points.stride + channel; },
      [&](int i, auto value) HAFT_IN_PLACE {
        total = hn::Add(total, value);
        sink(i, value);
      });
  return hn::AllFalse(d, hn::IsNaN(hn::Sub(total, total)));
}

void FromFilter(const float* taps, int64_t tap_stride, Points points, int64_t channels) {
  ToPoints<FromFilterLine>([=](int i) { return taps + i * tap_stride; }, points, channels);
}

void FromPatch(const std::array<const float*, 16>& pixels, Points points, int64_t channels) {
  ToPoints<FromPatchLine>([&](int i) { return pixels[i]; }, points, channels);
}

void FromOutputs(const std::array<const float*, 4>& outputs, Points points, int64_t channels) {
  ToPoints<FromOutputsLine>([outputs](int i) { return outputs[i]; }, points, channels);
}

bool ToOutputs(Points points, const std::array<float*, 4>& outputs, int64_t channels, const Finish& finish,
               int64_t first_channel) {
  bool is_finite = true;
  ForEachChannelVector(channels, [&](auto d, int64_t c) HAFT_IN_PLACE {
    Tile<decltype(d), 4, 1> tile;
    is_finite &= FromPoints<ToOutputsLine>(d, points, c, [&](int i, auto sum) HAFT_IN_PLACE { tile.sums[i][0] = sum; });
    const auto out = [&](int i) HAFT_IN_PLACE { return outputs[i] + c; };
    tile.Apply(finish, out, first_channel + c);
    tile.Store(out);
  });
  return is_finite;
}

bool ToFilter(Points points, float* taps, int64_t tap_stride, int64_t channels) {
  bool is_finite = true;
  ForEachChannelVector(channels, [&](auto d, int64_t c) HAFT_IN_PLACE {
    const auto store = [&](int i, auto tap) HAFT_IN_PLACE { hn::StoreU(tap, d, taps + i * tap_stride + c); };
    is_finite &= FromPoints<ToFilterLine>(d, points, c, store);
  });
  return is_finite;
}

}  // namespace

WinogradLoops WinogradLoopsOf() {
  return {FromFilter, FromPatch, ToOutputs, FromOutputs, ToFilter};
}

}  // namespace haft::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace haft::simd {

HWY_EXPORT(WinogradLoopsOf);

WinogradLoops FindWinogradLoops() {
  return HWY_DYNAMIC_DISPATCH(WinogradLoopsOf)();
}

}  // namespace haft::simd
#endif
