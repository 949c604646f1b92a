#include "kernels/onednn.h"

#include "base/platform.h"
#include "kernels/families.h"
#include "onednn/module.h"
#include "runtime/compute_thread.h"

namespace haft::onednn {
namespace {

// A rough size of the code that oneDNN generates for a primitive.
constexpr int64_t kPrimitiveBytes = 256 * kKiB;

const Module& Loaded() {
  static const Module* const module = [] {
    void* entry = platform::LoadFromOwnFolder("haft_onednn.so", "HaftOneDnnModule");
    return reinterpret_cast<decltype(&HaftOneDnnModule)>(entry)();
  }();
  return *module;
}

// oneDNN keeps sizes in ints, and its generated code assumes that every window touches the image.
bool IsOrdinary(const WindowGeometry& geometry) {
  const auto is_ordinary = [](const WindowAxis& axis) {
    const bool is_padded_lightly = axis.pad >= 0 && axis.pad < axis.Span() && axis.PadAfter() < axis.Span();
    return is_padded_lightly && axis.Span() <= axis.input && axis.stride <= axis.input;
  };
  const int64_t largest_image =
      std::max(geometry.InputPixels() * geometry.input_channels, geometry.OutputPixels() * geometry.output_channels);
  return geometry.batch * largest_image < INT32_MAX / 4 &&
         std::all_of(geometry.axes.begin(), geometry.axes.end(), is_ordinary);
}

}  // namespace

std::string Version() {
  return Loaded().Version();
}

bool HasWideKernels() {
  return Loaded().HasWideKernels();
}

std::unique_ptr<Kernel> MakeMatmul(const KernelSpec& spec, const MatmulShape& shape) {
  Needs needs;
  needs.nanos = shape.NanosAt(kNanosPerProduct);
  needs.calls_onednn = true;
  const auto multiply = [shape, module = &Loaded(), a = spec.operands[0].slot, b = spec.operands[1].slot,
                         result = spec.result.slot](const Frame& frame) {
    for (int64_t i = 0; i < shape.batch; i++) {
      const float* left = frame.At<float>(a) + i * shape.m * shape.k;
      const float* right = frame.At<float>(b) + i * shape.k * shape.n;
      if (!module->Multiply(shape, left, right, frame.At<float>(result) + i * shape.m * shape.n)) {
        throw OutOfMemory("oneDNN could not get the memory for a matrix product.");
      }
    }
  };
  return KernelOf(needs, multiply);
}

std::unique_ptr<Kernel> TryConv(const KernelSpec& spec, const WindowGeometry& geometry) {
  if (!IsOrdinary(geometry)) return nullptr;
  std::unique_ptr<Convolution> convolution = Loaded().TryConv(spec.primitive, geometry, TeamSize());
  if (convolution == nullptr) return nullptr;

  const bool makes_filter = spec.primitive == Primitive::kConvFilterGrad;
  const Slot input = (spec.primitive == Primitive::kConvInputGrad ? spec.result : spec.operands[0]).slot;
  const Slot filter = (makes_filter ? spec.result : spec.operands[1]).slot;
  const Slot output = (spec.primitive == Primitive::kConv ? spec.result : spec.operands[makes_filter ? 1 : 0]).slot;
  Needs needs;
  needs.nanos = geometry.ConvNanos();
  needs.workspace_bytes = convolution->WorkspaceBytes();
  needs.held_bytes = kPrimitiveBytes;
  needs.calls_onednn = true;
  return KernelOf(needs, [input, filter, output, convolution = std::move(convolution)](const Frame& frame) {
    convolution->Run(frame.At(input), frame.At(filter), frame.At(output), frame.workspace);
  });
}

}  // namespace haft::onednn
