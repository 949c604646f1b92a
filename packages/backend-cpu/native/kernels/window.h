// Slides a window over images, for convolution and pooling.

#pragma once

#include <array>
#include <memory>

#include "kernels/kernel.h"

namespace haft {

// Output position `o` and tap `t` meet input position `o * stride + t * dilation - pad`.
struct WindowAxis {
  int64_t input = 1;
  int64_t output = 1;
  int64_t taps = 1;
  int64_t stride = 1;
  int64_t dilation = 1;
  int64_t pad = 0;

  // The input positions that one window, or `outputs` of them in a row, reach across.
  int64_t Span(int64_t outputs = 1) const { return (outputs - 1) * stride + (taps - 1) * dilation + 1; }
  int64_t InputAt(int64_t position, int64_t tap) const { return position * stride + tap * dilation - pad; }
  bool Contains(int64_t position) const { return position >= 0 && position < input; }
  int64_t PadAfter() const { return Span(output) - pad - input; }
  bool IsPadded() const { return pad > 0 || PadAfter() > 0; }
};

// Always over depth, height and width. An image with two axes has a depth of 1.
struct WindowGeometry {
  int64_t batch = 0;
  std::array<WindowAxis, 3> axes;
  int64_t input_channels = 0;
  int64_t output_channels = 0;
  int64_t groups = 1;
  // Whether padding is multiplied as zeros, where otherwise it takes no part. It matters only beside an infinity or
  // NaN.
  bool pads_with_zeros = false;

  int64_t InputPixels() const { return axes[0].input * axes[1].input * axes[2].input; }
  int64_t OutputPixels() const { return axes[0].output * axes[1].output * axes[2].output; }
  int64_t Taps() const { return axes[0].taps * axes[1].taps * axes[2].taps; }
  int64_t GroupInputs() const { return input_channels / groups; }
  int64_t GroupOutputs() const { return output_channels / groups; }
  bool IsPadded() const { return axes[0].IsPadded() || axes[1].IsPadded() || axes[2].IsPadded(); }
  bool SkipsPadding() const { return IsPadded() && !pads_with_zeros; }
  int64_t FilterSize() const { return Taps() * GroupInputs() * output_channels; }
  double ConvNanos() const { return Nanos(batch * OutputPixels(), Nanos(FilterSize(), kNanosPerProduct)); }
};

// Takes the shapes of the image and the output, and a list each of taps, strides, dilations and padding.
// Throws unless they agree, and all positions can be computed without overflow.
WindowGeometry MakeGeometry(const Shape& input, const Shape& output, const std::array<Shape, 4>& lists);

// A tap that is not padding.
struct Tap {
  // The first element of the input pixel under it, for the first window of a run.
  int64_t input;
  // Its number within the window.
  int64_t index;
};

// Neighbouring output pixels whose windows have the same taps inside the image, in row-major order.
struct WindowRun {
  const Tap* taps;
  int64_t tap_count;
  // The first element of the first output pixel.
  int64_t output;
  int64_t pixels;
  // In input elements, from one window to the next.
  int64_t step;
};

// Applies a primitive to one run. `a` and `b` are its first and last operand.
using WindowFunction = void (*)(const WindowGeometry& geometry, const WindowRun& run, void* result, const void* a,
                                const void* b);

enum class WindowResult {
  // Each run writes pixels of its own.
  kPerWindow,
  // Shaped as the image, or as the filter: it starts as zeros, and each run adds to it.
  kAddedToImage,
  kAddedToFilter,
};

std::unique_ptr<Kernel> MakeWindowKernel(const KernelSpec& spec, const WindowGeometry& geometry, WindowResult kind,
                                         WindowFunction function, double nanos_per_tap);

}  // namespace haft
