#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "machine.h"

namespace haft::cuda {

struct HostKernel {
  std::string name;
  // Calls the kernel with a word for each parameter.
  void (*entry)(const uint64_t* words);
  // The first byte of the module's shared memory, and the one after its last.
  const char* const* shared_memory;
};

// Runs every thread of a launch. Throws a `Refusal` at the first that breaks a rule.
void RunGrid(const ContextObject* context, const HostKernel& kernel, unsigned blocks, unsigned block_size,
             const std::vector<uint64_t>& words);

}  // namespace haft::cuda
