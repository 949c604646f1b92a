// The memory and threads that kernels have during one run.

#pragma once

#include <cstddef>
#include <cstdint>

#include "base/function_ref.h"

namespace haft {

// Bytes in the arena, an input, an output or a constant. The decoder has checked that they lie inside it.
struct Slot {
  // An index into Frame::bases.
  size_t base = 0;
  // The base whose memory this is if every donation is taken up.
  size_t owner = 0;
  int64_t offset = 0;
  int64_t bytes = 0;
};

inline bool MayOverlap(const Slot& a, const Slot& b) {
  if (a.owner != b.owner || a.bytes == 0 || b.bytes == 0) return false;
  return a.offset < b.offset + b.bytes && b.offset < a.offset + a.bytes;
}

class Storage;
class Team;

struct Frame {
  std::byte* const* bases;
  // For the running kernel as a whole.
  std::byte* workspace;
  // For each of its threads, `scratch_stride` bytes apart.
  std::byte* scratch;
  int64_t scratch_stride;
  // More than 1 only on the compute thread.
  int threads;
  // Set while those threads stand by. Otherwise a parallel loop has to call them together first.
  Team* team = nullptr;
  const Storage* const* inputs = nullptr;
  const Storage* constants = nullptr;

  template <class T = std::byte>
  T* At(const Slot& slot) const {
    return reinterpret_cast<T*>(bases[slot.base] + slot.offset);
  }
};

// Takes the items from `begin` up to `end`, and the scratch memory of the thread that it runs on. It must not throw.
using RangeBody = FunctionRef<int64_t, int64_t, std::byte*>;

// Below this many nanoseconds of work, starting the team costs more than it saves.
constexpr double kParallelNanos = 8000;

void RunOnTeam(const Frame& frame, int64_t items, double nanos, RangeBody body);

// Covers `items` with calls of `body`, on the team if the estimated `nanos` for all of them make that worthwhile.
// How the items are grouped depends on the thread count, so no result may depend on it.
template <class Body>
void ParallelFor(const Frame& frame, int64_t items, double nanos, const Body& body) {
  if (frame.threads > 1 && items > 1 && nanos >= kParallelNanos) {
    RunOnTeam(frame, items, nanos, body);
  } else {
    const RangeBody erased(body);
    erased(0, items, frame.scratch);
  }
}

}  // namespace haft
