// Which instruction set the vector kernels use. It is chosen at run time, from those that the build compiled.

#pragma once

#include <string>

namespace haft::simd {

// Applies HAFT_MAX_ISA, which may be "avx2" or "portable". Call it before any kernel is made.
void LimitTargets();

std::string TargetName();
std::string HighwayVersion();

}  // namespace haft::simd
