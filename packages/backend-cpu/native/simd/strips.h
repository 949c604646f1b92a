// Runs a sequence of float32 steps on a strip of elements at a time, which stays in the processor's registers.
//
// Each step takes the strip as one operand and leaves its result there. So a chain of steps touches memory only for
// its other operands, and fetching those overlaps with the arithmetic.

#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "kernels/step.h"

namespace haft::simd {

// clang-format off
enum class StripOp : uint8_t {
  // With an operand. The form that takes it as a scalar always comes next.
  kAdd, kAddScalar,
  kSubtract, kSubtractScalar,
  kSubtractFrom, kSubtractFromScalar,
  kMultiply, kMultiplyScalar,
  kDivide, kDivideScalar,
  kDivideInto, kDivideIntoScalar,
  kMax, kMaxScalar,
  kMin, kMinScalar,
  // Takes the operand where the condition is false, or where it is true.
  kElse, kElseScalar,
  kThen, kThenScalar,
  // Replaces the strip by a scalar.
  kLoadScalar,
  // On the strip alone.
  kSquare, kNeg, kAbs, kSqrt, kRsqrt, kCall,
};
// clang-format on

constexpr StripOp WithScalar(StripOp op) {
  return static_cast<StripOp>(static_cast<int>(op) + 1);
}

// The numbers are those of a region's registers.
struct StripStep {
  static constexpr int32_t kNone = -1;

  StripOp op = StripOp::kLoadScalar;
  // Replaces the strip before the step.
  int32_t load = kNone;
  int32_t operand = kNone;
  int32_t condition = kNone;
  // Receives the strip after the step.
  int32_t store = kNone;
  // The unary step that `kCall` applies.
  StepFunction function = nullptr;
};

struct Strips {
  // In elements: a power of two.
  int64_t length;
  // `count` is a multiple of `length`.
  void (*run)(const std::vector<StripStep>& steps, std::byte* const* registers, int64_t count);
  // out[i * columns + j] = values[i * stride], on elements of four bytes.
  void (*spread)(void* out, const void* values, int64_t rows, int64_t columns, int64_t stride);
};

Strips FindStrips();

}  // namespace haft::simd
