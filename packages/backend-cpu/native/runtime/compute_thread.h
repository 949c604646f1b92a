// The one thread in the process that owns an OpenMP team. libgomp makes a team for every thread that asks, so all
// parallel work, oneDNN's included, comes here.

#pragma once

#include <functional>

#include "base/function_ref.h"

namespace haft {

// The size of the team: HAFT_NUM_THREADS, or else the cores that this process may use.
int TeamSize();

// Has the compute thread run `work`, with denormals flushed, after all that it was given earlier. It must not throw.
void SubmitToComputeThread(std::function<void()> work);

// The same, but sleeps until `work` is done, and throws what it throws.
void RunOnComputeThread(FunctionRef<> work);

}  // namespace haft
