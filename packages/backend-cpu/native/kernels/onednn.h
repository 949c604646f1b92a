// Float32 kernels that oneDNN runs. They leave any epilogue to the caller. Each of these functions may load the
// library.

#pragma once

#include <memory>
#include <string>

#include "kernels/matmul.h"
#include "kernels/window.h"

namespace haft::onednn {

std::string Version();

// Whether it will use AVX-512, for which it is tuned best.
bool HasWideKernels();

std::unique_ptr<Kernel> MakeMatmul(const KernelSpec& spec, const MatmulShape& shape);

// A convolution or one of its transposes, or null if oneDNN has no tuned code for it on this machine.
std::unique_ptr<Kernel> TryConv(const KernelSpec& spec, const WindowGeometry& geometry);

}  // namespace haft::onednn
