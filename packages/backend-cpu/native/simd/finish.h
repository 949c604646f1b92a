// Elementwise steps that a kernel applies to its sums while they are still in registers.

#pragma once

#include <array>
#include <cstddef>

namespace haft::simd {

// Each step rounds as its primitive does, so a result is the same whether it is finished here or by a region.
struct Finish {
  enum class Kind {
    // With `scalar`, which for the two bounds is not NaN.
    kAddScalar,
    kMulScalar,
    kAtLeast,
    kAtMost,
    // With `operand[column]`.
    kAddColumns,
    kSubColumns,
    kMulColumns,
    // With the element of `operand` that lies where this one does in the result.
    kAddElements,
    // Keeps the sum where that element exceeds `scalar`, and elsewhere gives `otherwise`.
    kGate,
  };

  struct Step {
    Kind kind;
    float scalar;
    float otherwise;
    const float* operand;
  };

  static constexpr size_t kMostSteps = 8;

  const float* result = nullptr;
  // An operand of the result's size, if there is one, for the kernel to fetch ahead.
  const float* elements = nullptr;
  size_t count = 0;
  std::array<Step, kMostSteps> steps{};
};

}  // namespace haft::simd
