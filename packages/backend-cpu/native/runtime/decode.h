#pragma once

#include <vector>

#include "runtime/plan.h"
#include "runtime/storage.h"

namespace haft {

// Reads the words that src/encode.ts writes. Whatever they are, it either throws or returns a plan whose slots lie
// inside their memories and whose registers exist. Each kernel checks the rest when it is made.
Plan DecodePlan(const double* words, size_t count, const std::vector<Storage>& constants);

}  // namespace haft
