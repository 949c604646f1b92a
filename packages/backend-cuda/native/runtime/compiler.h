#pragma once

#include <string>
#include <vector>

#include "api/nvrtc.h"

namespace haft::cuda {

// NVRTC, which needs no GPU. Any thread may use it.
class Compiler {
 public:
  explicit Compiler(const std::string& path) : api_(path) {}

  std::string Version() const;
  std::vector<int> Architectures() const;

  // Compiles on several threads. An image is a cubin, or PTX if the options name a virtual architecture.
  std::vector<std::string> CompileAll(const std::vector<std::string>& sources,
                                      const std::vector<std::string>& options) const;

 private:
  std::string Compile(const std::string& source, const std::vector<const char*>& options) const;

  const Nvrtc api_;
};

}  // namespace haft::cuda
