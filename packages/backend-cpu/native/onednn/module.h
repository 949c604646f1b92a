// What the addon asks of haft_onednn.so, the module that links to oneDNN. Most programs never need that library, so
// the module is opened at its first use.

#pragma once

#include <memory>
#include <string>

#include "kernels/matmul.h"
#include "kernels/window.h"

namespace haft::onednn {

// A convolution or one of its transposes. Whichever of the three tensors is its result gets written.
class Convolution {
 public:
  virtual ~Convolution() = default;
  virtual int64_t WorkspaceBytes() const = 0;
  // One run at a time.
  virtual void Run(void* input, void* filter, void* output, std::byte* workspace) const = 0;
};

class Module {
 public:
  virtual ~Module() = default;
  virtual std::string Version() const = 0;
  virtual bool HasWideKernels() const = 0;
  // Takes one matrix of each operand. False if memory ran out.
  virtual bool Multiply(const MatmulShape& shape, const float* a, const float* b, float* result) const = 0;
  // Null if oneDNN has no tuned code for it on this machine.
  virtual std::unique_ptr<Convolution> TryConv(Primitive primitive, const WindowGeometry& geometry,
                                               int threads) const = 0;
};

}  // namespace haft::onednn

extern "C" [[gnu::visibility("default")]] const haft::onednn::Module* HaftOneDnnModule();
