#pragma once

#include "kernels/window.h"

namespace haft::simd {

// For float32 pools, and for convolutions that have one input and one output channel in each group. Otherwise null.
WindowFunction FindChannelwiseWindow(Primitive primitive);

// For windows that cover each pixel exactly once: it writes the gradient, rather than adding to it.
WindowFunction FindTiledMaxPoolGrad();

}  // namespace haft::simd
