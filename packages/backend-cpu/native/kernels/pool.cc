// Max and average pooling with their transposes, for every real dtype.

#include "kernels/arithmetic.h"
#include "kernels/families.h"
#include "kernels/window.h"
#include "simd/windows.h"

namespace haft {
namespace {

// A larger window is summed in float64.
constexpr double kMostFloatTaps = 1024;

// Calls `body(input, output)` for each channel of each pixel. A tap's offset is added to `input`.
template <class Body>
void ForEachWindow(const WindowGeometry& geometry, const WindowRun& run, Body body) {
  const int64_t channels = geometry.input_channels;
  for (int64_t pixel = 0; pixel < run.pixels; pixel++) {
    for (int64_t c = 0; c < channels; c++) body(pixel * run.step + c, run.output + pixel * channels + c);
  }
}

// The position of the first maximum of a window that is not empty.
template <class T>
int64_t FindWinner(const WindowRun& run, const void* image, int64_t input) {
  const auto* x = static_cast<const T*>(image);
  int64_t winner = input + run.taps[0].input;
  for (int64_t t = 1; t < run.tap_count; t++) {
    if (Max::Beats(x[input + run.taps[t].input], x[winner])) winner = input + run.taps[t].input;
  }
  return winner;
}

template <class T, bool kIsMaximum>
void PickAtMaxima(const WindowGeometry& geometry, const WindowRun& run, void* y, const void* x, const void* values) {
  const T of_nothing = kIsMaximum ? Max::Identity<T>() : 0;
  ForEachWindow(geometry, run, [&](int64_t input, int64_t output) {
    const bool is_empty = run.tap_count == 0;
    static_cast<T*>(y)[output] = is_empty ? of_nothing : static_cast<const T*>(values)[FindWinner<T>(run, x, input)];
  });
}

template <class T, class Combine>
void MaxPoolGrad(const WindowGeometry& geometry, const WindowRun& run, void* dx, const void* x, const void* dy) {
  if (run.tap_count == 0) return;
  ForEachWindow(geometry, run, [&](int64_t input, int64_t output) {
    T& sum = static_cast<T*>(dx)[FindWinner<T>(run, x, input)];
    sum = Combine::Apply(sum, static_cast<const T*>(dy)[output]);
  });
}

template <class T>
void AvgPool(const WindowGeometry& geometry, const WindowRun& run, void* y, const void* x, const void* /*b*/) {
  ForEachWindow(geometry, run, [&](int64_t input, int64_t output) {
    double sum = 0;
    for (int64_t t = 0; t < run.tap_count; t++) sum += static_cast<const T*>(x)[input + run.taps[t].input];
    static_cast<T*>(y)[output] = static_cast<T>(sum / static_cast<double>(run.tap_count));
  });
}

template <class T>
void AvgPoolGrad(const WindowGeometry& geometry, const WindowRun& run, void* dx, const void* dy, const void* /*b*/) {
  ForEachWindow(geometry, run, [&](int64_t input, int64_t output) {
    const T share = static_cast<const T*>(dy)[output] / static_cast<T>(run.tap_count);
    for (int64_t t = 0; t < run.tap_count; t++) static_cast<T*>(dx)[input + run.taps[t].input] += share;
  });
}

WindowFunction FindGenericPool(Primitive primitive, DType dtype) {
  if (primitive == Primitive::kMaxPoolGrad && dtype == DType::kBool) return MaxPoolGrad<uint8_t, Max>;
  return VisitReal(dtype, [&](auto tag) -> WindowFunction {
    using T = TypeOf<decltype(tag)>;
    if (primitive == Primitive::kMaxPool) return PickAtMaxima<T, true>;
    if (primitive == Primitive::kMaxPoolSelect) return PickAtMaxima<T, false>;
    if (primitive == Primitive::kMaxPoolGrad) return MaxPoolGrad<T, Add>;
    if constexpr (std::is_floating_point_v<T>) return primitive == Primitive::kAvgPool ? AvgPool<T> : AvgPoolGrad<T>;
    Refuse("floats to average");
  });
}

WindowFunction FindVectorPool(Primitive primitive, DType dtype, const WindowGeometry& geometry) {
  double taps = 1;
  for (const WindowAxis& axis : geometry.axes) taps *= static_cast<double>(std::min(axis.taps, axis.input));
  if (dtype != DType::kFloat32 || (primitive == Primitive::kAvgPool && taps > kMostFloatTaps)) return nullptr;
  return simd::FindChannelwiseWindow(primitive);
}

bool CoversEachPixelOnce(const WindowGeometry& geometry) {
  return std::all_of(geometry.axes.begin(), geometry.axes.end(), [](const WindowAxis& axis) {
    return axis.pad == 0 && axis.PadAfter() == 0 && (axis.stride == axis.taps || axis.output == 1);
  });
}

}  // namespace

// The parameters are a list each of window sizes, strides and padding.
std::unique_ptr<Kernel> MakePool(const KernelSpec& spec) {
  const Primitive primitive = spec.primitive;
  const bool is_gradient = primitive == Primitive::kMaxPoolGrad || primitive == Primitive::kAvgPoolGrad;
  const bool takes_two = primitive == Primitive::kMaxPoolGrad || primitive == Primitive::kMaxPoolSelect;
  const size_t axes = spec.result.shape.size() == 5 ? 3 : 2;
  RequireCounts(spec, takes_two ? 2 : 1, 3 * axes);
  const DType dtype = spec.result.dtype;
  const Tensor& image = is_gradient ? spec.result : spec.operands.front();
  const Tensor& output = is_gradient ? spec.operands.back() : spec.result;
  RequireType(spec.operands.front(), dtype, primitive == Primitive::kAvgPoolGrad ? output.shape : image.shape);
  RequireType(spec.operands.back(), dtype, is_gradient ? output.shape : image.shape);

  const auto list = [&](size_t index) { return Shape(&spec.params[index * axes], &spec.params[index * axes] + axes); };
  const WindowGeometry geometry = MakeGeometry(image.shape, output.shape, {list(0), list(1), Shape(axes, 1), list(2)});
  Require(geometry.input_channels == geometry.output_channels, "a pool to keep its channels");
  if (output.count == 0) return MakeZeros(spec.result);

  const double nanos_per_vector_tap = Nanos(geometry.input_channels, 4 * kNanosPerByte);
  if (primitive == Primitive::kMaxPoolGrad && dtype == DType::kFloat32 && CoversEachPixelOnce(geometry)) {
    return MakeWindowKernel(spec, geometry, WindowResult::kPerWindow, simd::FindTiledMaxPoolGrad(),
                            nanos_per_vector_tap);
  }
  const WindowResult kind = is_gradient ? WindowResult::kAddedToImage : WindowResult::kPerWindow;
  if (const WindowFunction vectorised = FindVectorPool(primitive, dtype, geometry)) {
    return MakeWindowKernel(spec, geometry, kind, vectorised, nanos_per_vector_tap);
  }
  const double nanos_per_tap = Nanos(geometry.input_channels, kNanosPerScalar);
  return MakeWindowKernel(spec, geometry, kind, FindGenericPool(primitive, dtype), nanos_per_tap);
}

}  // namespace haft
