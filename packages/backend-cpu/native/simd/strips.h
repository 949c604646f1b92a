// Runs a sequence of float32 steps on a strip of elements at a time, which stays in the processor's registers.
//
// Each step takes the strip as one operand and leaves its result there. So a chain of steps touches memory only for
// its other operands, and fetching those overlaps with the arithmetic.

#pragma once

#include <cstddef>
#include <cstdint>

#include "kernels/step.h"

namespace haft::simd {

// clang-format off
enum class StripOp : uint8_t {
  // With an operand. The form that takes it as a scalar always comes next.
  kLoad, kLoadScalar,
  kAdd, kAddScalar,
  kMultiply, kMultiplyScalar,
  kSubtract, kSubtractScalar,
  kSubtractFrom, kSubtractFromScalar,
  kDivide, kDivideScalar,
  kDivideInto, kDivideIntoScalar,
  kMax, kMaxScalar,
  kMin, kMinScalar,
  // Takes the operand where the condition is false, or where it is true.
  kElse, kElseScalar,
  kThen, kThenScalar,
  // On the strip alone.
  kSquare, kNeg, kAbs, kSqrt, kRsqrt, kCall,
  kStore, kEnd,
  // Asks for a later strip of the operand, and leaves this one as it is.
  kPrefetch,
  // The first of those that `PairOf` gives.
  kPairs,
};
// clang-format on

constexpr StripOp WithScalar(StripOp op) {
  return static_cast<StripOp>(static_cast<int>(op) + 1);
}

// Choosing a step takes longer than a sum or a product does, so any two of those can be one step.
constexpr bool IsPairable(StripOp op) {
  return op >= StripOp::kAdd && op <= StripOp::kMultiplyScalar;
}

constexpr StripOp PairOf(StripOp first, StripOp second) {
  const auto rank = [](StripOp op) { return static_cast<int>(op) - static_cast<int>(StripOp::kAdd); };
  return static_cast<StripOp>(static_cast<int>(StripOp::kPairs) + 4 * rank(first) + rank(second));
}

// The numbers are those of a region's registers.
struct StripStep {
  StripOp op;
  uint32_t operand = 0;
  // The condition of a selection, or the second operand of a pair.
  uint32_t other = 0;
  // The unary step that `kCall` applies.
  StepFunction function = nullptr;
};

struct Strips {
  // Of the shortest strip, in elements: a power of two.
  int64_t length;
  // The last step is `kEnd`, and `count` is a multiple of `length`.
  void (*run)(const StripStep* steps, std::byte* const* registers, int64_t count);
  // out[i * columns + j] = values[i * stride], on elements of four bytes.
  void (*spread)(void* out, const void* values, int64_t rows, int64_t columns, int64_t stride);
};

Strips FindStrips();

}  // namespace haft::simd
