// Runs the threads of a block as fibres, and checks each access that they make to memory.
//
// Kernels are compiled with -fsanitize=thread but without its library, which leaves a call to one of the functions at
// the end of this file before every load and store.

#include "grid.h"

#include <sys/mman.h>
#include <ucontext.h>

#include <algorithm>
#include <array>
#include <csetjmp>
#include <cstring>
#include <unordered_map>

#define TEST_DRIVER_IMPLEMENTATION
#include "kernel_host.h"

namespace haft::cuda {
namespace {

constexpr unsigned kWarp = 32;
constexpr unsigned kMaxThreads = 1024;
constexpr size_t kStackBytes = size_t{64} << 10;

enum class State : uint8_t { kReady, kAtShuffle, kAtBarrier, kFinished };

struct Fibre {
  std::jmp_buf resume;
  bool has_started;
  State state;
  unsigned source_lane;
  uint64_t offered;
  uint64_t received;
};

// Stamps count up. Each thread has a new one after each barrier.
struct Launch {
  const ContextObject* context;
  const HostKernel* kernel;
  const uint64_t* words;
  unsigned block;
  unsigned thread;
  Stamp first_of_launch;
  Stamp first_of_block;
  Stamp first_since_barrier = kWrittenEarlier + 1;
  // A race between a read and a later write shows when the order is the other one.
  bool is_reversed;
  std::unordered_map<const void*, Stamp> shared_stamps;
  const char* violation;
} launch;

std::array<Fibre, kMaxThreads> fibres;
std::jmp_buf scheduler;
char* const stacks = static_cast<char*>(
    mmap(nullptr, kMaxThreads* kStackBytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));

// `swapcontext` would make a system call at each switch.
void Yield(State state) {
  Fibre& fibre = fibres[launch.thread];
  fibre.state = state;
  if (_setjmp(fibre.resume) == 0) _longjmp(scheduler, 1);
}

[[noreturn]] void Violate(const char* violation) {
  launch.violation = violation;
  _longjmp(scheduler, 1);
}

[[noreturn]] void RunKernels() {
  for (;;) {
    launch.kernel->entry(launch.words);
    Yield(State::kFinished);
  }
}

[[noreturn]] void Enter(Fibre& fibre) {
  if (fibre.has_started) _longjmp(fibre.resume, 1);
  fibre.has_started = true;
  static ucontext_t start;
  getcontext(&start);
  start.uc_stack.ss_sp = stacks + launch.thread * kStackBytes;
  start.uc_stack.ss_size = kStackBytes;
  makecontext(&start, RunKernels, 0);
  setcontext(&start);
  __builtin_unreachable();
}

[[noreturn]] void Fail(const char* violation) {
  for (Fibre& fibre : fibres) fibre.has_started = false;
  throw Refusal{kErrorIllegalAddress, launch.kernel->name + ": thread " + std::to_string(launch.thread) + " of block " +
                                          std::to_string(launch.block) + " " + violation};
}

void Resume(unsigned thread) {
  launch.thread = thread;
  if (_setjmp(scheduler) == 0) Enter(fibres[launch.thread]);
  if (launch.violation != nullptr) Fail(launch.violation);
}

unsigned InOrder(unsigned index, unsigned count) {
  return launch.is_reversed ? count - 1 - index : index;
}

unsigned CountIn(State state, unsigned first, unsigned count) {
  return std::count_if(&fibres[first], &fibres[first] + count,
                       [state](const Fibre& each) { return each.state == state; });
}

// Runs until each lane has finished or is at a barrier.
void RunWarp(unsigned first, unsigned lanes) {
  for (;;) {
    for (unsigned lane = 0; lane < lanes; lane++) Resume(first + InOrder(lane, lanes));
    const unsigned shuffling = CountIn(State::kAtShuffle, first, lanes);
    if (shuffling == 0) return;
    if (shuffling != kWarp) Fail("is in a warp whose lanes do not all shuffle");
    for (unsigned lane = 0; lane < kWarp; lane++) {
      fibres[first + lane].received = fibres[first + fibres[first + lane].source_lane].offered;
    }
  }
}

void RunBlock(unsigned size) {
  const unsigned warps = (size + kWarp - 1) / kWarp;
  launch.shared_stamps.clear();
  launch.first_of_block = launch.first_since_barrier;
  for (;;) {
    for (unsigned warp = 0; warp < warps; warp++) {
      const unsigned first = InOrder(warp, warps) * kWarp;
      RunWarp(first, std::min(kWarp, size - first));
    }
    launch.first_since_barrier += size;
    const unsigned waiting = CountIn(State::kAtBarrier, 0, size);
    if (waiting == 0) return;
    if (waiting != size) Fail("is in a block whose threads do not all reach a barrier");
  }
}

void Touch(Stamp& stamp, bool is_write) {
  const Stamp own = launch.first_since_barrier + launch.thread;
  const bool is_before_barrier = stamp >= launch.first_of_block && stamp < launch.first_since_barrier;
  if (stamp >= launch.first_of_launch && stamp != own && !is_before_barrier) Violate("races with another");
  if (is_write) stamp = own;
  if (stamp == kUnwritten) Violate("reads what nothing has written");
}

Stamp* CheckedStamps(const void* pointer, size_t bytes) {
  const auto address = reinterpret_cast<Address>(pointer);
  Stamp* stamps = FindStamps(launch.context, address, bytes);
  if (stamps == nullptr) Violate("goes out of bounds");
  if (address % std::min<size_t>(bytes, 16) != 0) Violate("makes a misaligned access");
  return stamps;
}

void Access(const void* pointer, size_t bytes, bool is_write) {
  const auto* byte = static_cast<const char*>(pointer);
  const char* stack = stacks + launch.thread * kStackBytes;
  if (byte >= stack && byte < stack + kStackBytes) return;
  if (byte >= launch.kernel->shared_memory[0] && byte < launch.kernel->shared_memory[1]) {
    Touch(launch.shared_stamps[pointer], is_write);
    return;
  }
  Stamp* stamps = CheckedStamps(pointer, bytes);
  for (size_t index = 0; index < bytes; index++) Touch(stamps[index], is_write);
}

}  // namespace

void RunGrid(const ContextObject* context, const HostKernel& kernel, unsigned blocks, unsigned block_size,
             const std::vector<uint64_t>& words) {
  launch.context = context;
  launch.kernel = &kernel;
  launch.words = words.data();
  launch.violation = nullptr;
  launch.first_since_barrier += kMaxThreads;
  launch.first_of_launch = launch.first_since_barrier;
  launch.is_reversed = !launch.is_reversed;
  for (unsigned block = 0; block < blocks; block++) {
    launch.block = InOrder(block, blocks);
    RunBlock(block_size);
  }
}

// NOLINTBEGIN(bugprone-reserved-identifier): the compiler chooses these names.
extern "C" {

void __tsan_init() {}
void __tsan_func_entry(void* /*caller*/) {}
void __tsan_func_exit() {}

#define TEST_DRIVER_HOOKS(bytes)             \
  void __tsan_read##bytes(const void* at) {  \
    Access(at, bytes, false);                \
  }                                          \
  void __tsan_write##bytes(const void* at) { \
    Access(at, bytes, true);                 \
  }

