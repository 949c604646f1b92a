#pragma once

#include "kernels/reducer.h"

namespace haft::simd {

// `combine` is add, mul, max or min.
Reducer FindFloatReducer(Primitive combine);

}  // namespace haft::simd
