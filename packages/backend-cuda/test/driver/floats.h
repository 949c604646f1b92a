// Arrays of the four float types, as doubles.

#pragma once

#include <cstdint>
#include <vector>

#include "machine.h"

namespace haft::cuda {

enum class Float : uint8_t { kFloat32, kFloat64, kFloat16, kBfloat16 };

size_t SizeOf(Float type);

// Device memory, checked. With `as_tf32`, float32 keeps 10 bits of its fraction.
std::vector<double> ReadFloats(const ContextObject* context, const void* pointer, size_t count, Float type,
                               bool as_tf32);
void WriteFloats(const ContextObject* context, void* pointer, const std::vector<double>& values, Float type);

// The scales that the libraries read from the host must be 1 and 0, in the type that they compute in.
void ExpectPlainScales(const void* alpha, const void* beta, Float type);

// Leaves nothing of use in a workspace.
void Scribble(const ContextObject* context, void* workspace, size_t bytes);

}  // namespace haft::cuda
