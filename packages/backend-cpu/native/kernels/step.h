// Elementwise primitives as loops over dense elements.

#pragma once

#include <cstdint>

#include "base/dtype.h"
#include "base/primitive.h"

namespace haft {

// Ignores the operands that it does not take. `out` may be an operand whose elements have the same size.
using StepFunction = void (*)(void* out, const void* a, const void* b, const void* c, int64_t count);

// Bit `i` says that operand `i` is one element, which stands for all.
using ScalarOperands = unsigned;

// `dtype` is that of the last operand. Throws if the primitive is not defined on it.
StepFunction FindStep(Primitive primitive, DType dtype);
StepFunction FindCast(DType from, DType to);

// A version that takes those operands as scalars, or null.
StepFunction FindScalarStep(Primitive primitive, DType dtype, ScalarOperands scalars);

// On bool, a sum is "any" and a product is "all".
constexpr Primitive CombinerFor(Primitive primitive, DType dtype) {
  if (dtype == DType::kBool && primitive == Primitive::kAdd) return Primitive::kMax;
  if (dtype == DType::kBool && primitive == Primitive::kMul) return Primitive::kMin;
  return primitive;
}

}  // namespace haft
