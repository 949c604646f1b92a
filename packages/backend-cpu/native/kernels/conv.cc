// Convolution and its two transposes: the choice of a kernel, and the plain one that serves every dtype.

#include "kernels/arithmetic.h"
#include "kernels/families.h"
#include "kernels/onednn.h"
#include "kernels/patch_conv.h"
#include "kernels/window.h"
#include "runtime/compute_thread.h"
#include "simd/windows.h"

namespace haft {
namespace {

constexpr double kLeastOneDnnNanos = 50000;
constexpr int64_t kMostPatchFilterSize = 256 * kKiB;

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

WindowResult ResultOf(Primitive primitive) {
  if (primitive == Primitive::kConv) return WindowResult::kPerWindow;
  return primitive == Primitive::kConvInputGrad ? WindowResult::kAddedToImage : WindowResult::kAddedToFilter;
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

// oneDNN pads channels to whole vectors, and costs too much to set up for a small problem. Without AVX-512 it is also
// slower than patches, as long as the filter stays in cache and there are bands enough for every thread.
bool SuitsOneDnn(Primitive primitive, const WindowGeometry& geometry) {
  if (geometry.ConvNanos() < kLeastOneDnnNanos) return false;
  if (!CanUsePatches(primitive, geometry)) return true;
  if (geometry.GroupInputs() < 16 || geometry.GroupOutputs() < 16) return false;
  const bool has_few_bands = geometry.batch * geometry.OutputPixels() < int64_t{64} * TeamSize();
  return onednn::HasWideKernels() || geometry.FilterSize() > kMostPatchFilterSize || has_few_bands;
}

std::unique_ptr<Kernel> MakeFloatConv(const KernelSpec& spec, const WindowGeometry& geometry) {
  if (geometry.groups > 1 && geometry.GroupInputs() == 1 && geometry.GroupOutputs() == 1) {
    const WindowFunction depthwise = simd::FindChannelwiseWindow(spec.primitive);
    const double nanos_per_tap = Nanos(geometry.groups, 4 * kNanosPerProduct);
    return ThenEpilogue(MakeWindowKernel(spec, geometry, ResultOf(spec.primitive), depthwise, nanos_per_tap), spec);
  }
  if (SuitsOneDnn(spec.primitive, geometry)) {
    if (auto kernel = onednn::TryConv(spec, geometry)) return ThenEpilogue(std::move(kernel), spec);
  }
  std::unique_ptr<Kernel> plain = MakePlainConv(spec, geometry);
  if (!CanUsePatches(spec.primitive, geometry)) return plain;
  return MakePatchConv(spec, geometry, std::move(plain));
}

}  // namespace

// The parameters are a list each of strides, dilations and padding, and then the number of groups.
std::unique_ptr<Kernel> MakeConv(const KernelSpec& spec) {
  const size_t axes = spec.result.shape.size() == 5 ? 3 : 2;
  RequireCounts(spec, 2, 3 * axes + 1);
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
  geometry.groups = spec.params.back();
  Require(geometry.groups > 0 && geometry.output_channels % geometry.groups == 0, "groups that divide the channels");
  Require(CheckedProduct(filter.shape[axes], geometry.groups) == geometry.input_channels &&
              filter.shape.back() == geometry.output_channels,
          "a filter with the channels of its image and its output");
  return dtype == DType::kFloat32 ? MakeFloatConv(spec, geometry) : MakePlainConv(spec, geometry);
}

}  // namespace haft
