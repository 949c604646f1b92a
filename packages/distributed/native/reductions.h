// The arithmetic of all-reduce. MPI's own leaves NaN and overflow to the implementation, and these follow Haft's ops:
// a NaN wins, and integers wrap around.

#pragma once

#include <cstddef>
#include <string>

#include "open_mpi.h"

namespace haft::mpi {

struct Reduction {
  size_t element_bytes;
  UserFunction combine;
  // Turns sums into means. Null for the other ops.
  void (*divide)(void* data, size_t count, int ranks);
};

// `op` is sum, mean, min or max. Throws for an unknown name.
Reduction FindReduction(const std::string& dtype, const std::string& op);

}  // namespace haft::mpi
