// The one thread in the process that owns an OpenMP team. libgomp makes a team for every thread that asks, so all
// parallel work, oneDNN's included, comes here.

#pragma once

#include "base/function_ref.h"

namespace haft {

// The size of the team: HAFT_NUM_THREADS, or else the cores that this process may use.
int TeamSize();

// Runs `work` on the compute thread, with denormals flushed, after the work that other callers gave it earlier.
// Sleeps until it is done, and throws what it throws.
void RunOnComputeThread(FunctionRef<> work);

}  // namespace haft