TEST_DRIVER_HOOKS(1)
TEST_DRIVER_HOOKS(2)
TEST_DRIVER_HOOKS(4)
TEST_DRIVER_HOOKS(8)
TEST_DRIVER_HOOKS(16)

void __tsan_read_range(const void* at, size_t bytes) {
  Access(at, bytes, false);
}

void __tsan_write_range(const void* at, size_t bytes) {
  Access(at, bytes, true);
}

// Clang's calls for a copy of a struct.
void* __tsan_memset(void* to, int byte, size_t bytes) {
  Access(to, bytes, true);
  return std::memset(to, byte, bytes);
}

void* __tsan_memcpy(void* to, const void* from, size_t bytes) {
  Access(from, bytes, false);
  Access(to, bytes, true);
  return std::memcpy(to, from, bytes);
}

}  // extern "C"
// NOLINTEND(bugprone-reserved-identifier)

extern "C" GridPosition test_driver_thread() {
  return {launch.thread};
}

extern "C" GridPosition test_driver_block() {
  return {launch.block};
}

extern "C" void test_driver_barrier() {
  Yield(State::kAtBarrier);
}

extern "C" void test_driver_shuffle(unsigned mask, ShuffleKind kind, int argument, void* value, unsigned size) {
  if (mask != ~0U) Violate("shuffles among some lanes only");
  Fibre& fibre = fibres[launch.thread];
  const unsigned lane = launch.thread % kWarp;
  const unsigned number = static_cast<unsigned>(argument) % kWarp;
  fibre.source_lane = kind == kShuffleXor ? lane ^ number : number;
  if (kind == kShuffleUp) fibre.source_lane = lane >= number ? lane - number : lane;
  std::memcpy(&fibre.offered, value, size);
  Yield(State::kAtShuffle);
  std::memcpy(value, &fibre.received, size);
}

extern "C" void test_driver_before_atomic(const void* address, unsigned size) {
  if (*CheckedStamps(address, size) == kUnwritten) Violate("adds to what nothing has written");
}

}  // namespace haft::cuda
