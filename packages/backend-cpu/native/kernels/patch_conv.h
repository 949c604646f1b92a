// Float32 convolution and its transposes as matrix products over patches. It needs no set-up and no change of layout,
// and wastes nothing on an image with few channels.

#pragma once

#include <memory>

#include "kernels/window.h"

namespace haft {

bool CanUsePatches(Primitive primitive, const WindowGeometry& geometry);

// Includes the spec's epilogue. Padding is multiplied here as zeros, which is wrong beside an infinity or NaN, so a run
// that meets one is left to `exact`.
std::unique_ptr<Kernel> MakePatchConv(const KernelSpec& spec, const WindowGeometry& geometry,
                                      std::unique_ptr<Kernel> exact);

}  // namespace haft
