// All that the executor asks of the operating system and the processor's control registers.

#pragma once

#include <cstdint>
#include <string>

namespace haft::platform {

// The cores that this process may keep busy, by its affinity and its cgroup's quota. Under mpirun, it is this
// rank's share of them. They are counted once.
int UsableCores();

// The most memory that this process can ever hold: the machine's, or its cgroup's limit.
int64_t MemoryLimit();

// What could be taken now without the process being killed. Reads files, so it is for large requests.
int64_t AvailableMemory();

// Of one core, or a cautious guess.
int64_t SecondLevelCacheBytes();

// Huge pages are quicker to use. But the first touch of one may wait for compaction or, in a virtual machine, for the
// host to back it again, which takes several times as long as touching small ones.
enum class Pages : uint8_t { kHuge, kSmall };

// Returns memory aligned to a cache line, or null. `Free` takes the same size.
void* Allocate(int64_t bytes, Pages pages);
void Free(void* memory, int64_t bytes);

// Empty if the variable is not set.
std::string EnvironmentVariable(const char* name);

// Opens for good a shared object that lies beside the file that holds this code, and finds a symbol in it, or throws.
void* LoadFromOwnFolder(const char* file, const char* symbol);

void NameThisThread(const char* name);

// Linux notices that a thread's time slice is over only at its next tick, up to 10 ms later, or when the thread asks
// how long it has run. This asks, a few times a millisecond at most. Unlike yielding, it gives up none of its share.
void LetOverdueThreadsRun();

// Tells the processor that this thread is only waiting.
void PauseInSpin();

// Makes this thread treat denormal floats as zero for as long as it lives. Threads that it starts inherit the mode.
class FlushDenormals {
 public:
  FlushDenormals();
  ~FlushDenormals();
  FlushDenormals(const FlushDenormals&) = delete;
  FlushDenormals& operator=(const FlushDenormals&) = delete;

 private:
  uint64_t saved_mode_;
};

}  // namespace haft::platform
