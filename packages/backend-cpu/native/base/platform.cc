#include "base/platform.h"

#include <dlfcn.h>
#include <pthread.h>
#include <sched.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <cstdlib>
#include <ctime>
#include <fstream>
#include <thread>
#include <vector>

#include "base/error.h"
#include "base/sizes.h"

namespace haft::platform {
namespace {

// From this size up, memory is mapped directly, so that freeing it always returns it to the system.
constexpr int64_t kMappedBytes = 128 * kKiB;
[[maybe_unused]] constexpr int64_t kHugePageBytes = 2 * kMiB;
constexpr int64_t kMaxRanks = 1024;

// The folders of this process's cgroup and its ancestors, in both cgroup versions. A limit in any of them applies.
std::vector<std::string> CgroupFolders(const std::string& controller) {
  std::vector<std::string> folders;
  std::ifstream memberships("/proc/self/cgroup");
  for (std::string line; std::getline(memberships, line);) {
    const size_t first = line.find(':');
    const size_t second = line.find(':', first + 1);
    if (second == std::string::npos) continue;
    const std::string controllers = "," + line.substr(first + 1, second - first - 1) + ",";
    const bool is_unified = controllers == ",,";
    if (!is_unified && controllers.find("," + controller + ",") == std::string::npos) continue;
    const std::string root = is_unified ? "/sys/fs/cgroup" : "/sys/fs/cgroup/" + controller;
    std::string path = line.substr(second + 1);
    while (path.find('/') != std::string::npos) {
      folders.push_back(root + path);
      path.erase(path.rfind('/'));
    }
    folders.push_back(root);
  }
  return folders;
}

// The positive numbers that a file starts with. "max" and -1, which mean no limit, end the list.
std::vector<int64_t> ReadLimits(const std::string& path) {
  std::vector<int64_t> numbers;
  std::ifstream file(path);
  for (int64_t number = 0; file >> number && number > 0;) numbers.push_back(number);
  return numbers;
}

// The number after `key` in a file of keys and numbers, or `fallback`.
int64_t ReadField(const std::string& path, const std::string& key, int64_t fallback) {
  std::ifstream file(path);
  for (std::string word; file >> word;) {
    int64_t number = 0;
    if (word == key && file >> number) return number;
  }
  return fallback;
}

int64_t CgroupMemoryLimit(const std::string& folder) {
  for (const char* name : {"/memory.max", "/memory.limit_in_bytes"}) {
    const std::vector<int64_t> limit = ReadLimits(folder + name);
    if (!limit.empty()) return std::min(limit[0], kMaxSize);
  }
  return kMaxSize;
}

#if defined(__x86_64__)
constexpr uint64_t kFlushBits = 0x8040;  // Flush-to-zero and denormals-are-zero, in MXCSR.

uint64_t FloatMode() {
  uint32_t mode = 0;
  asm volatile("stmxcsr %0" : "=m"(mode));
  return mode;
}

void SetFloatMode(uint64_t mode) {
  const auto narrow = static_cast<uint32_t>(mode);
  asm volatile("ldmxcsr %0" : : "m"(narrow) : "memory");
}
#elif defined(__aarch64__)
constexpr uint64_t kFlushBits = 1U << 24;  // Flush-to-zero, in FPCR.

uint64_t FloatMode() {
  uint64_t mode = 0;
  asm volatile("mrs %0, fpcr" : "=r"(mode));
  return mode;
}

void SetFloatMode(uint64_t mode) {
  asm volatile("msr fpcr, %0" : : "r"(mode) : "memory");
}
#else
#error "Haft's CPU device is written for x86-64 and AArch64."
#endif

// At least 1. Process 0 is the calling thread.
int64_t AllowedCores([[maybe_unused]] pid_t process) {
#ifdef __linux__
  cpu_set_t allowed;
  if (sched_getaffinity(process, sizeof(allowed), &allowed) == 0) return CPU_COUNT(&allowed);
#endif
  return std::max(std::thread::hardware_concurrency(), 1U);
}

int64_t RanksOnThisMachine() {
  const std::string ranks = EnvironmentVariable("OMPI_COMM_WORLD_LOCAL_SIZE");
  return std::clamp<int64_t>(std::strtoll(ranks.c_str(), nullptr, 10), 1, kMaxRanks);
}

// mpirun makes each rank a process group, whose leader may be a shell or npm rather than this process.
pid_t Launcher() {
  return static_cast<pid_t>(ReadField("/proc/" + std::to_string(getpgrp()) + "/status", "PPid:", 0));
}

int CountUsableCores() {
  const int64_t ranks = RanksOnThisMachine();
  int64_t cores = AllowedCores(0);
  if (ranks > 1) {
    // The launcher may have bound each rank to a part of its own cores, such as a socket, and deals ranks out evenly.
    const int64_t parts = std::max<int64_t>(AllowedCores(Launcher()) / cores, 1);
    cores /= CeilDiv(ranks, parts);
  }
  for (const std::string& folder : CgroupFolders("cpu")) {
    std::vector<int64_t> quota = ReadLimits(folder + "/cpu.max");
    if (quota.empty()) {
      quota = ReadLimits(folder + "/cpu.cfs_quota_us");
      for (const int64_t period : ReadLimits(folder + "/cpu.cfs_period_us")) quota.push_back(period);
    }
    if (quota.size() == 2) cores = std::min(cores, CeilDiv(quota[0], quota[1]) / ranks);
  }
  return static_cast<int>(std::max<int64_t>(cores, 1));
}

}  // namespace

int UsableCores() {
  static const int cores = CountUsableCores();
  return cores;
}

int64_t MemoryLimit() {
  int64_t limit = int64_t{sysconf(_SC_PHYS_PAGES)} * sysconf(_SC_PAGESIZE);
  for (const std::string& folder : CgroupFolders("memory")) limit = std::min(limit, CgroupMemoryLimit(folder));
  return limit;
}

int64_t AvailableMemory() {
  int64_t available = ReadField("/proc/meminfo", "MemAvailable:", kMaxSize / kKiB) * kKiB;
  for (const std::string& folder : CgroupFolders("memory")) {
    // Cached files count against a cgroup too, but give way.
    const std::string statistics = folder + "/memory.stat";
    const int64_t used = ReadField(statistics, "anon", 0) + ReadField(statistics, "total_rss", 0);
    available = std::min(available, CgroupMemoryLimit(folder) - used);
  }
  return std::max<int64_t>(available, 0);
}

int64_t SecondLevelCacheBytes() {
#ifdef _SC_LEVEL2_CACHE_SIZE
  static const int64_t reported = sysconf(_SC_LEVEL2_CACHE_SIZE);
  if (reported > 0) return std::clamp(reported, 256 * kKiB, 2 * kMiB);
#endif
  return 512 * kKiB;
}

void* Allocate(int64_t bytes, [[maybe_unused]] Pages pages) {
  if (bytes < kMappedBytes) return std::aligned_alloc(kAlignment, RoundUp(bytes, kAlignment));
  void* memory = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (memory == MAP_FAILED) return nullptr;
#ifdef MADV_HUGEPAGE
  if (pages == Pages::kHuge && bytes >= kHugePageBytes) madvise(memory, bytes, MADV_HUGEPAGE);
#endif
  return memory;
}

void Free(void* memory, int64_t bytes) {
  if (bytes < kMappedBytes) {
    std::free(memory);
  } else {
    munmap(memory, bytes);
  }
}

std::string EnvironmentVariable(const char* name) {
  const char* value = std::getenv(name);
  return value == nullptr ? "" : value;
}

void* LoadFromOwnFolder(const char* file, const char* symbol) {
  Dl_info own{};
  const std::string own_path = dladdr(reinterpret_cast<void*>(&LoadFromOwnFolder), &own) != 0 ? own.dli_fname : "";
  const std::string path = own_path.substr(0, own_path.rfind('/') + 1) + file;
  void* library = dlopen(path.c_str(), RTLD_LAZY | RTLD_LOCAL);
  void* address = library == nullptr ? nullptr : dlsym(library, symbol);
  if (address != nullptr) return address;
  const char* reason = dlerror();
  throw Error("UNAVAILABLE", "a part of the CPU device did not load, so install Haft again: " +
                                 (reason == nullptr ? path : std::string(reason)));
}

void NameThisThread(const char* name) {
#ifdef __APPLE__
  pthread_setname_np(name);
#else
  pthread_setname_np(pthread_self(), name);
#endif
}

void LetOverdueThreadsRun() {
  using Clock = std::chrono::steady_clock;
  thread_local Clock::time_point next;
  const Clock::time_point now = Clock::now();
  if (now < next) return;
  next = now + std::chrono::microseconds(250);
  timespec unused{};
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &unused);
}

void PauseInSpin() {
#if defined(__x86_64__)
  asm volatile("pause");
#else
  asm volatile("isb");
#endif
}

FlushDenormals::FlushDenormals() : saved_mode_(FloatMode()) {
  SetFloatMode(saved_mode_ | kFlushBits);
}

FlushDenormals::~FlushDenormals() {
  SetFloatMode(saved_mode_);
}

}  // namespace haft::platform
