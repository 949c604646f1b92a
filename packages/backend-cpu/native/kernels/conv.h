// The float32 kernels of convolution and its transposes, and what they share. Each includes the spec's epilogue.
//
// All but the first multiply padding as zeros, and Winograd's also subtracts products from each other. Both are wrong
// beside an infinity, so a run that meets one is left to a `fallback`.

#pragma once

#include <memory>

#include "kernels/window.h"

namespace haft {

// Tap by tap, for any geometry and any values.
std::unique_ptr<Kernel> MakeTapConv(const KernelSpec& spec, const WindowGeometry& geometry);

// Matrix products over patches. They need no change of layout, and waste nothing on an image with few channels.
bool CanUsePatches(Primitive primitive, const WindowGeometry& geometry);
std::unique_ptr<Kernel> MakePatchConv(const KernelSpec& spec, const WindowGeometry& geometry,
                                      std::unique_ptr<Kernel> fallback);
std::unique_ptr<Kernel> MakePatchFilterGrad(const KernelSpec& spec, const WindowGeometry& geometry,
                                            std::unique_ptr<Kernel> fallback);

// For 3 × 3 filters with strides of 1, if there are channels and pixels enough to repay the transforms.
bool SuitsWinograd(const WindowGeometry& geometry);
std::unique_ptr<Kernel> MakeWinogradConv(const KernelSpec& spec, const WindowGeometry& geometry,
                                         std::unique_ptr<Kernel> fallback);
std::unique_ptr<Kernel> MakeWinogradFilterGrad(const KernelSpec& spec, const WindowGeometry& geometry,
                                               std::unique_ptr<Kernel> fallback);

// For `conv` with one input and one output channel in each group.
std::unique_ptr<Kernel> MakeDepthwiseConv(const KernelSpec& spec, const WindowGeometry& geometry,
                                          std::unique_ptr<Kernel> fallback);

// The windows that the primitive slides over its first operand. With strides of 1, the gradient by the image is a
// convolution of the output's gradient with the mirrored filter.
WindowGeometry ForwardGeometry(Primitive primitive, WindowGeometry geometry);

inline WindowResult ResultOf(Primitive primitive) {
  if (primitive == Primitive::kConv) return WindowResult::kPerWindow;
  return primitive == Primitive::kConvInputGrad ? WindowResult::kAddedToImage : WindowResult::kAddedToFilter;
}

}  // namespace haft
