// Convolution and its two transposes: the choice of a kernel, and the plain one that serves every dtype.

#include "kernels/conv.h"

#include "kernels/arithmetic.h"
#include "kernels/families.h"
#include "kernels/onednn.h"
#include "simd/windows.h"

namespace haft {
namespace {

constexpr double kLeastOneDnnNanos = 50000;
// The gradient of a smaller filter is too few blocks for the threads, so they divide the pixels instead.
constexpr int64_t kLeastSplitFilterSize = 16 * kKiB;
// A smaller part of the filter for each tap and group is not worth a matrix product.
constexpr int64_t kLeastTapSize = 16;

// Calls `body(input, filter, output)` with the offsets of one input channel, its row of the filter, and the output
// channels of its group, for each tap of each window.
template <class Body>
void ForEachFilterRow(const WindowGeometry& geometry, const WindowRun& run, Body body) {
  const int64_t inputs = geometry.GroupInputs();
  const int64_t outputs = geometry.GroupOutputs();
  for (int64_t pixel = 0; pixel < run.pixels; pixel++) {
    for (int64_t t = 0; t < run.tap_count; t++) {
      for (int64_t group = 0; group < geometry.groups; group++) {
        const int64_t input = run.taps[t].input + pixel * run.step + group * inputs;
        const int64_t filter = run.taps[t].index * inputs * geometry.output_channels + group * outputs;
        const int64_t output = run.output + pixel * geometry.output_channels + group * outputs;
        for (int64_t i = 0; i < inputs; i++) body(input + i, filter + i * geometry.output_channels, output);
      }
    }
  }
}

template <class T>
void Forward(const WindowGeometry& geometry, const WindowRun& run, void* y, const void* x, const void* weights) {
  const int64_t outputs = geometry.GroupOutputs();
  std::fill_n(static_cast<T*>(y) + run.output, run.pixels * geometry.output_channels, T{0});
  ForEachFilterRow(geometry, run, [=](int64_t input, int64_t filter, int64_t output) {
    const T scale = static_cast<const T*>(x)[input];
    AddScaled(static_cast<T*>(y) + output, scale, static_cast<const T*>(weights) + filter, outputs);
  });
}

template <class T>
void InputGrad(const WindowGeometry& geometry, const WindowRun& run, void* dx, const void* dy, const void* weights) {
  const int64_t outputs = geometry.GroupOutputs();
  ForEachFilterRow(geometry, run, [=](int64_t input, int64_t filter, int64_t output) {
    T& sum = static_cast<T*>(dx)[input];
    sum = Add::Apply(sum, Dot(static_cast<const T*>(dy) + output, 1, static_cast<const T*>(weights) + filter, outputs));
  });
}

template <class T>
void FilterGrad(const WindowGeometry& geometry, const WindowRun& run, void* dfilter, const void* x, const void* dy) {
  const int64_t outputs = geometry.GroupOutputs();
  ForEachFilterRow(geometry, run, [=](int64_t input, int64_t filter, int64_t output) {
    const T scale = static_cast<const T*>(x)[input];
    AddScaled(static_cast<T*>(dfilter) + filter, scale, static_cast<const T*>(dy) + output, outputs);
  });
}

std::unique_ptr<Kernel> MakePlainConv(const KernelSpec& spec, const WindowGeometry& geometry) {
  const auto function = VisitReal(spec.result.dtype, [&](auto tag) -> WindowFunction {
    using T = Signless<TypeOf<decltype(tag)>>;
    if (spec.primitive == Primitive::kConv) return Forward<T>;
    return spec.primitive == Primitive::kConvInputGrad ? InputGrad<T> : FilterGrad<T>;
  });
  const double nanos_per_tap = Nanos(geometry.GroupInputs() * geometry.output_channels, kNanosPerScalar);
  return ThenEpilogue(MakeWindowKernel(spec, geometry, ResultOf(spec.primitive), function, nanos_per_tap), spec);
}

// Whether each pixel is a window of its own, which makes the images rows of one matrix.
bool IsPointwise(const WindowGeometry& geometry) {
  return geometry.groups == 1 && std::all_of(geometry.axes.begin(), geometry.axes.end(), [](const WindowAxis& axis) {
           return axis.taps == 1 && axis.stride == 1 && axis.pad == 0 && axis.input == axis.output;
         });
}

MatmulShape PointwiseShape(Primitive primitive, const WindowGeometry& geometry) {
  const int64_t pixels = geometry.batch * geometry.OutputPixels();
  const int64_t inputs = geometry.input_channels;
  const int64_t outputs = geometry.output_channels;
  if (primitive == Primitive::kConv) return {1, pixels, outputs, inputs, false, false};
  if (primitive == Primitive::kConvInputGrad) return {1, pixels, inputs, outputs, false, true};
  return {1, inputs, outputs, pixels, true, false};
}

std::unique_ptr<Kernel> MakeChannelwiseConv(const KernelSpec& spec, const WindowGeometry& geometry) {
  const WindowFunction function = simd::FindChannelwiseWindow(spec.primitive);
  const double nanos_per_tap = Nanos(geometry.groups, 4 * kNanosPerProduct);
  auto exact = ThenEpilogue(MakeWindowKernel(spec, geometry, ResultOf(spec.primitive), function, nanos_per_tap), spec);
  if (spec.primitive != Primitive::kConv || !CanUsePatches(spec.primitive, geometry)) return exact;
  return MakeDepthwiseConv(spec, geometry, std::move(exact));
}

std::unique_ptr<Kernel> MakeFloatConv(const KernelSpec& spec, const WindowGeometry& geometry) {
  const bool makes_filter = spec.primitive == Primitive::kConvFilterGrad;
  const bool splits_pixels = makes_filter && geometry.FilterSize() < kLeastSplitFilterSize;
  if (IsPointwise(geometry) && !splits_pixels) return MakeFloatMatmul(spec, PointwiseShape(spec.primitive, geometry));
  const int64_t tap_size = geometry.GroupInputs() * geometry.GroupOutputs();
  if (geometry.groups > 1 && tap_size == 1) return MakeChannelwiseConv(spec, geometry);

  const bool can_use_patches = CanUsePatches(spec.primitive, geometry);
  if (!can_use_patches && geometry.ConvNanos() >= kLeastOneDnnNanos) {
    if (auto kernel = onednn::TryConv(spec, geometry)) return ThenEpilogue(std::move(kernel), spec);
  }
  auto exact = tap_size >= kLeastTapSize ? MakeTapConv(spec, geometry) : MakePlainConv(spec, geometry);
  if (!can_use_patches) return exact;
  auto direct = (makes_filter ? MakePatchFilterGrad : MakePatchConv)(spec, geometry, std::move(exact));
  if (!SuitsWinograd(geometry)) return direct;
  return (makes_filter ? MakeWinogradFilterGrad : MakeWinogradConv)(spec, geometry, std::move(direct));
}

}  // namespace

WindowGeometry ForwardGeometry(Primitive primitive, WindowGeometry geometry) {
  if (primitive != Primitive::kConvInputGrad) return geometry;
  std::swap(geometry.input_channels, geometry.output_channels);
  for (WindowAxis& axis : geometry.axes) {
    std::swap(axis.input, axis.output);
    axis.pad = axis.Span() - 1 - axis.pad;
  }
  return geometry;
}

// The parameters are a list each of strides, dilations and padding, the number of groups, and whether the
// padding is zeros.
std::unique_ptr<Kernel> MakeConv(const KernelSpec& spec) {
  const size_t axes = spec.result.shape.size() == 5 ? 3 : 2;
  RequireCounts(spec, 2, 3 * axes + 2);
  const bool is_input_grad = spec.primitive == Primitive::kConvInputGrad;
  const bool is_filter_grad = spec.primitive == Primitive::kConvFilterGrad;
  const Tensor& image = is_input_grad ? spec.result : spec.operands[0];
  const Tensor& filter = is_filter_grad ? spec.result : spec.operands[1];
  const Tensor& output = spec.primitive == Primitive::kConv ? spec.result : spec.operands[is_filter_grad ? 1 : 0];
  const DType dtype = spec.result.dtype;
  Require(!is_filter_grad || !spec.region, "no epilogue on a filter's gradient");
  Require(spec.operands[0].dtype == dtype && spec.operands[1].dtype == dtype, "one dtype in a convolution");
  Require(filter.shape.size() == axes + 2, "a filter of its image's rank");

  const auto list = [&](size_t index) { return Shape(&spec.params[index * axes], &spec.params[index * axes] + axes); };
  const Shape taps(filter.shape.begin(), filter.shape.end() - 2);
  WindowGeometry geometry = MakeGeometry(image.shape, output.shape, {taps, list(0), list(1), list(2)});
  if (spec.operands[0].count == 0 || spec.operands[1].count == 0) return ThenEpilogue(MakeZeros(spec.result), spec);
  geometry.groups = spec.params[3 * axes];
  geometry.pads_with_zeros = spec.params.back() != 0;
  Require(geometry.groups > 0 && geometry.output_channels % geometry.groups == 0, "groups that divide the channels");
  Require(CheckedProduct(filter.shape[axes], geometry.groups) == geometry.input_channels &&
              filter.shape.back() == geometry.output_channels,
          "a filter with the channels of its image and its output");
  return dtype == DType::kFloat32 ? MakeFloatConv(spec, geometry) : MakePlainConv(spec, geometry);
}

}  // namespace haft
