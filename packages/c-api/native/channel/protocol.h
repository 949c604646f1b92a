// What the library and its host process share: a socket, a page of flags, and a file in memory for each lane.
//
// A calling thread takes a lane, writes its request there and waits, and the host writes the reply behind the request.
// Each side spins for a few microseconds before it sleeps, so a run of small calls makes no system call. A host that
// stays idle returns to its event loop, from which a byte on the socket wakes it. Either side sees the other's death as
// the end of the socket.

#pragma once

#include <sched.h>

#include <atomic>
#include <cstddef>
#include <cstdint>

namespace haft {

// Of the library, the addon and the host's commands. It equals INTERFACE_VERSION in src/addon.ts. In every version, the
// library passes it as the host's first argument, and a host that cannot start writes the reason to the socket.
constexpr int kInterfaceVersion = 1;

constexpr int kLaneCount = 8;

// The numbers of the descriptors in the host.
constexpr int kSocketFd = 3;
constexpr int kControlFd = 4;
constexpr int kFirstLaneFd = 5;

// The most that JavaScript can view at once.
constexpr size_t kMaxLaneSize = size_t{1} << 32;

// A lane starts with this. The request follows it, and the reply follows that.
struct LaneHeader {
  uint64_t request_end;
  uint64_t reply_end;
};

enum LaneState : uint32_t { kAnswered, kRequested, kServing };
enum HostState : uint32_t { kAwake, kDozing, kInEventLoop };

struct alignas(64) LaneControl {
  std::atomic<uint32_t> state;
  std::atomic<bool> caller_sleeps;
  std::atomic<int> caller_cpu;
};

// It starts as zeros.
struct Control {
  std::atomic<uint32_t> host_state;
  std::atomic<int> host_cpu;
  LaneControl lanes[kLaneCount];
};

struct Mapping {
  char* data = nullptr;
  size_t size = 0;
};

// Maps all of a file, after making it at least `size` long. `data` is null if that fails.
Mapping MapAtLeast(int fd, size_t size);

// Sleeps while `word` holds `value`, for a limited time. Returns false if that time ran out.
bool SleepWhile(std::atomic<uint32_t>& word, uint32_t value, int milliseconds);
void Wake(std::atomic<uint32_t>& word);

int64_t Microseconds();

// Polls `is_done` for a limited time, but not on the core that the other side last ran on, which it would hold up.
template <typename IsDone>
bool SpinUntil(IsDone is_done, int microseconds, int other_cpu) {
  if (sched_getcpu() == other_cpu) return is_done();
  const int64_t deadline = Microseconds() + microseconds;
  while (!is_done()) {
    if (Microseconds() > deadline) return false;
  }
  return true;
}

}  // namespace haft
