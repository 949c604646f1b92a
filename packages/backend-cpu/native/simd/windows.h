#pragma once

#include "kernels/window.h"

namespace haft::simd {

// For float32 pools, and for convolutions that have one input and one output channel in each group. Otherwise null.
WindowFunction FindChannelwiseWindow(Primitive primitive);

}  // namespace haft::simd
