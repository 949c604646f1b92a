// The library's end of the channel to its host process.

#pragma once

#include <sys/types.h>

#include <condition_variable>
#include <mutex>
#include <vector>

#include "channel/protocol.h"

namespace haft {

struct Lane {
  LaneControl* control = nullptr;
  int fd = -1;
  Mapping memory;

  // Keeps what it holds, but may move it.
  void Reserve(size_t size);
};

class Channel {
 public:
  // Starts the host at the first call. Throws UNAVAILABLE if it cannot be started, or has ended.
  static Channel& Get();
  // Null where `Get` would have to start the host, or would throw.
  static Channel* IfOpen();

  // Waits for a free lane.
  Lane& Take();
  void GiveBack(Lane& lane, size_t bytes_used);

  // Has the host answer the request in the lane. Throws UNAVAILABLE if it ends first.
  void Exchange(Lane& lane);

  // Notes an object for the host to free, and says how many are waiting. They travel with the next request.
  size_t Drop(int64_t id);
  std::vector<int64_t> TakeDropped();

  // For the end of the program, and for a child of fork, which must leave its parent's host alone.
  void End();
  void Disown();

 private:
  Channel();
  void WakeHost();
  bool HasHostEnded() const;

  pid_t pid_ = 0;
  int socket_ = -1;
  Control* control_ = nullptr;
  Lane lanes_[kLaneCount];
  // Why calls fail, once they do.
  std::atomic<const char*> closed_because_ = nullptr;

  std::mutex mutex_;
  std::condition_variable lane_freed_;
  std::vector<Lane*> free_lanes_;
  std::vector<int64_t> dropped_;
};

}  // namespace haft
