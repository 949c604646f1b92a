#pragma once

#include "kernels/step.h"

namespace haft::simd {

// Each returns null where there is no vector version.
StepFunction FindFloatStep(Primitive primitive, ScalarOperands scalars);
StepFunction FindFloatCast(DType from, DType to);

}  // namespace haft::simd
