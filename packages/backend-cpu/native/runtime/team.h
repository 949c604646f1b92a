// Shares loops between the compute thread and the other threads of its OpenMP team.
//
// An OpenMP region ends in a barrier, which stalls for a whole time slice if one thread has lost its core to another
// process. So one region spans many kernels. Inside it the compute thread leads and the others join in when they can:
// it never waits for a thread that has not taken work.

#pragma once

#include <atomic>
#include <vector>

#include "base/sizes.h"
#include "runtime/frame.h"

namespace haft {

class alignas(kAlignment) Team {
 public:
  // Calls `lead` on this thread, the compute thread, with a frame that has a team. Throws what it throws.
  static void Convene(const Frame& frame, FunctionRef<const Frame&> lead);

  // For the leader: returns when `body` has covered all items.
  void Share(int64_t items, double nanos, RangeBody body);

 private:
  // The items that one thread starts with.
  struct alignas(kAlignment) Portion {
    std::atomic<int64_t> next{0};
    int64_t end = 0;
  };

  explicit Team(const Frame& frame) : frame_(frame), portions_(frame.threads) {}

  void Assist(int thread);
  void Work(int thread);

  // Goes up when a loop opens and when it closes, so it is odd while threads may join.
  std::atomic<uint64_t> phase_{0};
  std::atomic<int> busy_assistants_{0};
  std::atomic<bool> is_dismissed_{false};
  const Frame& frame_;
  std::vector<Portion> portions_;
  const RangeBody* body_ = nullptr;
  int64_t chunk_ = 1;
};

}  // namespace haft
